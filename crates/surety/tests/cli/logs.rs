//! Production's feedback: `run --permissive`, reports in a file, and `learn --from-log`.

use crate::traced::{self, native};
use crate::{Finished, Folder};

const FIELDS: &str = "auid=4294967295 uid=0 gid=0 ses=4294967295 subj=unconfined pid=7";

/// The end of an audit record as Linux writes it.
fn record(program: &str, number: u32) -> String {
    format!(
        "{FIELDS} comm=\"{program}\" exe=\"/usr/bin/{program}\" sig=0 arch=c000003e \
        syscall={number} compat=0 ip=0x7f0c1c6fa8e7 code=0x7ffc0000"
    )
}

fn in_dmesg(program: &str, number: u32) -> String {
    let record = record(program, number);
    format!("[  12.345678] audit: type=1326 audit(1700000000.123:45): {record}\n")
}

fn learn_from(folder: &Folder, log: &str, options: &str) -> Finished {
    std::fs::write(folder.path("log"), log).unwrap();
    folder.sh(&format!("surety learn -o l.scpl --from-log log {options}"))
}

#[test]
fn a_permissive_run_denies_nothing_and_its_report_mends_the_policy() {
    for style in ["", "--json"] {
        let folder = traced::folder();
        folder.learn("./traced thread");
        let permissive = format!("surety run --permissive --explain=log {style} l.scpl --");
        folder
            .sh(&format!("{permissive} ./traced sockets"))
            .success();
        folder.sh(&format!("{permissive} rmdir new")).success();
        assert!(!folder.path("new").exists());
        folder.check_learned(&[], &["rmdir 0 0 0x200", "socket AF_INET SOCK_STREAM"]);

        let mended = folder.sh("surety learn -o l.scpl --from-log log");
        assert_eq!(mended.status, 0, "{mended:#?}");
        (folder.sh("surety run --explain l.scpl -- ./traced sockets")).success();
        folder.check_learned(&["rmdir 0 0 0x200"], &["socket AF_INET SOCK_DGRAM"]);
    }
}

#[test]
fn a_permissive_run_survives_a_policy_that_kills() {
    let folder = Folder::new().with("k.scpl", "default kill_process\n");
    let finished = folder.sh("surety run --permissive k.scpl -- sh -c 'mkdir new; exit 7'");
    let denial = native("would deny: mkdir(\"new\"");
    finished.fails(7, &["would deny: execve(", &denial, "k.scpl:1"]);
    assert!(folder.path("new").exists());
}

#[test]
fn a_report_does_not_go_into_the_policy() {
    let folder = Folder::new().with("a.scpl", "default allow\n");
    (folder.sh("surety run --explain=a.scpl a.scpl -- true")).fails(125, &["a.scpl"]);
    assert_eq!(folder.read("a.scpl"), b"default allow\n");
}

#[test]
fn audit_records_are_read_as_each_tool_prints_them() {
    let (raw, stamp) = (record("web", 83), "audit(1700000000.123:45):");
    for line in [
        in_dmesg("web", 83),
        format!("Nov 14 22:13:20 host kernel: audit: type=1326 {stamp} {raw}\r\n"),
        format!("Nov 14 22:13:20 host audit[7]: SECCOMP {raw}"),
        format!("----\ntime->Tue Nov 14 22:13:20 2023\ntype=SECCOMP msg={stamp} {raw}\n"),
        format!("type=SECCOMP msg={stamp} {raw}\u{1d}AUID=\"unset\" ARCH=x86_64 SYSCALL=mkdir\n"),
        serde_json::json!({"MESSAGE": format!("SECCOMP {raw}")}).to_string(),
        "type=SECCOMP msg=audit(11/14/2023 22:13:20.123:45) : auid=unset uid=root pid=7 comm=web \
        exe=/usr/bin/web sig=SIGSYS arch=x86_64 syscall=mkdir compat=0 ip=0x7f0c code=kill"
            .into(),
    ] {
        let folder = Folder::new();
        let finished = learn_from(&folder, &line, "--program web");
        assert!(
            finished.stderr.contains("read 1 call"),
            "{line}{finished:#?}"
        );
        folder.check_learned(&["--abi aarch64 mkdirat"], &["--abi aarch64 unlinkat"]);
    }
}

#[test]
fn a_machines_log_is_learned_from_one_program_at_a_time() {
    let other_kind = in_dmesg("web", 165).replace("type=1326", "type=1300");
    let log = [in_dmesg("web", 161), in_dmesg("debugger", 101), other_kind].concat();
    let folder = Folder::new();
    learn_from(&folder, &log, "").fails(125, &["--program", "/usr/bin/web (1)"]);
    learn_from(&folder, &log, "--program absent").fails(125, &["no line is from absent"]);
    let counts = "read 1 call, and passed over 1 line of other kinds and 1 of other programs";
    learn_from(&folder, &log, "--program /usr/bin/web").fails(0, &[counts]);
    folder.check_learned(&["chroot"], &["ptrace", "mount"]);
}

#[test]
fn a_line_without_arguments_says_so_and_loosens_no_condition() {
    let folder = traced::folder();
    folder.learn("./traced sockets");
    let log = in_dmesg("web", 41) + &in_dmesg("web", 250) + &in_dmesg("web", 272);
    learn_from(&folder, &log, "").fails(0, &["arguments of socket, so the policy's", "keyctl"]);
    folder.check_learned(
        &["keyctl 3"],
        &["socket AF_PACKET", "unshare CLONE_NEWUSER"],
    );
}

#[test]
fn strace_teaches_what_a_run_does() {
    let folder = traced::folder();
    for options in ["", "-ttT -y", "-r -i -yy -s 4096", "-X raw"] {
        for (case, allowed) in [
            ("sockets", "socket AF_INET SOCK_STREAM"),
            ("thread", "mkdir"),
        ] {
            let finished = folder.sh(&format!(
                "rm -rf l.scpl new; strace -f {options} -o log ./traced {case} && rm -rf new &&
                surety learn -o l.scpl --from-log - <log 2>said &&
                surety run --explain l.scpl -- ./traced {case}"
            ));
            assert_eq!(finished.success(), "", "{options}");
            folder.check_learned(
                &[allowed],
                &["socket AF_INET SOCK_DGRAM", "clone CLONE_NEWUSER"],
            );
        }
    }
}

#[test]
fn text_that_a_program_chose_teaches_nothing() {
    let forged = in_dmesg("web", 101).replace('"', "\\\"");
    let log = format!(
        "7 write(2, \"{}\", 99) = 99\nmount(it) failed\n",
        forged.trim()
    );
    let folder = Folder::new();
    assert_eq!(learn_from(&folder, &log, "").status, 0);
    folder.check_learned(&["write 1"], &["ptrace", "mount"]);
}

#[test]
fn a_file_with_no_usable_line_harms_nothing() {
    let folder = Folder::new();
    folder.learn("true");
    let before = folder.learned();
    for log in ["", "booted\n", &in_dmesg("web", 83)[..120]] {
        learn_from(&folder, log, "").fails(125, &["records a system call"]);
    }
    learn_from(&folder, &in_dmesg("web", 83), "--from-log absent").fails(125, &["absent"]);
    (folder.sh("surety learn -o log --from-log log")).fails(125, &["log"]);
    assert_eq!(folder.learned(), before);
}

#[test]
fn a_gigabyte_takes_no_more_memory_than_a_few_lines() {
    let lines = String::from_iter((0..300).map(|it| in_dmesg("web", it)));
    let folder = Folder::new().with("lines", lines + "eth0: link is up");
    let peak = |bytes: u64| -> u64 {
        let script = format!(
            "rm -f l.scpl; (yes \"$(cat lines)\" | head -c {bytes}; head -c {} /dev/zero) |
            env time -f %M -o peak surety learn -o l.scpl --from-log - && cat peak",
            bytes / 8
        );
        let finished = folder.sh(&script);
        finished.stdout.trim().parse().expect(&finished.stderr)
    };
    let (small, large) = (peak(1 << 20), peak(1 << 30));
    assert!(large < small + 8192, "{small} KiB, then {large} KiB");
}

#[test]
#[cfg_attr(not(target_arch = "x86_64"), ignore = "expects x86-64's answers")]
fn eval_takes_an_audit_records_fields() {
    let folder = Folder::new();
    for (call, action) in [
        ("arch=c000003e syscall=41 AF_INET", "errno(EACCES)"),
        (&format!("'{}'", record("web", 0)), "allow"),
        ("--abi c000003e 1", "allow"),
        ("arch=40000003 syscall=3", "kill_process"),
    ] {
        let report = folder.sh(&format!("surety eval p.scpl --json {call}"));
        assert_eq!(report.json(0)["action"], action, "{call}");
    }
    (folder.sh("surety eval p.scpl arch=c000003e")).fails(2, &["syscall=41"]);
}
