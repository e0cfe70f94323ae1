//! One run of a command, from its start until what it did is saved.

use std::ffi::c_int;

use miette::{Result, miette};

use super::job::Job;
use super::lock::IfBusy;
use super::merge::News;
use super::rescue::{self, Saving};
use super::{Destination, FrequencyFile, Observations};
use crate::launch::Launch;
use crate::messages;
use crate::trace::{self, Event, Tracee};

pub struct Session {
    /// The command's name, safe to print.
    pub program: String,
    pub destination: Destination,
    pub frequencies: Option<FrequencyFile>,
    pub observations: Observations,
}

impl Session {
    /// Returns the status to exit with.
    pub fn run(mut self, launch: &Launch) -> Result<c_int> {
        let complaint = format!("cannot execute {}", self.program);
        let (mut follower, release) = trace::spawn_followed(|| launch.exec_unconfined(&complaint))?;
        let mut job = Job::new(&self.program);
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
            name: self.destination.name(),
            is_stream: self.destination.is_stream(),
            rescue: &|| rescue::policy(&self.program, &self.observations),
        };
        let merged = saving.attempt(
            || self.destination.save(&self.observations, IfBusy::Wait),
            || (self.frequencies.iter()).for_each(|_| rescue::counts(&self.observations)),
        )?;
        news.extend(merged.news);
        merged.warnings.iter().for_each(messages::warn);
        for call in news.generalised {
            messages::warn(format!(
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
            messages::say(format!("{}: {summary}", saving.name));
        }
        Ok(())
    }

    fn save_counts(&self, file: &FrequencyFile) -> Result<()> {
        let saving = Saving {
            name: file.name(),
            is_stream: file.is_stream(),
            rescue: &|| rescue::counts(&self.observations),
        };
        saving.attempt(|| file.add(&self.observations.counts, IfBusy::Wait), || {})
    }
}
