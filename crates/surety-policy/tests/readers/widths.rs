//! Narrowing comparisons to what the kernel reads.

use surety_core::Abi::{self, X32, X86, X86_64};
use surety_core::Action::Allow;
use surety_core::diff::diff;
use surety_policy::{Options, Resolved};

use crate::support::*;

fn policy(rule: &str, abis: &[Abi], kernel_widths: bool) -> Resolved {
    good(
        "p.scpl",
        &format!("default allow\nerrno(EPERM) {rule}\n"),
        &Options {
            literal: true,
            kernel_widths,
            ..on(abis)
        },
    )
}

#[track_caller]
fn assert_narrows(rule: &str, expected: &str, abis: &[Abi]) -> Vec<String> {
    let narrowed = policy(rule, abis, true);
    let comparison = diff(&narrowed.policy, &policy(expected, abis, false).policy).unwrap();
    assert!(comparison.equivalent, "{rule}: {:x?}", comparison.changes);
    warnings(&narrowed)
}

#[test]
fn comparisons_get_their_parameters_widths() {
    for (rule, expected) in [
        ("socket if arg0 == 40", "socket if family == 40"),
        (
            "socket if arg0 != 40 and not arg2 in {1, 2}",
            "socket if family != 40 and protocol not in {1, 2}",
        ),
        ("chmod if arg1 == 0o777", "chmod if mode == 0o777"),
        ("dup3 if arg0 == arg1", "dup3 if oldfd == newfd"),
        // A negative number is large, with its sign in the upper half or without.
        ("socket if arg0 > 40", "socket if family > 40 or family < 0"),
        ("openat if arg0 == -100", "openat if dfd == AT_FDCWD"),
        ("openat if arg0 == 0xffffff9c", "openat if dfd == AT_FDCWD"),
        ("ioctl if arg1 == -0x7ffbabd0", "ioctl if cmd == 0x80045430"),
        ("ioctl if arg1 & ~3 == 0", "ioctl if cmd <= 3"),
        // Whole parameters and spare registers stay, and nothing is widened.
        (
            "mprotect if arg2 == 7 or arg3 == 1",
            "mprotect if prot == 7 or arg3 == 1",
        ),
        ("prctl if arg1.lo == 1", "prctl if arg1.lo == 1"),
        ("kill if pid < 0", "kill if pid < 0"),
    ] {
        assert_eq!(assert_narrows(rule, expected, &[X86_64, X86, X32]), [""; 0]);
    }
    assert_narrows(
        "kill if arg0 >= 0xfffffffffffffffe",
        "kill if pid in -2..-1",
        &[X86_64],
    );
    assert_narrows(
        "setuid if arg0 in {0, -1}",
        "setuid if uid in {0, -1}",
        &[X86_64, X86],
    );
}

#[test]
fn a_constant_that_does_not_fit_meets_the_value_that_the_kernel_reads() {
    for (rule, expected) in [
        ("socket if arg0 == 0x100000028", "socket if family in {}"),
        ("socket if arg0 != 0xffffffff00000028", "socket"),
        ("read if arg0 < 0x100000000", "read"),
        ("kill if arg0 >= 0x8000000000000000", "kill if pid < 0"),
    ] {
        let warnings = assert_narrows(rule, expected, &[X86_64]);
        assert!(
            warnings[0].starts_with("p.scpl:2:1: 0x") && warnings[0].ends_with("reads 32 bits"),
            "{warnings:?}"
        );
    }
}

#[test]
fn a_rule_is_split_by_its_calls_layouts_and_keeps_its_origin() {
    let narrowed = policy("0..3, 10, 600 if arg0 == 1", &[X86_64], true);
    let junk = [(1 << 32) + 1];
    assert_eq!(
        [0, 2, 3, 10, 600].map(|number| verdict_by_number(&narrowed, X86_64, number, &junk)),
        [EPERM, Allow, EPERM, Allow, Allow]
    );
    assert_eq!(verdict_by_number(&narrowed, X86_64, 600, &[1]), EPERM);
    assert_eq!(
        Vec::from_iter(narrowed.origins[0].iter().map(|it| it.location.line)),
        [2, 2]
    );
}
