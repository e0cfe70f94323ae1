//! Writes a policy as text, and has the core prove that the text means the same.

mod calls;
mod compare;
mod condition;
mod convert;
mod disjoint;
mod entries;
mod halves;
mod inexpressible;
mod json;
mod kubernetes;
mod libseccomp;
mod multiplexers;
mod oci;
mod original;
mod proof;
mod scpl;
mod selectors;
mod stricter;
mod systemd;
mod target;
mod wrap;

pub use convert::Converted;
pub(crate) use convert::commented;
pub use inexpressible::Inexpressible;
pub use original::{Conversion, Failure, Refusal};
pub(crate) use scpl::write_lifted;
pub use scpl::write_scpl;
pub use target::Target;
