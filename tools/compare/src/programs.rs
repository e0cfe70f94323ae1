//! The filters that Debian's programs install: the size of their code, and their cost for a call.

use std::fs;

use miette::{IntoDiagnostic, Result, ensure};
use surety_bench::targets::Targets;
use surety_core::jit::{Options, Target};
use surety_core::{Action, Call, Filter, Kind, Outcome};
use surety_lab::Arch::{self, Aarch64, I386};

use crate::filters;
use crate::pair::{Clock, Pair};

/// Each one's name, its function in `guest/programs.sh`, its packages, and the architectures on
/// which Debian's has no sandbox.
const PROGRAMS: [(&str, &str, &[&str], &[Arch]); 6] = [
    ("QEMU", "qemu", &["qemu-system-x86"], &[]),
    ("vsftpd", "vsftpd", &["vsftpd", "bash"], &[Aarch64, I386]),
    ("Tor", "tor", &["tor"], &[Aarch64]),
    ("man-db", "man", &["man-db"], &[]),
    ("systemd", "systemd", &["systemd"], &[]),
    ("Chromium", "chromium", &["chromium", "util-linux"], &[]),
];

/// Linux 6.12 has no call with a higher number.
const LAST_CALL: u32 = 462;

/// The arguments of a dry run in `guest/measure.c`.
const DRY_RUN: [u64; 6] = [0, 0, 0, 0, 0, 0x5a5a_5a00];

/// A filter's figures on one kernel.
struct Figures {
    bytes: f64,
    /// The instructions that it adds to each call that it lets a process survive.
    calls: Vec<f64>,
}

pub fn measure(pair: &Pair, targets: &mut Targets) -> Result<()> {
    pair.program("capture")?;
    pair.program("measure")?;
    println!(
        "| Program | Filters | BPF instructions | Stock bytes | Patched | Ratio | Worst | \
        Stock instructions | Patched | Ratio | Worst | ARMv7 bytes | PowerPC bytes |\n|{}",
        "---|".repeat(13)
    );
    report(pair, "OpenSSH", &[filters::from_sshd(pair)?], targets)?;
    for (name, function, packages, without_sandbox) in PROGRAMS {
        if without_sandbox.contains(&pair.arch) {
            eprintln!(
                "{name} is skipped: Debian's has no sandbox on {}",
                pair.arch
            );
            continue;
        }
        let script = format!("sh -e programs.sh {function}");
        let printed = pair.on_patched_with(packages, &script, Clock::Real)?.output;
        let read =
            |line| Filter::from_bytes(&hex::decode(line).into_diagnostic()?).into_diagnostic();
        let filters = printed.lines().map(read).collect::<Result<Vec<_>>>()?;
        ensure!(!filters.is_empty(), "{name} installed no filter");
        report(pair, name, &filters, targets)?;
    }
    Ok(())
}

fn report(pair: &Pair, name: &str, filters: &[Filter], targets: &mut Targets) -> Result<()> {
    let mut script = String::new();
    for (index, filter) in filters.iter().enumerate() {
        fs::write(pair.path(&format!("{index}.bpf")), filter.to_bytes()).into_diagnostic()?;
        script += &format!("./measure calls {index}.bpf{}\n", survivable(pair, filter)?);
    }
    let patched = pair.on_patched(&script, Clock::Instructions)?;
    ensure!(
        patched.native("seccomp")? > 0,
        "no filter ran as native code"
    );
    let stock = parse(&pair.on_stock(&script, Clock::Instructions)?)?;
    let kernels = [stock, parse(&patched.output)?];

    let bytes = kernels
        .each_ref()
        .map(|it| Vec::from_iter(it.iter().map(|it| it.bytes)));
    let calls = kernels.map(|it| Vec::from_iter(it.into_iter().flat_map(|it| it.calls)));
    let length: usize = filters.iter().map(|it| it.records().len()).sum();
    print!("| {name} | {} | {length} |", filters.len());
    let arch = pair.arch;
    targets.require(
        format!("{arch}: code at most 0.8 of Linux's for each filter of {name}"),
        print_cells(&bytes, 1) <= 0.8,
    );
    targets.require(
        format!("{arch}: no more instructions for any call under {name}"),
        print_cells(&calls, calls[0].len()) <= 1.0,
    );
    for target in [Target::Arm, Target::Ppc] {
        let size = |it: &Filter| Ok(it.jit(Kind::Seccomp, &Options::new(target))?.bytes().len());
        let total: Result<usize, surety_core::Rejection> = filters.iter().map(size).sum();
        print!(" {} |", total.into_diagnostic()?);
    }
    println!();
    Ok(())
}

/// The numbers of the calls that the filter allows or fails, each after a space.
fn survivable(pair: &Pair, filter: &Filter) -> Result<String> {
    let calls = Vec::from_iter((0..=LAST_CALL).map(|it| Call::new(pair.abi(), it, DRY_RUN)));
    let outcomes = filter.run_on_calls(&calls).into_diagnostic()?;
    let survives = |it: &Outcome| {
        matches!(
            Action::from_code(it.result),
            Some(Action::Allow | Action::Errno(_))
        )
    };
    let survived = (0..).zip(&outcomes).filter(|(_, it)| survives(it));
    Ok(survived.map(|(number, _)| format!(" {number}")).collect())
}

fn parse(output: &str) -> Result<Vec<Figures>> {
    let figures = |line: &str| {
        let numbers: Result<Vec<f64>, _> = line.split(' ').map(str::parse).collect();
        let mut calls = numbers.into_diagnostic()?;
        let bytes = calls.remove(0);
        Ok(Figures { bytes, calls })
    };
    output.lines().map(figures).collect()
}

/// Prints each kernel's sum over `divisor`, their ratio, and the worst single ratio, and returns that.
fn print_cells([stock, patched]: &[Vec<f64>; 2], divisor: usize) -> f64 {
    let ratios = stock
        .iter()
        .zip(patched)
        .map(|(stock, patched)| patched / stock);
    let worst = ratios.reduce(f64::max).unwrap_or(f64::NAN);
    let [stock, patched] = [stock, patched].map(|it| it.iter().sum::<f64>() / divisor as f64);
    print!(
        " {stock:.0} | {patched:.0} | {:.3} | {worst:.3} |",
        patched / stock
    );
    worst
}
