//! The files that `learn` adds to. Each is read again under a lock when it is saved, so that runs
//! side by side add up too.

use std::collections::BTreeMap;
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};

use miette::{IntoDiagnostic, Report, Result, bail, miette};
use surety_core::Filter;
use surety_policy::{Format, Frequencies, Options, Source, printable};

use super::Console;
use super::draft::Draft;
use super::lock::{IfBusy, Lock};
use super::merge::Merged;
use super::observations::Observations;
use super::own::Own;
use crate::files::{is_stream, replace};
use crate::trace::TestedBits;

/// Where the policy goes.
pub struct Destination<'a> {
    console: &'a dyn Console,
    path: PathBuf,
    /// The text to start from if there is none there.
    start: String,
}

impl<'a> Destination<'a> {
    /// Refuses what could not be merged into or written, before the command has run in vain.
    pub fn open(
        path: PathBuf,
        start: String,
        console: &'a dyn Console,
    ) -> Result<(Self, TestedBits)> {
        let destination = Destination {
            console,
            path,
            start,
        };
        let text = destination.existing()?;
        let draft = destination.draft(text.as_deref());
        if text.is_some() {
            for warning in draft.read([])?.warnings {
                console.warn(&warning.to_string());
            }
        }
        let tested = draft.tested_bits();
        check_writable(&destination.path)?;
        Ok((destination, tested))
    }

    pub fn name(&self) -> String {
        name(&self.path)
    }

    pub fn is_new(&self) -> bool {
        matches!(self.existing(), Ok(None))
    }

    /// A filter that hides from a command the calls to which the author's rules give `ENOSYS`.
    pub fn hiding(&self) -> Result<Option<Filter>> {
        let existing = self.existing()?;
        let (own, _) = self.draft(existing.as_deref()).split()?;
        let policy = Own(&own.read([])?.policy).hiding();
        policy
            .map(|it| surety_core::compile(&it).into_diagnostic())
            .transpose()
    }

    /// Whether it can be saved only once.
    pub fn is_stream(&self) -> bool {
        is_stream(&self.path)
    }

    pub fn save(&self, observations: &Observations, if_busy: IfBusy) -> Result<Merged> {
        let _lock = lock(&self.path, if_busy, self.console)?;
        let existing = self.existing()?;
        let merged = self.draft(existing.as_deref()).merge(observations)?;
        if existing.as_ref() != Some(&merged.text) {
            update(&self.path, &merged.text, self.console)?;
        }
        Ok(merged)
    }

    fn draft<'b>(&'b self, existing: Option<&'b str>) -> Draft<'b> {
        Draft {
            path: &self.path,
            text: existing.unwrap_or(&self.start),
        }
    }

    fn existing(&self) -> Result<Option<String>> {
        let source = load(&self.path)?;
        let is_compiled = self
            .path
            .extension()
            .is_some_and(|it| it.eq_ignore_ascii_case("bpf"));
        if is_compiled || Format::detect(&source) != Format::Scpl {
            bail!(
                help = "write to a file that ends in .scpl; --base starts it from a policy in any format",
                "{}: learn writes SCPL, and this file would be read as something else",
                self.name()
            );
        }
        if source.bytes.trim_ascii().is_empty() {
            return Ok(None);
        }
        // The reader says best what is wrong with text that is too long.
        surety_policy::read(&source, &Options::default())?;
        Ok(Some(String::from_utf8_lossy(&source.bytes).into()))
    }
}

/// Where the counts of calls go.
pub struct FrequencyFile<'a> {
    console: &'a dyn Console,
    path: PathBuf,
}

impl<'a> FrequencyFile<'a> {
    pub fn open(path: PathBuf, console: &'a dyn Console) -> Result<Self> {
        Frequencies::read(&load(&path)?)?;
        check_writable(&path)?;
        Ok(FrequencyFile { console, path })
    }

    pub fn name(&self) -> String {
        name(&self.path)
    }

    pub fn is_stream(&self) -> bool {
        is_stream(&self.path)
    }

    /// Adds the counts to the file, below the comments that it has.
    pub fn add(&self, counts: &BTreeMap<&str, u64>, if_busy: IfBusy) -> Result<()> {
        let _lock = lock(&self.path, if_busy, self.console)?;
        let source = load(&self.path)?;
        let mut frequencies = Frequencies::read(&source)?;
        for (name, &count) in counts {
            frequencies.add(name, count);
        }
        let old = String::from_utf8_lossy(&source.bytes);
        let comments = old
            .lines()
            .filter_map(|line| Some(&line[line.find('#')?..]));
        let text = String::from_iter(comments.flat_map(|it| [it, "\n"])) + &frequencies.to_string();
        update(&self.path, &text, self.console)
    }
}

/// What is there now, which is nothing for a new file or a stream.
fn load(path: &Path) -> Result<Source> {
    let empty = Source::new(path.to_string_lossy(), "");
    if is_stream(path) {
        return Ok(empty);
    }
    match Source::from_path(path) {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(empty),
        Err(error) => Err(failure("read", path, &error)),
        // Reading passes over other bytes, and writing the text back would lose them.
        Ok(source) if str::from_utf8(&source.bytes).is_err() => {
            bail!("{}: not UTF-8 text; save the file as UTF-8", name(path))
        }
        Ok(source) => Ok(source),
    }
}

/// The text holds what the file held, so a file gets it as it is.
fn update(path: &Path, text: &str, console: &dyn Console) -> Result<()> {
    match is_stream(path) {
        true => console.write(path, text),
        false => replace(path, text.as_bytes()).map_err(|error| failure("write", path, &error)),
    }
}

fn check_writable(path: &Path) -> Result<()> {
    if !is_stream(path) {
        tempfile::tempfile_in(folder(path)).map_err(|error| failure("write", path, &error))?;
    }
    Ok(())
}

fn lock(path: &Path, if_busy: IfBusy, console: &dyn Console) -> Result<Option<Lock>> {
    if is_stream(path) {
        return Ok(None);
    }
    Lock::take(&folder(path), if_busy, console)
}

fn folder(path: &Path) -> PathBuf {
    let mut folder = (path.canonicalize()).unwrap_or_else(|_| Path::new(".").join(path));
    folder.pop();
    folder
}

fn name(path: &Path) -> String {
    printable(&path.to_string_lossy())
}

fn failure(verb: &str, path: &Path, error: &io::Error) -> Report {
    miette!("cannot {verb} {}: {error}", name(path))
}
