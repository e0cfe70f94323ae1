//! Fits features into a user's config, and says what that costs.
//!
//! The tree's own Kconfig evaluates every config, on a scratch view of the patched tree. What a
//! feature needs and excludes is known only from its Kconfig entries.

mod comparison;
mod condition;
mod file;
mod fragment;
mod kconfig;
mod overlay;
mod program;
mod protections;
mod resolver;
mod search;
mod toolchain;

pub use comparison::{Cause, Change, Comparison, Loss};
pub use file::ConfigFile;
pub use fragment::Fragment;
pub(crate) use program::require_supported;
pub use resolver::{Resolution, Resolver, Verdict};
pub use search::Reason;
pub use toolchain::Toolchain;
