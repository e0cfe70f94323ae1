//! `surety lint`.

use std::env;

use clap::Args;
use miette::Result;
use serde_json::{Value, json};
use surety_core::Abi;
use surety_policy::lint::{Check, Finding, Silence, Witness, lint};
use surety_policy::{Origin, format_action, printable};

use crate::input::ReadOptions;
use crate::status::Status;
use crate::subject::{AsPolicy, Chosen};
use crate::{messages, output, overwrite};

#[derive(Args)]
#[command(
    after_help = "Exit status: 0 without findings, 1 with some, 2 if the only ones are `unchecked`."
)]
pub struct Lint {
    #[command(flatten)]
    chosen: Chosen,
    /// Leave out a check's findings, as in sibling, or those about one call, as in sibling:openat2
    #[arg(long, value_name = "CHECK[:CALL]", value_delimiter = ',')]
    ignore: Vec<Silence>,
    /// Report in JSON
    #[arg(long)]
    json: bool,
    /// Report in SARIF, for a code host or an editor
    #[arg(long, conflicts_with = "json")]
    sarif: bool,
    #[command(flatten)]
    reading: ReadOptions,
}

impl Lint {
    pub fn execute(self) -> Result<Status> {
        let policy = self.chosen.as_policy(&self.reading)??;
        let AsPolicy {
            resolved,
            source,
            options,
            ..
        } = &policy;
        let report = overwrite::protecting(|| lint(resolved, source, options, &self.ignore))?;
        if policy.lifting_notes.is_some() && !report.findings.is_empty() {
            messages::say("note: the lines are those that `surety convert --to scpl` writes");
        }
        if self.sarif {
            output::print_json(&report.to_sarif())?;
        } else if self.json {
            let findings = Vec::from_iter(report.findings.iter().map(|it| self.to_json(it)));
            output::print_json(&json!({ "findings": findings, "left_out": report.left_out }))?;
        } else {
            let abis = resolved.policy.sections.len();
            let texts = Vec::from_iter(report.findings.iter().map(|it| self.to_text(it, abis)));
            output::print(&texts.join("\n"))?;
            if report.left_out > 0 {
                messages::say(format!("{} more findings are not shown", report.left_out));
            }
        }
        Ok(match &report.findings[..] {
            [] => Status::Yes,
            findings if findings.iter().all(|it| it.check == Check::Unchecked) => Status::Trouble,
            _ => Status::No,
        })
    }

    fn to_text(&self, finding: &Finding, covered_abis: usize) -> String {
        let Finding {
            check,
            origin,
            message,
            abis,
            ..
        } = finding;
        let place = |origin: &Origin| format!("{}:{}", origin.location.file, origin.location.line);
        let mut text = format!(
            "{}: {check}: {message}\n  rule: {}\n",
            place(origin),
            origin.text
        );
        if let Some(related) = &finding.related {
            text += &format!("  with: {}: {}\n", place(related), related.text);
        }
        if abis.len() != covered_abis || !finding.detours.is_empty() && covered_abis > 1 {
            text += &format!(
                "  on:   {}\n",
                Vec::from_iter(abis.iter().map(|abi| abi.name())).join(", ")
            );
        }
        for witness in &finding.witnesses {
            text += &format!(
                "  try:  {}  # {}\n",
                self.command(witness),
                format_action(witness.abi, witness.action)
            );
        }
        text + &format!("  fix:  {}\n", finding.fix)
    }

    fn to_json(&self, finding: &Finding) -> Value {
        let witness = |witness: &Witness| {
            json!({
                "abi": witness.abi.name(),
                "call": witness.words()[0],
                "number": witness.call.number,
                // Strings, because many readers of JSON round large numbers.
                "arguments": witness.call.arguments.map(|argument| format!("{argument:#x}")),
                "action": format_action(witness.abi, witness.action),
                "command": self.command(witness),
            })
        };
        json!({
            "check": finding.check.name(),
            "rule": finding.origin.to_json(),
            "related": finding.related.as_ref().map(Origin::to_json),
            "message": finding.message,
            "fix": finding.fix,
            "calls": finding.calls,
            "detours": finding.detours,
            "abis": Vec::from_iter(finding.abis.iter().copied().map(Abi::name)),
            "witnesses": Vec::from_iter(finding.witnesses.iter().map(witness)),
        })
    }

    /// This command line, changed to evaluate the witness, so that it reads the policy alike.
    fn command(&self, witness: &Witness) -> String {
        let mut words = vec!["surety".to_owned(), "eval".to_owned()];
        if witness.abi != self.reading.options().main_abi() {
            words.extend(["--abi".to_owned(), witness.abi.to_string()]);
        }
        let mut pipe = String::new();
        if let Some(pid) = self.chosen.pid {
            pipe = format!("surety convert --pid {pid} --to scpl | ");
            words.push("-".into());
        }
        let mut given = env::args_os()
            .skip(2)
            .map(|word| printable(&word.to_string_lossy()));
        while let Some(word) = given.next() {
            match word.as_str() {
                "--" => words.extend([word].into_iter().chain(given.by_ref())),
                "--ignore" | "--pid" => drop(given.next()),
                own if own == "--json"
                    || own.starts_with("--ignore=")
                    || own.starts_with("--pid=") => {}
                _ => words.push(word),
            }
        }
        words.extend(witness.words());
        let command = shlex::try_join(words.iter().map(String::as_str));
        pipe + &command.expect("printable text has no zero byte")
    }
}
