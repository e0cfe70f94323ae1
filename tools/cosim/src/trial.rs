//! Runs instructions on both a specification and a processor, and compares the outcomes.

use std::path::Path;
use std::process::Command;

use bytemuck::Zeroable;
use fastrand::Rng;

use crate::encoding::{Encoding, by_form};
use crate::explore::assert_complete;
use crate::machine::Machine;
use crate::state::{Outcome, Start};
use crate::tool::filter;
use crate::{specification, values};

const TRIALS: usize = 40_000;
const PAGE: u64 = 4096;

fn random_start(machine: &Machine, encoding: &Encoding, rng: &mut Rng) -> Start {
    let mut word = values::related_words(&encoding.text, rng);
    // Now and then the instruction ends with its page, or runs off it.
    let room = match rng.u8(..16) {
        0 => rng.u64(1..=encoding.bytes.len() as u64),
        _ => 64,
    };
    let mut start = Start {
        pc: machine.code_page + PAGE - room,
        flags: rng.u64(..),
        rights: rng.choice([0, 1, 3, 3, 3, 3]).expect("there is a choice"),
        fill: std::array::from_fn(|_| word(rng)),
        registers: std::array::from_fn(|_| word(rng)),
        ..Start::zeroed()
    };
    start.code[..encoding.bytes.len()].copy_from_slice(&encoding.bytes);
    start
}

/// Runs the states in a child process. Returns them as completed there, and their outcomes.
fn run_on_processor(
    machine: &Machine,
    starts: &[Start],
    scratch: &Path,
) -> (Vec<Start>, Vec<Outcome>) {
    let harness = scratch.join(format!("harness-{}", machine.name));
    let (compiler, linking) = machine.compiler;
    let mut compiler = compiler.command();
    compiler.args(["-O2", "-Wall", "-Wextra", linking]);
    compiler.arg(concat!(env!("CARGO_MANIFEST_DIR"), "/native/harness.c"));
    filter(compiler.arg("-o").arg(&harness), &[]);

    let mut command = Command::new(&harness);
    if let Some((emulator, options)) = machine.emulator {
        command = emulator.command();
        command.args(options).arg(&harness);
    }
    let records = filter(&mut command, bytemuck::cast_slice(starts));
    let size = size_of::<Start>() + size_of::<Outcome>();
    assert_eq!(records.len(), starts.len() * size);
    let read = |record: &[u8]| -> (Start, Outcome) {
        let (start, outcome) = record.split_at(size_of::<Start>());
        (
            bytemuck::pod_read_unaligned(start),
            bytemuck::pod_read_unaligned(outcome),
        )
    };
    records.chunks_exact(size).map(read).unzip()
}

/// Fails unless the specification and the processor agree on registers, defined flags, memory and
/// faults, for each form of the encodings on random states. Builds its harness in `scratch`.
pub fn check_step(machine: &Machine, encodings: &[Encoding], scratch: &Path) {
    let mut rng = values::rng();
    let forms = by_form(encodings.iter());
    let (tried, starts): (Vec<&Encoding>, Vec<Start>) = (forms.iter().cycle().take(TRIALS))
        .filter_map(|form| {
            let encoding = form[rng.usize(..form.len())];
            let mut start = random_start(machine, encoding, &mut rng);
            (machine.adapt)(&mut start, encoding, &mut rng).then_some((encoding, start))
        })
        .unzip();
    let (starts, observed) = run_on_processor(machine, &starts, scratch);
    let specified = specification::step(machine, &starts);

    let mut completed = Vec::new();
    for (index, (encoding, start)) in tried.into_iter().zip(&starts).enumerate() {
        let (mut observed, mut specified) = (observed[index], specified[index]);
        (machine.reconcile)(start, encoding, &mut observed, &mut specified);
        observed.defined_flags = specified.defined_flags;
        observed.flags &= specified.defined_flags;
        assert!(
            observed == specified,
            "{}\nfrom {start:x?}\n    processor: {observed:x?}\nspecification: {specified:x?}",
            encoding.text
        );
        let is_trap = encoding
            .constructors()
            .any(|name| machine.traps.contains(&name));
        if observed.faulted == 0 || is_trap {
            completed.push(encoding);
        }
    }
    // Agreeing that an instruction faults says little of what it does.
    assert_complete(machine, completed.into_iter());
    println!(
        "{}: {} forms agree in {} trials, of which {} fault",
        machine.name,
        forms.len(),
        starts.len(),
        observed
            .iter()
            .filter(|outcome| outcome.faulted != 0)
            .count()
    );
}
