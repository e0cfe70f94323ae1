//! `surety kernel test`.

use std::fs;
use std::path::Path;

use crate::{Folder, sh};

#[test]
#[ignore = "boots a guest"]
fn passes_skips_and_failures_are_told_apart() {
    let folder = Folder::with(&[
        ("zz/tests/prepare.sh", "echo made >data"),
        (
            "zz/tests/good.sh",
            "grep -q made data; echo ok 1; echo 'ok 2 b # SKIP no b'",
        ),
        ("zz/tests/absent.c", "int main(void) { return 4; }"),
        ("zz/tests/wrong.sh", "echo not ok 1 sums"),
    ]);
    let lines = [
        "pass zz/good",
        "b # SKIP no b",
        "skip zz/absent",
        "fail zz/wrong",
    ];
    let run = folder.sh("suite --with ./zz zz/");
    run.shows(1, &lines);
    run.shows(1, &["1 passed, 1 skipped, 1 failed"]);
    (folder.sh("suite --with ./zz zz/absent")).shows(1, &["0 passed, 1 skipped"]);
}

/// A compiler cache can hand back the object that held an earlier one.
#[test]
#[ignore = "builds a kernel"]
fn the_image_carries_the_current_helper() {
    let image = sh("lab build $SURETY_TEST_KERNEL").stdout;
    let vmlinux = fs::read(Path::new(image.trim()).with_file_name("vmlinux")).unwrap();
    let helper = Path::new(env!("CARGO_BIN_EXE_surety")).with_file_name("../release/surety-helper");
    let helper = fs::read(helper).unwrap();
    assert!(vmlinux.windows(helper.len()).any(|it| it == helper));
}

#[test]
#[ignore = "builds a kernel"]
fn no_tests_is_a_failure() {
    let folder = Folder::with(&[("zz/README", "")]);
    folder
        .sh("suite --with ./zz")
        .shows(2, &["`zz` has no tests"]);
    (folder.sh("suite nothing")).shows(2, &["no test matches `nothing`", "base/network"]);
}

#[test]
#[ignore = "boots a guest"]
fn a_test_can_require_a_report() {
    let warn = "echo WARNING >/sys/kernel/debug/provoke-crash/DIRECT";
    let test = |report: &str, command: &str| format!("# The kernel reports: {report}\n{command}");
    let late = format!("{warn}; for n in $(seq 200); do echo line $n >/dev/kmsg; done");
    let folder = Folder::with(&[
        ("zz/tests/late.sh", &test("line 200", &late)),
        ("zz/tests/early.sh", &test("Linux version", warn)),
        ("zz/tests/right.sh", &test("lkdtm_WARNING", warn)),
        ("zz/tests/other.sh", &test("lkdtm_PANIC", warn)),
        ("zz/tests/silent.sh", &test("lkdtm_WARNING", "true")),
    ]);
    let lines = [
        "pass zz/right",
        "pass zz/late",
        "fail zz/early",
        "fail zz/other",
        "fail zz/silent",
    ];
    folder.sh("suite --with ./zz zz/").shows(1, &lines);
}
