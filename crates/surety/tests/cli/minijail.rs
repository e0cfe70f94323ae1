//! The files that a Minijail policy needs.

use crate::Folder;

#[test]
fn options_name_the_includes_and_the_constants() {
    let constants = r#"{"arch_name": "x86_64", "constants": {"MINE": 7}, "syscalls": {}}"#;
    let folder = Folder::new()
        .with("a.policy", "@include /etc/nowhere/b.policy")
        .with("b.policy", "read: arg0 == MINE")
        .with("c.json", constants);
    (folder.sh("surety eval a.policy read 7")).fails(2, &["--include-folder"]);
    (folder.sh("surety eval a.policy -I . read 7")).fails(2, &["unknown constant `MINE`"]);
    assert_eq!(
        (folder.sh("surety eval a.policy -I . --constants c.json read 7")).success(),
        "allow\n./b.policy:1: read: arg0 == MINE\n"
    );
}

#[test]
fn a_call_belongs_to_the_abi_that_the_constants_are_for() {
    let constants = r#"{"arch_name": "arm64", "constants": {}, "syscalls": {}}"#;
    let folder = Folder::new()
        .with("a.policy", "read: 1")
        .with("constants.json", constants);
    let report = folder.sh("surety eval a.policy read --json").json(0);
    assert_eq!(report["action"], "allow");
    assert_eq!(report["call"]["number"], 63);
}

#[test]
fn from_chooses_the_parser_where_they_disagree() {
    let folder = Folder::new().with("a.policy", "ioctl: arg1 == TCGETS\nioctl: 1\n");
    let eval = |options: &str| folder.sh(&format!("surety eval a.policy {options} ioctl 0 1"));
    eval("").fails(2, &["a.policy:2:8", "libminijail", "minijail-compiler"]);
    assert!((eval("--from libminijail 2>/dev/null").success()).starts_with("kill_thread\n"));
    assert!((eval("--from minijail-compiler").success()).starts_with("allow\n"));
}
