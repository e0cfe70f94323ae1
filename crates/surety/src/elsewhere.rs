//! What a call gets in the settings that a policy declares, where that is not the usual answer.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::{Value, json};
use surety_core::{Abi, Action, Call};
use surety_policy::{Dependence, Open, Options, Reading, Resolved, Setting, Source, format_action};

use crate::input::ReadOptions;
use crate::messages;
use crate::setting::Place;

/// How many bytes of policy may be read again.
const MOST_BYTES: usize = 8_000_000;

#[derive(Default)]
pub struct Elsewhere {
    /// Each other action, with where the call of each ABI gets it.
    answers: BTreeMap<String, BTreeSet<(Abi, Place)>>,
    is_partial: bool,
    bytes_read: usize,
}

impl Elsewhere {
    /// Tries a call of an ABI under every set of capabilities and kernel that the options leave
    /// open, on another machine or on the one that `resolved` was read for.
    pub fn ask(
        &mut self,
        reading: &ReadOptions,
        source: &Source,
        resolved: &Resolved,
        (machine, abi, call): (Option<Abi>, Abi, Call),
        usual: Action,
    ) {
        let options = &Options {
            machine: machine.or(reading.machine),
            ..reading.options()
        };
        let there = match machine.map(|_| self.read(reading, source, options)) {
            Some(None) => return self.is_partial = true,
            there => there.flatten(),
        };
        let resolved = there.as_ref().unwrap_or(resolved);
        let open = Open {
            machine: false,
            ..reading.open()
        };
        let machine = options
            .machine
            .unwrap_or_else(|| match resolved.other_machine() {
                Some(other) => other,
                None => reading.main_abi(),
            });
        let dependence = Dependence::of_readings(machine, &[Reading { resolved, options }], open);
        let cover = dependence.cover_call(abi, call.number);
        self.is_partial |= !cover.is_complete;

        let mut found = BTreeMap::<_, Vec<&Setting>>::new();
        for (position, setting) in cover.settings.iter().enumerate() {
            let decision = match position {
                0 => resolved.policy.decide(call).ok(),
                _ => (self.read(reading, source, &open.fill(options, setting)))
                    .and_then(|it| it.policy.decide(call).ok()),
            };
            match decision.map(|it| it.action) {
                None => self.is_partial = true,
                Some(action) if action == usual => {}
                Some(action) => found
                    .entry(format_action(action))
                    .or_default()
                    .push(setting),
            }
        }
        let facts = dependence.of_call(Some((abi, call.number)));
        for (action, settings) in found {
            let places = self.answers.entry(action).or_default();
            for circumstance in facts.circumstances(&settings, !self.is_partial).into_keys() {
                // What holds on the first machine too goes without saying.
                let is_said = |it: &(_, Place)| it.1.circumstance == circumstance;
                if circumstance == Default::default() || !places.iter().any(is_said) {
                    places.insert((
                        abi,
                        Place {
                            circumstance,
                            machine,
                        },
                    ));
                }
            }
        }
    }

    fn read(
        &mut self,
        reading: &ReadOptions,
        source: &Source,
        options: &Options,
    ) -> Option<Resolved> {
        self.bytes_read += source.bytes.len();
        (self.bytes_read <= MOST_BYTES).then(|| reading.resolve_for(source, options).ok())?
    }

    pub fn to_json(&self) -> Option<Value> {
        let each = self.answers.iter().flat_map(|(action, places)| {
            (places.iter()).map(move |it| json!({ "action": action, "setting": it.1.to_json() }))
        });
        (!self.answers.is_empty()).then(|| each.collect())
    }

    /// Says all this on standard error. The usual answer was for a call of `asked`.
    pub fn note(&self, asked: Abi) {
        for (action, places) in &self.answers {
            let words = |(abi, Place { circumstance, .. }): &(Abi, Place)| match *abi == asked {
                true => circumstance.to_string(),
                false => format!(" on native {abi}{circumstance}"),
            };
            let places = Vec::from_iter(places.iter().map(words)).join(", or");
            messages::say(format!("note: the answer is {action}{places}"));
        }
        if self.is_partial {
            messages::say("note: the answer may differ in other settings that the policy declares");
        }
    }
}
