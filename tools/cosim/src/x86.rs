//! x86 in both modes, on this processor.

use fastrand::Rng;

use crate::encoding::Encoding;
use crate::machine::{Machine, Spelling};
use crate::state::{Outcome, Start};
use crate::tool::Tool;
use crate::{narrow, values};

const RDX: usize = 2;
const RSP: usize = 4;

const GCC: Tool = Tool {
    program: "cc",
    package: "gcc",
};

const NARROW_GCC: Tool = Tool {
    program: "i686-linux-gnu-gcc",
    package: "gcc-i686-linux-gnu",
};

/// x86-64.
pub const X86_64: Machine = Machine {
    name: "x86_64",
    code_page: values::CODE_PAGE,
    seeds: include_str!("../seeds/x86_64.s"),
    llvm_options: &["--x86-asm-syntax=intel", "--output-asm-variant=1"],
    separator: ("hlt", &[0xf4]),
    spelling: Spelling::Normalised(normalise),
    traps: &["Surety.X86.Instruction.int3"],
    compiler: (GCC, "-static-pie"),
    emulator: None,
    adapt,
    reconcile,
};

/// i386.
pub const I386: Machine = Machine {
    name: "i386",
    code_page: narrow::CODE_PAGE,
    seeds: include_str!("../seeds/i386.s"),
    compiler: (NARROW_GCC, "-static"),
    adapt: adapt_narrow,
    ..X86_64
};

/// Drops what LLVM's text shows of the encoding: a SIB byte without an index, and whether a
/// negative constant was short.
fn normalise(text: &str) -> String {
    let text = text.replace(" + riz", "").replace(" + eiz", "");
    let words = text
        .split_whitespace()
        .map(|word| match word.parse::<u32>() {
            Ok(number) => (number as i32).to_string(),
            Err(_) => word.to_owned(),
        });
    words.collect::<Vec<_>>().join(" ")
}

fn adapt(start: &mut Start, encoding: &Encoding, rng: &mut Rng) -> bool {
    if rng.bool() {
        start.registers[RSP] = values::pointer(rng);
    }
    let (mnemonic, operands) = encoding.text.split_once(' ').unwrap_or_default();
    if mnemonic == "div" && rng.bool() {
        // Most other dividends overflow.
        start.registers[RDX] = rng.u64(..3);
    }
    // The specification refuses arithmetic into memory, which the JIT has no use for.
    let writes = ["add", "or", "and", "sub", "xor"].contains(&mnemonic);
    !(writes && operands.contains("],"))
}

fn adapt_narrow(start: &mut Start, encoding: &Encoding, rng: &mut Rng) -> bool {
    const NAMES: [&str; 8] = ["eax", "ecx", "edx", "ebx", "esp", "ebp", "esi", "edi"];
    let text = encoding.text.replace("- ", "-");
    let runs = adapt(start, encoding, rng);
    let address = match text.split(['[', ']']).nth(1) {
        Some(address) if !text.starts_with("lea") => address,
        _ if ["push", "pop", "call", "ret"]
            .iter()
            .any(|it| text.starts_with(it)) =>
        {
            "esp"
        }
        _ => return runs,
    };
    let terms = address.split(' ');
    let registers = terms
        .clone()
        .filter_map(|term| NAMES.iter().position(|&it| it == term));
    let displacement = terms.filter_map(|term| term.parse::<i64>().ok()).sum();
    runs && narrow::aim(start, &Vec::from_iter(registers), displacement, rng)
}

fn reconcile(_: &Start, encoding: &Encoding, observed: &mut Outcome, specified: &mut Outcome) {
    // Returning to a non-canonical address faults at once. The specification gets there, and
    // faults on the fetch, since no code can be at such an address.
    let canonical = matches!(specified.pc as i64 >> 47, 0 | -1);
    if encoding.text == "ret" && !canonical && observed.faulted != 0 {
        *specified = Outcome::fault();
    }
}
