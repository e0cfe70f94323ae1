//! What can be said of two profiles on machines whose calls Surety does not know, such as s390x.

use std::collections::{BTreeMap, BTreeSet};

use surety_core::{Abi, Action, Condition, Operand};

use crate::declared::{Clause, Outline};
use crate::guard::Guard;
use crate::{Open, Reading, oci, tables};

/// From here on, every architecture gives its calls the same order.
const FIRST_SHARED_NUMBER: u32 = 424;

/// How two policies compare on an unknown machine, from the best case to the worst.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Likeness {
    /// The same entries apply to every call.
    Same,
    /// Each call whose entries differ has just those entries on an ABI that was compared.
    Mirrored,
    /// So too, but the new one covers fewer architectures, or may deny with another errno.
    NoLooser,
    /// Nothing can be said.
    Unknown,
}

/// Judges each unknown machine that either policy names, given the pairs that were compared.
pub fn unknown_machines(compared: &[[Reading; 2]], open: Open) -> BTreeMap<String, Likeness> {
    let Some(first) = compared.first() else {
        return BTreeMap::new();
    };
    let declared = first.map(|reading| reading.declared(open));
    let names = declared.iter().flat_map(|it| &it.unsupported);
    let [Some(old), Some(new)] = declared.each_ref().map(|it| it.outline.as_ref()) else {
        return names.map(|it| (it.clone(), Likeness::Unknown)).collect();
    };
    let mut mirrors = Vec::new();
    for [old_hosts, new_hosts] in compared.iter().map(|pair| pair.map(Reading::hosts)) {
        for &(abi, native) in old_hosts.iter().filter(|it| new_hosts.contains(it)) {
            mirrors.push((
                abi,
                [old, new].map(|it| by_call(it, oci::machine_name(native))),
            ));
        }
    }
    let judge = |name: &String| (name.clone(), likeness([old, new], name, &mirrors));
    BTreeSet::from_iter(names).into_iter().map(judge).collect()
}

/// For each call, what its entries say, in their order.
type ByCall<'a> = BTreeMap<&'a str, Vec<(Action, &'a Condition, Guard)>>;

fn by_call<'a>(outline: &'a Outline, machine: &str) -> ByCall<'a> {
    let mut calls = ByCall::new();
    for clause in outline.clauses.iter().filter(|it| it.applies_on(machine)) {
        let Clause { action, guard, .. } = *clause;
        for call in &clause.calls {
            (calls.entry(call).or_default()).push((action, &clause.condition, guard));
        }
    }
    calls
}

fn likeness(outlines: [&Outline; 2], machine: &str, mirrors: &[(Abi, [ByCall; 2])]) -> Likeness {
    let calls = outlines.map(|it| by_call(it, machine));
    let names = BTreeSet::from_iter(calls.iter().flat_map(|it| it.keys().copied()));
    let of_call = |name: &str| {
        let said = || calls.iter().filter_map(|it| it.get(name)).flatten();
        // The machine's registers may be narrower than the mirror's, but not wider.
        let serves = |abi| {
            let is_wide = oci::compared_bits(abi) == u64::MAX;
            said().all(|it| *it.1 == Condition::ALWAYS || is_wide && fits_32_bits(it.1))
        };
        let is_mirrored = mirrors.iter().any(|(abi, there)| {
            tables::call_by_name(*abi, name).is_some()
                && (0..2).all(|side| there[side].get(name) == calls[side].get(name))
                && serves(*abi)
        });
        match is_mirrored {
            true => Likeness::Mirrored,
            false => Likeness::Unknown,
        }
    };
    let changed = names
        .into_iter()
        .filter(|&name| calls[0].get(name) != calls[1].get(name));
    let rules = changed.map(of_call).max().unwrap_or(Likeness::Same);

    let default = match outlines[0].default == outlines[1].default {
        true => Likeness::Same,
        false if mirrors.is_empty() => Likeness::Unknown,
        false => Likeness::Mirrored,
    };
    let [old, new] = outlines.map(|it| it.covered_on(machine));
    let coverage = match (old == new, new.is_subset(&old)) {
        (true, _) => Likeness::Same,
        (_, true) => Likeness::NoLooser,
        _ => Likeness::Unknown,
    };
    (rules.max(default).max(coverage)).max(boundary(outlines, &calls))
}

/// Calls above the highest that is named get `ENOSYS`, and which that is depends on the machine.
fn boundary(outlines: [&Outline; 2], calls: &[ByCall; 2]) -> Likeness {
    let guards = |side: usize| {
        let each = calls[side].iter();
        BTreeSet::from_iter(each.flat_map(|(name, said)| said.iter().map(move |it| (*name, it.2))))
    };
    let named = [0, 1].map(guards);
    let is_shared = |&(name, guard): &(&str, Guard)| {
        let call = tables::call_by_name(Abi::X86_64, name);
        guard == Guard::ALWAYS && call.is_some_and(|it| it.number >= FIRST_SHARED_NUMBER)
    };
    let defaults = outlines.map(|it| it.default);
    let has_none = |it: &Action| matches!(it, Action::Allow | Action::Log | Action::Trace(_));
    if named[0] == named[1]
        || named.iter().all(|it| it.iter().any(is_shared))
        || defaults.iter().all(has_none)
    {
        Likeness::Same
    } else if defaults.iter().all(|it| matches!(it, Action::Errno(1..))) {
        Likeness::NoLooser
    } else {
        Likeness::Unknown
    }
}

fn fits_32_bits(condition: &Condition) -> bool {
    match condition {
        Condition::Compare { right, .. } => matches!(right, Operand::Constant(..=0xffff_ffff)),
        Condition::Not(inner) => fits_32_bits(inner),
        Condition::All(members) | Condition::Any(members) => members.iter().all(fits_32_bits),
    }
}
