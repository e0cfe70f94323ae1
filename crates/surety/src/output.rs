//! Results, to standard output or to a file.

use std::fs::{self, File, Permissions};
use std::io::{self, ErrorKind, IsTerminal, Write};
use std::os::fd::AsFd;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use miette::{Report, Result, miette};
use surety_policy::{Format, is_unprintable, printable};

use crate::overwrite;

/// As many symbolic links as Linux follows.
const MAX_LINKS: usize = 40;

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

/// Writes text that holds what the file held. So the file may be an input, and nothing is escaped.
pub fn update(path: &Path, text: &str) -> Result<()> {
    if is_stream(path) {
        return write(Some(path), Content::Text(text));
    }
    replace(path, text.as_bytes()).map_err(|error| unwritable(path, &error))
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

/// Whether [`write`] adds to what is at this path, and cannot replace it.
pub fn is_stream(path: &Path) -> bool {
    let is_special = fs::metadata(path).is_ok_and(|it| !it.is_file() && !it.is_dir());
    path == Path::new("-") || names_descriptor(path) || is_special
}

fn names_descriptor(path: &Path) -> bool {
    ["/dev/stdout", "/dev/stderr", "/dev/fd", "/proc"]
        .iter()
        .any(|prefix| path.starts_with(prefix))
}

fn unwritable(path: &Path, error: &io::Error) -> Report {
    let name = printable(&path.to_string_lossy());
    miette!("cannot write {name}: {error}")
}

fn write_file(path: &Path, content: Content<'_>) -> io::Result<()> {
    match fs::metadata(path) {
        Ok(existing) if existing.is_file() && !names_descriptor(path) => {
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

/// Where a path leads through symbolic links, even if nothing is there yet.
fn link_target(path: &Path) -> PathBuf {
    let mut path = path.to_owned();
    for _ in 0..MAX_LINKS {
        let Ok(target) = fs::read_link(&path) else {
            break;
        };
        path.set_file_name(target);
    }
    path
}

/// Renames a finished file into place, so that nobody ever loads half a filter.
fn replace(path: &Path, bytes: &[u8]) -> io::Result<()> {
    let path = &link_target(path);
    let mut temporary = tempfile::Builder::new()
        .permissions(Permissions::from_mode(0o666))
        .tempfile_in(path.parent().unwrap_or(path))?;
    if let Ok(existing) = fs::metadata(path) {
        (temporary.as_file()).set_permissions(existing.permissions())?;
    }
    temporary.as_file_mut().write_all(bytes)?;
    temporary.as_file().sync_data()?;
    temporary.persist(path)?;
    Ok(())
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
