//! `learn`: from the calls that a command makes to a policy that allows them.

mod base;
mod block;
mod files;
mod generalise;
mod job;
mod lock;
mod merge;
mod narrow;
mod observations;
mod permits;
mod rescue;
mod session;
mod signals;
mod spare;
mod topics;

pub use base::{copy_of, new_policy};
pub use files::{Destination, FrequencyFile};
pub use observations::Observations;
pub use session::Session;
