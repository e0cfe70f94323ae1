//! The machine to boot, and the command to run on it.

use std::ffi::OsString;
use std::path::PathBuf;
use std::thread;
use std::time::Duration;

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
    /// Debian's packages whose files it is to have, with those that they depend on.
    pub packages: Vec<String>,
    /// The command's standard input.
    pub input: Input,
    /// The `surety` to put on `PATH`.
    pub surety: PathBuf,
    /// How many processors.
    pub cpus: u8,
    /// Their model, as QEMU's `-cpu` takes it. The default has every feature.
    pub cpu_model: Option<String>,
    /// Firmware to start the kernel, as QEMU's `-bios` takes it.
    pub firmware: Option<PathBuf>,
    /// An IOMMU to put every device behind, as QEMU's `-device` takes it.
    pub iommu: Option<String>,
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
            packages: Vec::new(),
            input: Input::Nothing,
            surety,
            cpus: 2,
            cpu_model: None,
            firmware: None,
            iommu: None,
            devices: Vec::new(),
            memory: 1024,
            timeout: Some(Duration::from_secs(600)),
            count_instructions: false,
            kernel_arguments: Vec::new(),
            log: None,
            debugger: None,
        }
    }
}
