//! What reading a policy yields.

use surety_core::elaborate::Cause;
use surety_core::{
    Abi, CompileError, Filter, InstallFlags, Policy, Reason, compile_with_frequencies,
};

use crate::slips::Slip;
use crate::{Declared, Diagnostic, Frequencies, Origin, host};

/// A policy with every name resolved, and what the core has no use for.
#[derive(Clone, Debug)]
pub struct Resolved {
    /// The native ABI of the host that it was read on behalf of.
    pub host: Abi,
    /// The policy to compile.
    pub policy: Policy,
    /// `origins[s][r]` is where `policy.sections[s].rules[r]` came from.
    pub origins: Vec<Vec<Origin>>,
    /// `causes[s][r]` is how that rule follows from its origin.
    pub causes: Vec<Vec<Cause>>,
    /// Where the default action came from.
    pub default_origin: Origin,
    /// Where the action for foreign ABIs came from, if the policy gives one.
    pub foreign_origin: Option<Origin>,
    /// The flags to install the filter with.
    pub flags: InstallFlags,
    /// The socket of the agent that expects the notification descriptor, as the policy spells it.
    pub listener_path: Option<String>,
    /// What that agent is told, if anything.
    pub listener_metadata: Option<String>,
    /// Whether the file asks to be read as [`Options::literal`](crate::Options::literal) does.
    pub says_literal: bool,
    /// What is legal but probably not meant.
    pub warnings: Vec<Diagnostic>,
    /// The warnings that `lint` reports too.
    pub(crate) slips: Vec<Slip>,
    /// How often the policy says that each call is made, as Minijail's `@frequency` does.
    pub frequencies: Frequencies,
    /// The machines, capabilities and kernels that the file tells apart.
    pub declared: Declared,
    /// The commands of a systemd unit that run without the filter.
    pub unfiltered_commands: Vec<Origin>,
}

impl Resolved {
    /// The ABIs that the policy covers.
    pub fn abis(&self) -> Vec<Abi> {
        self.policy.sections.iter().map(|it| it.abi).collect()
    }

    /// The declared machine that makes calls of `abi`, by its native ABI, unless the host does.
    pub fn machine_for(&self, abi: Abi) -> Option<Abi> {
        let declared = self.declared.machine_of(self.host, abi);
        declared.filter(|_| !host::runs(self.host, abi))
    }

    /// The policy's first ABI, if it is for another kind of machine than the host.
    pub fn other_machine(&self) -> Option<Abi> {
        let mut abis = self.policy.sections.iter().map(|section| section.abi);
        let runs_here = abis.clone().any(|abi| host::runs(self.host, abi));
        abis.next().filter(|_| !runs_here)
    }

    /// The statement behind a decision. It is the default's for a foreign ABI that none speaks of.
    ///
    /// # Panics
    ///
    /// If the policy has no such rule.
    pub fn origin(&self, reason: Reason) -> &Origin {
        match reason {
            Reason::Rule { abi, position } => &self.origins[self.section(abi)][position],
            Reason::Default => &self.default_origin,
            Reason::Foreign => self.foreign_origin.as_ref().unwrap_or(&self.default_origin),
        }
    }

    /// How a rule follows from its statement.
    ///
    /// # Panics
    ///
    /// If the policy has no such rule.
    pub fn cause(&self, abi: Abi, position: usize) -> Cause {
        self.causes[self.section(abi)][position]
    }

    pub(crate) fn section(&self, abi: Abi) -> usize {
        let section = self.policy.sections.iter().position(|it| it.abi == abi);
        section.expect("a rule lies in a section")
    }

    /// Compiles the policy, with short paths for its frequent calls.
    pub fn compile(&self) -> Result<Filter, CompileError> {
        compile_with_frequencies(&self.policy, &self.frequencies.for_policy(&self.policy))
    }
}
