//! `surety test`.

use std::path::{Path, PathBuf};

use clap::Args;
use libc::pid_t;
use miette::{Result, ensure};
use surety_policy::claims;

use crate::input::{self, ReadOptions};
use crate::status::Status;
use crate::subject::{Chosen, pid_parser};
use crate::{messages, output, overwrite};

#[derive(Args)]
#[command(
    override_usage = "surety test [OPTIONS] <POLICY> <CLAIMS>\n       surety test [OPTIONS] --pid <PID> <CLAIMS>",
    after_help = "\
A claim is a rule in SCPL's syntax, such as `deny socket if family != AF_UNIX`. Each is proved for
all arguments, on every machine and in every setting that the policy declares. --arch, --machine,
--cap and --kernel narrow that.

Exit status: 0 if every claim is proved, 1 if one is broken, 2 unknown or trouble."
)]
pub struct Test {
    /// The policy or compiled filter, or - for standard input
    #[arg(value_name = "POLICY")]
    first: PathBuf,
    /// The file of claims, or - for standard input
    #[arg(required_unless_present = "pid", conflicts_with = "pid")]
    claims: Option<PathBuf>,
    /// Take the filters of this running process or thread, in place of a policy
    #[arg(long, value_parser = pid_parser())]
    pid: Option<pid_t>,
    /// Report in JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    reading: ReadOptions,
}

impl Test {
    pub fn execute(self) -> Result<Status> {
        let (policy, claims) = match self.claims {
            Some(claims) => (Some(self.first), claims),
            None => (None, self.first),
        };
        ensure!(
            claims != Path::new("-") || policy.as_ref() != Some(&claims),
            "only one of the policy and the claims can come from standard input"
        );
        let chosen = Chosen {
            policy,
            pid: self.pid,
        };
        let (subject, claims) = (chosen.subject(&self.reading)?, input::load(&claims)?);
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
