//! What became of each claim, as text and as JSON.

use std::fmt;

use serde_json::{Value, json};
use surety_core::{Abi, Action, Call};

use crate::settings::Place;
use crate::{Diagnostic, Origin, call_to_json, format_action};

/// How many of a claim's breaches the text lists.
const SHOWN: usize = 5;

/// The answer for one claim or, as the worst of theirs, for all.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Status {
    /// It is proved everywhere.
    Holds,
    /// It is neither proved nor broken.
    Unknown,
    /// A call breaks it.
    Broken,
}

/// A call that breaks a claim.
pub struct Breach {
    /// The ABI that it comes from.
    pub abi: Abi,
    /// The call.
    pub call: Call,
    /// What it gets.
    pub action: Action,
    /// The call and its setting as `surety eval` takes them.
    pub example: String,
    /// The rule or the instruction that decides it.
    pub cause: String,
    pub(super) cause_json: Value,
    pub(super) place: Place,
}

/// What became of one claim.
pub struct Outcome {
    /// The claim.
    pub origin: Origin,
    /// One for each call and ABI that breaks it, the host's first.
    pub breaches: Vec<Breach>,
    /// Why it is not proved somewhere that it is not broken either.
    pub obstacle: Option<String>,
}

/// What [`test`](super::test) found.
pub struct Report {
    /// In the file's order.
    pub results: Vec<Outcome>,
    /// What is legal but probably not meant.
    pub warnings: Vec<Diagnostic>,
}

impl Status {
    const fn name(self) -> &'static str {
        match self {
            Status::Holds => "holds",
            Status::Unknown => "unknown",
            Status::Broken => "broken",
        }
    }
}

impl Outcome {
    /// Whether the claim holds.
    pub fn status(&self) -> Status {
        match (&self.breaches[..], &self.obstacle) {
            ([], None) => Status::Holds,
            ([], Some(_)) => Status::Unknown,
            _ => Status::Broken,
        }
    }
}

impl Report {
    /// The worst of the claims' statuses.
    pub fn status(&self) -> Status {
        let each = self.results.iter().map(Outcome::status);
        each.max().expect("a file without claims is refused")
    }

    /// As `--json` prints it.
    pub fn to_json(&self) -> Value {
        let breach = |it: &Breach| {
            json!({
                "call": call_to_json(it.abi, &it.call),
                "action": format_action(it.abi, it.action),
                "reason": it.cause_json,
                "setting": it.place.to_json(),
                "example": it.example,
            })
        };
        let claim = |it: &Outcome| {
            json!({
                "claim": it.origin.to_json(),
                "status": it.status().name(),
                "breaches": Vec::from_iter(it.breaches.iter().map(breach)),
                "obstacle": it.obstacle,
            })
        };
        let claims = Vec::from_iter(self.results.iter().map(claim));
        json!({ "status": self.status().name(), "claims": claims })
    }
}

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for outcome in &self.results {
            let Origin { location, text } = &outcome.origin;
            let (status, file, line) = (outcome.status().name(), &location.file, location.line);
            writeln!(f, "{status:7} {file}:{line}: {text}")?;
            for breach in outcome.breaches.iter().take(SHOWN) {
                let action = format_action(breach.abi, breach.action);
                writeln!(f, "        {} gets {action}", breach.example)?;
                writeln!(f, "          {}", breach.cause)?;
            }
            if let more @ 1.. = outcome.breaches.len().saturating_sub(SHOWN) {
                writeln!(f, "        and {more} more, which --json lists")?;
            }
            if let Some(obstacle) = &outcome.obstacle {
                writeln!(f, "        {obstacle}")?;
            }
        }
        let holding = self
            .results
            .iter()
            .filter(|it| it.status() == Status::Holds);
        writeln!(f, "proved {} of {}", holding.count(), self.results.len())
    }
}
