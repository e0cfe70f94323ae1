//! Comparing stacks with the SAT solver.

use surety_core::diff::{Direction, Region};
use surety_core::sat::{Answer, Budget, Change, Query, Unknown, Witness};
use surety_core::{Abi, Action, Call, Filter, Kind, Record, Violation, compile};

use crate::diff::changes_of_result;
use crate::random::{self, policies::Generator, seeds};
use crate::{branch, filter, record};

const ALLOW: u32 = 0x7fff_0000;
const EPERM: u32 = 0x0005_0001;

const LD: u16 = 0x20;
const LD_M: u16 = 0x60;
const LDX_M: u16 = 0x61;
const ST: u16 = 0x02;
const STX: u16 = 0x03;
const ADD: u16 = 0x04;
const SUB: u16 = 0x14;
const MUL: u16 = 0x24;
const DIV: u16 = 0x34;
const AND: u16 = 0x54;
const LSH: u16 = 0x64;
const RSH: u16 = 0x74;
const NEG: u16 = 0x84;
const XOR: u16 = 0xa4;
const X: u16 = 0x08;
const TAX: u16 = 0x07;
const TXA: u16 = 0x87;
const JEQ: u16 = 0x15;
const RET: u16 = 0x06;
const RET_A: u16 = 0x16;

/// Starts with the low halves of the first two arguments in A and X, and allows the call if the
/// steps leave the third's in A. Two such filters agree only if their steps always do.
fn computing(steps: &[(u16, u32)]) -> Filter {
    let start = [(LD, 24), (TAX, 0), (LD, 16)];
    let straight = start.iter().chain(steps).chain(&[(TAX, 0), (LD, 32)]);
    let end = [
        branch(JEQ | X, 0, 0, 1),
        record(RET, ALLOW),
        record(RET, EPERM),
    ];
    let records = straight.map(|&(code, k)| record(code, k)).chain(end);
    records.collect::<Vec<_>>().into()
}

fn returning(result: u32) -> Filter {
    filter(&[record(RET, result)])
}

fn query<'a>(first: &'a [Filter], second: &'a [Filter], change: Change) -> Query<'a> {
    Query {
        first,
        second,
        change,
        within: &[Region::ALL],
        skipped: &[],
    }
}

#[track_caller]
fn witness(query: Query<'_>) -> Option<Witness> {
    match query.solve(Budget::default()).unwrap() {
        Answer::Never(_) => None,
        Answer::Found(witness) => Some(witness),
        Answer::Unknown(why) => panic!("{why}: {query:?}"),
    }
}

#[track_caller]
fn difference(first: Filter, second: Filter) -> Option<Witness> {
    witness(query(&[first], &[second], Change::Differs))
}

#[test]
fn rejected_and_oversized_filters_are_refused() {
    let unfinished = [filter(&[record(LD, 0)])];
    let refused = query(&[], &unfinished, Change::Differs).solve(Budget::default());
    assert_eq!(refused.unwrap_err().violation, Violation::NoFinalReturn);

    let divisions = [computing(&[(DIV | X, 0); 4000])];
    let answer = query(&divisions, &[], Change::Differs).solve(Budget::default());
    assert_eq!(answer, Ok(Answer::Unknown(Unknown::TooLarge)));
}

#[test]
#[cfg(not(feature = "solver"))]
fn without_the_solver_nothing_is_known() {
    let answer = query(&[], &[], Change::Differs).solve(Budget::default());
    assert_eq!(answer, Ok(Answer::Unknown(Unknown::NoSolver)));
}

#[test]
#[cfg_attr(not(feature = "solver"), ignore = "needs the solver feature")]
fn arithmetic_rewrites_are_proved() {
    let remainder = [
        (ST, 0),
        (DIV, 16),
        (MUL, 16),
        (TAX, 0),
        (LD_M, 0),
        (SUB | X, 0),
    ];
    // Leaves A xor X xor A.
    let swap = [(ST, 0), (XOR | X, 0), (LDX_M, 0), (XOR | X, 0)];
    let commuted = [(ST, 0), (TXA, 0), (LDX_M, 0), (ADD | X, 0)];
    let wrapped_shift = [
        (ST, 0),
        (TXA, 0),
        (ADD, 32),
        (TAX, 0),
        (LD_M, 0),
        (LSH | X, 0),
    ];
    let pairs: [(&[_], &[_]); 8] = [
        (&[(MUL, 8)], &[(LSH, 3)]),
        (&[(DIV, 8)], &[(RSH, 3)]),
        (&remainder, &[(AND, 15)]),
        (&swap, &[(TXA, 0)]),
        (&commuted, &[(ADD | X, 0)]),
        (&[(NEG, 0)], &[(XOR, u32::MAX), (ADD, 1)]),
        (&[(MUL, 3)], &[(TAX, 0), (ADD | X, 0), (ADD | X, 0)]),
        (&wrapped_shift, &[(LSH | X, 0)]),
    ];
    for (first, second) in pairs {
        let found = difference(computing(first), computing(second));
        assert_eq!(found, None, "{first:x?} and {second:x?}");
    }
}

#[test]
#[cfg_attr(not(feature = "solver"), ignore = "needs the solver feature")]
fn a_difference_at_one_point_is_found() {
    // An odd factor is invertible, so one argument alone has this product.
    let (factor, secret) = (0x9e37_79b1_u32, 0xdead_beef_u32);
    let backdoor = filter(&[
        record(LD, 60),
        record(MUL, factor),
        branch(JEQ, secret.wrapping_mul(factor), 0, 1),
        record(RET, ALLOW),
        record(RET, EPERM),
    ]);
    let expected = Witness {
        call: Call {
            arguments: [0, 0, 0, 0, 0, u64::from(secret) << 32],
            ..Call::default()
        },
        first: Action::Errno(1),
        second: Action::Allow,
    };
    assert_eq!(difference(returning(EPERM), backdoor), Some(expected));
}

#[test]
#[cfg_attr(not(feature = "solver"), ignore = "needs the solver feature")]
fn dividing_by_zero_kills_the_thread() {
    let divides = [(LD, 16), (TAX, 0), (DIV | X, 0), (RET, ALLOW)].map(|(code, k)| record(code, k));
    let found = difference(returning(ALLOW), filter(&divides)).unwrap();
    assert_eq!(found.call.arguments[0] as u32, 0);
    assert_eq!(found.second, Action::KillThread);
}

#[test]
#[cfg_attr(not(feature = "solver"), ignore = "needs the solver feature")]
fn verdicts_are_those_of_linux() {
    let verdict = |results: &[u32]| {
        let stack: Vec<_> = results.iter().map(|&result| returning(result)).collect();
        witness(query(&[], &stack, Change::Differs)).map_or(Action::Allow, |found| found.second)
    };
    assert_eq!(verdict(&[ALLOW | 7]), Action::Allow);
    assert_eq!(verdict(&[0x0005_ffff]), Action::Errno(4095));
    assert_eq!(verdict(&[0x1234_0000]), Action::KillProcess);
    assert_eq!(verdict(&[0x1234_0000, EPERM]), Action::Errno(1));
    assert_eq!(verdict(&[ALLOW, EPERM + 1, EPERM]), Action::Errno(2));
    assert_eq!(verdict(&[0, 0x8000_0000]), Action::KillProcess);

    let loosens = |first, second| {
        let stacks = [first, second].map(|result| [returning(result)]);
        witness(query(&stacks[0], &stacks[1], Change::Loosens)).is_some()
    };
    assert!(loosens(0x7ffe_0000, EPERM) && !loosens(EPERM, 0x7ffe_0000));
    for (old, new, direction) in changes_of_result() {
        let expected = direction == Direction::Looser;
        assert_eq!(loosens(old, new), expected, "{old:#x} to {new:#x}");
    }
}

#[test]
#[cfg_attr(not(feature = "solver"), ignore = "needs the solver feature")]
fn skipped_regions_are_left_out() {
    let second = [filter(&[
        record(LD, 4),
        branch(JEQ, 7, 0, 4),
        record(LD, 0),
        record(RSH, 2),
        branch(JEQ, 1, 0, 1),
        record(RET, EPERM),
        record(RET, ALLOW),
    ])];
    let outside = |regions: &[_]| {
        let regions = regions.iter().cloned();
        let skipped = Vec::from_iter(regions.map(|(arch, numbers)| Region {
            arches: arch..=arch,
            numbers,
        }));
        let found = witness(Query {
            skipped: &skipped,
            ..query(&[], &second, Change::Differs)
        });
        found.map(|found| found.call.number)
    };
    assert_eq!(outside(&[(7, 4..=7)]), None);
    assert_eq!(outside(&[(7, 5..=7), (8, 4..=4)]), Some(4));
    assert_eq!(outside(&[(7, 0..=5), (7, 6..=6)]), Some(7));
}

#[test]
#[cfg_attr(not(feature = "solver"), ignore = "needs the solver feature")]
fn a_certificate_is_refused_if_corrupted_or_for_another_query() {
    let sum = [computing(&[(ADD, 3), (ADD, 4)])];
    let [right, wrong] = [7, 9].map(|total| [computing(&[(ADD, total)])]);
    let asked = query(&sum, &right, Change::Differs);
    let Ok(Answer::Never(certificate)) = asked.solve(Budget::default()) else {
        panic!("3 + 4 is 7");
    };
    assert!(asked.is_refuted_by(&certificate));
    assert!(!query(&sum, &wrong, Change::Differs).is_refuted_by(&certificate));

    let mut damaged = [(); 4].map(|()| certificate.clone());
    damaged[0].steps.pop();
    damaged[1].steps.drain(..certificate.steps.len() - 1);
    damaged[2].steps[0].hints = vec![u32::MAX];
    damaged[3].steps[0].clause = vec![i32::MIN];
    for certificate in damaged {
        assert!(!asked.is_refuted_by(&certificate));
    }
}

#[test]
#[cfg_attr(not(feature = "solver"), ignore = "needs the solver feature")]
fn a_hard_query_runs_out_of_budget() {
    // Multiplication distributes, but no short certificate is known to say so.
    let factored = [computing(&[(ADD, 1), (MUL | X, 0)])];
    let expanded = [computing(&[(MUL | X, 0), (ADD | X, 0)])];
    let answer = query(&factored, &expanded, Change::Differs).solve(Budget { ticks: 100_000 });
    assert_eq!(answer, Ok(Answer::Unknown(Unknown::OutOfBudget)));
}

#[test]
#[cfg_attr(not(feature = "solver"), ignore = "needs the solver feature")]
fn a_shared_value_is_built_once() {
    // Written out as a tree, this has 2⁶⁰ leaves.
    let mix = [(TAX, 0), (RSH, 7), (XOR | X, 0)].repeat(60);
    assert_eq!(difference(computing(&mix), computing(&mix)), None);
}

fn verdicts(filter: &Filter, calls: &[Call]) -> Vec<Action> {
    let outcomes = filter.run_on_calls(calls).unwrap().into_iter();
    let verdict = |result| match Action::from_code(result) {
        Some(Action::Errno(code)) => Action::Errno(code.min(4095)),
        other => other.unwrap_or(Action::KillProcess),
    };
    outcomes.map(|outcome| verdict(outcome.result)).collect()
}

/// Checks the answer against the interpreter. Returns whether the filters differ, if that is known.
fn compare_with_runs(seed: u64, pair: [Filter; 2], calls: &[Call]) -> Option<bool> {
    let asked = query(&pair[..1], &pair[1..], Change::Differs);
    match asked.solve(Budget { ticks: 300_000 }).unwrap() {
        Answer::Never(_) => {
            let [first, second] = pair.each_ref().map(|filter| verdicts(filter, calls));
            assert_eq!(first, second, "seed {seed}");
            Some(false)
        }
        Answer::Found(found) => {
            let runs = pair.each_ref().map(|one| verdicts(one, &[found.call])[0]);
            assert_eq!(runs, [found.first, found.second], "seed {seed}");
            assert_ne!(found.first, found.second, "seed {seed}");
            Some(true)
        }
        Answer::Unknown(why) => {
            assert_eq!(why, Unknown::OutOfBudget, "seed {seed}");
            None
        }
    }
}

#[test]
#[cfg_attr(not(feature = "solver"), ignore = "needs the solver feature")]
fn random_programs_are_told_from_their_mutants() {
    let mut answers = Vec::new();
    for (seed, mut rng) in seeds(120) {
        let start = [(LD, 24), (TAX, 0), (STX, 0), (LD, 16), (ST, 15)];
        // Half of them return A as it is, and the others as a trap's data.
        let end = [(AND, 0xffff), (ADD, 0x0003_0000), (RET_A, 0)];
        let [start, end] = [&start[..], &end[2 * rng.usize(..2)..]]
            .map(|part| Vec::from_iter(part.iter().map(|&(code, k)| record(code, k))));
        let body = random::filters::body(&mut rng, Kind::Seccomp, 10);
        let mut mutant = body.clone();
        let victim = rng.usize(5..10);
        mutant[victim] = random::filters::body(&mut rng, Kind::Seccomp, 10)[victim];
        let pair =
            [body, mutant].map(|body: Vec<Record>| filter(&[&start[..], &body, &end].concat()));
        let calls = [(); 50].map(|()| {
            let arguments = [(); 6].map(|()| random::long(&mut rng));
            Call::new(Abi::X86_64, random::word(&mut rng), arguments)
        });
        answers.push(compare_with_runs(seed, pair, &calls));
    }
    for differs in [false, true] {
        let count = answers.iter().filter(|&&answer| answer == Some(differs));
        assert!(count.count() > answers.len() / 5, "{answers:?}");
    }
}

#[test]
#[cfg_attr(not(feature = "solver"), ignore = "needs the solver feature")]
fn compiled_policies_are_told_from_those_without_a_rule() {
    let abis = [Abi::X86_64];
    for (seed, rng) in seeds(10) {
        let mut generator = Generator::new(rng, 8);
        let mut policy = generator.policy(&abis, 8);
        let calls = [(); 50].map(|()| generator.call(&policy, &abis));
        let whole = compile(&policy).unwrap();
        policy.sections[0].rules.pop();
        let answer = compare_with_runs(seed, [whole, compile(&policy).unwrap()], &calls);
        assert!(answer.is_some(), "seed {seed}");
    }
}
