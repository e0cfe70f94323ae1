//! Reads a command's input, which is a policy or a compiled filter.

use std::io;
use std::path::{Path, PathBuf};

use clap::Args;
use miette::{Result, miette};
use surety_core::{Abi, Kind};
use surety_policy::settings::assumptions;
use surety_policy::{
    Capability, Content, Diagnostic, Format, Frequencies, Host, Input, KernelVersion, Lookup,
    Options, Program, Source, compiled, parse_abi, printable,
};

use crate::kind::FilterKind;
use crate::{messages, overwrite};

/// The options of every command that reads a policy.
#[derive(Args)]
#[command(next_help_heading = "Reading the input")]
pub struct ReadOptions {
    /// Cover exactly these ABIs: x86_64, x86, x32, aarch64, arm, riscv64, loongarch64, ppc64, ppc,
    /// ppc64le, s390x, s390, mips64, mips, mips64n32, mipsel64, mipsel, mipsel64n32, parisc64, parisc,
    /// m68k, sh, sheb [default: those that the policy lists for this machine, else its native one]
    #[arg(long = "arch", value_name = "ABI", value_parser = parse_abi, value_delimiter = ',')]
    abis: Vec<Abi>,
    /// Read the policy as a machine with this native ABI would [default: this one, unless the
    /// policy lists only others]
    #[arg(long, value_name = "ABI", value_parser = parse_abi)]
    machine: Option<Abi>,
    /// A capability that the confined process holds, for rules that ask, or none [default: none]
    #[arg(long = "cap", value_name = "CAPABILITY", value_parser = parse_capability, value_delimiter = ',')]
    capabilities: Vec<Option<Capability>>,
    /// The kernel that the filter is for, for rules that ask [default: the running one]
    #[arg(long, value_name = "VERSION")]
    kernel: Option<KernelVersion>,
    /// Which policy to take from a file that holds several
    #[arg(long)]
    name: Option<String>,
    /// The input's format: scpl, oci, seccompiler, minijail (or libminijail or minijail-compiler, to choose
    /// its parser), kafel, nsjail, systemd, or bpf for a
    /// compiled filter [default: by name and content]
    #[arg(long, value_name = "FORMAT", value_parser = parse_format)]
    from: Option<InputFormat>,
    /// Add nothing to the policy's rules, to compare it with another tool's filter: registers are
    /// compared as written, and newer calls get the default
    #[arg(long)]
    literal: bool,
    /// Answer ENOSYS to calls above the highest that the policy names, as runc does [default: for
    /// OCI profiles]
    #[arg(long)]
    enosys_newer: bool,
    /// Compare each argument only at the width that the kernel reads [default: also as written,
    /// and take the stricter verdict]
    #[arg(long)]
    kernel_widths: bool,
    /// A folder that holds the files which a Minijail or Kafel policy includes
    #[arg(short = 'I', long = "include-folder", value_name = "FOLDER")]
    include_folders: Vec<PathBuf>,
    /// Minijail's constants.json [default: the one beside the policy, else Surety's own tables]
    #[arg(long, value_name = "FILE")]
    constants: Option<PathBuf>,
    /// A file that holds the profile which a SeccompProfile names in baseProfileName
    #[arg(long = "base-profile", value_name = "FILE")]
    base_profiles: Vec<PathBuf>,
    /// Give frequent calls short paths, by a file with lines such as `read: 1500` [default: a
    /// Minijail policy's @frequency]
    #[arg(long, value_name = "FILE")]
    frequencies: Option<PathBuf>,
}

#[derive(Clone, Copy, PartialEq)]
enum InputFormat {
    Policy(Format),
    Filter,
}

fn parse_format(name: &str) -> Result<InputFormat, String> {
    match name {
        "bpf" | "raw" => Ok(InputFormat::Filter),
        _ => (name.parse().map(InputFormat::Policy))
            .map_err(|error| format!("{error} (a compiled filter is `bpf`)")),
    }
}

fn parse_capability(text: &str) -> Result<Option<Capability>, Diagnostic> {
    match text.eq_ignore_ascii_case("none") {
        true => Ok(None),
        false => text.parse().map(Some),
    }
}

impl ReadOptions {
    /// What the flags say of the machine and the file.
    pub fn options(&self) -> Options {
        let mut lookup = Lookup::default();
        lookup.include_folders.clone_from(&self.include_folders);
        lookup.constants.clone_from(&self.constants);
        lookup.base_profiles.clone_from(&self.base_profiles);
        Options {
            host: Host {
                abi: Abi::HOST,
                capabilities: self.capabilities.iter().flatten().copied().collect(),
                kernel: self.kernel.unwrap_or_else(KernelVersion::running),
            },
            abis: self.abis.clone(),
            machine: self.machine,
            fixed_capabilities: !self.capabilities.is_empty(),
            fixed_kernel: self.kernel.is_some(),
            lookup,
            name: self.name.clone(),
            format: match self.from {
                Some(InputFormat::Policy(format)) => Some(format),
                _ => None,
            },
            compiled: self.from == Some(InputFormat::Filter),
            literal: self.literal,
            kernel_widths: self.kernel_widths,
            enosys_newer: self.enosys_newer,
        }
    }

    /// Reads a policy or a compiled filter, and prints its warnings.
    pub fn read(&self, source: &Source) -> Result<Input> {
        let mut input = overwrite::protecting(|| Input::read(source, &self.options()))?;
        if let Content::Policy(resolved) = &mut input.content {
            if let Some(path) = &self.frequencies {
                resolved.frequencies = Frequencies::read(&load(path)?)?;
            }
            resolved.warnings.iter().for_each(messages::warn);
        } else {
            self.warn_of_idle_flags(&input.name);
        }
        Ok(input)
    }

    /// Reads an input that is a filter, even one that holds no instruction, unless it is a policy.
    pub fn read_expecting_filter(&self, source: &Source) -> Result<Input> {
        if !compiled::may_be_filter(source, &self.options()) {
            return self.read(source);
        }
        let name = printable(&source.name);
        self.warn_of_idle_flags(&name);
        let content = Content::Filter(compiled::read_filter(source)?);
        Ok(Input { name, content })
    }

    /// Reads a filter of any kind. A policy is compiled.
    pub fn read_program(&self, source: &Source, kind: FilterKind) -> Result<Program> {
        let classic = |kind| {
            Ok(Program::Bpf(
                kind,
                self.read_expecting_filter(source)?.filter()?,
            ))
        };
        match kind {
            FilterKind::Seccomp => classic(Kind::Seccomp),
            FilterKind::Socket => classic(Kind::Socket),
            FilterKind::InetDiag => Ok(Program::InetDiag(compiled::read_bytecode(
                source,
                &self.options(),
            )?)),
        }
    }

    /// From now on, reads for the machine that makes calls of `abi`, if the policy declares it and
    /// no option has chosen.
    pub fn turn_to(&mut self, source: &Source, abi: Abi) -> Result<()> {
        self.machine = overwrite::protecting(|| Input::machine_for(source, &self.options(), abi))?;
        Ok(())
    }

    /// Takes `--frequencies` away from reading, for a command that writes that file.
    pub fn take_frequencies(&mut self) -> Option<PathBuf> {
        self.frequencies.take()
    }

    /// Says what a filter was made for, wherever no option has chosen.
    pub fn note_assumptions(&self, input: &Input) {
        if let Some(assumed) = (input.policy()).and_then(|it| assumptions(it, &self.options())) {
            messages::say(format!("note: {}: compiled {assumed}", input.name));
        }
    }

    fn warn_of_idle_flags(&self, name: &str) {
        for (flag, is_given) in [
            ("--frequencies", self.frequencies.is_some()),
            ("--kernel-widths", self.kernel_widths),
        ] {
            if is_given {
                messages::warn(format!("{name}: {flag} has no effect on a compiled filter"));
            }
        }
    }
}

/// Reads a bounded amount, so that an endless input ends. No result will be written over the file.
pub fn load(path: &Path) -> Result<Source> {
    overwrite::protect(path);
    let source = if path == Path::new("-") {
        Source::from_reader("<stdin>", io::stdin().lock())
    } else {
        Source::from_path(path)
    };
    source.map_err(|error| {
        miette!(
            "cannot read {}: {error}",
            printable(&path.to_string_lossy())
        )
    })
}
