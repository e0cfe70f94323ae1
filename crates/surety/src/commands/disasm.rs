//! `surety disasm`.

use std::path::PathBuf;

use clap::Args;
use miette::Result;
use serde_json::{Value, json};

use super::Status;
use crate::input::ReadOptions;
use crate::listing::inet_diag;
use crate::program::{FilterKind, Program};
use crate::{listing, messages, output};

#[derive(Args)]
pub struct Disasm {
    /// The filter, or - for standard input. A policy is compiled first
    filter: PathBuf,
    /// Where the filter is to be attached, which decides what its numbers mean
    #[arg(long, value_enum, default_value = "seccomp")]
    kind: FilterKind,
    /// Report in JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    reading: ReadOptions,
}

impl Disasm {
    pub fn execute(self) -> Result<Status> {
        let (name, program) = self.reading.read_program(&self.filter, self.kind)?;
        let kind = self.kind.name();
        if let Err(objection) = program.check(true) {
            messages::warn(format!(
                "{name}: Linux rejects this {kind} filter: {objection}"
            ));
        }

        let (text, instructions): (String, Vec<Value>) = match &program {
            Program::Bpf(kind, filter) => {
                let lines = listing::of(filter, *kind, self.reading.main_abi());
                let described = lines.iter().enumerate().map(describe_instruction);
                (listing::text(&lines), described.collect())
            }
            Program::InetDiag(bytecode) => (inet_diag::of(bytecode).iter())
                .map(|line| (line.row(), describe_operation(line)))
                .unzip(),
        };
        if self.json {
            output::print_json(&json!({ "kind": kind, "instructions": instructions }))?;
        } else {
            output::print(&text)?;
        }
        Ok(Status::Yes)
    }
}

fn describe_instruction((position, line): (usize, &listing::Line)) -> Value {
    json!({
        "position": position,
        "code": line.record.code,
        "jt": line.record.jt,
        "jf": line.record.jf,
        "k": line.record.k,
        "assembly": line.assembly,
        "note": line.note,
    })
}

fn describe_operation(line: &inet_diag::Line) -> Value {
    json!({
        "position": line.offset,
        "code": line.code,
        "yes": line.yes,
        "no": line.no,
        "assembly": line.assembly,
    })
}
