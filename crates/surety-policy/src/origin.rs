//! The place in a file that a rule comes from.

use std::sync::Arc;

use serde_json::{Value, json};

use crate::Location;

/// The statement or entry behind a rule.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Origin {
    /// Where it starts.
    pub location: Location,
    /// The rule on one line, shortened if long, and safe to print.
    pub text: Arc<str>,
}

impl Origin {
    /// As the reports of `--json` have it.
    pub fn to_json(&self) -> Value {
        let Location { file, line, column } = &self.location;
        json!({ "file": **file, "line": line, "column": column, "text": *self.text })
    }
}
