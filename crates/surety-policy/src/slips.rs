//! Rules that cannot mean what their author thinks. Reading warns of them, and `lint` reports them.

use surety_core::{Abi, Action, Policy, Rule};

use crate::Origin;
use crate::tables::{self, siblings};

/// A rule, as far as it concerns one call on one ABI.
#[derive(Clone, Debug)]
pub(crate) struct Slip {
    pub kind: Kind,
    pub abi: Abi,
    pub call: &'static str,
    pub origin: Origin,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Kind {
    /// It denies a call that the ABI lacks. That matters only if this other does the call's work.
    Absent(Option<&'static str>),
    /// No ABI of the policy has any call that it denies.
    Empty,
    /// It tests this register of a call whose manual counts from 1.
    Miscounted(u8),
}

impl Slip {
    /// The slip, if it is one in the finished policy.
    pub fn confirmed(self, policy: &Policy) -> Option<Slip> {
        let Kind::Absent(_) = self.kind else {
            return Some(self);
        };
        let section = policy.sections.iter().find(|it| it.abi == self.abi)?;
        let actions = |number| {
            let names = move |it: &&Rule| it.calls.iter().any(|calls| calls.contains(&number));
            section.rules.iter().filter(names).map(|it| it.action)
        };
        let mut others = siblings(self.call, self.abi);
        others.retain(|it| it.of.is_whole() && !it.is_ring());
        // A denial of one of them shows that the author knows.
        if (others.iter().flat_map(|it| actions(it.call.number))).any(|it| !it.runs()) {
            return None;
        }
        let runs = |number| actions(number).next().unwrap_or(policy.default).runs();
        let other = others.iter().find(|it| runs(it.call.number))?;
        let kind = Kind::Absent(Some(other.call.name));
        Some(Slip { kind, ..self })
    }

    /// What is wrong, and what to do about it.
    pub fn words(&self) -> (String, String) {
        let Slip { abi, call, .. } = self;
        match self.kind {
            Kind::Absent(other) => {
                let other = other.expect("it has been confirmed");
                let what = format!(
                    "{abi} has no {call}, so that denial is empty, and {other} does its work"
                );
                (what, format!("deny {other} too"))
            }
            Kind::Empty => (
                format!("none of the policy's ABIs has {call}, so this denial is empty"),
                "cover an ABI that has it, or keep the rule to one with `on`".into(),
            ),
            Kind::Miscounted(index) => (
                format!(
                    "arg{index} is ambiguous for {call}: SCPL counts from 0, so what the manual calls arg{index} is arg{} here",
                    index - 1
                ),
                format!(
                    "write arg{}, or arg0 in place of `option` to show that you count from 0",
                    index - 1
                ),
            ),
        }
    }
}

/// Whether a rule with this action sets out to stop a call. `ENOSYS` only asks for another one.
pub(crate) fn is_denial(abi: Abi, action: Action) -> bool {
    !action.runs() && action != tables::not_implemented(abi)
}
