//! x86 in AT&T syntax.

use iced_x86::{Decoder, DecoderOptions, Formatter, GasFormatter, OpKind};

use crate::decoded::Decoded;

pub fn decode(code: &[u8], bits: u32) -> Vec<Decoded> {
    let mut formatter = GasFormatter::new();
    let style = formatter.options_mut();
    style.set_uppercase_hex(false);
    style.set_space_after_operand_separator(true);

    let decoded = |instruction: iced_x86::Instruction| {
        let branches = matches!(
            instruction.op0_kind(),
            OpKind::NearBranch32 | OpKind::NearBranch64
        );
        let mut text = String::new();
        if branches {
            formatter.format_mnemonic(&instruction, &mut text);
        } else {
            formatter.format(&instruction, &mut text);
        }
        Decoded {
            offset: instruction.ip() as usize,
            text,
            target: branches.then(|| instruction.near_branch_target() as usize),
        }
    };
    let instructions = Decoder::new(bits, code, DecoderOptions::NONE).into_iter();
    instructions.map(decoded).collect()
}
