//! Writes a policy as text, and has the core prove that the text means the same.

mod calls;
mod condition;
mod convert;
mod disjoint;
mod halves;
mod json;
mod libseccomp;
mod multiplexers;
mod oci;
mod original;
mod proof;
mod scpl;
mod selectors;

use std::fmt;

use surety_core::Reason;

use crate::normal::TooLarge;

pub use convert::{Conversion, Converted, Target};
pub use original::Failure;
pub use scpl::write_scpl;

/// Why a policy cannot be written in a format.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Inexpressible {
    /// The rule or fallback in the way, if it is a single one.
    pub culprit: Option<Reason>,
    /// What the format lacks.
    pub cause: String,
    /// What to do about it.
    pub help: Option<String>,
}

impl Inexpressible {
    fn new(culprit: Reason, cause: impl Into<String>) -> Self {
        Inexpressible {
            culprit: Some(culprit),
            cause: cause.into(),
            help: None,
        }
    }

    fn with_help(self, help: impl Into<String>) -> Self {
        Inexpressible {
            help: Some(help.into()),
            ..self
        }
    }
}

impl From<TooLarge> for Inexpressible {
    fn from(error: TooLarge) -> Self {
        Inexpressible {
            culprit: None,
            cause: error.to_string(),
            help: None,
        }
    }
}

impl fmt::Display for Inexpressible {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.cause)
    }
}

impl std::error::Error for Inexpressible {}

/// Breaks a line after commas and before connectives, or failing that before `|`, and indents the
/// rest.
fn wrap(line: &str, indent: &str) -> String {
    const COLUMNS: usize = 100;
    let words: Vec<_> = line.split(' ').collect();
    let stay_together = |left: &&str, right: &&str| {
        !left.ends_with(',') && !["on", "if", "and", "or"].contains(right)
    };
    let mut phrases = words.chunk_by(stay_together).flat_map(|phrase| {
        let fits = indent.len() + phrase.join(" ").len() <= COLUMNS;
        phrase
            .chunk_by(move |_, right| fits || *right != "|")
            .map(|words| words.join(" "))
    });
    let (mut text, mut line_start) = (phrases.next().unwrap_or_default(), 0);
    for phrase in phrases {
        if text.len() - line_start + 1 + phrase.len() > COLUMNS {
            line_start = text.len() + 1;
            text += &format!("\n{indent}{phrase}");
        } else {
            text += &format!(" {phrase}");
        }
    }
    text
}
