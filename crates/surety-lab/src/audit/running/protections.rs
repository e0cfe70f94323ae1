//! Linux's own protections, as the machine and the command line leave them.

use super::reading::{Reading, Verdict, unless};
use super::system::System;

const FLAWS: &str = "sys/devices/system/cpu/vulnerabilities";

/// Those that a feature may have cost, under the names that accept their loss, and whether each is
/// only for x86.
const OPTIONS: [(&str, &str, bool); 5] = [
    ("bpf-lsm", "BPF_LSM", false),
    ("kfence", "KFENCE", false),
    ("machine-checks", "X86_MCE", true),
    ("pti", "MITIGATION_PAGE_TABLE_ISOLATION", true),
    ("shadow-stack", "X86_USER_SHADOW_STACK", true),
];

pub fn read(system: &System) -> Vec<Reading> {
    let is_x86 = system.config.has("X86_64");
    let mut readings = vec![
        Reading::new("kaslr", kaslr(system)),
        Reading::new("lockdown", lockdown(system)),
        Reading::new("iommu", iommu(system)),
    ];
    if is_x86 {
        readings.push(Reading::new("interrupt-remapping", remapping(system)));
    }
    for (name, option, _) in OPTIONS.into_iter().filter(|it| is_x86 || !it.2) {
        // Linux 6.9 gave x86's mitigations a prefix.
        let older = system.built_with(option.trim_start_matches("MITIGATION_"));
        readings.push(Reading::new(name, older.or(system.built_with(option))));
    }
    for flaw in system.names(FLAWS) {
        let state = system.text(&format!("{FLAWS}/{flaw}"));
        if state != "Not affected" {
            let is_open = state.to_lowercase().contains("vulnerable");
            readings.push(Reading::new(flaw, unless(is_open, &state).and(Ok(state))));
        }
    }
    readings
}

fn kaslr(system: &System) -> Verdict {
    system.built_with("RANDOMIZE_BASE")?;
    unless(system.was_booted_with("nokaslr"), "booted with nokaslr")?;
    Ok("the kernel's address is random".into())
}

fn lockdown(system: &System) -> Verdict {
    let levels = system.text("sys/kernel/security/lockdown");
    match levels.split(['[', ']']).nth(1) {
        None | Some("none") => Err("root can change the kernel; Secure Boot turns this on".into()),
        Some(level) => Ok(level.into()),
    }
}

fn iommu(system: &System) -> Verdict {
    let units = system.names("sys/class/iommu");
    if !units.is_empty() {
        return Ok(units.join(", "));
    }
    match system
        .text("sys/module/surety_cfi/parameters/iommus")
        .as_str()
    {
        "" | "0" => Err("none is in use, so devices can write anywhere".into()),
        _ => Err("only the monitor's: devices can write all but what it guards".into()),
    }
}

fn remapping(system: &System) -> Verdict {
    system.built_with("IRQ_REMAP")?;
    let is_used = system.text("proc/interrupts").contains(" IR-");
    unless(!is_used, "no device's interrupts go through an IOMMU")?;
    Ok("a device can raise only its own interrupts".into())
}
