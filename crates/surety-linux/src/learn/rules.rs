//! Entries as SCPL rules, and back.

use std::collections::{BTreeMap, BTreeSet};

use surety_core::elaborate::Cause;
use surety_core::{Abi, Action, Argument, Condition, Operand, Relation};
use surety_policy::tables::{self, Equality, ValueNames};
use surety_policy::{Format, Options, Resolved, Source, can_call};

use super::allowlist::{Allowlist, Entry};

/// More ways to pass one condition than `learn` would have written.
const MAX_ALTERNATIVES: usize = 1 << 16;

/// The rules without a condition come first. Calls and ABIs share a rule where they can.
pub fn write(action: &str, sorted: &[&Entry], covered: &BTreeSet<Abi>) -> String {
    let mut abis_of = BTreeMap::<_, BTreeSet<Abi>>::new();
    for alike in sorted.chunk_by(|one, other| differ_in_last_value(one, other)) {
        let key = (alike[0].name(), condition(alike));
        abis_of.entry(key).or_default().insert(alike[0].abi);
    }
    let mut calls_of = BTreeMap::<_, Vec<String>>::new();
    for ((call, condition), abis) in abis_of {
        // A rule on a socket call speaks of `socketcall` too, where an ABI has no other way to it.
        let lacks_it = |&abi: &Abi| tables::is_linux_call(&call) && !can_call(abi, &call);
        let on = (!covered.difference(&abis).all(lacks_it)).then(|| format!(" on {}", list(&abis)));
        calls_of
            .entry((condition, on.unwrap_or_default()))
            .or_default()
            .push(call);
    }
    let mut rules = Vec::from_iter(calls_of);
    rules.sort_by_key(|((condition, _), calls)| (!condition.is_empty()).then(|| calls[0].clone()));
    let write = |((condition, on), calls): ((String, String), Vec<String>)| {
        wrap(&format!("{action} {}{on}{condition}", calls.join(", ")))
    };
    rules.into_iter().map(write).collect()
}

fn wrap(statement: &str) -> String {
    let layout = textwrap::Options::new(100)
        .subsequent_indent("    ")
        .word_separator(textwrap::WordSeparator::AsciiSpace);
    // An operator stays on one line with its operands.
    let glue =
        |text: String, operator| text.replace(&format!(" {operator} "), &format!("~{operator}~"));
    let glued = ["==", "in", "&"].into_iter().fold(statement.into(), glue);
    textwrap::fill(&glued, layout).replace('~', " ") + "\n"
}

pub fn list(abis: &BTreeSet<Abi>) -> String {
    Vec::from_iter(abis.iter().map(|abi| abi.name())).join(", ")
}

fn differ_in_last_value(one: &Entry, other: &Entry) -> bool {
    let shape = |entry: &Entry| {
        let mut entry = entry.clone();
        entry
            .tests
            .last_mut()
            .into_iter()
            .for_each(|test| test.value = 0);
        entry
    };
    shape(one) == shape(other)
}

/// ` if CONDITION` for entries that differ only in their last value, or nothing.
fn condition(alike: &[&Entry]) -> String {
    let entry = alike[0];
    let Some(call) = entry.known().filter(|_| !entry.tests.is_empty()) else {
        return String::new();
    };
    let mut known = [None; 6];
    let mut comparisons = Vec::new();
    for (place, test) in entry.tests.iter().enumerate() {
        let names = ValueNames::of(entry.abi, call, test.index, &known);
        known[test.index] = Some(test.value);
        let spell = |name: Option<String>, number: u64| match (name, number) {
            (Some(name), _) => name.replace('|', " | "),
            (None, ..10) => number.to_string(),
            (None, _) => format!("{number:#x}"),
        };
        let parameter = &call.parameters[test.index];
        let left = match spell(names.as_ref().and_then(|it| it.mask(test.mask)), test.mask) {
            _ if test.mask == parameter.mask() => parameter.name.to_owned(),
            mask if mask.contains('|') => format!("{} & ({mask})", parameter.name),
            mask => format!("{} & {mask}", parameter.name),
        };
        let values = BTreeSet::from_iter(alike.iter().map(|entry| entry.tests[place].value));
        let name = |value| names.as_ref().and_then(|it| it.masked(test.mask, value));
        let mut values = Vec::from_iter(values.into_iter().map(|it| spell(name(it), it)));
        values.sort();
        comparisons.push(match &values[..] {
            [value] => format!("{left} == {value}"),
            _ => format!("{left} in {{{}}}", values.join(", ")),
        });
    }
    format!(" if {}", comparisons.join(" and "))
}

/// What rules mean by themselves.
pub fn resolve(rules: &str, abis: &BTreeSet<Abi>) -> Option<Resolved> {
    let options = Options {
        abis: abis.iter().copied().collect(),
        format: Some(Format::Scpl),
        literal: true,
        ..Options::default()
    };
    let source = Source::new("", format!("default kill_process\n{rules}"));
    surety_policy::read(&source, &options).ok()
}

/// Reads rules as if `learn` had written them. Whether it did is for the caller to check.
pub fn read(rules: &str, abis: &BTreeSet<Abi>, action: Action) -> Option<Allowlist> {
    let (resolved, mut entries) = (resolve(rules, abis)?, Allowlist::default());
    for (section, causes) in resolved.policy.sections.iter().zip(&resolved.causes) {
        let rules = section.rules.iter().zip(causes);
        for (rule, _) in rules.filter(|it| *it.1 == Cause::Written && it.0.action == action) {
            for (abi, number) in rule.calls.iter().map(|it| (section.abi, *it.start())) {
                let call = tables::call_by_number(abi, number);
                for tests in alternatives(&rule.condition, call)? {
                    entries.add(Entry { abi, number, tests });
                }
            }
        }
    }
    Some(entries)
}

fn alternatives(condition: &Condition, call: Option<&tables::Call>) -> Option<Vec<Vec<Equality>>> {
    let each = |members: &[Condition]| -> Option<Vec<_>> {
        members.iter().map(|it| alternatives(it, call)).collect()
    };
    match *condition {
        Condition::Compare {
            relation: Relation::Eq,
            left: Operand::Argument(Argument { index, mask, .. }),
            right: Operand::Constant(value),
            ..
        } => {
            let index = usize::from(index);
            let mask = mask & call?.parameters.get(index)?.mask();
            Some(vec![vec![Equality { index, mask, value }]])
        }
        Condition::Any(ref members) => Some(each(members)?.concat()),
        Condition::All(ref members) => {
            (each(members)?.iter()).try_fold(vec![vec![]], |all: Vec<Vec<Equality>>, next| {
                let pairs = all
                    .iter()
                    .flat_map(|it| next.iter().map(|more| [&it[..], more].concat()));
                (all.len() * next.len() <= MAX_ALTERNATIVES).then(|| pairs.collect())
            })
        }
        _ => None,
    }
}
