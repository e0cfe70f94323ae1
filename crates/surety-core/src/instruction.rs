//! Decoded instructions, as `core/Surety/Spec/Instruction.lean` has them.

use crate::wire::Reply;

/// How many bytes a load reads.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Size {
    /// Four.
    Word,
    /// Two.
    Half,
    /// One.
    Byte,
}

/// The accumulator and the index register.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Register {
    /// The accumulator.
    A,
    /// The index register.
    X,
}

/// The second operand of arithmetic or of a comparison.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Source {
    /// A constant.
    K(u32),
    /// The index register.
    X,
}

/// Unsigned 32-bit arithmetic on the accumulator.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum AluOp {
    /// `+`
    Add,
    /// `-`
    Sub,
    /// `*`
    Mul,
    /// `/`
    Div,
    /// `%`
    Mod,
    /// `&`
    And,
    /// `|`
    Or,
    /// `^`
    Xor,
    /// `<<`
    Lsh,
    /// `>>`
    Rsh,
}

/// What a conditional jump asks of the accumulator.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Comparison {
    /// `jeq`
    Eq,
    /// `jgt`
    Gt,
    /// `jge`
    Ge,
    /// `jset`: a bit in common.
    Set,
}

/// An instruction of classic BPF. Jumps count the instructions that they skip.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Instruction {
    /// `ld [k]`
    LoadAbsolute(Size, u32),
    /// `ld [x + k]`
    LoadIndirect(Size, u32),
    /// `ldx 4*([k]&0xf)`
    LoadHeaderLength(u32),
    /// `ld len`, `ldx len`
    LoadLength(Register),
    /// `ld #k`, `ldx #k`
    LoadConstant(Register, u32),
    /// `ld M[k]`, `ldx M[k]`
    LoadScratch(Register, u32),
    /// `st M[k]`, `stx M[k]`
    Store(Register, u32),
    /// `add #k`, `add x` and so on
    Alu(AluOp, Source),
    /// `neg`
    Neg,
    /// `tax`
    Tax,
    /// `txa`
    Txa,
    /// `ja`
    Jump(u32),
    /// `jeq #k, jt, jf` and so on
    Branch {
        /// The test.
        comparison: Comparison,
        /// What the accumulator is compared with.
        source: Source,
        /// The skip when the test holds.
        if_true: u8,
        /// The skip otherwise.
        if_false: u8,
    },
    /// `ret #k`
    Ret(u32),
    /// `ret a`
    RetA,
}

impl Instruction {
    pub(crate) fn read(reply: &mut Reply) -> Self {
        use AluOp::*;
        use Comparison::*;

        const SIZES: &[Size] = &[Size::Word, Size::Half, Size::Byte];
        const REGISTERS: &[Register] = &[Register::A, Register::X];
        const OPERATIONS: &[AluOp] = &[Add, Sub, Mul, Div, Mod, And, Or, Xor, Lsh, Rsh];
        let source = |reply: &mut Reply| match reply.word() {
            0 => Source::K(reply.word()),
            _ => Source::X,
        };

        match reply.word() {
            0 => Self::LoadAbsolute(reply.one_of(SIZES), reply.word()),
            1 => Self::LoadIndirect(reply.one_of(SIZES), reply.word()),
            2 => Self::LoadHeaderLength(reply.word()),
            3 => Self::LoadLength(reply.one_of(REGISTERS)),
            4 => Self::LoadConstant(reply.one_of(REGISTERS), reply.word()),
            5 => Self::LoadScratch(reply.one_of(REGISTERS), reply.word()),
            6 => Self::Store(reply.one_of(REGISTERS), reply.word()),
            7 => Self::Alu(reply.one_of(OPERATIONS), source(reply)),
            8 => Self::Neg,
            9 => Self::Tax,
            10 => Self::Txa,
            11 => Self::Jump(reply.word()),
            12 => Self::Branch {
                comparison: reply.one_of(&[Eq, Gt, Ge, Set]),
                source: source(reply),
                if_true: reply.word() as u8,
                if_false: reply.word() as u8,
            },
            13 => Self::Ret(reply.word()),
            14 => Self::RetA,
            tag => unreachable!("the core has no instruction {tag}"),
        }
    }
}
