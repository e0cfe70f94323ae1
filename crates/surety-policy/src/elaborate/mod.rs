//! Turns the rules as a file gives them into the policy that is enforced.

pub(crate) mod newer;
pub(crate) mod widths;
