//! The two ends of `surety filter`: a capture that shows its progress, and a place for the matches.

use std::fs::{self, File, Metadata};
use std::io::{self, IsTerminal, Read, Write};
use std::os::fd::AsFd;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use miette::{Result, ensure, miette};
use surety_policy::printable;

/// A capture that is done sooner than this gets no progress bar.
const PATIENCE: Duration = Duration::from_millis(300);

pub struct Capture {
    /// Its name, safe to print.
    pub name: String,
    file: File,
    opened: Instant,
    position: u64,
    progress: Option<ProgressBar>,
}

impl Capture {
    pub fn open(path: &Path) -> Result<Self> {
        let (name, file) = if path == Path::new("-") {
            ("<stdin>".into(), duplicate(io::stdin()))
        } else {
            (printable(&path.to_string_lossy()), File::open(path))
        };
        Ok(Capture {
            file: file.map_err(|error| miette!("cannot read {name}: {error}"))?,
            name,
            opened: Instant::now(),
            position: 0,
            progress: None,
        })
    }

    /// A bar on standard error, which draws nothing unless that is a terminal.
    fn progress_bar(&self) -> ProgressBar {
        let (bar, template) = match self.file.metadata() {
            Ok(file) if file.is_file() => (
                ProgressBar::new(file.len()),
                "{wide_bar} {bytes} of {total_bytes}, {eta} left",
            ),
            _ => (ProgressBar::no_length(), "{spinner} {bytes} in {elapsed}"),
        };
        bar.with_style(ProgressStyle::with_template(template).expect("the template is valid"))
            .with_finish(ProgressFinish::AndClear)
    }
}

impl Read for Capture {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.file.read(buffer)?;
        self.position += count as u64;
        if self.progress.is_none() && self.opened.elapsed() > PATIENCE {
            self.progress = Some(self.progress_bar());
        }
        if let Some(bar) = &self.progress {
            bar.set_position(self.position);
        }
        Ok(count)
    }
}

/// Where the matches go. A file is created at the first write, so a mistake leaves an old one
/// alone, and it is written in place, so an interrupted live capture keeps its matches.
pub struct Destination {
    path: PathBuf,
    file: Option<File>,
}

impl Destination {
    /// A file that is none of `inputs`.
    pub fn file(path: &Path, inputs: &[PathBuf]) -> Result<Self> {
        let destination = Destination {
            path: path.into(),
            file: None,
        };
        destination.apart_from(fs::metadata(path), inputs)
    }

    /// Standard output, if it is neither a terminal nor one of `inputs`.
    pub fn standard_output(inputs: &[PathBuf]) -> Result<Self> {
        let file = duplicate(io::stdout())
            .map_err(|error| miette!("cannot write to standard output: {error}"))?;
        ensure!(
            !file.is_terminal(),
            "standard output is a terminal and a capture is binary; use -o FILE or --count"
        );
        let metadata = file.metadata();
        let destination = Destination {
            path: "standard output".into(),
            file: Some(file),
        };
        destination.apart_from(metadata, inputs)
    }

    fn apart_from(self, own: io::Result<Metadata>, inputs: &[PathBuf]) -> Result<Self> {
        let identity = |metadata: io::Result<Metadata>| {
            let metadata = metadata.ok().filter(Metadata::is_file)?;
            Some((metadata.dev(), metadata.ino()))
        };
        let own = identity(own);
        for input in inputs {
            let metadata = if input == Path::new("-") {
                duplicate(io::stdin()).and_then(|file| file.metadata())
            } else {
                fs::metadata(input)
            };
            ensure!(
                own.is_none() || own != identity(metadata),
                "{} is also an input, and writing would destroy it",
                self.name()
            );
        }
        Ok(self)
    }

    fn name(&self) -> String {
        printable(&self.path.to_string_lossy())
    }
}

impl Write for Destination {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let written = match &mut self.file {
            Some(file) => file.write(bytes),
            None => File::create(&self.path).and_then(|file| self.file.insert(file).write(bytes)),
        };
        written.map_err(|error| {
            io::Error::new(
                error.kind(),
                format!("cannot write {}: {error}", self.name()),
            )
        })
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

/// Unlike Rust's standard streams, a duplicate has no buffer, and does not hide a closed descriptor.
fn duplicate(stream: impl AsFd) -> io::Result<File> {
    stream.as_fd().try_clone_to_owned().map(File::from)
}
