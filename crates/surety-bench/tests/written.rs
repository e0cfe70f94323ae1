//! Written policies mean what the originals do, and written profiles mean it to libseccomp too.

#![cfg(target_arch = "x86_64")]

use std::fs;
use std::io::{self, Write};
use std::path::Path;

use fastrand::Rng;
use surety_bench::{DOCKER_CAPABILITIES, THREE_ABIS, oci_corpus, peer};
use surety_core::diff::diff;
use surety_core::{Abi, Action, Policy};
use surety_policy::{Options, Resolved, Source, read, tables, write_oci, write_scpl};

fn read_text(name: &str, text: &str, abis: &[Abi]) -> Resolved {
    let options = Options {
        abis: abis.to_vec(),
        ..Options::default()
    };
    read(&Source::new(name, text), &options).unwrap_or_else(|error| panic!("{error}\n{text}"))
}

/// The profile, if `surety convert` would write one.
fn converted(resolved: &Resolved, abis: &[Abi]) -> Option<String> {
    let profile = write_oci(resolved).ok()?;
    let copy = read_text("p.json", &profile, abis);
    assert!(copy.warnings.is_empty(), "{:?}", copy.warnings);
    diff(&resolved.policy, &copy.policy)
        .unwrap()
        .equivalent
        .then_some(profile)
}

#[track_caller]
fn assert_libseccomp_agrees(policy: &Policy, profile: &str, abis: &[Abi], context: &str) {
    let file = tempfile::NamedTempFile::new().unwrap();
    fs::write(&file, profile).unwrap();
    let theirs = peer::Profile::read(file.path(), abis, &[]);
    let comparison = diff(policy, &theirs.compile()).unwrap();
    assert_eq!(comparison.undecided, [], "{context}");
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
        assert!(
            change.region.numbers.clone().all(is_newer),
            "{change:x?}\n{context}"
        );
    }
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
fn random_policy(rng: &mut Rng, abis: &[Abi]) -> String {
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

#[test]
fn random_policies_keep_their_meaning() {
    let cases = 200 * std::env::var("SURETY_TEST_SCALE").map_or(1, |scale| scale.parse().unwrap());
    let mut written = 0;
    for seed in 0..cases {
        let mut rng = Rng::with_seed(seed);
        let abis = &THREE_ABIS[..rng.choice([1, 1, 2, 3]).unwrap()];
        let text = random_policy(&mut rng, abis);
        let resolved = read_text("p.scpl", &text, abis);

        let scpl = write_scpl(&resolved.policy).unwrap();
        let copy = read_text("p.scpl", &scpl, abis);
        assert!(
            diff(&resolved.policy, &copy.policy).unwrap().equivalent,
            "{text}\n{scpl}"
        );
        if let Some(profile) = converted(&resolved, abis) {
            assert_libseccomp_agrees(
                &resolved.policy,
                &profile,
                abis,
                &format!("{abis:?}\n{text}"),
            );
            written += 1;
        }
    }
    assert!(written > cases / 3, "only {written} were written");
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
        let capabilities = DOCKER_CAPABILITIES
            .iter()
            .map(|name| name.parse().unwrap())
            .collect();
        let options = Options {
            abis: THREE_ABIS.to_vec(),
            capabilities,
            ..Options::default()
        };
        for kernel_widths in [false, true] {
            let resolved = read(
                &source,
                &Options {
                    kernel_widths,
                    ..options.clone()
                },
            )
            .unwrap();
            let profile = converted(&resolved, THREE_ABIS).expect(&source.name);
            assert_libseccomp_agrees(&resolved.policy, &profile, THREE_ABIS, &source.name);
        }
    }
    for (file, name) in [
        ("seccompiler/firecracker-x86_64.json", Some("vmm")),
        ("minijail/x86_64/block_device.policy", None),
        ("minijail/x86_64/gpu_device.policy", None),
        ("systemd/unbound.service.in", None),
    ] {
        assert_converts(&corpus.with_file_name(file), name);
    }
}

#[track_caller]
fn assert_converts(path: &Path, name: Option<&str>) {
    let abis = [Abi::X86_64];
    let options = Options {
        abis: abis.to_vec(),
        name: name.map(String::from),
        ..Options::default()
    };
    let mut resolved = read(&Source::from_path(path).unwrap(), &options).unwrap();
    resolved.policy.foreign = Action::KillThread;
    let context = path.to_string_lossy();
    assert_libseccomp_agrees(
        &resolved.policy,
        &converted(&resolved, &abis).expect(&context),
        &abis,
        &context,
    );
}

#[test]
fn the_examples_keep_their_meaning_under_libseccomp() {
    let examples = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../examples");
    for name in ["daemon", "no-network", "read-only", "sshd-preauth"] {
        assert_converts(&examples.join(format!("{name}.scpl")), None);
    }
}
