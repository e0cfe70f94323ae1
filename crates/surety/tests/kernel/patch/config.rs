//! `surety kernel patch --config`.

use super::linux::{Linux, fields, in_parallel, values};
use crate::Folder;

const DEBIAN: &str = "--config \"$SHARED/debian.x86_64.xz\"";

#[test]
#[ignore = "needs Linux's source"]
fn each_lost_protection_needs_consent() {
    let linux = Linux::new();
    let report = linux.patch(1, &format!("--with cfi {DEBIAN} --accept-loss pti"));
    let names = fields(&report["losses"], "name");
    for name in ["pti", "ibt", "intel-iommu", "shadow-stack", "bpf-lsm"] {
        assert!(names.contains(&name), "{name}: {names:?}");
    }
    for kept in [
        "amd-iommu",
        "interrupt-remapping",
        "machine-checks",
        "secure-boot",
    ] {
        assert!(!names.contains(&kept), "{kept}");
    }
    for loss in report["losses"].as_array().unwrap() {
        assert_eq!(loss["accepted"], loss["name"] == "pti");
    }
    // Debian has KVM as a module, which Kconfig's `!KVM` would let pass.
    let others = fields(&report["turned_off"], "option");
    assert!(
        others.contains(&"KVM") && others.contains(&"KPROBES"),
        "{others:?}"
    );
    assert!(
        !others.contains(&"ACPI_BATTERY"),
        "only the lab's kernel does without it"
    );
    assert_eq!(report["make"], "make -C linux ARCH=x86_64 LLVM=-22");
    linux.is_untouched();
}

#[test]
#[ignore = "needs Linux's source"]
fn what_selects_an_excluded_option_is_named_and_goes_only_with_consent() {
    let linux = Linux::new().with_feature("mine", "depends on !ARM_SDE_INTERFACE && BPF_EVENTS");
    let patch = "lab patch linux --with ./mine --config linux/arch/arm64/configs/defconfig";
    let reason = "mine needs MINE, which excludes ARM_SDE_INTERFACE, which ACPI_APEI_GHES selects";
    (linux.sh(&format!("{patch} --accept-loss machine-check"))).shows(
        1,
        &[
            reason,
            "--accept-loss machine-checks\n",
            "no protection named `machine-check`",
        ],
    );
    let accepted = format!("{patch} --accept-loss machine-checks");
    (linux.sh(&format!("{accepted} --dry-run"))).shows(0, &["FTRACE: mine needs", "Would write"]);
    linux.is_untouched();

    linux.sh(&accepted).shows(0, &["make -C linux ARCH=arm64"]);
    assert_eq!(values(&linux.read("linux/.config"))["MINE"], "y");
    assert!(linux.read("linux/Kconfig").contains("mine/Kconfig"));
}

#[test]
#[ignore = "needs Linux's source"]
fn a_feature_that_would_be_dropped_changes_nothing() {
    let cases = [
        (
            "hive",
            "",
            "hive needs SURETY_HIVE, which this tree lacks on this architecture",
        ),
        (
            "./mine",
            "depends on !PREEMPT_VOLUNTARY",
            "excludes PREEMPT_VOLUNTARY; choose another",
        ),
        (
            "./mine",
            "depends on PAHOLE_VERSION > 9999",
            "MINE, which needs PAHOLE_VERSION>9999",
        ),
        ("./mine,jit", "depends on !BPF", "; but "),
        (
            "./mine,validation",
            "depends on !LIST_HARDENED",
            "; but validation needs LIST_HARDENED",
        ),
    ];
    in_parallel(&cases, |(features, entry, reason)| {
        let linux = Linux::new().with_feature("mine", entry);
        (linux.sh(&format!("lab patch linux --with {features} {DEBIAN}")))
            .shows(1, &[reason, "Nothing was changed"]);
        linux.is_untouched();
    });
}

#[test]
#[ignore = "needs Linux's source"]
fn a_protection_that_the_other_compiler_lacks_is_lost() {
    let linux = Linux::new().with_feature("mine", "depends on CC_IS_CLANG");
    linux.write(
        "more",
        "CONFIG_GCC_PLUGINS=y\nCONFIG_GCC_PLUGIN_STACKLEAK=y\n",
    );
    linux
        .sh("cat \"$SHARED/debian.x86_64\" more >config")
        .shows(0, &[]);
    let report = linux.patch(1, "--with ./mine --config config");
    assert_eq!(fields(&report["losses"], "name"), ["gcc-plugin-stackleak"]);
    assert_eq!(report["losses"][0]["changes"][0]["cause"], "build");
    let others = fields(&report["turned_off"], "option");
    assert!(
        others.contains(&"X86_X32_ABI") && !others.contains(&"CC_IS_GCC"),
        "{others:?}"
    );
}

#[test]
#[ignore = "needs Linux's source"]
fn a_fragment_for_clang_names_what_only_gcc_protects() {
    let linux = Linux::new().with_feature("mine", "depends on CC_IS_CLANG");
    let report = linux.patch(0, "--with ./mine");
    assert!(fields(&report["losses"], "name").contains(&"gcc-plugin-stackleak"));
}

#[test]
#[ignore = "needs Linux's source"]
fn a_config_in_a_built_tree_is_kept_and_every_form_of_it_reads_the_same() {
    let forms = [
        "cp \"$SHARED/debian.x86_64.xz\" linux/.config",
        "gzip <\"$SHARED/debian.x86_64\" >linux/.config",
        "(printf '\\357\\273\\277'; sed 's/$/\\r/' \"$SHARED/debian.x86_64\") >linux/.config",
    ];
    let plain = Linux::new();
    let report = plain.patch(
        0,
        "--with jit --config \"$SHARED/debian.x86_64\" -o resolved",
    );
    assert_eq!(report["written"], true);
    in_parallel(&forms, |form| {
        let linux = Linux::new();
        linux
            .sh(&format!(
                "{form}; cp linux/.config kept; mkdir -p linux/include/config"
            ))
            .shows(0, &[]);
        (linux.sh("lab patch linux --with jit --config linux/.config && cmp kept linux/.config"))
            .shows(0, &["KCONFIG_CONFIG=/", "/linux/.config.surety\n"]);
        assert!(
            linux.read("linux/.config.surety") == plain.read("resolved"),
            "{form}"
        );
    });
}

#[test]
#[ignore = "needs Linux's source"]
fn a_failed_write_leaves_no_config() {
    let linux = Linux::new().with_feature("mine", "");
    (linux.sh(&format!(
        "touch linux/mine; lab patch linux --with ./mine {DEBIAN}"
    )))
    .shows(2, &["linux/mine"]);
    linux.sh("rm linux/mine").shows(0, &[]);
    linux.is_untouched();
}

#[test]
fn bad_input_is_named_before_anything_is_written() {
    let header = |arch| format!("# Linux/{arch} 6.12.0 Kernel Configuration\nCONFIG_MMU=y\n");
    let whole = |arch| header(arch) + "CONFIG_DEBUG_KERNEL=y\n";
    let folder = Folder::with(&[
        ("linux/Kbuild", ""),
        ("linux/Kconfig", ""),
        ("linux/kernel/fork.c", ""),
        ("a/src/new.c", ""),
        ("short", &header("x86")),
        ("arm64", &whole("arm64")),
        ("riscv", &whole("riscv")),
        ("i386", &(whole("x86") + "CONFIG_X86_32=y\n")),
    ]);
    for (script, options, cause) in [
        (":", "", "cannot read x"),
        (": >x", "", "x is no kernel config"),
        ("cp /bin/sh x", "", "it is a binary"),
        ("cp short x", "", "x is cut short"),
        ("gzip <arm64 | head -c 40 >x", "", "x is damaged"),
        ("printf '\\3757zXZ\\0\\0' >x", "", "x is damaged"),
        (
            "head -c 5000000 /dev/zero | gzip >x",
            "",
            "larger than 4 MiB",
        ),
        ("(cat arm64; echo what) >x", "", "x:4: expected"),
        (
            "(cat arm64; echo CONFIG_KFENCE=Y) >x",
            "",
            "x:4: Kconfig cannot read",
        ),
        ("echo CONFIG_MMU=y >x", "", "give --arch"),
        ("cp riscv x", "", "x is for riscv"),
        (
            "printf 'CONFIG_MMU=y\\n# CONFIG_64BIT is not set\\n' >x",
            "",
            "x is for a 32-bit kernel",
        ),
        (
            "cp i386 x",
            "--arch x86_64",
            "x is for i386, not for x86_64",
        ),
        (
            "cp arm64 x",
            "--arch x86_64",
            "x is for aarch64, not for x86_64",
        ),
        (":", "-o x", "x exists already"),
        (":", "", "linux is not Linux 6.12"),
        (
            "touch linux/.config linux/.config.surety",
            "",
            ".config.surety exists already",
        ),
    ] {
        (folder.sh(&format!(
            "{script}; lab patch linux --with ./a --config x {options}"
        )))
        .shows(2, &[cause]);
        assert!(!folder.path().join("linux/new.c").exists());
    }
}

#[test]
fn a_fragment_for_another_release_still_names_what_it_turns_off() {
    let folder = Folder::with(&[
        ("linux/Kbuild", ""),
        ("linux/Kconfig", ""),
        ("linux/kernel/fork.c", ""),
        ("a/config", "# CONFIG_X86_KERNEL_IBT is not set\n"),
    ]);
    (folder.sh("lab patch linux --with ./a")).shows(0, &["#   ibt: ", "is not Linux 6.12"]);
}
