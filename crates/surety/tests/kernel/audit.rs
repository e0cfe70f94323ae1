//! `surety kernel audit`.

use serde_json::Value;

use crate::{Folder, sh};

/// A config with these options, of which those after a `-` are listed as not set.
fn config(release: &str, options: &str) -> String {
    let lines = options
        .split_whitespace()
        .map(|it| match it.strip_prefix('-') {
            Some(option) => format!("# CONFIG_{option} is not set\n"),
            None => format!("CONFIG_{it}=y\n"),
        });
    format!(
        "#\n# Linux/x86 {release} Kernel Configuration\n#\n{}",
        String::from_iter(lines)
    )
}

/// Each line has a check, a release, its options, and a part of what the audit must say.
const HISTORY: &str = "
    lists          | 6.12.0      | DEBUG_LIST                      | on CONFIG_DEBUG_LIST
    lists          | 6.12.0      | -DEBUG_LIST                     | [\"CONFIG_DEBUG_LIST=y\"]
    lists          | 6.12.0      | -DEBUG_KERNEL                   | KERNEL=y\",\"CONFIG_DEBUG_LIST=y
    list-hardened  | 6.5.13      |                                 | came with Linux 6.6
    list-hardened  | 5.14.0-el9  | LIST_HARDENED                   | on CONFIG_LIST_HARDENED
    credentials    | 6.1.195     | -DEBUG_KERNEL                   | off CONFIG_DEBUG_CREDENTIALS
    credentials    | 6.6.7       | -DEBUG_KERNEL                   | off CONFIG_DEBUG_CREDENTIALS
    credentials    | 6.6.8       | -DEBUG_KERNEL                   | left Linux
    credentials    | 6.10.0-rc1  |                                 | left Linux
    credentials    | 5.14.0-el9  |                                 | unavailable
    credentials    | 6.12.0      | -SURETY_CRED_CHECK              | off CONFIG_SURETY_CRED_CHECK
    stack-end      | 3.16.0      | -DEBUG_KERNEL                   | came with Linux 3.18
    filters        | 6.12.0      | HAVE_ARCH_SECCOMP_FILTER SECCOMP | [\"CONFIG_NET=y\",\"CONFIG_SECCOMP_F
    no-interpreter | 6.12.0      | HAVE_EBPF_JIT -BPF_JIT          | needs the bpf() call
    no-interpreter | 6.12.0      | HAVE_EBPF_JIT BPF_SYSCALL -BPF_JIT | [\"CONFIG_BPF_JIT=y\",
    call-types     | 6.17.0      | -CFI_CLANG                      | off CONFIG_CFI_CLANG
    call-types     | 6.18.0      | CFI                             | on CONFIG_CFI
    call-types     | 6.18.0      | CFI CFI_PERMISSIVE              | PERMISSIVE is not set
    call-types     | 6.12.0      | ARCH_SUPPORTS_CFI_CLANG         | clang 16
    call-types     | 6.0.0       | X86_64                          | does not offer
    branch-targets | 6.12.0      | ARM64 ARM64_BTI                 | build by clang
    branch-targets | 6.12.0      | ARM64 CC_IS_CLANG -ARM64_BTI    | off CONFIG_ARM64_BTI_KERNEL
    kernel-memory  | 4.9.0       | DEBUG_RODATA                    | on CONFIG_DEBUG_RODATA
    module-memory  | 6.12.0      | -MODULES                        | not needed
";

#[test]
fn each_check_is_judged_by_its_version_architecture_and_compiler() {
    for line in HISTORY.trim().lines() {
        let [name, release, options, expected] = Vec::from_iter(line.split('|').map(str::trim))[..]
        else {
            panic!("{line}");
        };
        let text = config(release, &format!("DEBUG_KERNEL {options}"));
        let output = Folder::with(&[("config", &text)])
            .sh("lab audit --json config")
            .stdout;
        let report: Value = serde_json::from_str(&output).unwrap();
        let checks = report["checks"].as_array().unwrap();
        let check = checks.iter().find(|it| it["name"] == name).unwrap();
        let [state, option] = ["state", "option"].map(|it| check[it].as_str().unwrap());
        let found = format!("{state} {option} {} {}", check["fragment"], check["reason"]);
        assert!(found.contains(expected), "{line}\n{found}");
    }
}

#[test]
fn the_fragment_leaves_nothing_off() {
    let text = config(
        "6.6.0",
        "X86_64 -DEBUG_KERNEL -LIST_HARDENED CFI_CLANG CFI_PERMISSIVE",
    );
    let folder = Folder::with(&[("config", &text)]);
    (folder.sh("lab audit config"))
        .shows(1, &["6.6.0, x86_64", "0 on, 7 off", "hardening-checker"]);
    (folder.sh("lab audit config --fragment -o more && cat config more | lab audit -"))
        .shows(0, &["7 on, 0 off"]);
    assert_eq!(folder.sh("grep -c DEBUG_KERNEL more").stdout, "1\n");
}

#[test]
fn a_gzipped_or_windows_file_reads_the_same() {
    let text = config("6.12.0", "DEBUG_KERNEL DEBUG_LIST -DEBUG_SG");
    let windows = format!("\u{feff}{}", text.replace('\n', "\r\n"));
    let folder = Folder::with(&[("config", &text), ("windows", &windows)]);
    let plain = folder.sh("lab audit - <config");
    plain.shows(1, &["1 on, 1 off"]);
    for script in ["gzip <config | lab audit -", "lab audit - <windows"] {
        assert_eq!(folder.sh(script).stdout, plain.stdout);
    }
}

#[test]
fn a_file_that_is_no_config_is_named() {
    let (short, odd) = (
        config("6.12.0", "MMU"),
        config("6.12.0", "DEBUG_KERNEL") + "what\n",
    );
    let folder = Folder::with(&[("short", &short), ("odd", &odd)]);
    for (script, cause) in [
        ("echo hello >x", "x is no kernel config"),
        (": >x", "x is no kernel config"),
        ("echo CONFIG_DEBUG_LIST=y >x", "make olddefconfig"),
        ("cp short x", "x is no whole kernel config: it ends before"),
        ("cp odd x", "x:5: expected"),
        ("gzip <odd | head -c 40 >x", "x is damaged"),
        ("head -c 5000000 /dev/zero | gzip >x", "larger than 4 MiB"),
        ("cp /bin/sh x", "it is a binary"),
        ("rm x", "cannot read x"),
    ] {
        (folder.sh(&format!("{script}; lab audit x"))).shows(2, &[cause]);
    }
}

#[test]
#[ignore = "boots a guest"]
fn a_feature_is_active_only_while_it_works() {
    let script = "audit() { surety kernel audit --with $1 | tail -1; }
        audit jit,validation:lists; audit jit,hive
        echo 0 >/proc/sys/kernel/surety_jit/built_in; audit jit
        echo 512 >/proc/sys/kernel/tainted; audit validation
        surety kernel audit --with jot";
    let verdicts = "Passed: jit, validation:lists.\nFailed: hive.\nFailed: jit.\nFailed: health.\n";
    sh(&format!("run -- sh -c '{script}'")).shows(125, &[verdicts, "no feature `jot`"]);
}

#[test]
#[ignore = "boots a guest"]
fn the_running_kernel_is_the_default() {
    sh("run -- surety kernel audit")
        .shows(1, &["/proc/config.gz: Linux 6.12", "on           filters"]);
}
