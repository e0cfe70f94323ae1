//! The entries of each call, on one machine and in one setting.
//!
//! A profile has one list of entries for all of a machine's ABIs, so each call's are taken from the
//! widest ABI that has it. The proof shows whether that suits the others.

use std::collections::{BTreeMap, BTreeSet};

use surety_core::{Abi, Action, Policy, Reason};

use super::disjoint::{Entry, Rules, TooMany};
use super::halves::{Solver, Task, collide_in_low_halves};
use super::libseccomp::action_name;
use super::{Inexpressible, multiplexers};
use crate::multiplex::{MULTIPLEXERS, is_multiplexer, reaching};
use crate::normal::{Chain, Link, Test, chains, take_open_end};
use crate::oci::compared_bits;
use crate::{format_action, tables};

/// What runc answers above the highest call that a profile names.
pub(super) const NEWER: Action = Action::Errno(38);

/// Whether runc's answer to newer calls is not this default.
pub(super) fn has_boundary(default: Action) -> bool {
    !default.runs() && !matches!(default, NEWER | Action::Trace(_))
}

#[derive(Default)]
pub(super) struct Calls {
    /// With a rule to blame for each call's.
    pub entries: BTreeMap<&'static str, (Reason, Vec<Entry>)>,
    /// The calls whose entries deny some junk that the policy lets through.
    pub stricter: BTreeSet<&'static str>,
    /// The calls that a profile must name, so that runc's answer to newer calls starts above them.
    pub boundaries: BTreeSet<&'static str>,
    /// Whether the policy answers so on some ABI.
    pub answers_newer: bool,
}

impl Calls {
    /// The entries for a policy, which was `written` as the other before it was elaborated.
    pub fn new(
        policy: &Policy,
        written: &Policy,
        solver: &mut Solver,
    ) -> Result<Calls, Inexpressible> {
        let abis = Vec::from_iter(policy.sections.iter().map(|section| section.abi));
        let (default, mut calls) = (policy.default, Calls::default());
        let mut of_x86 = None;
        for (section, written) in policy.sections.iter().zip(&written.sections) {
            let (mut chains, written) = (chains(section)?, chains(written)?);
            let mut boundary = u32::MAX;
            match take_open_end(&mut chains) {
                Some(end) if end.links[0].action == NEWER && has_boundary(default) => {
                    boundary = end.numbers.start().wrapping_sub(1);
                    let call = tables::call_by_number(section.abi, boundary);
                    calls.boundaries.extend(call.map(|it| it.name));
                    calls.answers_newer = true;
                }
                end => chains.extend(end),
            }
            for chain in &chains {
                if !is_multiplexer(chain.abi, *chain.numbers.start()) {
                    let at = written
                        .binary_search_by_key(&chain.numbers.start(), |it| it.numbers.start());
                    let written = at.map_or(chain, |at| &written[at]);
                    calls.add(chain, written, (&abis, default), solver)?;
                }
            }
            if section.abi == Abi::X86 {
                of_x86 = Some((chains, boundary));
            }
        }
        if let Some((chains, boundary)) = of_x86 {
            for multiplexer in MULTIPLEXERS.iter().filter(|it| it.number <= boundary) {
                let chain = (chains.iter()).find(|it| *it.numbers.start() == multiplexer.number);
                multiplexers::add(multiplexer, chain, (&abis, default), &mut calls)?;
            }
        }
        Ok(calls)
    }

    fn add(
        &mut self,
        chain: &Chain,
        written: &Chain,
        (abis, default): (&[Abi], Action),
        solver: &mut Solver,
    ) -> Result<(), Inexpressible> {
        let links = chain.tidy(default);
        let Some(culprit) = links.first().map(|link| chain.reason(link)) else {
            return Ok(());
        };
        let Some(call) = chain.call else {
            let cause = match chain.numbers.start() & !tables::X32_BIT {
                low if chain.is_open() => format!("{}'s calls from {low} up have", chain.abi),
                number => format!("{}'s call {number} has", chain.abi),
            };
            let cause = format!("an OCI profile names its calls, and {cause} no name");
            return Err(Inexpressible::new(culprit, cause));
        };
        let name = call.name;
        let owners =
            || (abis.iter().copied()).filter(|&it| tables::call_by_name(it, name).is_some());
        if owners().rev().max_by_key(|&abi| compared_bits(abi)) != Some(chain.abi) {
            return Ok(());
        }
        let narrower = owners().find(|&abi| compared_bits(abi) < compared_bits(chain.abi));
        let enforced = rules(chain, &links)?;
        let task = Task {
            name,
            read: call.parameters.iter().map(|it| it.mask()).collect(),
            written: rules(written, &written.tidy(default)).unwrap_or_else(|_| enforced.clone()),
            enforced,
            register: compared_bits(chain.abi),
            serves_narrower: narrower.is_some(),
            default,
        };
        let is_narrowed = task.written != task.enforced;
        let choice = solver.solve(task).map_err(|TooMany| match is_narrowed {
            true => too_many(culprit).with_help(
                "--literal compares whole registers in fewer entries, but then bits that the kernel ignores can evade a denial",
            ),
            false => too_many(culprit),
        })?;
        if name == "write" && choice.entries.iter().any(|it| it.action == Action::Notify) {
            let cause = "runtimes refuse `notify` for `write`";
            return Err(Inexpressible::new(culprit, cause));
        }
        if let Some(narrow) = narrower.filter(|_| collide_in_low_halves(&choice.entries)) {
            let cause = format!(
                "libseccomp compares low halves on {narrow}, where the entries for `{name}` would overlap"
            );
            return Err(
                Inexpressible::new(culprit, cause).with_help("leave that ABI out with --arch")
            );
        }
        self.stricter.extend(choice.is_stricter.then_some(name));
        self.insert(name, culprit, choice.entries)
    }

    /// runc does not count x86's socket and IPC calls, and would answer those above the highest
    /// other call as newer ones. So this names the call after them, if none above is named.
    pub fn shield_multiplexed(&mut self) {
        let number = |name| tables::call_by_name(Abi::X86, name).map(|call| call.number);
        let named = self.entries.iter().filter(|it| !it.1.1.is_empty());
        let (hidden, counted): (Vec<&str>, Vec<&str>) =
            named.map(|it| *it.0).partition(|it| reaching(it).is_some());
        let hidden = hidden
            .into_iter()
            .flat_map(|it| number(it).or(number(reaching(it)?)));
        let (hidden, counted) = (hidden.max(), counted.into_iter().flat_map(number).max());
        if counted.is_some() && counted < hidden {
            let mut later = tables::calls(Abi::X86)
                .iter()
                .filter(|it| Some(it.number) > hidden);
            let next = later.find(|it| reaching(it.name).is_none());
            self.boundaries.extend(next.map(|it| it.name));
        }
    }

    pub fn insert(
        &mut self,
        name: &'static str,
        culprit: Reason,
        entries: Vec<Entry>,
    ) -> Result<(), Inexpressible> {
        for entry in &entries {
            check_action(entry.action, culprit)?;
        }
        self.entries.insert(name, (culprit, entries));
        Ok(())
    }
}

pub(super) fn check_action(action: Action, culprit: Reason) -> Result<(), Inexpressible> {
    action_name(action).map(drop).ok_or_else(|| {
        let cause = format!("libseccomp has no action for {}", format_action(action));
        Inexpressible::new(culprit, cause)
    })
}

pub(super) fn too_many(culprit: Reason) -> Inexpressible {
    Inexpressible::new(
        culprit,
        "without overlaps these rules need so many entries that libseccomp's filter would be too long for Linux",
    )
}

/// A chain's links, unless one compares two arguments.
pub(super) fn rules(chain: &Chain, links: &[Link]) -> Result<Rules, Inexpressible> {
    let rule = |link: &Link| {
        if (link.test.leaves().iter()).any(|it| matches!(it, Test::Other(_))) {
            let cause = "an OCI profile compares arguments with constants only";
            return Err(Inexpressible::new(chain.reason(link), cause));
        }
        Ok(((*link.test).clone(), link.action))
    };
    links.iter().map(rule).collect()
}
