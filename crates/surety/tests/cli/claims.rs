//! `surety test`.

use serde_json::{Value, json};

use crate::Folder;
use crate::diff::with_corpus;
use crate::pid::{START, can_read_filters};

const CONTAINER: &str = include_str!("../../../../examples/container.claims");

/// The report on some claims, each of whose breaches `eval` has confirmed.
#[track_caller]
fn report(folder: &Folder, policy: &str, claims: &str) -> Vec<Value> {
    std::fs::write(folder.path("c.claims"), claims).unwrap();
    let finished = folder.sh(&format!("surety test {policy} c.claims --json"));
    let report: Value = serde_json::from_str(&finished.stdout).expect(&finished.stderr);
    assert_eq!(finished.status, i32::from(report["status"] == "broken"));
    let claims = report["claims"].as_array().unwrap();
    for breach in claims.iter().filter_map(|it| it["breaches"].get(0)) {
        let file = policy.split(' ').next().unwrap();
        let example = breach["example"].as_str().unwrap();
        let verdict = folder.sh(&format!("surety eval {file} {example}")).stdout;
        assert_eq!(
            verdict.lines().next(),
            breach["action"].as_str(),
            "{breach}"
        );
    }
    claims.clone()
}

#[track_caller]
fn holds(folder: &Folder, policy: &str, claims: &str) -> Vec<bool> {
    let claims = report(folder, policy, claims);
    claims.iter().map(|it| it["status"] == "holds").collect()
}

#[test]
fn each_claim_stands_by_itself_in_a_policy_and_in_its_filter() {
    let claims = "\
deny ptrace, @mount
deny socket if family != AF_UNIX
deny socket if family == AF_INET
allow read if fd == 0
allow socket
errno(EACCES) socket if family == AF_INET
errno(ENOSYS) clone3
deny read
";
    let folder = Folder::new();
    folder.sh("surety compile p.scpl -o p.bpf").success();
    for subject in ["p.scpl", "p.bpf"] {
        let expected = [true, false, true, true, false, true, false, false];
        assert_eq!(holds(&folder, subject, claims), expected, "{subject}");
    }
}

#[test]
fn a_breach_has_a_call_and_the_deciding_rule() {
    let script =
        "printf 'deny ptrace\\ndeny socket if family == AF_VSOCK\\n' | surety test p.scpl -";
    let finished = Folder::new().sh(script);
    let expected = "\
holds   <stdin>:1: deny ptrace
broken  <stdin>:2: deny socket if family == AF_VSOCK
        socket AF_VSOCK gets allow
          p.scpl:4: allow socket
proved 1 of 2
";
    assert_eq!((finished.status, finished.stdout.as_str()), (1, expected));
}

#[test]
fn deny_means_no_way_to_succeed() {
    for (action, is_denial) in [
        ("kill_process", true),
        ("kill_thread", true),
        ("trap(3)", true),
        ("errno(ENOSYS)", true),
        ("errno(0)", false),
        ("notify", false),
        ("trace(1)", false),
        ("log", false),
    ] {
        let folder = Folder::new().with("a.scpl", format!("default allow\n{action} ptrace\n"));
        assert_eq!(holds(&folder, "a.scpl", "deny ptrace"), [is_denial]);
    }
}

#[test]
#[cfg_attr(not(target_arch = "x86_64"), ignore = "expects x86-64's answers")]
fn a_denial_must_hold_however_the_call_is_made() {
    let claim = "deny socket if family == AF_VSOCK";
    let denial = "errno(EPERM) socket if family == AF_VSOCK";
    for (rules, expected) in [
        (format!("arch x86_64, x86, aarch64\n{denial}"), true),
        (format!("foreign allow\n{denial}"), false),
        (
            format!("arch x86_64, x86\nallow socketcall\n{denial}"),
            false,
        ),
        (
            format!("arch x86_64, riscv64\nallow socket on riscv64\n{denial}"),
            false,
        ),
        (
            "literal\nerrno(EPERM) socket if arg0 == AF_VSOCK".into(),
            false,
        ),
    ] {
        let folder = Folder::new().with("a.scpl", format!("default allow\n{rules}\n"));
        assert_eq!(holds(&folder, "a.scpl", claim), [expected], "{rules}");
    }
}

#[test]
fn every_capability_and_kernel_counts_unless_one_is_chosen() {
    let allow =
        |name, includes| json!({"names": [name], "action": "SCMP_ACT_ALLOW", "includes": includes});
    let profile = json!({"defaultAction": "SCMP_ACT_ERRNO", "syscalls": [
        allow("bpf", json!({"caps": ["CAP_BPF"]})),
        allow("ptrace", json!({"minKernel": "99.0"})),
    ]});
    let folder = Folder::new().with("p.json", profile.to_string());
    for (options, expected) in [
        ("", [false, false]),
        ("--cap none", [true, false]),
        ("--kernel 6.1", [false, true]),
    ] {
        let found = holds(
            &folder,
            &format!("p.json {options}"),
            "deny bpf\ndeny ptrace",
        );
        assert_eq!(found, expected, "{options}");
    }
}

#[test]
fn a_process_is_tested_with_all_its_filters() {
    if !can_read_filters() {
        return;
    }
    let folder = Folder::new()
        .with("a.scpl", "default allow\nerrno(EPERM) mount\n")
        .with("b.scpl", "default allow\nerrno(EPERM) bpf\n")
        .with("c.claims", "deny mount, bpf\ndeny ptrace\n");
    let script = "start surety run a.scpl -- surety run b.scpl -- sleep 60; trap 'kill $pid' EXIT
        surety test --pid $pid c.claims --json";
    let report = folder.sh(&format!("{START}{script}")).json(1);
    let statuses = [0, 1].map(|it| &report["claims"][it]["status"]);
    assert_eq!(statuses, ["holds", "broken"]);
}

#[test]
fn a_faulty_file_proves_nothing() {
    for (claims, cause) in [
        ("", "holds no claim"),
        ("# deny ptrace\n", "holds no claim"),
        ("deny ptarce\n", "ptrace"),
        ("default allow\ndeny ptrace\n", "belongs in a policy"),
    ] {
        let folder = Folder::new().with("c.claims", claims);
        folder.sh("surety test p.scpl c.claims").fails(2, &[cause]);
    }
    let folder = Folder::new().with("c.claims", "deny ptrace\n");
    (folder.sh("surety test c.claims p.scpl")).fails(2, &["`deny` is for claims"]);
}

#[test]
fn dockers_profile_keeps_a_container_in_only_without_capabilities() {
    let Some(folder) = with_corpus() else { return };
    let profile = "policies/oci/moby-default.json";
    let confined = holds(&folder, &format!("{profile} --cap none"), CONTAINER);
    assert!(
        confined.len() > 9 && !confined.contains(&false),
        "{confined:?}"
    );
    assert!(!holds(&folder, profile, CONTAINER)[0]);
    let open = folder.with("open.scpl", "default allow\n");
    assert!(!holds(&open, "open.scpl", CONTAINER).contains(&true));
}
