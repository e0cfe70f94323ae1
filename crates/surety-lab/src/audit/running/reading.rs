//! One line of the report.

/// Whether one thing is at work.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Reading {
    /// Such as `cfi:monitor` or `lockdown`.
    pub name: String,
    /// Whether it is.
    pub is_on: bool,
    /// How it is set, or why it is not on.
    pub detail: String,
}

/// How something is set if it is on, and else why it is not.
pub type Verdict = std::result::Result<String, String>;

impl Reading {
    pub(super) fn new(name: impl Into<String>, verdict: Verdict) -> Reading {
        Reading {
            name: name.into(),
            is_on: verdict.is_ok(),
            detail: verdict.unwrap_or_else(|reason| reason),
        }
    }
}

pub fn unless(is_off: bool, reason: &str) -> Verdict {
    match is_off {
        true => Err(reason.into()),
        false => Ok(String::new()),
    }
}
