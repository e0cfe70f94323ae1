//! Answers `ENOSYS` for calls newer than a policy, so that libc falls back to older ones.

use surety_core::{Abi, Action, Condition, Rule};

use crate::Origin;
use crate::tables::X32_BIT;

pub(crate) const ENOSYS: u16 = 38;

/// The rule for the numbers above `highest`, the highest call that the policy names on `abi`.
///
/// As in runc, x32's calls from 512 and arm's private calls count like any other, so naming one
/// puts the boundary above every ordinary call.
pub(crate) fn rule(
    abi: Abi,
    highest: Option<u32>,
    default: Action,
    default_origin: &Origin,
) -> Option<(Rule, Origin)> {
    if matches!(default, Action::Allow | Action::Log | Action::Trace(_)) {
        return None;
    }
    // Call −1 always gets the default. x86-64's section never sees a number with x32's bit.
    let calls = highest?.checked_add(1)?..=u32::MAX - 1;
    let above = highest? & if abi == Abi::X32 { !X32_BIT } else { u32::MAX };
    let text = format!("errno(ENOSYS) for calls above {above}, by --enosys-newer");
    let origin = Origin {
        location: default_origin.location.clone(),
        text: text.into(),
    };
    Some((
        Rule {
            calls: vec![calls],
            condition: Condition::ALWAYS,
            action: Action::Errno(ENOSYS),
        },
        origin,
    ))
}
