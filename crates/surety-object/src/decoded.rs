//! What the disassemblers give.

/// One machine instruction, in the syntax of the GNU assembler.
pub struct Decoded {
    pub offset: usize,
    /// All of it, or all but the target of a branch.
    pub text: String,
    /// The offset that it branches to.
    pub target: Option<usize>,
}

impl Decoded {
    /// Instructions of four bytes each. `read` gives a word's text, and how far it branches.
    pub fn of_words(code: &[u8], read: impl Fn([u8; 4]) -> (String, Option<isize>)) -> Vec<Self> {
        let decoded = |(word, offset): (&[u8; 4], usize)| {
            let (text, distance) = read(*word);
            Decoded {
                offset,
                text,
                target: distance.and_then(|it| offset.checked_add_signed(it)),
            }
        };
        let words = code.as_chunks().0.iter();
        words.zip((0..).step_by(4)).map(decoded).collect()
    }
}
