//! `check` and `disasm` on INET_DIAG bytecode.

use serde_json::json;

use crate::Folder;

/// `sport >= :80 and dst 10.0.0.0/8`
pub const EXAMPLE: [u8; 24] = [
    2, 8, 28, 0, 0, 0, 80, 0, 8, 16, 20, 0, 2, 8, 0, 0, 255, 255, 255, 255, 10, 0, 0, 0,
];

/// The same, for a big-endian kernel.
pub const BIG_ENDIAN_EXAMPLE: [u8; 24] = [
    2, 8, 0, 28, 0, 0, 0, 80, 8, 16, 0, 20, 2, 8, 0, 0, 255, 255, 255, 255, 10, 0, 0, 0,
];

#[test]
fn bytecode_is_listed_from_bytes_or_text() {
    let text = "6,2 8 28,0 0 80,8 16 20,2 8 0,255 255 65535,10 0 0";
    let folder = Folder::new().with("raw", EXAMPLE).with("text", text);
    for name in ["raw", "text"] {
        assert_eq!(
            folder
                .sh(&format!("surety disasm {name} --kind inet-diag"))
                .success(),
            "l0:     sport >= 80, l8, reject\nl8:     dst 10.0.0.0/8:*, accept, reject\n"
        );
        assert_eq!(
            folder
                .sh(&format!("surety check {name} --kind inet-diag --json"))
                .json(0),
            json!({ "accepted": true, "kind": "inet-diag", "length": 2 })
        );
    }
}

#[test]
fn a_rejection_names_the_operation_and_the_rule() {
    let check = |bytes: &[u8], flags: &str| {
        let script = format!("surety check f --kind inet-diag {flags}");
        Folder::new().with("f", bytes).sh(&script)
    };
    let mark = [10, 12, 16, 0, 1, 0, 0, 0, 3, 0, 0, 0];
    check(&mark, "").success();
    for (bytes, rule, position, instruction) in [
        (&[][..], "empty", 0, json!(null)),
        (
            &[0, 4, 0, 0, 99, 4, 4, 0],
            "unknown-operation",
            4,
            json!("{ 99, 4, 4 }"),
        ),
        (&[2, 8, 8, 0], "missing-arguments", 0, json!("{ 2, 8, 8 }")),
        (&[1, 4, 0, 0], "invalid-offset", 0, json!("jmp l0")),
        (
            &mark,
            "needs-net-admin",
            0,
            json!("fwmark == 0x1/0x3, accept, reject"),
        ),
    ] {
        let report = check(bytes, "--unprivileged --json").json(1);
        let found = [&report["rule"], &report["position"], &report["instruction"]];
        assert_eq!(found, [&json!(rule), &json!(position), &instruction]);
    }
    check(&EXAMPLE[..23], "").fails(2, &["truncated"]);
}
