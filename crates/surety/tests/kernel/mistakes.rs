//! Requests that cannot be met.

use crate::{Folder, sh};

#[test]
fn an_unknown_feature_or_architecture_is_named() {
    sh("lab build --with jet").shows(2, &["no feature `jet`"]);
    sh("lab run --with jet").shows(125, &["no feature `jet`"]);
    sh("lab build --arch mips").shows(2, &["x86_64, aarch64 and i386"]);
}

#[test]
fn missing_tools_are_named_with_their_packages() {
    sh("PATH=/absent; lab build").shows(2, &["ld.lld-22", "apt-get install clang-22 lld-22"]);
}

#[test]
fn a_file_that_is_no_fragment_is_refused() {
    let folder = Folder::with(&[("notes", "KASAN on\n")]);
    folder.sh("lab build --config notes").shows(2, &["notes:1"]);
}

#[test]
#[ignore = "configures a kernel"]
fn an_option_that_does_not_stick_is_named() {
    let folder = Folder::with(&[("typo", "CONFIG_KASSAN=y\n")]);
    (folder.sh("lab build $SURETY_TEST_KERNEL --config typo"))
        .shows(2, &["CONFIG_KASSAN=y became n"]);
}
