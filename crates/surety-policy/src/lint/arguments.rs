//! Conditions on what the kernel does not read as one number: upper halves, addresses, spare
//! registers and sets of flags.

use surety_core::{Abi, Action};

use super::Check;
use super::conditions::{narrowed, registers};
use super::linter::Linter;
use super::neighbours::lies_within;
use super::report::Note;
use super::solver::{Answer, Predicate};
use crate::multiplex::takes_arguments_in_memory;
use crate::normal::{Chain, Field, Link, Test, Values};
use crate::slips::Kind;
use crate::tables::{self, Parameter, ValueNames};

/// The options of `prctl` for which Linux 6.12 reads one more argument, and ignores the rest.
const WITH_ONE_ARGUMENT: &str = "PR_SET_PDEATHSIG PR_SET_DUMPABLE PR_SET_KEEPCAPS PR_SET_NAME \
    PR_CAPBSET_READ PR_CAPBSET_DROP PR_SET_SECUREBITS PR_SET_TIMERSLACK PR_SET_CHILD_SUBREAPER \
    PR_SET_TSC PR_SET_PTRACER";

/// How many of a call's exact values are tried with another flag.
const MOST_VALUES: usize = 64;

pub(super) fn check(linter: &Linter) {
    for chain in &linter.chains {
        // A call without parameters may be one that Linux has yet to implement.
        let Some(call) = chain.call.filter(|call| !call.parameters.is_empty()) else {
            continue;
        };
        for link in &chain.links {
            meaningless_tests(linter, chain, call, link);
        }
        if extra_flags(linter, chain, call).is_err()
            || linter.is_literal && upper_half(linter, chain, call).is_err()
        {
            linter.give_up(chain);
        }
    }
}

fn meaningless_tests(linter: &Linter, chain: &Chain, call: &tables::Call, link: &Link) {
    let add = |check, message: String, fix| {
        linter.notes.add(Note::new(
            check,
            linter.origin(chain.abi, link),
            chain,
            message,
            fix,
        ));
    };
    for leaf in link.test.leaves() {
        let (indices, asks_for_null) = match leaf {
            Test::In(field, values) => {
                let is_null = |it: &[_]| it == [(0, 0)] || it == [(1, field.mask)];
                (
                    vec![field.index.into()],
                    field.mask as u32 == u32::MAX && is_null(values.ranges()),
                )
            }
            Test::Other(comparison) => (registers(comparison), false),
            Test::All(_) | Test::Any(_) => unreachable!("a leaf has no members"),
        };
        for index in indices {
            match call.parameters.get(index) {
                _ if takes_arguments_in_memory(call) => add(
                    Check::UnreadArgument,
                    format!(
                        "{} passes the arguments of {{calls}} in memory, so this condition restricts nothing there",
                        chain.abi
                    ),
                    match chain.abi {
                        Abi::X86 => "deny it on x86, where libc uses mmap2 and _newselect",
                        _ => {
                            "deny it there if libc has another call for the job, or else drop the condition"
                        }
                    },
                ),
                None => add(
                    Check::UnreadArgument,
                    format!(
                        "arg{index} is no parameter of {{calls}}, so a caller can put anything there"
                    ),
                    "count arguments from 0, or name the parameter in SCPL",
                ),
                Some(_) if index > 1 && ignores_the_rest(linter, chain, link) => add(
                    Check::UnreadArgument,
                    format!(
                        "this option of {{calls}} does not read arg{index}, so a caller can put anything there"
                    ),
                    "count arguments from 0: the manual's arg2 is the one at 1",
                ),
                Some(Parameter {
                    name,
                    pointer: true,
                    ..
                }) if !asks_for_null => add(
                    Check::Pointer,
                    format!(
                        "`{name}` of {{calls}} is an address: a filter cannot see what lies there, and the caller chooses both"
                    ),
                    "test it only against 0, and restrict the rest by other means, such as Landlock",
                ),
                Some(_) => {}
            }
        }
    }
}

/// Whether the link is about options of `prctl` that take one argument, and has drawn no word yet.
fn ignores_the_rest(linter: &Linter, chain: &Chain, link: &Link) -> bool {
    let value = |name| Some(tables::constant(chain.abi, name)? as u64);
    let options = WITH_ONE_ARGUMENT.split_whitespace().filter_map(value);
    let is_among_them = |mask| {
        let values = Values::from_iter(options.clone().map(|it| (it, it)));
        lies_within(&link.test, &Test::In(Field { index: 0, mask }, values))
    };
    let mut slips = linter.resolved.slips.iter();
    let origin = linter.origin(chain.abi, link);
    chain.call.is_some_and(|it| it.name == "prctl")
        && [u32::MAX.into(), u64::MAX].into_iter().any(is_among_them)
        && !slips.any(|it| matches!(it.kind, Kind::Miscounted(_)) && it.origin == *origin)
}

/// The values that a link singles out for denial, each with its register, where it tests all of a
/// parameter.
fn denied_values(call: &tables::Call, link: &Link) -> Vec<(usize, u64)> {
    let mut found = Vec::new();
    for leaf in link.test.leaves() {
        if let Test::In(Field { index, mask }, values) = leaf
            && let Some(parameter) = call.parameters.get(usize::from(*index))
            && parameter.mask() as u32 & !(*mask as u32) == 0
        {
            let others = values.complement(*mask);
            let denied = if link.action.runs() { &others } else { values };
            let single = denied.ranges().iter().filter(|it| it.0 == it.1);
            found.extend(single.map(|it| (usize::from(*index), it.0)));
        }
    }
    found
}

/// Looks for a denied value that runs once a flag is added to it.
fn extra_flags(linter: &Linter, chain: &Chain, call: &'static tables::Call) -> Answer<()> {
    let (abi, route) = (chain.abi, linter.route(chain.abi, call));
    let values = (chain.links.iter()).flat_map(|link| {
        denied_values(call, link)
            .into_iter()
            .map(move |it| (link, it))
    });
    for (link, (index, value)) in values.take(MOST_VALUES) {
        let matching = Predicate::any_of([linter.condition(abi, link)]);
        let Some(mut arguments) = linter.solver.example(abi, matching)? else {
            continue;
        };
        arguments[index] = value;
        let Some(names) = ValueNames::of(abi, call, index, &arguments.map(Some)) else {
            continue;
        };
        let with_flag = |flag: u64| {
            let mut more = arguments;
            more[index] |= flag;
            linter.confirm([(route, arguments), (route, more)])
        };
        // Without a flag to begin with, the rule is about their absence.
        let mut flags = names.flags().filter(|_| value != 0);
        if let Some([(denied, _), (passed, _)]) = flags.find_map(with_flag) {
            let name = call.parameters[index].name;
            let message =
                format!("a denied call of {{calls}} gets through with one more flag in `{name}`");
            let fix = format!("test only the bits that matter, as in `{name} & MASK == VALUE`");
            let note = Note::new(
                Check::ExtraFlags,
                linter.origin(abi, link),
                chain,
                message,
                fix,
            );
            linter.notes.add(note.shown_by(denied).shown_by(passed));
        }
    }
    Ok(())
}

/// Looks for arguments that run, although the policy denies what the kernel makes of them.
fn upper_half(linter: &Linter, chain: &Chain, call: &tables::Call) -> Answer<()> {
    let abi = chain.abi;
    let written = linter.gives(abi, &chain.links, Action::runs);
    let read = written.map(|condition| narrowed(abi, call, condition));
    if written == read {
        return Ok(());
    }
    let Some(junk) = linter.solver.find(abi, written, read)? else {
        return Ok(());
    };
    let decide = |arguments| linter.decide(abi, call.number, arguments, &chain.links);
    let is_denied = |action: Action| !action.runs();

    // The same call as a plain caller makes it: with zeros above each parameter, or with its sign.
    let prototype = tables::prototype(abi, call);
    let command = junk[usize::from(prototype.command)] as u32 & prototype.command_mask;
    let mask_of = |index: usize| match prototype.parameters[index].int_for.contains(&command) {
        true => u32::MAX.into(),
        false => call.parameters[index].mask(),
    };
    let narrow = || (call.parameters.iter().enumerate()).filter(|it| mask_of(it.0) != u64::MAX);
    let plain = |signs: usize| {
        let mut arguments = junk;
        for (index, _) in narrow() {
            let unused = mask_of(index).leading_zeros();
            let extended = ((junk[index] << unused).cast_signed() >> unused).cast_unsigned();
            arguments[index] = if signs >> index & 1 == 0 {
                extended & mask_of(index)
            } else {
                extended
            };
        }
        decide(arguments)
    };
    let Some((denied, denier)) = (0..1 << call.parameters.len())
        .map(plain)
        .find(|it| is_denied(it.0.action))
    else {
        return Ok(());
    };
    let (passed, passer) = decide(junk);
    let differing = narrow().filter(|it| junk[it.0] != denied.call.arguments[it.0]);
    let names = Vec::from_iter(differing.map(|it| format!("`{}`", it.1.name))).join(" and ");
    let message = format!(
        "a denied call of {{calls}} gets through with other bits in the upper part of {names}, which the kernel ignores"
    );
    let fix = "enforce the policy with Surety and without --literal, or give its own tool the result of `surety convert`";
    let [origin, other] = match denier == &linter.resolved.default_origin {
        true => [passer, denier],
        false => [denier, passer],
    };
    let note = Note::new(Check::UpperHalf, origin, chain, message, fix);
    linter
        .notes
        .add(note.related(other).shown_by(denied).shown_by(passed));
    Ok(())
}
