//! The settings that a file speaks of, beyond the one that it is read for.

use surety_core::{Abi, Action, Condition};

use crate::guard::Guard;
use crate::per_abi::PerAbi;
use crate::{Capability, KernelVersion, host};

/// What a policy's meaning depends on, whatever the options that it was read with.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Declared {
    /// For each machine that the file speaks of, the ABIs that it covers there. Empty if it names
    /// none, and so serves whichever machine reads it.
    pub machines: Vec<Vec<Abi>>,
    /// The native ABIs of the machines that some rule singles out, sorted.
    pub natives: Vec<Abi>,
    /// The capabilities that some rule asks about, sorted.
    pub capabilities: Vec<Capability>,
    /// The kernel versions at which some rule starts or stops applying, rising.
    pub kernels: Vec<KernelVersion>,
    /// Which rules hang on which conditions. Without it, any call may hang on any of them.
    pub outline: Option<Outline>,
}

/// An OCI profile before any setting has chosen among its entries.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Outline {
    pub(crate) clauses: Vec<Clause>,
    /// The default's error by Podman's name for it, if its number depends on the machine.
    pub(crate) default_errno: Option<String>,
    /// Whether the Security Profiles Operator is told not to install it.
    pub is_disabled: bool,
}

/// One entry of a profile.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Clause {
    pub calls: Vec<String>,
    pub action: PerAbi<Action>,
    /// With whole registers.
    pub condition: Condition,
    /// The machines that it is kept to, if any, by the names that `arches` uses.
    pub only_on: Vec<String>,
    pub not_on: Vec<String>,
    pub guard: Guard,
}

impl Clause {
    pub fn applies_on(&self, machine: &str) -> bool {
        let lists = |names: &[String]| names.iter().any(|name| name == machine);
        (self.only_on.is_empty() || lists(&self.only_on)) && !lists(&self.not_on)
    }
}

impl Declared {
    /// Sorts ABIs into [`Self::machines`]: each joins the widest of them that can run it.
    pub(crate) fn by_machine(host: Abi, abis: &[Abi]) -> Vec<Vec<Abi>> {
        let mut machines: Vec<Vec<Abi>> = Vec::new();
        for abi in Abi::ALL.into_iter().filter(|abi| abis.contains(abi)) {
            let native = host::native_for(host, abi, &Abi::ALL);
            match machines.last_mut() {
                Some(last) if host::runs(native, last[0]) => last.push(abi),
                _ => machines.push(vec![abi]),
            }
        }
        machines
    }

    /// The native ABI of each machine that the file speaks of, sorted, but `host` first. A
    /// file that lists no ABIs is for the host too.
    pub(crate) fn native_abis(&self, host: Abi) -> Vec<Abi> {
        let listed = self.machines.iter().map(|abis| host::native_of(host, abis));
        let mut natives = Vec::from_iter(listed.chain(self.natives.iter().copied()));
        natives.extend(self.machines.is_empty().then_some(host));
        host::sort(host, &mut natives);
        natives
    }

    /// The declared machine on which calls of `abi` are made, by its native ABI.
    pub(crate) fn machine_of(&self, host: Abi, abi: Abi) -> Option<Abi> {
        let listed = self.machines.iter().find(|abis| abis.contains(&abi));
        let listed = listed.map(|abis| host::native_of(host, abis));
        listed.or_else(|| self.natives.contains(&abi).then_some(abi))
    }
}
