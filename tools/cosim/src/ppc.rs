//! 32-bit PowerPC, under qemu-user.

use fastrand::Rng;

use crate::encoding::Encoding;
use crate::machine::{Machine, Spelling};
use crate::narrow;
use crate::state::Start;
use crate::tool::Tool;

/// All of `cr`, and above it `xer`'s bits for overflow and carry.
const FLAGS: u64 = 0xe000_0000_ffff_ffff;
const LINK: usize = 32;

const QEMU: Tool = Tool {
    program: "qemu-ppc",
    package: "qemu-user",
};

const GCC: Tool = Tool {
    program: "powerpc-linux-gnu-gcc",
    package: "gcc-powerpc-linux-gnu",
};

/// 32-bit, big-endian PowerPC.
pub const PPC: Machine = Machine {
    name: "powerpc",
    code_page: narrow::CODE_PAGE,
    seeds: include_str!("../seeds/powerpc.s"),
    llvm_options: &[],
    separator: ("isync", &[0x4c, 0x00, 0x01, 0x2c]),
    spelling: Spelling::Reassembled,
    traps: &[],
    compiler: (GCC, "-static"),
    emulator: Some((QEMU, &[])),
    adapt,
    reconcile: |_, _, _, _| {},
};

fn adapt(start: &mut Start, encoding: &Encoding, rng: &mut Rng) -> bool {
    start.flags &= FLAGS;
    // The processor has no misaligned `pc`.
    start.pc &= !3;
    let mut words = encoding.text.split([' ', ',', '(', ')']);
    let mnemonic = words.next().unwrap_or_default();
    let numbers: Vec<i64> = words.filter_map(|it| it.parse().ok()).collect();
    let base = |number: i64| (number != 0).then_some(number as usize);
    match (mnemonic, &numbers[..]) {
        ("lbzx" | "lhzx" | "lwzx", &[_, a, b]) => {
            let registers = Vec::from_iter(base(a).into_iter().chain([b as usize]));
            narrow::aim(start, &registers, 0, rng)
        }
        // Without a base, the address is near 0, where nothing is mapped.
        ("lbz" | "lhz" | "lwz" | "stw" | "stwu", &[_, offset, a]) => {
            base(a).is_none_or(|a| narrow::aim(start, &[a], offset, rng))
        }
        // The specification calls an undefined result a fault.
        ("divwu", &[_, _, divisor]) => start.registers[divisor as usize] as u32 != 0,
        ("blr", _) => {
            start.registers[LINK] = narrow::pointer(rng).into();
            true
        }
        // A branch to itself would never reach another instruction.
        ("b" | "bl" | "bt" | "bf", &[offset]) => offset != 0,
        _ => true,
    }
}
