//! Serves this machine's kernel, with one `read` and one `write` for each filter.

use std::convert::Infallible;
use std::env;
use std::fs::File;
use std::io::{self, ErrorKind, Read, Write};
use std::os::fd::AsFd;
use std::os::linux::net::SocketAddrExt;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::net::{SocketAddr, UnixDatagram};

use surety_core::jit::{Options, Target};
use surety_core::{Filter, Kind, Record};

use crate::confine::confine;
use crate::error::{DEVICE, Error};
use crate::protocol::{MAX_REQUEST_SIZE, Request};

const BPF_RET_K: u16 = 0x06;

/// Only those pages of the buffer take memory that a request has filled. After a longer one than
/// this, they are given back.
const USUAL_REQUEST_SIZE: usize = 1 << 20;

/// Serves this machine's kernel for as long as it can, and tells `warn` of each job that fails.
pub fn serve_device(warn: impl Fn(String)) -> Result<Infallible, Error> {
    warm_up();
    let opened = File::options().read(true).write(true).open(DEVICE);
    let device = opened.map_err(Error::Open)?;
    if let Err(error) = tell_systemd() {
        warn(format!("cannot report readiness: {error}"));
    }
    serve(device, warn)
}

/// The same for the helper that the kernel starts, whose standard input is the device.
pub fn serve_built_in(warn: impl Fn(String)) -> Result<Infallible, Error> {
    let device = io::stdin().as_fd().try_clone_to_owned();
    let device = device.map_err(Error::Open)?;
    confine().map_err(Error::Confine)?;
    serve(device.into(), warn)
}

fn serve(mut device: File, warn: impl Fn(String)) -> Result<Infallible, Error> {
    let mut buffer = vec![0; MAX_REQUEST_SIZE];
    loop {
        let length = match device.read(&mut buffer) {
            Ok(length) => length,
            Err(error) if error.kind() == ErrorKind::Interrupted => continue,
            Err(error) => return Err(Error::Read(error)),
        };
        let request = Request::parse(&buffer[..length])?;
        match device.write(&request.reply(&warn)) {
            Ok(_) => {}
            // The installer timed out or was killed.
            Err(error) if error.kind() == ErrorKind::NotFound => {}
            Err(error) => warn(format!("the kernel refused a reply: {error}")),
        }
        if length > USUAL_REQUEST_SIZE {
            buffer = vec![0; MAX_REQUEST_SIZE];
        }
    }
}

/// Starts Lean's runtime before any installer is kept waiting for it.
fn warm_up() {
    let return_zero = Record {
        code: BPF_RET_K,
        jt: 0,
        jf: 0,
        k: 0,
    };
    Filter::from(vec![return_zero])
        .jit(Kind::Seccomp, &Options::new(Target::HOST))
        .expect("a lone return is a filter");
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
