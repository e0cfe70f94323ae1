//! A kernel that goes wrong fails the run, whatever the command says.

use crate::{Finished, sh};

fn provoke(options: &str, before: &str, fault: &str) -> Finished {
    let provoke = format!("echo {fault} >/sys/kernel/debug/provoke-crash/DIRECT");
    sh(&format!(
        "run {options} -- sh -c '{before} {provoke}; true'"
    ))
}

#[test]
#[ignore = "boots a guest"]
fn a_panic_fails() {
    provoke("", "", "PANIC").shows(125, &["the kernel panicked", "Kernel panic", "lkdtm_PANIC"]);
}

#[test]
#[ignore = "boots a guest"]
fn an_oops_fails() {
    provoke("", "", "EXCEPTION").shows(125, &["the kernel oopsed", "lkdtm_EXCEPTION"]);
}

#[test]
#[ignore = "boots a guest"]
fn a_warning_fails_even_if_it_is_kept_from_the_console() {
    provoke("", "", "WARNING").shows(125, &["the kernel warned", "lkdtm_WARNING"]);
    provoke("", "dmesg -n 1;", "WARNING").shows(125, &["the kernel warned"]);
}

#[test]
#[ignore = "boots a guest"]
fn a_hang_fails() {
    provoke("--timeout 30", "", "HUNG_TASK").shows(125, &["the guest hung"]);
}

#[test]
#[ignore = "boots a guest"]
fn a_reboot_fails() {
    sh("run -- sh -c 'echo b >/proc/sysrq-trigger'").shows(125, &["stopped before the command"]);
}
