//! Watching other processes with ptrace.

mod attach;
pub mod clone3;
mod describe;
mod follower;
mod relay;
mod restart;
pub mod signal;
mod status;
mod tested;
mod tracee;

pub use attach::{spawn_followed, start_tracer};
pub use describe::Described;
pub use follower::{Event, Follower};
pub use restart::{Rewound, avoid_restart_call};
pub use status::ProcessStatus;
pub use tested::{TestedBits, only_bits};
pub use tracee::{Change, Tracee};
