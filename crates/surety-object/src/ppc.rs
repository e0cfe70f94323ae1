//! PowerPC with simplified mnemonics. Registers have a `%`, so that no assembler needs an option.

use powerpc::{Argument, Extensions, Ins};

use crate::decoded::Decoded;

pub fn decode(code: &[u8]) -> Vec<Decoded> {
    Decoded::of_words(code, |word| {
        let instruction = Ins::new(u32::from_be_bytes(word), Extensions::none());
        let simplified = instruction.simplified();
        if let Some(Argument::BranchDest(distance)) = simplified.args_iter().last() {
            return (simplified.mnemonic.into(), Some(distance.0 as isize));
        }
        let text = simplified.to_string();
        (text.replace(" r", " %r").replace("(r", "(%r"), None)
    })
}
