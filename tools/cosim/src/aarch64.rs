//! arm64, under qemu-user.

use fastrand::Rng;

use crate::encoding::Encoding;
use crate::machine::{Machine, Spelling};
use crate::state::{Outcome, Start};
use crate::tool::Tool;
use crate::values;

const NZCV: u64 = 0xf000_0000;
/// `PSTATE.BTYPE` after `blr`.
const CALLED_INDIRECTLY: u64 = 0x800;
const LINK: usize = 30;
const SP: usize = 31;

const QEMU: Tool = Tool {
    program: "qemu-aarch64",
    package: "qemu-user",
};

const GCC: Tool = Tool {
    program: "aarch64-linux-gnu-gcc",
    package: "gcc-aarch64-linux-gnu",
};

/// arm64, with BTI and pointer authentication.
pub const AARCH64: Machine = Machine {
    name: "aarch64",
    code_page: values::CODE_PAGE,
    seeds: include_str!("../seeds/aarch64.s"),
    llvm_options: &["--mattr=+v8.5a"],
    separator: ("nop", &[0x1f, 0x20, 0x03, 0xd5]),
    spelling: Spelling::Reassembled,
    traps: &["Surety.Arm64.Extended.udf"],
    compiler: (GCC, "-static-pie"),
    emulator: Some((QEMU, &["-cpu", "max,sve=off,pauth-impdef=on"])),
    adapt,
    reconcile,
};

fn adapt(start: &mut Start, encoding: &Encoding, rng: &mut Rng) -> bool {
    start.flags &= NZCV;
    if rng.u8(..8) == 0 {
        start.flags |= CALLED_INDIRECTLY;
    }
    start.guarded = rng.bool().into();
    start.sign_first = rng.bool().into();
    if rng.bool() {
        start.registers[SP] = values::pointer(rng);
    }
    let branches = ["b ", "b.", "bl ", "tb", "cb"]
        .iter()
        .any(|m| encoding.text.starts_with(m));
    // The specification lets a misaligned atomic take place, which a processor need not.
    if ["Extended.atomic", "Extended.casal"]
        .iter()
        .any(|it| encoding.term.contains(it))
    {
        let base = usize::from(encoding.bytes[0] >> 5 | (encoding.bytes[1] & 3) << 3);
        start.registers[base] &= !7;
    }
    // A branch to itself would never reach another instruction.
    !(branches && encoding.text.ends_with(" #0"))
}

fn reconcile(start: &Start, encoding: &Encoding, observed: &mut Outcome, specified: &mut Outcome) {
    // QEMU leaves out the check of sp's alignment that Linux turns on.
    let misaligned = encoding.text.contains("[sp") && !start.registers[SP].is_multiple_of(16);
    // Without FEAT_FPAC, failed authentication spoils the address, and its use is what faults.
    let forged = encoding.text == "autiasp" && observed.registers[LINK] != start.link_stripped;
    if misaligned || forged {
        *observed = Outcome::fault();
    }
    // In user space a branch drops its target's tag. No code lives at a tagged address.
    for outcome in [observed, specified] {
        outcome.pc &= u64::MAX >> 8;
    }
}
