//! ARMv7's A32 instructions in the unified syntax. This reads only those that the JIT emits. The
//! Rust disassemblers for ARM lack some of them, such as `udiv`.

use crate::decoded::Decoded;

const CONDITIONS: [&str; 16] = [
    "eq", "ne", "hs", "lo", "mi", "pl", "vs", "vc", "hi", "ls", "ge", "lt", "gt", "le", "", "",
];

const ARITHMETIC: [&str; 16] = [
    "and", "eor", "sub", "rsb", "add", "adc", "sbc", "rsc", "tst", "teq", "cmp", "cmn", "orr",
    "mov", "bic", "mvn",
];

/// What tells an assembler that syntax and processor.
pub fn directives(divides: bool) -> &'static str {
    match divides {
        true => "\t.syntax unified\n\t.arch armv7ve\n\t.arm\n",
        false => "\t.syntax unified\n\t.arch armv7-a\n\t.arm\n",
    }
}

pub fn decode(code: &[u8]) -> Vec<Decoded> {
    Decoded::of_words(code, |bytes| {
        let word = Word(u32::from_le_bytes(bytes));
        let condition = CONDITIONS[word.bits(31, 28) as usize];
        if word.bits(27, 25) == 0b101 {
            let name = ["b", "bl"][word.bits(24, 24) as usize];
            // The processor counts from two instructions on.
            let distance = ((word.0 << 8) as i32 >> 6) + 8;
            return (format!("{name}{condition}"), Some(distance as isize));
        }
        let (name, operands) = word.parts();
        (format!("{name}{condition} {operands}"), None)
    })
}

#[derive(Clone, Copy)]
struct Word(u32);

impl Word {
    fn bits(self, high: u32, low: u32) -> u32 {
        self.0 << (31 - high) >> (31 - high + low)
    }

    fn register(self, low: u32) -> String {
        match self.bits(low + 3, low) {
            13 => "sp".into(),
            14 => "lr".into(),
            number => format!("r{number}"),
        }
    }

    /// The mnemonic without its condition, and the operands.
    fn parts(self) -> (&'static str, String) {
        let [n, d, s, m] = [16, 12, 8, 0].map(|low| self.register(low));
        let half = self.bits(19, 16) << 12 | self.bits(11, 0);
        let displaced = |offset: u32| format!("{d}, [{n}, #{offset}]");
        let indexed = format!("{d}, [{n}, {m}]");
        match (self.bits(27, 20), self.bits(7, 4)) {
            (0x57, 4) => ("dsb", "sy".into()),
            (0x57, _) => ("isb", "sy".into()),
            (0x12, _) => ("bx", m),
            (0x30, _) => ("movw", format!("{d}, #{half:#x}")),
            (0x34, _) => ("movt", format!("{d}, #{half:#x}")),
            (0x00, 9) => ("mul", format!("{n}, {m}, {s}")),
            (0x06, 9) => ("mls", format!("{n}, {m}, {s}, {d}")),
            (0x73, _) => ("udiv", format!("{n}, {m}, {s}")),
            (0x6b, 3) => ("rev", format!("{d}, {m}")),
            (0x6b, _) => ("rev16", format!("{d}, {m}")),
            (0x58, _) => ("str", displaced(self.bits(11, 0))),
            (0x59, _) => ("ldr", displaced(self.bits(11, 0))),
            (0x5d, _) => ("ldrb", displaced(self.bits(11, 0))),
            (0x1d, _) => ("ldrh", displaced(self.bits(11, 8) << 4 | self.bits(3, 0))),
            (0x79, _) => ("ldr", indexed),
            (0x7d, _) => ("ldrb", indexed),
            (0x19, _) => ("ldrh", indexed),
            _ => {
                let (name, operand) = (ARITHMETIC[self.bits(24, 21) as usize], self.operand());
                match name {
                    "tst" | "cmp" => (name, format!("{n}, {operand}")),
                    "mov" | "mvn" => (name, format!("{d}, {operand}")),
                    _ => (name, format!("{d}, {n}, {operand}")),
                }
            }
        }
    }

    fn operand(self) -> String {
        if self.bits(25, 25) == 1 {
            return format!("#{:#x}", self.bits(7, 0).rotate_right(2 * self.bits(11, 8)));
        }
        let (m, shift) = (self.register(0), ["lsl", "lsr"][self.bits(5, 5) as usize]);
        match (self.bits(4, 4), self.bits(11, 7)) {
            (0, 0) => m,
            (0, amount) => format!("{m}, {shift} #{amount}"),
            _ => format!("{m}, {shift} {}", self.register(8)),
        }
    }
}
