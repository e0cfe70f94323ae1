//! Makes a policy stricter until a format can hold it, and says what that loses.

use std::collections::{BTreeMap, BTreeSet};

use surety_core::diff::{Change, Direction};
use surety_core::{Abi, Action, Condition, Rule};

use super::inexpressible::Culprit;
use super::original::{Conversion, Failure};
use crate::format_action;
use crate::settings::Machine;
use crate::tables::{self, X32_BIT, not_implemented};
use crate::wording::comma_separated;

/// Rises as `diff` finds actions looser.
pub(super) const fn looseness(action: Action) -> u8 {
    match action {
        Action::KillProcess => 0,
        Action::KillThread => 1,
        Action::Trap(_) => 2,
        Action::Errno(1..) => 3,
        Action::Errno(0) | Action::Notify | Action::Trace(_) => 4,
        Action::Log => 5,
        Action::Allow => 6,
    }
}

impl Conversion<'_> {
    /// The one action for a call that the format cannot treat as the policy does.
    pub(super) fn edit_for(&self, culprit: &Culprit, machines: &[Machine]) -> Action {
        let default = self.resolved.policy.default;
        let strictest = match culprit {
            Culprit::Named(name) => strictest_action(name, machines),
            Culprit::Numbered(..) => None,
        };
        match strictest.unwrap_or(default) {
            Action::Notify => not_implemented(self.abi()),
            action => action,
        }
    }

    /// Proves that `tightened` is no looser in any setting, and says how it is stricter.
    pub(super) fn losses(&self, tightened: &Conversion) -> Result<Vec<String>, Failure> {
        let mut changes = Vec::new();
        for machine in self.machines()? {
            for options in self.settings(&machine, None)? {
                let (old, new) = (self.read(&options)?, tightened.read(&options)?);
                changes.extend(self.prove(&old, &new, |it| it.direction != Direction::Looser)?);
            }
        }
        Ok(describe_losses(self.abi(), &changes))
    }
}

/// The actions that a call can get on some machines, going by the rules' order alone.
pub(super) fn actions_of(name: &str, machines: &[Machine]) -> Vec<Action> {
    let mut actions = Vec::new();
    for policy in machines.iter().map(|it| &it.resolved.policy) {
        for section in &policy.sections {
            let Some(call) = tables::call_by_name(section.abi, name) else {
                continue;
            };
            let names_it = |it: &&Rule| it.calls.iter().any(|it| it.contains(&call.number));
            let rules = Vec::from_iter(section.rules.iter().filter(names_it));
            let last = rules
                .iter()
                .position(|it| it.condition == Condition::ALWAYS);
            let reached = &rules[..last.map_or(rules.len(), |it| it + 1)];
            actions.extend(reached.iter().map(|it| it.action));
            actions.extend(last.is_none().then_some(policy.default));
        }
    }
    actions
}

fn strictest_action(name: &str, machines: &[Machine]) -> Option<Action> {
    actions_of(name, machines)
        .into_iter()
        .min_by_key(|&it| looseness(it))
}

/// A sentence for each pair of actions that some calls go from and to.
pub(super) fn describe_losses(main: Abi, changes: &[Change]) -> Vec<String> {
    let mut calls_of = BTreeMap::<_, BTreeSet<String>>::new();
    for change in changes {
        let abi = change.witness.abi();
        let actions = [change.old, change.new].map(|it| format_action(abi.unwrap_or(main), it));
        let is_changed = |it: &&tables::Call| change.region.numbers.contains(&it.number);
        let calls = abi.into_iter().flat_map(tables::calls).filter(is_changed);
        let mut names = Vec::from_iter(calls.map(|it| it.name.to_owned()));
        if names.is_empty() {
            names.push(match abi {
                Some(_) if change.always && change.region.numbers.clone().nth(1).is_some() => {
                    "calls without a name".into()
                }
                Some(_) => format!("call {}", change.witness.number & !X32_BIT),
                None => "calls from other ABIs".into(),
            });
        }
        calls_of
            .entry((actions, change.always))
            .or_default()
            .extend(names);
    }
    let sentence = |(([old, new], always), calls): (([String; 2], bool), BTreeSet<String>)| {
        let uses = if always { "" } else { "some uses of " };
        let calls = comma_separated(calls);
        format!("the result gives {new}, not {old}, to {uses}{calls}")
    };
    calls_of.into_iter().map(sentence).collect()
}
