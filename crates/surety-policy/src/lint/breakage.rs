//! Denials that programs do not survive, and `notify` rules that runtimes do not.

use surety_core::{Abi, Action};

use super::Check;
use super::linter::Linter;
use super::report::Note;
use super::route::Route;
use crate::tables::{self, Kinship, Pattern, families, not_implemented};

/// A call, the one that makes it necessary if there is one, and what happens without it.
const ENDINGS: [(&str, Option<&str>, &str); 3] = [
    (
        "exit_group",
        None,
        "no program can exit, and most crash instead",
    ),
    ("exit", Some("clone"), "a thread can start and not end"),
    (
        "rt_sigreturn",
        Some("rt_sigaction"),
        "a signal's handler can run and not return",
    ),
];

/// The calls that a runtime makes between installing a filter and handing over its listener.
const BEFORE_HANDOVER: [(&str, &str); 2] = [
    ("write", "runc refuses `notify` for write"),
    (
        "sendmsg",
        "crun before 1.6 hangs, since it hands over the listener with sendmsg",
    ),
];

pub(super) fn check(linter: &Linter) {
    for abi in linter.abis() {
        endings(linter, abi);
        fallbacks(linter, abi);
        if abi.register_bits() == 32 {
            wider_forms(linter, abi);
        }
        notifications(linter, abi);
    }
}

/// Whether nothing can let the call through.
fn is_shut(linter: &Linter, route: Route) -> bool {
    let is_open = |it: Action| it.runs() || matches!(it, Action::Notify | Action::Trace(_));
    let open = linter.gives(route.abi, route.links, is_open);
    matches!(linter.solver.example(route.abi, open), Ok(None))
}

fn can_run(linter: &Linter, route: Route) -> bool {
    let example = linter.solver.example(route.abi, linter.running(route));
    matches!(example, Ok(Some(_)))
}

fn report(linter: &Linter, check: Check, shut: Route, (message, fix): (&str, &str)) {
    let (witness, origin) = linter.verdict(shut, [0; 6]);
    let note = Note::new(check, origin, &shut.chain(), message, fix);
    linter.notes.add(note.shown_by(witness));
}

fn endings(linter: &Linter, abi: Abi) {
    let runs = |name| {
        linter
            .named(abi, name)
            .is_some_and(|it| can_run(linter, it))
    };
    for (name, cause, harm) in ENDINGS {
        if let Some(route) = linter.named(abi, name)
            && is_shut(linter, route)
            && cause.is_none_or(runs)
        {
            let message = format!("{{calls}} is denied, so {harm}");
            report(linter, Check::NoExit, route, (&message, "allow {calls}"));
        }
    }
}

fn fallbacks(linter: &Linter, abi: Abi) {
    for family in families(Kinship::Tries) {
        let has_another_way = linter
            .routes(abi, &family.others)
            .any(|it| can_run(linter, it));
        for tried in linter.routes(abi, &family.calls) {
            if has_another_way && is_shut(linter, tried) && !is_absent(linter, tried) {
                let message =
                    "libc tries {calls} first, and falls back to an older call only on ENOSYS";
                let fix = "give {calls} errno(ENOSYS)";
                report(linter, Check::NoFallback, tried, (message, fix));
            }
        }
    }
}

fn is_absent(linter: &Linter, route: Route) -> bool {
    linter.verdict(route, [0; 6]).0.action == not_implemented(route.abi)
}

fn wider_forms(linter: &Linter, abi: Abi) {
    for call in tables::calls(abi) {
        let listed = families(Kinship::Wider).filter(|it| it.calls[0].name == call.name);
        let mut forms = Vec::from_iter(listed.flat_map(|it| it.others.clone()));
        forms.extend(Some(Pattern::of_call(call.name)).filter(|it| it.name == call.name));
        for wider in linter.routes(abi, &forms).filter(|it| it.call != call) {
            // A rule that names it shows that the author knows, and libc does without time64.
            if linter.verdict(wider, [0; 6]).1.location == linter.resolved.default_origin.location
                && is_shut(linter, wider)
                && !(wider.call.name.contains("time") && is_absent(linter, wider))
                && can_run(linter, linter.route(abi, call))
            {
                let message = "on 32-bit ABIs libc uses {calls} in place of what is allowed";
                report(
                    linter,
                    Check::MissingForm,
                    wider,
                    (message, "allow those too"),
                );
            }
        }
    }
}

fn notifications(linter: &Linter, abi: Abi) {
    let resolved = linter.resolved;
    let add = |origin, route: Route, message, fix| {
        let note = Note::new(Check::Notify, origin, &route.chain(), message, fix);
        linter.notes.add(note);
    };
    let notifier = |route: Route| {
        let link = route.links.iter().find(|it| it.action == Action::Notify);
        link.map(|it| linter.origin(abi, it))
    };
    for (name, harm) in BEFORE_HANDOVER {
        let Some(route) = linter.named(abi, name) else {
            continue;
        };
        if let Some(origin) = notifier(route) {
            add(
                origin,
                route,
                harm,
                "allow it or deny it, if a runtime is to enforce this",
            );
        } else if name == "write" && linter.default() == Action::Notify {
            let harm = "runc refuses `notify` as the default";
            add(
                &resolved.default_origin,
                route,
                harm,
                "list the calls to notify",
            );
        }
    }
    if linter.profile.is_some() && resolved.listener_path.is_none() {
        for route in tables::calls(abi).iter().map(|it| linter.route(abi, it)) {
            let harm = "runtimes refuse `notify` in a profile that names no agent";
            (notifier(route).into_iter()).for_each(|it| add(it, route, harm, "add a listenerPath"));
        }
    }
}
