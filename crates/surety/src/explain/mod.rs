//! `run --explain`: a tracer that asks the core about each call, and prints the denials.
//!
//! The filter alone enforces, so a command whose tracer dies is confined as before.

mod report;

use std::collections::{HashMap, HashSet};
use std::ffi::c_int;

use miette::Result;
use surety_core::Call;

use crate::input::{Content, Input};
use crate::messages;
use crate::trace::{self, Event, Follower, TestedBits, only_bits};
use crate::verdict::Verdict;
use report::Report;

/// How many allowed calls are remembered.
const REMEMBERED: usize = 1 << 16;

/// These interrupt a call with or without a tracer.
const JOB_CONTROL: [c_int; 5] = [
    libc::SIGSTOP,
    libc::SIGTSTP,
    libc::SIGTTIN,
    libc::SIGTTOU,
    libc::SIGCONT,
];

/// Starts to explain what `input` does to the command that the caller is about to become.
pub fn start(input: &Input, json: bool) -> Result<()> {
    trace::start_tracer(|follower| watch(follower, Judge::new(input), Report::new(json)))
}

fn watch(follower: &mut Follower, mut judge: Judge<'_>, mut report: Report) {
    while !follower.is_done() {
        let stepped = follower.step(|event| match event {
            Event::Call(caller, call) => {
                if let Some(verdict) = judge.denial(call) {
                    report.denial(caller, call, &verdict);
                }
            }
            // Only under a tracer does a signal that is ignored interrupt a sleep.
            Event::Signal(receiver, signal) if !JOB_CONTROL.contains(&signal) => {
                // It fails only if the thread has been killed.
                let _ = receiver.avoid_restart_call(|call| judge.denial(call).is_none());
            }
            Event::Ending => report.count_repeats(),
            Event::Signal(..) => {}
        });
        if let Err(error) = stepped {
            messages::warn(format!("cannot explain any more denials: {error}"));
            break;
        }
    }
    report.count_repeats();
}

struct Judge<'a> {
    input: &'a Input,
    tested: TestedBits,
    /// For a compiled filter, whether it allows a call whatever the arguments.
    always_allowed: HashMap<(u32, u32), bool>,
    allowed: HashSet<[u8; 64]>,
}

impl<'a> Judge<'a> {
    fn new(input: &'a Input) -> Self {
        Judge {
            input,
            tested: match &input.content {
                Content::Policy(resolved) => TestedBits::new(resolved.policy.sections.clone()),
                Content::Filter(_) => TestedBits::default(),
            },
            always_allowed: HashMap::new(),
            allowed: HashSet::new(),
        }
    }

    fn denial(&mut self, call: Call) -> Option<Verdict<'a>> {
        let relevant = match &self.input.content {
            Content::Policy(_) => Call {
                instruction_pointer: 0,
                arguments: only_bits(&call, self.tested.of(&call)),
                ..call
            },
            Content::Filter(filter) => {
                let ask = || filter.cache_allows(call.arch, call.number) == Ok(true);
                if *(self.always_allowed.entry((call.arch, call.number))).or_insert_with(ask) {
                    return None;
                }
                call
            }
        };
        if self.allowed.contains(&relevant.to_bytes()) {
            return None;
        }
        let verdict = (self.input.verdict(call)).expect("the input has given a filter");
        if !verdict.action.runs() {
            return Some(verdict);
        }
        if self.allowed.len() == REMEMBERED {
            self.allowed.clear();
        }
        self.allowed.insert(relevant.to_bytes());
        None
    }
}
