//! Safe Rust interface to Surety's proved Lean core.
//!
//! Whatever decides runs in Lean: this crate only carries values across. Any thread may call it,
//! with any size of stack. It leaves no thread, descriptor or signal handler behind, and
//! [`catch_out_of_memory`] makes the core's lack of memory an error.
//!
//! ```
//! use surety_core::{Abi, Action, Call, Condition, Policy, Rule, Section, compile};
//!
//! let deny_ptrace = Rule {
//!     calls: vec![101..=101],
//!     condition: Condition::ALWAYS,
//!     action: Action::Errno(1),
//! };
//! let policy = Policy {
//!     sections: vec![Section { abi: Abi::X86_64, rules: vec![deny_ptrace] }],
//!     default: Action::Allow,
//!     foreign: Action::KillProcess,
//! };
//! let filter = compile(&policy)?;
//!
//! let ptrace = Call::new(Abi::X86_64, 101, [0; 6]);
//! let outcomes = filter.run_on_calls(&[ptrace])?;
//! assert_eq!(Action::from_code(outcomes[0].result), Some(Action::Errno(1)));
//! assert_eq!(policy.decide(ptrace)?.action, Action::Errno(1));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod abi;
mod codes;
mod compile;
mod decide;
mod decode;
pub mod diff;
pub mod elaborate;
mod encode;
mod filter;
mod flags;
pub mod hive;
pub mod inet_diag;
mod input;
mod instruction;
pub mod jit;
mod memory;
mod policy;
mod region;
mod rejection;
pub mod sat;
mod wire;

pub use abi::{Abi, ByteOrder};
pub use compile::{CallCost, CompileError, Frequency, compile, compile_with_frequencies};
pub use decide::{Decision, Reason};
pub use encode::{InvalidPolicy, MAX_CALL_RANGES, MAX_COMPARISONS, MAX_NESTING};
pub use filter::{Filter, Outcome, Record, Truncated};
pub use flags::InstallFlags;
pub use input::{Call, Packet};
pub use instruction::{AluOp, Comparison, Instruction, Register, Size, Source};
pub use memory::{OutOfMemory, catch_out_of_memory};
pub use policy::{Action, Argument, Condition, Operand, Policy, Relation, Rule, Section, Width};
pub use rejection::{Kind, MAX_INSTRUCTIONS, Rejection, Violation};
