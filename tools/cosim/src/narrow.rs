//! What the 32-bit machines share. Their harness fills enough of the address space that a random
//! address could be its own, so each access is aimed elsewhere.

use fastrand::Rng;

use crate::state::Start;
use crate::values;

/// Where the harness maps code.
pub const CODE_PAGE: u64 = 0x5800_0000;

/// An address near 2³¹, where the harness maps data, or now and then one that is never mapped.
pub fn pointer(rng: &mut Rng) -> u32 {
    match rng.u8(..32) {
        0 => rng.u32(8..0x800),
        _ => 0x7800_0000 + values::pointer(rng) as u32 % 0x1000_0000,
    }
}

/// Changes the first of the registers so that their sum with the displacement, which may wrap
/// around, is such an address. Returns false if it cannot.
pub fn aim(start: &mut Start, registers: &[usize], displacement: i64, rng: &mut Rng) -> bool {
    let [base, others @ ..] = registers else {
        return false;
    };
    let others_sum = others.iter().map(|&it| start.registers[it]);
    let rest = others_sum.fold(displacement as u64, u64::wrapping_add);
    start.registers[*base] = u64::from(pointer(rng)).wrapping_sub(rest);
    !others.contains(base)
}
