//! From the calls that a command makes to a policy that allows them. `docs/guide/learn.md` says what
//! is learned. Fill in a [`Plan`], and [run](Session::run) the [`Session`] that it opens,
//! or have it [read logs](Session::read).

mod allowlist;
mod base;
mod block;
mod console;
mod draft;
mod files;
mod generalise;
mod job;
mod kin;
mod lock;
mod logs;
mod merge;
mod narrow;
mod needs;
mod observations;
mod own;
mod rescue;
mod rules;
mod session;
mod signals;
mod topics;

pub use base::Base;
pub use console::Console;
pub use logs::Logs;
pub use needs::Runtime;
pub use session::{Plan, Session};
