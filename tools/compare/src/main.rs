//! Compares the kernel that has Surety's JIT, under `require`, with the stock one. It prints the
//! tables of `docs/kernel/benchmarks.md`, and whether each target holds.
//!
//! The first argument is the `surety` to use. Others choose among the parts and architectures.

mod calibration;
mod cost;
mod filters;
mod pair;
mod programs;
mod selftests;
mod sockets;
mod ssh;

use std::env;
use std::path::Path;
use std::process::ExitCode;

use miette::{IntoDiagnostic, Result, bail};
use surety_bench::targets::Targets;
use surety_lab::Arch;

use pair::Pair;

type Part = fn(&Pair, &mut Targets) -> Result<()>;

/// Those that use the host's programs run only on x86-64.
const PARTS: [(&str, Part, &[Arch]); 8] = [
    ("selftests", selftests::compare, &Arch::ALL),
    ("sockets", sockets::compare, &[Arch::X86_64]),
    ("ssh", ssh::check, &[Arch::X86_64, Arch::I386]),
    ("cost", cost::measure, &Arch::ALL),
    ("programs", programs::measure, &Arch::ALL),
    ("login", ssh::measure, &[Arch::X86_64]),
    ("noise", calibration::noise, &[Arch::X86_64, Arch::Aarch64]),
    ("planted", calibration::planted, &[Arch::X86_64]),
];

fn main() -> ExitCode {
    compare().unwrap_or_else(|error| {
        error.chain().for_each(|cause| eprintln!("{cause}"));
        ExitCode::from(2)
    })
}

fn compare() -> Result<ExitCode> {
    let arguments = Vec::from_iter(env::args().skip(1));
    let (parts, architectures) = (PARTS.map(|part| part.0), Arch::ALL.map(Arch::name));
    let names = [&parts[..], &architectures].concat();
    let (surety, choices) = match arguments.split_first() {
        Some((surety, choices)) if choices.iter().all(|it| names.contains(&it.as_str())) => {
            (Path::new(surety).canonicalize().into_diagnostic()?, choices)
        }
        _ => bail!("usage: surety-compare SURETY [{}]...", names.join("|")),
    };
    let is_named = |name: &str| choices.iter().any(|choice| choice == name);
    let is_chosen = |name, group: &[&str]| is_named(name) || !group.iter().any(|it| is_named(it));

    let mut targets = Targets::default();
    for arch in Arch::ALL {
        if is_chosen(arch.name(), &architectures) {
            let pair = Pair::build(arch, &surety)?;
            for (name, run, architectures) in PARTS {
                if is_chosen(name, &parts) && architectures.contains(&arch) {
                    println!("## {name}, {arch}\n");
                    run(&pair, &mut targets)?;
                    println!();
                }
            }
        }
    }
    Ok(targets.conclude())
}
