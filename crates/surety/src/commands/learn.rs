//! `surety learn`.

use std::ffi::OsString;
use std::fs::File;
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::process;

use clap::{Arg, Args, ValueEnum};
use miette::{IntoDiagnostic, Report, Result, ensure, miette};
use surety_core::Abi;
use surety_linux::launch::Launch;
use surety_linux::learn::{self, Base, Console, Logs, Plan, Session};
use surety_policy::{parse_abi, printable};

use crate::input::{self, ReadOptions};
use crate::output::{self, Content};
use crate::status::Status;
use crate::{messages, overwrite};

#[derive(Args)]
#[command(
    mut_args = adapt,
    after_help = "The command is not confined while it is watched, so run only what you trust.\n\n\
    Exit status: the command's, or 0 without one; 125 if a file cannot be read or written, \
    126 if the command cannot be executed, 127 if it is not found."
)]
pub struct Learn {
    /// The SCPL policy to write, or to add to if it exists [default: standard output]
    #[arg(short, long, value_name = "OUT")]
    output: Option<PathBuf>,
    /// Start a new policy from this one, which may be in any format
    #[arg(long, value_name = "POLICY")]
    base: Option<PathBuf>,
    /// The command and its arguments
    #[arg(last = true, required_unless_present_any = ["logs", "runtimes"])]
    command: Vec<OsString>,
    /// Learn from audit records, strace's output or a report of `surety run`, and run nothing. - is
    /// standard input
    #[arg(long = "from-log", value_name = "FILE", conflicts_with = "command")]
    logs: Vec<PathBuf>,
    /// Take only the lines of the program with this path, file name or thread name
    #[arg(long = "program", value_name = "NAME", requires = "logs")]
    programs: Vec<String>,
    /// The ABI of the lines that name none, as strace's do [default: this machine's]
    #[arg(long, value_parser = parse_abi, requires = "logs")]
    abi: Option<Abi>,
    /// Also allow what a container runtime calls before it starts the program
    #[arg(
        long = "runtime",
        value_enum,
        value_name = "RUNTIME",
        value_delimiter = ','
    )]
    runtimes: Vec<Runtime>,
    #[command(flatten)]
    reading: ReadOptions,
}

#[derive(Clone, Copy, ValueEnum)]
enum Runtime {
    Runc,
    Crun,
}

/// Here the counts are written, and the other options for reading concern the base.
fn adapt(option: Arg) -> Arg {
    match option.get_help_heading() {
        _ if option.get_id() == "frequencies" => option
            .help("Add the number of times that each call was made to this file")
            .help_heading(None),
        Some(_) => option.help_heading("Reading the base").requires("base"),
        None => option,
    }
}

impl Learn {
    pub fn execute(mut self) -> Result<Status> {
        let frequencies = self.reading.take_frequencies();
        ensure!(
            frequencies.is_none() || frequencies != self.output,
            "the policy and the counts need a file each"
        );
        let read = |path| self.reading.read(&input::load(path)?);
        let (input, options) = (
            self.base.as_deref().map(read).transpose()?,
            &self.reading.options(),
        );
        let base = self.base.as_deref().zip(input.as_ref());
        let command = self.command.first().map(|it| it.to_string_lossy());
        let program = command
            .as_deref()
            .or(self.programs.first().map(String::as_str));
        let runtimes = Vec::from_iter(self.runtimes.iter().map(|it| match it {
            Runtime::Runc => learn::Runtime::Runc,
            Runtime::Crun => learn::Runtime::Crun,
        }));
        let plan = Plan {
            program: program.unwrap_or("a program"),
            runtimes: &runtimes,
            output: self.output.unwrap_or_else(|| "-".into()),
            base: base.map(|(path, input)| Base {
                path,
                options,
                input,
            }),
            frequencies,
        };
        if self.command.is_empty() {
            let logs = Logs {
                files: self
                    .logs
                    .iter()
                    .map(|it| open_log(it))
                    .collect::<Result<_>>()?,
                programs: &self.programs,
                abi: self.abi.unwrap_or(Abi::HOST),
            };
            Session::open(plan, &Terminal)?.read(logs)?;
            return Ok(Status::Yes);
        }
        let launch = Launch::new(&self.command).into_diagnostic()?;
        process::exit(Session::open(plan, &Terminal)?.run(&launch)?)
    }
}

fn open_log(path: &Path) -> Result<(String, Box<dyn Read>)> {
    overwrite::protect(path);
    if path == "-" {
        return Ok(("<stdin>".into(), Box::new(io::stdin())));
    }
    let name = path.to_string_lossy();
    let file = File::open(path).map_err(|it| miette!("cannot read {}: {it}", printable(&name)))?;
    Ok((name.into(), Box::new(file)))
}

struct Terminal;

impl Console for Terminal {
    fn say(&self, remark: &str) {
        messages::say(remark);
    }

    fn warn(&self, warning: &str) {
        messages::warn(warning);
    }

    fn error(&self, error: &Report) {
        messages::error(error.as_ref());
    }

    fn write(&self, stream: &Path, text: &str) -> Result<()> {
        output::write(Some(stream), Content::Text(text))
    }
}
