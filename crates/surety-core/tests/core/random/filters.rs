//! Random classic BPF, written from the opcodes in Linux's headers.

use fastrand::Rng;
use surety_core::{Kind, Record};

use super::{pick, word};
use crate::{branch, record};

pub const ANCILLARY: u32 = 0xffff_f000;
const NETWORK_HEADER: u32 = 0xfff0_0000;
const MAC_HEADER: u32 = 0xffe0_0000;

/// The ancillaries whose value on a Unix socket depends on neither the bytes nor the moment.
const STEADY_ANCILLARIES: [u32; 11] = [0, 4, 8, 20, 24, 28, 32, 40, 44, 48, 60];

/// How long the test packets are.
pub const PACKET_LENGTH: u32 = 300;

/// Instructions that the kind has, with jumps that land no further than just past the last. They
/// use two scratch cells, which they may read before writing.
pub fn body(rng: &mut Rng, kind: Kind, length: u8) -> Vec<Record> {
    (0..length)
        .rev()
        .map(|following| instruction(rng, kind, following))
        .collect()
}

fn instruction(rng: &mut Rng, kind: Kind, following: u8) -> Record {
    let source = pick(rng, &[0, 8]);
    let mut chosen = match rng.u8(..20) {
        0..4 if kind == Kind::Seccomp => record(0x20, 4 * rng.u32(..16)),
        0..4 => packet_load(rng),
        4..6 => record(pick(rng, &[0x00, 0x01, 0x80, 0x81]), word(rng)),
        6..8 => record(pick(rng, &[0x02, 0x03, 0x60, 0x61]), pick(rng, &[0, 15])),
        8..12 => record(
            pick(rng, &[0x04, 0x14, 0x24, 0x44, 0x54, 0xa4]) | source,
            word(rng),
        ),
        12 if kind == Kind::Socket && rng.bool() => record(0x94 | source, word(rng).max(1)),
        12 => record(0x34 | source, word(rng).max(1)),
        13 => record(pick(rng, &[0x64, 0x74]) | source, rng.u32(..32)),
        14..16 => record(pick(rng, &[0x84, 0x07, 0x87]), word(rng)),
        16 => record(0x05, rng.u32(..=u32::from(following.min(3)))),
        _ => {
            let [jt, jf] = [(); 2].map(|()| rng.u8(..=following.min(3)));
            return branch(
                pick(rng, &[0x15, 0x25, 0x35, 0x45]) | source,
                word(rng),
                jt,
                jf,
            );
        }
    };
    // Linux ignores the fields that an instruction does not use.
    (chosen.jt, chosen.jf) = (rng.u8(..), rng.u8(..));
    chosen
}

fn packet_load(rng: &mut Rng) -> Record {
    let size = pick(rng, &[0x00, 0x08, 0x10]);
    let offset = match rng.u8(..16) {
        0 => PACKET_LENGTH - rng.u32(..5),
        1 => NETWORK_HEADER + pick(rng, &[0, 7, PACKET_LENGTH - 2]),
        2 => pick(rng, &[MAC_HEADER - 1, MAC_HEADER, 0x7fff_ffff, 0x8000_0000]),
        _ => rng.u32(..64),
    };
    match rng.u8(..8) {
        0 => record(0x20 | size, ANCILLARY + pick(rng, &STEADY_ANCILLARIES)),
        1 => record(0xb1, offset),
        2 => record(0x40 | size, offset.wrapping_sub(rng.u32(..8))),
        _ => record(0x20 | size, offset),
    }
}

/// A short filter, which Linux is about as likely to reject as to accept.
pub fn doubtful(rng: &mut Rng, kind: Kind) -> Vec<Record> {
    let length = rng.u8(..8);
    let drawn_from = if rng.u8(..8) == 0 { Kind::Socket } else { kind };
    let mut records = body(rng, drawn_from, length);
    records.push(record(pick(rng, &[0x06, 0x16]), 0x7fff_0000));
    let victim = rng.usize(..records.len());
    let victim = &mut records[victim];
    match rng.u8(..10) {
        0 => victim.code = rng.u16(..0x110),
        1 | 2 => victim.k = pick(rng, &[0, 2, 15, 16, 31, 32, 60, 64, u32::MAX]),
        3 => {
            *victim = record(
                pick(rng, &[0x20, 0x28, 0x30]),
                ANCILLARY - 4 + 2 * rng.u32(..36),
            )
        }
        4 => (victim.jt, victim.jf) = (rng.u8(..6), rng.u8(..6)),
        5 => {
            *victim = record(
                pick(rng, &[0x34, 0x94, 0x64, 0x74, 0x02]),
                pick(rng, &[0, 16, 31, 32]),
            )
        }
        _ => {}
    }
    records
}

/// Only stores, loads, jumps and returns: what Linux's scan of scratch cells looks at.
pub fn scratch_maze(rng: &mut Rng) -> Vec<Record> {
    let step = |following: u8| match rng.u8(..8) {
        0..3 => record(0x02, rng.u32(..2)),
        3 | 4 => record(0x60, rng.u32(..2)),
        5 => record(0x05, rng.u32(..=u32::from(following))),
        6 => branch(0x15, 0, rng.u8(..=following), rng.u8(..=following)),
        _ => record(0x06, 0x7fff_0000),
    };
    (0..7)
        .rev()
        .map(step)
        .chain([record(0x06, 0x7fff_0000)])
        .collect()
}
