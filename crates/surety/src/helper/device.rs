//! Serves this machine's kernel, with one `read` and one `write` for each filter.

use std::convert::Infallible;
use std::env;
use std::fs::File;
use std::io::{self, ErrorKind, Read, Write};
use std::os::linux::net::SocketAddrExt;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::net::{SocketAddr, UnixDatagram};

use miette::{Report, Result, miette};
use surety_core::jit::{Options, Target};
use surety_core::{Filter, Kind, Record};

use super::protocol::{MAX_REQUEST_SIZE, Request};
use crate::messages;

const DEVICE: &str = "/dev/surety_jit";

pub fn serve() -> Result<Infallible> {
    warm_up();
    let opened = File::options().read(true).write(true).open(DEVICE);
    let mut device = opened.map_err(explain_open)?;
    if let Err(error) = tell_systemd() {
        messages::warn(format_args!("cannot report readiness: {error}"));
    }

    let mut buffer = vec![0; MAX_REQUEST_SIZE];
    loop {
        let length = match device.read(&mut buffer) {
            Ok(length) => length,
            Err(error) if error.kind() == ErrorKind::Interrupted => continue,
            Err(error) => return Err(miette!("cannot read {DEVICE}: {error}")),
        };
        let request = Request::parse(&buffer[..length]).map_err(|error| miette!("{error}"))?;
        match device.write(&request.reply()) {
            Ok(_) => {}
            // The installer timed out or was killed.
            Err(error) if error.kind() == ErrorKind::NotFound => {}
            Err(error) => messages::warn(format_args!("the kernel refused a reply: {error}")),
        }
    }
}

/// Starts Lean's runtime before any installer is kept waiting for it.
fn warm_up() {
    let return_zero = Record {
        code: (libc::BPF_RET | libc::BPF_K) as u16,
        jt: 0,
        jf: 0,
        k: 0,
    };
    Filter::from(vec![return_zero])
        .jit(Kind::Seccomp, &Options::new(Target::HOST))
        .expect("a lone return is a filter");
}

fn explain_open(error: io::Error) -> Report {
    let help = match error.kind() {
        ErrorKind::NotFound => "it needs a kernel from `surety kernel build --with jit`",
        ErrorKind::PermissionDenied => {
            "it needs root with CAP_SYS_MODULE, on a kernel that would load unsigned modules"
        }
        ErrorKind::ResourceBusy => "a helper is running: see /proc/surety_jit/counters",
        _ => return miette!("cannot open {DEVICE}: {error}"),
    };
    miette!(help = help, "cannot open {DEVICE}: {error}")
}

/// Lets the units that are ordered after the helper's start, as `sd_notify` does.
fn tell_systemd() -> io::Result<()> {
    let Some(name) = env::var_os("NOTIFY_SOCKET") else {
        return Ok(());
    };
    let address = match name.as_bytes() {
        [b'@', name @ ..] => SocketAddr::from_abstract_name(name)?,
        _ => SocketAddr::from_pathname(&name)?,
    };
    UnixDatagram::unbound()?.send_to_addr(b"READY=1", &address)?;
    Ok(())
}
