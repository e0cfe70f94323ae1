//! The small program. The guest tests in `kernel/jit` cover the device.

use std::path::Path;
use std::process::Command;

fn complaint(arguments: &[&str]) -> String {
    let mut helper = Command::new(env!("CARGO_BIN_EXE_surety-helper"));
    let output = helper.args(arguments).output().unwrap();
    assert_eq!(output.status.code(), Some(2));
    String::from_utf8(output.stderr).unwrap()
}

#[test]
fn misuse_is_trouble() {
    assert!(complaint(&["--now"]).contains("usage:"));
}

#[test]
fn its_notices_name_each_crate_in_it() {
    let notices = include_str!("../../../packaging/copyright.helper");
    let tree = Command::new(env!("CARGO"))
        .args(["tree", "--locked", "--package=surety-helper"])
        .args(["--edges=normal,no-proc-macro", "--prefix=none"])
        .output()
        .unwrap();
    let tree = String::from_utf8(tree.stdout).unwrap();
    let names = tree.lines().filter_map(|line| line.split(' ').next());
    let foreign = Vec::from_iter(names.filter(|name| !name.starts_with("surety")));
    assert!(!foreign.is_empty());
    for name in foreign {
        assert!(notices.contains(&format!("{name}, copyright")), "{name}");
    }
}

#[test]
fn without_the_device_it_names_the_kernel_that_it_needs() {
    match Path::new("/dev/surety_jit").exists() {
        true => eprintln!("skipped: this kernel has the JIT"),
        false => assert!(complaint(&[]).contains("--with jit")),
    }
}
