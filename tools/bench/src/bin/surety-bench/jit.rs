//! The JIT's time beside an assembler's on the same code, its growth, and the size of its code.

use std::fs;
use std::hint::black_box;
use std::path::Path;
use std::process::Command;

use fastrand::Rng;
use surety_bench::targets::Targets;
use surety_bench::{THREE_ABIS, oci_corpus, options, read};
use surety_capture::Link;
use surety_capture::libpcap::Libpcap;
use surety_core::jit::{Options, Target};
use surety_core::{Filter, Kind, Record, compile};

use crate::measure;
use crate::packets::EXPRESSIONS;

const ROUNDS: usize = 51;
const MAX_SHARE_OF_ASSEMBLER: f64 = 0.1;

const LONGEST: usize = 4096;
const LENGTHS: [usize; 4] = [512, 1024, 2048, LONGEST];

/// What "linear" allows eight times the instructions to cost, since caches hold less of them.
const MAX_GROWTH: f64 = 10.0;

pub fn run(targets: &mut Targets) {
    println!("## JIT\n");
    println!(
        "| Filter                          | Target  | Length |  Bytes | Blinded | JIT µs |  as µs | Ratio |"
    );
    println!(
        "|---------------------------------|---------|-------:|-------:|--------:|-------:|-------:|------:|"
    );
    let folder = tempfile::tempdir().unwrap();
    for (title, kind, filter) in subjects() {
        for target in Target::ALL {
            let options = Options::new(target);
            let blinded = Options {
                blinding: Some(1),
                ..options
            };
            let [bytes, blinded] =
                [options, blinded].map(|it| filter.jit(kind, &it).unwrap().bytes().len());
            write_assembly(folder.path(), &filter, kind, target);
            let tasks: [&dyn Fn(); 2] = [&|| drop(black_box(filter.jit(kind, &options))), &|| {
                assemble(folder.path(), target)
            }];
            let times = measure::interleaved(ROUNDS, &tasks);
            let (length, ours, theirs) = (filter.records().len(), 1e3 * times[0], 1e3 * times[1]);
            let ratio = ours / theirs;
            println!(
                "| {title:31} | {target:7} | {length:6} | {bytes:6} | {blinded:7} | {ours:6.0} | {theirs:6.0} | {ratio:5.3} |"
            );
            let family = if length == LONGEST {
                "generated"
            } else {
                "real"
            };
            targets.require(
                format!("JIT, {family} filters: under a tenth of the time of running `as`"),
                ratio < MAX_SHARE_OF_ASSEMBLER,
            );
        }
    }
    println!();
    growth(targets);
}

fn growth(targets: &mut Targets) {
    println!("| Generated | Target  |  512 µs | 1024 µs | 2048 µs | 4096 µs | Growth |");
    println!("|-----------|---------|--------:|--------:|--------:|--------:|-------:|");
    for kind in [Kind::Seccomp, Kind::Socket] {
        for target in Target::ALL {
            let tasks = LENGTHS.map(|length| {
                let filter = generated(kind, length);
                move || drop(black_box(filter.jit(kind, &Options::new(target)).unwrap()))
            });
            let times = measure::interleaved(ROUNDS, &tasks);
            let growth = times[LENGTHS.len() - 1] / times[0];
            let cells = String::from_iter(times.iter().map(|ms| format!(" {:7.0} |", 1e3 * ms)));
            println!("| {:9} | {target:7} |{cells} {growth:6.1} |", name(kind));
            targets.require(
                format!(
                    "JIT: eight times the instructions take at most {MAX_GROWTH} times as long"
                ),
                growth <= MAX_GROWTH,
            );
        }
    }
    println!();
}

fn subjects() -> Vec<(String, Kind, Filter)> {
    let mut subjects = Vec::new();
    match oci_corpus() {
        Some(corpus) => {
            let policy = read(&corpus.join("moby-default.json"), options(THREE_ABIS, &[])).policy;
            let filter = compile(&policy).unwrap();
            subjects.push(("Docker, three ABIs".into(), Kind::Seccomp, filter));
        }
        None => eprintln!("Docker's profile is skipped: SURETY_CORPUS names no corpus."),
    }
    let libpcap = Libpcap::load().expect("libpcap is installed");
    for expression in EXPRESSIONS {
        let filter = libpcap
            .compile_optimised(expression, Link::ETHERNET)
            .unwrap();
        subjects.push((expression.into(), Kind::Socket, filter));
    }
    for kind in [Kind::Seccomp, Kind::Socket] {
        subjects.push((
            format!("Generated, {}", name(kind)),
            kind,
            generated(kind, LONGEST),
        ));
    }
    subjects
}

/// Groups of a load, a mask, five tests and a return, all of which can be reached.
fn generated(kind: Kind, length: usize) -> Filter {
    let mut rng = Rng::with_seed(1);
    let record = |position: usize| {
        let (code, jt, jf, k) = match position % 8 {
            _ if position == length - 1 => (0x06, 0, 0, 0),
            0 if kind == Kind::Seccomp => (0x20, 0, 0, 4 * rng.u32(..16)),
            0 => (
                [0x20, 0x28, 0x30, 0x48][rng.usize(..4)],
                0,
                0,
                rng.u32(..64),
            ),
            1 => (0x54, 0, 0, (1 << rng.u32(8..24)) - 1),
            7 => (0x06, 0, 0, rng.u32(..4)),
            _ => {
                let reach = (length - position - 2).min(255) as u8;
                let to_next_group = (7 - position % 8) as u8;
                let skip = if position % 8 == 2 {
                    rng.u8(..=reach)
                } else {
                    to_next_group.min(reach)
                };
                ([0x15, 0x25, 0x35][rng.usize(..3)], skip, 0, rng.u32(..1000))
            }
        };
        Record { code, jt, jf, k }
    };
    Vec::from_iter((0..length).map(record)).into()
}

/// Leaves the filter's code in `code.s`, without comments for the assembler to wade through.
fn write_assembly(folder: &Path, filter: &Filter, kind: Kind, target: Target) {
    fs::write(folder.join("filter.bpf"), filter.to_bytes()).unwrap();
    let listed = Command::new(measure::surety())
        .args(["jit", "filter.bpf", "--format", "asm", "--kind", name(kind)])
        .args(["--target", &target.to_string()])
        .current_dir(folder)
        .output()
        .unwrap();
    assert!(listed.status.success());
    let text = String::from_utf8(listed.stdout).unwrap();
    let lines = text
        .split_inclusive('\n')
        .filter(|line| !line.starts_with(['#', '/']));
    fs::write(folder.join("code.s"), String::from_iter(lines)).unwrap();
}

fn assemble(folder: &Path, target: Target) {
    let assembler = match target {
        Target::X86_64 => "x86_64-linux-gnu-as",
        Target::Aarch64 => "aarch64-linux-gnu-as",
        Target::X86 => "i686-linux-gnu-as",
        Target::Arm => "arm-linux-gnueabihf-as",
        Target::Ppc => "powerpc-linux-gnu-as",
    };
    let status = Command::new(assembler)
        .arg(folder.join("code.s"))
        .arg("-o")
        .arg(folder.join("code.o"))
        .status();
    assert!(
        status
            .expect("binutils is installed for every target")
            .success()
    );
}

fn name(kind: Kind) -> &'static str {
    match kind {
        Kind::Seccomp => "seccomp",
        Kind::Socket => "socket",
    }
}
