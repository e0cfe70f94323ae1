//! `surety kernel audit`.

use std::path::PathBuf;

use clap::Args;
use miette::{Result, ensure};
use serde_json::{Value, json};
use surety_lab::audit::{self, Finding, Running, State};
use surety_policy::printable;

use super::{audit_binary, audit_running};
use crate::input;
use crate::output::{self, Content};
use crate::status::Status;

const ADVICE: &str = "\
The JIT's constant blinding is no config option: set the sysctl net.core.bpf_jit_harden.
For a general audit, use kernel-hardening-checker.
";

#[derive(Args)]
#[command(
    after_help = "Exit status: 0 if nothing is off or a fragment was written, 1 if something \
    is off or a vmlinux has a finding that is not allowed, 2 for trouble. With --with, 0 if those \
    features are active and the kernel has reported no fault."
)]
pub struct Audit {
    /// A .config, plain or gzipped, or - for standard input; or an x86-64 vmlinux [default: the
    /// running kernel]
    #[arg(value_name = "CONFIG|VMLINUX")]
    file: Option<PathBuf>,
    /// Check only that these features are active on the running kernel, and that it is healthy
    #[arg(long, value_name = "FEATURE", value_delimiter = ',', conflicts_with_all = ["file", "fragment"])]
    with: Vec<String>,
    /// Give the config fragment that turns on what is off, in place of the report
    #[arg(long, conflicts_with = "json")]
    fragment: bool,
    /// Allow a vmlinux the findings in this list
    #[arg(long, value_name = "FILE")]
    exceptions: Option<PathBuf>,
    /// Give a vmlinux's figures without listing its findings
    #[arg(long)]
    summary: bool,
    /// Report in JSON
    #[arg(long)]
    json: bool,
    /// Write to a file
    #[arg(long, short, value_name = "FILE")]
    output: Option<PathBuf>,
}

impl Audit {
    pub fn execute(self) -> Result<Status> {
        let is_running = self.file.is_none();
        let path = self.file.map_or_else(audit::running_config, Ok)?;
        if audit_binary::is_elf(&path) {
            ensure!(!self.fragment, "--fragment needs a config, not a vmlinux");
            let audit = audit_binary::audit(&path, self.exceptions.as_deref())?;
            let text = audit_binary::report(&audit, self.summary, self.json);
            output::write(self.output.as_deref(), Content::Text(&text))?;
            return Ok(audit
                .violations()
                .next()
                .map_or(Status::Yes, |_| Status::No));
        }
        ensure!(
            self.exceptions.is_none() && !self.summary,
            "--exceptions and --summary need a vmlinux"
        );
        let source = input::load(&path)?;
        let name = printable(&source.name);
        let audit = audit::Audit::of_config(&name, &source.bytes)?;
        let running = is_running.then(|| Running::read(&name, &source.bytes));
        let running = running.transpose()?;
        let lacking = match &running {
            Some(running) => audit_running::lacking(running, &self.with)?,
            None => Vec::new(),
        };
        let text = if self.fragment {
            audit.fragment()
        } else if self.json {
            let checks = Vec::from_iter(audit.findings.iter().map(to_json));
            let mut report = json!({
                "file": source.name,
                "release": audit.release,
                "arch": audit.arch,
                "checks": checks,
            });
            if let Some(running) = &running {
                audit_running::add_json(running, &mut report);
            }
            format!("{report:#}\n")
        } else {
            let mut text = describe(&name, &audit);
            if let Some(running) = &running {
                text += &audit_running::describe(running, &self.with, &lacking);
            }
            text
        };
        output::write(self.output.as_deref(), Content::Text(&text))?;
        let is_all_on = lacking.is_empty() && (!self.with.is_empty() || count(&audit, "off") == 0);
        Ok(match self.fragment || is_all_on {
            true => Status::Yes,
            false => Status::No,
        })
    }
}

fn word(state: &State) -> &'static str {
    match state {
        State::On => "on",
        State::Off(_) => "off",
        State::Unavailable(_) => "unavailable",
    }
}

fn count(audit: &audit::Audit, state: &str) -> usize {
    (audit.findings.iter().filter(|it| word(&it.state) == state)).count()
}

fn describe(name: &str, audit: &audit::Audit) -> String {
    let (release, arch) = (printable(&audit.release), printable(&audit.arch));
    let mut text = format!("{name}: Linux {release}, {arch}\n");
    for group in audit
        .findings
        .chunk_by(|left, right| left.group == right.group)
    {
        text += &format!("\n{}\n", group[0].group);
        for Finding {
            name,
            option,
            stops,
            state,
            ..
        } in group
        {
            text += &format!(
                "  {:11}  {name} ({option})\n{:15}stops {stops}\n",
                word(state),
                ""
            );
            match state {
                State::Off(lines) if *lines != [format!("{option}=y")] => {
                    text += &format!("{:15}needs {}\n", "", lines.join(", "));
                }
                State::Unavailable(reason) => text += &format!("{:15}{reason}\n", ""),
                _ => {}
            }
        }
    }
    let [on, off, unavailable] = ["on", "off", "unavailable"].map(|it| count(audit, it));
    text += &format!("\n{on} on, {off} off, {unavailable} unavailable.");
    if off > 0 {
        text += " --fragment gives the lines that turn on what is off.";
    }
    format!("{text}\n{ADVICE}")
}

fn to_json(finding: &Finding) -> Value {
    let mut report = json!({
        "group": finding.group,
        "name": finding.name,
        "option": finding.option,
        "state": word(&finding.state),
        "stops": finding.stops,
    });
    match &finding.state {
        State::On => {}
        State::Off(lines) => report["fragment"] = json!(lines),
        State::Unavailable(reason) => report["reason"] = json!(reason),
    }
    report
}
