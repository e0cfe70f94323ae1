//! `surety eval`.

use std::path::PathBuf;

use clap::Args;
use miette::{Result, miette};
use serde_json::json;
use surety_core::Abi;
use surety_policy::settings::Elsewhere;
use surety_policy::{CallText, call_to_json, format_action, log, parse_abi, printable};

use crate::input::{self, ReadOptions};
use crate::status::Status;
use crate::{messages, output, overwrite};

#[derive(Args)]
#[command(
    allow_negative_numbers = true,
    after_help = "The first line is the action. The exit status is 0 whatever that is."
)]
pub struct Eval {
    /// The policy or filter, or - for standard input
    input: PathBuf,
    /// The system call's name or number, or an audit record's fields: arch=c000003e syscall=41
    syscall: String,
    /// Up to six arguments, such as 2, 0x10, -1 or 'O_RDWR|O_CLOEXEC'. The rest are 0
    #[arg(value_name = "ARG")]
    arguments: Vec<String>,
    /// The ABI that the call comes from, by name or as in c000003e. A policy that declares it is read for its machine
    /// [default: this machine's, unless the policy leaves it out]
    #[arg(long, value_parser = parse_abi)]
    abi: Option<Abi>,
    /// Report in JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    reading: ReadOptions,
}

impl Eval {
    pub fn execute(mut self) -> Result<Status> {
        self.take_audit_fields()?;
        let source = input::load(&self.input)?;
        if let Some(abi) = self.abi {
            self.reading.turn_to(&source, abi)?;
        }
        let (input, options) = (self.reading.read(&source)?, self.reading.options());
        let abi = self.abi.unwrap_or_else(|| input.main_abi(&options));
        let text = CallText {
            name: &self.syscall,
            arguments: &self.arguments,
        };
        let call = text.on(abi)?;
        let verdict = input.verdict(call)?;

        let action = format_action(abi, verdict.action);
        let elsewhere = input.policy().map_or_else(Elsewhere::default, |resolved| {
            let (policy, asked) = ((&source, &options, resolved), (text, abi, verdict.action));
            overwrite::protecting(|| Elsewhere::find(policy, asked, self.abi.is_none()))
        });
        if self.json {
            let mut report = json!({
                "action": action,
                "reason": verdict.cause.to_json(),
                "call": call_to_json(abi, &call),
            });
            if let Some(answers) = elsewhere.to_json() {
                report["elsewhere"] = answers;
            }
            output::print_json(&report)?;
        } else {
            output::print(&format!("{action}\n{}\n", verdict.cause))?;
        }
        for note in elsewhere.notes(abi) {
            messages::say(format!("note: {note}"));
        }
        Ok(Status::Yes)
    }

    /// Turns words such as `arch=c000003e syscall=41` into an ABI and a number.
    fn take_audit_fields(&mut self) -> Result<()> {
        if !self.syscall.contains('=') {
            return Ok(());
        }
        let count = self.arguments.iter().rposition(|it| it.contains('='));
        let more = self.arguments.drain(..count.map_or(0, |last| last + 1));
        let fields = Vec::from_iter([self.syscall.clone()].into_iter().chain(more)).join(" ");
        let (abi, number) = log::call_in_fields(&fields).ok_or_else(|| {
            let help = "an audit record has fields such as `arch=c000003e syscall=41`";
            miette!(
                help = help,
                "no known architecture and call in `{}`",
                printable(&fields)
            )
        })?;
        (self.abi, self.syscall) = (Some(abi), number.to_string());
        Ok(())
    }
}
