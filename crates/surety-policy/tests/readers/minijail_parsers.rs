//! Which of Minijail's two parsers a policy is read as.

use surety_core::Abi::X86_64;
use surety_core::Action::{self, Allow, Errno, KillThread};
use surety_policy::{Diagnostic, Format, Options, Resolved};

use crate::support::*;

const RETURNS: &str = "read: arg0 == 0; return EBADF\n";
const TWICE: &str = "read: arg0 == 0\nread: 1\n";
const CONTINUED: &str = "# a \\\n# b \\\nread: 1\n";

/// Each with what `read` gets for 0 and for 1, from libminijail and from the compiler.
const DISPUTED: [(&str, [Action; 2], [Action; 2]); 3] = [
    (RETURNS, [Allow, Errno(9)], [Errno(9), KillThread]),
    (TWICE, [Allow, KillThread], [Allow, Allow]),
    (CONTINUED, [KillThread; 2], [Allow; 2]),
];

fn read_as(format: Option<Format>, text: impl Into<Vec<u8>>) -> Result<Resolved, Diagnostic> {
    let options = Options {
        format,
        ..on(&[X86_64])
    };
    try_read("p.policy", text, &options)
}

#[track_caller]
fn reads(format: Option<Format>, text: impl Into<Vec<u8>>) -> [Action; 2] {
    let resolved = read_as(format, text).unwrap_or_else(|error| panic!("{error}"));
    [0, 1].map(|first| verdict(&resolved, X86_64, "read", &[first]))
}

#[test]
fn where_nothing_shows_the_parser_the_format_must() {
    for (rule, library, compiler) in DISPUTED {
        assert_eq!(reads(Some(Format::Libminijail), rule), library);
        assert_eq!(reads(Some(Format::MinijailCompiler), rule), compiler);
        for both_read in [
            "",
            "write: return 1 # why",
            "@frequency ./absent",
            "dup:\t1 ",
        ] {
            for format in [None, Some(Format::Minijail)] {
                let error = read_as(format, format!("{rule}{both_read}")).unwrap_err();
                assert!(
                    error.cause().contains(", but Minijail's compiler "),
                    "{error}"
                );
            }
        }
    }
    assert_eq!(
        read_as(None, TWICE).unwrap_err().to_string(),
        "p.policy:2:7: libminijail keeps to the first line for `read`, at p.policy:1:1, \
         but Minijail's compiler applies this one too"
    );
}

#[test]
fn what_only_the_compiler_reads_shows_it() {
    for other in [
        "@default kill",
        "write: allow",
        "{write}: 1",
        "write[arch=arm]: 1",
        "write: 1 # why",
        "write: arg0 == 1 # why",
        "write: return 1# why",
        "write: arg0==1",
        "write: arg0 == 1 | 2",
        "write: arg0 == 1 || \\\n\targ0 == 2",
        "write: 1\r\n",
        "write: arg0 == 1\nwrite: arg0 == 2",
    ] {
        for (rule, _, compiler) in DISPUTED {
            assert_eq!(
                reads(None, format!("{rule}{other}")),
                compiler,
                "{rule}{other}"
            );
        }
    }
    let found = warnings(&read_as(None, format!("{RETURNS}write: 1 # why")).unwrap());
    let reason = "since libminijail does not read a comment after a rule (p.policy:2:8)";
    assert!(found[0].ends_with(reason), "{found:?}");
}

#[test]
fn what_only_libminijail_reads_shows_it() {
    for other in [
        &b"write: return"[..],
        b"write: return 1|2",
        b"write: arg0 == 1;",
        b"write: 1\nwrite: 1",
        b"write: 1\nwrite: return 1",
        b"mmap2: 1",
        b"# caf\xe9",
        b"# a \\\nlong comment",
    ] {
        for (rule, library, _) in DISPUTED {
            let text = [rule.as_bytes(), other].concat();
            assert_eq!(reads(None, text), library, "{rule}{}", other.escape_ascii());
        }
    }
}

#[test]
fn a_parser_that_is_named_says_what_it_does_not_read() {
    for (format, text, cause) in [
        (
            Format::Libminijail,
            "{read}: 1",
            "libminijail does not read braces",
        ),
        (
            Format::MinijailCompiler,
            "mmap2: 1",
            "x86_64 has no system call `mmap2`",
        ),
    ] {
        assert_starts(read_as(Some(format), text).unwrap_err().cause(), cause);
    }
    assert_eq!(
        warnings(&read_as(Some(Format::Libminijail), "read: 1 # why").unwrap()),
        ["p.policy:1:7: libminijail does not read a comment after a rule"]
    );
}

#[test]
fn a_call_that_the_abi_lacks_is_skipped_as_on_android() {
    let text = "read: 1\nmmap2: arg0 == UNKNOWN\ngetuid32: 1";
    assert_eq!(reads(None, text), [Allow; 2]);
    let found = warnings(&read_as(None, text).unwrap());
    assert_eq!(found.len(), 2);
    assert_starts(
        &found[0],
        "p.policy:2:1: skipped, as on Android: x86_64 has no",
    );
    assert!(read_as(None, "raed: 1").is_err());
    assert_eq!(
        reads(Some(Format::Libminijail), "raed: 1\nread: 1"),
        [Allow; 2]
    );
    let on_x86_64 = Options {
        machine: Some(X86_64),
        ..on(&[])
    };
    assert!(try_read("codec-arm.policy", text, &on_x86_64).is_err());
}
