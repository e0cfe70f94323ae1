//! Written policies mean what the originals do, and written profiles mean it to libseccomp too.

#![cfg(target_arch = "x86_64")]

use std::fs;
use std::io::{self, Write};
use std::path::Path;

use fastrand::Rng;
use serde_json::json;
use surety_bench::{DOCKER_CAPABILITIES, THREE_ABIS, oci_corpus, peer};
use surety_core::diff::{Direction, diff};
use surety_core::{Abi, Action, Call, Filter, MAX_INSTRUCTIONS, Reason};
use surety_policy::{Conversion, Converted, Failure, Options, Source, Target, read, tables};

const ENOSYS: Action = Action::Errno(38);

fn on(abis: &[Abi]) -> Options {
    surety_bench::options(abis, &[])
}

/// What `surety convert --foreign kill_thread` gives, or its refusal.
fn convert(source: &Source, options: &Options, target: Target) -> Result<Converted, String> {
    let resolved = read(source, options).unwrap();
    let mut conversion = Conversion::new(source, options, &resolved, target);
    conversion.foreign = Some(Action::KillThread);
    conversion.run().map_err(|failure| match failure {
        Failure::Refused(refusal) => refusal.error.to_string(),
        Failure::Trouble(error) => panic!("{error}"),
    })
}

/// Converts a policy to a profile, and proves that libseccomp's filter for that means the same.
fn checked(source: &Source, options: &Options, context: &str) -> Result<Filter, String> {
    let converted = convert(source, options, Target::Oci)?;
    let mut policy = read(source, options).unwrap().policy;
    policy.foreign = Action::KillThread;
    let abis = Vec::from_iter(policy.sections.iter().map(|it| it.abi));
    let file = tempfile::NamedTempFile::new().unwrap();
    fs::write(&file, &converted.text).unwrap();
    let held = Vec::from_iter(options.host.capabilities.iter().map(|it| it.name()));
    let filter = peer::Profile::read(file.path(), &abis, &held).compile();

    let comparison = diff(&policy, &filter).unwrap();
    assert_eq!(comparison.undecided, [], "{context}");
    let may_be_stricter = converted.notes.iter().any(|it| it.contains("stricter"));
    // Surety adds its safeguards to the result again. That changes nothing, unless a constant fits
    // no `int`: the kernel's widths then read a negative one with its sign, and others without.
    let has_misfit = context.contains("0x10000000");
    let again = Options {
        name: None,
        ..options.clone()
    };
    let copy = read(&Source::new("copy.json", converted.text), &again).unwrap();
    for change in diff(&policy, &copy.policy).unwrap().changes {
        let is_runcs = change.always && (change.old, change.new) == (policy.default, ENOSYS);
        let is_excused = (may_be_stricter || has_misfit) && change.direction != Direction::Looser;
        assert!(is_runcs || is_excused, "{change:x?}\n{context}");
    }
    for change in comparison.changes {
        // A call newer than this libseccomp has no name there, so it gets no rules.
        let is_newer = |number| {
            let mut abis = abis
                .iter()
                .filter(|abi| abi.audit_arch() == change.witness.arch);
            abis.any(|&abi| {
                tables::call_by_number(abi, number).is_some()
                    && peer::call_name(abi, number).is_none()
            })
        };
        let is_junk = change.witness.arguments.iter().any(|it| it >> 32 != 0);
        // runc's own answer to newer calls is no part of libseccomp's filter.
        let reason = |number| {
            let call = Call {
                number,
                ..change.witness
            };
            policy.decide(call).unwrap().reason
        };
        let (number, newest) = (change.witness.number, change.witness.number | 0x3fff_ffff);
        let is_runcs = reason(number) == reason(newest) && reason(number) != Reason::Default;
        assert!(
            is_runcs
                || may_be_stricter && is_junk && change.direction != Direction::Looser
                || change.region.numbers.clone().all(is_newer),
            "{change:x?}\n{context}"
        );
    }
    Ok(filter)
}

#[track_caller]
fn assert_converts(text: &str, options: &Options) -> Filter {
    checked(&Source::new("p", text), options, text).unwrap()
}

fn pick<'a>(rng: &mut Rng, choices: &[&'a str]) -> &'a str {
    rng.choice(choices).unwrap()
}

fn condition(rng: &mut Rng, depth: u32, values: &[&str]) -> String {
    let subject = pick(
        rng,
        &["arg0", "arg0", "arg1", "arg1", "arg2", "arg0.lo", "arg1.lo"],
    );
    let values = if subject.ends_with(".lo") {
        &values[..7]
    } else {
        values
    };
    let value = pick(rng, values);
    match rng.u32(..6 + 4 * depth) {
        0..2 => format!("{subject} == {value}"),
        2 => format!("{subject} in {{{value}, {}}}", pick(rng, values)),
        3 => format!(
            "{subject} & {} {} {}",
            pick(rng, &["3", "6", "0xf0"]),
            pick(rng, &["==", "!="]),
            rng.u8(..3)
        ),
        4..6 => format!(
            "{subject} {} {value}",
            pick(rng, &["!=", "<", "<=", ">", ">="])
        ),
        _ => {
            let [left, right] = [(); 2].map(|()| condition(rng, depth - 1, values));
            format!(
                "({left} {} {right})",
                pick(rng, &["and", "and", "or", "and not"])
            )
        }
    }
}

/// A few rules on the same calls and values, so that they overlap.
fn overlapping_rules(rng: &mut Rng, abis: &[Abi]) -> String {
    const ACTIONS: &[&str] = &["allow", "allow", "errno(1)", "errno(2)", "kill_process"];
    const VALUES: &[&str] = &[
        "0",
        "1",
        "2",
        "3",
        "5",
        "40",
        "0xffffffff",
        "0x100000000",
        "0x100000002",
        "0xffffffffffffff9c",
    ];
    let values = if abis.len() == 1 {
        VALUES
    } else {
        &VALUES[..7]
    };
    let mut text = format!(
        "foreign kill_thread\ndefault {}\nlog getpid\n",
        pick(rng, ACTIONS)
    );
    let calls = pick(
        rng,
        &[
            "read",
            "read",
            "ioctl, mprotect",
            "socket",
            "shmget",
            "accept, bind",
        ],
    );
    for _ in 0..rng.u8(1..4) {
        let action = pick(rng, ACTIONS);
        text += &match rng.u8(..8) {
            0 => format!("{action} {}\n", pick(rng, &[calls, "socketcall", "ipc"])),
            _ => format!("{action} {calls} if {}\n", condition(rng, 1, values)),
        };
    }
    text
}

/// Bounds on one argument from both sides, signed or not, alone or before other tests.
fn bounds(rng: &mut Rng, abis: &[Abi]) -> String {
    let (call, subject) = match abis.len() {
        1 => *rng
            .choice(&[("lseek", "offset"), ("lseek", "arg1"), ("mmap", "len")])
            .unwrap(),
        _ => ("lseek", "arg1"),
    };
    let values = ["1", "5", "4096", "0x80000000", "0x100000005"];
    let mut text = String::from("default errno(1)\n");
    for _ in 0..rng.u8(1..3) {
        let action = pick(rng, &["allow", "allow", "kill_process"]);
        let relation = pick(rng, &["<", "<=", ">", ">="]);
        let value = pick(rng, &values[..if abis.len() == 1 { 5 } else { 4 }]);
        let more = pick(rng, &["", "", " and arg2 == 1", " and arg0 == 3"]);
        text += &format!("{action} {call} if {subject} {relation} {value}{more}\n");
    }
    text
}

/// Short lists for several calls, which end alike so that libseccomp shares their tests.
fn similar_lists(rng: &mut Rng, _: &[Abi]) -> String {
    let mut text = format!("default {}\n", pick(rng, &["errno(1)", "allow"]));
    let subject = pick(rng, &["arg0", "arg0.lo", "arg0 & 0xff"]);
    for call in ["read", "close", "dup2", "fchdir"] {
        for value in 1..rng.u8(2..5) {
            let more = pick(rng, &["", "", "", " and arg1 == 1", " and arg2 > 2"]);
            text += &format!("log {call} if {subject} == {value}{more}\n");
        }
    }
    text
}

/// A profile whose entries overlap, and apply in some settings only.
fn selective_profile(rng: &mut Rng, _: &[Abi]) -> String {
    const ACTIONS: &[&str] = &["ALLOW", "ALLOW", "ERRNO", "KILL", "LOG"];
    let selector = |rng: &mut Rng| match rng.u8(..12) {
        0 => json!({"caps": ["CAP_BPF"]}),
        1 => json!({"caps": ["CAP_KILL", "CAP_BPF"]}),
        2 => json!({"minKernel": pick(rng, &["4.8", "6.20"])}),
        3 => json!({"arches": [pick(rng, &["amd64", "arm64", "s390x"])]}),
        _ => json!({}),
    };
    let comparison = |rng: &mut Rng, index| {
        let op = pick(rng, &["EQ", "EQ", "NE", "LT", "GE", "MASKED_EQ"]);
        let second = if op == "MASKED_EQ" { rng.u8(..4) } else { 0 };
        json!({"index": index, "op": format!("SCMP_CMP_{op}"), "value": rng.u8(1..6), "valueTwo": second})
    };
    let entry = |rng: &mut Rng| {
        let indices = *rng.choice(&[&[][..], &[0], &[0], &[1], &[0, 1]]).unwrap();
        json!({
            "names": [pick(rng, &["dup2", "dup2", "lseek", "statx", "shmget", "socketcall", "send"])],
            "action": format!("SCMP_ACT_{}", pick(rng, ACTIONS)),
            "args": Vec::from_iter(indices.iter().map(|&index| comparison(rng, index))),
            "includes": selector(rng),
            "excludes": selector(rng),
        })
    };
    let entries = Vec::from_iter((0..rng.u8(1..6)).map(|_| entry(rng)));
    let default = format!("SCMP_ACT_{}", pick(rng, ACTIONS));
    json!({"defaultAction": default, "syscalls": entries}).to_string()
}

fn assert_random_policies_convert(cases: u64, policy: fn(&mut Rng, &[Abi]) -> String) {
    let scale = std::env::var("SURETY_TEST_SCALE").map_or(1, |scale| scale.parse().unwrap());
    let mut written = 0;
    for seed in 0..cases * scale {
        let mut rng = Rng::with_seed(seed);
        let abis = &THREE_ABIS[..rng.choice([1, 1, 2, 3]).unwrap()];
        let text = policy(&mut rng, abis);
        let (literal, held) = (rng.bool(), Vec::from_iter(rng.bool().then_some("BPF")));
        let options = Options {
            literal,
            ..surety_bench::options(abis, &held)
        };
        let context = format!("{abis:?}, literal: {}\n{text}", options.literal);
        let source = Source::new("p", text);
        convert(&source, &options, Target::Scpl).expect(&context);
        written += u64::from(checked(&source, &options, &context).is_ok());
    }
    assert!(written > cases * scale / 3, "only {written} were written");
}

#[test]
fn overlapping_rules_keep_their_meaning() {
    assert_random_policies_convert(100, overlapping_rules);
}

#[test]
fn bounds_from_both_sides_keep_their_meaning() {
    assert_random_policies_convert(60, bounds);
    assert_converts(
        "default errno(EPERM)\nallow lseek if offset < 4096\n",
        &on(&[Abi::X86_64]),
    );
}

#[test]
fn lists_that_end_alike_keep_their_meaning() {
    assert_random_policies_convert(40, similar_lists);
}

#[test]
fn selective_profiles_keep_their_meaning() {
    assert_random_policies_convert(60, selective_profile);
}

#[test]
fn a_list_is_refused_only_when_libseccomps_filter_would_be_too_long() {
    let list = |count: u32, test: &str| {
        let values = (0..count).map(|it| (it.wrapping_mul(0x9e37_79b1) << 8).to_string());
        let values = Vec::from_iter(values).join(", ");
        format!("default errno(EPERM)\nallow ioctl if {test} in {{{values}}}\n")
    };
    let filter = assert_converts(&list(300, "arg1.lo & 0xffffff00"), &on(THREE_ABIS));
    assert!(filter.instructions().len() < 400);

    // Each value of `fd` has a list of its own, and so takes 100 instructions.
    let odd = |count: u32| Vec::from_iter((0..count).map(|it| (2 * it + 1).to_string())).join(", ");
    let pairs = |count| list(97, &format!("fd in {{{}}} and cmd", odd(count)));
    let filter = assert_converts(&pairs(36), &on(&[Abi::X86_64]));
    assert!((3600..=MAX_INSTRUCTIONS).contains(&filter.instructions().len()));
    let source = Source::new("p.scpl", pairs(41));
    let refusal = convert(&source, &on(&[Abi::X86_64]), Target::Oci).unwrap_err();
    assert!(refusal.contains("too long"), "{refusal}");
}

#[test]
fn the_corpus_keeps_its_meaning_under_libseccomp() {
    let Some(corpus) = oci_corpus() else {
        // Past the harness's capture, so that it shows.
        return io::stderr()
            .write_all(b"SKIPPED: the corpus needs SURETY_CORPUS\n")
            .unwrap();
    };
    for entry in fs::read_dir(&corpus).unwrap() {
        let source = Source::from_path(entry.unwrap().path()).unwrap();
        let docker = surety_bench::options(&[], DOCKER_CAPABILITIES);
        let at_widths = Options {
            kernel_widths: true,
            ..on(THREE_ABIS)
        };
        for options in [docker, at_widths] {
            checked(&source, &options, &source.name).unwrap();
        }
    }
    for (file, name) in [
        ("seccompiler/firecracker-x86_64.json", Some("vmm")),
        ("minijail/x86_64/block_device.policy", None),
        ("minijail/x86_64/gpu_device.policy", None),
        ("systemd/unbound.service.in", None),
    ] {
        assert_file_converts(&corpus.with_file_name(file), name);
    }
}

#[track_caller]
fn assert_file_converts(path: &Path, name: Option<&str>) {
    let options = Options {
        name: name.map(String::from),
        ..on(&[Abi::X86_64])
    };
    let source = Source::from_path(path).unwrap();
    checked(&source, &options, &source.name).unwrap();
}

#[test]
fn the_examples_keep_their_meaning_under_libseccomp() {
    let examples = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../examples");
    for name in ["daemon", "no-network", "read-only", "sshd-preauth"] {
        assert_file_converts(&examples.join(format!("{name}.scpl")), None);
    }
}
