//! Each stated limit refuses what passes it, by name.

use surety_core::Abi;
use surety_policy::{Source, limits};

use crate::scpl_input::read_tree;
use crate::support::*;

#[track_caller]
fn assert_refused(name: &str, text: String, limit: &str) {
    let error = refusal(name, text);
    assert!(error.contains(&format!("the limit of {limit}")), "{error}");
}

#[test]
fn size_is_bounded_even_for_an_endless_stream() {
    let source = Source::from_reader("-", std::io::repeat(b' ')).unwrap();
    assert_eq!(
        refusal("-", source.bytes),
        "-: larger than the limit of 4 MiB"
    );
    let half = " ".repeat(limits::SOURCE_BYTES / 2 + 1);
    let files = [
        ("a", "include \"b\"\ninclude \"c\""),
        ("b", &half),
        ("c", &half),
    ];
    assert!(
        read_tree(&files)
            .unwrap_err()
            .contains("the limit of 4 MiB")
    );
}

#[test]
fn nesting_is_bounded() {
    let nested = |depth| {
        format!(
            "default allow\ntrap read if {}fd in 1..2{}",
            "(fd == 0 or fd == 1 and ".repeat(depth),
            ")".repeat(depth)
        )
    };
    assert_eq!(
        good("p", &nested(limits::NESTING), &on(&[Abi::Arm]))
            .policy
            .sections[0]
            .rules
            .len(),
        1
    );
    assert_refused("p", nested(limits::NESTING + 1), "100 levels");
    for opener in ["(", "not ", "~"] {
        assert_refused(
            "p",
            format!("trap read if {}", opener.repeat(100_000)),
            "100 levels",
        );
    }
    assert_refused("p.json", "[".repeat(100_000), "100 levels");
    assert_refused("p.yaml", "- ".repeat(100_000), "100 levels");
}

#[test]
fn includes_are_bounded() {
    let chain: Vec<_> = (0..40)
        .map(|index| (index.to_string(), format!("include \"{}\"", index + 1)))
        .collect();
    assert!(
        read_tree(&chain)
            .unwrap_err()
            .contains("the limit of 32 files")
    );
    let many = "include \"b\"\n".repeat(limits::INCLUDES + 1);
    assert!(
        read_tree(&[("a", many.as_str()), ("b", "")])
            .unwrap_err()
            .contains("the limit of 1024 includes")
    );
}

#[test]
fn expansion_is_bounded() {
    let doubling = |line: fn(usize, usize) -> String| {
        (1..64)
            .map(|index| line(index, index - 1))
            .collect::<String>()
    };
    assert_refused(
        "p",
        "const S0 = {1}\n".to_owned()
            + &doubling(|new, old| format!("const S{new} = {{S{old}, S{old}}}\n")),
        "250000",
    );
    assert_refused(
        "p.yaml",
        "a0: &a0 x\n".to_owned()
            + &doubling(|new, old| format!("a{new}: &a{new} [*a{old}, *a{old}]\n")),
        "250000",
    );
    assert_refused(
        "p.yaml",
        format!("[[{}]]", "a: b,".repeat(limits::ITEMS)),
        "250000 brackets",
    );
    assert_refused(
        "p.json",
        format!("[{}0]", "0,".repeat(limits::ITEMS)),
        "250000",
    );
}

#[test]
fn the_resolved_policy_is_bounded() {
    assert_refused(
        "p",
        "default trap\n".to_owned() + &"allow read, write, close\n".repeat(4000),
        "65536 named calls",
    );
    assert_refused(
        "p",
        format!(
            "default trap\nallow read if fd in {{{}}}",
            "1,".repeat(6000)
        ),
        "32768 comparisons",
    );
}

#[test]
fn warnings_are_bounded() {
    let text = format!(
        "defaultAction: SCMP_ACT_LOG\nsyscalls: [{{action: SCMP_ACT_TRAP, names: [{}]}}]",
        "xyzzy,".repeat(60)
    );
    let warnings = warnings(&good("p.yaml", &text, &on(&[])));
    assert_eq!(
        warnings[limits::WARNINGS..],
        ["10 more warnings are not shown"]
    );
}
