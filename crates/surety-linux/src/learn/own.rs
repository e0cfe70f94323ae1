//! The author's part of a policy, and what it leaves for `learn` to add.

use std::collections::BTreeSet;

use miette::{IntoDiagnostic, Result};
use surety_core::{Abi, Action, Condition, Policy, Reason, Rule, Section};
use surety_policy::tables::{self, Kinship, families, not_implemented};

use super::allowlist::Entry;

#[derive(Clone, Copy)]
pub struct Own<'a>(pub &'a Policy);

impl<'a> Own<'a> {
    fn rules(self, abi: Abi) -> impl Iterator<Item = &'a Rule> {
        let sections = self.0.sections.iter().filter(move |it| it.abi == abi);
        sections.flat_map(|it| &it.rules)
    }

    fn rules_on(self, abi: Abi, number: u32) -> impl Iterator<Item = &'a Rule> {
        (self.rules(abi)).filter(move |rule| rule.calls.iter().any(|it| it.contains(&number)))
    }

    pub fn has_rules(self) -> bool {
        self.0.sections.iter().any(|it| !it.rules.is_empty())
    }

    pub fn names(self, abi: Abi, number: u32) -> bool {
        self.rules_on(abi, number).next().is_some()
    }

    /// Whether a rule lets the call run whatever its arguments.
    pub fn allows_whole(self, abi: Abi, number: u32) -> bool {
        (self.unconditional(abi, number)).is_some_and(Action::runs)
    }

    /// The action of the call's first rule, if that has no condition.
    fn unconditional(self, abi: Abi, number: u32) -> Option<Action> {
        let first = self.rules_on(abi, number).next()?;
        (first.condition == Condition::ALWAYS).then_some(first.action)
    }

    /// The known calls that its rules name on an ABI.
    pub fn named_calls(self, abi: Abi) -> BTreeSet<&'static str> {
        let named = tables::calls(abi)
            .iter()
            .filter(|it| self.names(abi, it.number));
        named.map(|it| it.name).collect()
    }

    /// Those of some entries that were not seen, which would make a difference and undo no rule.
    pub fn leaves_open(self, mut entries: Vec<Entry>) -> Result<Vec<Entry>> {
        let mut barred = BTreeSet::new();
        for abi in self.0.sections.iter().map(|it| it.abi) {
            let denies = |it: &Rule| !it.action.runs() && it.action != not_implemented(abi);
            // A denial of `mkdir` speaks of `mkdirat` on an ABI that has only that, too.
            let is_denied = |name: &&str| {
                let mut calls = self
                    .0
                    .sections
                    .iter()
                    .filter_map(|it| Some((it.abi, tables::call_by_name(it.abi, name)?)));
                calls.any(|(abi, call)| self.rules_on(abi, call.number).any(denies))
            };
            let evaders = tables::call_names()
                .filter(is_denied)
                .flat_map(|it| tables::evaders(it, abi));
            barred.extend(evaders.map(|it| (abi, it.number)));
        }
        // A rule that names the call says how much of it the author wants.
        let is_settled = |it: &Entry| it.tests.is_empty() && self.names(it.abi, it.number);
        entries.retain(|it| !barred.contains(&(it.abi, it.number)) && !is_settled(it));
        self.leaves_to_default(entries)
    }

    /// Those of some entries whose calls no rule decides, unless the default allows them anyway.
    pub fn leaves_to_default(self, entries: Vec<Entry>) -> Result<Vec<Entry>> {
        let examples = Vec::from_iter(entries.iter().map(Entry::example));
        let decisions = self.0.decide_each(&examples).into_diagnostic()?;
        let open = (entries.into_iter().zip(decisions))
            .filter(|(_, it)| it.reason == Reason::Default && it.action != Action::Allow);
        Ok(open.map(|it| it.0).collect())
    }

    /// A policy that only answers `ENOSYS` where this one does so to a call that programs try, so
    /// that a command under it shows what it does instead. `None` if there is no such call.
    pub fn hiding(self) -> Option<Policy> {
        let section = |abi| {
            let tried = tried_calls(abi).map(|it| it.number);
            let hidden =
                tried.filter(|&it| self.unconditional(abi, it) == Some(not_implemented(abi)));
            let rule = |number| Rule {
                calls: vec![number..=number],
                condition: Condition::ALWAYS,
                action: not_implemented(abi),
            };
            let rules = hidden.map(rule).collect();
            Section { abi, rules }
        };
        let policy = Policy {
            sections: self.0.sections.iter().map(|it| section(it.abi)).collect(),
            default: Action::Allow,
            foreign: Action::Allow,
        };
        Own(&policy).has_rules().then_some(policy)
    }
}

/// The calls that programs do without if they get `ENOSYS`.
pub fn tried_calls(abi: Abi) -> impl Iterator<Item = &'static tables::Call> {
    let patterns = families(Kinship::Tries).flat_map(|it| &it.calls);
    patterns.flat_map(move |it| it.on(abi)).map(|it| it.0)
}
