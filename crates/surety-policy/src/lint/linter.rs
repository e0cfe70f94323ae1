//! What the checks share: the policy by call, and ways to ask the core about it.

use surety_core::elaborate::Cause;
use surety_core::{Abi, Action, Call, Condition, Policy, Reason, Rule, Section};

use super::report::{Note, Notes};
use super::solver::{Predicate, Solver};
use super::{Check, Witness};
use crate::normal::{Chain, Link};
use crate::{Origin, Resolved, oci};

pub(super) struct Linter<'a> {
    pub resolved: &'a Resolved,
    /// By rising ABI and number.
    pub chains: Vec<Chain>,
    /// What more there is to know if the policy is an OCI profile, where order is not the author's.
    pub profile: Option<oci::Remarks>,
    /// Whether it is read as its own tool reads it, with the upper halves open.
    pub is_literal: bool,
    pub solver: Solver,
    pub notes: Notes,
}

impl<'a> Linter<'a> {
    pub fn default(&self) -> Action {
        self.resolved.policy.default
    }

    pub fn abis(&self) -> impl Iterator<Item = Abi> + use<'a> {
        self.resolved
            .policy
            .sections
            .iter()
            .map(|section| section.abi)
    }

    /// The links for a call; none if no rule names it.
    pub fn links(&self, abi: Abi, number: u32) -> &[Link] {
        let at = self
            .chains
            .partition_point(|it| (it.abi, *it.numbers.end()) < (abi, number));
        let chain = self
            .chains
            .get(at)
            .filter(|it| it.abi == abi && it.numbers.contains(&number));
        chain.map_or(&[], |chain| &chain.links)
    }

    pub fn condition(&self, abi: Abi, link: &Link) -> &'a Condition {
        &self.resolved.policy.sections[self.resolved.section(abi)].rules[link.position].condition
    }

    /// Whether the link carries the rules on a direct call to one whose arguments are hidden.
    pub fn is_extension(&self, chain: &Chain, link: &Link) -> bool {
        self.resolved.cause(chain.abi, link.position) == Cause::Hidden
    }

    pub fn origin(&self, abi: Abi, link: &Link) -> &'a Origin {
        self.resolved.origin(Reason::Rule {
            abi,
            position: link.position,
        })
    }

    /// Whether the link's rule reaches the call only through an open range, such as `467..`.
    pub fn is_catch_all(&self, chain: &Chain, link: &Link) -> bool {
        let sections = &self.resolved.policy.sections;
        let section = sections.iter().find(|it| it.abi == chain.abi);
        let rule = &section.expect("a chain comes from a section").rules[link.position];
        let mut ranges = rule
            .calls
            .iter()
            .filter(|it| chain.call.is_some_and(|call| it.contains(&call.number)));
        ranges.all(|it| it.end() - it.start() > u16::MAX.into())
    }

    /// The arguments for which the first of `links` to match, or else the default, is `wanted`.
    pub fn gives<'l>(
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
    pub fn decide<'l>(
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
    pub fn give_up(&self, chain: &Chain) {
        let origin = self.origin(chain.abi, &chain.links[0]);
        let message = "the rules on {calls} are too intricate to check in full";
        let fix = "simplify their conditions, or review them by eye";
        self.notes
            .add(Note::new(Check::Unchecked, origin, chain, message, fix));
    }
}
