//! Tests of the machine specifications, which no proof protects.
//!
//! [`explore`] finds encodings that a specification's decoder accepts, by mutating the examples in
//! `seeds/`. [`check_decoder`] has LLVM read them, and [`check_step`] runs them on random states
//! on both the specification and the processor. Every constructor that instructions are made of
//! must turn up, so a new form fails the tests until it has a seed.
//!
//! `SURETY_COSIM_SEED` chooses other random numbers.

mod aarch64;
mod arm;
mod encoding;
mod explore;
mod llvm;
mod machine;
mod narrow;
mod ppc;
mod specification;
mod state;
mod tool;
mod trial;
mod values;
mod x86;

pub use aarch64::AARCH64;
pub use arm::ARM;
pub use encoding::Encoding;
pub use explore::explore;
pub use llvm::{assemble, check_decoder};
pub use machine::Machine;
pub use ppc::PPC;
pub use trial::check_step;
pub use x86::{I386, X86_64};
