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

mod change;
mod claim;
mod diagrams;
mod search;
mod settle;
mod side;

pub use crate::region::Region;
pub use change::{Change, Direction, Verdicts, verdicts};
pub use claim::{Claim, Demand, Tested};
pub use diagrams::{DEFAULT_BUDGET, Diff, Proved, diff, diff_within};
pub use search::Obstacle;
pub use side::{DiffError, InvalidSide, Side};
