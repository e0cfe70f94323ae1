//! The formats that can be written, and the actions that each has.

use std::collections::BTreeMap;

use surety_core::elaborate::Cause;
use surety_core::{Abi, Action, Condition, Rule};

use super::inexpressible::Culprit;
use crate::tables::{MAX_ERRNO, not_implemented};
use crate::{Format, Resolved};

/// A format that can be written.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Target {
    /// Surety's own language.
    Scpl,
    /// A JSON profile for container runtimes.
    Oci,
    /// A `SeccompProfile` of the Security Profiles Operator.
    Kubernetes,
    /// A drop-in for a service.
    Systemd,
}

/// The calls that are to get one action, whatever their arguments and their ABI.
pub(super) type Edits = BTreeMap<Culprit, Action>;

impl Target {
    pub(super) const fn format(self) -> Format {
        match self {
            Target::Scpl => Format::Scpl,
            Target::Oci | Target::Kubernetes => Format::Oci,
            Target::Systemd => Format::Systemd,
        }
    }

    pub(super) const fn name(self) -> &'static str {
        match self {
            Target::Scpl => "SCPL",
            Target::Oci => "OCI",
            Target::Kubernetes => "a SeccompProfile",
            Target::Systemd => "a systemd drop-in",
        }
    }

    /// The action itself if a rule of this format can have it, or else one that is no looser.
    pub(super) fn nearest(self, abi: Abi, action: Action) -> Action {
        const EPERM: Action = Action::Errno(1);
        match (self, action) {
            (Target::Scpl, Action::Errno(number)) => Action::Errno(number.min(MAX_ERRNO)),
            (Target::Scpl, _) => action,
            (_, Action::Errno(MAX_ERRNO..)) | (Target::Kubernetes, Action::Errno(0)) => EPERM,
            (Target::Systemd, Action::KillThread | Action::Trap(_)) => Action::KillProcess,
            (Target::Systemd, Action::Notify | Action::Trace(_))
            | (Target::Kubernetes, Action::Trace(0)) => not_implemented(abi),
            (_, Action::Trap(_)) => Action::Trap(0),
            _ => action,
        }
    }

    /// Likewise for the default.
    pub(super) fn nearest_default(self, abi: Abi, action: Action) -> Action {
        match (self, self.nearest(abi, action)) {
            (Target::Kubernetes, Action::Errno(_) | Action::Trace(_) | Action::Notify)
            | (Target::Systemd, Action::Errno(0)) => Action::Errno(1),
            (Target::Oci, Action::Notify) => not_implemented(abi),
            (_, nearest) => nearest,
        }
    }

    /// Applies the edits, and replaces the actions that the format lacks.
    pub(super) fn tighten(self, resolved: &mut Resolved, edits: &Edits) {
        let policy = &mut resolved.policy;
        let first = policy.sections[0].abi;
        let (old, new) = (policy.default, self.nearest_default(first, policy.default));
        policy.default = new;
        let sources = resolved.origins.iter_mut().zip(&mut resolved.causes);
        for (section, (origins, causes)) in policy.sections.iter_mut().zip(sources) {
            for rule in &mut section.rules {
                let nearest = self.nearest(section.abi, rule.action);
                rule.action = if rule.action == old && !old.runs() {
                    new
                } else {
                    nearest
                };
            }
            for (culprit, &action) in edits {
                let Some(numbers) = culprit.on(section.abi) else {
                    continue;
                };
                let rule = Rule {
                    calls: vec![numbers],
                    condition: Condition::ALWAYS,
                    action,
                };
                section.rules.insert(0, rule);
                origins.insert(0, resolved.default_origin.clone());
                causes.insert(0, Cause::Written);
            }
        }
    }
}
