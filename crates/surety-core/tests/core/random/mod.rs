//! Seeded generators. A failing test prints its seed.

pub mod bytecode;
pub mod filters;
pub mod policies;

use fastrand::Rng;

/// The seeds for a test: `usual` of them, times `SURETY_TEST_SCALE` for a longer search.
pub fn seeds(usual: u64) -> impl Iterator<Item = (u64, Rng)> {
    let scale = std::env::var("SURETY_TEST_SCALE").map_or(1, |scale| scale.parse().unwrap());
    (0..usual * scale).map(|seed| (seed, Rng::with_seed(seed)))
}

pub fn pick<T: Copy>(rng: &mut Rng, choices: &[T]) -> T {
    choices[rng.usize(..choices.len())]
}

/// A word, most often small or beside a power of two.
pub fn word(rng: &mut Rng) -> u32 {
    match rng.u8(..4) {
        0 => rng.u32(..8),
        1 => pick(rng, &[0, 1u32 << 15, 1 << 16, 1 << 31]).wrapping_add_signed(rng.i32(-2..=1)),
        2 => 1 << rng.u8(..32),
        _ => rng.u32(..),
    }
}

pub fn long(rng: &mut Rng) -> u64 {
    let high = match rng.u8(..4) {
        0 => word(rng),
        1 => u32::MAX,
        _ => 0,
    };
    u64::from(high) << 32 | u64::from(word(rng))
}
