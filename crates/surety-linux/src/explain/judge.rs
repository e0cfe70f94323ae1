//! Tells which calls an input denies, and seldom has to ask the core.

use std::collections::{HashMap, HashSet};

use surety_core::Call;
use surety_policy::{Content, Input, Verdict, tables};

use crate::trace::{TestedBits, Tracee, clone3, only_bits};

/// How many allowed calls are remembered.
const REMEMBERED: usize = 1 << 16;

pub struct Judge<'a> {
    input: &'a Input,
    tested: TestedBits,
    /// For a compiled filter, whether it allows a call whatever the arguments.
    always_allowed: HashMap<(u32, u32), bool>,
    allowed: HashSet<[u8; 64]>,
}

impl<'a> Judge<'a> {
    pub fn new(input: &'a Input) -> Self {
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

    /// Whether a denial only sends libc to an older call that the input allows.
    pub fn is_probe(&mut self, caller: Tracee, call: &Call, verdict: &Verdict) -> bool {
        let Some(abi) = call
            .abi()
            .filter(|&it| verdict.action == tables::not_implemented(it))
        else {
            return false;
        };
        let fallback = match (
            clone3::flags(caller, call),
            tables::call_by_number(abi, call.number),
        ) {
            (Some(flags), _) => clone3::as_clone(call, flags),
            (None, Some(known)) if known.name != "clone3" => {
                let older = tables::fallbacks(known.name)
                    .flat_map(|it| it.on(abi))
                    .next();
                older.map(|(older, _)| Call::new(abi, older.number, call.arguments))
            }
            _ => None,
        };
        fallback.is_some_and(|it| self.denial(it).is_none())
    }

    pub fn denial(&mut self, call: Call) -> Option<Verdict<'a>> {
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
