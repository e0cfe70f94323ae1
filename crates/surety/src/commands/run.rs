//! `surety run`.

use std::ffi::OsString;
use std::path::PathBuf;

use clap::Args;
use miette::{Result, bail, ensure, miette};
use surety_core::diff::Side;
use surety_core::{Action, Filter, Kind};
use surety_policy::{HOST, format_action, printable};

use super::Status;
use crate::input::{Content, Input, ReadOptions};
use crate::launch::Launch;
use crate::setting::{abis_served, join};
use crate::{explain, flags, messages};

#[derive(Args)]
#[command(
    after_help = "Exit status: the command's; 125 if the filter cannot be installed, \
    126 if the command cannot be executed, 127 if it is not found."
)]
pub struct Run {
    /// The policy or filter, or - for standard input
    input: PathBuf,
    /// The command and its arguments
    #[arg(last = true, required = true)]
    command: Vec<OsString>,
    /// Print each denied call, and the rule that denied it, to standard error
    #[arg(long)]
    explain: bool,
    /// Explain in JSON, with one object on each line
    #[arg(long, requires = "explain")]
    json: bool,
    #[command(flatten)]
    reading: ReadOptions,
}

impl Run {
    pub fn execute(self) -> Result<Status> {
        let input = self.reading.read(&self.input)?;
        let filter = enforceable_filter(&input)?;

        let launch = Launch::new(&self.command);
        let verdict = input.verdict(launch.exec_call())?;
        let program = printable(&self.command[0].to_string_lossy());
        let complaint = match verdict.action {
            action if action.runs() => format!("cannot execute {program}"),
            // A tracer may let it through. Without one it fails.
            Action::Trace(_) => format!("cannot execute {program} (execve is left to a tracer)"),
            action => {
                let denial = miette!(
                    help = verdict.cause.to_string(),
                    "cannot execute {program}: {} forbids execve itself, with {}",
                    input.name,
                    format_action(action),
                );
                messages::error(denial.as_ref());
                return Ok(Status::CannotExecute);
            }
        };
        if self.explain {
            explain::start(&input, self.json)?;
        }
        match launch.exec(&filter, flags::without_listener(input.flags()), &complaint)? {}
    }
}

/// The input's filter, unless running under it would not do what the input asks.
fn enforceable_filter(input: &Input) -> Result<Filter> {
    let name = &input.name;
    if let Content::Policy(resolved) = &input.content {
        let abis = abis_served(Side::Policy(&resolved.policy));
        ensure!(
            abis.contains(&HOST),
            help = format!("--arch {HOST} reads it for this machine"),
            "{name}: the policy does not cover {HOST}, this machine's ABI, but {}",
            join(abis)
        );
    }
    let filter = input.filter()?;
    filter
        .check(Kind::Seccomp)
        .map_err(|rejection| input.rejected(rejection))?;
    if flags::notifies(&filter) {
        bail!(
            help = "compile the policy, and install it from a program that answers notifications",
            "{name}: `notify` needs a listener, and `surety run` connects none"
        );
    }
    Ok(filter)
}
