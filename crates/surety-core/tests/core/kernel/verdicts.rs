//! Linux does with a call what the specifications say. x32 numbers reach a filter even on a kernel
//! that would not run them.

use std::collections::HashSet;

use surety_core::{Abi, Action, Call, Kind, compile};

use super::probe::{self, Effect, SKIPPED};
use super::{is_confined, skip};
use crate::random::policies::Generator;
use crate::random::{filters, long, pick, seeds, word};
use crate::{filter, record};

/// The ABIs that can be tested here.
fn testable_abis() -> Option<&'static [Abi]> {
    if is_confined() {
        skip("verdicts against the kernel, since a filter already confines the tests");
        None
    } else if probe::has_compat_calls() {
        Some(&[Abi::X86_64, Abi::X32, Abi::X86])
    } else {
        skip("x86 verdicts, since this kernel has no int 0x80");
        Some(&[Abi::X86_64, Abi::X32])
    }
}

fn effect_of(action: Action) -> Effect {
    match action {
        Action::Allow | Action::Log | Action::Trace(_) | Action::Notify => SKIPPED,
        Action::Errno(number) => Effect::Errno(number.min(4095)),
        Action::Trap(data) => Effect::Trap(data),
        Action::KillThread | Action::KillProcess => Effect::Killed,
    }
}

#[test]
fn compiled_random_policies_get_their_verdicts() {
    let Some(abis) = testable_abis() else { return };
    let mut seen = HashSet::new();
    for (seed, rng) in seeds(120) {
        let (variety, rules) = if seed % 20 == 0 { (100, 100) } else { (4, 5) };
        let mut generator = Generator::new(rng, variety);
        let policy = generator.policy(abis, rules);
        let calls =
            Vec::from_iter((0..50).filter_map(|_| probe::prepare(generator.call(&policy, abis))));

        let effects = probe::observe(&compile(&policy).unwrap(), &calls);
        for ((call, decision), effect) in calls
            .iter()
            .zip(policy.decide_each(&calls).unwrap())
            .zip(effects)
        {
            assert_eq!(effect, effect_of(decision.action), "seed {seed}: {call:x?}");
            seen.insert(effect);
        }
    }
    for effect in [
        SKIPPED,
        Effect::Errno(0),
        Effect::Errno(4095),
        Effect::Trap(2),
        Effect::Killed,
    ] {
        assert!(seen.contains(&effect), "{effect:?}");
    }
}

#[test]
fn random_filters_return_what_the_specification_returns() {
    let Some(abis) = testable_abis() else { return };
    let mut seen = HashSet::new();
    for (seed, mut rng) in seeds(400) {
        let length = rng.u8(1..16);
        let prologue = vec![
            record(0x02, 0),
            record(0x20, 16),
            record(0x07, 0),
            record(0x03, 15),
        ];
        // A trap carries half of the accumulator.
        let shift = pick(&mut rng, &[0, 16]);
        let trap = record(0x44, libc::SECCOMP_RET_TRAP);
        let epilogue = vec![
            record(0x74, shift),
            record(0x54, 0xffff),
            trap,
            record(0x16, 0),
        ];
        let filter = filter(
            &[
                prologue,
                filters::body(&mut rng, Kind::Seccomp, length),
                epilogue,
            ]
            .concat(),
        );

        let mut call = || {
            Call::new(
                pick(&mut rng, abis),
                word(&mut rng),
                [(); 6].map(|()| long(&mut rng)),
            )
        };
        let calls = Vec::from_iter((0..8).filter_map(|_| probe::prepare(call())));
        let effects = probe::observe(&filter, &calls);
        for ((call, outcome), effect) in calls
            .iter()
            .zip(filter.run_on_calls(&calls).unwrap())
            .zip(effects)
        {
            let expected = effect_of(Action::from_code(outcome.result).unwrap());
            assert_eq!(effect, expected, "seed {seed}: {call:x?} under {filter:x?}");
            seen.insert(effect);
        }
    }
    // Only a division by zero kills.
    assert!(seen.contains(&Effect::Killed) && seen.len() > 200);
}

#[test]
fn an_unknown_action_kills() {
    let Some(_) = testable_abis() else { return };
    let unknown = 0x0006_0000;
    assert_eq!(Action::from_code(unknown), None);
    let call = probe::prepare(Call::new(Abi::X86_64, 39, [0; 6])).unwrap();
    assert_eq!(
        probe::observe(&filter(&[record(0x06, unknown)]), &[call]),
        [Effect::Killed]
    );
}
