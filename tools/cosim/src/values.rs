//! Random numbers that favour the boundaries.

use fastrand::Rng;
use std::env;

/// Where the harness of a 64-bit machine maps code.
pub const CODE_PAGE: u64 = 1 << 37;

/// The middle of the addresses at which the harness maps data.
const POINTERS: u64 = 1 << 40;

const BOUNDARIES: [u64; 10] = [
    0,
    32,
    1 << 7,
    1 << 8,
    1 << 12,
    1 << 15,
    1 << 16,
    1 << 31,
    1 << 32,
    1 << 63,
];

pub fn rng() -> Rng {
    let parse = |seed: String| seed.parse().expect("SURETY_COSIM_SEED is a number");
    Rng::with_seed(env::var("SURETY_COSIM_SEED").map_or(1, parse))
}

/// An address, often aligned and often near the edge of a page.
pub fn pointer(rng: &mut Rng) -> u64 {
    let page = POINTERS + (rng.u64(..1 << 20) << 12);
    match rng.u8(..4) {
        0 => page - 8 + rng.u64(..16),
        1 => page + rng.u64(..4096),
        _ => page + 16 * rng.u64(..256),
    }
}

/// A register's contents.
pub fn word(rng: &mut Rng) -> u64 {
    let boundary = BOUNDARIES[rng.usize(..BOUNDARIES.len())].wrapping_add_signed(rng.i64(-1..=1));
    match rng.u8(..8) {
        0 => rng.u64(..),
        1 => rng.u32(..).into(),
        2 | 3 => boundary,
        // Junk above a 32-bit operand must not matter.
        4 => rng.u64(..) << 32 | boundary & 0xffff_ffff,
        _ => pointer(rng),
    }
}

/// Makes words of which many are equal or nearly so, as comparisons need. Some come from the
/// instruction's own numbers.
pub fn related_words(text: &str, rng: &mut Rng) -> impl FnMut(&mut Rng) -> u64 + use<> {
    let numbers = text
        .split([' ', ',', '#', '$'])
        .filter_map(|word| word.parse::<i64>().ok());
    let numbers: Vec<i64> = numbers.flat_map(|n| [n, n << 12, -n, -n << 12]).collect();
    let common = match rng.choice(numbers) {
        Some(number) if rng.bool() => number as u64,
        _ => word(rng),
    };
    let share = rng.f32();
    move |rng| match rng.u8(..4) {
        _ if rng.f32() > share => word(rng),
        0 => common.wrapping_add_signed(rng.i64(-1..=1)),
        _ => common,
    }
}
