//! Opens included files, and keeps the chain that led to each.

use std::collections::HashSet;
use std::io;
use std::path::{Path, PathBuf};

use crate::text::{Span, Text};
use crate::{Diagnostic, Source, limits};

pub(crate) struct Includes {
    /// The files being parsed, outermost first: each one's name and, if it has one, real path.
    chain: Vec<(String, Option<PathBuf>)>,
    seen: HashSet<PathBuf>,
    statements: usize,
    bytes: usize,
}

pub(crate) enum Failure {
    /// The `include` statement is at fault.
    Statement(String),
    /// The included file is.
    Content(Diagnostic),
}

impl Failure {
    pub fn at(self, text: &Text, span: Span) -> Diagnostic {
        match self {
            Failure::Statement(cause) => text.error(span, cause),
            Failure::Content(diagnostic) => diagnostic,
        }
    }
}

impl Includes {
    pub fn new(root: &Text, path: Option<&Path>) -> Self {
        let real = path.and_then(|path| path.canonicalize().ok());
        Includes {
            chain: vec![(root.name.to_string(), real)],
            seen: HashSet::new(),
            statements: 0,
            bytes: root.content.len(),
        }
    }

    /// The text to parse before calling [`Includes::leave`], or `None` if it was included before.
    pub fn enter_once(&mut self, path: &Path) -> Result<Option<Text>, Failure> {
        let real = self.locate(path)?;
        match self.seen.insert(real.clone()) {
            true => self.open(path, real).map(Some),
            false => Ok(None),
        }
    }

    /// The text to parse before calling [`Includes::leave`], however often it was included before.
    pub fn enter(&mut self, path: &Path) -> Result<Text, Failure> {
        let real = self.locate(path)?;
        self.open(path, real)
    }

    /// Whether an included file is being parsed.
    pub fn is_inside(&self) -> bool {
        self.chain.len() > 1
    }

    pub fn leave(&mut self) {
        self.chain.pop();
    }

    fn refuse(&self, path: &Path, cause: String) -> Failure {
        let chain: Vec<_> = self.chain.iter().map(|(name, _)| name.as_str()).collect();
        Failure::Statement(format!(
            "{cause}: {} -> {}",
            chain.join(" -> "),
            crate::suggest::shortened(&path.to_string_lossy(), 400)
        ))
    }

    fn unreadable(&self, path: &Path, error: io::Error) -> Failure {
        self.refuse(path, format!("cannot read the included file: {error}"))
    }

    /// The file's real path, unless it closes a cycle.
    fn locate(&mut self, path: &Path) -> Result<PathBuf, Failure> {
        self.statements += 1;
        if self.statements > limits::INCLUDES {
            return Err(self.refuse(
                path,
                format!("more than the limit of {} includes", limits::INCLUDES),
            ));
        }
        let real = path
            .canonicalize()
            .map_err(|error| self.unreadable(path, error))?;
        if self
            .chain
            .iter()
            .any(|(_, open)| open.as_ref() == Some(&real))
        {
            return Err(self.refuse(path, "include cycle".to_owned()));
        }
        Ok(real)
    }

    fn open(&mut self, path: &Path, real: PathBuf) -> Result<Text, Failure> {
        if self.chain.len() == limits::INCLUDE_DEPTH {
            return Err(self.refuse(
                path,
                format!(
                    "includes nest deeper than the limit of {} files",
                    limits::INCLUDE_DEPTH
                ),
            ));
        }
        // Opening a pipe or a device could block for ever.
        if !real.is_file() {
            return Err(self.refuse(path, "only a regular file can be included".to_owned()));
        }
        let source = Source::from_path(path).map_err(|error| self.unreadable(path, error))?;
        self.bytes += source.bytes.len();
        if self.bytes > limits::SOURCE_BYTES {
            return Err(self.refuse(
                path,
                format!(
                    "the policy and its includes pass the limit of {} MiB",
                    limits::SOURCE_BYTES >> 20
                ),
            ));
        }
        let text = source.decode().map_err(Failure::Content)?;
        self.chain.push((source.name, Some(real)));
        Ok(text)
    }
}
