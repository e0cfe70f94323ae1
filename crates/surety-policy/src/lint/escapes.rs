//! Rules that allow more than they seem to: calls that undo a sandbox, and io_uring.

use surety_core::Abi;

use super::Check;
use super::linter::Linter;
use super::report::Note;
use super::route::Route;
use super::solver::Answer;
use crate::tables::{self, Equality, Kinship, families, siblings};

pub(super) fn check(linter: &Linter) {
    // A policy that lets every other call run does not set out to be a sandbox.
    if linter.default().runs() {
        return;
    }
    for abi in linter.abis() {
        for family in families(Kinship::Undo) {
            for (call, tests) in family.calls.iter().flat_map(|it| it.on(abi)) {
                let route = linter.route(abi, call);
                if undoing(linter, route, &tests, family.reason).is_err() {
                    linter.give_up(&route.chain());
                }
            }
        }
        ring(linter, abi);
    }
}

fn undoing(linter: &Linter, route: Route, tests: &[Equality], reason: &'static str) -> Answer<()> {
    if let Some(arguments) = linter.running_example(route, tests)? {
        let (witness, origin) = linter.verdict(route, arguments);
        let message = "this can undo the sandbox: {reasons}";
        let fix =
            "deny what the program does not need, or keep from it the privileges that these need";
        let note = Note::new(Check::Escape, origin, &route.chain(), message, fix);
        linter.notes.add(note.because(reason).shown_by(witness));
    }
    Ok(())
}

/// What a ring can do of all that no rule names. `detours` sees to the rest.
fn ring(linter: &Linter, abi: Abi) {
    let example = |route| linter.running_example(route, &[]).ok().flatten();
    let setup = linter.named(abi, "io_uring_setup");
    let Some((passed, passer)) = setup.and_then(|it| Some(linter.verdict(it, example(it)?))) else {
        return;
    };
    for denied in tables::calls(abi).iter().map(|it| linter.route(abi, it)) {
        let others = siblings(denied.call.name, abi);
        let (rings, others): (Vec<_>, Vec<_>) = others.iter().partition(|it| it.is_ring());
        if let Some(ring) = rings.first()
            && denied.links.is_empty()
            && !(others.iter()).any(|it| example(linter.route(abi, it.call)).is_some())
        {
            let (witness, denier) = linter.verdict(denied, [0; 6]);
            let note = Note::of_evasion(ring, passer, &denied.chain());
            (linter.notes).add(note.related(denier).shown_by(witness).detour(passed));
        }
    }
}
