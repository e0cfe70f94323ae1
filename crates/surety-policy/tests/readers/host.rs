//! A policy is read for the host that the options state, whichever machine reads it.

use surety_core::Abi::{self, Aarch64, Arm, Riscv64, X86, X86_64};
use surety_core::Action::{Allow, KillThread};
use surety_policy::diff::{Report, Subject, Survey};
use surety_policy::settings::assumptions;
use surety_policy::{Conversion, Host, KernelVersion, Options, Source, Target};

use crate::support::{good, verdict};

const PROFILE: &str = r#"{
    "defaultAction": "SCMP_ACT_KILL",
    "archMap": [
        {"architecture": "SCMP_ARCH_X86_64", "subArchitectures": ["SCMP_ARCH_X86"]},
        {"architecture": "SCMP_ARCH_AARCH64", "subArchitectures": ["SCMP_ARCH_ARM"]}
    ],
    "syscalls": [
        {"names": ["read"], "action": "SCMP_ACT_ALLOW", "includes": {"arches": ["arm64"]}},
        {"names": ["write"], "action": "SCMP_ACT_ALLOW", "includes": {"minKernel": "5.10"}},
        {"names": ["close"], "action": "SCMP_ACT_ALLOW", "includes": {"caps": ["CAP_BPF"]}},
        {"names": ["mseal"], "action": "SCMP_ACT_ALLOW"}
    ]
}"#;

fn host(abi: Abi, kernel: &str) -> Options {
    Options::for_host(Host::new(abi, kernel.parse().unwrap()))
}

#[test]
fn the_default_is_the_running_machine() {
    assert_eq!(
        Options::default().host,
        Host::new(Abi::HOST, KernelVersion::running())
    );
}

#[test]
fn every_format_covers_the_hosts_own_abi() {
    let native = r#"{"defaultAction": "SCMP_ACT_ALLOW", "architectures": ["SCMP_ARCH_NATIVE"]}"#;
    let firecracker =
        r#"{"main": {"default_action": "trap", "filter_action": "allow", "filter": []}}"#;
    for (name, text) in [
        ("p.scpl", "default allow"),
        ("p.json", native),
        ("p.json", firecracker),
        ("p.policy", "read: 1"),
        ("p.kafel", "ALLOW { read }"),
        ("p.cfg", "seccomp_string: \"ALLOW { read }\""),
        ("p.service", "[Service]\nSystemCallArchitectures=native"),
    ] {
        for abi in [X86_64, X86, Aarch64, Arm, Riscv64] {
            let resolved = good(name, text, &host(abi, "6.1"));
            assert_eq!(
                (resolved.abis(), resolved.other_machine()),
                (vec![abi], None),
                "{text}"
            );
        }
    }
}

#[test]
fn a_profile_asks_the_host_for_its_abi_kernel_and_capabilities() {
    let allowed = |options: &Options| {
        let resolved = good("p.json", PROFILE, options);
        let verdicts =
            ["read", "write", "close"].map(|it| verdict(&resolved, options.host.abi, it, &[]));
        (resolved.abis(), verdicts)
    };
    assert_eq!(
        allowed(&host(X86_64, "5.10")),
        (vec![X86_64, X86], [KillThread, Allow, KillThread])
    );
    let mut phone = host(Aarch64, "5.4");
    phone.host.capabilities.push("bpf".parse().unwrap());
    assert_eq!(
        allowed(&phone),
        (vec![Aarch64, Arm], [Allow, KillThread, Allow])
    );
}

#[test]
fn a_policy_for_other_machines_is_told_from_one_for_the_host() {
    let text = "arch x86_64\ndefault allow";
    let other = |abi| good("p.scpl", text, &host(abi, "6.1")).other_machine();
    assert_eq!([X86_64, Aarch64].map(other), [None, Some(X86_64)]);
}

#[test]
fn comparing_presumes_the_host() {
    let side = |text| Subject::read(Source::new("p.scpl", text), host(Riscv64, "6.1")).unwrap();
    let sides = ["default allow", "default allow\nlog read"].map(side);
    let report = Report::new(&Survey::new(sides, 1.0).unwrap(), false).to_json();
    let changes = report["changes"].as_array().unwrap();
    assert_eq!(changes.len(), 1);
    assert_eq!(changes[0]["abi"], "riscv64");
    assert_eq!(changes[0]["example"]["text"], "read");
}

#[test]
fn converting_settles_for_the_hosts_kernel() {
    let options = &host(Aarch64, "5.4");
    let (source, resolved) = (
        Source::new("p.json", PROFILE),
        good("p.json", PROFILE, options),
    );
    let conversion = Conversion::new(&source, options, &resolved, Target::Scpl);
    let text = conversion.run().unwrap().text;
    assert!(
        text.contains("for Linux 5.4") && !text.contains("write"),
        "{text}"
    );
}

#[test]
fn only_what_the_host_lacks_is_said_to_be_missing() {
    let mut options = Options {
        machine: Some(X86_64),
        ..host(X86_64, "5.4")
    };
    let assumed =
        |options: &Options| assumptions(&good("p.json", PROFILE, options), options).unwrap();
    assert_eq!(
        assumed(&options),
        "without CAP_BPF, on Linux 5.4; choose with --cap, --kernel"
    );
    options.host.capabilities.push("bpf".parse().unwrap());
    assert_eq!(assumed(&options), "on Linux 5.4; choose with --kernel");
}
