//! `surety check`.

use std::path::PathBuf;

use clap::Args;
use miette::Result;
use serde_json::json;
use surety_core::{Filter, MAX_INSTRUCTIONS, Rejection, Violation};

use super::{FilterKind, Status};
use crate::input::{Oversized, ReadOptions};
use crate::{listing, output};

#[derive(Args)]
#[command(after_help = "Exit status: 0 accepted, 1 rejected, 2 truncated or unreadable.")]
pub struct Check {
    /// The filter, or - for standard input. A policy is compiled first
    filter: PathBuf,
    /// Where the filter is to be attached
    #[arg(long, value_enum, default_value = "seccomp")]
    kind: FilterKind,
    /// Report in JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    reading: ReadOptions,
}

impl Check {
    pub fn execute(self) -> Result<Status> {
        let input = match self.reading.read_expecting_filter(&self.filter) {
            Ok(input) => input,
            Err(error) => {
                let Oversized { name } = error.downcast()?;
                let rejection = Rejection {
                    position: MAX_INSTRUCTIONS,
                    violation: Violation::TooLong,
                };
                return self.report_rejection(&name, None, rejection);
            }
        };
        let filter = input.filter()?;
        match filter.check(self.kind.into()) {
            Ok(()) => self.report_acceptance(&input.name, &filter),
            Err(rejection) => self.report_rejection(&input.name, Some(&filter), rejection),
        }
    }

    fn report_acceptance(&self, name: &str, filter: &Filter) -> Result<Status> {
        let (kind, length) = (self.kind.name(), filter.records().len());
        if self.json {
            output::print_json(&json!({ "accepted": true, "kind": kind, "length": length }))?;
        } else {
            let count = listing::count(length);
            output::print(&format!("{name}: accepted as a {kind} filter of {count}\n"))?;
        }
        Ok(Status::Yes)
    }

    fn report_rejection(
        &self,
        name: &str,
        filter: Option<&Filter>,
        rejection: Rejection,
    ) -> Result<Status> {
        let Rejection {
            position,
            violation,
        } = rejection;
        let kind = self.kind.name();
        let lines =
            filter.map(|filter| listing::of(filter, self.kind.into(), self.reading.main_abi()));
        let assembly = lines
            .as_ref()
            .and_then(|lines| lines.get(position))
            .map(|line| &line.assembly);
        if self.json {
            output::print_json(&json!({
                "accepted": false,
                "kind": kind,
                "length": lines.as_ref().map(Vec::len),
                "position": position,
                "instruction": assembly,
                "rule": violation.name(),
                "message": violation.to_string(),
            }))?;
        } else {
            let culprit = assembly.map(|assembly| format!("instruction {position}: {assembly}\n"));
            output::print(&format!(
                "{name}: rejected as a {kind} filter\n{}rule {}: {violation}\n",
                culprit.unwrap_or_default(),
                violation.name(),
            ))?;
        }
        Ok(Status::No)
    }
}
