//! The one input of a command that takes a policy, a compiled filter or a process alike.

use std::path::PathBuf;

use clap::builder::RangedI64ValueParser;
use clap::{Args, value_parser};
use libc::pid_t;
use miette::Result;
use surety_linux::process_filters;
use surety_policy::diff::Subject;
use surety_policy::{Content, Diagnostic, Failure, Lifted, Options, Resolved, Source};

use crate::input::{self, ReadOptions};

#[derive(Args)]
pub struct Chosen {
    /// The policy or compiled filter, or - for standard input
    #[arg(required_unless_present = "pid")]
    pub policy: Option<PathBuf>,
    /// Take the filters of this running process or thread instead
    #[arg(long, value_parser = pid_parser(), conflicts_with = "policy")]
    pub pid: Option<pid_t>,
}

/// A policy, which may stand for some filters.
pub struct AsPolicy {
    pub source: Source,
    pub options: Options,
    pub resolved: Resolved,
    /// If it does: where it differs from them.
    pub lifting_notes: Option<Vec<String>>,
}

impl Chosen {
    pub fn subject(&self, reading: &ReadOptions) -> Result<Subject> {
        match &self.policy {
            Some(path) => of_file(reading, input::load(path)?),
            None => of_process(reading, self.pid.expect("one of the two is required")),
        }
    }

    /// Lifts what is no policy. The inner error says why some filters have none.
    pub fn as_policy(&self, reading: &ReadOptions) -> Result<Result<AsPolicy, Diagnostic>> {
        let subject = match &self.policy {
            Some(path) => {
                let (source, options) = (input::load(path)?, reading.options());
                let input = reading.read(&source)?;
                if let Content::Policy(resolved) = input.content {
                    return Ok(Ok(AsPolicy {
                        source,
                        options,
                        resolved: *resolved,
                        lifting_notes: None,
                    }));
                }
                Subject::new(input, source, options)?
            }
            None => self.subject(reading)?,
        };
        match Lifted::new(&subject) {
            Ok(lifted) => Ok(Ok(AsPolicy {
                source: lifted.source,
                options: lifted.options,
                resolved: lifted.resolved,
                lifting_notes: Some(lifted.notes),
            })),
            Err(Failure::Refused(refusal)) => Ok(Err(refusal.error)),
            Err(Failure::Trouble(error)) => Err(error.into()),
        }
    }
}

/// The parser for `--pid`.
pub fn pid_parser() -> RangedI64ValueParser<pid_t> {
    value_parser!(pid_t).range(1..)
}

pub fn of_file(reading: &ReadOptions, source: Source) -> Result<Subject> {
    Ok(Subject::new(
        reading.read(&source)?,
        source,
        reading.options(),
    )?)
}

pub fn of_process(reading: &ReadOptions, pid: pid_t) -> Result<Subject> {
    let name = format!("process {pid}");
    Ok(Subject::of_stack(
        &name,
        process_filters(pid)?,
        reading.options(),
    ))
}
