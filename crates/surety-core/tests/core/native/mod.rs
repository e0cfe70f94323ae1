//! The JIT's code, on real and emulated processors, returns what the specifications return.

mod known_bugs;
mod runner;

use std::collections::HashSet;

use fastrand::Rng;
use surety_core::inet_diag::{Bytecode, Violation};
use surety_core::jit::{Options, OutOfReach, Target};
use surety_core::{Abi, ByteOrder, Call, Filter, Kind, Packet, Record};

use crate::random::filters::{ANCILLARY, PACKET_LENGTH, body, doubtful};
use crate::random::{bytecode, long, pick, seeds, word};
use crate::{branch, filter, record};
use runner::{Input, Runner};

const INPUTS: usize = 6;

/// Every 32 seeds go through every combination.
fn options(runner: &Runner, seed: u64, rng: &mut Rng) -> Options {
    let bit = |number: u32| seed >> number & 1 == 1;
    Options {
        landing_pad: bit(0),
        return_thunk: bit(1),
        trap_after_return: bit(2),
        sign_return_address: bit(3),
        blinding: bit(4).then(|| rng.u64(..)),
        ..runner.options()
    }
}

/// A filter that Linux accepts. One in eleven is long, with jumps of every length.
fn accepted(rng: &mut Rng, kind: Kind, seed: u64) -> Filter {
    let is_long = seed.is_multiple_of(11);
    let mut records = Vec::new();
    for _ in 0..if is_long { rng.usize(2..=20) } else { 1 } {
        let length = if is_long { 200 } else { rng.u8(..16) };
        records.extend(body(rng, kind, length));
    }
    let length = records.len();
    for (position, record) in records.iter_mut().enumerate() {
        vary(rng, kind, record, is_long, length - position - 1);
    }
    let uses_cells = records.iter().any(|it| matches!(it.code, 0x60 | 0x61));
    let prologue = [record(0x02, 0), record(0x03, 15)];
    let epilogue = [record(pick(rng, &[0x0c, 0xac, 0x84]), 0), record(0x16, 0)];
    filter(
        &[
            &prologue[..2 * usize::from(uses_cells)],
            &records,
            &epilogue,
        ]
        .concat(),
    )
}

/// Adds what the kernel's tests cannot observe: returns, long jumps, far loads, every ancillary.
fn vary(rng: &mut Rng, kind: Kind, chosen: &mut Record, is_long: bool, following: usize) {
    let is_branch = chosen.code & 7 == 5 && chosen.code != 0x05;
    match rng.u8(..if is_long { 250 } else { 40 }) {
        0 => *chosen = record(pick(rng, &[0x06, 0x16]), word(rng)),
        1 if kind == Kind::Socket => *chosen = record(0x20, ANCILLARY + 4 * rng.u32(..16)),
        2 if kind == Kind::Socket => {
            *chosen = record(pick(rng, &[0x20, 0x28, 0x30, 0xb1]), rng.u32(0x7f8..0x808));
        }
        3 => *chosen = record(0x05, rng.usize(..=following) as u32),
        _ if is_long && is_branch && rng.bool() => {
            (chosen.jt, chosen.jf) = (rng.usize(..=following.min(255)) as u8, 0);
        }
        _ => {}
    }
}

fn packet<'a>(rng: &mut Rng, frame: &'a [u8]) -> Packet<'a> {
    let end = pick(
        rng,
        &[0, 20, 63, PACKET_LENGTH as usize, frame.len(), frame.len()],
    );
    let bytes = &frame[..end];
    Packet {
        length: word(rng),
        bytes,
        network: pick(rng, &[&[], &frame[14..], &frame[14..]]),
        mac: pick(rng, &[&[], &frame[3..40]]),
        ancillaries: [(); 16].map(|()| (rng.u8(..8) > 0).then(|| word(rng))),
    }
}

fn classic_filters_agree(kind: Kind) {
    let mut runners = Runner::all();
    let (mut opcodes, mut distinct) = (HashSet::new(), HashSet::new());
    for (seed, mut rng) in seeds(704) {
        let filter = accepted(&mut rng, kind, seed);
        let mut frame = [0; 0x806];
        rng.fill(&mut frame);
        let (inputs, outcomes) = if kind == Kind::Seccomp {
            let calls = [(); INPUTS].map(|()| Call {
                number: word(&mut rng),
                arch: word(&mut rng),
                instruction_pointer: long(&mut rng),
                arguments: [(); 6].map(|()| long(&mut rng)),
            });
            let inputs = calls.map(Input::Call);
            (inputs, filter.run_on_calls(&calls).unwrap())
        } else {
            let packets = [(); INPUTS].map(|()| packet(&mut rng, &frame));
            let inputs = packets.map(|packet| {
                let (whole, part) = (packet.bytes.len(), rng.usize(..64));
                Input::Packet(packet, pick(&mut rng, &[0, part.min(whole), whole, whole]))
            });
            (inputs, filter.run_on_packets(&packets).unwrap())
        };
        let results = Vec::from_iter(outcomes.iter().map(|outcome| outcome.result));
        for runner in &mut runners {
            let code = filter.jit(kind, &options(runner, seed, &mut rng)).unwrap();
            runner.expect(format!("seed {seed}"), &code, &inputs, &results);
        }
        let executed = outcomes.iter().flat_map(|outcome| &outcome.path);
        opcodes.extend(executed.map(|&position| filter.records()[position].code));
        distinct.extend(results);
    }
    runners.into_iter().for_each(Runner::run);
    assert_eq!(opcodes.len(), if kind == Kind::Seccomp { 41 } else { 49 });
    assert!(distinct.len() > 400, "{}", distinct.len());
}

#[test]
fn seccomp_filters_agree() {
    classic_filters_agree(Kind::Seccomp);
}

#[test]
fn socket_filters_agree() {
    classic_filters_agree(Kind::Socket);
}

/// Loads of every size, each mixed into X, with an ancillary halfway.
fn many_loads(count: u32) -> Filter {
    let mut records = Vec::new();
    for offset in 0..count {
        let load = match [0x20, 0x28, 0x30, 0x28, 0x48][offset as usize % 5] {
            _ if offset == count / 2 => record(0x20, ANCILLARY),
            code => record(code, offset),
        };
        // X stays small enough to index the packet: X := (A * 7 + X) % 61.
        let mix = [(0x24, 7), (0x0c, 0), (0x94, 61), (0x07, 0)];
        records.push(load);
        records.extend(mix.map(|(code, k)| record(code, k)));
    }
    records.extend([record(0x04, 1), record(0x16, 0)]);
    filter(&records)
}

#[test]
fn each_load_comes_back_from_a_shared_call() {
    let mut runners = Runner::all();
    let filter = many_loads(60);
    for (seed, mut rng) in seeds(32) {
        let mut frame = [0; 128];
        rng.fill(&mut frame);
        let packets = [&frame[..], &frame[..40]].map(|bytes| Packet {
            length: 0,
            bytes,
            network: &[],
            mac: &[],
            ancillaries: [Some(rng.u32(..)); 16],
        });
        let outcomes = filter.run_on_packets(&packets).unwrap();
        let (whole, cut) = (outcomes[0].result, outcomes[1].result);
        assert!(whole != 0 && cut == 0);
        let inputs = [(0, 0), (0, 30), (0, 128), (1, 0), (1, 30)]
            .map(|(packet, linear)| Input::Packet(packets[packet], linear));
        for runner in &mut runners {
            let options = options(runner, seed, &mut rng);
            let code = filter.jit(Kind::Socket, &options).unwrap();
            let results = [whole, whole, whole, cut, cut];
            runner.expect(format!("seed {seed}"), &code, &inputs, &results);
        }
    }
    runners.into_iter().for_each(Runner::run);
}

/// Loads `random` into X and then into A, with both at 0 each time.
pub fn draw_twice() -> [Record; 5] {
    let draw = record(0x20, ANCILLARY + libc::SKF_AD_RANDOM as u32);
    let (save, clear, restore) = (record(0x02, 0), record(0x00, 0), record(0x61, 0));
    [draw, save, clear, draw, restore]
}

#[test]
fn each_load_of_random_draws_once() {
    let mut runners = Runner::all();
    let subtract = [record(0x1c, 0), record(0x16, 0)];
    let filter = filter(&[&draw_twice()[..], &subtract].concat());
    for (seed, mut rng) in seeds(32) {
        let packet = Packet {
            length: 0,
            bytes: &[],
            network: &[],
            mac: &[],
            ancillaries: [Some(rng.u32(..)); 16],
        };
        let stride = rng.u32(1..);
        let inputs = [Input::Drawing(packet, stride)];
        for runner in &mut runners {
            let options = options(runner, seed, &mut rng);
            let code = filter.jit(Kind::Socket, &options).unwrap();
            runner.expect(format!("seed {seed}"), &code, &inputs, &[stride]);
        }
    }
    runners.into_iter().for_each(Runner::run);
}

#[test]
fn loads_share_their_slow_paths() {
    for (target, most_for_each) in Target::ALL.into_iter().zip([16, 20, 16, 24, 28]) {
        let options = Options::new(target);
        let code = many_loads(60).jit(Kind::Socket, &options).unwrap();
        let link = code.links()[0];
        assert_eq!(
            code.outline().blocks.last().unwrap().slow_start,
            link.offset + link.size
        );
        let slow_paths = code.bytes().len() - (link.offset + link.size);
        assert!(slow_paths <= 60 * most_for_each, "{target}: {slow_paths}");
    }
}

/// Tests the first argument as libseccomp does for `MASKED_EQ`, and returns 1 if it matches.
fn masked_test(mask: u32, value: u32) -> Filter {
    let (load, masking) = (record(0x20, 16), record(0x54, mask));
    let (matches, differs) = (record(0x06, 1), record(0x06, 2));
    filter(&[load, masking, branch(0x15, value, 0, 1), matches, differs])
}

#[test]
fn tests_under_no_bit_or_a_high_one_are_shorter() {
    let mut runners = Runner::all();
    let high = 1 << 28;
    for (mask, unshortened) in [(0, masked_test(1, 0)), (high, masked_test(high, high / 2))] {
        let filter = masked_test(mask, mask);
        let words = [0, high, !high, u32::MAX];
        let inputs = words.map(|word| {
            let in_either_half = u64::from(word) * 0x1_0000_0001;
            Input::Call(Call::new(Abi::X86_64, 0, [in_either_half; 6]))
        });
        let results = words.map(|word| if word & mask == mask { 1 } else { 2 });
        for runner in &mut runners {
            let code = filter.jit(Kind::Seccomp, &runner.options()).unwrap();
            runner.expect(format!("mask {mask:#x}"), &code, &inputs, &results);
        }
        let options = Options::new(Target::Aarch64);
        let size = |filter: &Filter| filter.jit(Kind::Seccomp, &options).unwrap().bytes().len();
        assert!(size(&filter) < size(&unshortened), "mask {mask:#x}");
    }
    runners.into_iter().for_each(Runner::run);
}

#[test]
fn arm_holds_every_rotated_byte_in_one_instruction() {
    let size = |constants: [u32; 256]| {
        let additions = constants.map(|constant| record(0x04, constant));
        let filter = filter(&[&additions[..], &[record(0x16, 0)]].concat());
        let code = filter.jit(Kind::Seccomp, &Options::new(Target::Arm));
        code.unwrap().bytes().len()
    };
    for rotation in (0..32).step_by(2) {
        let rotated = std::array::from_fn(|byte| (byte as u32).rotate_right(rotation));
        assert_eq!(size(rotated), size([1; 256]), "rotation {rotation}");
    }
    assert!(size([0x101; 256]) > size([1; 256]));
}

#[test]
fn inet_diag_bytecode_agrees() {
    let mut runners = Runner::all();
    let mut verdicts = [0; 2];
    for (seed, mut rng) in seeds(704) {
        let sockets = [(); INPUTS].map(|()| bytecode::socket(&mut rng));
        let length = if seed.is_multiple_of(67) {
            2000
        } else {
            rng.usize(1..6)
        };
        let codes = Vec::from_iter(0..14);
        let in_order = |order| {
            let bytes = bytecode::valid_in(order, &mut rng.clone(), length, &codes, &sockets);
            Bytecode::from_bytes_in(order, bytes)
        };
        let [little, big] = [ByteOrder::Little, ByteOrder::Big].map(in_order);
        let selected = little.run(&sockets).unwrap();
        assert_eq!(big.run(&sockets).unwrap(), selected, "seed {seed}");
        assert_eq!(big.operations(), little.operations(), "seed {seed}");
        let results = Vec::from_iter(selected.into_iter().map(u32::from));
        let inputs = sockets.map(Input::Socket);
        for runner in &mut runners {
            let options = options(runner, seed, &mut rng);
            let bytecode = [&little, &big][options.target.abi().byte_order() as usize];
            let code = bytecode.jit(&options).unwrap();
            runner.expect(format!("seed {seed}"), &code, &inputs, &results);
        }
        for result in results {
            verdicts[result as usize] += 1;
        }
    }
    runners.into_iter().for_each(Runner::run);
    assert!(verdicts.iter().all(|&count| count > 1000), "{verdicts:?}");
}

#[test]
fn the_jit_refuses_what_the_checkers_reject() {
    let options = Options::new(Target::HOST);
    for (seed, mut rng) in seeds(500) {
        let kind = pick(&mut rng, &[Kind::Seccomp, Kind::Socket]);
        let filter = Filter::from(doubtful(&mut rng, kind));
        assert_eq!(
            filter.jit(kind, &options).err(),
            filter.check(kind).err(),
            "seed {seed}"
        );

        let (codes, sockets) = (Vec::from_iter(0..14), [bytecode::socket(&mut rng)]);
        let bytecode = Bytecode::from(bytecode::doubtful(&mut rng, &codes, &sockets));
        assert_eq!(
            bytecode.jit(&options).err(),
            bytecode.audit(true).err(),
            "seed {seed}"
        );
    }
}

#[test]
fn the_jit_refuses_bytecode_of_the_other_byte_order() {
    // Linux takes this nop in either order.
    let nop = vec![0, 4, 0, 0];
    for (order, target) in [
        (ByteOrder::Little, Target::Ppc),
        (ByteOrder::Big, Target::X86_64),
    ] {
        let refusal = Bytecode::from_bytes_in(order, nop.clone()).jit(&Options::new(target));
        assert_eq!(refusal.unwrap_err().violation, Violation::OtherByteOrder);
    }
}

#[test]
fn linking_refuses_what_a_jump_cannot_reach() {
    let accept = filter(&[record(0x06, 1)]);
    let code = |target| accept.jit(Kind::Socket, &Options::new(target)).unwrap();
    for (target, base, reach) in [
        (Target::X86_64, 1 << 40, 1 << 31),
        (Target::Aarch64, 1 << 40, 1 << 27),
        (Target::Arm, 1 << 31, 1 << 25),
        (Target::Ppc, 1 << 31, 1 << 25),
    ] {
        let code = code(target);
        assert!(code.link(base, |_| base + reach - 64).is_ok());
        assert_eq!(code.link(base, |_| base + reach + 64), Err(OutOfReach));
        assert_eq!(code.link(base, |_| base - reach), Err(OutOfReach));
    }
    // On i386 a jump wraps around, so it reaches any address that there is.
    let narrow = code(Target::X86);
    assert!(narrow.link(0xf700_0000, |_| 0x0804_8000).is_ok());
    for (base, callback) in [(1 << 32, 0), (0, 1 << 32), (0xffff_fffe, 0)] {
        assert_eq!(narrow.link(base, |_| callback), Err(OutOfReach));
    }
    // An odd address is that of Thumb code, which a plain branch cannot enter.
    assert_eq!(code(Target::Arm).link(0, |_| 0x1001), Err(OutOfReach));
}
