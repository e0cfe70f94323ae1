//! OCI profiles in each wrapping and encoding, and with mistakes.

use miette::Diagnostic as _;
use surety_core::{Abi, Action};
use surety_policy::Options;

use crate::support::*;

const JSON: &str = r#"{
  "defaultAction": "SCMP_ACT_ERRNO",
  "syscalls": [
    {"names": ["read"], "action": "SCMP_ACT_ALLOW"},
    {"names": ["write"], "action": "SCMP_ACT_ALLOW", "args": [{"index": 1, "op": "SCMP_CMP_EQ", "value": 18446744073709551613}]}
  ]
}"#;

const YAML: &str = "\
apiVersion: security-profiles-operator.x-k8s.io/v1beta1
kind: SeccompProfile
metadata: {name: app, namespace: one} # déjà vu
spec:
  defaultAction: SCMP_ACT_ERRNO
  syscalls:
    - &allow
      names: [read]
      action: SCMP_ACT_ALLOW
    - <<: *allow
      names: [write]
      args:
        - {index: 1, op: SCMP_CMP_EQ, value: 18446744073709551613}
";

#[test]
fn every_wrapping_and_spelling_gives_the_same_policy() {
    let clean = good("p.json", JSON, &on(&Abi::ALL));
    assert_eq!(
        [2, 3].map(|below| verdict(&clean, Abi::X86_64, "write", &[0, 0u64.wrapping_sub(below)])),
        [EPERM, Action::Allow]
    );
    assert_eq!(clean.origins[0][2].location.to_string(), "p.json:5:5");
    for variant in [
        format!("\u{feff}{JSON}"),
        JSON.replace('\n', "\r\n").replace("  ", "\t"),
        JSON.replace("names", "Names"),
        JSON.replace(r#"["read"],"#, r#"["read"], "args": null, "includes": {}, "excludes": {"caps": []}, "comment": "", "name": "","#),
        JSON.replace(r#""syscalls": ["#, r#""flags": null, "archMap": [], "syscalls": [{"names": null, "action": "SCMP_ACT_LOG"},"#),
        format!(r#"{{"ociVersion": "1.2.0", "linux": {{"seccomp": {JSON}}}}}"#),
        format!(r#"{{"kind": "List", "items": [{{"kind": "SeccompProfile", "spec": {JSON}}}]}}"#),
        YAML.to_owned(),
        format!("\u{feff}# note\r\n---\r\n{}---\r\n", YAML.replace('\n', "\r\n")),
        YAML.replace(": SCMP", ":\tSCMP"),
        format!("kind: Namespace\n---\n{YAML}"),
    ] {
        let resolved = good("<stdin>", &variant, &on(&Abi::ALL));
        assert_eq!(resolved.policy, clean.policy, "{variant}");
        assert_eq!(warnings(&resolved), [""; 0]);
    }
}

#[test]
fn json_errors_give_the_place_the_cause_and_the_nearest_name() {
    for (from, to, expected) in [
        (
            "\"args\"",
            "\"arg\"",
            "5:54: unknown key `arg`; did you mean `args`?",
        ),
        (
            "\"value\"",
            "\"valeu\"",
            "5:97: unknown key `valeu`; did you mean `value`?",
        ),
        (
            "syscalls",
            "syscall",
            "3:3: unknown key `syscall`; did you mean `syscalls`?",
        ),
        (
            "ACT_ERRNO",
            "ACT_ERNO",
            "2:20: unknown action `SCMP_ACT_ERNO`; did you mean `SCMP_ACT_ERRNO`?",
        ),
        (
            "CMP_EQ",
            "CMP_EQQ",
            "5:82: unknown operator `SCMP_CMP_EQQ`; did you mean `SCMP_CMP_EQ`?",
        ),
        (
            "[\"read\"],",
            "[\"read\"], \"NAMES\": [],",
            "4:25: the key `NAMES` is given twice, first on line 4",
        ),
        (
            "[\"read\"],",
            "[\"read\"], \"name\": \"dup\",",
            "4:33: an entry has `name` or `names`, not both",
        ),
        (
            "[\"read\"]",
            "\"read\"",
            "4:15: expected a list for `names`, found the string `read`",
        ),
        (
            "[\"read\"], \"action\": \"SCMP_ACT_ALLOW\"",
            "[\"read\"]",
            "4:5: `action` is missing",
        ),
        (
            "\"index\": 1",
            "\"index\": 6",
            "5:73: expected a whole number from 0 to 5 for `index`, found `6`",
        ),
        (
            "551613",
            "552000",
            "5:106: expected a whole number from 0 to 18446744073709551615",
        ),
        (
            "[\"read\"],",
            "[\"read\"], \"args\": \"\",",
            "4:33: expected a list for `args`",
        ),
        (
            "18446744073709551613",
            "-1",
            "5:106: expected a whole number",
        ),
        (
            "18446744073709551613",
            "1e3",
            "5:106: expected a whole number",
        ),
        (
            "}]}",
            "}]},",
            "5:129: invalid JSON: Trailing commas are not allowed",
        ),
    ] {
        assert_starts(
            &refusal("p.json", JSON.replacen(from, to, 1)),
            &format!("p.json:{expected}"),
        );
    }
    assert_eq!(
        refusal("p.json", "{}"),
        "p.json:1:1: `defaultAction` is missing"
    );
    assert_starts(
        &refusal("p.json", ""),
        "p.json:1:1: the file holds no seccomp profile",
    );
    assert_starts(
        &refusal("p.json", r#"{"ociVersion": "1.2.0"}"#),
        "p.json:1:1: this container configuration has no `linux.seccomp`",
    );
}

#[test]
fn yaml_errors_give_the_place_and_the_cause() {
    for (from, to, expected) in [
        (
            "args",
            "arg",
            "12:7: unknown key `arg`; did you mean `args`?",
        ),
        (
            "18446744073709551613",
            "010",
            "13:46: `010` is octal in YAML 1.1",
        ),
        ("  syscalls:", "syscalls:", "6:1: unknown key `syscalls`"),
        (
            "  syscalls:",
            "  baseProfileName: runc\n  syscalls:",
            "6:20: the base profile `runc`",
        ),
        (
            "[read]",
            "*allow",
            "8:14: this alias is inside the value that it names",
        ),
        ("  defaultAction", "\tdefaultAction", "5:2: invalid YAML"),
    ] {
        assert_starts(
            &refusal("p.yaml", YAML.replacen(from, to, 1)),
            &format!("p.yaml:{expected}"),
        );
    }
}

#[test]
fn a_file_of_several_profiles_needs_a_name() {
    let renamed = |from, to| YAML.replace(from, to).replace("ERRNO", "TRAP");
    let text = [
        YAML.to_owned(),
        renamed("app", "web"),
        renamed("one", "two"),
    ]
    .join("---\n");
    let default = |name: &str| {
        let options = Options {
            name: Some(name.to_owned()),
            ..on(&[])
        };
        try_read("p.yaml", text.as_str(), &options)
            .map(|resolved| resolved.policy.default)
            .map_err(|error| error.cause().to_owned())
    };
    assert_eq!(default("web"), Ok(Action::Trap(0)));
    assert_eq!(default("one/app"), Ok(EPERM));
    assert!(
        default("app")
            .unwrap_err()
            .ends_with("`one/app`, `two/app`")
    );
    assert_starts(
        &default("wbe").unwrap_err(),
        "no profile is named `wbe` (did you mean `web`?)",
    );
    assert!(
        refusal("p.yaml", text)
            .ends_with("3 profiles; choose one with --name: `app`, `web`, `app`")
    );
}

#[test]
fn control_characters_reach_neither_the_message_nor_the_excerpt() {
    let text = YAML.replace("[read]", "[\"\\e[2J\", \"\u{202e}\u{9b}\"]");
    let resolved = good("\u{7}.yaml", &text, &on(&[]));
    assert_eq!(
        warnings(&resolved)[0],
        "\\u{7}.yaml:8:15: skipping unknown system call `\\u{1b}[2J`"
    );
    let excerpt = resolved.warnings[1]
        .source_code()
        .unwrap()
        .read_span(&(0, 0).into(), 0, 0)
        .unwrap();
    assert_eq!(
        String::from_utf8_lossy(excerpt.data()).trim(),
        r#"names: ["\e[2J", "\u{202e}\u{9b}"]"#
    );
}

#[test]
fn no_cut_or_splice_of_a_profile_panics_or_loses_its_place() {
    let in_block = format!(
        "kind: ConfigMap\ndata:\n é: |\n  {}",
        JSON.replace('\n', "\n  ")
    );
    let in_quotes = format!("[{:?}]", format!("seccomp={JSON}"));
    for (name, text) in [
        ("p.json", JSON),
        ("p.yaml", YAML),
        ("p.yaml", &in_block),
        ("p.json", &in_quotes),
    ] {
        for (at, character) in text.char_indices().step_by(3) {
            let (before, after) = (&text[..at], &text[at + character.len_utf8()..]);
            for splice in ["", "é", "[", "\"", "\r", ": ", "\0"] {
                for mutant in [
                    format!("{before}{splice}"),
                    format!("{before}{splice}{after}"),
                ] {
                    if let Err(error) = try_read(name, mutant.as_str(), &on(&[Abi::X86])) {
                        assert!(error.location().unwrap().line <= mutant.lines().count() + 1);
                    }
                }
            }
        }
    }
}
