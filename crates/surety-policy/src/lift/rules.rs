//! The rules of a stack of filters, call by call.

use std::collections::{BTreeSet, HashMap};
use std::ops::RangeInclusive;
use std::rc::Rc;

use surety_core::{Abi, Action, Filter, Instruction, Rule, Section, Source};

use super::execute::{Caller, execute};
use super::graph::{Graph, Id, either};
use super::obstacle::Obstacle;
use crate::normal::Test;
use crate::tables::{self, X32_BIT};
use crate::verdict::action_of_result;

/// How many of an ABI's numbers are each tried. Above them, only the filters' constants are.
const TRIED_SINGLY: u32 = 1024;

/// What a call gets: the action of the first test that holds. The last always does.
pub(super) type Cases = Rc<[(Test, Action)]>;

/// An obstacle, and the filter that it lies in, counted from the newest.
pub(super) type Blocked = (usize, Obstacle);

pub(super) struct Lifter {
    /// The newest first.
    programs: Vec<Vec<Instruction>>,
    graph: Graph,
    /// By the node that each filter starts a call at.
    known: HashMap<Vec<Id>, Cases>,
}

impl Lifter {
    pub fn new(stack: &[Filter]) -> Self {
        let program = |filter: &Filter| filter.instructions().into_iter().flatten().collect();
        Lifter {
            programs: stack.iter().map(program).collect(),
            graph: Graph::default(),
            known: HashMap::new(),
        }
    }

    pub fn cases(&mut self, abi: Option<Abi>, number: u32) -> Result<Cases, Blocked> {
        let mut roots = Vec::new();
        for (place, program) in self.programs.iter().enumerate() {
            let root = execute(program, Caller { abi, number }, &mut self.graph);
            roots.push(root.map_err(|it| (place, it))?);
        }
        if let Some(cases) = self.known.get(&roots) {
            return Ok(cases.clone());
        }
        let mut outcomes = Vec::new();
        for (place, &root) in roots.iter().enumerate() {
            let mut own = self.graph.outcomes(root).map_err(|it| (place, it))?;
            own.sort_by_key(|it| precedence(it.1));
            own.last_mut().expect("a filter returns").0 = Test::ALWAYS;
            outcomes.extend(own);
        }
        // The strictest result wins, and of equals the newest.
        outcomes.sort_by_key(|it| precedence(it.1));
        let outcomes = outcomes
            .into_iter()
            .map(|it| (it.0, action_of_result(it.1)));
        let cases = joined(&Vec::from_iter(
            outcomes.chain([(Test::ALWAYS, Action::Allow)]),
        ));
        Ok(self.known.entry(roots).or_insert(cases).clone())
    }

    /// The cases of an ABI's numbers, in runs. The last run that SCPL can name takes in all above it.
    pub fn runs(&mut self, abi: Abi) -> Result<Vec<(RangeInclusive<u32>, Cases)>, Blocked> {
        let (first, last) = abi.numbers().into_inner();
        let mut starts = BTreeSet::from_iter(first..first + TRIED_SINGLY);
        let constants = self.programs.iter().flatten().filter_map(|it| match it {
            Instruction::Branch {
                source: Source::K(constant),
                ..
            } => Some(*constant),
            _ => None,
        });
        let edges = constants.chain(tables::calls(abi).iter().map(|it| it.number));
        starts.extend(edges.flat_map(|it| [it, it.wrapping_add(1)]));
        starts.retain(|it| (first..=last).contains(it) && it - first < X32_BIT - 1);

        let ends = starts.iter().skip(1).map(|it| it - 1);
        let mut runs = Vec::<(RangeInclusive<u32>, Cases)>::new();
        for (&start, end) in starts.iter().zip(ends.chain([last.min(u32::MAX - 1)])) {
            let cases = self.cases(Some(abi), start)?;
            let earlier = runs.pop_if(|it| it.1 == cases);
            runs.push((earlier.map_or(start, |it| *it.0.start())..=end, cases));
        }
        Ok(runs)
    }
}

/// Of two results, Linux takes the one for which this is lower.
const fn precedence(result: u32) -> i32 {
    result.cast_signed() >> 16
}

/// The cases up to the first that always holds, with one for each run of an action.
fn joined(cases: &[(Test, Action)]) -> Cases {
    let mut joined = Vec::new();
    for run in cases.chunk_by(|one, other| one.1 == other.1) {
        let test = either(run.iter().map(|it| it.0.clone()).collect());
        joined.push((test.clone(), run[0].1));
        if test == Test::ALWAYS {
            break;
        }
    }
    joined.retain(|it| it.0 != Test::NEVER);
    joined.into()
}

/// The rules for an ABI's runs, which say when a call does not get the default rather than when it
/// does.
pub(super) fn section(abi: Abi, runs: &[(RangeInclusive<u32>, Cases)], default: Action) -> Section {
    let mut rules = Vec::new();
    for (numbers, cases) in runs {
        let mut cases = cases.to_vec();
        if let [.., (test, action), (_, otherwise)] = &mut cases[..]
            && *action == default
        {
            (*test, *action) = (test.negated(), *otherwise);
            cases.pop();
        }
        cases.pop_if(|it| it.1 == default);
        rules.extend(cases.into_iter().map(|(test, action)| Rule {
            calls: vec![numbers.clone()],
            condition: test.condition(),
            action,
        }));
    }
    Section { abi, rules }
}
