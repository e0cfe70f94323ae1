//! The options that choose a kernel and the machine that it runs on.

use std::env;
use std::ffi::OsString;
use std::path::PathBuf;
use std::time::Duration;

use clap::{Args, value_parser};
use miette::{IntoDiagnostic, Result};
use surety_lab::cost::{Piece, Selection};
use surety_lab::{Arch, Cache, Feature, Guest, Kernel, Recipe};

#[derive(Args)]
#[command(next_help_heading = "Kernel")]
pub struct KernelOptions {
    /// x86_64, aarch64 or i386
    #[arg(long, default_value_t = Arch::HOST)]
    arch: Arch,
    /// Features, by name, as NAME:PART or as ./FOLDER [default: none, the stock kernel]
    #[arg(long, value_name = "FEATURE", value_delimiter = ',')]
    with: Vec<String>,
    /// A kernel tree, which is only read [default: Debian's linux-source-6.12]
    #[arg(long, value_name = "DIR")]
    source: Option<PathBuf>,
    /// A config fragment to add; repeatable
    #[arg(long, value_name = "FILE")]
    config: Vec<PathBuf>,
}

impl KernelOptions {
    pub fn recipe(self) -> Result<Recipe> {
        Ok(Recipe {
            arch: self.arch,
            features: Feature::find_all(&self.with)?,
            source: self.source,
            fragments: self.config,
        })
    }

    pub fn build(self) -> Result<Kernel> {
        self.recipe()?.build(&Cache::open()?)
    }

    pub fn fragments(&self) -> &[PathBuf] {
        &self.config
    }

    /// The features and fragments, as additions to a kernel that has `base`.
    pub fn selection(self, base: Vec<String>) -> Selection {
        let features = self.with.into_iter().map(Piece::Feature);
        let fragments = self.config.into_iter().map(Piece::Fragment);
        Selection {
            arch: self.arch,
            source: self.source,
            base,
            whole: features.chain(fragments).collect(),
        }
    }
}

#[derive(Args)]
#[command(next_help_heading = "Guest")]
pub struct GuestOptions {
    /// Processors [default: 2]
    #[arg(long, value_name = "N", value_parser = value_parser!(u8).range(1..=8))]
    cpus: Option<u8>,
    /// Make each nanosecond of the guest's clock one instruction, on one processor
    #[arg(long, conflicts_with = "cpus")]
    count_instructions: bool,
    /// Write the kernel's log to a file
    #[arg(long, value_name = "FILE")]
    log: Option<PathBuf>,
    #[command(flatten)]
    machine: MachineOptions,
}

/// Those of a guest's options that a measurement leaves to the user.
#[derive(Args)]
#[command(next_help_heading = "Guest")]
pub struct MachineOptions {
    /// Memory in MiB [default: 1024]
    #[arg(long, value_name = "MIB", value_parser = value_parser!(u32).range(64..))]
    memory: Option<u32>,
    /// When the guest counts as hung; 0 for never [default: 600, or never on a terminal or under gdb]
    #[arg(long, value_name = "SECONDS")]
    timeout: Option<u64>,
    /// The processor to emulate, as QEMU's -cpu takes it
    #[arg(long, value_name = "MODEL")]
    cpu_model: Option<String>,
    /// Start the kernel from this firmware, such as /usr/share/ovmf/OVMF.fd for UEFI
    #[arg(long, value_name = "FILE")]
    firmware: Option<PathBuf>,
    /// Put every device behind an IOMMU, on x86-64: Intel's, or one as QEMU's -device takes it
    #[arg(long, value_name = "DEVICE", num_args = 0..=1, require_equals = true,
          default_missing_value = "intel-iommu")]
    iommu: Option<String>,
    /// Add a device, as QEMU's -device takes it; repeatable
    #[arg(long, value_name = "DEVICE")]
    device: Vec<String>,
    /// Add to the kernel's command line; repeatable
    #[arg(long, value_name = "TEXT")]
    append: Vec<String>,
    /// Set a variable in the guest; repeatable
    #[arg(long, value_name = "NAME=VALUE", value_parser = parse_variable)]
    env: Vec<OsString>,
    /// Give the guest the files of Debian packages, and of those that they depend on
    #[arg(long, value_name = "PACKAGE,...", value_delimiter = ',')]
    install: Vec<String>,
}

fn parse_variable(text: &str) -> Result<OsString, &'static str> {
    match text.find('=') {
        Some(1..) => Ok(text.into()),
        _ => Err("expected NAME=VALUE"),
    }
}

impl GuestOptions {
    /// A guest that someone attends has no timeout unless one is given.
    pub fn guest(self, is_attended: bool) -> Result<Guest> {
        let default = self.machine.guest(is_attended)?;
        Ok(Guest {
            cpus: match self.count_instructions {
                true => 1,
                false => self.cpus.unwrap_or(default.cpus),
            },
            count_instructions: self.count_instructions,
            log: self.log,
            ..default
        })
    }
}

impl MachineOptions {
    pub fn guest(self, is_attended: bool) -> Result<Guest> {
        let default = Guest::new(env::current_exe().into_diagnostic()?);
        Ok(Guest {
            cpu_model: self.cpu_model,
            firmware: self.firmware,
            iommu: self.iommu,
            devices: self.device,
            memory: self.memory.unwrap_or(default.memory),
            timeout: match self.timeout {
                Some(0) => None,
                Some(seconds) => Some(Duration::from_secs(seconds)),
                None => default.timeout.filter(|_| !is_attended),
            },
            kernel_arguments: self.append,
            environment: self.env,
            packages: self.install,
            ..default
        })
    }
}
