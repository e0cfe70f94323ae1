//! What reading a policy yields.

use std::ops::BitOr;
use std::sync::Arc;

use surety_core::elaborate::Cause;
use surety_core::{Abi, CompileError, Filter, Policy, Reason, compile_with_frequencies};

use crate::{Declared, Diagnostic, Frequencies, HOST, Location, host};

/// A policy with every name resolved, and what the core has no use for.
#[derive(Clone, Debug)]
pub struct Resolved {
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
    /// What is legal but probably not meant.
    pub warnings: Vec<Diagnostic>,
    /// How often the policy says that each call is made, as Minijail's `@frequency` does.
    pub frequencies: Frequencies,
    /// The machines, capabilities and kernels that the file tells apart.
    pub declared: Declared,
    /// The commands of a systemd unit that run without the filter.
    pub unfiltered_commands: Vec<Origin>,
}

impl Resolved {
    /// The policy's first ABI, if it is for another kind of machine than this one.
    pub fn other_machine(&self) -> Option<Abi> {
        let mut abis = self.policy.sections.iter().map(|section| section.abi);
        let runs_here = abis.clone().any(|abi| host::runs(HOST, abi));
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

/// The statement or entry behind a rule.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Origin {
    /// Where it starts.
    pub location: Location,
    /// The rule on one line, shortened if long, and safe to print.
    pub text: Arc<str>,
}

/// Flags for `seccomp(SECCOMP_SET_MODE_FILTER, flags, filter)`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct InstallFlags(u32);

impl InstallFlags {
    /// Install on every thread of the process.
    pub const TSYNC: Self = Self(1);
    /// Log every action but allow.
    pub const LOG: Self = Self(2);
    /// Leave speculative store bypass unmitigated.
    pub const SPEC_ALLOW: Self = Self(4);
    /// Return a notification descriptor.
    pub const NEW_LISTENER: Self = Self(8);
    /// Report a thread that cannot be synchronised as `ESRCH`.
    pub const TSYNC_ESRCH: Self = Self(16);
    /// Ignore non-fatal signals once a notification is received. Linux wants a listener with it.
    pub const WAIT_KILLABLE_RECV: Self = Self(32);

    pub(crate) const NAMED: [(&str, Self); 6] = [
        ("SECCOMP_FILTER_FLAG_TSYNC", Self::TSYNC),
        ("SECCOMP_FILTER_FLAG_LOG", Self::LOG),
        ("SECCOMP_FILTER_FLAG_SPEC_ALLOW", Self::SPEC_ALLOW),
        ("SECCOMP_FILTER_FLAG_NEW_LISTENER", Self::NEW_LISTENER),
        ("SECCOMP_FILTER_FLAG_TSYNC_ESRCH", Self::TSYNC_ESRCH),
        (
            "SECCOMP_FILTER_FLAG_WAIT_KILLABLE_RECV",
            Self::WAIT_KILLABLE_RECV,
        ),
    ];

    /// The value that Linux takes.
    pub const fn bits(self) -> u32 {
        self.0
    }

    /// Whether every flag of `other` is set.
    pub const fn contains(self, other: Self) -> bool {
        self.0 & other.0 == other.0
    }

    /// Linux's names for the flags that are set.
    pub fn names(self) -> impl Iterator<Item = &'static str> {
        Self::NAMED
            .into_iter()
            .filter(move |&(_, flag)| self.contains(flag))
            .map(|(name, _)| name)
    }
}

impl BitOr for InstallFlags {
    type Output = Self;

    fn bitor(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }
}
