//! `convert` and `lint` on compiled filters and processes.

use crate::diff::with_corpus;
use crate::pid::{START, can_read_filters};
use crate::{ALLOW, Folder, filter_bytes};

/// Lifts `f.bpf` to `f.scpl`, and has `diff` compare the two afresh.
const LIFT: &str = "surety convert f.bpf --to scpl -o f.scpl && surety diff f.bpf f.scpl";

#[test]
fn a_filter_reads_as_the_policy_that_it_came_from() {
    let rules = "
allow exit_group, read, write

allow ioctl if cmd in {TCGETS, TIOCGWINSZ}
allow kill if pid >= 1
allow mmap if prot & PROT_EXEC == 0
allow socket if family == AF_UNIX
";
    let folder = Folder::new().with("a.scpl", format!("default errno(EPERM)\n{rules}"));
    let script = format!("surety compile a.scpl -o f.bpf && {LIFT} && cat f.scpl");
    let printed = folder.sh(&script).success();
    assert!(printed.ends_with(rules), "{printed}");
}

#[test]
fn what_no_policy_can_say_is_refused() {
    let by_address = [(0x20, 0, 0, 8), (0x15, 0, 1, 7), ALLOW, (0x06, 0, 0, 0)];
    let folder = Folder::new().with("f.bpf", filter_bytes(&by_address));
    (folder.sh(LIFT)).fails(1, &["instruction 1", "address"]);
    assert!(!folder.path("f.scpl").exists());
    folder.sh("surety lint f.bpf").fails(2, &["address"]);
}

#[test]
fn the_filters_of_real_policies_are_lifted() {
    let Some(folder) = with_corpus() else { return };
    let script = format!(
        "for policy in policies/oci/*.json policies/systemd/nats* policies/kafel/*.policy; do
            surety compile $policy -o f.bpf 2>/dev/null && {LIFT} || echo $policy
        done"
    );
    let printed = folder.sh(&script).success();
    let count = printed.lines().count();
    assert!(
        count > 10 && printed == "equivalent\n".repeat(count),
        "{printed}"
    );
}

/// Builds Docker's profile with libseccomp, as a runtime does.
const WITH_LIBSECCOMP: &str = r#"
import json, seccomp
profile = json.load(open("flat.json"))
action = lambda it: seccomp.ALLOW if "ALLOW" in it["action"] else seccomp.ERRNO(it.get("errnoRet", 1))
context = seccomp.SyscallFilter(seccomp.ERRNO(1))
context.add_arch(seccomp.Arch.X86), context.add_arch(seccomp.Arch.X32)
for entry in profile["syscalls"]:
    tests = [
        seccomp.Arg(it["index"], getattr(seccomp, it["op"][9:]), it["value"], it.get("valueTwo", 0))
        for it in entry.get("args", [])
    ]
    for name in entry["names"]:
        if seccomp.resolve_syscall(seccomp.Arch.NATIVE, name) != -1 and action(entry) != seccomp.ERRNO(1):
            context.add_rule(action(entry), name, *tests)
context.export_bpf(open("f.bpf", "wb"))
"#;

#[test]
#[cfg_attr(not(target_arch = "x86_64"), ignore = "expects x86-64's answers")]
fn libseccomps_filter_for_docker_can_be_reviewed() {
    let Some(folder) = with_corpus() else { return };
    let folder = folder.with("build.py", WITH_LIBSECCOMP);
    let finished = folder.sh(
        "surety convert policies/oci/moby-default.json --to oci --literal --machine x86_64 \
            --cap none --kernel 6.1 -o flat.json && /usr/bin/python3 build.py &&
        surety convert f.bpf --to scpl",
    );
    let text = &finished.stdout;
    assert!(text.lines().count() < 100, "{finished:#?}");
    for part in ["errno(ENOSYS) clone3", "AF_VSOCK", "CLONE_NEWUSER"] {
        assert!(text.contains(part), "{part}: {finished:#?}");
    }
    let report = folder.sh("surety lint f.bpf --json").json(1);
    let findings = report["findings"].as_array().unwrap();
    assert!(findings.iter().any(|it| it["check"] == "upper-half"));
}

#[test]
fn a_process_becomes_one_policy() {
    if !can_read_filters() {
        return;
    }
    let folder = Folder::new()
        .with("a.scpl", "default allow\nerrno(EPERM) bpf, socket\n")
        .with("b.scpl", "default allow\nkill_process bpf\n");
    let script = "start surety run a.scpl -- surety run b.scpl -- sleep 60; trap 'kill $pid' EXIT
        surety lint --pid $pid | grep -o 'io-uring'; surety convert --pid $pid --to scpl";
    let printed = folder.sh(&format!("{START}{script}")).stdout;
    for part in ["io-uring", "kill_process bpf", "errno(EPERM) socket"] {
        assert!(printed.contains(part), "{printed}");
    }
}
