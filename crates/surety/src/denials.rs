//! Prints what `run --explain` and `run --permissive` find.

use serde_json::{Value, json};
use surety_core::Abi;
use surety_linux::explain::{Described, Notice};
use surety_policy::{Verdict, format_action};

use crate::messages;

#[derive(Clone, Copy)]
pub struct Style {
    pub as_json: bool,
    /// Whether the calls run all the same.
    pub is_permissive: bool,
}

impl Style {
    pub fn print(self, notice: Notice) {
        match notice {
            Notice::Failure(error) => {
                messages::warn(format!("cannot explain any more denials: {error}"))
            }
            Notice::Denial {
                call,
                verdict,
                program,
                thread,
                ..
            } if self.as_json => {
                let mut line = common_json(call, verdict);
                line["thread"] = thread.into();
                line["program"] = program.into();
                line["call"]["number"] = call.call.number.into();
                line["call"]["arguments"] = json!(call.call.arguments.map(|it| format!("{it:#x}")));
                line["call"]["decoded"] = call.arguments().into();
                messages::say(line);
            }
            Notice::Denial {
                call,
                verdict,
                program,
                thread,
                is_last,
            } => {
                self.print_denial(format!("{call} in {program}[{thread}]"), verdict);
                if is_last {
                    let subject = call.subject();
                    messages::say(format!(
                        "  further such denials of {subject} are only counted"
                    ));
                }
            }
            Notice::Repeats {
                call,
                verdict,
                count,
            } if self.as_json => {
                let mut line = common_json(call, verdict);
                line["repeats"] = count.into();
                messages::say(line);
            }
            Notice::Repeats {
                call,
                verdict,
                count,
            } => {
                let times = if count == 1 { "time" } else { "times" };
                self.print_denial(format!("{}, {count} more {times}", call.subject()), verdict);
            }
        }
    }

    fn print_denial(self, what: String, Verdict { action, cause }: &Verdict) {
        let verb = if self.is_permissive {
            "would deny"
        } else {
            "denied"
        };
        messages::say(format!(
            "{verb}: {what}: {}\n  {cause}",
            format_action(Abi::HOST, *action)
        ));
    }
}

fn common_json(call: &Described, verdict: &Verdict) -> Value {
    json!({
        "action": format_action(Abi::HOST, verdict.action),
        "reason": verdict.cause.to_json(),
        "call": { "abi": call.abi.map(|abi| abi.name()), "name": call.known.map(|it| it.name) },
    })
}
