//! Compares two policies or stacks of filters on every call, by proved decision diagrams.
//!
//! ```
//! use surety_core::diff::{Direction, diff};
//! use surety_core::{Abi, Action, Condition, Policy, Rule, Section, compile};
//!
//! let policy = |rules| Policy {
//!     sections: vec![Section { abi: Abi::X86_64, rules }],
//!     default: Action::Allow,
//!     foreign: Action::KillProcess,
//! };
//! let strict = policy(vec![Rule {
//!     calls: vec![101..=101],
//!     condition: Condition::ALWAYS,
//!     action: Action::Errno(1),
//! }]);
//! assert!(diff(&strict, &compile(&strict)?)?.equivalent);
//!
//! let changes = diff(&strict, &policy(vec![]))?.changes;
//! assert_eq!((changes[0].witness.number, changes[0].direction), (101, Direction::Looser));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod region;
mod search;

use std::ops::Deref;
use std::slice;

use crate::runtime::Service;
use crate::wire::{Reply, Request};
use crate::{Action, Call, Filter, InvalidPolicy, Kind, Policy, Rejection, encode, sat};

pub use region::Region;
pub use search::Obstacle;
use search::{Evidence, Search};

/// The steps that [`diff`] may take. Each makes or visits about one node of a diagram.
pub const DEFAULT_BUDGET: u64 = 8_000_000;

/// One of the two things compared.
#[derive(Clone, Copy, Debug)]
pub enum Side<'a> {
    /// A policy, which need not fit in a filter.
    Policy(&'a Policy),
    /// A thread's filters, the newest first. Without any, every call is allowed.
    Stack(&'a [Filter]),
}

impl<'a> From<&'a Policy> for Side<'a> {
    fn from(policy: &'a Policy) -> Self {
        Side::Policy(policy)
    }
}

impl<'a> From<&'a Filter> for Side<'a> {
    fn from(filter: &'a Filter) -> Self {
        Side::Stack(slice::from_ref(filter))
    }
}

/// Why a side cannot be compared.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum InvalidSide {
    /// The core does not take the policy.
    #[error(transparent)]
    Policy(#[from] InvalidPolicy),
    /// Linux would not install a filter.
    #[error("Linux rejects this filter: {0}")]
    Filter(Rejection),
}

/// A side that cannot be compared.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum DiffError {
    /// The first.
    #[error("the old side: {0}")]
    Old(InvalidSide),
    /// The second.
    #[error("the new side: {0}")]
    New(InvalidSide),
}

/// How a new action compares with an old one. From the strictest, the order is: kill the process;
/// kill the thread; trap; an errno other than 0; `errno(0)`, notify and trace; log; allow.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Direction {
    /// It comes later, or is another of `errno(0)`, notify and the traces, each of which can
    /// succeed where the others did not.
    Looser,
    /// It comes earlier.
    Stricter,
    /// It is the same, or another trap, or another errno that is not 0.
    Neither,
}

/// What Linux does with one call under each side.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Verdicts {
    /// Under the old side.
    pub old: Action,
    /// Under the new.
    pub new: Action,
    /// How the two compare.
    pub direction: Direction,
}

/// Calls of a region that go from one action to another.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Change {
    /// Where the calls lie. It never spans two ABIs.
    pub region: Region,
    /// What Linux does with them under the old side.
    pub old: Action,
    /// What it does under the new.
    pub new: Action,
    /// How the two compare.
    pub direction: Direction,
    /// Whether every call of the region changes so, whatever its arguments.
    pub always: bool,
    /// One that does, with small arguments. The specification has been run on it.
    pub witness: Call,
    /// Whether [`Diff::settle`] found it. The same call may then change in other ways too.
    pub by_solver: bool,
}

/// What the core has proved of two sides. Only the core's reply makes one.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Proved {
    /// That Linux treats every call alike under both.
    pub equivalent: bool,
    /// That no call gets a looser action under the new side.
    pub nothing_looser: bool,
}

/// How two sides compare. The fields of [`Proved`] can be read through it, and cannot be set:
///
/// ```compile_fail,E0594
/// fn forge(diff: &mut surety_core::diff::Diff) {
///     diff.equivalent = true;
/// }
/// ```
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Diff {
    /// By rising architecture and number. Every call that the sides treat differently is part of
    /// one of these, unless it is `undecided` or the solver has found another change of it.
    pub changes: Vec<Change>,
    /// Where the budget ran out, or a filter computes more than masks.
    pub undecided: Vec<Region>,
    proved: Proved,
    /// The diagrams' budget, and what they left undecided with it.
    steps: u64,
    left_by_diagrams: Vec<Region>,
}

impl Deref for Diff {
    type Target = Proved;

    fn deref(&self) -> &Proved {
        &self.proved
    }
}

impl Diff {
    /// Asks the SAT solver about the undecided calls, with `budget` for each search, and takes the
    /// core's answer to the evidence. Whatever is found or proved is kept, even if a search fails.
    ///
    /// # Panics
    ///
    /// It may, if the sides are not those that were compared.
    pub fn settle(
        &mut self,
        old: Side<'_>,
        new: Side<'_>,
        budget: sat::Budget,
    ) -> Result<(), Obstacle> {
        if self.undecided.is_empty() {
            return Ok(());
        }
        let mut search = Search::new([old, new], &self.left_by_diagrams, budget)?;
        let outcome = search.run(self.changes.iter().all(|it| it.by_solver));
        if search.evidence.iter().all(Evidence::is_empty) {
            return outcome;
        }
        let mut request = Request::default();
        let sides = both(old, new).expect("the sides were compared");
        request.long(self.steps).append(&sides);
        request.with_circuit(search.gates).flat_from_here();
        search.evidence.iter().for_each(|it| it.write(&mut request));

        let mut reply = request.send(Service::Settle);
        let settled = Diff::read(self.steps, &mut reply);
        (self.proved, self.changes, self.undecided) =
            (settled.proved, settled.changes, settled.undecided);
        let mut solved = reply.list(|reply| Change::read(reply, true));
        solved.retain(|change| !self.changes.iter().any(|it| it.includes(change)));
        self.changes.extend(solved);
        self.changes.sort_by_key(|change| change.region.start());
        match outcome {
            Ok(()) if !self.undecided.is_empty() => Err(Obstacle::Solver(sat::Unknown::Refused)),
            outcome => outcome,
        }
    }

    fn read(steps: u64, reply: &mut Reply) -> Self {
        let proved = Proved {
            equivalent: reply.flag(),
            nothing_looser: reply.flag(),
        };
        let changes = reply.list(|reply| Change::read(reply, false));
        let undecided = reply.list(Region::read);
        Diff {
            changes,
            left_by_diagrams: undecided.clone(),
            undecided,
            proved,
            steps,
        }
    }
}

/// Compares two sides on every 64-byte input. Each is a `&Policy`, a `&Filter` or a [`Side`].
pub fn diff<'a>(old: impl Into<Side<'a>>, new: impl Into<Side<'a>>) -> Result<Diff, DiffError> {
    diff_within(DEFAULT_BUDGET, old, new)
}

/// Like [`diff`], in about `budget` steps.
pub fn diff_within<'a>(
    budget: u64,
    old: impl Into<Side<'a>>,
    new: impl Into<Side<'a>>,
) -> Result<Diff, DiffError> {
    let sides = both(old.into(), new.into())?;
    let mut reply = Request::default()
        .long(budget)
        .append(&sides)
        .send(Service::Diff);
    Ok(Diff::read(budget, &mut reply))
}

/// Runs the specification of both sides on each call.
pub fn verdicts(old: Side<'_>, new: Side<'_>, calls: &[Call]) -> Result<Vec<Verdicts>, DiffError> {
    let mut request = both(old, new)?;
    request.flat_from_here().length(calls.len());
    for call in calls {
        request.bytes(&call.to_bytes());
    }
    Ok(request.send(Service::DiffOnCalls).list(Verdicts::read))
}

fn both(old: Side<'_>, new: Side<'_>) -> Result<Request, DiffError> {
    let mut request = Request::default();
    old.write(&mut request).map_err(DiffError::Old)?;
    new.write(&mut request).map_err(DiffError::New)?;
    Ok(request)
}

impl Side<'_> {
    fn write(self, request: &mut Request) -> Result<(), InvalidSide> {
        match self {
            Side::Policy(policy) => {
                request.word(0).append(&encode::policy(policy)?);
            }
            Side::Stack(filters) => {
                request.word(1).length(filters.len());
                for filter in filters {
                    filter.check(Kind::Seccomp).map_err(InvalidSide::Filter)?;
                    request.bytes(&filter.to_bytes());
                }
            }
        }
        Ok(())
    }
}

impl Verdicts {
    fn read(reply: &mut Reply) -> Self {
        let mut action = || Action::from_code(reply.word()).expect("a verdict is an action");
        Verdicts {
            old: action(),
            new: action(),
            direction: match (reply.flag(), reply.flag()) {
                (true, _) => Direction::Looser,
                (_, true) => Direction::Stricter,
                _ => Direction::Neither,
            },
        }
    }
}

impl Change {
    fn includes(&self, other: &Change) -> bool {
        (self.old, self.new) == (other.old, other.new)
            && self.region.intersection(&other.region).as_ref() == Some(&other.region)
    }

    fn read(reply: &mut Reply, by_solver: bool) -> Self {
        let region = Region::read(reply);
        let verdicts = Verdicts::read(reply);
        Change {
            region,
            old: verdicts.old,
            new: verdicts.new,
            direction: verdicts.direction,
            always: reply.flag(),
            witness: Call {
                number: reply.word(),
                arch: reply.word(),
                instruction_pointer: reply.long(),
                arguments: [(); 6].map(|()| reply.long()),
            },
            by_solver,
        }
    }
}
