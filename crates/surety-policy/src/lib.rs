//! Reads system call policies in any format, and compiles, evaluates, compares, lints and converts
//! them. Nothing here prints, exits or touches a signal: errors and warnings are [`Diagnostic`]s.
//!
//! | To | Use |
//! |---|---|
//! | Read a policy, for this machine or another | [`read`], with a [`Source`] and [`Options`] |
//! | Read a policy or a compiled filter alike | [`Input::read`] |
//! | Compile | [`Resolved::compile`], or [`Input::seccomp_filter`] |
//! | Learn what one call gets, and why | [`Input::verdict`] |
//! | Compare | [`diff`] |
//! | Prove what some calls get | [`claims`] |
//! | Write another format, with a proof | [`Conversion`] |
//! | Turn filters into a policy, with a proof | [`Lifted`] |
//! | Read the calls in a log | [`log`] |
//! | Write a filter as C, Rust or assembly | [`embed`], [`listing`] |
//!
//! ```
//! use surety_core::{Abi, Action};
//! use surety_policy::{Options, Source, read};
//!
//! let source = Source::new("tiny.scpl", "default kill_process\nallow read, write\n");
//! let options = Options { abis: vec![Abi::Aarch64], ..Options::default() };
//! let resolved = read(&source, &options)?;
//! assert_eq!(resolved.policy.default, Action::KillProcess);
//! assert_eq!(resolved.policy.sections[0].rules[0].calls, [63..=63, 64..=64]);
//! assert_eq!(resolved.origins[0][0].location.line, 2);
//! # Ok::<(), surety_policy::Diagnostic>(())
//! ```

mod agent;
mod builder;
mod call_text;
mod capability;
pub mod claims;
pub mod compiled;
mod cursor;
mod declared;
mod detect;
mod diagnostic;
pub mod diff;
mod document;
mod elaborate;
pub mod embed;
mod format;
mod frequency;
mod guard;
mod host;
mod include;
mod input;
mod kafel;
pub mod libseccomp;
mod lift;
pub mod limits;
pub mod lint;
pub mod listing;
pub mod log;
mod minijail;
mod multiplex;
mod normal;
mod nsjail;
mod oci;
mod one_abi;
mod opened;
mod options;
mod origin;
mod per_abi;
mod program;
mod read;
mod resolved;
mod scpl;
mod seccompiler;
pub mod settings;
mod slips;
mod source;
mod suggest;
mod systemd;
pub mod tables;
mod text;
mod unsupported;
mod verdict;
pub mod wording;
mod write;

pub use call_text::CallText;
pub use capability::Capability;
pub use declared::{Declared, Outline};
pub use diagnostic::{Diagnostic, Location, is_unprintable, printable};
pub use format::Format;
pub use frequency::Frequencies;
pub use host::{Host, KernelVersion, parse_abi, runs};
pub use input::{Content, Input};
pub use lift::Lifted;
pub use multiplex::can_call;
pub use oci::DOCKER_CAPABILITIES;
pub use opened::files_opened_by;
pub use options::{Lookup, Options};
pub use origin::Origin;
pub use program::{Objection, Program};
pub use read::read;
pub use resolved::Resolved;
pub use scpl::{format_action, parse_constant};
pub use source::Source;
pub use suggest::nearest;
pub use verdict::{Cause, Verdict, call_to_json};
pub use write::{Conversion, Converted, Failure, Inexpressible, Refusal, Target, write_scpl};
