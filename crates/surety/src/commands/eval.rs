//! `surety eval`.

use std::path::PathBuf;

use clap::Args;
use miette::{Result, bail, miette};
use serde_json::json;
use surety_core::{Abi, Action, Call};
use surety_policy::{
    Resolved, Source, format_action, parse_abi, parse_constant, printable, tables,
};

use super::Status;
use crate::elsewhere::Elsewhere;
use crate::input::{self, Content, ReadOptions};
use crate::output;

#[derive(Args)]
#[command(
    allow_negative_numbers = true,
    after_help = "The first line is the action. The exit status is 0 whatever that is."
)]
pub struct Eval {
    /// The policy or filter, or - for standard input
    input: PathBuf,
    /// The system call's name or number
    syscall: String,
    /// Up to six arguments, such as 2, 0x10, -1 or 'O_RDWR|O_CLOEXEC'. The rest are 0
    #[arg(value_name = "ARG")]
    arguments: Vec<String>,
    /// The ABI that the call comes from. A policy that declares it is read for its machine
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
        let source = input::load(&self.input)?;
        if let Some(abi) = self.abi {
            self.reading.turn_to(&source, abi)?;
        }
        let input = self.reading.read_source(&source)?;
        let abi = self.abi.unwrap_or_else(|| self.reading.main_abi_of(&input));
        let call = self.call(abi)?;
        let verdict = input.verdict(call)?;

        let action = format_action(verdict.action);
        let elsewhere = match &input.content {
            Content::Policy(resolved) => self.elsewhere(&source, resolved, abi, verdict.action),
            Content::Filter(_) => Elsewhere::default(),
        };
        if self.json {
            let mut report = json!({
                "action": action,
                "reason": verdict.cause.to_json(),
                "call": {
                    "abi": abi.name(),
                    "name": tables::call_by_number(abi, call.number).map(|known| known.name),
                    "number": call.number,
                    // Strings, because many readers of JSON round large numbers.
                    "arguments": call.arguments.map(|argument| format!("{argument:#x}")),
                },
            });
            if let Some(answers) = elsewhere.to_json() {
                report["elsewhere"] = answers;
            }
            output::print_json(&report)?;
        } else {
            output::print(&format!("{action}\n{}\n", verdict.cause))?;
        }
        elsewhere.note(abi);
        Ok(Status::Yes)
    }

    fn call(&self, abi: Abi) -> Result<Call> {
        let number = call_number(abi, &self.syscall)?;
        Ok(Call::new(abi, number, self.registers(abi)?))
    }

    /// The other answers that the call gets in the settings that the policy declares.
    fn elsewhere(
        &self,
        source: &Source,
        resolved: &Resolved,
        abi: Abi,
        usual: Action,
    ) -> Elsewhere {
        let mut elsewhere = Elsewhere::default();
        let mut ask = |machine, abi| {
            // Another machine may lack the call, or a constant.
            if let Ok(call) = self.call(abi) {
                elsewhere.ask(&self.reading, source, resolved, (machine, abi, call), usual);
            }
        };
        ask(None, abi);
        // A number means another call there.
        if self.abi.is_none() && self.reading.open().machine && !is_number(&self.syscall) {
            let machines = resolved.declared.native_abis().into_iter();
            machines
                .filter(|&it| it != abi)
                .for_each(|it| ask(Some(it), it));
        }
        elsewhere
    }

    fn registers(&self, abi: Abi) -> Result<[u64; 6]> {
        let mut registers = [0; 6];
        if self.arguments.len() > registers.len() {
            bail!(
                "a system call has at most 6 arguments, not {}",
                self.arguments.len()
            );
        }
        for (index, text) in self.arguments.iter().enumerate() {
            let value =
                parse_constant(abi, text).map_err(|error| miette!("arg{index}: {error}"))?;
            // A negative number fills a 32-bit register and no more.
            registers[index] = match i32::try_from(value.cast_signed()) {
                Ok(narrow) if tables::register_bits(abi) == 32 => narrow.cast_unsigned().into(),
                _ => value,
            };
        }
        Ok(registers)
    }
}

fn is_number(text: &str) -> bool {
    text.starts_with(|first: char| first.is_ascii_digit() || first == '-')
}

fn call_number(abi: Abi, text: &str) -> Result<u32> {
    if !is_number(text) {
        return Ok(tables::lookup_call(abi, text)?.number);
    }
    let value = parse_constant(abi, text)?;
    let number = u32::try_from(value)
        .or_else(|_| i32::try_from(value.cast_signed()).map(i32::cast_unsigned))
        .map_err(|_| miette!("call number {} does not fit in 32 bits", printable(text)))?;
    Ok(if abi == Abi::X32 {
        number | tables::X32_BIT
    } else {
        number
    })
}
