//! `surety test`.

use std::path::{Path, PathBuf};

use clap::Args;
use miette::{Result, ensure};
use surety_policy::claims;

use crate::input::{self, ReadOptions};
use crate::status::Status;
use crate::subject::Chosen;
use crate::{messages, output, overwrite};

#[derive(Args)]
#[command(
    allow_missing_positional = true,
    after_help = "\
A claim is a rule in SCPL's syntax, such as `deny socket if family != AF_UNIX`. Each is proved for
all arguments, on every machine and in every setting that the policy declares. --arch, --machine,
--cap and --kernel narrow that.

Exit status: 0 if every claim is proved, 1 if one is broken, 2 unknown or trouble."
)]
pub struct Test {
    #[command(flatten)]
    chosen: Chosen,
    /// The file of claims, or - for standard input
    claims: PathBuf,
    /// Report in JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    reading: ReadOptions,
}

impl Test {
    pub fn execute(self) -> Result<Status> {
        ensure!(
            self.claims != Path::new("-") || self.chosen.policy.as_ref() != Some(&self.claims),
            "only one of the policy and the claims can come from standard input"
        );
        let (subject, claims) = (
            self.chosen.subject(&self.reading)?,
            input::load(&self.claims)?,
        );
        let report = overwrite::protecting(|| claims::test(&subject, &claims))?;
        report.warnings.iter().for_each(messages::warn);
        if self.json {
            output::print_json(&report.to_json())?;
        } else {
            output::print(&report.to_string())?;
        }
        Ok(match report.status() {
            claims::Status::Holds => Status::Yes,
            claims::Status::Broken => Status::No,
            claims::Status::Unknown => Status::Trouble,
        })
    }
}
