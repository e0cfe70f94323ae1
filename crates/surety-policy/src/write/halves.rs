//! Chooses one call's entries when its verdict depends on the upper halves of its arguments.
//!
//! By default a call gets the stricter of two verdicts: on whole registers, and on the bits that
//! the kernel reads. Comparing each argument in just one of those ways often says the same in far
//! fewer entries. Where it does not, it may still differ only by denying more junk.

use std::collections::{BTreeSet, HashMap};

use surety_core::diff::diff;
use surety_core::{
    Abi, Action, Argument, Condition, Operand, Policy, Relation, Rule, Section, Width,
};

use super::disjoint::{self, Comparison, Entry, Rules, TooMany, memberships};
use crate::normal::{Field, Test};

const LOW_HALF: u64 = 0xffff_ffff;

/// What to prefer.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Aim {
    Exact,
    Short,
}

/// One call, on the widest ABI that has it.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) struct Task {
    pub name: &'static str,
    /// The bits that the kernel reads of each argument, where a prototype says.
    pub read: Vec<u64>,
    pub enforced: Rules,
    pub written: Rules,
    /// The bits of a register that libseccomp compares.
    pub register: u64,
    /// Whether the entries serve an ABI with narrower registers too.
    pub serves_narrower: bool,
    pub default: Action,
}

/// Remembers its answers, since most calls have the same rules in most settings.
pub(super) struct Solver {
    aim: Aim,
    solved: HashMap<Task, Result<Choice, TooMany>>,
    /// The first few answers for each call on 64-bit machines.
    wide: HashMap<&'static str, Vec<Vec<Entry>>>,
}

impl Solver {
    pub fn new(aim: Aim) -> Self {
        Solver {
            aim,
            solved: HashMap::new(),
            wide: HashMap::new(),
        }
    }

    /// Whether some call so far had other entries to choose from.
    pub fn had_choice(&self) -> bool {
        self.solved.keys().any(|it| it.written != it.enforced)
    }

    /// A 32-bit machine takes a 64-bit one's entries if it can, so that they need no `includes`.
    pub fn solve(&mut self, task: Task) -> Result<Choice, TooMany> {
        const MOST_KEPT: usize = 16;
        let wide = self.wide.entry(task.name).or_default();
        let solve = |task: &Task| {
            let is_wide = task.register == u64::MAX;
            if let Some(entries) = wide.iter().find(|it| !is_wide && task.is_met_by(it)) {
                return Ok(Choice {
                    entries: entries.clone(),
                    is_stricter: false,
                });
            }
            let choice = task.solve(self.aim)?;
            if is_wide && wide.len() < MOST_KEPT {
                wide.push(choice.entries.clone());
            }
            Ok(choice)
        };
        self.solved.entry(task).or_insert_with_key(solve).clone()
    }
}

#[derive(Clone)]
pub(super) struct Choice {
    pub entries: Vec<Entry>,
    /// Whether they deny some junk that the rules let through.
    pub is_stricter: bool,
}

impl Task {
    fn solve(&self, aim: Aim) -> Result<Choice, TooMany> {
        let choice = |rules, is_stricter| {
            disjoint::entries(rules, self.register, self.default).map(|entries| Choice {
                entries,
                is_stricter,
            })
        };
        let exact = choice(&self.enforced, false);
        let tested_whole = |index| {
            memberships(&self.enforced).any(|it| it.0.index == index && it.0.mask > LOW_HALF)
        };
        let narrowed = self.narrowed();
        if narrowed.is_empty() || exact.is_ok() && !narrowed.iter().any(|it| tested_whole(it.index))
        {
            return exact;
        }

        // On a narrower ABI, an entry for junk would lose the bits that make it so.
        let is_wide = |it: &Choice| it.entries.iter().any(Entry::is_wide);
        let suits = |it: &Choice| !self.serves_narrower || !is_wide(it);
        let mut choices = Vec::new();
        for subset in 0..1_u32 << narrowed.len() {
            let chosen = narrowed
                .iter()
                .zip(0..)
                .filter(|it| subset >> it.1 & 1 != 0);
            let rules = self.written_with(&Vec::from_iter(chosen.map(|it| *it.0)));
            if let Ok(comparison) = diff(&self.policy(&self.enforced), &self.policy(&rules))
                && comparison.nothing_looser
                && let Ok(entries) = disjoint::entries(&rules, self.register, self.default)
            {
                choices.push(Choice {
                    entries,
                    is_stricter: !comparison.equivalent,
                });
            }
        }
        choices.extend(exact.clone().ok().filter(suits));
        let cost = |it: &Choice| {
            let is_second_best = aim == Aim::Exact && it.is_stricter;
            (is_second_best, it.entries.len(), it.is_stricter)
        };
        choices.into_iter().min_by_key(cost).map_or(exact, Ok)
    }

    /// Whether entries that were made for wider registers say the same as the rules.
    fn is_met_by(&self, entries: &[Entry]) -> bool {
        let cut = |it: &Comparison| Condition::Compare {
            relation: it.relation,
            signed: false,
            left: Operand::Argument(Argument {
                index: it.index,
                width: Width::Bits64,
                signed: false,
                mask: it.mask & self.register,
            }),
            right: Operand::Constant(it.value & self.register),
        };
        let rule = |entry: &Entry| {
            let tests = entry.comparisons.iter().map(|it| Test::Other(cut(it)));
            (Test::All(tests.collect()), entry.action)
        };
        let written = self.policy(&entries.iter().map(rule).collect());
        !collide_in_low_halves(entries)
            && diff(&self.policy(&self.enforced), &written).is_ok_and(|it| it.equivalent)
    }

    /// The bits that the kernel reads of each argument of which the written rules compare more.
    fn narrowed(&self) -> Vec<Field> {
        if self.enforced == self.written {
            return Vec::new();
        }
        let fields = |rules| BTreeSet::from_iter(memberships(rules).map(|it| it.0));
        let (written, enforced) = (fields(&self.written), fields(&self.enforced));
        let narrow = |field: &Field| {
            let index = field.index;
            let mask = match self.read.get(usize::from(index)) {
                Some(&mask) if mask <= LOW_HALF => mask,
                // Its width depends on a command.
                _ if enforced.difference(&written).any(|it| it.index == index) => LOW_HALF,
                _ => return None,
            };
            (field.mask > mask).then_some(Field { index, mask })
        };
        Vec::from_iter(BTreeSet::from_iter(written.iter().filter_map(narrow)))
    }

    /// The written rules, with some arguments cut down to these bits.
    fn written_with(&self, kept: &[Field]) -> Rules {
        let narrow = |mut field: Field, values: &_| {
            if let Some(kept) = kept.iter().find(|it| it.index == field.index) {
                field.mask &= kept.mask;
            }
            Test::among(field, values)
        };
        let rules = self.written.iter();
        rules.map(|it| (it.0.substituted(&narrow), it.1)).collect()
    }

    fn policy(&self, rules: &Rules) -> Policy {
        let rule = |(test, action): &(Test, Action)| Rule {
            calls: vec![0..=0],
            condition: test.condition(),
            action: *action,
        };
        let (abi, rules) = (Abi::X86_64, rules.iter().map(rule).collect());
        Policy {
            sections: vec![Section { abi, rules }],
            default: self.default,
            foreign: self.default,
        }
    }
}

/// Whether some entry may meet a different one once the values lose their upper halves.
pub(super) fn collide_in_low_halves(entries: &[Entry]) -> bool {
    let low = |entry: &Entry| {
        let cut = |it: &Comparison| Comparison {
            mask: it.mask & 0xffff_ffff,
            value: it.value & 0xffff_ffff,
            ..*it
        };
        Entry {
            action: entry.action,
            comparisons: entry.comparisons.iter().map(cut).collect(),
        }
    };
    let exclude = |a: &Comparison, b: &Comparison| {
        (a.index, a.relation, b.relation) == (b.index, Relation::Eq, Relation::Eq)
            && (a.value ^ b.value) & a.mask & b.mask != 0
    };
    let collide = |a: &Entry, b: &Entry| {
        a != b
            && !a
                .comparisons
                .iter()
                .any(|a| b.comparisons.iter().any(|b| exclude(a, b)))
    };
    let halves: Vec<_> = entries.iter().map(low).collect();
    entries
        .iter()
        .filter(|it| it.is_wide())
        .map(low)
        .any(|wide| halves.iter().any(|other| collide(&wide, other)))
}
