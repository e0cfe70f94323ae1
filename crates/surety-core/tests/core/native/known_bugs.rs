//! An input for each kind of bug that the Jitk paper found in kernels and compilers (sections 3.2
//! to 3.4). `core/mutants` plants the same faults, under the same names.

use surety_core::jit::{Options, Target};
use surety_core::{
    Abi, Call, Condition, Filter, Kind, Packet, Rejection, Relation, Violation, compile,
};

use super::runner::{Input, Runner};
use crate::{allow, branch, compare, filter, policy_of, record, whole};

const ALLOWED: u32 = 0x7fff_0000;
const DENIED: u32 = 0x0005_0001;

const LD_ARG0: (u16, u32) = (0x20, 16);
const RET_A: (u16, u32) = (0x16, 0);

fn straight(instructions: &[(u16, u32)]) -> Filter {
    filter(&Vec::from_iter(
        instructions.iter().map(|&(code, k)| record(code, k)),
    ))
}

/// Filters with their inputs and the right results, for the specification and every target.
struct Trials(Vec<Runner>);

impl Trials {
    fn new() -> Self {
        Trials(Runner::all())
    }

    fn native(&mut self, filter: &Filter, kind: Kind, inputs: &[Input<'_>], results: &[u32]) {
        for runner in &mut self.0 {
            let code = filter.jit(kind, &runner.options()).unwrap();
            runner.expect(format!("{filter:?}"), &code, inputs, results);
        }
    }

    /// Each case is the first argument of call 0, and the result.
    fn on_calls(&mut self, filter: &Filter, cases: &[(u64, u32)]) {
        let (calls, results): (Vec<_>, Vec<_>) = cases
            .iter()
            .map(|&(argument, result)| (Call::new(Abi::X86_64, 0, [argument; 6]), result))
            .unzip();
        let outcomes = filter.run_on_calls(&calls).unwrap();
        assert_eq!(Vec::from_iter(outcomes.iter().map(|it| it.result)), results);
        let inputs = Vec::from_iter(calls.iter().copied().map(Input::Call));
        self.native(filter, Kind::Seccomp, &inputs, &results);
    }

    /// The packet is the bytes 1 to 8.
    fn on_packet(&mut self, filter: &Filter, result: u32) {
        let packet = Packet {
            length: 8,
            bytes: &[1, 2, 3, 4, 5, 6, 7, 8],
            network: &[],
            mac: &[],
            ancillaries: [None; 16],
        };
        assert_eq!(filter.run_on_packets(&[packet]).unwrap()[0].result, result);
        self.native(filter, Kind::Socket, &[Input::Packet(packet, 8)], &[result]);
    }

    fn run(self) {
        self.0.into_iter().for_each(Runner::run);
    }
}

fn assert_rejected(filter: &Filter, position: usize, violation: Violation) {
    for kind in [Kind::Seccomp, Kind::Socket] {
        let rejection = Rejection {
            position,
            violation,
        };
        assert_eq!(filter.check(kind), Err(rejection));
        let refusal = filter.jit(kind, &Options::new(Target::HOST)).err();
        assert_eq!(refusal, Some(rejection));
    }
}

/// Neither side falls through, and the distances cross the end of x86-64's short jumps.
#[test]
fn jump_off_by_one() {
    let mut trials = Trials::new();
    for gap in 1..64 {
        let mut records = vec![
            record(LD_ARG0.0, LD_ARG0.1),
            branch(0x15, 0, 1, 0),
            branch(0x15, 1, gap, 2 * gap),
        ];
        records.extend(vec![record(0x04, 1); 3 * usize::from(gap)]);
        records.push(record(RET_A.0, RET_A.1));
        let gap = u32::from(gap);
        let cases = [(0, 3 * gap), (1, 1 + 2 * gap), (2, 2 + gap)];
        trials.on_calls(&filter(&records), &cases);
    }
    trials.run();
}

#[test]
fn jump_overflow() {
    for skip in [1, u32::MAX - 1, u32::MAX] {
        assert_rejected(&straight(&[(0x05, skip), RET_A]), 0, Violation::JumpPastEnd);
    }
}

/// Both returns pass out of a conditional jump's reach at about the same place.
#[test]
fn jump_overflow_in_compiler() {
    let mut trials = Trials::new();
    for count in 215..245 {
        let is_member = |value: u64| value % 3 == 1 && value < 3 * count;
        let members = (0..count).map(|n| compare(whole(0), Relation::Eq, 3 * n + 1));
        let rule = allow(0, Condition::Any(members.collect()));
        let cases = Vec::from_iter(
            (0..3 * count + 3)
                .map(|value| (value, [DENIED, ALLOWED][usize::from(is_member(value))])),
        );
        trials.on_calls(&compile(&policy_of(vec![rule])).unwrap(), &cases);
    }
    trials.run();
}

#[test]
fn division_by_zero() {
    let by_constant = straight(&[(0x34, 0), RET_A]);
    assert_rejected(&by_constant, 0, Violation::DivisionByZero);
}

#[test]
fn division_by_zero_in_jit() {
    let mut trials = Trials::new();
    for divide_or_remainder in [0x3c, 0x9c] {
        let by_x = straight(&[(0x00, 7), (0x01, 0), (divide_or_remainder, 0), (0x06, 1)]);
        trials.on_packet(&by_x, 0);
    }
    trials.run();
}

#[test]
fn reciprocal_division() {
    let mut trials = Trials::new();
    let by = |divisor| straight(&[LD_ARG0, (0x34, divisor), RET_A]);
    trials.on_calls(&by(0x8000_0001), &[(0x8000_0000, 0), (0xffff_ffff, 1)]);
    trials.on_calls(&by(1), &[(7, 7), (0xffff_ffff, 0xffff_ffff)]);
    trials.on_calls(&by(65537), &[(65536, 0), (65537, 1), (0xffff_fffe, 65534)]);
    trials.run();
}

#[test]
fn bounds_overflow() {
    let mut trials = Trials::new();
    let word_at = |x, k| straight(&[(0x01, x), (0x40, k), (0x06, 1)]);
    for (x, k) in [(0, 5), (0xffff_fffc, 0), (0xffff_fffe, 1), (0x7fff_fffe, 0)] {
        trials.on_packet(&word_at(x, k), 0);
    }
    // X + k itself does wrap, in Linux too.
    trials.on_packet(&word_at(0xffff_fffe, 6), 1);
    trials.run();
}

/// ARM reads eight bits of a count, and PowerPC six.
#[test]
fn shift_unmasked() {
    let mut trials = Trials::new();
    for count in [0, 31, 32, 33, 64, 255, 256] {
        let by_x = |code| straight(&[LD_ARG0, (0x01, count), (code, 0), RET_A]);
        let value = 0x8000_0003_u32;
        trials.on_calls(&by_x(0x6c), &[(value.into(), value.wrapping_shl(count))]);
        trials.on_calls(&by_x(0x7c), &[(value.into(), value.wrapping_shr(count))]);
    }
    trials.run();
}

/// An immediate of PowerPC's `addi` is signed, and one of ARM's is a rotated byte.
#[test]
fn immediate_extended() {
    let mut trials = Trials::new();
    for k in [
        0x7f,
        0x80,
        0x101,
        0x7fff,
        0x8000,
        0xffff,
        0xf000_000f,
        0xffff_7fff,
        0xffff_8000,
    ] {
        trials.on_calls(&straight(&[(0x00, k), RET_A]), &[(0, k)]);
        trials.on_calls(&straight(&[LD_ARG0, (0x04, k), RET_A]), &[(1, k + 1)]);
    }
    trials.run();
}

#[test]
fn unwritten_scratch() {
    let skips_the_store = filter(&[
        branch(0x15, 1, 0, 1),
        record(0x02, 3),
        record(0x60, 3),
        record(RET_A.0, RET_A.1),
    ]);
    assert_rejected(&skips_the_store, 2, Violation::UnwrittenScratch);

    // A and X must not show what the caller left in their registers either.
    let mut trials = Trials::new();
    trials.on_calls(&straight(&[RET_A]), &[(1, 0)]);
    trials.on_calls(&straight(&[(0x87, 0), RET_A]), &[(1, 0)]);
    trials.run();
}

#[test]
fn swapped_width() {
    let compiled = compile(&policy_of(Vec::new())).unwrap();
    assert_eq!(compiled.to_bytes()[..8], [0x20, 0, 0, 0, 4, 0, 0, 0]);

    let mut trials = Trials::new();
    for (load, value) in [(0x20, 0x0203_0405), (0x28, 0x0203), (0x30, 0x02)] {
        trials.on_packet(&straight(&[(load, 1), RET_A]), value);
    }
    trials.run();
}

#[test]
fn wrong_64_bit_comparison() {
    let rule = allow(0, compare(whole(0), Relation::Lt, 0x1_0000_0005));
    let cases = [
        (0x0_ffff_ffff, ALLOWED),
        (0x1_0000_0004, ALLOWED),
        (0x1_0000_0005, DENIED),
        (0x2_0000_0000, DENIED),
    ];
    let mut trials = Trials::new();
    trials.on_calls(&compile(&policy_of(vec![rule])).unwrap(), &cases);
    trials.run();
}
