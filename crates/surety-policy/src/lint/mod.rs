//! Finds rules that do nothing, and denials that can be got around. `docs/lint.md` lists the checks.
//!
//! The checks choose questions, and the core's diff answers them. Every example call is then put to
//! the specification.

mod arguments;
mod check;
mod conditions;
mod dead;
mod detours;
mod neighbours;
mod report;
mod route;
mod siblings;
mod solver;

use std::mem::take;

use surety_core::elaborate::Cause;
use surety_core::{Abi, Action, Call, Condition, Policy, Reason, Rule, Section};

use crate::multiplex::is_multiplexer;
use crate::normal::{Chain, Link, chains};
use crate::{Diagnostic, Format, Options, Origin, Resolved, Source, oci, tables};
use report::{Note, Notes};
use solver::{Predicate, Solver};

pub use check::{Check, Silence};
pub use report::{Finding, Report, Witness};

/// Lints a policy that was read from `source` with `options`.
pub fn lint(
    resolved: &Resolved,
    source: &Source,
    options: &Options,
    silenced: &[Silence],
) -> Result<Report, Diagnostic> {
    let format = options.format.unwrap_or_else(|| Format::detect(source));
    let profile = (format == Format::Oci).then(|| oci::remarks(&source.decode()?, options));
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
        profile: profile.transpose()?,
        is_literal: options.literal,
        solver: Solver::default(),
        notes: Notes::new(silenced),
    };
    dead::check(&linter);
    arguments::check(&linter);
    detours::check(&linter);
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

struct Linter<'a> {
    resolved: &'a Resolved,
    /// By rising ABI and number.
    chains: Vec<Chain>,
    /// What more there is to know if the policy is an OCI profile, where order is not the author's.
    profile: Option<oci::Remarks>,
    /// Whether it is read as its own tool reads it, with the upper halves open.
    is_literal: bool,
    solver: Solver,
    notes: Notes<'a>,
}

/// A chain's call by name, else by number.
fn call_name(chain: &Chain) -> String {
    let number = chain.numbers.start() & !tables::X32_BIT;
    chain
        .call
        .map_or(format!("call {number}"), |call| call.name.to_owned())
}

impl<'a> Linter<'a> {
    fn default(&self) -> Action {
        self.resolved.policy.default
    }

    fn abis(&self) -> impl Iterator<Item = Abi> + use<'a> {
        self.resolved
            .policy
            .sections
            .iter()
            .map(|section| section.abi)
    }

    /// The links for a call; none if no rule names it.
    fn links(&self, abi: Abi, number: u32) -> &[Link] {
        let at = self
            .chains
            .partition_point(|it| (it.abi, *it.numbers.end()) < (abi, number));
        let chain = self
            .chains
            .get(at)
            .filter(|it| it.abi == abi && it.numbers.contains(&number));
        chain.map_or(&[], |chain| &chain.links)
    }

    fn condition(&self, abi: Abi, link: &Link) -> &'a Condition {
        &self.resolved.policy.sections[self.resolved.section(abi)].rules[link.position].condition
    }

    /// Whether the link carries the rules on a direct call to one whose arguments are hidden.
    fn is_extension(&self, chain: &Chain, link: &Link) -> bool {
        self.resolved.cause(chain.abi, link.position) == Cause::Hidden
    }

    fn origin(&self, abi: Abi, link: &Link) -> &'a Origin {
        self.resolved.origin(Reason::Rule {
            abi,
            position: link.position,
        })
    }

    /// The arguments for which the first of `links` to match, or else the default, is `wanted`.
    fn gives<'l>(
        &self,
        abi: Abi,
        links: impl IntoIterator<Item = &'l Link>,
        wanted: impl Fn(Action) -> bool,
    ) -> Predicate {
        let case = |link| (self.condition(abi, link).clone(), wanted(link.action));
        Predicate {
            cases: links.into_iter().map(case).collect(),
            otherwise: wanted(self.default()),
        }
    }

    /// What the specification says of a call under `links` alone, and the statement behind it.
    fn decide<'l>(
        &self,
        abi: Abi,
        number: u32,
        arguments: [u64; 6],
        links: impl IntoIterator<Item = &'l Link>,
    ) -> (Witness, &'a Origin) {
        let links = Vec::from_iter(links);
        let rule = |link: &&Link| Rule {
            calls: vec![number..=number],
            condition: self.condition(abi, link).clone(),
            action: link.action,
        };
        let sections = vec![Section {
            abi,
            rules: links.iter().map(rule).collect(),
        }];
        let policy = Policy {
            sections,
            ..self.resolved.policy
        };
        let call = Call::new(abi, number, arguments);
        let decision = policy
            .decide(call)
            .expect("part of a policy is within the limits");
        let origin = match decision.reason {
            Reason::Rule { position, .. } => self.origin(abi, links[position]),
            other => self.resolved.origin(other),
        };
        (
            Witness {
                abi,
                call,
                action: decision.action,
            },
            origin,
        )
    }

    /// Owns up to a question about a chain that the core left open.
    fn give_up(&self, chain: &Chain) {
        let origin = self.origin(chain.abi, &chain.links[0]);
        let message = "the rules on {calls} are too intricate to check in full";
        let fix = "simplify their conditions, or review them by eye";
        self.notes
            .add(Note::new(Check::Unchecked, origin, chain, message, fix));
    }
}
