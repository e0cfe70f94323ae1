//! Finds the entries of each call, on one machine and in one setting.
//!
//! A profile has one list of entries for all of a machine's ABIs, so each call's are taken from the
//! widest ABI that has it. The proof shows whether that suits the others.

use surety_core::{Abi, Action, Policy};

use super::disjoint::TooMany;
use super::entries::{Calls, rules, too_many};
use super::halves::{Solver, Task, collide_in_low_halves};
use super::inexpressible::{Culprit, Inexpressible};
use super::multiplexers;
use crate::libseccomp::compared_bits;
use crate::multiplex::{self, has_multiplexers, is_multiplexer, reaching};
use crate::normal::{Chain, chains, take_open_end};
use crate::tables::{self, not_implemented};

/// Whether runc's answer to newer calls, which is `ENOSYS`, is not this default.
pub(super) fn has_boundary(abi: Abi, default: Action) -> bool {
    !default.runs() && !matches!(default, Action::Trace(_)) && default != not_implemented(abi)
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
        let mut multiplexed = None;
        for (section, written) in policy.sections.iter().zip(&written.sections) {
            let (mut chains, written) = (chains(section)?, chains(written)?);
            let mut boundary = u32::MAX;
            match take_open_end(&mut chains) {
                Some(end)
                    if end.links[0].action == not_implemented(section.abi)
                        && has_boundary(section.abi, default) =>
                {
                    // On s390 that rule has number 0 too, which has no name.
                    chains.retain(|it| {
                        it.call.is_some()
                            || *it.numbers.end() > 0
                            || it.links[0].position != end.links[0].position
                    });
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
                    (calls.add(chain, written, (&abis, default), solver))
                        .map_err(|it| it.about(Some(Culprit::new(chain.abi, &chain.numbers))))?;
                }
            }
            if multiplexed.is_none() && has_multiplexers(section.abi) {
                multiplexed = Some((section.abi, chains, boundary));
            }
        }
        if let Some((abi, chains, boundary)) = multiplexed {
            for (multiplexer, call) in
                multiplex::multiplexers(abi).filter(|it| it.1.number <= boundary)
            {
                let chain = (chains.iter()).find(|it| *it.numbers.start() == call.number);
                multiplexers::add((abi, multiplexer), chain, (&abis, default), &mut calls)
                    .map_err(|it| it.about(Some(Culprit::Named(multiplexer.name))))?;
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

    /// runc does not count the calls that a multiplexer reaches, and would answer those above the highest
    /// other call as newer ones. So this names the call after them, if none above is named.
    pub fn shield_multiplexed(&mut self, abi: Abi) {
        let number = |name| tables::call_by_name(abi, name).map(|call| call.number);
        let named = self.entries.iter().filter(|it| !it.1.1.is_empty());
        let (hidden, counted): (Vec<&str>, Vec<&str>) =
            named.map(|it| *it.0).partition(|it| reaching(it).is_some());
        let hidden = hidden
            .into_iter()
            .flat_map(|it| number(it).or(number(reaching(it)?)));
        let (hidden, counted) = (hidden.max(), counted.into_iter().flat_map(number).max());
        if counted.is_some() && counted < hidden {
            let mut later = tables::calls(abi)
                .iter()
                .filter(|it| Some(it.number) > hidden);
            let next = later.find(|it| reaching(it.name).is_none());
            self.boundaries.extend(next.map(|it| it.name));
        }
    }
}
