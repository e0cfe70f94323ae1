//! What Minijail's statements mean.

use surety_core::Abi::{self, Aarch64, Arm, X86_64};
use surety_core::Action::{self, Allow, Errno, KillProcess, KillThread, Log, Notify, Trace, Trap};
use surety_policy::{Format, Resolved, Source};

use crate::corpus::corpus;
use crate::support::*;

fn policy(text: &str) -> Resolved {
    good("p.policy", text, &on(&[X86_64]))
}

fn reads<const N: usize>(resolved: &Resolved, firsts: [u64; N]) -> [Action; N] {
    firsts.map(|first| verdict(resolved, X86_64, "read", &[first]))
}

fn holds(abi: Abi, condition: &str, arguments: &[u64]) -> bool {
    let resolved = good(
        "p.policy",
        &format!("read: {condition}"),
        &literally(&[abi]),
    );
    verdict(&resolved, abi, "read", arguments) == Allow
}

#[test]
fn conditions() {
    for (condition, yes, no) in [
        ("arg0 == 010", 8, 10),
        ("arg0 == 0X10", 16, 1 << 32 | 16),
        ("arg0 != 0", 1 << 32, 0),
        ("arg0 < 5", 4, 5),
        ("arg0 <= 5", 5, u64::MAX),
        ("arg0 > 5", 6, 5),
        ("arg0 >= 5", 5, 4),
        ("arg0 & 6", 2, 9),
        ("arg0 in 6", 0, 7),
        ("arg0 in PROT_READ|PROT_WRITE", 3, 1 << 32),
        ("arg0 in ~PROT_EXEC", 1 << 40 | 3, 4),
        ("arg0 in ~(1 | 2)|1", 5, 2),
        ("arg0 == AT_FDCWD", -100i64 as u64, 0xffff_ff9c),
        ("arg0==-1", u64::MAX, 1),
        ("arg0 == 1 && arg1 == 1 || arg0 == 2 && arg1 == 0", 2, 1),
    ] {
        let found = [yes, no].map(|first| holds(X86_64, condition, &[first]));
        assert_eq!(found, [true, false], "{condition}");
    }
}

#[test]
fn values_have_32_bits_on_arm() {
    assert!(holds(Arm, "arg0 == AT_FDCWD", &[0xffff_ff9c]));
    assert!(holds(Arm, "arg5 == ~1", &[0, 0, 0, 0, 0, 0xffff_fffe]));
    let error = try_read("p.policy", "read: arg0 == 0x100000000", &on(&[Arm])).unwrap_err();
    assert_eq!(error.cause(), "`0x100000000` does not fit in 32 bits");
}

#[test]
fn actions_and_defaults() {
    for (written, action) in [
        ("1", Allow),
        ("allow", Allow),
        ("log", Log),
        ("trace", Trace(0)),
        ("user-notify", Notify),
        ("trap", Trap(0)),
        ("kill", KillThread),
        ("kill-thread", KillThread),
        ("kill-process", KillProcess),
        ("return ENOENT", Errno(2)),
        ("return 0", Errno(0)),
    ] {
        assert_eq!(reads(&policy(&format!("read: {written}")), [0]), [action]);
    }
    let plain = policy("kill: 1").policy;
    assert_eq!([plain.default, plain.foreign], [KillThread; 2]);
    let trapping = policy("@default kill\nread: arg0 == 1\n@default trap");
    assert_eq!(reads(&trapping, [0, 1]), [Trap(0), Allow]);
    assert_eq!(trapping.policy.foreign, KillThread);
}

#[test]
fn a_placeholder_kills_and_says_so() {
    assert_eq!(
        warnings(&policy("# To be filled in.\n")),
        ["p.policy:1:1: the policy has no rule, so every call gets kill_thread"]
    );
    assert!(try_read("p.policy", "", &on(&[X86_64])).is_err());
}

#[test]
fn several_rules_for_a_call_apply_in_order() {
    let resolved = policy(
        "{read, write}: {arg0 == 1; trap, arg0 < 3}\nread: arg0 < 5; log\nread: return EBADF",
    );
    assert_eq!(
        reads(&resolved, [1, 2, 4, 5]),
        [Trap(0), Allow, Log, Errno(9)]
    );
    assert_eq!(verdict(&resolved, X86_64, "write", &[4]), KillThread);
    assert_eq!(
        warnings(&policy("read: allow\nread: 1")),
        ["p.policy:2:7: `read` never gets here: p.policy:1:1 has already given it allow"]
    );
}

#[test]
fn return_after_a_condition_is_plain_in_braces_and_in_a_denylist() {
    let braced = policy("read: {arg0 == 0; return EBADF}");
    assert_eq!(reads(&braced, [0, 1]), [Errno(9), KillThread]);
    assert_eq!(warnings(&braced), [""; 0]);
    let denylist = policy("@denylist\nread: arg0 == 0; return EBADF");
    assert_eq!(reads(&denylist, [0, 1]), [Errno(9), Allow]);
    assert_eq!(denylist.policy.foreign, EPERM);
}

#[test]
fn unknown_architectures_and_keys_are_skipped() {
    let resolved = policy("{mmap[arch=x86_64], read[arch=armv7,arm]}: 1\nwrite[arhc=arm]: 1");
    assert_eq!(
        ["mmap", "read", "write"].map(|call| verdict(&resolved, X86_64, call, &[])),
        [Allow, KillThread, Allow]
    );
    let found = warnings(&resolved);
    assert_starts(
        &found[0],
        "p.policy:1:31: ignored, as in Minijail: unknown architecture `armv7`",
    );
    assert_starts(
        &found[1],
        "p.policy:2:7: ignored, as in Minijail: unknown key `arhc`",
    );
    assert_eq!(resolved.declared.natives, [X86_64, Arm]);
}

#[test]
fn minijails_own_constants() {
    for (abi, name, value) in [
        (X86_64, "FDGETFDCSTAT", 0x8028_0215),
        (Arm, "FDGETFDCSTAT", 0x8020_0215),
        (Aarch64, "SA_RESTART", 0x1000_0000),
        (X86_64, "F_SETLK", 6),
        (Arm, "F_SETLK", 13),
    ] {
        assert!(
            holds(abi, &format!("arg0 == {name}"), &[value]),
            "{name} on {abi}"
        );
    }
}

#[test]
fn every_constant_in_crosvms_tables_is_known() {
    let Some(corpus) = corpus() else { return };
    for abi in [X86_64, Aarch64] {
        let path = corpus.join(format!("minijail/{abi}/constants.json"));
        let json = std::fs::read_to_string(path).unwrap();
        let entries = json.lines().filter_map(|line| {
            let (name, value) = line.trim_matches([' ', '"', ',']).split_once("\": ")?;
            Some((name, value)).filter(|_| name.starts_with(char::is_uppercase))
        });
        let (named, numbered): (Vec<_>, Vec<_>) = entries.unzip();
        assert!(named.len() > 1900);
        let [named, numbered] = [named, numbered].map(|values| {
            let text = format!("read: arg0 == {}", values.join(" || arg0 == "));
            good("p.policy", &text, &on(&[abi])).policy
        });
        assert!(named == numbered, "{abi}");
    }
}

#[test]
fn calls_by_architecture_and_number() {
    let text =
        "{open[arch=x86_64,arm,mips], openat[arch=arm64]}: 1\nARM_set_tls[arch=arm]: 1\n999: 1";
    let resolved = good("p.policy", text, &on(&[X86_64, Aarch64, Arm]));
    assert_eq!(warnings(&resolved), [""; 0]);
    assert_eq!(
        [X86_64, Aarch64].map(|abi| verdict(&resolved, abi, "openat", &[])),
        [KillThread, Allow]
    );
    assert_eq!(verdict(&resolved, Arm, "set_tls", &[]), Allow);
    assert_eq!(verdict_by_number(&resolved, Arm, 999, &[]), Allow);
}

#[test]
fn lines_as_people_save_them() {
    let text =
        "\u{feff}# a \\\n# b \\\n\n\tread :arg0 == 1 || \\ \n # c \\\n  arg0 == 2 # d\nwrite: 1";
    for line_break in ["\n", "\r\n", "\r"] {
        let resolved = policy(&text.replace('\n', line_break));
        assert_eq!(reads(&resolved, [1, 2, 3]), [Allow, Allow, KillThread]);
        assert_eq!(verdict(&resolved, X86_64, "write", &[]), Allow);
    }
    let continued = policy("\nread: arg0 == 1 || \\\n   arg0 == 2 # two");
    let origin = &continued.origins[0][0];
    assert_eq!(
        (origin.location.line, &*origin.text),
        (2, "read: arg0 == 1 || arg0 == 2")
    );
}

#[test]
fn mistakes_are_named() {
    let nested = format!("read: arg0 == {}", "(~".repeat(100_000));
    let long = "read: 1\n".repeat(200_000);
    for (text, error) in [
        ("raed: 1", "1:1: unknown system call `raed`; did you mean"),
        ("mmap2: allow", "1:1: x86_64 has no system call `mmap2`"),
        ("read: 0", "1:7: the only number that is an action is 1"),
        ("read: alow", "1:7: unknown action `alow`; did you mean"),
        ("read:", "1:6: expected an action, found the end of"),
        ("read: 1 1", "1:9: expected the end of the line, found `1`"),
        ("read: 1\nwrite 1", "2:7: expected `:`, found `1`"),
        ("read: arg6 == 1", "1:7: expected an argument from"),
        ("read: arg0 = 1", "1:12: expected a comparison, `&` or"),
        ("read: arg0 == 08", "1:15: `08` is not a number"),
        (
            "read: arg0 == O_RDONYL",
            "1:15: unknown constant `O_RDONYL`",
        ),
        (
            "read: arg0 == 1 ||\narg0 == 2",
            "1:19: expected an argument",
        ),
        ("read: arg0 == 1 \\ || 1", "1:17: nothing may follow `\\`"),
        ("read: arg0 == é", "1:15: unexpected character `é`"),
        ("read: return -1", "1:14: an error number lies from 0"),
        ("read: 1\nread: trap", "2:7: `read` never gets here"),
        ("read[arch=arm;arch=x86]: 1", "1:1: `arch` is given twice"),
        ("io@libc: 1", "1:1: unknown group `io@libc`"),
        ("@default allow", "1:1: Minijail takes no default that"),
        ("@denylist\nread: 1", "2:7: every rule of a `@denylist`"),
        ("@denylist\n@default trap", "1:1: a `@denylist` allows by"),
        ("read: 1\n@inclde ./x", "2:1: unknown directive `@inclde`"),
        ("@include", "1:9: expected a path"),
        (&nested, "1:116: nested deeper than the limit"),
        (&long, "125001:1: the policy passes the limit of 250000"),
    ] {
        let found = try_read("p.policy", text, &on(&[X86_64])).unwrap_err();
        assert_starts(&found.to_string(), &format!("p.policy:{error}"));
    }
}

#[test]
fn the_content_tells_it_from_other_formats() {
    for (name, text, format) in [
        ("<stdin>", "# c\nread: 1", Format::Minijail),
        ("<stdin>", "{read, write}: 1", Format::Minijail),
        ("<stdin>", "59: 1", Format::Minijail),
        ("p.policy", "59: 1\nread: 1", Format::Minijail),
        ("<stdin>", "@include ./x", Format::Minijail),
        ("<stdin>", "defaultErrnoRet: 1", Format::Oci),
        ("p.policy", "syscalls: []", Format::Oci),
        ("p.policy", "{\"defaultAction\": 1}", Format::Oci),
        ("p.policy", "default allow", Format::Scpl),
    ] {
        assert_eq!(Format::detect(&Source::new(name, text)), format, "{text}");
    }
}
