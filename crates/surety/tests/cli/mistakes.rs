//! What `lint` says will break or is dangerous, its comments, and SARIF.

use serde_json::Value;

use crate::Folder;
use crate::diff::with_corpus;

const ALLOWING: &str = "default errno(EPERM)\nallow exit, exit_group, rt_sigreturn\n";
const DENYING: &str = "default allow\n";

fn checks(folder: &Folder, policy: &str) -> Vec<String> {
    let finished = folder.sh(&format!("surety lint --json {policy}"));
    let report: Value = serde_json::from_str(&finished.stdout).expect(&finished.stderr);
    let findings = report["findings"].as_array().unwrap().iter();
    findings
        .map(|it| it["check"].as_str().unwrap().into())
        .collect()
}

fn checks_of(text: &str) -> Vec<String> {
    checks(
        &Folder::new().with("a.scpl", text),
        "a.scpl --machine x86_64",
    )
}

#[test]
fn each_mistake_is_found_and_its_mended_form_is_clean() {
    for (check, start, faulty, mended) in [
        (
            "absent-call",
            DENYING,
            "errno(EPERM) umount",
            "errno(EPERM) umount, umount2",
        ),
        (
            "ambiguous-argument",
            DENYING,
            "errno(EPERM) prctl if option == PR_SET_DUMPABLE and arg2 == 1",
            "errno(EPERM) prctl if option == PR_SET_DUMPABLE and arg1 == 1",
        ),
        (
            "extra-flags",
            DENYING,
            "errno(EPERM) fcntl if cmd == F_SETFL and arg == O_NONBLOCK",
            "errno(EPERM) fcntl if cmd == F_SETFL and arg & O_NONBLOCK != 0",
        ),
        (
            "sibling",
            DENYING,
            "errno(EPERM) ioctl if cmd == TIOCSTI",
            "errno(EPERM) ioctl if cmd in {TIOCSTI, TIOCLINUX}",
        ),
        (
            "no-exit",
            "default errno(EPERM)\n",
            "allow read",
            "allow read, exit_group",
        ),
        (
            "no-fallback",
            ALLOWING,
            "allow faccessat",
            "allow faccessat\nerrno(ENOSYS) faccessat2",
        ),
        (
            "missing-form",
            ALLOWING,
            "arch x86_64, x86\nallow futex",
            "arch x86_64, x86\nallow futex, futex_time64",
        ),
        ("notify", ALLOWING, "notify write", "notify read"),
        ("escape", ALLOWING, "allow ptrace", "allow getpid"),
        (
            "escape",
            ALLOWING,
            "allow ioctl",
            "allow ioctl if cmd == TCGETS",
        ),
        (
            "io-uring",
            ALLOWING,
            "allow io_uring_setup",
            "errno(ENOSYS) io_uring_setup",
        ),
    ] {
        assert_eq!(
            checks_of(&format!("{start}{faulty}\n")),
            [check],
            "{faulty}"
        );
        assert_eq!(
            checks_of(&format!("{start}{mended}\n")),
            [""; 0],
            "{mended}"
        );
    }
}

#[test]
fn an_empty_denial_and_an_ambiguous_argument_warn_when_compiling() {
    for (rule, warning) in [
        ("umount", "umount2 does its work"),
        ("vm86", "this denial is empty"),
        (
            "prctl if option == PR_SET_PDEATHSIG and arg2 == 9",
            "ambiguous",
        ),
    ] {
        let folder = Folder::new().with("a.scpl", format!("{DENYING}errno(EPERM) {rule}\n"));
        (folder.sh("surety compile a.scpl -o a.bpf")).fails(0, &["a.scpl:2", warning]);
    }
}

#[test]
fn a_profile_that_would_stop_threads_is_found() {
    let profile = |names: &str| {
        let entry = format!(
            r#"{{"names": ["exit", "exit_group", "fork"{names}], "action": "SCMP_ACT_ALLOW"}}"#
        );
        let text = format!(r#"{{"defaultAction": "SCMP_ACT_ERRNO", "syscalls": [{entry}]}}"#);
        checks(
            &Folder::new().with("p.json", text),
            "p.json --ignore escape,sibling",
        )
    };
    assert_eq!(profile(r#", "clone""#), [""; 0]);
    assert_eq!(profile(r#", "clone", "epoll_pwait2""#), ["no-fallback"]);
}

#[test]
fn a_comment_silences_one_finding() {
    let with = |before: &str, after: &str| {
        checks_of(&format!(
            "{ALLOWING}{before}\nallow ptrace {after}\nallow bpf\n"
        ))
        .len()
    };
    assert_eq!(with("", ""), 2);
    assert_eq!(
        with("# lint: ignore escape because it is a debugger", ""),
        1
    );
    assert_eq!(with("", "# lint: ignore escape:ptrace"), 1);
    assert_eq!(with("", "# lint: ignore sibling, escape:bpf"), 2);
    assert_eq!(with("# lint: ignore-file escape", ""), 0);
    let folder = Folder::new().with(
        "a.scpl",
        format!("{ALLOWING}allow bpf # lint: ignore escap\n"),
    );
    (folder.sh("surety lint a.scpl")).fails(2, &["a.scpl:3", "escape"]);
}

#[test]
fn sarif_has_each_findings_rule_and_place() {
    let folder = Folder::new().with("my policy.scpl", format!("{ALLOWING}allow ptrace\n"));
    let log = folder.sh("surety lint --sarif 'my policy.scpl'").json(1);
    let (run, result) = (&log["runs"][0], &log["runs"][0]["results"][0]);
    let place = &result["locations"][0]["physicalLocation"];
    let rules = run["tool"]["driver"]["rules"].as_array().unwrap();
    assert_eq!([&log["version"], &result["ruleId"]], ["2.1.0", "escape"]);
    assert!(rules.iter().any(|it| it["id"] == "escape"));
    assert_eq!(place["artifactLocation"]["uri"], "my%20policy.scpl");
    assert_eq!(place["region"]["startLine"], 3);
}

#[test]
fn real_profiles_draw_a_few_findings_each() {
    let Some(folder) = with_corpus() else { return };
    let listed = folder.sh("ls policies/oci/* policies/systemd/nats* policies/kafel/nsjail*");
    for policy in listed.success().lines() {
        let found = checks(&folder, policy);
        assert!(found.len() <= 12, "{policy}: {found:?}");
    }
}
