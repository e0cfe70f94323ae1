//! The text that a new policy starts from.

use std::fs;
use std::path::Path;

use miette::{Result, bail, ensure, miette};
use surety_core::diff::diff;
use surety_core::elaborate::Cause;
use surety_core::{Abi, Action, Policy};
use surety_policy::{Content, Input, Options, Resolved, format_action, write_scpl};

use super::Console;
use super::draft::Draft;

/// An action that no base is expected to use.
const PLACEHOLDER: Action = Action::Trace(0xbaee);

/// A policy for a program, with nothing learned yet.
pub fn new_policy(program: &str) -> String {
    format!(
        "# A policy for {program}, from the calls that it was seen to make.\ndefault errno(EPERM)\n"
    )
}

/// A policy in any format, for a new one to start from.
#[derive(Clone, Copy)]
pub struct Base<'a> {
    /// Its file.
    pub path: &'a Path,
    /// The options that it was read with.
    pub options: &'a Options,
    /// What they gave.
    pub input: &'a Input,
}

/// The base as SCPL, for a file at `path`.
pub fn copy_of(base: Base, path: &Path, console: &dyn Console) -> Result<String> {
    let Base { input, options, .. } = base;
    let name = &input.name;
    let Content::Policy(resolved) = &input.content else {
        bail!("{name} is a compiled filter, and a base must be a policy");
    };
    let policy = &with_default(resolved, resolved.policy.default, options);

    // SCPL keeps its comments, if it means the same in the new place.
    if base.path.is_file()
        && let Ok(text) = fs::read_to_string(base.path)
        && (Draft { path, text: &text }.read([])).is_ok_and(|copy| copy.policy == *policy)
    {
        return Ok(text);
    }

    // The writer leaves out a denial that the default would give too, and then it could be learned.
    let distinct = with_default(resolved, PLACEHOLDER, options);
    let rules = write_scpl(&distinct, resolved).map_err(|error| miette!("{name}: {error}"))?;
    let [placeholder, default] =
        [PLACEHOLDER, policy.default].map(|it| format_action(Abi::HOST, it));
    let rules = rules.replace(&placeholder, &default);
    let text = format!("# From {name}.\n{rules}");

    let abis = policy.sections.iter().map(|it| it.abi);
    let copy = Draft { path, text: &text }.read_as(abis, options.literal)?;
    ensure!(
        diff(policy, &copy.policy).is_ok_and(|it| it.equivalent),
        "{name}: cannot prove that its translation to SCPL means the same"
    );
    for flag in (resolved.flags.names()).filter(|it| !copy.flags.names().any(|kept| kept == *it)) {
        console.warn(&format!("{name}: SCPL has no place for {flag}"));
    }
    Ok(text)
}

/// The policy, with this action for all that it leaves to its default. That includes calls newer than
/// a profile: as a rule of the author's, their `ENOSYS` would keep them from being learned.
fn with_default(resolved: &Resolved, default: Action, options: &Options) -> Policy {
    let mut policy = Policy {
        default,
        ..resolved.policy.clone()
    };
    let rules = policy.sections.iter_mut().flat_map(|it| &mut it.rules);
    let sources = (resolved.origins.iter().flatten()).zip(resolved.causes.iter().flatten());
    for (rule, (origin, cause)) in rules.zip(sources) {
        let is_left = match cause {
            Cause::Newer => !options.enosys_newer,
            _ => *origin == resolved.default_origin && rule.action == resolved.policy.default,
        };
        if is_left {
            rule.action = default;
        }
    }
    policy
}
