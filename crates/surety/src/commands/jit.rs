//! `surety jit`.

use std::path::{Path, PathBuf};

use clap::{Args, ValueEnum};
use miette::{Result, bail, ensure, miette};
use surety_core::Kind;
use surety_core::inet_diag::Bytecode;
use surety_core::jit::{Options, Target};
use surety_object::{Names, assembly_file, elf_object};
use surety_policy::embed::is_c_identifier;
use surety_policy::{Input, Program, Source, compiled, printable};

use crate::input::{self, ReadOptions};
use crate::kind::{FilterKind, objection_in};
use crate::messages;
use crate::output::{self, Content};
use crate::status::Status;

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
    symbols: Symbols,
    #[command(flatten)]
    reading: ReadOptions,
}

#[derive(Clone, Copy, ValueEnum)]
enum Processor {
    #[value(name = "x86_64", alias = "x86-64")]
    X86_64,
    #[value(alias = "arm64")]
    Aarch64,
    /// 32-bit x86
    #[value(alias = "i386", alias = "i686")]
    X86,
    /// ARMv7
    #[value(alias = "armv7")]
    Arm,
    /// 32-bit, big-endian PowerPC
    #[value(alias = "powerpc")]
    Ppc,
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
    /// Start with endbr or bti c (x86_64, x86, aarch64)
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
    /// Take and pass three arguments in registers, as Linux's kernel does (x86)
    #[arg(long)]
    regparm: bool,
    /// Use udiv, which not every ARMv7 processor has (arm)
    #[arg(long)]
    hardware_divide: bool,
    /// Emit the filter's constants only XORed with random keys, against JIT spraying
    #[arg(long)]
    blind: bool,
    /// Blind with keys from this seed, for output that can be reproduced
    #[arg(long, value_name = "NUMBER")]
    seed: Option<u64>,
}

/// What the code and the functions that it jumps to are called.
#[derive(Args)]
#[command(next_help_heading = "Names in ELF and assembly")]
struct Symbols {
    /// The filter
    #[arg(long, value_name = "NAME", default_value = "surety_filter", value_parser = parse_name)]
    symbol: String,
    /// What a socket filter calls for bytes that it cannot read itself, and for ancillaries
    #[arg(long, value_name = "NAME", default_value = "surety_callback", value_parser = parse_name)]
    callback_symbol: String,
    /// The return thunk
    #[arg(long, value_name = "NAME", default_value = "surety_return_thunk", value_parser = parse_name)]
    thunk_symbol: String,
}

impl Symbols {
    fn names(&self) -> Names<'_> {
        Names {
            filter: &self.symbol,
            callback: &self.callback_symbol,
            thunk: &self.thunk_symbol,
        }
    }
}

fn parse_name(name: &str) -> Result<String, &'static str> {
    (is_c_identifier(name).then(|| name.into())).ok_or("expected a C identifier")
}

impl Jit {
    pub fn execute(mut self) -> Result<Status> {
        let options = self.conventions.options(match self.target {
            Processor::X86_64 => Target::X86_64,
            Processor::Aarch64 => Target::Aarch64,
            Processor::X86 => Target::X86,
            Processor::Arm => Target::Arm,
            Processor::Ppc => Target::Ppc,
        })?;
        ensure!(
            !self.symbols.names().clash(),
            "the filter, the callback and the thunk need different names"
        );
        let format = self.format.map_or_else(|| self.named_format(), Ok)?;
        let source = input::load(&self.input)?;
        let name = printable(&source.name);
        let program = match self.read(&source, options.target) {
            Ok(program) => program,
            Err(error) => return Ok(self.kind.refuse(&name, &objection_in(error)?)),
        };
        let code = match program.jit(&options) {
            Ok(code) => code,
            Err(objection) => return Ok(self.kind.refuse(&name, &objection)),
        };

        let names = self.symbols.names();
        let write = |content: Content<'_>| output::write(self.output.as_deref(), content);
        match format {
            Format::Raw => {
                for link in code.links() {
                    let (offset, symbol) = (link.offset, names.of(link.symbol));
                    messages::warn(format!(
                        "{name}: the loader must aim the jump at byte {offset} at {symbol}; \
                         --format elf leaves that to the linker"
                    ));
                }
                write(Content::Binary(code.bytes()))
            }
            Format::Elf => write(Content::Binary(&elf_object(&code, &names))),
            Format::Asm => {
                let abi = self.reading.options().main_abi();
                write(Content::Text(&assembly_file(&code, &program, &names, abi)))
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

    fn read(&mut self, source: &Source, target: Target) -> Result<Program> {
        match self.kind {
            FilterKind::Seccomp => self.read_seccomp(source, target),
            FilterKind::InetDiag => self.read_bytecode(source, target),
            FilterKind::Socket => {
                let Input { name, content } = self.reading.read_expecting_filter(source)?;
                let surety_policy::Content::Filter(filter) = content else {
                    bail!("{name}: a policy compiles to a seccomp filter, not to a socket filter");
                };
                Ok(Program::Bpf(Kind::Socket, filter))
            }
        }
    }

    fn read_bytecode(&self, source: &Source, target: Target) -> Result<Program> {
        let bytecode = compiled::read_bytecode(source, &self.reading.options())?;
        let (found, wanted) = (bytecode.byte_order(), target.abi().byte_order());
        ensure!(
            found == wanted || bytecode.audit(true).is_err(),
            "{}: the bytecode is {found}, and Linux on {target} takes it {wanted}",
            printable(&source.name)
        );
        let bytes = bytecode.bytes().to_vec();
        Ok(Program::InetDiag(Bytecode::from_bytes_in(wanted, bytes)))
    }

    fn read_seccomp(&mut self, source: &Source, target: Target) -> Result<Program> {
        let native = target.abi();
        self.reading.turn_to(source, native)?;
        let input = self.reading.read(source)?;
        self.reading.note_assumptions(&input);
        if (input.policy()).is_some_and(|it| !it.abis().contains(&native)) {
            messages::warn(format!(
                "{}: the filter does not cover the target's own calls; --arch {native} would",
                input.name
            ));
        }
        Ok(Program::Bpf(Kind::Seccomp, input.filter()?))
    }
}

impl Conventions {
    fn options(&self, target: Target) -> Result<Options> {
        for (flag, is_given, needed) in [
            (
                "--sign-return-address",
                self.sign_return_address,
                Target::Aarch64,
            ),
            ("--regparm", self.regparm, Target::X86),
            ("--hardware-divide", self.hardware_divide, Target::Arm),
        ] {
            ensure!(
                !is_given || target == needed,
                "{flag} needs --target {needed}"
            );
        }
        if self.landing_pad && matches!(target, Target::Arm | Target::Ppc) {
            bail!("--landing-pad has no instruction on {target}");
        }
        let random = || getrandom::u64().map_err(|error| miette!("cannot draw a seed: {error}"));
        Ok(Options {
            target,
            landing_pad: self.landing_pad,
            return_thunk: self.return_thunk,
            trap_after_return: self.trap_after_return,
            sign_return_address: self.sign_return_address,
            regparm: self.regparm,
            hardware_divide: self.hardware_divide,
            blinding: match self.seed {
                None if self.blind => Some(random()?),
                seed => seed,
            },
        })
    }
}
