//! SCPL with mistakes, odd encodings and includes.

use std::fs;
use std::path::Path;

use surety_core::{Abi, Action};
use surety_policy::{Diagnostic, Resolved, Source, read};

use crate::support::*;

#[test]
fn errors_give_the_place_the_cause_and_the_nearest_name() {
    for (line, expected) in [
        (
            "allow raed",
            "7: unknown system call `raed`; did you mean `read`?",
        ),
        (
            "alow read",
            "1: unknown statement `alow`; did you mean `allow`?",
        ),
        (
            "errno(EACCESS) read",
            "7: unknown constant `EACCESS`; did you mean `EACCES`?",
        ),
        (
            "errno(4096) read",
            "7: `errno` takes a value from 0 to 4095",
        ),
        (
            "errno read",
            "7: expected a value in brackets after `errno`",
        ),
        (
            "allow read write",
            "12: expected `,`, `if` or the end of the line, found `write`",
        ),
        (
            "allow read,",
            "12: expected a system call, found the end of the input",
        ),
        ("write", "1: `write` needs an action before it"),
        ("allow @io", "7: unknown set `@io`"),
        (
            "allow socket if famly == 1",
            "17: `socket` has no parameter `famly` on x86_64; did you mean `family`?",
        ),
        (
            "allow clone if flags == 1",
            "16: `clone` has no parameter `flags` on x86_64; did you mean `clone_flags`?",
        ),
        (
            "allow read, getpid if fd == 1",
            "23: `getpid` has no parameter `fd`",
        ),
        (
            "allow read if arg6 == 1",
            "15: `read` has no parameter `arg6`",
        ),
        (
            "allow read if fd = 1",
            "18: expected a comparison, found `=`; did you mean `==`?",
        ),
        (
            "allow read if fd == 1 && fd == 2",
            "23: expected the end of the line, found `&&`; did you mean `and`?",
        ),
        (
            "allow read if fd & 1",
            "15: `fd & 1` is a value, not a condition",
        ),
        (
            "allow read if 1 == 1",
            "15: `1 == 1` must compare an argument",
        ),
        (
            "allow read if 1 < fd < 3",
            "22: expected the end of the line",
        ),
        ("allow read if fd == 0644", "21: `0644` is ambiguous"),
        (
            "allow read if fd == 0x100000000",
            "21: `0x100000000` does not fit `fd`, which is 32 bits wide on x86_64",
        ),
        (
            "allow read if arg0 == 0x100000000",
            "23: `0x100000000` does not fit `arg0`, which is 32 bits wide on x86",
        ),
        (
            "allow read if arg0 == 18446744073709551616",
            "23: `18446744073709551616` does not fit in 64 bits",
        ),
        (
            "allow read if fd > -1",
            "20: `-1` does not fit `fd`, which is an unsigned 32-bit number",
        ),
        ("allow read if fd in 5..1", "21: this range is empty"),
        (
            "allow mmap if flags == MAP_32BIT",
            "24: `MAP_32BIT` has no value on aarch64",
        ),
        (
            "arch amd64",
            "6: unknown ABI `amd64`; did you mean `x86_64`?",
        ),
        ("const fd = 1", "7: a constant's name starts with a capital"),
        (
            "default trap",
            "1: `default` was already given at p.scpl:1:1",
        ),
        ("allow \u{1b}[2J", "7: unexpected character `\\u{1b}`"),
    ] {
        assert_starts(
            &refusal("p.scpl", format!("default allow\n{line}\n")),
            &format!("p.scpl:2:{expected}"),
        );
    }
    assert_starts(
        &refusal("p.scpl", "allow read"),
        "p.scpl:1:1: the policy has no default action",
    );
}

#[test]
fn bytes_that_are_not_utf8_matter_only_outside_comments() {
    assert!(try_read("p.scpl", b"default allow\n# caf\xe9", &on(&[])).is_ok());
    let error = refusal("p.scpl", b"default allow\ntrap caf\xe9");
    assert_starts(&error, "p.scpl:2:6: ");
    assert!(error.contains("not UTF-8 text"), "{error}");
}

#[test]
fn tests_that_cannot_work_are_warned_about_once() {
    let text = "default allow\ntrap read if fd < 0\ntrap read if fd & 1 == 2";
    let warnings = warnings(&good("p", text, &on(&Abi::ALL)));
    assert_eq!(warnings.len(), 2);
    assert_starts(&warnings[0], "p:2:19: `fd` is unsigned");
    assert_starts(&warnings[1], "p:3:24: this value has bits outside the mask");
}

#[test]
fn layout_does_not_change_the_policy() {
    let clean = "default trap\nallow read, write if fd == 1 or fd == 2\nlog close\n";
    let expected = good("p", clean, &on(&Abi::ALL)).policy;
    for variant in [
        format!("\u{feff}{clean}"),
        clean.replace('\n', "\r\n"),
        clean.replace('\n', " # note\r"),
        clean.replace(' ', "\t"),
        clean.replace(' ', "\u{a0}"),
        clean
            .replace(" if", " # note: {\n  if")
            .replace(", ", ",\n")
            .replace(" or", "\nor"),
        clean.trim_end().to_owned(),
    ] {
        assert_eq!(
            good("p", &variant, &on(&Abi::ALL)).policy,
            expected,
            "{variant:?}"
        );
    }
}

#[test]
fn no_cut_or_splice_of_a_policy_panics_or_loses_its_place() {
    let text = include_str!("../../../../examples/daemon.scpl");
    for at in (0..text.len()).step_by(3) {
        for splice in ["", "é", "(", "\"", "..", "\n", "@", "~"] {
            for mutant in [
                format!("{}{splice}", &text[..at]),
                format!("{}{splice}{}", &text[..at], &text[at + 1..]),
            ] {
                if let Err(error) = try_read("p.scpl", mutant.as_str(), &on(&[Abi::X86])) {
                    assert!(error.location().unwrap().line <= mutant.lines().count() + 1);
                }
            }
        }
    }
}

/// Writes the files into a fresh folder and reads the first. Errors name files without the folder.
pub fn read_tree(files: &[(impl AsRef<Path>, impl AsRef<[u8]>)]) -> Result<Resolved, String> {
    let folder = tempfile::tempdir().unwrap();
    for (name, content) in files {
        let path = folder.path().join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, content).unwrap();
    }
    let source = Source::from_path(folder.path().join(&files[0].0)).unwrap();
    let relative = |error: Diagnostic| {
        error
            .to_string()
            .replace(&format!("{}/", folder.path().display()), "")
    };
    read(&source, &on(&[Abi::X86_64])).map_err(relative)
}

#[test]
fn includes_are_relative_to_their_file_and_read_once() {
    let resolved = read_tree(&[
        ("main", "default trap\nlog write\ninclude \"lib/a\"\ninclude \"lib/../lib/b\"\nallow close if fd == ONE"),
        ("lib/a", "include \"b\"\nallow @io"),
        ("lib/b", "set @io = read, write\nconst ONE = 1"),
    ])
    .unwrap();
    assert_eq!(
        ["read", "write", "close"].map(|call| verdict(&resolved, Abi::X86_64, call, &[1])),
        [Action::Allow, Action::Log, Action::Allow]
    );
    assert!(
        resolved.origins[0][1]
            .location
            .to_string()
            .ends_with("lib/a:2:1")
    );
}

#[test]
fn a_cycle_or_a_missing_file_names_the_chain() {
    let cycle = read_tree(&[("a", "include \"b\""), ("b", "\ninclude \"a\"")]);
    assert_eq!(cycle.unwrap_err(), "b:2:9: include cycle: a -> b -> a");
    let missing = read_tree(&[("a", "include \"b\""), ("b", "include \"c\"")]).unwrap_err();
    assert_starts(
        &missing,
        "b:1:9: cannot read the included file: No such file",
    );
    assert!(missing.ends_with("a -> b -> c"), "{missing}");
    let folder = read_tree(&[("a", "include \"lib\""), ("lib/b", "")]);
    assert_eq!(
        folder.unwrap_err(),
        "a:1:9: only a regular file can be included: a -> lib"
    );
}
