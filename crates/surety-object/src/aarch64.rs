//! arm64 in its usual syntax.

use yaxpeax_arch::{Decoder, U8Reader};
use yaxpeax_arm::armv8::a64::{InstDecoder, Operand};

use crate::decoded::Decoded;

pub fn decode(code: &[u8]) -> Vec<Decoded> {
    Decoded::of_words(code, |word| {
        let instruction = InstDecoder::default()
            .decode(&mut U8Reader::new(&word))
            .expect("the JIT emits only instructions");
        let distance = instruction
            .operands
            .iter()
            .find_map(|operand| match *operand {
                Operand::PCOffset(distance) => Some(distance as isize),
                _ => None,
            });
        let text = instruction.to_string();
        let text = match text.split_once(" $") {
            Some((before_target, _)) => before_target.into(),
            // The decoder has no name for this hint.
            None if text == "hint #0x22" => "bti c".into(),
            None => text,
        };
        (text, distance)
    })
}
