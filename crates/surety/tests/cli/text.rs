//! Filters as text: tcpdump's two forms, and base64.

use crate::Folder;

#[test]
fn every_spelling_reads_the_same() {
    for text in [
        "2\n32 0 0 4\n6 0 0 2147418112\n",
        "2,32 0 0 4,6 0 0 2147418112,",
        "\u{feff}2\r\n32 0 0 4\r\n6 0 0 2147418112",
        "\n  2 \n\n\t32\t0  0 4 ,\n6 0 0 2147418112\n\n",
        "# made by hand\n2\n32 0 0 4 # arch\n6 0 0 2147418112\n",
        "{ 0x20, 0, 0, 0x00000004 },\n{ 0x6, 0, 0, 0x7fff0000 },\n",
        "{ 0x20,  0,  0, 0000000004 },\r\n{ 0x06,  0,  0, 017777600000 }",
        "{32,0,0,4},{6,0,0,2147418112}",
        "IAAAAAQAAAAGAAAAAAD/fw==\n",
        "IAAAAAQAAAAG\r\nAAAAAAD/fw==",
    ] {
        let folder = Folder::new().with("f.txt", text);
        let listing = folder.sh("surety disasm f.txt").success();
        assert!(
            listing.contains("ld [4]") && listing.lines().count() == 2,
            "{text:?}"
        );
        assert!(
            folder
                .sh("surety eval - read <f.txt")
                .success()
                .starts_with("allow")
        );
    }
}

#[test]
fn faulty_text_is_trouble() {
    for (text, complaint) in [
        (&b"3\n32 0 0 4\n6 0 0 0\n"[..], "truncated: the count is 3"),
        (b"1\n32 0 0 4\n6 0 0 0\n", "longer than its count"),
        (b"99999999999999\n", "truncated"),
        (
            b"2\n32 0 0 4\n6 0",
            "line 3, instruction 1: expected `code jt jf k`",
        ),
        (
            b"1\n21 256 0 0\n",
            "jt must be a decimal number from 0 to 255",
        ),
        (b"1\n6 0 0 -1\n", "k must be"),
        (b"6 0 0 0\n", "line 1: expected the number of instructions"),
        (b"(000) ret      #262144\n", "tcpdump -ddd"),
        (b"{ 0x6, 0, 0, 0x0 },\n{ 0x6, 0,", "line 2, instruction 1"),
        (
            b"{ 0x6, 0x100, 0, 0 },",
            "jt must be a number from 0 to 255",
        ),
        (b"IAAAAAQAAAAGAAAAAAD/f", "invalid base64"),
        (b"IAAAAAQAAAAGAAAA\n", "instruction 1 has only 4"),
        (b"1\0\n\x006\0", "UTF-16 text without a byte order mark"),
    ] {
        Folder::new()
            .with("f", text)
            .sh("surety check f")
            .fails(2, &[complaint]);
    }
}

#[test]
fn whole_instructions_that_linux_rejects_are_a_no() {
    for (text, rule) in [("0\n", "empty"), ("1\n65535 0 0 0\n", "unknown-opcode")] {
        let report = Folder::new()
            .with("f", text)
            .sh("surety check f --json")
            .json(1);
        assert_eq!(report["rule"], rule);
    }
}
