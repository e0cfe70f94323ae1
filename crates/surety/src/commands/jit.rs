//! `surety jit`.

use std::path::{Path, PathBuf};

use clap::{Args, ValueEnum};
use miette::{Result, bail, ensure, miette};
use surety_core::jit::{Options, Target};
use surety_core::{Abi, Kind};

use super::{Status, refuse};
use crate::input::{self, Input, Oversized, ReadOptions};
use crate::messages;
use crate::native::{Names, assembly, elf};
use crate::output::{self, Content};
use crate::program::{FilterKind, Program};

#[derive(Args)]
#[command(after_help = "Exit status: 0 compiled, 1 rejected, 2 trouble.")]
pub struct Jit {
    /// The filter, or - for standard input. A policy is compiled first
    input: PathBuf,
    /// The processor to compile for
    #[arg(long, value_enum)]
    target: Processor,
    /// Where the filter is to be attached
    #[arg(long, value_enum, default_value = "seccomp")]
    kind: FilterKind,
    /// Write to this file, which is replaced whole or not at all
    #[arg(short, long, value_name = "OUT")]
    output: Option<PathBuf>,
    /// What to write [default: elf for OUT.o, asm for OUT.s, else raw]
    #[arg(long, value_enum)]
    format: Option<Format>,
    #[command(flatten)]
    conventions: Conventions,
    #[command(flatten)]
    names: Names,
    #[command(flatten)]
    reading: ReadOptions,
}

#[derive(Clone, Copy, ValueEnum)]
enum Processor {
    #[value(name = "x86_64", alias = "x86-64")]
    X86_64,
    #[value(alias = "arm64")]
    Aarch64,
}

#[derive(Clone, Copy, ValueEnum)]
enum Format {
    /// The code alone, entered at its first byte
    Raw,
    /// An object file to link with
    Elf,
    /// Assembly, with each instruction of the filter above its code
    Asm,
}

#[derive(Args)]
#[command(next_help_heading = "Kernel conventions")]
struct Conventions {
    /// Start with endbr64 or bti c
    #[arg(long)]
    landing_pad: bool,
    /// Jump to a thunk in place of returning
    #[arg(long)]
    return_thunk: bool,
    /// Follow each return with a trap or a barrier, against straight-line speculation
    #[arg(long)]
    trap_after_return: bool,
    /// Sign the return address while it is on the stack (aarch64)
    #[arg(long)]
    sign_return_address: bool,
    /// Emit the filter's constants only XORed with random keys, against JIT spraying
    #[arg(long)]
    blind: bool,
    /// Blind with keys from this seed, for output that can be reproduced
    #[arg(long, value_name = "NUMBER")]
    seed: Option<u64>,
}

impl Jit {
    pub fn execute(mut self) -> Result<Status> {
        let options = self.conventions.options(match self.target {
            Processor::X86_64 => Target::X86_64,
            Processor::Aarch64 => Target::Aarch64,
        })?;
        ensure!(
            !self.names.clash(),
            "the filter, the callback and the thunk need different names"
        );
        let format = self.format.map_or_else(|| self.named_format(), Ok)?;
        let (name, program) = match self.read(options.target) {
            Ok(input) => input,
            Err(error) => {
                let Oversized { name } = error.downcast()?;
                return Ok(refuse(&name, self.kind, &Oversized::objection()));
            }
        };
        let code = match program.jit(&options) {
            Ok(code) => code,
            Err(objection) => return Ok(refuse(&name, self.kind, &objection)),
        };

        let write = |content: Content<'_>| output::write(self.output.as_deref(), content);
        match format {
            Format::Raw => {
                for link in code.links() {
                    let (offset, symbol) = (link.offset, self.names.of(link.symbol));
                    messages::warn(format!(
                        "{name}: the loader must aim the jump at byte {offset} at {symbol}; \
                         --format elf leaves that to the linker"
                    ));
                }
                write(Content::Binary(code.bytes()))
            }
            Format::Elf => write(Content::Binary(&elf::object(&code, &self.names))),
            Format::Asm => {
                let abi = self.reading.main_abi();
                write(Content::Text(&assembly::file(
                    &code,
                    &program,
                    &self.names,
                    abi,
                )))
            }
        }?;
        Ok(Status::Yes)
    }

    /// The format that the output's name asks for.
    fn named_format(&self) -> Result<Format> {
        let extension = self.output.as_deref().and_then(Path::extension);
        let extension = extension.unwrap_or_default().to_ascii_lowercase();
        Ok(match extension.to_str() {
            Some("o") => Format::Elf,
            Some("s" | "asm") => Format::Asm,
            Some("c" | "cc" | "cpp" | "cxx" | "h" | "hh" | "hpp" | "hxx" | "rs") => bail!(
                help = "name it .o or .s, or give --format",
                "the output is named as source code, which jit does not write"
            ),
            _ => Format::Raw,
        })
    }

    fn read(&mut self, target: Target) -> Result<(String, Program)> {
        match self.kind {
            FilterKind::Seccomp => self.read_seccomp(target),
            FilterKind::InetDiag => self.reading.read_program(&self.input, self.kind),
            FilterKind::Socket => {
                let Input { name, content } = self.reading.read_expecting_filter(&self.input)?;
                let input::Content::Filter(filter) = content else {
                    bail!("{name}: a policy compiles to a seccomp filter, not to a socket filter");
                };
                Ok((name, Program::Bpf(Kind::Socket, filter)))
            }
        }
    }

    fn read_seccomp(&mut self, target: Target) -> Result<(String, Program)> {
        let native = match target {
            Target::X86_64 => Abi::X86_64,
            Target::Aarch64 => Abi::Aarch64,
        };
        let source = input::load(&self.input)?;
        self.reading.turn_to(&source, native)?;
        let input = self.reading.read_source(&source)?;
        self.reading.note_assumptions(&input);
        if let input::Content::Policy(resolved) = &input.content
            && resolved.policy.sections.iter().all(|it| it.abi != native)
        {
            messages::warn(format!(
                "{}: the filter does not cover the target's own calls; --arch {native} would",
                input.name
            ));
        }
        let program = Program::Bpf(Kind::Seccomp, input.filter()?);
        Ok((input.name, program))
    }
}

impl Conventions {
    fn options(&self, target: Target) -> Result<Options> {
        if self.sign_return_address && target != Target::Aarch64 {
            bail!("--sign-return-address needs --target aarch64");
        }
        let random = || getrandom::u64().map_err(|error| miette!("cannot draw a seed: {error}"));
        Ok(Options {
            target,
            landing_pad: self.landing_pad,
            return_thunk: self.return_thunk,
            trap_after_return: self.trap_after_return,
            sign_return_address: self.sign_return_address,
            blinding: match self.seed {
                None if self.blind => Some(random()?),
                seed => seed,
            },
        })
    }
}
