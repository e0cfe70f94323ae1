//! Boots a kernel, runs one command in it, and judges the kernel's log.

mod channel;
mod fault;
mod initramfs;
mod qemu;
mod sshd;

use std::ffi::{OsStr, OsString};
use std::fs::File;
use std::io::{Read, Seek, Write};
use std::os::fd::OwnedFd;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::net::UnixStream;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::{Duration, Instant};
use std::{env, iter, thread};

use miette::{Context, IntoDiagnostic, Result, bail};

use crate::files::At;
use crate::tool::SHELL;
use crate::{Arch, Kernel, Tool};
use channel::Ending;
pub use fault::Fault;
use qemu::{Process, Wiring};
pub use sshd::Sshd;

/// What the command reads.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Input {
    /// An empty pipe.
    Nothing,
    /// This process's standard input, through a pipe.
    Inherited,
    /// This process's terminal, through one in the guest.
    Terminal,
}

/// A machine, and the command to run in it.
#[derive(Clone)]
pub struct Guest {
    /// The program and its arguments. No shell sees them.
    pub command: Vec<OsString>,
    /// The working directory.
    pub directory: PathBuf,
    /// Variables as `NAME=VALUE`, for the start-up scripts and the command.
    pub environment: Vec<OsString>,
    /// The command's standard input.
    pub input: Input,
    /// The `surety` to put on `PATH`.
    pub surety: PathBuf,
    /// How many processors.
    pub cpus: u8,
    /// Their model, as QEMU's `-cpu` takes it. The default has every feature.
    pub cpu_model: Option<String>,
    /// Puts every device behind an IOMMU.
    pub has_iommu: bool,
    /// More devices, as QEMU's `-device` takes them.
    pub devices: Vec<String>,
    /// Memory in MiB.
    pub memory: u32,
    /// How long after it starts the guest counts as hung.
    pub timeout: Option<Duration>,
    /// Makes each nanosecond of the guest's clock one instruction. It needs `cpus` to be 1.
    pub count_instructions: bool,
    /// Additions to the kernel's command line.
    pub kernel_arguments: Vec<String>,
    /// A file to write the kernel's log to as it goes.
    pub log: Option<PathBuf>,
    /// A Unix socket on which to wait for gdb before the first instruction.
    pub debugger: Option<PathBuf>,
}

/// How one boot differs from the usual.
#[derive(Clone, Copy, Default)]
pub(crate) struct Boot {
    /// Decides the guest's random numbers, and with them where the kernel and programs lie.
    pub seed: Option<u32>,
    /// Runs on the host's processor, in place of an emulated one.
    pub uses_kvm: bool,
}

/// The command's exit status, as a shell gives it, unless the kernel failed.
pub type Outcome = Result<u8, Fault>;

impl Guest {
    /// How many run at once, unless the user says. Each may fill its memory, so it is few.
    pub fn usual_jobs() -> usize {
        thread::available_parallelism().map_or(1, |it| it.get().min(4))
    }

    /// A guest with the defaults, and no command yet.
    pub fn new(surety: PathBuf) -> Guest {
        Guest {
            command: Vec::new(),
            directory: "/".into(),
            environment: Vec::new(),
            input: Input::Nothing,
            surety,
            cpus: 2,
            cpu_model: None,
            has_iommu: false,
            devices: Vec::new(),
            memory: 1024,
            timeout: Some(Duration::from_secs(600)),
            count_instructions: false,
            kernel_arguments: Vec::new(),
            log: None,
            debugger: None,
        }
    }

    /// Boots `kernel` and runs the command. An error is the lab's trouble, not the kernel's.
    pub fn run(
        &self,
        kernel: &Kernel,
        stdout: &mut dyn Write,
        stderr: &mut dyn Write,
    ) -> Result<Outcome> {
        self.boot(Boot::default(), kernel, stdout, stderr)
    }

    pub(crate) fn boot(
        &self,
        boot: Boot,
        kernel: &Kernel,
        stdout: &mut dyn Write,
        stderr: &mut dyn Write,
    ) -> Result<Outcome> {
        Tool::require(&[kernel.arch.qemu(), kernel.arch.compiler()])?;
        let (port, far_end) = UnixStream::pair().into_diagnostic()?;
        let mut ports = vec![("lab", far_end)];
        let _services = self.start_services(kernel, &mut ports)?;

        let names = Vec::from_iter(ports.iter().map(|(name, _)| *name));
        let mut archive = tempfile::tempfile().into_diagnostic()?;
        (archive.write_all(&initramfs::build(self, kernel, &names)?)).into_diagnostic()?;
        let mut log = self.open_log()?;
        let wiring = Wiring {
            initramfs: &archive,
            log: &log,
            ports,
        };

        let mut qemu = qemu::start(self, boot, kernel, wiring)?;
        let deadline = self.timeout.and_then(|it| Instant::now().checked_add(it));
        let ending = channel::converse(port, self.input, deadline, stdout, stderr)
            .into_diagnostic()
            .wrap_err("cannot pass on the command's streams")?;
        if let Ending::Timeout = ending {
            qemu::request_backtraces(&mut qemu);
        }
        drop(qemu);

        let mut bytes = Vec::new();
        (log.rewind().and_then(|()| log.read_to_end(&mut bytes))).into_diagnostic()?;
        let log = String::from_utf8_lossy(&bytes);
        Ok(match ending {
            Ending::Verdict { status, taint } => {
                Fault::of_finished(&log, taint).map_or(Ok(status), Err)
            }
            Ending::Timeout => Err(Fault::of_hung(&log, self.timeout.unwrap_or_default())),
            Ending::Silence if log.starts_with("qemu") && !log.contains("Linux version") => {
                bail!("QEMU did not start\n{}", log.trim())
            }
            Ending::Silence => Err(Fault::of_stopped(&log)),
            Ending::Trouble(reason) => match Fault::of_finished(&log, 0) {
                Some(fault) => Err(fault),
                None => bail!("the guest did not start: {reason}"),
            },
        })
    }

    fn open_log(&self) -> Result<File> {
        let mut options = File::options();
        options.read(true).write(true).create(true).truncate(true);
        match &self.log {
            Some(path) => options.open(path).at(path),
            None => tempfile::tempfile().into_diagnostic(),
        }
    }

    /// Starts each feature's `host.sh`, joined to a port that has the feature's name.
    fn start_services<'a>(
        &self,
        kernel: &'a Kernel,
        ports: &mut Vec<(&'a str, UnixStream)>,
    ) -> Result<Vec<Process>> {
        let mut services = Vec::new();
        for feature in &kernel.features {
            let files = feature.folder_for("guest", kernel.arch);
            if let Some(script) = files.get(Path::new("host.sh")) {
                let (near_end, far_end) = UnixStream::pair().into_diagnostic()?;
                let stream = || near_end.try_clone().map(OwnedFd::from).into_diagnostic();
                let mut shell = self.host_script(kernel.arch, script)?;
                services.push(Process::spawn(shell.stdin(stream()?).stdout(stream()?))?);
                ports.push((feature.name(), far_end));
            }
        }
        Ok(services)
    }

    /// A feature's script, to run on the host.
    pub(crate) fn host_script(&self, arch: Arch, script: &[u8]) -> Result<Command> {
        let inherited = env::var_os("PATH").unwrap_or_default();
        let own = self.surety.parent().unwrap_or(&self.surety).to_owned();
        let path = env::join_paths(iter::once(own).chain(env::split_paths(&inherited)));
        let mut shell = SHELL.command()?;
        (shell.arg("-ec").arg(OsStr::from_bytes(script)))
            .env("PATH", path.into_diagnostic()?)
            .env("ARCH", arch.name())
            .env("CC", arch.compiler().program());
        Ok(shell)
    }
}
