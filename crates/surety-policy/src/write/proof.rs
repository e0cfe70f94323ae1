//! Reads a result back, and has the core compare it with the original.

use surety_core::diff::{Change, Direction};
use surety_core::{Reason, Rule};

use super::Target;
use super::compare::compare;
use super::inexpressible::{Culprit, Inexpressible};
use super::oci::Draft;
use super::original::{Conversion, Failure};
use crate::lint::Witness;
use crate::multiplex::takes_arguments_in_memory;
use crate::settings::{Machine, Reading};
use crate::tables::{self, Call};
use crate::{Options, Resolved, Source, format_action};

impl Conversion<'_> {
    pub(super) fn read_back(&self, text: &str, options: &Options) -> Result<Resolved, Failure> {
        crate::read(&Source::new("the result", text), options).map_err(|error| {
            let cause = format!("the result cannot be read back: {}", error.cause());
            Failure::Trouble(self.error(cause))
        })
    }

    pub(super) fn prove_scpl(&self, text: &str, machine: &Machine) -> Result<(), Failure> {
        let result = self.read_back(text, &self.result_options(machine, &machine.options))?;
        self.prove(&machine.resolved, &result, |_| false).map(drop)
    }

    /// Proves a profile in every setting, as a runtime reads it: with registers as they are written.
    /// Says whether it tests the registers of a call that has its arguments in memory, as the
    /// original does under a runtime.
    pub(super) fn prove_profile(&self, draft: &Draft, machine: &Machine) -> Result<bool, Failure> {
        let as_runtime = |options: &Options| Options {
            literal: true,
            enosys_newer: draft.answers_newer,
            ..self.result_options(machine, options)
        };
        let options = &as_runtime(&machine.options);
        let resolved = &self.read_back(&draft.text, options)?;
        let is_for_junk = |change: &Change| {
            change.direction != Direction::Looser
                && concerns(change, |call| draft.stricter.contains(call.name))
        };
        let is_in_memory =
            |change: &Change| self.is_profile() && concerns(change, takes_arguments_in_memory);
        let mut tests_in_vain = false;
        for options in self.settings(machine, Some(Reading { resolved, options }))? {
            let result = self.read_back(&draft.text, &as_runtime(&options))?;
            let excused = |change: &Change| is_for_junk(change) || is_in_memory(change);
            let changes = self.prove(&self.read(&options)?, &result, excused)?;
            if changes.iter().any(is_in_memory) {
                self.prove(&self.read_as_written(&options)?, &result, |it| {
                    !is_in_memory(it)
                })?;
                tests_in_vain = true;
            }
            if changes.iter().any(is_for_junk) {
                let at_widths = |options| Options {
                    kernel_widths: true,
                    ..options
                };
                let result = self.read_back(&draft.text, &at_widths(as_runtime(&options)))?;
                self.prove(&self.read(&at_widths(options))?, &result, is_in_memory)?;
            }
        }
        Ok(tests_in_vain)
    }

    /// Every difference, if the core finds them all and all are `excused`.
    pub(super) fn prove(
        &self,
        original: &Resolved,
        result: &Resolved,
        excused: impl Fn(&Change) -> bool,
    ) -> Result<Vec<Change>, Failure> {
        let comparison = compare(&original.policy, &result.policy)
            .map_err(|error| self.error(error.to_string()))?;
        match comparison.changes.iter().find(|change| !excused(change)) {
            Some(change) => Err(self.refusal(original, self.difference(original, change))),
            None if comparison.undecided.is_empty() => Ok(comparison.changes),
            None => Err(Failure::Trouble(self.error(
                "the policy is too intricate to prove the result equivalent",
            ))),
        }
    }

    fn difference(&self, original: &Resolved, change: &Change) -> Inexpressible {
        let call = change.witness;
        let abi = call.abi().unwrap_or(original.host);
        let [old, new] = [change.old, change.new].map(|it| format_action(abi, it));
        if call.abi().is_none() {
            let cause = format!("a call from an unknown ABI gets {old}, and would get {new}");
            return Inexpressible::new(Reason::Foreign, cause);
        }
        let section = original.policy.sections.iter().find(|it| it.abi == abi);
        let names_it = |rule: &Rule| rule.calls.iter().any(|calls| calls.contains(&call.number));
        let first_rule = section.and_then(|section| section.rules.iter().position(names_it));
        let culprit = match (original.policy.decide(call).map(|it| it.reason), first_rule) {
            (Ok(Reason::Default), Some(position)) => Reason::Rule { abi, position },
            (reason, _) => reason.unwrap_or(Reason::Default),
        };
        let action = change.old;
        let words = Witness { abi, call, action }.words().join(" ");
        let cause = format!("`{words}` on {abi} gets {old}, and would get {new}");
        let obstacle = Inexpressible::new(culprit, cause);
        let help = match self.target {
            Target::Scpl => return obstacle,
            Target::Oci | Target::Kubernetes => {
                "a profile has one set of entries for all of a machine's ABIs, and compares low halves on those with 32-bit pointers; choose fewer ABIs with --arch"
            }
            Target::Systemd => {
                "systemd has one action for a call on all ABIs, and few tests of arguments; to enforce the policy as it is, start the service with `ExecStart=surety run POLICY -- COMMAND`"
            }
        };
        let numbers = call.number..=call.number;
        (obstacle.with_help(help)).about(Some(Culprit::new(abi, &numbers)))
    }
}

/// Whether every call of a change has a name, and is wanted.
fn concerns(change: &Change, is_wanted: impl Fn(&Call) -> bool) -> bool {
    let mut numbers = change.region.numbers.clone();
    change.witness.abi().is_some_and(|abi| {
        numbers.all(|it| tables::call_by_number(abi, it).is_some_and(&is_wanted))
    })
}
