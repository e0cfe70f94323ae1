//! `surety jit`. Its output is linked into C programs, which run here or under qemu-user.

use std::io::Write;
use std::path::Path;
use std::{env, fs, io};

use surety_core::inet_diag::{Bytecode, Socket};
use surety_core::{Abi, ByteOrder, Call, Filter, Outcome, Packet};

use crate::captures::{mixed, pcap};
use crate::filter::EXPRESSIONS;
use crate::{ALLOW, Folder, filter_bytes, inet_diag};

/// Each target with its options, the system that its programs are linked for, and what runs them.
#[cfg(target_arch = "x86_64")]
const TARGETS: [(&str, &str, &str); 7] = [
    ("x86_64 --landing-pad", "x86_64-linux-gnu", ""),
    ("aarch64 --landing-pad", "aarch64-linux-gnu", "qemu-aarch64"),
    ("x86 --landing-pad", "i686-linux-gnu", "qemu-i386"),
    ("x86 --regparm", "i686-linux-gnu", "qemu-i386"),
    ("arm", "arm-linux-gnueabihf", "qemu-arm -cpu cortex-a8"),
    ("arm --hardware-divide", "arm-linux-gnueabihf", "qemu-arm"),
    ("ppc", "powerpc-linux-gnu", "qemu-ppc"),
];
#[cfg(target_arch = "aarch64")]
const TARGETS: [(&str, &str, &str); 1] = [("aarch64 --landing-pad", "aarch64-linux-gnu", "")];

const HARDENED: &str = "--return-thunk --trap-after-return --seed 7";

/// Prints the filter's result for each input, which is a length and that many bytes.
const MAIN: &str = r#"
    #include <stdint.h>
    #include <stdio.h>
    struct packet_context { const uint8_t *data; size_t linear; uint32_t len; };
    CONVENTION uint32_t surety_filter(const void *context);
    void surety_return_thunk(void) {}

    CONVENTION uint64_t surety_callback(const struct packet_context *packet, uint32_t offset,
                                        uint32_t request) {
        uint64_t value = 0;
        uint8_t size = request;
        if ((uint64_t)offset + size > packet->len) return 1ull << 63;
        while (size--) value = value << 8 | packet->data[offset++];
        return value;
    }

    int main(int is_packet, char **arguments) {
        _Alignas(8) uint8_t bytes[256];
        for (int length; (length = getchar()) != EOF;) {
            struct packet_context packet = {bytes, length / 2, fread(bytes, 1, length, stdin)};
            printf("%u\n", surety_filter(is_packet > 1 ? (void *)&packet : bytes));
        }
    }
"#;

/// Raw code, wrapped in a symbol.
const RAW: &str = ".text\n.balign 4\n.globl surety_filter\n.type surety_filter, %function
surety_filter: .incbin \"code.raw\"
.section .note.GNU-stack, \"\", %progbits\n";

/// Compiles an input to each format, and checks that it returns these results on every target.
/// `inputs` gives their bytes for a machine of some byte order.
fn agrees(
    folder: &Folder,
    input: &str,
    formats: &[&str],
    inputs: impl Fn(ByteOrder) -> Vec<Vec<u8>>,
    results: &[u32],
) {
    fs::write(folder.path("main.c"), MAIN).unwrap();
    fs::write(folder.path("raw.s"), RAW).unwrap();
    let expected = String::from_iter(results.iter().map(|result| format!("{result}\n")));
    let packets = if input.contains("socket") {
        "packets"
    } else {
        ""
    };
    for (index, (target, system, emulator)) in TARGETS.into_iter().enumerate() {
        let order = [ByteOrder::Little, ByteOrder::Big][usize::from(target == "ppc")];
        let framed =
            (inputs(order).into_iter()).map(|bytes| [vec![bytes.len() as u8], bytes].concat());
        fs::write(folder.path("inputs"), Vec::from_iter(framed).concat()).unwrap();
        let input = input.replace("ORDER", &order.to_string());
        let convention = match target.contains("regparm") {
            true => "__attribute__((regparm(3)))",
            false => "",
        };
        for format in formats {
            let (written, linked) = match format.split(' ').next().unwrap() {
                "raw" => ("code.raw", "raw.s"),
                "elf" => ("code.o", "code.o"),
                _ => ("code.s", "code.s"),
            };
            let script = format!(
                "[ -e main{index}.o ] || {system}-gcc -O1 -c '-DCONVENTION={convention}' main.c -o main{index}.o
                 surety jit {input} --target {target} -o {written} --format {format} 2>warnings &&
                 {system}-gcc -static -Wl,--fatal-warnings main{index}.o {linked} &&
                 {emulator} ./a.out {packets} <inputs"
            );
            assert!(folder.sh(&script).success() == expected, "{script}");
        }
    }
}

fn results(outcomes: Vec<Outcome>) -> Vec<u32> {
    outcomes.into_iter().map(|outcome| outcome.result).collect()
}

fn packets(frames: &[Vec<u8>]) -> Vec<Packet<'_>> {
    Vec::from_iter(frames.iter().map(|frame| Packet {
        length: frame.len() as u32,
        bytes: frame,
        network: &[],
        mac: &[],
        ancillaries: [None; 16],
    }))
}

fn policy_agrees(folder: &Folder, policy: &str) {
    let input = format!("{policy} --arch x86_64,x86,x32,aarch64 --kernel 6.12");
    assert_eq!(
        folder
            .sh(&format!("surety compile {input} -o f.bpf"))
            .status,
        0
    );
    let mut rng = fastrand::Rng::with_seed(1);
    let mut calls = Vec::new();
    for abi in Abi::ALL {
        for number in (0..480).chain([41, 56, 135, 198, 220, 92].repeat(20)) {
            let values = [0, 2, 8, 40, 0x2_0000, 0xffff_ffff, 2 << 32, rng.u64(..)];
            let arguments = [(); 6].map(|()| values[rng.usize(..values.len())]);
            calls.push(Call::new(
                abi,
                number | u32::from(abi == Abi::X32) << 30,
                arguments,
            ));
        }
    }
    let filter = Filter::from_bytes(&folder.read("f.bpf")).unwrap();
    let inputs = |order| Vec::from_iter(calls.iter().map(|call| call.to_bytes_in(order).to_vec()));
    let formats = ["raw", "elf", "asm", &format!("elf {HARDENED}")];
    agrees(
        folder,
        &input,
        &formats,
        inputs,
        &results(filter.run_on_calls(&calls).unwrap()),
    );
}

#[test]
fn a_policy_runs_as_native_code() {
    policy_agrees(&Folder::new(), "p.scpl");
}

#[test]
fn dockers_profile_runs_as_native_code() {
    let corpus = env::var_os("SURETY_CORPUS").unwrap_or_default();
    match fs::read(Path::new(&corpus).join("policies/oci/moby-default.json")) {
        Ok(profile) => policy_agrees(&Folder::new().with("docker.json", profile), "docker.json"),
        // This goes past the test harness, which hides what a passing test prints.
        Err(_) => {
            (io::stderr().write_all(b"SKIPPED: Docker's profile needs SURETY_CORPUS\n")).unwrap()
        }
    }
}

#[test]
fn tcpdumps_filters_run_as_native_code() {
    let frames = mixed(500);
    let packets = packets(&frames);
    let folder = Folder::new().with("in.pcap", pcap(&frames));
    let hardened = [format!("elf {HARDENED}"), format!("asm {HARDENED}")];
    let formats = ["elf", "asm", &hardened[0], &hardened[1]];
    for (expression, format) in EXPRESSIONS.iter().zip(formats.into_iter().cycle()) {
        let script = format!("tcpdump -r - -ddd '{expression}' <in.pcap 2>/dev/null | tee f.txt");
        let text = folder.sh(&script).success();
        let numbers = Vec::from_iter(text.split_whitespace().map(|it| it.parse::<u32>().unwrap()));
        let fields = |it: &[u32]| (it[0] as u16, it[1] as u8, it[2] as u8, it[3]);
        let bytes = filter_bytes(&Vec::from_iter(numbers[1..].chunks(4).map(fields)));
        let outcomes = Filter::from_bytes(&bytes)
            .unwrap()
            .run_on_packets(&packets)
            .unwrap();
        agrees(
            &folder,
            "f.txt --kind socket",
            &[format],
            |_| frames.clone(),
            &results(outcomes),
        );
    }
}

#[test]
fn inet_diag_runs_as_native_code() {
    let sockets = [79, 80, 81].map(|source_port| Socket {
        source_port,
        destination: [10, 1, 2, 3, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0],
        family: 2,
        ..Socket::default()
    });
    let selected = Bytecode::from(inet_diag::EXAMPLE.to_vec())
        .run(&sockets)
        .unwrap();
    assert_eq!(selected, [false, true, true]);
    let folder = Folder::new()
        .with("little-endian", inet_diag::EXAMPLE)
        .with("big-endian", inet_diag::BIG_ENDIAN_EXAMPLE);
    let inputs = |order| {
        sockets
            .map(|socket| socket.to_bytes_in(order).to_vec())
            .into()
    };
    let formats = ["raw", "elf", "asm"];
    agrees(
        &folder,
        "ORDER --kind inet-diag",
        &formats,
        inputs,
        &[0, 1, 1],
    );

    let listing = |name| {
        folder
            .sh(&format!("surety disasm --kind inet-diag {name}"))
            .success()
    };
    assert_eq!(listing("big-endian"), listing("little-endian"));
    (folder.sh("surety jit little-endian --kind inet-diag --target ppc -o code")).fails(
        2,
        &["is little-endian, and Linux on ppc takes it big-endian"],
    );
}

#[test]
fn every_operation_can_be_assembled() {
    let arithmetic = (0..=10).filter(|&op| op != 8).flat_map(|op: u16| {
        let mixed = move |k| [(0x04 | op << 4, 0, 0, k), (0xac, 0, 0, 0)];
        let constants = if matches!(op, 6 | 7) {
            [1, 7, 31]
        } else {
            [3, 0xff00, 0xfedc_ba98]
        };
        constants
            .into_iter()
            .flat_map(mixed)
            .chain([(0x0c | op << 4, 0, 0, 0), (0x0c, 0, 0, 0)])
    });
    let start = [
        (0x80, 0, 0, 0),
        (0x02, 0, 0, 3),
        (0x61, 0, 0, 3),
        (0x40, 0, 0, 0xffff_fff0),
    ];
    let end = [
        (0x84, 0, 0, 0),
        (0x45, 1, 0, 0x8001_0000),
        (0x28, 0, 0, 0x123),
        (0x16, 0, 0, 0),
    ];
    let bytes = filter_bytes(&Vec::from_iter(
        start.into_iter().chain(arithmetic).chain(end),
    ));
    let frames = mixed(50);
    let outcomes = Filter::from_bytes(&bytes)
        .unwrap()
        .run_on_packets(&packets(&frames));
    let results = results(outcomes.unwrap());
    assert!(results.iter().any(|&it| it != 0));
    let folder = Folder::new().with("f.bpf", bytes);
    agrees(
        &folder,
        "f.bpf --kind socket",
        &["asm"],
        |_| frames.clone(),
        &results,
    );
}

#[test]
fn assembly_shows_each_instruction_above_its_code() {
    let folder = Folder::new().with("f", "2\n48 0 0 9\n22 0 0 0\n");
    let listing = folder
        .sh("surety jit f --kind socket --target aarch64 --format asm --landing-pad --symbol tos")
        .success();
    for part in [
        "tos:\n\tbti c\n",
        "// l0:    ldb [9]\n\tmov ",
        "// l1:    ret a\n",
        "\tb surety_callback\n// slow path of l0:    ldb [9]\n",
    ] {
        assert!(listing.contains(part), "{listing}");
    }
}

#[test]
fn objects_keep_a_programs_protection() {
    let folder = Folder::new().with("f.bpf", filter_bytes(&[ALLOW]));
    for (flags, features) in [
        ("--target x86_64 --landing-pad", "IBT, SHSTK"),
        ("--target x86 --landing-pad", "IBT, SHSTK"),
        (
            "--target aarch64 --landing-pad --sign-return-address",
            "BTI, PAC",
        ),
    ] {
        let script = format!("surety jit f.bpf {flags} --format elf -o f.o && readelf -WSn f.o");
        let report = folder.sh(&script).success();
        assert!(
            report.contains(".note.GNU-stack") && report.contains(features),
            "{report}"
        );
    }
}

#[test]
fn blinding_hides_constants_and_repeats_only_with_a_seed() {
    let folder = Folder::new().with("f.bpf", filter_bytes(&[(0x06, 0, 0, 0x3c90_9090)]));
    let code = |flags: &str| {
        folder
            .sh(&format!("surety jit f.bpf --target x86_64 {flags} -o code"))
            .success();
        folder.read("code")
    };
    let shows = |code: Vec<u8>| {
        code.windows(4)
            .any(|bytes| bytes == [0x90, 0x90, 0x90, 0x3c])
    };
    assert!(shows(code("")) && !shows(code("--seed 1")));
    assert_eq!(code("--seed 1"), code("--blind --seed 1"));
    assert_ne!(code("--blind"), code("--blind"));
}

#[test]
#[cfg_attr(not(target_arch = "x86_64"), ignore = "expects x86-64's answers")]
fn what_is_amiss_is_said() {
    let folder = Folder::new().with("f.bpf", filter_bytes(&[(0x28, 0, 0, 12), ALLOW]));
    let jit = |arguments: &str| folder.sh(&format!("surety jit {arguments} -o code"));
    jit("f.bpf --target x86_64").fails(1, &["instruction 0: ldh [12]", "rule not-in-seccomp"]);
    jit("/dev/zero --target x86_64").fails(1, &["rule too-long"]);
    jit("f.bpf --target x86_64 --sign-return-address").fails(2, &["needs --target aarch64"]);
    jit("f.bpf --target x86_64 --regparm").fails(2, &["needs --target x86"]);
    jit("f.bpf --target ppc --hardware-divide").fails(2, &["needs --target arm"]);
    jit("f.bpf --target arm --landing-pad").fails(2, &["has no instruction on arm"]);
    jit("f.bpf --target x86_64 --symbol 'a b'").fails(2, &["C identifier"]);
    jit("f.bpf --target x86_64 --symbol surety_callback").fails(2, &["different names"]);
    for kind in ["socket", "inet-diag"] {
        jit(&format!("p.scpl --target x86_64 --kind {kind}")).fails(2, &["to a seccomp filter"]);
    }
    assert!(!folder.path("code").exists());
    jit("f.bpf --target x86_64 --kind socket").fails(0, &["the loader must aim the jump at byte"]);
    jit("p.scpl --target aarch64").fails(0, &["--arch aarch64"]);
}
