//! The text that a new policy starts from.

use std::fs;
use std::path::Path;

use miette::{Result, bail, ensure, miette};
use surety_core::diff::diff;
use surety_core::elaborate::Cause;
use surety_core::{Action, Policy};
use surety_policy::{Resolved, format_action, write_scpl};

use super::merge::Draft;
use crate::input::{Content, ReadOptions};
use crate::messages;

/// An action that no base is expected to use.
const PLACEHOLDER: Action = Action::Trace(0xbaee);

/// A policy for a program, with nothing learned yet.
pub fn new_policy(program: &str) -> String {
    format!(
        "# A policy for {program}, from the calls that it was seen to make.\ndefault errno(EPERM)\n"
    )
}

/// The policy at `base` as SCPL, for a file at `path`.
pub fn copy_of(base: &Path, reading: &ReadOptions, path: &Path) -> Result<String> {
    let input = reading.read(base)?;
    let name = &input.name;
    let Content::Policy(resolved) = &input.content else {
        bail!("{name} is a compiled filter, and a base must be a policy");
    };
    let policy = &with_default(resolved, resolved.policy.default, reading);

    // SCPL keeps its comments, if it means the same in the new place.
    if base.is_file()
        && let Ok(text) = fs::read_to_string(base)
        && (Draft { path, text: &text }.read([])).is_ok_and(|copy| copy.policy == *policy)
    {
        return Ok(text);
    }

    // The writer leaves out a denial that the default would give too, and then it could be learned.
    let distinct = with_default(resolved, PLACEHOLDER, reading);
    let rules = write_scpl(&distinct).map_err(|error| miette!("{name}: {error}"))?;
    let rules = rules.replace(&format_action(PLACEHOLDER), &format_action(policy.default));
    let text = format!("# From {name}.\n{rules}");

    let abis = policy.sections.iter().map(|it| it.abi);
    let copy = Draft { path, text: &text }.read_as(abis, reading.literal)?;
    ensure!(
        diff(policy, &copy.policy).is_ok_and(|it| it.equivalent),
        "{name}: cannot prove that its translation to SCPL means the same"
    );
    for flag in resolved.flags.names() {
        messages::warn(format!("{name}: SCPL has no place for {flag}"));
    }
    Ok(text)
}

/// The policy, with this action for all that it leaves to its default. That includes calls newer than
/// a profile: as a rule of the author's, their `ENOSYS` would keep them from being learned.
fn with_default(resolved: &Resolved, default: Action, reading: &ReadOptions) -> Policy {
    let mut policy = Policy {
        default,
        ..resolved.policy.clone()
    };
    let rules = policy.sections.iter_mut().flat_map(|it| &mut it.rules);
    let sources = (resolved.origins.iter().flatten()).zip(resolved.causes.iter().flatten());
    for (rule, (origin, cause)) in rules.zip(sources) {
        let is_left = match cause {
            Cause::Newer => !reading.enosys_newer,
            _ => *origin == resolved.default_origin && rule.action == resolved.policy.default,
        };
        if is_left {
            rule.action = default;
        }
    }
    policy
}
