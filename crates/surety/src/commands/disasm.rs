//! `surety disasm`.

use std::path::PathBuf;

use clap::Args;
use miette::Result;
use serde_json::json;

use super::{FilterKind, Status};
use crate::input::ReadOptions;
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
        let input = self.reading.read_expecting_filter(&self.filter)?;
        let filter = input.filter()?;
        if let Err(rejection) = filter.check(self.kind.into()) {
            let (name, kind) = (&input.name, self.kind.name());
            messages::warn(format!(
                "{name}: Linux rejects this {kind} filter: {rejection}"
            ));
        }

        let lines = listing::of(&filter, self.kind.into(), self.reading.main_abi());
        if self.json {
            let describe = |(position, line): (usize, &listing::Line)| {
                json!({
                    "position": position,
                    "code": line.record.code,
                    "jt": line.record.jt,
                    "jf": line.record.jf,
                    "k": line.record.k,
                    "assembly": line.assembly,
                    "note": line.note,
                })
            };
            let instructions: Vec<_> = lines.iter().enumerate().map(describe).collect();
            output::print_json(&json!({ "kind": self.kind.name(), "instructions": instructions }))?;
        } else {
            output::print(&listing::text(&lines))?;
        }
        Ok(Status::Yes)
    }
}
