//! The settings that a file speaks of, beyond the one that it is read for.

use surety_core::Abi;

use crate::{Capability, KernelVersion};

/// What a policy's meaning depends on, whatever the options that it was read with.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Declared {
    /// For each machine that the file speaks of, the ABIs that it covers there. Empty if it names
    /// none, and so serves whichever machine reads it.
    pub machines: Vec<Vec<Abi>>,
    /// The capabilities that some rule asks about, sorted.
    pub capabilities: Vec<Capability>,
    /// The kernel versions at which some rule starts or stops applying, rising.
    pub kernels: Vec<KernelVersion>,
}
