//! Keeps a run that may be hard to repeat, when its files cannot be saved.

use std::io::Write;
use std::path::Path;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::{Duration, Instant};
use std::{process, thread};

use miette::{Result, miette};
use surety_policy::{Frequencies, printable};

use super::base::new_policy;
use super::draft::Draft;
use super::observations::Observations;
use super::{Console, signals};
use crate::launch::NOT_LAUNCHED;

/// How long a stream may keep `learn` waiting without a word, or anything may once it is interrupted.
const PATIENCE: Duration = Duration::from_secs(3);

const TICK: Duration = Duration::from_millis(100);

/// One of the things that a run leaves.
pub struct Saving<'a> {
    pub console: &'a dyn Console,
    /// The file's name, safe to print.
    pub name: String,
    pub is_stream: bool,
    /// Keeps this run's part of it elsewhere.
    pub rescue: &'a (dyn Fn() + Sync),
}

impl Saving<'_> {
    /// Calls `save`, and the rescue if that fails.
    ///
    /// It may also block, on a lock or a pipe, so a second thread watches. If that one has to give up,
    /// it calls the rescue and `rescue_the_rest`, and ends the process.
    pub fn attempt<T>(
        &self,
        save: impl FnOnce() -> Result<T>,
        rescue_the_rest: impl FnOnce() + Send,
    ) -> Result<T> {
        let saved = thread::scope(|scope| {
            let (_is_saving, ended) = mpsc::channel::<()>();
            // If no thread can be started, saving goes unwatched.
            let _ = thread::Builder::new().spawn_scoped(scope, move || {
                if self.outlasts_interruption(&ended) {
                    (self.rescue)();
                    rescue_the_rest();
                    let error = miette!("interrupted while waiting to write {}", self.name);
                    self.console.error(&error);
                    process::exit(NOT_LAUNCHED);
                }
            });
            save()
        });
        saved.inspect_err(|_| (self.rescue)())
    }

    fn outlasts_interruption(&self, ended: &mpsc::Receiver<()>) -> bool {
        let is_long = |since: &mut Instant| since.elapsed() >= PATIENCE;
        let (mut quiet_since, mut interrupted) = (self.is_stream.then(Instant::now), None);
        while ended.recv_timeout(TICK) == Err(RecvTimeoutError::Timeout) {
            if quiet_since.take_if(is_long).is_some() {
                self.console.say(&format!(
                    "waiting for a reader to take {}. Interrupt to save elsewhere.",
                    self.name
                ));
            }
            if signals::was_interrupted() && is_long(interrupted.get_or_insert_with(Instant::now)) {
                return true;
            }
        }
        false
    }
}

pub fn policy(program: &str, observations: &Observations, console: &dyn Console) {
    let (path, text) = (Path::new("learned.scpl"), &new_policy(program));
    match (Draft { path, text }).merge(observations) {
        Ok(merged) => keep("calls", ".scpl", &merged.text, console),
        Err(error) => console.error(&error),
    }
}

pub fn counts(observations: &Observations, console: &dyn Console) {
    let mut frequencies = Frequencies::default();
    for (name, &count) in &observations.counts {
        frequencies.add(name, count);
    }
    keep("counts", ".frequency", &frequencies.to_string(), console);
}

/// In a temporary file, or failing that on standard error.
fn keep(what: &str, suffix: &str, text: &str, console: &dyn Console) {
    let in_file = || {
        let mut builder = tempfile::Builder::new();
        let mut file = builder.prefix("learned-").suffix(suffix).tempfile().ok()?;
        file.write_all(text.as_bytes()).ok()?;
        Some(printable(&file.keep().ok()?.1.to_string_lossy()))
    };
    console.warn(&match in_file() {
        Some(name) => format!("this run's {what} are in {name} instead"),
        None => format!("no file can take this run's {what}, so here they are:\n{text}"),
    });
}
