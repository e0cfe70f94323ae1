//! What a format cannot say.

use std::fmt;
use std::ops::RangeInclusive;

use surety_core::{Abi, Reason};

use crate::normal::TooLarge;
use crate::tables;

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
    /// The call that a stricter result would have to give up on.
    pub(super) call: Option<Culprit>,
}

/// A call by name, or else some of an ABI's numbers.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Culprit {
    Named(&'static str),
    Numbered(Abi, u32, u32),
}

impl Culprit {
    pub fn new(abi: Abi, numbers: &RangeInclusive<u32>) -> Culprit {
        let (low, high) = (*numbers.start(), *numbers.end());
        let call = tables::call_by_number(abi, low).filter(|_| low == high);
        call.map_or(Culprit::Numbered(abi, low, high), |it| {
            Culprit::Named(it.name)
        })
    }

    pub fn on(&self, abi: Abi) -> Option<RangeInclusive<u32>> {
        match *self {
            Culprit::Named(name) => tables::call_by_name(abi, name).map(|it| it.number..=it.number),
            Culprit::Numbered(own, low, high) => (own == abi).then_some(low..=high),
        }
    }
}

impl Inexpressible {
    pub(super) fn new(culprit: Reason, cause: impl Into<String>) -> Self {
        Inexpressible {
            culprit: Some(culprit),
            ..Inexpressible::general(cause)
        }
    }

    /// One that no single statement is to blame for.
    pub(super) fn general(cause: impl Into<String>) -> Self {
        Inexpressible {
            culprit: None,
            cause: cause.into(),
            help: None,
            call: None,
        }
    }

    pub(super) fn about(self, call: Option<Culprit>) -> Self {
        Inexpressible { call, ..self }
    }

    pub(super) fn with_help(self, help: impl Into<String>) -> Self {
        Inexpressible {
            help: Some(help.into()),
            ..self
        }
    }
}

impl From<TooLarge> for Inexpressible {
    fn from(error: TooLarge) -> Self {
        Inexpressible::general(error.to_string())
    }
}

impl fmt::Display for Inexpressible {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.cause)
    }
}

impl std::error::Error for Inexpressible {}
