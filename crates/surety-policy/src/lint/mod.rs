//! Finds rules that do nothing, denials that can be got around, and denials that break programs.
//! `docs/guide/lint.md` lists the checks.
//!
//! The checks choose questions, and the core's diff answers them. Every example call is then put to
//! the specification.

mod arguments;
mod breakage;
mod check;
mod conditions;
mod dead;
mod detours;
mod escapes;
mod linter;
mod neighbours;
mod report;
mod route;
mod sarif;
mod silence;
mod solver;

use std::mem::take;

use surety_core::Condition;
use surety_core::elaborate::Cause;

use crate::multiplex::is_multiplexer;
use crate::normal::chains;
use crate::{Diagnostic, Format, Options, Resolved, Source, oci};
pub use check::Check;
use linter::Linter;
pub use report::{Finding, Report, Witness};
use report::{Note, Notes};
pub use silence::Silence;
use silence::Silences;
use solver::Solver;

/// Lints a policy that was read from `source` with `options`.
pub fn lint(
    resolved: &Resolved,
    source: &Source,
    options: &Options,
    silenced: &[Silence],
) -> Result<Report, Diagnostic> {
    let format = Format::of(source, options);
    let profile = (format == Format::Oci).then(|| oci::remarks(&source.decode()?, options));
    let profile = profile.transpose()?;
    let skipped = profile.iter().flat_map(|it| &it.skipped).map(|it| &it.0);
    let statements = (resolved.origins.iter().flatten().chain(skipped))
        .chain(resolved.slips.iter().map(|it| &it.origin))
        .chain([&resolved.default_origin])
        .chain(&resolved.foreign_origin);
    let silences = Silences::read(silenced, source, statements.map(|it| &it.location))?;
    let resolved = &without_safeguards(resolved);
    let mut all = Vec::new();
    for section in &resolved.policy.sections {
        all.extend(
            chains(section)
                .map_err(|error| Diagnostic::new(format!("{}: {error}", source.name)))?,
        );
    }
    all.sort_by_key(|chain| chain.abi);
    let linter = Linter {
        resolved,
        chains: all,
        profile,
        is_literal: options.literal || resolved.says_literal,
        solver: Solver::default(),
        notes: Notes::new(silences),
    };
    (resolved.slips.iter()).for_each(|slip| linter.notes.add(Note::of_slip(slip)));
    dead::check(&linter);
    arguments::check(&linter);
    detours::check(&linter);
    escapes::check(&linter);
    breakage::check(&linter);
    linter.notes.report(resolved)
}

/// The policy without what would make its author's rules look dead: the rules that close upper
/// halves, and those on a call with its arguments in memory, which gets one verdict from them all.
fn without_safeguards(resolved: &Resolved) -> Resolved {
    let mut plain = resolved.clone();
    let sections = plain.policy.sections.iter_mut();
    for ((section, origins), causes) in sections.zip(&mut plain.origins).zip(&mut plain.causes) {
        let mut decided = Vec::new();
        let all = take(&mut section.rules)
            .into_iter()
            .zip(take(origins))
            .zip(take(causes));
        for ((mut rule, origin), cause) in all.filter(|it| it.1 != Cause::Widths) {
            rule.calls.retain(|calls| !decided.contains(calls));
            if cause == Cause::Hidden && !is_multiplexer(section.abi, *rule.calls[0].start()) {
                rule.condition = Condition::ALWAYS;
                decided.extend_from_slice(&rule.calls);
            }
            section.rules.push(rule);
            origins.push(origin);
            causes.push(cause);
        }
    }
    plain
}
