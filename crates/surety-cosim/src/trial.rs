//! Runs instructions on both a specification and a processor, and compares the outcomes.

use crate::encodings::{Block, Encoding, assert_complete, by_form};
use crate::machine::Machine;
use crate::tool::filter;
use crate::{specification, values};
use bytemuck::{Pod, Zeroable};
use fastrand::Rng;
use std::path::Path;
use std::process::Command;

const TRIALS: usize = 40_000;
const PAGE: u64 = 4096;
const CODE_PAGE: u64 = 1 << 37;

/// `struct start` of `native/trial.h`.
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C)]
pub struct Start {
    pub code: Block,
    pub pc: u64,
    pub flags: u64,
    pub page: u64,
    pub rights: u64,
    pub guarded: u64,
    pub sign_first: u64,
    pub link_signed: u64,
    pub link_stripped: u64,
    pub link_resigned: u64,
    pub fill: [u64; 7],
    pub registers: [u64; 32],
}

/// `struct outcome` of `native/trial.h`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Pod, Zeroable)]
#[repr(C)]
pub struct Outcome {
    pub faulted: u64,
    pub pc: u64,
    pub flags: u64,
    pub defined_flags: u64,
    pub changed_bytes: u64,
    pub digest_of_changes: u64,
    pub registers: [u64; 32],
}

impl Outcome {
    pub fn fault() -> Self {
        Outcome {
            faulted: 1,
            ..Self::zeroed()
        }
    }
}

fn random_start(encoding: &Encoding, rng: &mut Rng) -> Start {
    let mut word = values::related_words(&encoding.text, rng);
    // Now and then the instruction ends with its page, or runs off it.
    let room = match rng.u8(..16) {
        0 => rng.u64(1..=encoding.bytes.len() as u64),
        _ => 64,
    };
    let mut start = Start {
        pc: CODE_PAGE + PAGE - room,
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
    let mut compiler = machine.compiler.command();
    compiler.args(["-O2", "-Wall", "-Wextra", "-static-pie"]);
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
            let mut start = random_start(encoding, &mut rng);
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
