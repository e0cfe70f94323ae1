//! `surety convert`.

use std::path::PathBuf;

use clap::{Args, ValueEnum};
use miette::Result;
use surety_core::Action;
use surety_linux::files::is_stream;
use surety_policy::{Conversion, Converted, Failure, Refusal};

use crate::input::ReadOptions;
use crate::output::{self, Content};
use crate::status::Status;
use crate::subject::{AsPolicy, Chosen};
use crate::{messages, overwrite};

#[derive(Args)]
#[command(
    after_help = "Exit status: 0 if the result is proved equivalent, 1 if the format cannot say the same, and then nothing is written."
)]
pub struct Convert {
    #[command(flatten)]
    chosen: Chosen,
    /// The format to write
    #[arg(long, value_enum, value_name = "FORMAT")]
    to: Target,
    /// Write to this file, which is replaced whole or not at all
    #[arg(short, long, value_name = "OUT")]
    output: Option<PathBuf>,
    /// Deny what the format cannot say, and list it, rather than refuse
    #[arg(long)]
    stricter: bool,
    /// Change what happens to calls from ABIs outside the policy. Only SCPL has kill_process
    #[arg(long, value_enum, value_name = "ACTION")]
    foreign: Option<Foreign>,
    #[command(flatten)]
    reading: ReadOptions,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Target {
    /// Surety's own language
    Scpl,
    /// A JSON profile for Docker, Podman, runc and Kubernetes
    Oci,
    /// A SeccompProfile for the Security Profiles Operator, named after the file
    K8s,
    /// A drop-in for a systemd service
    Systemd,
}

#[derive(Clone, Copy, ValueEnum)]
#[value(rename_all = "snake_case")]
enum Foreign {
    KillThread,
    KillProcess,
}

impl Convert {
    pub fn execute(self) -> Result<Status> {
        let converted = (self.chosen.as_policy(&self.reading)?).map(|it| self.convert(&it));
        match converted {
            Ok(Ok(converted)) => {
                output::write(self.output.as_deref(), Content::Text(&converted.text))?;
                (converted.notes.iter()).for_each(|it| messages::say(format!("note: {it}")));
                Ok(Status::Yes)
            }
            Ok(Err(Failure::Trouble(error))) => Err(error.into()),
            Err(error) | Ok(Err(Failure::Refused(Refusal { error, .. }))) => {
                messages::error(&error);
                Ok(Status::No)
            }
        }
    }

    fn convert(&self, policy: &AsPolicy) -> Result<Converted, Failure> {
        let notes = policy.lifting_notes.clone().unwrap_or_default();
        if policy.lifting_notes.is_some() && self.to == Target::Scpl && self.foreign.is_none() {
            let text = policy.source.text().into();
            return Ok(Converted { text, notes });
        }
        let target = match self.to {
            Target::Scpl => surety_policy::Target::Scpl,
            Target::Oci => surety_policy::Target::Oci,
            Target::K8s => surety_policy::Target::Kubernetes,
            Target::Systemd => surety_policy::Target::Systemd,
        };
        let mut paths = self.output.iter().chain(&self.chosen.policy);
        let named = paths.find(|it| *it != "-" && !is_stream(it));
        let name = named
            .and_then(|it| it.file_stem())
            .unwrap_or_default()
            .to_string_lossy();
        let mut conversion =
            Conversion::new(&policy.source, &policy.options, &policy.resolved, target);
        (conversion.name, conversion.stricter) = (&name, self.stricter);
        conversion.foreign = self.foreign.map(|foreign| match foreign {
            Foreign::KillThread => Action::KillThread,
            Foreign::KillProcess => Action::KillProcess,
        });
        let mut converted = overwrite::protecting(|| conversion.run())?;
        converted.notes.splice(..0, notes);
        Ok(converted)
    }
}
