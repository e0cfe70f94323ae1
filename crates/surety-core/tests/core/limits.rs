//! Policies at the limits are handled, on any thread, and those past them are refused.

use std::thread;

use surety_core::{
    Abi, Action, Argument, Call, CompileError, Condition, InvalidPolicy, MAX_CALL_RANGES,
    MAX_COMPARISONS, MAX_INSTRUCTIONS, MAX_NESTING, Policy, Relation, Rule, Width, compile,
};

use crate::{allow, compare, policy_of, whole};

fn rules(count: usize) -> Policy {
    policy_of(
        (0..count as u32)
            .map(|number| allow(number, Condition::ALWAYS))
            .collect(),
    )
}

fn ranges(count: usize) -> Policy {
    let calls = (0..count as u32).map(|number| number..=number).collect();
    policy_of(vec![Rule {
        calls,
        ..allow(0, Condition::ALWAYS)
    }])
}

fn equalities(count: usize) -> impl Iterator<Item = Condition> {
    (0..count as u64).map(|value| compare(whole(0), Relation::Eq, value))
}

fn comparisons(count: usize) -> Policy {
    policy_of(vec![allow(0, Condition::Any(equalities(count).collect()))])
}

fn conditional_rules(count: usize) -> Policy {
    policy_of(
        equalities(count)
            .map(|condition| allow(0, condition))
            .collect(),
    )
}

/// Holds for an argument of 0 if the depth is even.
fn nesting(depth: usize) -> Policy {
    let innermost = compare(whole(0), Relation::Eq, 0);
    policy_of(vec![allow(
        0,
        (0..depth).fold(innermost, |inner, _| Condition::Not(Box::new(inner))),
    )])
}

fn refusal(policy: &Policy) -> InvalidPolicy {
    let refusal = policy.decide(Call::default()).unwrap_err();
    assert_eq!(compile(policy), Err(CompileError::Invalid(refusal)));
    refusal
}

#[test]
fn policies_at_the_limits_compile_together_on_small_stacks() {
    let policies = [
        rules(MAX_CALL_RANGES),
        ranges(MAX_CALL_RANGES),
        comparisons(MAX_COMPARISONS),
        conditional_rules(MAX_COMPARISONS),
        nesting(MAX_NESTING),
    ];
    let handle = |policy: &Policy| {
        let calls = [
            Call::new(Abi::X86_64, 0, [0; 6]),
            Call::new(Abi::X86_64, 1 << 20, [0; 6]),
        ];
        let expected = [Action::Allow, Action::Errno(1)];
        let decisions = policy.decide_each(&calls).unwrap();
        assert_eq!([decisions[0].action, decisions[1].action], expected);
        match compile(policy) {
            Ok(filter) => {
                let outcomes = filter.run_on_calls(&calls).unwrap();
                assert_eq!(
                    [0, 1].map(|it| Action::from_code(outcomes[it].result).unwrap()),
                    expected
                );
            }
            Err(error) => assert!(matches!(error, CompileError::TooLong { .. }), "{error}"),
        }
    };
    thread::scope(|scope| {
        for policy in &policies {
            let small = thread::Builder::new().stack_size(64 << 10);
            small.spawn_scoped(scope, || handle(policy)).unwrap();
        }
    });
}

#[test]
fn policies_past_the_limits_are_refused() {
    assert_eq!(
        refusal(&rules(MAX_CALL_RANGES + 1)),
        InvalidPolicy::TooManyCallRanges
    );
    assert_eq!(
        refusal(&ranges(MAX_CALL_RANGES + 1)),
        InvalidPolicy::TooManyCallRanges
    );
    assert_eq!(
        refusal(&comparisons(MAX_COMPARISONS + 1)),
        InvalidPolicy::TooManyComparisons
    );
    assert_eq!(
        refusal(&conditional_rules(MAX_COMPARISONS + 1)),
        InvalidPolicy::TooManyComparisons
    );
    assert_eq!(
        refusal(&nesting(MAX_NESTING + 1)),
        InvalidPolicy::NestedTooDeeply
    );

    let empty_lists = Condition::Any(vec![Condition::ALWAYS; MAX_COMPARISONS + 1]);
    assert_eq!(
        refusal(&policy_of(vec![allow(0, empty_lists)])),
        InvalidPolicy::TooManyComparisons
    );
}

#[test]
fn what_the_specification_cannot_say_is_refused() {
    let on = |argument| policy_of(vec![allow(0, compare(argument, Relation::Eq, 0))]);
    assert_eq!(refusal(&on(whole(6))), InvalidPolicy::NoSuchArgument(6));
    let short = Argument {
        width: Width::Bits16,
        signed: true,
        ..whole(0)
    };
    assert_eq!(refusal(&on(short)), InvalidPolicy::Signed16Bits);

    let mut twice = rules(1);
    twice.sections.extend(rules(2).sections);
    assert_eq!(refusal(&twice), InvalidPolicy::RepeatedAbi(Abi::X86_64));
}

#[test]
fn a_policy_that_is_too_long_names_its_costliest_calls() {
    let squares = |count: u64| {
        Condition::Any(
            (2..count)
                .map(|root| compare(whole(0), Relation::Eq, root * root))
                .collect(),
        )
    };
    let policy = policy_of(vec![allow(5, squares(500)), allow(16, squares(5000))]);
    let Err(CompileError::TooLong { length, costliest }) = compile(&policy) else {
        panic!("5000 scattered values cannot fit");
    };
    assert!(length > MAX_INSTRUCTIONS);
    let calls = Vec::from_iter(costliest.iter().map(|cost| (cost.abi, cost.number)));
    assert_eq!(calls, [(Abi::X86_64, 16), (Abi::X86_64, 5)]);
    assert!(costliest[0].instructions > MAX_INSTRUCTIONS);
}
