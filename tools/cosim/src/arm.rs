//! ARMv7, under qemu-user.

use fastrand::Rng;

use crate::encoding::Encoding;
use crate::machine::{Machine, Spelling};
use crate::narrow;
use crate::state::Start;
use crate::tool::Tool;

const QEMU: Tool = Tool {
    program: "qemu-arm",
    package: "qemu-user",
};

const GCC: Tool = Tool {
    program: "arm-linux-gnueabihf-gcc",
    package: "gcc-arm-linux-gnueabihf",
};

/// ARMv7, with a divide instruction.
pub const ARM: Machine = Machine {
    name: "armv7",
    code_page: narrow::CODE_PAGE,
    seeds: include_str!("../seeds/armv7.s"),
    // Before ARMv8, LLVM warns of a shifted `sp`, which only Thumb forbids.
    llvm_options: &["--mattr=+v8,+hwdiv-arm"],
    separator: ("nop", &[0x00, 0xf0, 0x20, 0xe3]),
    spelling: Spelling::Reassembled,
    traps: &[],
    compiler: (GCC, "-static"),
    emulator: Some((QEMU, &["-cpu", "cortex-a15"])),
    adapt,
    reconcile: |_, _, _, _| {},
};

fn adapt(start: &mut Start, encoding: &Encoding, rng: &mut Rng) -> bool {
    let text = &encoding.text;
    let numbers = |part: &str, sign: char| -> Vec<usize> {
        let terms = part.split([' ', ',', ']']);
        Vec::from_iter(terms.filter_map(|it| it.strip_prefix(sign)?.parse().ok()))
    };
    // A signal cannot return to a misaligned instruction.
    start.pc &= !3;
    if let Some((_, address)) = text.split_once('[') {
        let offset: usize = numbers(address, '#').iter().sum();
        return narrow::aim(start, &numbers(address, 'r'), offset as i64, rng);
    }
    if text.starts_with("bx") {
        // The manual does not say what comes of an address that is even and not a multiple of 4.
        let target = narrow::pointer(rng);
        start.registers[numbers(text, 'r')[0]] = (target | target >> 1 & 1).into();
    }
    // A branch to itself would never reach another instruction.
    !(text.starts_with('b') && text.ends_with(" #-8"))
}
