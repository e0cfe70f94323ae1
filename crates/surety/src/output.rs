//! Results, to standard output or to a file.

use std::fs::{self, File};
use std::io::{self, ErrorKind, IsTerminal, Write};
use std::os::fd::AsFd;
use std::path::Path;

use miette::{Report, Result, miette};
use surety_linux::files::{is_stream, replace};
use surety_policy::{Format, is_unprintable, printable};

use crate::overwrite;

/// A command's result.
#[derive(Clone, Copy)]
pub enum Content<'a> {
    /// Text, which is written [`escaped`].
    Text(&'a str),
    /// Bytes that would garble a terminal.
    Binary(&'a [u8]),
}

/// Prints text.
pub fn print(text: &str) -> Result<()> {
    write(None, Content::Text(text))
}

/// Prints a report for `--json`.
pub fn print_json(report: &serde_json::Value) -> Result<()> {
    print(&format!("{report:#}\n"))
}

/// Writes to a path, or to standard output if there is none or it is `-`. A file that the command
/// has read is refused.
pub fn write(path: Option<&Path>, content: Content<'_>) -> Result<()> {
    match path.filter(|path| *path != Path::new("-")) {
        // Unlike `io::stdout()`, a duplicate does not hide a closed descriptor.
        None => (io::stdout().as_fd().try_clone_to_owned())
            .and_then(|stdout| stream(stdout.into(), content))
            .map_err(|error| miette!("cannot write to standard output: {error}")),
        Some(path) => write_file(path, content).map_err(|error| unwritable(path, &error)),
    }
}

/// Opens a file to add lines to. One that the command has read is refused.
pub fn open_log(path: &Path) -> Result<File> {
    let open = || {
        let file = File::options().append(true).create(true).open(path)?;
        overwrite::check(&file.metadata()?).map(|()| file)
    };
    open().map_err(|error| unwritable(path, &error))
}

/// Text with each unprintable character, other than tabs and line ends, as `\uXXXX`. In JSON those
/// can stand only inside a string, which then means the same.
pub fn escaped(text: &str) -> String {
    let mut safe = String::with_capacity(text.len());
    for (at, character) in text.char_indices() {
        let is_layout = matches!(character, '\t' | '\n') || text[at..].starts_with("\r\n");
        if is_unprintable(character) && !is_layout {
            let mut units = [0; 2];
            let units = character.encode_utf16(&mut units).iter();
            safe.extend(units.map(|unit| format!("\\u{unit:04x}")));
        } else {
            safe.push(character);
        }
    }
    safe
}

fn unwritable(path: &Path, error: &io::Error) -> Report {
    let name = printable(&path.to_string_lossy());
    miette!("cannot write {name}: {error}")
}

fn write_file(path: &Path, content: Content<'_>) -> io::Result<()> {
    match fs::metadata(path) {
        Ok(existing) if existing.is_file() && !is_stream(path) => {
            overwrite::check(&existing)?;
        }
        Ok(_) => return stream(File::options().append(true).open(path)?, content),
        Err(error) if error.kind() == ErrorKind::NotFound => {}
        Err(error) => return Err(error),
    }
    match content {
        Content::Text(text) => replace(path, escaped(text).as_bytes()),
        Content::Binary(_) if Format::is_policy_name(&path.to_string_lossy()) => Err(
            io::Error::other("it is named as a policy, and the result is binary"),
        ),
        Content::Binary(bytes) => replace(path, bytes),
    }
}

fn stream(mut file: File, content: Content<'_>) -> io::Result<()> {
    overwrite::check(&file.metadata()?)?;
    let written = match content {
        Content::Binary(_) if file.is_terminal() => Err(io::Error::other(
            "it is a terminal and the result is binary; use -o FILE or --format asm",
        )),
        Content::Binary(bytes) => file.write_all(bytes),
        Content::Text(text) => file.write_all(escaped(text).as_bytes()),
    };
    match written {
        // The reader has all that it wants.
        Err(error) if error.kind() == ErrorKind::BrokenPipe => Ok(()),
        result => result,
    }
}
