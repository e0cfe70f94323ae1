//! What lint reports, and what it leaves in peace.

use std::fs;

use fastrand::Rng;
use surety_core::Abi::{self, X32, X86, X86_64};
use surety_core::diff::diff;
use surety_policy::lint::{Check, Finding, Report, lint};
use surety_policy::{Options, Source, limits, read};

use crate::support::*;

fn findings(source: &Source, abis: &[Abi]) -> Vec<Finding> {
    findings_under(source, &on(abis))
}

/// What is found in a few rules. The command's tests have the checks that ask for a whole policy.
fn findings_under(source: &Source, options: &Options) -> Vec<Finding> {
    let silenced = ["no-exit", "no-fallback", "missing-form", "escape"];
    report(source, options, &silenced).findings
}

fn report(source: &Source, options: &Options, silenced: &[&str]) -> Report {
    let resolved = read(source, options).unwrap_or_else(|error| panic!("{error}"));
    let silenced = Vec::from_iter(silenced.iter().map(|it| it.parse().unwrap()));
    lint(&resolved, source, options, &silenced).unwrap()
}

/// Each finding as its line, its check, its calls, and its detours after `>`.
fn summary(findings: &[Finding]) -> String {
    let line = |it: &Finding| {
        let detours = String::from_iter(it.detours.iter().map(|call| format!(" >{call}")));
        format!(
            "{} {} {}{detours}",
            it.origin.location.line,
            it.check,
            it.calls.join(" ")
        )
    };
    Vec::from_iter(findings.iter().map(line)).join("; ")
}

/// Lints SCPL whose lines are parted by semicolons.
#[track_caller]
fn assert_finds(abis: &[Abi], cases: &[(&str, &str)]) {
    for (text, expected) in cases {
        let source = Source::new("p.scpl", text.replace("; ", "\n"));
        assert_eq!(
            summary(&findings_under(&source, &literally(abis))),
            *expected,
            "{text}"
        );
        // The default reading closes what these two report.
        let is_open =
            |it: &&str| !it.contains("upper-half") && !it.contains("unread-argument mmap");
        let open = Vec::from_iter(expected.split("; ").filter(is_open));
        assert_eq!(summary(&findings(&source, abis)), open.join("; "), "{text}");
    }
}

#[test]
fn dead_rules() {
    assert_finds(
        &[X86_64, X86, X32],
        &[
            (
                "default trap; allow close if fd > 5 and fd < 3",
                "2 unsatisfiable close",
            ),
            (
                "default trap; allow close if fd & 1 == 1 and fd == 2",
                "2 unsatisfiable close",
            ),
            (
                "default trap; allow close if fd < 5; allow close if fd in 5..9; log close if fd in 3..7",
                "4 shadowed close",
            ),
            ("default trap; allow close; allow close", "3 shadowed close"),
            (
                "default trap; allow close; log close, brk",
                "3 shadowed close",
            ),
            (
                "default trap; allow close if fd == 1; allow close",
                "2 no-effect close",
            ),
            ("default allow; allow close, brk", "2 no-effect brk close"),
            // Exceptions, repeats within a rule that is needed, and a rule that one ABI needs.
            ("default trap; log close if fd == 1; allow close", ""),
            (
                "default trap; set @both = close, brk; log close; allow @both",
                "",
            ),
            ("default trap; allow close; allow close, brk", ""),
            ("default trap; log close on x86; allow close", ""),
            ("default allow; allow close if fd == 1; trap close", ""),
        ],
    );
}

#[test]
fn overlaps_count_where_a_denial_is_partly_lost() {
    assert_finds(
        &[X86_64],
        &[
            (
                "default allow; log ioctl if fd == 0; trap ioctl if cmd == TIOCSETD",
                "3 overlap ioctl",
            ),
            (
                "default allow; trap ioctl if cmd == TIOCSETD; log ioctl if fd == 0",
                "",
            ),
            (
                "default allow; log ioctl if fd == 0 and cmd == TIOCSETD; trap ioctl if cmd == TIOCSETD",
                "",
            ),
        ],
    );
}

#[test]
fn a_profiles_entries_are_judged_in_the_runtimes_order() {
    let entry = |action: &str, more: &str| {
        format!(r#"{{"names": ["close"], "action": "SCMP_ACT_{action}"{more}}}"#)
    };
    let when = |action, operator: &str| {
        entry(
            action,
            &format!(r#", "args": [{{"index": 0, "op": "SCMP_CMP_{operator}", "value": 1}}]"#),
        )
    };
    for (entries, expected) in [
        ([when("LOG", "EQ"), entry("ALLOW", "")], "2 shadowed close"),
        ([when("LOG", "EQ"), when("ALLOW", "LE")], "3 overlap close"),
        (
            [when("ERRNO", "EQ"), entry("ALLOW", "")],
            "2 shadowed close",
        ),
        (
            [when("ALLOW", "EQ"), entry("ERRNO", "")],
            "3 no-effect close",
        ),
        (
            [
                entry("ALLOW", ""),
                entry("ALLOW", r#", "includes": {"minKernel": "4.8"}"#),
            ],
            "",
        ),
    ] {
        let text = format!(
            "{{\"defaultAction\": \"SCMP_ACT_ERRNO\", \"syscalls\": [\n{}]}}",
            entries.join(",\n")
        );
        assert_eq!(
            summary(&findings(&Source::new("p.json", text.as_str()), &[X86])),
            expected,
            "{text}"
        );
    }
}

#[test]
fn arguments_that_the_kernel_reads_otherwise() {
    assert_finds(
        &[X86_64],
        &[
            (
                "default allow; trap ioctl if arg1 == TIOCSETD",
                "2 upper-half ioctl",
            ),
            (
                "default trap; allow ioctl if arg1 != TIOCSETD",
                "2 upper-half ioctl",
            ),
            (
                "default trap; allow openat if arg0 != -100",
                "2 upper-half openat",
            ),
            ("default trap; allow ioctl if arg1 == TCGETS", ""),
            ("default trap; allow brk if arg0 != 1", ""),
            (
                "default trap; allow execve if arg0 == 0x401000",
                "2 pointer execve",
            ),
            ("default trap; allow prlimit64 if new_rlim == 0", ""),
            (
                "default trap; allow close if arg1 == 1",
                "2 unread-argument close",
            ),
        ],
    );
    assert_finds(
        &[X86],
        &[
            (
                "default trap; allow setuid if arg0 != 0",
                "2 upper-half setuid",
            ),
            (
                "default trap; allow mmap if arg2 == 1",
                "2 unread-argument mmap",
            ),
        ],
    );
}

#[test]
fn arguments_in_memory_are_blamed_on_their_own_abi() {
    let source = Source::new("p.scpl", "default trap\nallow mmap if arg2 == 1");
    let found = findings_under(&source, &literally(&[Abi::S390x]));
    assert!(found[0].message.starts_with("s390x passes"));
}

#[test]
fn ways_around_a_denial() {
    assert_finds(
        &[X86_64],
        &[
            ("default allow; trap execve", "2 sibling execve >execveat"),
            (
                "default allow; trap unshare",
                "2 sibling unshare >clone >clone3",
            ),
            (
                "default allow; trap socket if family == AF_INET",
                "1 io-uring socket >io_uring_setup",
            ),
            (
                "default trap; allow openat if flags == 0; allow openat2",
                "2 sibling openat >openat2",
            ),
            (
                "default trap; allow clone if clone_flags & CLONE_NEWUSER == 0; allow clone3, fork",
                "2 sibling clone >clone3",
            ),
            (
                "default trap; errno(1) open if flags & 3 != 0; allow open, openat if flags & O_CREAT == 0",
                "2 sibling open >openat",
            ),
            (
                "default trap; allow mmap if prot & PROT_EXEC == 0; allow mprotect",
                "2 sibling mmap >mprotect",
            ),
            (
                "default trap; trap creat if mode == 0o4000; allow creat; trap open if flags & O_CREAT != 0 and mode == 0o4000; allow open",
                "",
            ),
            ("default allow; errno(ENOSYS) clone3", ""),
            ("default log; allow openat; trap 0..", ""),
            ("default trap; allow openat, clone", ""),
            ("default trap; foreign allow", "2 other-abi read >read"),
        ],
    );
    assert_finds(
        &[X86_64, X86, X32],
        &[
            (
                "default allow; trap reboot on x86_64",
                "2 other-abi reboot >reboot",
            ),
            (
                "default trap; allow close on x32 if fd < 9; allow close if fd < 5",
                "3 other-abi close >close",
            ),
            (
                "default allow; trap setfsuid",
                "2 sibling setfsuid >setfsuid32",
            ),
            (
                "default allow; allow ipc; trap shmget",
                "2 multiplexer shmget >ipc",
            ),
            ("default allow; trap shmget", ""),
            (
                "default trap; errno(1) mmap, mmap2 if prot & 7 == 7; allow mmap, mmap2",
                "",
            ),
        ],
    );
}

#[test]
fn a_finding_covers_its_abis_and_can_be_silenced() {
    let source = Source::new("p.scpl", "default allow\ntrap execve, init_module\n");
    let resolved = read(&source, &on(&Abi::ALL)).unwrap();
    let without = |silence: &str| {
        lint(&resolved, &source, &on(&[]), &[silence.parse().unwrap()])
            .unwrap()
            .findings
    };
    assert_eq!(summary(&without("sibling")), "");
    assert_eq!(without("pointer").len(), 2);
    let rest = without("sibling:execveat");
    assert_eq!(
        (summary(&rest).as_str(), &rest[0].abis[..]),
        ("2 sibling init_module >finit_module", &Abi::ALL[..])
    );
}

#[test]
fn thousands_of_rules_are_checked_in_full() {
    let rules = String::from_iter(
        (0..1500).map(|value| format!("allow ioctl if cmd == {} and fd < 9\n", value % 1300)),
    );
    let source = Source::new("p.scpl", format!("default trap\n{rules}"));
    let report = report(&source, &on(&[]), &["no-exit"]);
    assert!(report.findings.iter().all(|it| it.check == Check::Shadowed));
    assert_eq!(
        (report.findings[0].origin.location.line, report.left_out),
        (1302, 200 - limits::FINDINGS)
    );
}

#[test]
fn what_cannot_be_checked_does_not_pass() {
    let rules =
        String::from_iter((0..3000).map(|value| format!("allow ioctl if cmd <= {value}\n")));
    assert_finds(
        &[X86_64],
        &[(&format!("default trap\n{rules}"), "2 unchecked ioctl")],
    );
}

/// Whatever is called dead can be removed, and if something can be removed, something is called dead.
#[test]
fn dead_rules_are_those_that_the_core_can_do_without() {
    let mut reported = 0;
    for seed in 0..60 {
        let mut rng = Rng::with_seed(seed);
        let mut pick = |choices: &[&'static str]| *rng.choice(choices).unwrap();
        let mut lines = vec!["default trap".to_owned()];
        for _ in 0..4 {
            let [left, right] = [(); 2].map(|()| {
                [
                    pick(&["fd", "fd", "cmd", "fd & 1"]),
                    pick(&["==", "==", "!=", "<", ">"]),
                    pick(&["0", "1", "2", "cmd"]),
                ]
                .join(" ")
            });
            lines.push(format!(
                "{} ioctl if {left} {} {right}",
                pick(&["allow", "log", "trap"]),
                pick(&["and", "and", "or"])
            ));
        }
        let (text, policy) = (lines.join("\n"), |lines: &[String]| {
            good("p.scpl", &lines.join("\n"), &on(&[X86_64])).policy
        });
        let is_needless = |line: usize| {
            diff(
                &policy(&lines),
                &policy(&[&lines[..line - 1], &lines[line..]].concat()),
            )
            .unwrap()
            .equivalent
        };
        let mut dead = findings(&Source::new("p.scpl", text.as_str()), &[X86_64]);
        dead.retain(|it| it.check != Check::Overlap);
        assert!(
            dead.iter().all(|it| is_needless(it.origin.location.line)),
            "{text}\n{dead:?}"
        );
        assert_eq!(
            (2..=lines.len()).any(is_needless),
            !dead.is_empty(),
            "{text}"
        );
        reported += dead.len();
    }
    assert!(reported > 30);
}

#[test]
fn the_examples_are_clean() {
    let paths = fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/../../examples")).unwrap();
    let paths = paths.map(|entry| entry.unwrap().path());
    let policies =
        Vec::from_iter(paths.filter(|path| path.extension().is_some_and(|it| it == "scpl")));
    assert!(policies.len() >= 4);
    for path in policies {
        assert_eq!(
            summary(&report(&Source::from_path(&path).unwrap(), &on(&[]), &[]).findings),
            "",
            "{path:?}"
        );
    }
}

#[test]
fn dockers_and_podmans_profiles() {
    let Some(corpus) = crate::corpus::corpus() else {
        return;
    };
    for (file, expected) in [
        (
            "moby-default",
            "62 multiplexer socket >socketcall; 62 escape ioctl; 428 escape process_vm_writev ptrace; 465 upper-half socket",
        ),
        (
            "podman",
            "97 multiplexer socket >socketcall; 97 escape clone ioctl mount move_mount pidfd_getfd pivot_root process_vm_writev ptrace setns unshare; 713 shadowed setns; 979 upper-half socket; 1035 overlap socket",
        ),
    ] {
        let source = Source::from_path(corpus.join(format!("oci/{file}.json"))).unwrap();
        let abis = [X86_64, X86, X32];
        assert_eq!(
            summary(&report(&source, &literally(&abis), &[]).findings),
            expected
        );
        let open = Vec::from_iter(expected.split("; ").filter(|it| !it.contains("upper-half")));
        let narrowed = Options {
            kernel_widths: true,
            ..literally(&abis)
        };
        for options in [on(&abis), narrowed] {
            assert_eq!(
                summary(&report(&source, &options, &[]).findings),
                open.join("; ")
            );
        }
    }
}
