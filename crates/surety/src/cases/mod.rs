//! Random filters, and what the specification says of them, for `kernel/jit/tests/random.c`.
//!
//! A *blob* is a little-endian 32-bit size and that many bytes. The file is a blob for each of
//! seccomp, sockets and INET_DIAG. Each holds the number of inputs and a blob for each, then two
//! blobs for each filter: the filter, and a word for each input that says what the guest must see.

mod classic;
mod inet_diag;
mod packets;
mod seccomp;

use fastrand::Rng;

/// How many filters of each kind.
const FILTERS: usize = 150;

struct Section {
    inputs: Vec<Vec<u8>>,
    cases: Vec<Case>,
}

struct Case {
    filter: Vec<u8>,
    expected: Vec<u32>,
}

pub fn generate(seed: u64) -> Vec<u8> {
    let rng = &mut Rng::with_seed(seed);
    let sections = [seccomp::section, packets::section, inet_diag::section];
    (sections.iter())
        .flat_map(|section| blob(&section(rng).to_bytes()))
        .collect()
}

impl Section {
    fn to_bytes(&self) -> Vec<u8> {
        let mut bytes = Vec::from((self.inputs.len() as u32).to_le_bytes());
        bytes.extend(self.inputs.iter().flat_map(|input| blob(input)));
        for case in &self.cases {
            let expected = case.expected.iter().flat_map(|word| word.to_le_bytes());
            bytes.extend(blob(&case.filter));
            bytes.extend(blob(&Vec::from_iter(expected)));
        }
        bytes
    }
}

fn blob(bytes: &[u8]) -> Vec<u8> {
    [&(bytes.len() as u32).to_le_bytes(), bytes].concat()
}

fn pick<T: Copy>(rng: &mut Rng, choices: &[T]) -> T {
    choices[rng.usize(..choices.len())]
}

/// A word, often one where encodings change, so that filters and inputs also share some.
fn word(rng: &mut Rng) -> u32 {
    match rng.u8(..4) {
        0 => rng.u32(..4),
        1 => pick(rng, &[0, 0x80, 0x1000, 0x1_0000, 1u32 << 31]).wrapping_sub(rng.u32(..2)),
        _ => rng.u32(..),
    }
}
