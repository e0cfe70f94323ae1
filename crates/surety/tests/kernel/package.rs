//! What `surety kernel package` finds out before the long build. `make test-package` does the rest.

use crate::{Folder, sh};

const KEYS: &str = "for name in one other; do
    openssl req -new -x509 -newkey rsa:2048 -nodes -subj /CN=$name -keyout $name.key -out $name.pem
done 2>/dev/null";

#[test]
fn a_source_of_another_version_is_named() {
    let folder = Folder::with(&[
        ("linux/Makefile", "VERSION = 6\nPATCHLEVEL = 1\n"),
        ("linux/Kbuild", ""),
        ("linux/Kconfig", ""),
        ("linux/kernel/Makefile", ""),
        ("config", "CONFIG_X86_64=y\n"),
    ]);
    let package = "lab package --with jit --config config --source";
    (folder.sh(&format!("{package} linux"))).shows(2, &["linux is not Linux 6.12"]);
    (folder.sh(&format!("{package} ."))).shows(2, &["not a Linux source tree"]);
}

#[test]
fn a_list_that_names_no_modules_is_refused() {
    for (list, cause) in [
        ("# none\n", "list names no module"),
        ("ext4\next4 vfat\n", "list:2: this is no module's name"),
        (
            "kernel/fs/ext4/ext4.ko\n",
            "list:1: this is no module's name",
        ),
    ] {
        let folder = Folder::with(&[("list", list)]);
        (folder.sh("lab package --with jit --modules list")).shows(2, &[cause]);
    }
}

#[test]
#[ignore = "needs the lab's tools"]
fn every_missing_tool_is_named_at_once() {
    let script = r#"mkdir bin; ln -s /usr/bin/* bin; rm bin/pahole bin/rsync bin/dh_builddeb
        PATH=$PWD/bin lab package --with validation"#;
    sh(script).shows(2, &["apt-get install debhelper rsync pahole"]);
}

#[test]
#[ignore = "needs the lab's tools"]
fn a_key_must_be_the_certificates() {
    let folder = Folder::with(&[]);
    folder.sh(KEYS).shows(0, &[]);
    for (key, certificate, cause) in [
        (
            "one.key",
            "other.pem",
            "other.pem is not the certificate of one.key",
        ),
        ("one.pem", "one.pem", "one.pem is no private key"),
        ("one.key", "one.key", "one.key is no certificate"),
        ("none", "one.pem", "none: No such file"),
    ] {
        let script = format!("lab package --with jit --key {key} --certificate {certificate}");
        folder.sh(&script).shows(2, &[cause]);
    }
}

#[test]
#[ignore = "needs the kernel's source"]
fn a_config_that_cannot_hold_a_feature_builds_nothing() {
    sh("lab package --with hive --arch x86_64").shows(1, &["a feature would be dropped"]);
    sh("lab package --with cfi --arch x86_64")
        .shows(1, &["Nothing was built", "Not accepted: bpf-lsm"]);
    let foreign =
        "CONFIG_X86_64=y\nCONFIG_KEYS=y\nCONFIG_CRYPTO=y\nCONFIG_MODULES=y\nCONFIG_MODULE_SIG=y
        CONFIG_SYSTEM_TRUSTED_KEYS=\"debian/certs.pem\"\n";
    (Folder::with(&[("config", foreign)]).sh("lab package --with validation --config config"))
        .shows(2, &["CONFIG_SYSTEM_TRUSTED_KEYS names debian/certs.pem"]);
}

#[test]
#[ignore = "needs the kernel's source"]
fn debians_config_loses_nothing_and_is_trimmed_to_a_list() {
    let list = "\u{feff}Module  Size  Used by\r\next4  1  2 a,b\r\nvirtio-blk # disk\r\nnvidia\r\n";
    let folder = Folder::with(&[("list", list)]);
    for (features, arch) in [("jit,probes", "x86_64"), ("hive", "aarch64")] {
        let script = format!(
            "lab package --with {features} --arch {arch} --modules list --dry-run --json |
            jq -c '[.turned_off, .losses, .missing_modules]'"
        );
        folder.sh(&script).shows(0, &[r#"[[],[],["nvidia"]]"#]);
    }
}

#[test]
#[ignore = "boots a guest"]
fn too_little_disk_is_found_first() {
    let script = r#"cache=${XDG_CACHE_HOME:-$HOME/.cache}/surety/kernel
        lab package --with validation --dry-run >/dev/null 2>&1
        run --env CACHE="$cache" -- sh -ec 'mkdir -p /run/surety/kernel
            for folder in digests kconfig packages sources; do ln -s $CACHE/$folder /run/surety/kernel; done
            mount -o remount,size=100m /run
            XDG_CACHE_HOME=/run surety kernel package --with validation'"#;
    sh(script).shows(2, &["too little disk", "MiB free"]);
}
