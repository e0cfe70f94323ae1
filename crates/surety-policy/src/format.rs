//! The policy formats, and how a source's is chosen.

use std::fmt;
use std::path::Path;
use std::str::FromStr;

use crate::{
    Diagnostic, Source, document, kafel, minijail, nsjail, scpl, seccompiler, suggest, systemd,
};

/// A policy language.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Format {
    /// Surety's own language.
    Scpl,
    /// An OCI seccomp profile in JSON or YAML: bare, in a config.json, or in a SeccompProfile.
    Oci,
    /// The JSON of Firecracker and of rust-vmm's seccompiler.
    Seccompiler,
    /// A Minijail policy, as ChromeOS, Android and crosvm have them.
    Minijail,
    /// A Minijail policy, as libminijail reads it in `minijail0` and on Android.
    Libminijail,
    /// A Minijail policy, as `compile_seccomp_policy.py` reads it.
    MinijailCompiler,
    /// A policy in Kafel's language.
    Kafel,
    /// An nsjail config, which holds or names a Kafel policy.
    Nsjail,
    /// A systemd unit.
    Systemd,
}

impl Format {
    /// Every format.
    pub const ALL: &[Format] = &[
        Format::Scpl,
        Format::Oci,
        Format::Seccompiler,
        Format::Minijail,
        Format::Libminijail,
        Format::MinijailCompiler,
        Format::Kafel,
        Format::Nsjail,
        Format::Systemd,
    ];

    /// The name that `--from` takes.
    pub const fn name(self) -> &'static str {
        match self {
            Format::Scpl => "scpl",
            Format::Oci => "oci",
            Format::Seccompiler => "seccompiler",
            Format::Minijail => "minijail",
            Format::Libminijail => "libminijail",
            Format::MinijailCompiler => "minijail-compiler",
            Format::Kafel => "kafel",
            Format::Nsjail => "nsjail",
            Format::Systemd => "systemd",
        }
    }

    /// Chooses by the name's extension or, failing that, by how the content starts. JSON and YAML
    /// are told apart further by their top-level keys.
    pub fn detect(source: &Source) -> Format {
        match extension(&source.name).as_str() {
            "scpl" => Format::Scpl,
            "kafel" => Format::Kafel,
            "json" | "jsonc" | "yaml" | "yml" => of_document(source),
            _ => of_start(source).unwrap_or(Format::Scpl),
        }
    }

    /// Whether a file with this name is a policy, whatever it holds.
    pub fn is_policy_name(name: &str) -> bool {
        ["scpl", "json", "jsonc", "yaml", "yml"].contains(&extension(name).as_str())
    }

    /// The format that the content starts as, if there is one.
    pub fn of_content(source: &Source) -> Option<Format> {
        of_start(source)
    }
}

fn of_start(source: &Source) -> Option<Format> {
    let text = source.text();
    let mut lines = text.lines().map(str::trim);
    let first_line = lines.find(|line| !line.is_empty() && !line.starts_with('#'));
    let first_word = first_line.and_then(|line| line.split([' ', '\t', '(']).next());
    let first_word = first_word.unwrap_or_default();
    Some(match () {
        _ if systemd::recognises(source) => Format::Systemd,
        // Kafel's comments are those that people put in JSON.
        _ if first_word.starts_with('/') && document::starts_as_json(&text) => of_document(source),
        _ if kafel::recognises(source) => Format::Kafel,
        _ if nsjail::recognises(source) => Format::Nsjail,
        _ if minijail::recognises(source) => Format::Minijail,
        _ if first_word.starts_with(['{', '[', '-', '%']) || first_word.ends_with(':') => {
            of_document(source)
        }
        _ if scpl::starts_statement(first_word) => Format::Scpl,
        _ => return None,
    })
}

fn of_document(source: &Source) -> Format {
    if extension(&source.name) == "json" && nsjail::recognises(source) {
        Format::Nsjail
    } else if seccompiler::recognises(source) {
        Format::Seccompiler
    } else {
        Format::Oci
    }
}

pub(crate) fn extension(name: &str) -> String {
    Path::new(name)
        .extension()
        .unwrap_or_default()
        .to_string_lossy()
        .to_ascii_lowercase()
}

impl fmt::Display for Format {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

impl FromStr for Format {
    type Err = Diagnostic;

    fn from_str(name: &str) -> Result<Self, Diagnostic> {
        if name.eq_ignore_ascii_case("firecracker") {
            return Ok(Format::Seccompiler);
        }
        let mut all = Format::ALL.iter().copied();
        let names = all.clone().map(Format::name);
        all.find(|format| format.name().eq_ignore_ascii_case(name))
            .ok_or_else(|| Diagnostic::new(suggest::not_one_of("format", name, names)))
    }
}
