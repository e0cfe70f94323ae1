//! The machine, capabilities and kernel that a policy is read for, beside those that it declares.

use std::fmt::Display;

use miette::Result;
use serde_json::{Value, json};
use surety_core::diff::{self, Side};
use surety_core::{Abi, Call};
use surety_policy::{
    Capability, Circumstance, Diagnostic, Format, HOST, Resolved, Source, runs, tables,
};

use crate::input::{Content, Input, ReadOptions};
use crate::messages;

/// Parses a member of `--cap`.
pub fn parse_capability(text: &str) -> Result<Option<Capability>, Diagnostic> {
    match text.eq_ignore_ascii_case("none") {
        true => Ok(None),
        false => text.parse().map(Some),
    }
}

/// A list with commas.
pub fn join(members: impl IntoIterator<Item = impl Display>) -> String {
    Vec::from_iter(members.into_iter().map(|it| it.to_string())).join(", ")
}

/// The ABIs that a policy covers, or on which a filter lets some call through. That is a guess,
/// from calls whose arguments are zero.
pub fn abis_served(side: Side) -> Vec<Abi> {
    if let Side::Policy(policy) = side {
        return policy.sections.iter().map(|it| it.abi).collect();
    }
    let serves = |&abi: &Abi| {
        let calls = tables::calls(abi).iter();
        let calls = Vec::from_iter(calls.map(|call| Call::new(abi, call.number, [0; 6])));
        let verdicts = diff::verdicts(side, Side::Stack(&[]), &calls);
        (verdicts.into_iter().flatten()).any(|it| it.old.runs())
    };
    Abi::ALL.into_iter().filter(serves).collect()
}

/// The machine that a policy is read for when a question is about `abi`, unless options choose.
pub fn machine_for(resolved: &Resolved, abi: Abi) -> Option<Abi> {
    match runs(HOST, abi) {
        true => None,
        false => resolved.declared.machine_of(abi),
    }
}

impl ReadOptions {
    /// From now on, reads for the machine that makes calls of `abi`, if the policy declares it and
    /// no option has chosen.
    pub fn turn_to(&mut self, source: &Source, abi: Abi) -> Result<()> {
        if self.open().machine && !runs(HOST, abi) && !self.holds_filter(source) {
            self.machine = machine_for(&self.resolve_for(source, &self.options())?, abi);
        }
        Ok(())
    }

    /// The format that a policy is read in.
    pub fn format_of(&self, source: &Source) -> Format {
        (self.options().format).unwrap_or_else(|| Format::detect(source))
    }

    /// Says what a filter was made for, wherever the policy tells other settings apart and no
    /// option has chosen.
    pub fn note_assumptions(&self, input: &Input) {
        let Content::Policy(resolved) = &input.content else {
            return;
        };
        let (open, declared) = (self.open(), &resolved.declared);
        let covered = abis_served(Side::Policy(&resolved.policy));
        let is_left_out = |abi: &Abi| {
            let mut named = declared.machines.iter().flatten().chain(&declared.natives);
            named.any(|it| it == abi) && !covered.contains(abi)
        };
        let left_out = Abi::ALL
            .into_iter()
            .filter(is_left_out)
            .map(|it| it.to_string());
        let left_out = Vec::from_iter(left_out.chain(declared.unsupported.iter().cloned()));

        let (mut assumed, mut flags) = (Vec::new(), Vec::new());
        if open.machine && !left_out.is_empty() {
            assumed.push(format!(
                "for {} (not {})",
                join(covered),
                some_of(&left_out)
            ));
            flags.push("--arch");
        }
        if open.capabilities && !declared.capabilities.is_empty() {
            assumed.push(format!("without {}", some_of(&declared.capabilities)));
            flags.push("--cap");
        }
        if open.kernel && !declared.kernels.is_empty() {
            assumed.push(format!("on Linux {}", self.options().kernel));
            flags.push("--kernel");
        }
        if !assumed.is_empty() {
            let (name, assumed, flags) = (&input.name, join(assumed), join(flags));
            messages::say(format!(
                "note: {name}: compiled {assumed}; choose with {flags}"
            ));
        }
    }
}

/// A list that is cut short.
fn some_of(members: &[impl Display]) -> String {
    match members.split_at_checked(3) {
        Some((shown, rest @ [_, _, ..])) => format!("{} or {} more", join(shown), rest.len()),
        _ => join(members),
    }
}

/// Where something happens.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Place {
    pub circumstance: Circumstance,
    /// The machine's native ABI.
    pub machine: Abi,
}

impl Place {
    /// The options that choose its capabilities and kernel.
    pub fn options(&self) -> Vec<String> {
        let Circumstance { with, .. } = &self.circumstance;
        let held = with.iter().map(|it| format!("--cap {it}"));
        let kernel = self.circumstance.kernel();
        held.chain(kernel.map(|it| format!("--kernel {it}")))
            .collect()
    }

    pub fn to_json(&self) -> Value {
        let names = |list: &[Capability]| Vec::from_iter(list.iter().map(|it| it.name()));
        let circumstance = &self.circumstance;
        json!({
            "machine": self.machine.name(),
            "with": names(&circumstance.with),
            "without": names(&circumstance.without),
            "since": circumstance.since.map(|it| it.to_string()),
            "before": circumstance.before.map(|it| it.to_string()),
        })
    }
}
