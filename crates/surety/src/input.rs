//! Reads a command's input, which is a policy or a compiled filter.

use std::io;
use std::path::{Path, PathBuf};

use clap::Args;
use miette::{Diagnostic, Report, Result, bail, ensure, miette};
use surety_core::inet_diag::{self, Bytecode};
use surety_core::{
    Abi, CallCost, CompileError, Filter, Kind, MAX_INSTRUCTIONS, Record, Rejection, Violation,
};
use surety_policy::{
    Capability, Format, Frequencies, HOST, InstallFlags, KernelVersion, Lookup, Open, Options,
    Resolved, Source, files_opened_by, parse_abi, printable, tables,
};

use crate::program::{FilterKind, Objection, Program};
use crate::setting::parse_capability;
use crate::{compiled, messages, overwrite};

/// As many records as a `struct sock_fprog` can count.
const MAX_RECORDS: usize = u16::MAX as usize;

/// The options of every command that reads a policy.
#[derive(Args)]
#[command(next_help_heading = "Reading the input")]
pub struct ReadOptions {
    /// Cover exactly these ABIs: x86_64, x86, x32, aarch64, arm, riscv64 [default: those that the
    /// policy lists for this machine, else its native one]
    #[arg(long = "arch", value_name = "ABI", value_parser = parse_abi, value_delimiter = ',')]
    abis: Vec<Abi>,
    /// Read the policy as a machine with this native ABI would [default: this one, unless the
    /// policy lists only others]
    #[arg(long, value_name = "ABI", value_parser = parse_abi)]
    pub machine: Option<Abi>,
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
    pub literal: bool,
    /// Answer ENOSYS to calls above the highest that the policy names, as runc does [default: for
    /// OCI profiles]
    #[arg(long)]
    pub enosys_newer: bool,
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

/// A filter that is too large to be worth reading.
#[derive(Debug, thiserror::Error)]
#[error("{name}: the filter has more than {MAX_RECORDS} instructions")]
pub struct Oversized {
    pub name: String,
}

impl Diagnostic for Oversized {}

impl Oversized {
    /// What Linux would say of such a filter.
    pub fn objection() -> Objection {
        Objection::from(Rejection {
            position: MAX_INSTRUCTIONS,
            violation: Violation::TooLong,
        })
    }
}

/// What a command was given.
pub struct Input {
    /// Its name, safe to print.
    pub name: String,
    pub content: Content,
}

pub enum Content {
    Policy(Box<Resolved>),
    Filter(Filter),
}

impl ReadOptions {
    /// Reads an input. Unless its name or `--from` says which it is, its content does.
    pub fn read(&self, path: &Path) -> Result<Input> {
        self.read_source(&load(path)?)
    }

    /// Like [`read`](Self::read), for what is already loaded.
    pub fn read_source(&self, source: &Source) -> Result<Input> {
        self.read_with(source, compiled::is_evident)
    }

    /// Whether [`read_source`](Self::read_source) takes this for a compiled filter.
    pub fn holds_filter(&self, source: &Source) -> bool {
        self.is_compiled(source, compiled::is_evident)
    }

    /// Reads what must be a policy, and gives its source too.
    pub fn read_policy(&self, path: &Path) -> Result<(Source, Resolved)> {
        let source = load(path)?;
        ensure!(
            !self.holds_filter(&source),
            "{}: this is a compiled filter, and the command needs a policy",
            printable(&source.name)
        );
        let resolved = self.resolve(&source)?;
        Ok((source, resolved))
    }

    /// Reads an input that is a filter, even one that holds no instruction, unless it is a policy.
    pub fn read_expecting_filter(&self, path: &Path) -> Result<Input> {
        self.read_with(&load(path)?, compiled::is_possible)
    }

    /// Reads a filter of any kind, and gives its name too. A policy is compiled.
    pub fn read_program(&self, path: &Path, kind: FilterKind) -> Result<(String, Program)> {
        let kind = match kind {
            FilterKind::Seccomp => Kind::Seccomp,
            FilterKind::Socket => Kind::Socket,
            FilterKind::InetDiag => return self.read_bytecode(path),
        };
        let input = self.read_expecting_filter(path)?;
        let program = Program::Bpf(kind, input.filter()?);
        Ok((input.name, program))
    }

    fn read_bytecode(&self, path: &Path) -> Result<(String, Program)> {
        let source = load(path)?;
        let name = printable(&source.name);
        ensure!(
            self.is_compiled(&source, |it| {
                compiled::is_evident(it) || Format::of_content(it).is_none()
            }),
            "{name}: a policy compiles to a seccomp filter, not to INET_DIAG bytecode"
        );
        let bytes = compiled::bytes(&source, true)?;
        ensure!(
            bytes.len() % 4 == 0 || bytes.len() > inet_diag::MAX_SIZE,
            "{name}: the bytecode is truncated: its {} bytes are not a multiple of 4",
            bytes.len()
        );
        Ok((name, Program::InetDiag(Bytecode::from(bytes))))
    }

    /// Takes `--frequencies` away from reading, for a command that writes that file.
    pub fn take_frequencies(&mut self) -> Option<PathBuf> {
        self.frequencies.take()
    }

    /// The ABI that a call belongs to unless something else says: this machine's, unless `--arch`
    /// leaves it out.
    pub fn main_abi(&self) -> Abi {
        match self.abis[..] {
            [first, ..] if !self.abis.contains(&HOST) => first,
            _ => self
                .machine
                .filter(|_| self.abis.is_empty())
                .unwrap_or(HOST),
        }
    }

    /// As [`Self::main_abi`], but a policy that says it is for another machine gives its own.
    pub fn main_abi_of(&self, input: &Input) -> Abi {
        match &input.content {
            Content::Policy(resolved) if self.open().machine => {
                resolved.other_machine().unwrap_or(HOST)
            }
            _ => self.main_abi(),
        }
    }

    fn read_with(&self, source: &Source, looks_compiled: fn(&Source) -> bool) -> Result<Input> {
        let name = printable(&source.name);
        let content = if self.is_compiled(source, looks_compiled) {
            for (flag, is_given) in [
                ("--frequencies", self.frequencies.is_some()),
                ("--kernel-widths", self.kernel_widths),
            ] {
                if is_given {
                    messages::warn(format!("{name}: {flag} has no effect on a compiled filter"));
                }
            }
            Content::Filter(records(source)?)
        } else {
            Content::Policy(Box::new(self.resolve(source)?))
        };
        Ok(Input { name, content })
    }

    fn is_compiled(&self, source: &Source, looks_compiled: fn(&Source) -> bool) -> bool {
        let extension = PathBuf::from(source.name.to_ascii_lowercase());
        match (self.from, extension.extension().and_then(|it| it.to_str())) {
            (Some(format), _) => format == InputFormat::Filter,
            (None, Some("bpf")) => true,
            (None, _) if Format::is_policy_name(&source.name) => false,
            // A compiled filter can have one of these names too.
            (None, Some("policy" | "kafel" | "cfg" | "service" | "socket" | "mount" | "swap")) => {
                compiled::is_evident(source)
            }
            (None, _) => looks_compiled(source),
        }
    }

    /// Which parts of the setting the flags do not choose.
    pub fn open(&self) -> Open {
        Open {
            machine: self.abis.is_empty() && self.machine.is_none(),
            capabilities: self.capabilities.is_empty(),
            kernel: self.kernel.is_none(),
        }
    }

    /// What the flags say of the machine and the file.
    pub fn options(&self) -> Options {
        Options {
            abis: self.abis.clone(),
            machine: self.machine,
            capabilities: self.capabilities.iter().flatten().copied().collect(),
            kernel: self.kernel.unwrap_or_else(KernelVersion::running),
            name: self.name.clone(),
            format: match self.from {
                Some(InputFormat::Policy(format)) => Some(format),
                _ => None,
            },
            literal: self.literal,
            kernel_widths: self.kernel_widths,
            enosys_newer: self.enosys_newer,
        }
    }

    /// Reads a policy under these options in place of [`Self::options`], and warns of nothing.
    pub fn resolve_for(&self, source: &Source, options: &Options) -> Result<Resolved> {
        let mut lookup = Lookup::default();
        lookup.include_folders.clone_from(&self.include_folders);
        lookup.constants.clone_from(&self.constants);
        lookup.base_profiles.clone_from(&self.base_profiles);
        let (resolved, opened) =
            files_opened_by(|| surety_policy::read_with(source, options, &lookup));
        opened.iter().for_each(|path| overwrite::protect(path));
        Ok(resolved?)
    }

    fn resolve(&self, source: &Source) -> Result<Resolved> {
        let mut resolved = self.resolve_for(source, &self.options())?;
        if let Some(path) = &self.frequencies {
            resolved.frequencies = Frequencies::read(&load(path)?)?;
        }
        for warning in &resolved.warnings {
            messages::warn(warning);
        }
        Ok(resolved)
    }
}

/// Reads what can only be a compiled filter, and gives its name too.
pub fn read_packet_filter(path: &Path) -> Result<(String, Filter)> {
    let source = load(path)?;
    let name = printable(&source.name);
    ensure!(
        !surety_capture::is_capture(&source.bytes),
        "{name} is a capture, and the filter comes first"
    );
    let filter = records(&source)?;
    Ok((name, filter))
}

fn records(source: &Source) -> Result<Filter> {
    let (name, bytes) = (printable(&source.name), compiled::bytes(source, false)?);
    if bytes.len() > MAX_RECORDS * Record::SIZE {
        bail!(Oversized { name });
    }
    Filter::from_bytes(&bytes).map_err(|error| miette!("{name}: {error}"))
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

impl Input {
    /// The filter as it came, or the policy's.
    pub fn filter(&self) -> Result<Filter> {
        match &self.content {
            Content::Filter(filter) => Ok(filter.clone()),
            Content::Policy(resolved) => resolved
                .compile()
                .map_err(|error| self.uncompilable(&error)),
        }
    }

    /// The flags that the input asks to be installed with.
    pub fn flags(&self) -> InstallFlags {
        match &self.content {
            Content::Policy(resolved) => resolved.flags,
            Content::Filter(_) => InstallFlags::default(),
        }
    }

    /// The error for a command that needs a filter which Linux accepts.
    pub fn rejected(&self, rejection: Rejection) -> Report {
        miette!("{}: Linux rejects this filter: {rejection}", self.name)
    }

    fn uncompilable(&self, error: &CompileError) -> Report {
        let help = match error {
            CompileError::TooLong { costliest, .. } if !costliest.is_empty() => {
                let costs: Vec<_> = costliest.iter().map(describe_cost).collect();
                format!("these calls cost most:\n{}", costs.join("\n"))
            }
            _ => return miette!("{}: {error}", self.name),
        };
        miette!(help = help, "{}: {error}", self.name)
    }
}

fn describe_cost(
    &CallCost {
        abi,
        number,
        instructions,
    }: &CallCost,
) -> String {
    match tables::call_by_number(abi, number) {
        Some(call) => format!("{} on {abi}: {instructions} instructions", call.name),
        None => format!("call {number} on {abi}: {instructions} instructions"),
    }
}
