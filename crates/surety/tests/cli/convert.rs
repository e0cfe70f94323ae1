//! `surety convert`.

use serde_json::{Value, json};

use crate::Folder;

const PROFILE: &str = r#"{
  "defaultAction": "SCMP_ACT_ERRNO",
  "flags": ["SECCOMP_FILTER_FLAG_LOG"],
  "listenerPath": "/run/\"agent\"\n",
  "listenerMetadata": "hello",
  "syscalls": [
    {"names": ["write", "read"], "action": "SCMP_ACT_ALLOW"},
    {"names": ["bpf"], "action": "SCMP_ACT_ALLOW", "includes": {"caps": ["CAP_BPF"]}},
    {"names": ["socket"], "action": "SCMP_ACT_ALLOW", "args": [{"index": 0, "op": "SCMP_CMP_NE", "value": 40}]}
  ]
}"#;

#[test]
#[cfg_attr(not(target_arch = "x86_64"), ignore = "expects x86-64's answers")]
fn a_profile_becomes_scpl_that_says_what_is_baked_in() {
    let folder = Folder::new().with("p.json", PROFILE);
    let finished = folder.sh("surety convert p.json --to scpl --cap bpf --kernel-widths");
    let expected = "\
# Note: the result is for a process with CAP_BPF (--cap).
arch x86_64
default errno(EPERM)
foreign kill_thread
flags LOG
listener \"/run/\\\"agent\\\"\\n\" \"hello\"

allow bpf, read, write

errno(ENOSYS) 322..

allow socket if family != AF_VSOCK
";
    assert_eq!((finished.status, finished.stdout.as_str()), (0, expected));
    assert_eq!(finished.stderr.matches("note: ").count(), 1);
}

#[test]
fn a_profile_keeps_its_flags_and_listener() {
    let written = Folder::new()
        .with("p.json", PROFILE)
        .sh("surety convert p.json --to oci")
        .json(0);
    let original: Value = serde_json::from_str(PROFILE).unwrap();
    for key in ["flags", "listenerPath", "listenerMetadata"] {
        assert_eq!(written[key], original[key]);
    }
    assert_eq!(written["syscalls"][1], original["syscalls"][1]);
}

/// Converts a file to `out`, and asserts that `diff` finds no change in any setting.
#[track_caller]
fn converted(folder: &Folder, arguments: &str, out: &str) -> (String, String) {
    let finished = folder.sh(&format!("surety convert {arguments} -o {out}"));
    assert_eq!(finished.status, 0, "{}", finished.stderr);
    let original = arguments.split(' ').next().unwrap();
    let compared = folder.sh(&format!("surety diff {original} {out}"));
    assert_eq!(compared.status, 0, "{}", compared.stdout);
    (
        String::from_utf8(folder.read(out)).unwrap(),
        finished.stderr,
    )
}

#[track_caller]
fn assert_verdict(folder: &Folder, arguments: &str, action: &str) {
    let finished = folder.sh(&format!("surety eval {arguments}"));
    assert!(finished.stdout.starts_with(action), "{finished:?}");
}

#[test]
#[cfg_attr(not(target_arch = "x86_64"), ignore = "expects x86-64's answers")]
fn every_declared_machine_is_kept_unless_arch_chooses() {
    let policy = "arch x86_64, aarch64\ndefault errno(ENOSYS)\nforeign kill_thread\n\
                  allow read\nallow ptrace, mount on aarch64\n";
    let folder = Folder::new().with("two.scpl", policy);
    let (scpl, _) = converted(&folder, "two.scpl --to scpl", "out.scpl");
    assert!(scpl.starts_with("arch x86_64, aarch64\n"), "{scpl}");

    let (profile, notes) = converted(&folder, "two.scpl --to oci", "out.json");
    let profile: Value = serde_json::from_str(&profile).unwrap();
    assert_eq!(
        profile["syscalls"][1]["includes"],
        json!({"arches": ["arm64"]})
    );
    assert!(notes.contains("a tool that reads `includes`"), "{notes}");

    let chosen = folder.sh("surety convert two.scpl --to oci --arch aarch64");
    assert!(!chosen.stdout.contains("includes"));
    assert_eq!(
        chosen.json(0)["architectures"],
        json!(["SCMP_ARCH_AARCH64"])
    );
}

const SELECTIVE: &str = r#"{
  "defaultAction": "SCMP_ACT_ERRNO",
  "archMap": [
    {"architecture": "SCMP_ARCH_X86_64", "subArchitectures": ["SCMP_ARCH_X86"]},
    {"architecture": "SCMP_ARCH_AARCH64"},
    {"architecture": "SCMP_ARCH_S390X", "subArchitectures": ["SCMP_ARCH_S390"]}
  ],
  "syscalls": [
    {"names": ["read", "statx"], "action": "SCMP_ACT_ALLOW"},
    {"names": ["bpf"], "action": "SCMP_ACT_ALLOW", "includes": {"caps": ["CAP_BPF"], "minKernel": "5.8"}},
    {"names": ["bpf", "clone"], "action": "SCMP_ACT_ALLOW", "includes": {"caps": ["CAP_SYS_ADMIN"]}},
    {"names": ["ptrace"], "action": "SCMP_ACT_LOG", "excludes": {"minKernel": "4.8"}},
    {"names": ["clone"], "action": "SCMP_ACT_ALLOW", "excludes": {"arches": ["s390x"]},
     "args": [{"index": 0, "op": "SCMP_CMP_MASKED_EQ", "value": 131072}]},
    {"names": ["clone"], "action": "SCMP_ACT_ALLOW", "includes": {"arches": ["s390x"]},
     "args": [{"index": 1, "op": "SCMP_CMP_MASKED_EQ", "value": 131072}]},
    {"names": ["mount"], "action": "SCMP_ACT_ALLOW", "includes": {"arches": ["arm64"]}}
  ]
}"#;

#[test]
#[cfg_attr(not(target_arch = "x86_64"), ignore = "expects x86-64's answers")]
fn a_profile_keeps_its_machines_capabilities_and_kernels() {
    let folder = Folder::new().with("p.json", SELECTIVE);
    let (text, notes) = converted(&folder, "p.json --to oci", "out.json");
    let [original, written] =
        [SELECTIVE, &text].map(|it| serde_json::from_str::<Value>(it).unwrap());
    assert_eq!(written["archMap"], original["archMap"]);
    let entries = written["syscalls"].as_array().unwrap();
    let for_s390x =
        |it: &Value| it["includes"]["arches"][0] == "s390x" && it["args"][0]["index"] == 1;
    assert!(entries.iter().any(for_s390x), "{text}");
    assert!(!notes.contains("without a proof"), "{notes}");
    for (call, action) in [
        ("bpf --cap BPF --kernel 5.8", "allow"),
        ("bpf --cap BPF --kernel 5.7", "errno(EPERM)"),
        ("ptrace --kernel 4.7", "log"),
        ("mount --machine aarch64", "allow"),
        ("mount", "errno(EPERM)"),
    ] {
        assert_verdict(&folder, &format!("out.json {call}"), action);
    }
}

#[test]
fn options_settle_only_their_own_part() {
    let folder = Folder::new().with("p.json", SELECTIVE);
    for (option, gone, kept) in [
        ("--cap BPF", "caps", ["minKernel", "archMap"]),
        ("--kernel 6.1", "minKernel", ["caps", "archMap"]),
        ("--arch x86_64", "arches", ["caps", "minKernel"]),
    ] {
        let finished = folder.sh(&format!(
            "surety convert p.json --to oci {option} -o out.json"
        ));
        assert_eq!(finished.status, 0, "{finished:?}");
        let text = String::from_utf8(folder.read("out.json")).unwrap();
        assert!(
            !text.contains(gone) && kept.iter().all(|it| text.contains(it)),
            "{text}"
        );
        let compared = folder.sh(&format!("surety diff p.json out.json {option}"));
        assert_eq!(compared.status, 0, "{compared:?}");
    }
}

#[test]
#[cfg_attr(not(target_arch = "x86_64"), ignore = "expects x86-64's answers")]
fn scpl_says_what_it_cannot_keep() {
    let folder = Folder::new().with("p.json", SELECTIVE);
    let finished = folder.sh("surety convert p.json --to scpl");
    assert!(
        finished
            .stdout
            .contains("\narch x86_64, x86, aarch64, s390x, s390\n")
    );
    for note in ["no capabilities (--cap)", "(--kernel)"] {
        assert!(finished.stderr.contains(note), "{finished:?}");
    }
}

#[test]
fn a_plain_profile_gains_no_includes() {
    let profile = r#"{"defaultAction": "SCMP_ACT_ERRNO",
      "architectures": ["SCMP_ARCH_X86_64", "SCMP_ARCH_X86", "SCMP_ARCH_ARM"],
      "syscalls": [
        {"names": ["shmget", "statx"], "action": "SCMP_ACT_ALLOW"},
        {"names": ["dup"], "action": "SCMP_ACT_ALLOW", "args": [{"index": 0, "op": "SCMP_CMP_GT", "value": 2}]},
        {"names": ["mmap"], "action": "SCMP_ACT_ALLOW", "args": [{"index": 2, "op": "SCMP_CMP_EQ", "value": 1}]}
      ]}"#;
    let folder = Folder::new().with("p.json", profile);
    let (text, notes) = converted(&folder, "p.json --to oci", "out.json");
    assert!(!text.contains("cludes"), "{text}");
    assert!(notes.contains("arguments in memory"), "{notes}");
}

#[test]
fn the_written_entries_close_upper_halves_unless_literal() {
    let folder = Folder::new().with("p.json", PROFILE);
    let (text, _) = converted(&folder, "p.json --to oci", "out.json");
    assert!(!text.contains("SCMP_CMP_NE"));
    assert_verdict(
        &folder,
        "out.json --literal socket 0x100000028",
        "errno(EPERM)",
    );

    let literal = folder
        .sh("surety convert p.json --to oci --literal")
        .json(0);
    let original: Value = serde_json::from_str(PROFILE).unwrap();
    assert_eq!(literal["syscalls"][2], original["syscalls"][2]);
    let scpl = folder.sh("surety convert p.json --to scpl").stdout;
    assert!(
        scpl.ends_with("allow socket if arg0 != AF_VSOCK\n"),
        "{scpl}"
    );
}

#[test]
fn junk_is_denied_more_where_the_exact_meaning_has_no_entries() {
    let policy = "arch x86_64, x86\ndefault allow\nforeign kill_thread\n\
                  errno(EPERM) dup2 if arg0 != 5 and arg1 == 3\n";
    let folder = Folder::new().with("p.scpl", policy);
    let finished = folder.sh("surety convert p.scpl --to oci -o out.json");
    assert!(
        finished.stderr.contains("stricter about dup2"),
        "{finished:?}"
    );
    for (option, status) in [("--no-looser", 0), ("--kernel-widths", 0), ("", 1)] {
        let compared = folder.sh(&format!("surety diff p.scpl out.json {option}"));
        assert_eq!(compared.status, status, "{compared:?}");
    }
}

#[test]
fn a_constant_at_the_edge_of_an_int_is_not_respelt() {
    let policy = "default allow\nkill_process socket if arg0 > 0xffffffff\n";
    let folder = Folder::new().with("p.scpl", policy);
    let (text, _) = converted(&folder, "p.scpl --to scpl", "out.scpl");
    assert!(text.ends_with("if arg0 > 0xffffffff\n"), "{text}");
}

#[test]
fn the_boundary_of_newer_calls_is_kept() {
    let profile = r#"{"defaultAction": "SCMP_ACT_ERRNO", "architectures": ["SCMP_ARCH_X86_64", "SCMP_ARCH_X86"],
      "syscalls": [{"names": ["read"], "action": "SCMP_ACT_ALLOW"}, {"names": ["clone3"], "action": "SCMP_ACT_ERRNO"}]}"#;
    let folder = Folder::new().with("p.json", profile);
    converted(&folder, "p.json --to oci", "out.json");
    let (scpl, _) = converted(&folder, "p.json --to scpl", "out.scpl");
    assert!(scpl.ends_with("errno(ENOSYS) 436..\n"), "{scpl}");
    let (_, notes) = converted(&folder, "out.scpl --to oci", "again.json");
    assert_eq!(notes, "");

    let finished = folder.sh("surety convert p.scpl --to oci --foreign kill_thread");
    assert!(
        finished.stderr.contains("runc answers ENOSYS"),
        "{finished:?}"
    );
}

#[test]
fn hundreds_of_overlapping_rules_fit_in_little_memory() {
    let rule = |at| {
        format!(
            "errno({}) write if count < {} and fd > {}\n",
            1 + at % 7,
            10 * at + 5,
            300 - at
        )
    };
    let policy = format!("default allow\n{}", String::from_iter((0..300).map(rule)));
    let folder = Folder::new().with("p.scpl", policy);
    let finished = folder.sh("ulimit -d 150000; surety convert p.scpl --to scpl");
    assert_eq!(finished.status, 0, "{}", finished.stderr);
}

#[test]
fn scpl_becomes_a_profile_once_its_foreign_action_is_given_up() {
    let folder = Folder::new().with("out.json", "kept");
    folder
        .sh("echo foreign kill_process >>p.scpl; surety convert p.scpl --to oci -o out.json")
        .fails(1, &["kill_process", "--foreign kill_thread"]);
    assert_eq!(folder.read("out.json"), b"kept");

    let finished = folder.sh("surety convert p.scpl --to oci --foreign kill_thread");
    assert!(
        finished
            .stderr
            .contains("now get kill_thread, not kill_process")
    );
    let entries = finished.json(0)["syscalls"].as_array().unwrap().clone();
    let inet = json!([{"index": 0, "op": "SCMP_CMP_MASKED_EQ", "value": u32::MAX, "valueTwo": 2}]);
    assert!(
        entries
            .iter()
            .any(|it| it["args"] == inet && it["errnoRet"] == 13)
    );
}

#[test]
#[cfg_attr(not(target_arch = "x86_64"), ignore = "expects x86-64's answers")]
fn a_refusal_names_the_rule() {
    for (rule, abis, complaint) in [
        (
            "allow dup2 if oldfd == newfd",
            "x86_64",
            "with constants only",
        ),
        ("trap(3) read", "x86_64", "no action for trap(3)"),
        ("errno(4095) read", "x86_64", "no action for errno(4095)"),
        ("allow 600", "x86_64", "600 has no name"),
        ("notify write", "x86_64", "runtimes refuse"),
        (
            "allow socket if family == AF_UNIX",
            "x86_64,x86",
            "x86's `socketcall`",
        ),
        (
            "allow read on x86",
            "x86_64,x86",
            "`read` on x86 gets allow, and would get errno(EPERM)",
        ),
        (
            "allow mprotect if prot == 1",
            "x86_64,x32",
            "on x32 gets errno(EPERM), and would get allow",
        ),
        (
            "allow dup3 if arg0 != 1 and arg1 != 1 and arg2 != 1",
            "x86_64",
            "--literal",
        ),
    ] {
        let folder = Folder::new().with(
            "r.scpl",
            format!("default errno(EPERM)\n{rule}\nforeign kill_thread\n"),
        );
        let place = format!("r.scpl:2: cannot convert `{rule}` to OCI");
        folder
            .sh(&format!("surety convert r.scpl --to oci --arch {abis}"))
            .fails(1, &[&place, complaint]);
    }
    let folder = Folder::new();
    folder
        .sh("surety convert p.scpl --to oci --arch x86 --foreign kill_thread")
        .fails(1, &["--arch x86_64"]);
}
