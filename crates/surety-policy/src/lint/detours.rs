//! Denials that another call or another ABI gets around.

use surety_core::{Abi, Call, Reason};

use super::linter::Linter;
use super::report::Note;
use super::route::{Detour, Route};
use super::solver::Answer;
use super::{Check, Witness};
use crate::multiplex::{self, is_multiplexer, takes_arguments_in_memory};
use crate::normal::Chain;
use crate::tables::{self, Equality, siblings};

pub(super) fn check(linter: &Linter) {
    for chain in &linter.chains {
        let Some(call) = chain
            .call
            .filter(|call| !is_multiplexer(chain.abi, call.number))
        else {
            continue;
        };
        if ways_around(linter, chain, linter.route(chain.abi, call)).is_err() {
            linter.give_up(chain);
        }
    }
    linter.abis().for_each(|abi| multiplexers(linter, abi));
    if linter.resolved.policy.foreign.runs() {
        foreign_abis(linter);
    }
}

fn share_a_kernel(one: Abi, other: Abi) -> bool {
    one.widest() == other.widest()
}

fn ways_around(linter: &Linter, chain: &Chain, denied: Route) -> Answer<()> {
    let Some(example) = linter.denied_example(denied)? else {
        return Ok(());
    };
    // The default has no line about this call, so its denials go under the call's first rule.
    let rule_of = |denier| match denier == &linter.resolved.default_origin {
        true => linter.origin(chain.abi, &chain.links[0]),
        false => denier,
    };
    let add = |note: Note, related, [(denial, _), (detour, _)]: Detour| {
        (linter.notes).add(note.related(related).shown_by(denial).detour(detour));
    };
    // `ENOSYS` asks for an older call to be used, and an open range singles out no call.
    let is_meant = (denied.links.iter()).any(|link| {
        link.action != tables::not_implemented(denied.abi) && !linter.is_catch_all(chain, link)
    });

    for abi in linter.abis().filter(|&abi| share_a_kernel(abi, denied.abi)) {
        let same = tables::call_by_name(abi, denied.call.name).filter(|_| abi != denied.abi);
        if let Some(call) = same {
            // Such a call is denied whole because a filter cannot tell its uses apart.
            if !takes_arguments_in_memory(denied.call)
                && let Some(detour) =
                    linter.detour(denied, example, linter.route(abi, call), false)?
            {
                let message = "a denied call of {calls} gets through on another ABI";
                let fix = "deny it there too, or leave that ABI out";
                let note = Note::new(Check::OtherAbi, rule_of(detour[0].1), chain, message, fix);
                add(note, detour[1].1, detour);
            }
            // That ABI's own rules for the call are held against its siblings.
            continue;
        }
        for sibling in siblings(denied.call.name, abi).iter().filter(|_| is_meant) {
            let other = linter.route(abi, sibling.call);
            if let Some(detour) = linter.detour_through((denied, example), sibling, other)? {
                let [origin, related] = match sibling.is_ring() {
                    true => [detour[1].1, rule_of(detour[0].1)],
                    false => [rule_of(detour[0].1), detour[1].1],
                };
                add(Note::of_evasion(sibling, origin, chain), related, detour);
            }
        }
    }
    Ok(())
}

fn multiplexers(linter: &Linter, abi: Abi) {
    for (multiplexer, through) in multiplex::multiplexers(abi) {
        let through = linter.route(
            abi,
            tables::call_by_number(abi, through.number).expect("it is there"),
        );
        for &(name, selector) in multiplexer.selectors {
            // x86 reaches a few calls, such as `accept`, only this way.
            let abis = [abi]
                .into_iter()
                .chain(linter.abis().filter(|&it| it == abi.widest()));
            let Some(denied) = abis.filter_map(|abi| linter.named(abi, name)).next() else {
                continue;
            };
            let selecting = Equality {
                index: 0,
                mask: multiplexer.selector_mask & u64::from(u32::MAX),
                value: selector,
            };
            let examples = (linter.denied_example(denied))
                .and_then(|it| Ok(it.zip(linter.running_example(through, &[selecting])?)));
            let Ok(examples) = examples else {
                [denied, through]
                    .into_iter()
                    .filter(|it| !it.links.is_empty())
                    .for_each(|it| linter.give_up(&it.chain()));
                continue;
            };
            if let Some([(denial, denier), (detour, passer)]) =
                examples.and_then(|it| linter.confirm([(denied, it.0), (through, it.1)]))
            {
                let message = format!(
                    "the denial of {{calls}} can be evaded with {abi}'s {}, which hides the arguments from a filter",
                    multiplexer.name
                );
                let fix = format!("do not allow {{detours}} as a whole, or leave {abi} out");
                let note = Note::new(Check::Multiplexer, passer, &denied.chain(), message, fix);
                linter
                    .notes
                    .add(note.related(denier).shown_by(denial).detour(detour));
            }
        }
    }
}

/// Calls from outside the policy run, so any denial can be got around from there.
fn foreign_abis(linter: &Linter) {
    let is_foreign = |abi: &Abi| linter.abis().all(|covered| covered != *abi);
    for abi in linter.abis() {
        for foreign in Abi::ALL
            .into_iter()
            .filter(is_foreign)
            .filter(|&it| share_a_kernel(it, abi))
        {
            let bypass = |call: &'static tables::Call| {
                let (denied, same) = (
                    linter.route(abi, call),
                    tables::call_by_name(foreign, call.name)?,
                );
                let example = linter.denied_example(denied).ok()??;
                let arguments = denied.carry(
                    example,
                    Route {
                        abi: foreign,
                        call: same,
                        links: &[],
                    },
                );
                let action = linter.resolved.policy.foreign;
                let detour = Witness {
                    abi: foreign,
                    call: Call::new(foreign, same.number, arguments),
                    action,
                };
                let (denial, denier) = linter.verdict(denied, example);
                let message = "calls from ABIs outside the policy run, which evades every denial, such as that of {calls}";
                let origin = linter.resolved.origin(Reason::Foreign);
                let note = Note::new(
                    Check::OtherAbi,
                    origin,
                    &denied.chain(),
                    message,
                    "kill such calls, or cover those ABIs too",
                );
                (!denial.action.runs())
                    .then(|| note.related(denier).shown_by(denial).detour(detour))
            };
            tables::calls(abi)
                .iter()
                .find_map(bypass)
                .into_iter()
                .for_each(|note| linter.notes.add(note));
        }
    }
}
