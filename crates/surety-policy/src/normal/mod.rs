//! A policy rearranged by call, with its conditions as sets of values, for writing and linting.
//!
//! Nothing here is trusted: the core checks whatever is concluded from it.

mod chain;
mod test;
mod values;

pub(crate) use chain::{Chain, Link, TooLarge, chains, chains_by, take_open_end};
pub(crate) use test::{Field, Test, bits_of};
pub(crate) use values::Values;
