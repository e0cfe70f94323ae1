//! The comparison of two sides. The proofs say that its answers are true; this tests that it gives
//! answers, and the way in and out of Rust.

use std::cmp::Ordering;
use std::thread;

use fastrand::Rng;
use surety_core::diff::{Diff, DiffError, Direction, InvalidSide, Region, Side, diff, diff_within};
use surety_core::{
    Abi, Action, Argument, Call, Condition, Filter, Kind, MAX_CALL_RANGES, MAX_INSTRUCTIONS,
    Operand, Policy, Relation, Rule, compile,
};

use crate::random::{self, pick, policies::Generator, seeds};
use crate::{allow, branch, compare, filter, policy_of, record, whole};

const ALLOW: u32 = 0x7fff_0000;
const ERRNO: u32 = 0x0005_0000;

fn returning(result: u32) -> Filter {
    filter(&[record(0x06, result)])
}

/// What Linux does with each call under one filter.
fn actions(filter: &Filter, calls: &[Call]) -> Vec<Action> {
    let outcomes = filter.run_on_calls(calls).unwrap();
    let action = |result| match Action::from_code(result) {
        Some(Action::Errno(number)) => Action::Errno(number.min(4095)),
        action => action.unwrap_or(Action::KillProcess),
    };
    outcomes.iter().map(|it| action(it.result)).collect()
}

/// Holds the listing against the two filters' results on `calls`, and on its own witnesses.
fn assert_listed(found: &Diff, filters: [&Filter; 2], calls: &[Call], seed: u64) {
    let witnesses = found.changes.iter().map(|change| change.witness);
    let calls = Vec::from_iter(witnesses.chain(calls.iter().copied()));
    let [old, new] = filters.map(|filter| actions(filter, &calls));
    for (index, call) in calls.iter().enumerate() {
        let pair = (old[index], new[index]);
        if let Some(change) = found.changes.get(index) {
            assert_eq!((change.old, change.new), pair, "seed {seed}");
        }
        let near = Vec::from_iter(found.changes.iter().filter(|it| it.region.contains(call)));
        let listed = near.iter().any(|it| (it.old, it.new) == pair);
        let undecided = found.undecided.iter().any(|region| region.contains(call));
        assert!(
            undecided || listed == (pair.0 != pair.1),
            "seed {seed}: {call:x?}"
        );
        assert!(listed || near.iter().all(|it| !it.always), "seed {seed}");
    }
}

/// The same condition, with its tests in the opposite order.
fn reversed(condition: &Condition) -> Condition {
    match condition {
        Condition::All(members) => Condition::All(members.iter().rev().map(reversed).collect()),
        Condition::Any(members) => Condition::Any(members.iter().rev().map(reversed).collect()),
        Condition::Not(inner) => Condition::Not(Box::new(reversed(inner))),
        comparison => comparison.clone(),
    }
}

#[test]
fn a_policy_equals_its_filter_and_its_rewording() {
    for (seed, rng) in seeds(60) {
        let policy = Generator::new(rng, 4).policy(&Abi::ALL, seed as usize % 7);
        let compiled = compile(&policy).unwrap();
        assert!(diff(&policy, &compiled).unwrap().equivalent, "seed {seed}");

        let mut reworded = policy.clone();
        reworded.sections.reverse();
        for rule in reworded.sections.iter_mut().flat_map(|it| &mut it.rules) {
            rule.calls.reverse();
            rule.condition = reversed(&rule.condition);
        }
        let found = diff(&compiled, &reworded).unwrap();
        assert!(found.equivalent && found.nothing_looser, "seed {seed}");
    }
}

#[test]
fn a_planted_difference_at_one_point_is_the_only_change() {
    for (seed, rng) in seeds(60) {
        let mut generator = Generator::new(rng, 4);
        let abis = [Abi::X86_64, Abi::Aarch64];
        let policy = generator.policy(&abis, 5);
        let mut call = generator.call(&policy, &abis);
        (call.arch, call.number) = (policy.sections[0].abi.audit_arch(), call.number % 1024);

        let equalities = (0..).zip(call.arguments);
        let equalities = equalities.map(|(at, value)| compare(whole(at), Relation::Eq, value));
        let rule = Rule {
            action: Action::Trace(77),
            ..allow(call.number, Condition::All(equalities.collect()))
        };
        let mut planted = policy.clone();
        planted.sections[0].rules.insert(0, rule);

        let found = diff(&policy, &compile(&planted).unwrap()).unwrap();
        let changes = Vec::from_iter(found.changes.iter().map(|it| (it.witness, it.new)));
        assert_eq!(changes, [(call, Action::Trace(77))], "seed {seed}");
        assert!(!found.equivalent && found.undecided.is_empty() && !found.changes[0].always);
    }
}

#[test]
fn the_listing_for_two_random_policies_is_complete() {
    for (seed, rng) in seeds(40) {
        let mut generator = Generator::new(rng, 4);
        let [old, new] = [(); 2].map(|()| generator.policy(&[Abi::X86_64, Abi::X32, Abi::Arm], 3));
        let found = diff(&old, &new).unwrap();
        assert_eq!(found.undecided, [], "seed {seed}");
        let calls = Vec::from_iter((0..200).map(|_| generator.call(&old, &Abi::ALL)));
        let [old, new] = [old, new].map(|policy| compile(&policy).unwrap());
        assert_listed(&found, [&old, &new], &calls, seed);
    }
}

/// A filter that moves a few words about, masks them and compares them.
fn compare_and_mask(rng: &mut Rng) -> Filter {
    let mut records = vec![record(0x02, 0), record(0x02, 1)];
    for following in (0..12).rev() {
        let source = pick(rng, &[0, 8]);
        records.push(match rng.u8(..10) {
            0..3 => record(0x20, pick(rng, &[0, 4, 16, 24])),
            3 => record(0x54, rng.u32(..8)),
            4 => record(pick(rng, &[0x00, 0x01, 0x07, 0x87]), rng.u32(..8)),
            5 => record(pick(rng, &[0x02, 0x03, 0x60, 0x61]), rng.u32(..2)),
            _ => branch(
                pick(rng, &[0x15, 0x25, 0x35, 0x45]) | source,
                rng.u32(..8),
                rng.u8(..=following + 2),
                rng.u8(..=following.min(1)),
            ),
        });
    }
    records.extend([ALLOW, ERRNO + 1, 0].map(|result| record(0x06, result)));
    records.into()
}

fn small_calls(rng: &mut Rng) -> Vec<Call> {
    let call = |_| Call {
        number: rng.u32(..9),
        arch: rng.u32(..9),
        instruction_pointer: 0,
        arguments: [(); 6].map(|()| rng.u64(..9)),
    };
    (0..200).map(call).collect()
}

#[test]
fn filters_with_scratch_cells_and_the_index_register_are_decided() {
    for (seed, mut rng) in seeds(25) {
        let [old, new] = [(); 2].map(|()| compare_and_mask(&mut rng));
        let found = diff(&old, &new).unwrap();
        assert_eq!(found.undecided, [], "seed {seed}");
        assert_listed(&found, [&old, &new], &small_calls(&mut rng), seed);
    }
}

#[test]
fn filters_with_any_arithmetic_get_no_false_answer() {
    for (seed, mut rng) in seeds(60) {
        let [old, new] = [(); 2].map(|()| {
            let mut records = vec![record(0x02, 0), record(0x02, 15)];
            records.extend(random::filters::body(&mut rng, Kind::Seccomp, 6));
            records.push(record(0x16, 0));
            Filter::from(records)
        });
        assert!(diff(&old, &old.clone()).unwrap().equivalent, "seed {seed}");
        let found = diff(&old, &new).unwrap();
        assert_listed(&found, [&old, &new], &small_calls(&mut rng), seed);
    }
}

#[test]
fn arithmetic_leaves_only_its_own_calls_undecided() {
    let squares = filter(&[
        record(0x20, 0),
        branch(0x15, 7, 0, 5),
        record(0x20, 16),
        record(0x07, 0),
        record(0x2c, 0),
        branch(0x15, 49, 0, 1),
        record(0x06, 0),
        record(0x06, ALLOW),
    ]);
    let found = diff(&squares, &returning(ALLOW)).unwrap();
    assert!(!found.equivalent && !found.nothing_looser && !found.undecided.is_empty());
    assert!(found.undecided.iter().all(|it| it.numbers == (7..=7)));
}

#[test]
fn arithmetic_on_constants_is_decided() {
    let from_twelve = |code, k, x| {
        let start = [
            (0x00, 12),
            (0x01, x),
            (code, k),
            (0x54, 0xfff),
            (0x44, ERRNO),
            (0x16, 0),
        ];
        filter(&start.map(|(code, k)| record(code, k)))
    };
    for (computed, result) in [
        (from_twelve(0x34, 4, 0), ERRNO + 3),
        (from_twelve(0x3c, 0, 0), 0),
        (from_twelve(0x6c, 0, 33), ERRNO + 24),
        (from_twelve(0x84, 0, 0), ERRNO + 4084),
    ] {
        assert!(diff(&computed, &returning(result)).unwrap().equivalent);
    }
}

#[test]
fn results_are_read_as_linux_does_and_ordered_by_what_they_let_happen() {
    let change = |old, new| {
        let found = diff(&returning(old), &returning(new)).unwrap();
        let direction = found.changes.first().map(|change| change.direction);
        assert_eq!(found.equivalent, direction.is_none());
        assert_eq!(found.nothing_looser, direction != Some(Direction::Looser));
        direction
    };
    assert_eq!(change(ALLOW, ALLOW + 9), None);
    assert_eq!(change(ERRNO + 4095, ERRNO + 5000), None);
    assert_eq!(change(0x8000_0000, 0x1234_0000), None);
    for (old, new, direction) in changes_of_result() {
        assert_eq!(change(old, new), Some(direction), "{old:#x} to {new:#x}");
    }
}

/// Every pair of different results from a sample, with how the second compares.
pub fn changes_of_result() -> Vec<(u32, u32, Direction)> {
    let may_succeed = [ERRNO, 0x7fc0_0000, 0x7ff0_0000, 0x7ff0_ffff];
    let rising: [&[u32]; 7] = [
        &[0x8000_0000],
        &[0],
        &[0x0003_0000, 0x0003_ffff],
        &[ERRNO + 1, ERRNO + 4095],
        &may_succeed,
        &[0x7ffc_0000],
        &[ALLOW],
    ];
    let results = || {
        (0..)
            .zip(rising)
            .flat_map(|(at, it)| it.iter().map(move |&it| (at, it)))
    };
    let mut changes = Vec::new();
    for (from, old) in results() {
        for (to, new) in results().filter(|&(_, new)| new != old) {
            let direction = match i32::cmp(&to, &from) {
                Ordering::Less => Direction::Stricter,
                Ordering::Equal if !may_succeed.contains(&new) => Direction::Neither,
                _ => Direction::Looser,
            };
            changes.push((old, new, direction));
        }
    }
    changes
}

#[test]
fn a_stack_gives_the_newest_of_its_strictest_results() {
    let denying = |number, errno| Policy {
        default: Action::Allow,
        ..policy_of(vec![Rule {
            calls: vec![number..=number + 1],
            condition: compare(whole(0), Relation::Gt, 3),
            action: Action::Errno(errno),
        }])
    };
    let (newer, older) = (denying(1, 10), denying(2, 20));
    let mut both = newer.clone();
    both.sections[0]
        .rules
        .push(older.sections[0].rules[0].clone());

    let mut stack = [&newer, &older].map(|policy| compile(policy).unwrap());
    assert!(diff(&both, Side::Stack(&stack)).unwrap().equivalent);
    stack.reverse();
    let changes = diff(&both, Side::Stack(&stack)).unwrap().changes;
    let changes = Vec::from_iter(changes.iter().map(|it| (it.witness, it.new)));
    let witness = Call::new(Abi::X86_64, 2, [4, 0, 0, 0, 0, 0]);
    assert_eq!(changes, [(witness, Action::Errno(20))]);
    assert!(
        diff(Side::Stack(&[]), &returning(ALLOW))
            .unwrap()
            .equivalent
    );
}

/// Allows call 0 if its first two arguments share one of their low `bits` bits.
fn sharing_a_bit(bits: impl Iterator<Item = u32>) -> Policy {
    let has = |index, bit: u32| {
        let mask = 1 << bit;
        compare(
            Argument {
                mask,
                ..whole(index)
            },
            Relation::Ne,
            0,
        )
    };
    let pairs = bits.map(|bit| Condition::All(vec![has(0, bit), has(1, bit)]));
    policy_of(vec![allow(0, Condition::Any(pairs.collect()))])
}

#[test]
fn bits_are_interleaved_where_that_is_needed() {
    let (old, new) = (sharing_a_bit(0..32), sharing_a_bit((0..32).rev()));
    assert!(diff_within(200_000, &old, &new).unwrap().equivalent);

    let ordered = |relation| {
        let [left, right] = [0, 5].map(|index| Operand::Argument(whole(index)));
        let signed = false;
        policy_of(vec![allow(
            0,
            Condition::Compare {
                relation,
                signed,
                left,
                right,
            },
        )])
    };
    let found = diff_within(50_000, &ordered(Relation::Lt), &ordered(Relation::Le)).unwrap();
    assert_eq!(found.changes[0].witness.arguments, [0; 6]);
}

#[test]
fn past_the_budget_nothing_is_claimed() {
    let (old, new) = (sharing_a_bit(0..32), sharing_a_bit((0..32).rev()));
    let arch = Abi::X86_64.audit_arch();
    for (budget, arches, numbers) in [(0, 0..=u32::MAX, 0..=u32::MAX), (6000, arch..=arch, 0..=0)] {
        let found = diff_within(budget, &old, &new).unwrap();
        assert!(!found.equivalent && !found.nothing_looser && found.changes.is_empty());
        assert_eq!(found.undecided, [Region { arches, numbers }]);
    }
}

#[test]
fn sides_at_the_limits_are_compared_on_a_small_stack() {
    let calls = |skipped| {
        let numbers = (0..MAX_CALL_RANGES as u32).filter(|&it| it != skipped);
        policy_of(vec![Rule {
            calls: numbers.map(|it| 2 * it..=2 * it).collect(),
            ..allow(0, Condition::ALWAYS)
        }])
    };
    let values = |skipped| {
        let values = (0..4200).filter(|&it| it != skipped);
        let rule = |it| allow(16, compare(whole(1), Relation::Eq, 1001 * it));
        policy_of(values.map(rule).collect())
    };
    let chain = |last| {
        let mut records = vec![record(0x20, 16)];
        records.extend((4..MAX_INSTRUCTIONS as u32).map(|value| branch(0x15, value, 0, 0)));
        records.extend([
            branch(0x15, last, 0, 1),
            record(0x06, 0),
            record(0x06, ALLOW),
        ]);
        Filter::from(records)
    };
    let work = || {
        let only = |found: Diff| {
            assert_eq!((found.changes.len(), found.undecided.len()), (1, 0));
            found.changes[0].witness
        };
        assert_eq!(
            only(diff(&calls(u32::MAX), &calls(777)).unwrap()).number,
            1554
        );
        assert!(compile(&values(0)).is_err());
        let witness = only(diff(&values(u64::MAX), &values(7)).unwrap());
        assert_eq!(witness.arguments[1], 7007);
        assert!(!diff(&chain(1), &chain(2)).unwrap().equivalent);
    };
    thread::scope(|scope| {
        let small = thread::Builder::new().stack_size(64 << 10);
        small.spawn_scoped(scope, work).unwrap();
    });
}

#[test]
fn a_filter_that_linux_rejects_is_refused() {
    let refusal = diff(&returning(ALLOW), &filter(&[record(0x20, 0)]));
    assert!(matches!(
        refusal,
        Err(DiffError::New(InvalidSide::Filter(_)))
    ));
}
