//! One run of a command, from its start until what it did is saved.

use std::ffi::c_int;
use std::path::PathBuf;

use miette::{Result, miette};
use surety_core::{Abi, Call, InstallFlags};
use surety_policy::{printable, tables};

use super::base::{Base, copy_of, new_policy};
use super::files::{Destination, FrequencyFile};
use super::job::Job;
use super::lock::IfBusy;
use super::merge::News;
use super::observations::Observations;
use super::rescue::{self, Saving};
use super::{Console, Logs, Runtime};
use crate::launch::Launch;
use crate::trace::{self, Event, Tracee};

/// Where to save what a command does.
pub struct Plan<'a> {
    /// The command's name, for messages and for the heading of a new policy.
    pub program: &'a str,
    /// The SCPL policy to write, or to add to if it exists.
    pub output: PathBuf,
    /// What to start from if it does not.
    pub base: Option<Base<'a>>,
    /// A file to add the number of times that each call was made to.
    pub frequencies: Option<PathBuf>,
    /// The container runtimes that are to start the command under the policy.
    pub runtimes: &'a [Runtime],
}

/// A run whose files are known to be fit for saving into.
pub struct Session<'a> {
    console: &'a dyn Console,
    /// The command's name, safe to print.
    program: String,
    destination: Destination<'a>,
    frequencies: Option<FrequencyFile<'a>>,
    observations: Observations,
}

impl<'a> Session<'a> {
    /// Checks the files, so that the command does not run in vain.
    pub fn open(plan: Plan<'a>, console: &'a dyn Console) -> Result<Self> {
        let program = printable(plan.program);
        let start = match plan.base {
            Some(base) => copy_of(base, &plan.output, console)?,
            None => new_policy(&program),
        };
        let (destination, tested) = Destination::open(plan.output, start, console)?;
        if plan.base.is_some() && !destination.is_new() {
            let name = destination.name();
            console.warn(&format!(
                "{name} exists, and --base only starts a new policy"
            ));
        }
        let frequencies = plan.frequencies.map(|it| FrequencyFile::open(it, console));
        let mut observations = Observations::new(tested);
        observations.runtimes = plan.runtimes.into();
        Ok(Session {
            console,
            program,
            destination,
            frequencies: frequencies.transpose()?,
            observations,
        })
    }

    /// Saves what some logs record, if there are any, without running anything.
    pub fn read(mut self, logs: Logs) -> Result<()> {
        if !logs.files.is_empty() {
            logs.read(&mut self.observations, self.console)?;
            // Another program makes the call that starts this one.
            let abis = self.observations.abis().into_iter();
            for abi in abis.filter(|_| self.destination.is_new()).map(Abi::widest) {
                let execve = tables::call_by_name(abi, "execve").expect("every ABI has it");
                self.observations
                    .sample(Call::new(abi, execve.number, [0; 6]));
            }
        }
        self.finish(News::default())
    }

    /// Runs the command unconfined, saves what it did, and returns the status to exit with.
    ///
    /// This process stands in for the command from here on. It must have only one thread and no
    /// other child. It takes over every signal, and stops or ends when Ctrl-Z or Ctrl-C does that to
    /// the command. It also exits if it is interrupted while it waits to save.
    pub fn run(mut self, launch: &Launch) -> Result<c_int> {
        let complaint = format!("cannot execute {}", self.program);
        let hiding = self.destination.hiding()?;
        let (mut follower, release) = trace::spawn_followed(|| match &hiding {
            Some(filter) => {
                let Err(error) = launch.exec(filter, InstallFlags::default(), None, &complaint);
                self.console.error(&miette!("{error}"));
            }
            None => launch.exec_unconfined(&complaint),
        })?;
        let mut job = Job::new(&self.program, self.console);
        release();
        // `run` makes this call under the filter.
        (self.observations).record(Tracee(follower.command()), launch.exec_call());

        let mut news = News::default();
        let mut followed = Ok(());
        while followed.is_ok() && !follower.is_done() && !job.is_abandoned() {
            followed = follower.step(|event| {
                if let Event::Call(caller, call) = event {
                    self.observations.record(caller, call);
                }
            });
            if job.attend(&follower) && follower.has_started() {
                self.save_early(&mut news);
            }
        }
        if follower.has_started() {
            self.finish(news)?;
        }
        followed.map_err(|error| miette!("cannot follow {}: {error}", self.program))?;
        Ok(job.exit_status(&follower))
    }

    /// In case something less polite follows an interruption. The last save reports any failure.
    fn save_early(&mut self, news: &mut News) {
        if !self.destination.is_stream()
            && let Ok(merged) = self.destination.save(&self.observations, IfBusy::Fail)
        {
            news.extend(merged.news);
        }
        if let Some(file) = self.frequencies.as_ref().filter(|file| !file.is_stream())
            && file.add(&self.observations.counts, IfBusy::Fail).is_ok()
        {
            self.observations.counts.clear();
        }
    }

    fn finish(&self, news: News) -> Result<()> {
        let saved = self.save_policy(news);
        let counted = (self.frequencies.as_ref()).map_or(Ok(()), |file| self.save_counts(file));
        saved.and(counted)
    }

    fn save_policy(&self, mut news: News) -> Result<()> {
        let saving = Saving {
            console: self.console,
            name: self.destination.name(),
            is_stream: self.destination.is_stream(),
            rescue: &|| rescue::policy(&self.program, &self.observations, self.console),
        };
        let merged = saving.attempt(
            || self.destination.save(&self.observations, IfBusy::Wait),
            || {
                (self.frequencies.iter())
                    .for_each(|_| rescue::counts(&self.observations, self.console))
            },
        )?;
        news.extend(merged.news);
        merged.warnings.iter().for_each(|it| self.console.warn(it));
        for call in news.generalised {
            self.console.warn(&format!(
                "{call} was seen with more values than a policy can list, so it is allowed with \
                others too; review its rules"
            ));
        }
        if !saving.is_stream {
            let summary = match news.added.len() {
                0 => "nothing new".into(),
                1..=12 => format!("learned {}", Vec::from_iter(news.added).join(", ")),
                count => format!("learned {count} calls"),
            };
            self.console.say(&format!("{}: {summary}", saving.name));
        }
        Ok(())
    }

    fn save_counts(&self, file: &FrequencyFile) -> Result<()> {
        let saving = Saving {
            console: self.console,
            name: file.name(),
            is_stream: file.is_stream(),
            rescue: &|| rescue::counts(&self.observations, self.console),
        };
        saving.attempt(|| file.add(&self.observations.counts, IfBusy::Wait), || {})
    }
}
