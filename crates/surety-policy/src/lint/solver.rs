//! Puts questions about a call's arguments to the core, as a diff of two policies for one call.

use std::cell::{Cell, RefCell};
use std::collections::HashMap;

use surety_core::diff::{Direction, diff_within};
use surety_core::{Abi, Action, Condition, Policy, Rule, Section};

use crate::builder::comparisons;
use crate::elaborate::widths::registers;
use crate::tables;

/// The core's steps for a question, for each comparison in it and for a few more.
const STEPS: u64 = 2_000;
/// Comparisons in all the questions about a policy.
const MOST_COMPARISONS: usize = 500_000;

/// A set of arguments. The first case whose condition holds says whether they belong.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) struct Predicate {
    pub cases: Vec<(Condition, bool)>,
    pub otherwise: bool,
}

impl Predicate {
    pub const EVERYTHING: Predicate = Predicate {
        cases: Vec::new(),
        otherwise: true,
    };
    pub const NOTHING: Predicate = Predicate {
        cases: Vec::new(),
        otherwise: false,
    };

    pub fn any_of<'c>(conditions: impl IntoIterator<Item = &'c Condition>) -> Self {
        Predicate {
            cases: conditions
                .into_iter()
                .map(|it| (it.clone(), true))
                .collect(),
            otherwise: false,
        }
    }

    /// Leaves out whatever satisfies one of the conditions.
    pub fn without<'c>(mut self, conditions: impl IntoIterator<Item = &'c Condition>) -> Self {
        self.cases
            .splice(..0, conditions.into_iter().map(|it| (it.clone(), false)));
        self
    }

    /// Keeps only what satisfies the condition.
    pub fn given(self, condition: &Condition) -> Self {
        self.without([&Condition::Not(Box::new(condition.clone()))])
    }

    pub fn map(&self, mut change: impl FnMut(&Condition) -> Condition) -> Self {
        Predicate {
            cases: self.cases.iter().map(|it| (change(&it.0), it.1)).collect(),
            ..*self
        }
    }

    /// The registers that it reads.
    pub fn registers(&self) -> Vec<usize> {
        registers(&Condition::All(
            self.cases.iter().map(|it| it.0.clone()).collect(),
        ))
    }

    fn policy(&self, abi: Abi) -> Policy {
        let rule = |(condition, belongs): &(Condition, bool)| Rule {
            calls: vec![0..=0],
            condition: condition.clone(),
            action: if *belongs {
                Action::Allow
            } else {
                Action::KillProcess
            },
        };
        let last = (Condition::ALWAYS, self.otherwise);
        let rules = self.cases.iter().chain([&last]).map(rule).collect();
        Policy {
            sections: vec![Section { abi, rules }],
            default: Action::KillProcess,
            foreign: Action::KillProcess,
        }
    }
}

/// The budget ran out.
#[derive(Clone, Copy)]
pub(super) struct Unknown;

pub(super) type Answer<T> = Result<T, Unknown>;

type Question = (Abi, Predicate, Predicate);

#[derive(Default)]
pub(super) struct Solver {
    /// Most questions come up for many calls, and on every ABI.
    answers: RefCell<HashMap<Question, Answer<Option<[u64; 6]>>>>,
    spent: Cell<usize>,
}

impl Solver {
    /// Arguments that belong to `inside` and not to `outside`, unless it is proved that none do.
    pub fn find(
        &self,
        abi: Abi,
        inside: Predicate,
        outside: Predicate,
    ) -> Answer<Option<[u64; 6]>> {
        let cases = inside.cases.iter().chain(&outside.cases);
        let size: usize = cases.map(|it| comparisons(&it.0)).sum();
        // An ABI bears on a condition only by the width of its registers.
        let abi = if tables::register_bits(abi) == 32 {
            Abi::X86
        } else {
            Abi::X86_64
        };
        let mut answers = self.answers.borrow_mut();
        *answers
            .entry((abi, inside, outside))
            .or_insert_with_key(|(_, inside, outside)| {
                self.spend(size)?;
                let budget = STEPS * (size as u64 + 100);
                let diff = diff_within(budget, &inside.policy(abi), &outside.policy(abi))
                    .map_err(|_| Unknown)?;
                match diff
                    .changes
                    .iter()
                    .find(|change| change.direction == Direction::Stricter)
                {
                    Some(change) => Ok(Some(change.witness.arguments)),
                    None if diff.undecided.is_empty() => Ok(None),
                    None => {
                        // A question that takes all its steps is far dearer than its size says.
                        self.spend(budget as usize / 20)?;
                        Err(Unknown)
                    }
                }
            })
    }

    pub fn example(&self, abi: Abi, inside: Predicate) -> Answer<Option<[u64; 6]>> {
        self.find(abi, inside, Predicate::NOTHING)
    }

    fn spend(&self, comparisons: usize) -> Answer<()> {
        self.spent.set(self.spent.get() + comparisons);
        // A question without comparisons costs next to nothing.
        if comparisons > 0 && self.spent.get() > MOST_COMPARISONS {
            Err(Unknown)
        } else {
            Ok(())
        }
    }
}
