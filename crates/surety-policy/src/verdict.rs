//! What an input does with a call, and what in it decides that.

use std::fmt;

use serde_json::{Value, json};
use surety_core::{Abi, Action, Call, Decision, Outcome, Reason, elaborate};

use crate::{Origin, Resolved, tables, wording};

/// What becomes of a call.
#[derive(Clone, Debug)]
pub struct Verdict<'a> {
    /// What Linux does.
    pub action: Action,
    /// What decides that.
    pub cause: Cause<'a>,
}

/// What decides a call. It displays as the statement and its place, or as the instruction.
#[derive(Clone, Debug)]
pub enum Cause<'a> {
    /// A rule, and how it follows from its statement.
    Rule(&'a Origin, elaborate::Cause),
    /// No rule matches.
    Default(&'a Origin),
    /// The policy does not cover the call's ABI, and may say what happens then.
    Foreign(Option<&'a Origin>),
    /// A compiled filter returned.
    Return {
        /// What it returned.
        result: u32,
        /// The instructions that it executed.
        path: Vec<usize>,
    },
}

impl Verdict<'_> {
    /// Finds the line behind a policy's decision.
    pub fn of_decision(resolved: &Resolved, decision: Decision) -> Verdict<'_> {
        let cause = match decision.reason {
            Reason::Rule { abi, position } => Cause::Rule(
                resolved.origin(decision.reason),
                resolved.cause(abi, position),
            ),
            Reason::Default => Cause::Default(&resolved.default_origin),
            Reason::Foreign => Cause::Foreign(resolved.foreign_origin.as_ref()),
        };
        Verdict {
            action: decision.action,
            cause,
        }
    }

    pub(crate) fn of_outcome(outcome: Outcome) -> Verdict<'static> {
        let action = action_of_result(outcome.result);
        let cause = Cause::Return {
            result: outcome.result,
            path: outcome.path,
        };
        Verdict { action, cause }
    }
}

/// What Linux makes of a filter's result, even one that no policy can ask for.
pub(crate) fn action_of_result(result: u32) -> Action {
    match Action::from_code(result) {
        None => Action::KillProcess,
        Some(Action::Errno(number)) => Action::Errno(number.min(tables::MAX_ERRNO)),
        Some(action) => action,
    }
}

/// A call as the reports of `--json` have it.
pub fn call_to_json(abi: Abi, call: &Call) -> Value {
    json!({
        "abi": abi.name(),
        "name": tables::call_by_number(abi, call.number).map(|known| known.name),
        "number": call.number,
        // Strings, because many readers of JSON round large numbers.
        "arguments": call.arguments.map(|argument| format!("{argument:#x}")),
    })
}

impl Cause<'_> {
    /// As the reports of `--json` have it.
    pub fn to_json(&self) -> Value {
        let (kind, origin) = match *self {
            Cause::Rule(origin, _) => ("rule", Some(origin)),
            Cause::Default(origin) => ("default", Some(origin)),
            Cause::Foreign(origin) => ("foreign", origin),
            Cause::Return { result, ref path } => {
                return json!({ "kind": "return", "result": result, "path": path });
            }
        };
        let mut json = origin.map_or(json!({}), Origin::to_json);
        json["kind"] = kind.into();
        json
    }
}

impl fmt::Display for Cause<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        const FOREIGN: &str = "the policy does not cover this ABI";
        let (origin, remark) = match *self {
            Cause::Rule(origin, cause) => (origin, remark(cause)),
            Cause::Default(origin) => (origin, Some("no rule matches")),
            Cause::Foreign(Some(origin)) => (origin, Some(FOREIGN)),
            Cause::Foreign(None) => return f.write_str(FOREIGN),
            Cause::Return { result, ref path } => {
                let last = path.last().expect("a filter executes an instruction");
                let count = wording::instructions(path.len());
                return write!(
                    f,
                    "instruction {last} returns {result:#010x}, on a path of {count}"
                );
            }
        };
        write!(
            f,
            "{}:{}: {}",
            origin.location.file, origin.location.line, origin.text
        )?;
        remark.map_or(Ok(()), |remark| write!(f, " ({remark})"))
    }
}

const fn remark(cause: elaborate::Cause) -> Option<&'static str> {
    match cause {
        elaborate::Cause::Written | elaborate::Cause::Newer => None,
        elaborate::Cause::Widths => Some("for the bits that the kernel reads"),
        elaborate::Cause::Hidden => Some("the arguments are hidden, so the strictest applies"),
        elaborate::Cause::Overlap => Some("the stricter of two entries without an order"),
    }
}
