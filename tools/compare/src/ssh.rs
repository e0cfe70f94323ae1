//! Logging in to Debian's sshd, under its own filter and under a compiled policy.

use std::fs;
use std::process::Command;

use miette::{IntoDiagnostic, Result, ensure, miette};
use surety_bench::targets::Targets;
use surety_lab::{Arch, Sshd};

use crate::pair::{Clock, Pair, project};

/// The first of these warms the caches, and is left out.
const MEASURED_LOGINS: usize = 6;

fn script(pair: &Pair, logins: usize, preload: &str) -> Result<String> {
    let sshd = Sshd::fetch(&pair.cache, pair.arch)?;
    fs::write(pair.path("sshd.sh"), sshd.script()).into_diagnostic()?;
    Ok(format!(
        "LOGINS={logins} PRELOAD='{preload}' sh -e login.sh"
    ))
}

/// Builds the shim as its own comment says, around the example policy as `edit` leaves it.
fn shim(pair: &Pair, edit: impl FnOnce(String) -> String) -> Result<String> {
    let policy = fs::read_to_string(project("examples/sshd-preauth.scpl")).into_diagnostic()?;
    fs::write(pair.path("policy.scpl"), edit(policy)).into_diagnostic()?;
    let status = Command::new(&pair.surety)
        .args(["compile", "policy.scpl", "--format", "c", "-o", "policy.h"])
        .current_dir(pair.path(""))
        .status();
    ensure!(
        status.into_diagnostic()?.success(),
        "the policy did not compile"
    );
    pair.compile(|it| {
        it.args([
            "-Wextra", "-Werror", "-shared", "-fPIC", "-I.", "-o", "shim.so",
        ])
        .arg(project("examples/sshd-preload.c"))
    })?;
    Ok(pair.path("shim.so").to_string_lossy().into())
}

pub fn check(pair: &Pair, targets: &mut Targets) -> Result<()> {
    println!("| Sandbox | Login | Native images |\n|---|---|---|");
    // The host's client and libraries serve only a guest of its own architecture.
    let packages: &[&str] = match pair.arch == Arch::HOST {
        true => &[],
        false => &["openssh-server"],
    };
    let mut log_in = |sandbox: &str, preload: &str, expected: &str| -> Result<()> {
        let script = script(pair, 1, preload)?;
        let patched = pair.on_patched_with(packages, &script, Clock::Real)?;
        let answer = patched.output.split_whitespace().next().unwrap_or_default();
        // sshd would carry on if its filter failed to install, so the count matters.
        let native = patched.native("seccomp")?;
        println!("| {sandbox} | {answer} | {native} |");
        targets.require(
            format!("{}: a key login is {expected} under {sandbox}", pair.arch),
            answer == expected && native == 1,
        );
        Ok(())
    };
    log_in("sshd's own filter", "", "welcome")?;
    // The example lacks the calls of 32-bit machines.
    if pair.arch == Arch::I386 {
        return Ok(());
    }
    log_in("sshd-preauth.scpl", &shim(pair, |it| it)?, "welcome")?;
    // This shows that the policy is the one in force.
    let broken = shim(pair, |it| it.replace("allow read, ", "allow "))?;
    log_in("sshd-preauth.scpl without read", &broken, "refused")
}

pub fn measure(pair: &Pair, targets: &mut Targets) -> Result<()> {
    let script = script(pair, MEASURED_LOGINS, "")?;
    let stock = median(&pair.on_stock(&script, Clock::Instructions)?)?;
    let patched = pair.on_patched(&script, Clock::Instructions)?;
    targets.require(
        "every measured login ran native code",
        patched.native("seccomp")? == MEASURED_LOGINS as u64,
    );
    let patched = median(&patched.output)?;
    println!("| Stock | Patched | Ratio |\n|---|---|---|");
    println!(
        "| {stock:.1} million | {patched:.1} million | {:.3} |",
        patched / stock
    );
    Ok(())
}

/// In millions of instructions.
fn median(output: &str) -> Result<f64> {
    let cost = |line: &str| line.strip_prefix("welcome ")?.parse::<u32>().ok();
    let costs: Option<Vec<_>> = output.lines().skip(1).map(cost).collect();
    let mut costs = costs.ok_or_else(|| miette!("a login failed:\n{output}"))?;
    costs.sort();
    Ok(f64::from(costs[costs.len() / 2]) / 1000.0)
}
