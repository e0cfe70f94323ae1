//! `surety disasm`.

use std::path::{Path, PathBuf};

use clap::Args;
use libc::pid_t;
use miette::Result;
use serde_json::{Value, json};
use surety_core::{Filter, Kind};
use surety_linux::process_filters;
use surety_policy::listing::{self, inet_diag};
use surety_policy::{Program, printable, wording};

use crate::input::{self, ReadOptions};
use crate::kind::FilterKind;
use crate::status::Status;
use crate::subject::pid_parser;
use crate::{messages, output};

#[derive(Args)]
pub struct Disasm {
    /// The filter, or - for standard input. A policy is compiled first
    #[arg(required_unless_present = "pid")]
    filter: Option<PathBuf>,
    /// List the filters of this running process or thread instead, oldest first
    #[arg(long, value_parser = pid_parser(), conflicts_with_all = ["filter", "kind"])]
    pid: Option<pid_t>,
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
        let (text, report) = match (&self.filter, self.pid) {
            (Some(path), _) => self.list_file(path)?,
            (None, pid) => self.list_process(pid.expect("one of the two is required"))?,
        };
        if self.json {
            output::print_json(&report)?;
        } else {
            output::print(&text)?;
        }
        Ok(Status::Yes)
    }

    fn list_file(&self, path: &Path) -> Result<(String, Value)> {
        let source = input::load(path)?;
        let program = self.reading.read_program(&source, self.kind)?;
        if let Err(objection) = program.check(true) {
            let (name, kind) = (printable(&source.name), self.kind.name());
            messages::warn(format!(
                "{name}: Linux rejects this {kind} filter: {objection}"
            ));
        }
        Ok(self.list(&program))
    }

    fn list_process(&self, pid: pid_t) -> Result<(String, Value)> {
        let filters = process_filters(pid)?;
        let total = filters.len();
        let list = |(filter, place): (Filter, usize)| {
            let builder = if filter.is_signed() {
                ", from Surety's libseccomp"
            } else {
                ""
            };
            let program = Program::Bpf(Kind::Seccomp, filter);
            let length = wording::instructions(program.length());
            let (text, report) = self.list(&program);
            let heading =
                format!("; filter {place} of {total} in process {pid}: {length}{builder}");
            (format!("{heading}\n{text}"), report)
        };
        let (texts, reports): (Vec<_>, Vec<_>) = filters.into_iter().zip(1..).map(list).unzip();
        Ok((texts.join("\n"), json!({ "pid": pid, "filters": reports })))
    }

    fn list(&self, program: &Program) -> (String, Value) {
        let (text, instructions): (String, Vec<Value>) = match program {
            Program::Bpf(kind, filter) => {
                let lines = listing::of(filter, *kind, self.reading.options().main_abi());
                let described = lines.iter().enumerate().map(describe_instruction);
                (listing::text(&lines), described.collect())
            }
            Program::InetDiag(bytecode) => (inet_diag::of(bytecode).iter())
                .map(|line| (line.row(), describe_operation(line)))
                .unzip(),
        };
        let kind = self.kind.name();
        (text, json!({ "kind": kind, "instructions": instructions }))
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
