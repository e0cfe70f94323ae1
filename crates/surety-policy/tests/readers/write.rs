//! What the SCPL writer makes of a policy.

use std::fs;
use std::path::PathBuf;

use surety_core::Abi::{self, Aarch64, X32, X86, X86_64};
use surety_core::diff::diff;
use surety_core::{Action, Call, Reason};
use surety_policy::{Inexpressible, Options, Resolved, Source, read, write_scpl};

use crate::support::*;

fn in_scpl(resolved: &Resolved) -> Result<String, Inexpressible> {
    write_scpl(&resolved.policy, resolved)
}

/// The rules that are written for a policy, which must be written the same once read back.
#[track_caller]
fn rewritten(name: &str, text: &str, abis: &[Abi]) -> String {
    let written = in_scpl(&good(name, text, &on(abis))).unwrap();
    let again = in_scpl(&good("again.scpl", &written, &on(abis))).unwrap();
    assert_eq!(written, again);
    written.split_once("\n\n").unwrap().1.to_owned()
}

#[test]
fn rules_are_gathered_by_action_and_over_abis() {
    let text = "default kill_process\nerrno(EACCES) open\nallow write\nallow read, open, mmap2\n\
                log getpid on aarch64\nkill_process reboot\nallow 500..510\n";
    assert_eq!(
        rewritten("p.scpl", text, &[X86_64, X86, X32, Aarch64]),
        "allow mmap2, read, write, 500..510\n\nerrno(EACCES) open\n\nlog getpid on aarch64\n"
    );
}

#[test]
fn conditions_become_sets_and_ranges() {
    for (condition, written) in [
        ("fd == 7 or fd == 3 or fd == 4", "fd in {3, 4, 7}"),
        ("fd >= 3 and not fd > 900", "fd in 3..900"),
        ("fd != 1 and fd != 5", "fd not in {1, 5}"),
        ("arg0.lo < 100", "fd <= 99"),
        ("count > 0xffff", "count >= 0x10000"),
        ("arg0 & 0x30 != 0x30", "fd & 0x30 != 0x30"),
        ("count & 0xffffffff == 1", "arg2.lo == 1"),
        ("count > fd", "count > fd"),
        (
            "fd == 1 and (count == 2 or buf == 0)",
            "fd == 1 and (buf == 0 or count == 2)",
        ),
    ] {
        let text = format!("default kill_process\nallow read if {condition}\n");
        assert_eq!(
            rewritten("p.scpl", &text, &[X86_64]),
            format!("allow read if {written}\n")
        );
    }
    let signed = "allow kill if pid in -50..50\n";
    assert_eq!(
        rewritten("p.scpl", &format!("default trap\n{signed}"), &Abi::ALL),
        signed
    );
}

#[test]
fn values_get_their_names() {
    for rule in [
        "allow socket if family in {AF_UNIX, AF_INET} and type & SOCK_TYPE_MASK == SOCK_STREAM\n",
        "allow openat if dfd == AT_FDCWD and flags & (O_CREAT | O_DIRECTORY) != 0\n",
        "allow setsockopt if level == SOL_TCP and optname == TCP_NODELAY\n",
    ] {
        assert_eq!(
            rewritten("p.scpl", &format!("default trap\n{rule}"), &Abi::ALL),
            rule
        );
    }
    // `AT_FDCWD` would fill the whole register.
    let rule = "allow openat if arg0 == 0xffffff9c\n";
    assert_eq!(
        rewritten("p.scpl", &format!("default trap\n{rule}"), &[X86_64]),
        rule
    );
}

#[test]
fn socketcall_is_written_only_where_the_other_rules_would_get_it_wrong() {
    let rule = "errno(EACCES) connect if fd == 1\n";
    let abis = [X86_64, X86];
    assert_eq!(
        rewritten("p.scpl", &format!("default allow\n{rule}"), &abis),
        rule
    );
    let written = rewritten(
        "p.scpl",
        &format!("default allow\nallow socketcall\n{rule}"),
        &abis,
    );
    assert!(
        written.ends_with(&format!("\nallow socketcall\n\n{rule}")),
        "{written}"
    );
}

#[test]
fn every_call_and_parameter_can_be_written_within_the_margin() {
    for abi in Abi::ALL {
        let names = Vec::from_iter(
            surety_policy::tables::calls(abi)
                .iter()
                .map(|call| call.name),
        );
        let condition =
            Vec::from_iter((0..6).map(|index| format!("arg{index} & 0x7000 == 0x3000")));
        let text = format!(
            "default trap\nallow {} if {}\n",
            names.join(", "),
            condition.join(" and ")
        );
        let written = rewritten("p.scpl", &text, &[abi]);
        assert!(written.lines().all(|line| line.len() <= 100), "{written}");
    }
}

#[test]
fn newer_calls_become_an_open_range() {
    let options = Options {
        enosys_newer: true,
        ..on(&ALIKE)
    };
    let policy = good("p.scpl", "default trap\nallow clone3\n", &options);
    let (written, policy) = (in_scpl(&policy).unwrap(), policy.policy);
    assert!(written.ends_with("\nerrno(ENOSYS) 436..\n"), "{written}");
    let copy = good("copy.scpl", &written, &on(&ALIKE)).policy;
    assert!(diff(&policy, &copy).unwrap().equivalent);
    for abi in ALIKE {
        let action = |number| copy.decide(Call::new(abi, number, [0; 6])).unwrap().action;
        if abi != X86_64 {
            assert_eq!(action(u32::MAX - 1), Action::Errno(38), "{abi}");
        }
        assert_eq!(action(u32::MAX), Action::Trap(0), "{abi}");
    }
}

#[test]
fn what_scpl_lacks_is_refused() {
    let profile = r#"{"defaultAction": "SCMP_ACT_ERRNO", "defaultErrnoRet": 5000}"#;
    let error = in_scpl(&good("p.json", profile, &on(&[X86_64]))).unwrap_err();
    assert_eq!(error.culprit, Some(Reason::Default));
}

fn files(folder: PathBuf) -> Vec<PathBuf> {
    let paths = fs::read_dir(folder)
        .unwrap()
        .map(|entry| entry.unwrap().path());
    paths
        .flat_map(|path| {
            if path.is_dir() {
                files(path)
            } else {
                vec![path]
            }
        })
        .collect()
}

#[test]
fn every_policy_of_the_corpus_can_be_written() {
    let Some(corpus) = crate::corpus::corpus() else {
        return;
    };
    let folders = [
        "k8s-spo",
        "kafel",
        "minijail",
        "oci",
        "seccompiler",
        "systemd",
    ];
    for path in folders
        .into_iter()
        .flat_map(|folder| files(corpus.join(folder)))
    {
        let text = path.to_str().unwrap();
        let names: &[_] = match path.file_name().unwrap().to_str().unwrap() {
            "constants.json" | "common_device.frequency" => &[],
            "seccompprofile.yaml" => &[Some("profile-complain-block-high-risk")],
            _ if text.contains("firecracker") => &[Some("api"), Some("vcpu"), Some("vmm")],
            _ => &[None],
        };
        for name in names {
            let abis = if text.contains("aarch64") {
                vec![Aarch64]
            } else {
                Vec::new()
            };
            let options = Options {
                name: name.map(String::from),
                ..on(&abis)
            };
            let resolved = read(&Source::from_path(&path).unwrap(), &options).expect(text);
            let written = in_scpl(&resolved).expect(text);
            let copy = good("copy.scpl", &written, &on(&abis));
            assert!(
                diff(&resolved.policy, &copy.policy).unwrap().equivalent,
                "{text}"
            );
        }
    }
}
