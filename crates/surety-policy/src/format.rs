//! The policy formats, and how a source's is chosen.

use std::fmt;
use std::path::Path;
use std::str::FromStr;

use crate::{Diagnostic, Source, suggest};

/// A policy language.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Format {
    /// Surety's own language.
    Scpl,
    /// An OCI seccomp profile in JSON or YAML: bare, in a config.json, or in a SeccompProfile.
    Oci,
}

impl Format {
    /// Every format.
    pub const ALL: &[Format] = &[Format::Scpl, Format::Oci];

    /// The name that `--from` takes.
    pub const fn name(self) -> &'static str {
        match self {
            Format::Scpl => "scpl",
            Format::Oci => "oci",
        }
    }

    /// Chooses by the name's extension or, failing that, by how the content starts.
    pub fn detect(source: &Source) -> Format {
        match extension(&source.name).as_str() {
            "scpl" => Format::Scpl,
            "json" | "yaml" | "yml" => Format::Oci,
            _ if starts_like_a_document(source.content()) => Format::Oci,
            _ => Format::Scpl,
        }
    }
}

pub(crate) fn extension(name: &str) -> String {
    Path::new(name)
        .extension()
        .unwrap_or_default()
        .to_string_lossy()
        .to_ascii_lowercase()
}

/// No SCPL statement starts with a bracket, a YAML marker or `key:`.
fn starts_like_a_document(content: &[u8]) -> bool {
    let mut lines = content.split(|&byte| byte == b'\n').map(<[u8]>::trim_ascii);
    let first_line = lines.find(|line| !line.is_empty() && !line.starts_with(b"#"));
    let first_word = first_line.and_then(|line| line.split(u8::is_ascii_whitespace).next());
    matches!(
        first_word,
        Some([b'{' | b'[' | b'-' | b'%', ..] | [.., b':'])
    )
}

impl fmt::Display for Format {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

impl FromStr for Format {
    type Err = Diagnostic;

    fn from_str(name: &str) -> Result<Self, Diagnostic> {
        let mut all = Format::ALL.iter().copied();
        let names = all.clone().map(Format::name);
        all.find(|format| format.name().eq_ignore_ascii_case(name))
            .ok_or_else(|| Diagnostic::new(suggest::not_one_of("format", name, names)))
    }
}
