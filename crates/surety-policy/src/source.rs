//! A policy's bytes, and positions in its text.

use std::borrow::Cow;
use std::fs::File;
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use crate::diagnostic::Excerpt;
use crate::{Diagnostic, Location, Origin, limits, opened, printable, suggest};

/// A policy waiting to be read.
#[derive(Clone, Debug)]
pub struct Source {
    /// What diagnostics call it. Its extension, if any, helps to choose the format.
    pub name: String,
    /// Where it lives. Without a path, includes are relative to the working directory.
    pub path: Option<PathBuf>,
    /// Its content.
    pub bytes: Vec<u8>,
}

impl Source {
    /// A policy held in memory.
    pub fn new(name: impl Into<String>, bytes: impl Into<Vec<u8>>) -> Self {
        Source {
            name: name.into(),
            path: None,
            bytes: bytes.into(),
        }
    }

    /// Reads a stream, stopping just past [`limits::SOURCE_BYTES`] so that an endless one ends.
    pub fn from_reader(name: impl Into<String>, reader: impl Read) -> io::Result<Self> {
        let mut bytes = Vec::new();
        reader
            .take(limits::SOURCE_BYTES as u64 + 1)
            .read_to_end(&mut bytes)?;
        Ok(Source::new(name, bytes))
    }

    /// Reads a file, as [`Source::from_reader`] does.
    pub fn from_path(path: impl AsRef<Path>) -> io::Result<Self> {
        let path = path.as_ref();
        let source = Source::from_reader(path.to_string_lossy(), File::open(path)?)?;
        opened::note(path);
        Ok(Source {
            path: Some(path.to_owned()),
            ..source
        })
    }

    /// The content as UTF-8, or as UTF-16 if it starts with that byte order mark. Other bytes become
    /// U+FFFD, which does no harm in a comment and is part of no name.
    pub fn text(&self) -> Cow<'_, str> {
        encoding_rs::UTF_8.decode(&self.bytes).0
    }

    pub(crate) fn decode(&self) -> Result<Text, Diagnostic> {
        if self.bytes.len() > limits::SOURCE_BYTES {
            let (name, limit) = (&self.name, limits::SOURCE_BYTES >> 20);
            return Err(Diagnostic::new(format!(
                "{name}: larger than the limit of {limit} MiB"
            )));
        }
        let text = Text::new(&self.name, self.text().into_owned());
        // A reader that skips what it does not know would find no rules in such a file.
        if text.content.chars().take(2).any(|it| it == '\0') {
            let cause = "this starts with a zero byte, as a compiled filter does, \
                         or UTF-16 text without a byte order mark";
            let help = "save text as UTF-8, and read a filter with `--from bpf`";
            return Err(text.error(Span::at(0), cause).with_help(help));
        }
        // systemd would pass over the rules that Surety finds in it.
        let is_for_systemd = ["service", "socket", "mount", "swap", "conf"]
            .iter()
            .any(|it| Path::new(&self.name).extension() == Some(it.as_ref()));
        if is_for_systemd && matches!(self.bytes[..], [0xff, 0xfe, ..] | [0xfe, 0xff, ..]) {
            let cause = "this is UTF-16 text, which systemd does not read; save the file as UTF-8";
            return Err(text.error(Span::at(0), cause));
        }
        Ok(text)
    }
}

/// A range of bytes in a [`Text`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Span {
    pub start: usize,
    pub end: usize,
}

impl Span {
    pub fn at(offset: usize) -> Span {
        Span {
            start: offset,
            end: offset,
        }
    }

    pub fn to(self, last: Span) -> Span {
        Span {
            start: self.start,
            end: last.end,
        }
    }
}

/// Decoded text that can turn offsets into lines and columns.
#[derive(Debug)]
pub(crate) struct Text {
    pub name: Arc<str>,
    pub content: String,
    /// The line and column at every [`STRIDE`] bytes, which keeps minified files quick too.
    checkpoints: Vec<(usize, usize)>,
}

const STRIDE: usize = 256;

fn advance((line, column): (usize, usize), byte: &u8) -> (usize, usize) {
    match byte {
        b'\n' => (line + 1, 1),
        0x80..=0xbf => (line, column),
        _ => (line, column + 1),
    }
}

impl Text {
    pub fn new(name: &str, content: String) -> Text {
        let mut checkpoints = vec![(1, 1)];
        for chunk in content.as_bytes().chunks(STRIDE) {
            checkpoints.push(
                chunk
                    .iter()
                    .fold(checkpoints[checkpoints.len() - 1], advance),
            );
        }
        Text {
            name: printable(name).into(),
            content,
            checkpoints,
        }
    }

    pub fn slice(&self, span: Span) -> &str {
        &self.content[span.start..span.end]
    }

    pub fn locate(&self, offset: usize) -> Location {
        let since_checkpoint = &self.content.as_bytes()[offset - offset % STRIDE..offset];
        let (line, column) = since_checkpoint
            .iter()
            .fold(self.checkpoints[offset / STRIDE], advance);
        Location {
            file: self.name.clone(),
            line,
            column,
        }
    }

    pub fn origin(&self, span: Span, rule: &str) -> Origin {
        Origin {
            location: self.locate(span.start),
            text: printable(&suggest::shortened(rule, 200)).into(),
        }
    }

    /// Spans from parsing libraries may end past the text or inside a character.
    fn boundary(&self, offset: usize) -> usize {
        let offset = offset.min(self.content.len());
        (0..=offset)
            .rfind(|&at| self.content.is_char_boundary(at))
            .unwrap_or(0)
    }

    pub fn error(&self, span: Span, cause: impl AsRef<str>) -> Diagnostic {
        const CONTEXT: usize = 80;
        let start = self.boundary(span.start);
        let window = self.boundary(start.saturating_sub(CONTEXT))..self.boundary(start + CONTEXT);
        let before = self.content[window.start..start]
            .rsplit('\n')
            .next()
            .unwrap_or("");
        let rest = self.content[start..window.end]
            .split(['\r', '\n'])
            .next()
            .unwrap_or("");
        let (marked, after) = rest.split_at(
            self.boundary(span.end)
                .saturating_sub(start)
                .min(rest.len()),
        );
        let [before, marked, after] =
            [before, marked, after].map(|part| printable(&part.replace('\t', " ")));
        let mut cause = cause.as_ref().to_owned();
        let undecoded = char::REPLACEMENT_CHARACTER;
        if marked.contains(undecoded) || after.starts_with(undecoded) {
            cause += "; this is not UTF-8 text, so save the file as UTF-8";
        }
        Diagnostic::new(cause).with_excerpt(Excerpt {
            location: self.locate(start),
            highlight: before.len()..before.len() + marked.len(),
            text: format!("{before}{marked}{after} "),
        })
    }
}
