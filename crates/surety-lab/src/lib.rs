//! The kernel lab: builds Linux with Surety's features, and runs and tests it in QEMU.
//!
//! A [`Recipe`] builds a [`Kernel`], a [`Guest`] boots it, and a [`Suite`] runs its features'
//! tests there. Progress goes to standard error.

mod arch;
pub mod audit;
mod build;
mod cache;
mod config;
mod config_text;
pub mod cost;
mod feature;
mod files;
mod guest;
mod helper;
pub mod package;
mod packages;
mod patch;
mod pool;
mod programs;
mod progress;
pub mod resolve;
mod suite;
mod tap;
mod tool;

pub use arch::Arch;
pub use build::{Kernel, Recipe, debian_source};
pub use cache::Cache;
pub use feature::Feature;
pub use guest::{Fault, Guest, Input, Outcome, Sshd};
pub use patch::Changes;
pub use suite::{Report, Suite};
pub use tap::{Case, Verdict};
pub use tool::{Tool, quoted};
