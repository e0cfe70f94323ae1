//! Writes random filters, and what the specification says of them, for `kernel/jit/tests/random.c`.
//! The same seed gives the same filters.

mod choice;
mod classic;
mod inet_diag;
mod packets;
mod seccomp;
mod vectors;

use std::env;
use std::error::Error;
use std::io::{self, Write};

use fastrand::Rng;

use vectors::blob;

fn main() -> Result<(), Box<dyn Error>> {
    let [seed, arch] = &Vec::from_iter(env::args().skip(1))[..] else {
        return Err("usage: surety-random-filters SEED ARCH".into());
    };
    let rng = &mut Rng::with_seed(seed.parse()?);
    let is_32_bit = arch == "i386";
    let mut output = io::stdout();
    for section in [
        seccomp::section(rng, is_32_bit),
        packets::section(rng),
        inet_diag::section(rng, is_32_bit),
    ] {
        output.write_all(&blob(&section.to_bytes()))?;
    }
    Ok(output.flush()?)
}
