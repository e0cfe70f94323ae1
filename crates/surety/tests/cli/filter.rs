//! `surety filter`.

use serde_json::json;
use surety_core::{Filter, Packet};

use crate::captures::Order::{Big, Little};
use crate::captures::{ETHERNET, MICROSECONDS, NANOSECONDS, RAW_IP, ethernet, ip, mixed, pcap};
use crate::{Fields, Folder, filter_bytes};

pub const EXPRESSIONS: [&str; 9] = [
    "tcp port 443",
    "udp port 53",
    "host 10.0.0.1",
    "tcp[tcpflags] & tcp-syn != 0",
    "net 10.0.0.0/24 and not port 22",
    "vlan 7 and tcp",
    "ip6 or arp",
    "greater 150",
    "ip and ip[2:2] - ((ip[0] & 0xf) << 2) - ((tcp[12] & 0xf0) >> 2) != 0",
];

fn web() -> Vec<u8> {
    ethernet(0x0800, &ip(6, 80))
}

fn dns() -> Vec<u8> {
    ethernet(0x0800, &ip(17, 53))
}

fn folder() -> Folder {
    Folder::new().with("in.pcap", pcap(&[web(), dns(), web()]))
}

#[test]
fn it_keeps_what_tcpdump_keeps() {
    // Enough for records to straddle reads.
    let folder = Folder::new().with("in.pcap", pcap(&mixed(5000)));
    for expression in EXPRESSIONS {
        let script = format!(
            "tcpdump -O -r - -w - '{expression}' <in.pcap >theirs 2>/dev/null &&
             tcpdump -O -r - -ddd '{expression}' <in.pcap >filter 2>/dev/null &&
             surety filter -e '{expression}' in.pcap -o direct &&
             cat in.pcap | surety filter filter - >piped"
        );
        folder.sh(&script).success();
        let theirs = folder.read("theirs");
        assert!(
            (1000..folder.read("in.pcap").len()).contains(&theirs.len()),
            "{expression}"
        );
        assert!(
            folder.read("direct") == theirs && folder.read("piped") == theirs,
            "{expression}"
        );
    }
}

#[test]
fn expressions_that_libpcaps_optimiser_gets_wrong() {
    let mut expired = web();
    expired[14 + 8] = 0;
    let folder = Folder::new().with("in", pcap(&[web(), expired, ethernet(0x0806, &[0; 28])]));
    for (expression, count) in [
        ("ip[8] & 0xffffffff != 0", "1\n"),
        ("1/2=1/3&&1>4/5&&1>6/7", "3\n"),
        ("ip and arp", "0\n"),
    ] {
        let finished = folder.sh(&format!("surety filter -e '{expression}' in --count"));
        assert_eq!(finished.success(), count, "{expression}");
    }
}

#[test]
fn an_expression_may_be_longer_than_linux_takes() {
    let mut rng = fastrand::Rng::with_seed(1);
    let mut frames = mixed(300);
    for number in 0..1000 {
        let mut packet = ip([6, 17][number % 2], rng.u16(1000..1400));
        packet[18..20].copy_from_slice(&rng.u16(256..656).to_be_bytes());
        frames.push(ethernet(0x0800, &packet));
    }
    let folder = Folder::new().with("in.pcap", pcap(&frames));
    let list = |joint, item: fn(usize) -> String| Vec::from_iter((0..200).map(item)).join(joint);
    let hosts = list(" or ", |it| format!("host 10.0.1.{it}"));
    let ports = list(" or ", |it| (1000 + 2 * it).to_string());
    let sums = list(" and ", |it| format!("udp[2:2] + ip[19] != {}", 1100 + it));
    for expression in [format!("({hosts}) and not (port {ports})"), hosts, sums] {
        let script = format!(
            "tcpdump -O -r - -w - '{expression}' <in.pcap >theirs 2>/dev/null &&
             tcpdump -O -r - -ddd '{expression}' <in.pcap 2>/dev/null | wc -l &&
             surety filter -e '{expression}' in.pcap -o ours"
        );
        let length: usize = folder.sh(&script).success().trim().parse().unwrap();
        let theirs = folder.read("theirs");
        assert!(length > 4097 && (5000..50_000).contains(&theirs.len()));
        assert!(folder.read("ours") == theirs, "{expression}");
    }
}

#[test]
fn an_interface_that_the_expression_cannot_apply_to_matches_nothing() {
    const USB: u16 = 220;
    for (links, frames) in [([ETHERNET, USB], 0), ([USB, ETHERNET], 1)] {
        let head = [
            Little.section(),
            links.map(|it| Little.interface(it)).concat(),
        ]
        .concat();
        let (usb, kept) = (
            Little.packet(1 - frames, &dns()),
            Little.packet(frames, &dns()),
        );
        let folder = Folder::new().with("in", [&head[..], &usb, &kept, &usb].concat());
        let finished = folder.sh("surety filter -e 'udp port 53' in -o out --json");
        assert_eq!(finished.json(0), json!({ "packets": 3, "kept": 1 }));
        assert!(finished.stderr.starts_with("warning: ") && finished.stderr.contains("USB"));
        assert_eq!(finished.stderr.lines().count(), 1);
        assert_eq!(folder.read("out"), [head, kept].concat());

        let inapplicable = folder.sh("surety filter -e 'type mgt' in --count");
        inapplicable.fails(2, &["none of its interfaces"]);
        let misspelt = folder.sh("surety filter -e 'udp prot 53' in --count");
        misspelt.fails(2, &["error: libpcap cannot compile"]);
    }
}

#[test]
fn pcap_keeps_its_byte_order_and_resolution() {
    for order in [Little, Big] {
        for magic in [MICROSECONDS, NANOSECONDS] {
            let folder =
                Folder::new().with("in", order.pcap(magic, RAW_IP, &[ip(6, 80), ip(17, 53)]));
            folder.sh("surety filter -e udp in -o out").success();
            assert_eq!(folder.read("out"), order.pcap(magic, RAW_IP, &[ip(17, 53)]));
        }
        // This link header is an address family in the capture's byte order.
        let looped = [[order.words(&[2]), ip(6, 80)].concat()];
        let folder = Folder::new().with("in", order.pcap(MICROSECONDS, 0, &looped));
        assert_eq!(folder.sh("surety filter -e ip in --count").success(), "1\n");
    }
}

#[test]
fn pcapng_keeps_its_sections_and_interfaces() {
    let (mut input, mut expected) = (Vec::new(), Vec::new());
    for (order, frames, datagrams) in [(Little, 0, 1), (Big, 1, 0)] {
        let mut links = [RAW_IP; 2];
        links[frames as usize] = ETHERNET;
        let on_first = |protocol| match links[0] {
            ETHERNET => ethernet(0x0800, &ip(protocol, 80)),
            _ => ip(protocol, 80),
        };
        let simple = |packet: Vec<u8>| order.block(3, &[packet.len() as u32], &packet);
        let obsolete = |packet: Vec<u8>| {
            let length = packet.len() as u32;
            order.block(2, &[order.halves(frames, 9), 0, 0, length, length], &packet)
        };
        let mut with_length = order.section();
        with_length[16..24].fill(1);
        input.extend(with_length);
        expected.extend(order.section());
        for (block, kept) in [
            (order.interface(links[0]), true),
            (simple(on_first(6)), true),
            (simple(on_first(17)), false),
            (order.interface(links[1]), true),
            (order.packet(frames.into(), &web()), true),
            (order.packet(frames.into(), &dns()), false),
            (order.packet(datagrams, &ip(6, 80)), true),
            (order.packet(datagrams, &ip(17, 80)), false),
            (obsolete(web()), true),
            (obsolete(dns()), false),
            (order.block(0x0a, &[0x544c_534b, 4], b"keys"), true),
            (order.block(0x4000_0bad, &[1], b"do not copy"), false),
        ] {
            expected.extend(if kept { &block[..] } else { &[] });
            input.extend(block);
        }
    }
    let folder = Folder::new().with("in", input);
    let report = folder.sh("surety filter -e tcp in -o out --json").json(0);
    assert_eq!(report, json!({ "packets": 16, "kept": 8 }));
    assert_eq!(folder.read("out"), expected);
    folder
        .sh("dd if=in bs=1 status=none | surety filter -e tcp - | cmp - out")
        .success();
}

#[test]
fn packets_before_the_damage_are_written() {
    let classic = pcap(&[web()]);
    let modern = [
        Little.section(),
        Little.interface(ETHERNET),
        Little.packet(0, &web()),
    ]
    .concat();
    let next = Little.packet(0, &web());
    for (intact, damage, complaint) in [
        (&classic, vec![0; 7], "truncated"),
        (&classic, Little.words(&[0, 0, 60, 60, 0]), "truncated"),
        (
            &classic,
            Little.words(&[0, 0, !0, 60]),
            "longer than 262144",
        ),
        (&modern, next[..40].to_vec(), "truncated"),
        (
            &modern,
            [&next[..next.len() - 4], &[0; 4]].concat(),
            "don't match",
        ),
        (&modern, Little.words(&[6, 0, 0]), "too short"),
        (
            &modern,
            Little.block(6, &[0, 0, 0, 9, 9], b"four"),
            "too short",
        ),
        (&modern, Little.packet(1, &web()), "interface 1"),
        (
            &modern,
            [Little.words(&[6, !3]), vec![0; 17 << 20]].concat(),
            "longer than",
        ),
    ] {
        let folder = Folder::new().with("in", [&intact[..], &damage].concat());
        let place = format!("in: damaged at byte {}", intact.len());
        let parts = [&place[..], complaint, "kept 1 of the 1 packets"];
        folder.sh("surety filter -e tcp in -o out").fails(2, &parts);
        assert_eq!(&folder.read("out"), intact);
    }
}

#[test]
fn a_mistake_leaves_every_file_alone() {
    let folder = folder()
        .with("out", "precious")
        .with("empty", "")
        .with(
            "in.pcapng",
            [Little.section(), Little.interface(RAW_IP)].concat(),
        )
        .with("bad.bpf", filter_bytes(&[(0x34, 0, 0, 0), (0x16, 0, 0, 0)]))
        .with(
            "mark.bpf",
            filter_bytes(&[(0x20, 0, 0, 0xffff_f014), (0x16, 0, 0, 0)]),
        );
    for (arguments, status, complaint) in [
        (
            "-e 'tcp prot 80' in.pcap -o out",
            2,
            "libpcap cannot compile",
        ),
        (
            "-e 'ether host 2:2:2:2:2:2' in.pcapng -o out",
            2,
            "link type RAW",
        ),
        ("-e tcp p.scpl -o out", 2, "not a pcap or pcapng"),
        ("-e tcp empty -o out", 2, "not a pcap or pcapng"),
        ("-e tcp missing -o out", 2, "cannot read missing"),
        ("bad.bpf in.pcap -o out", 1, "instruction 0: div #0"),
        (
            "mark.bpf in.pcap -o out",
            2,
            "instruction 0 loads an ancillary",
        ),
        ("in.pcap bad.bpf -o out", 2, "the filter comes first"),
        ("in.pcap -o out", 2, "give a filter and a capture"),
        ("- - -o out", 2, "both be standard input"),
        ("-e tcp in.pcap -o ./in.pcap", 2, "also an input"),
        ("-e tcp - -o in.pcap <in.pcap", 2, "also an input"),
        ("-e tcp in.pcap >>in.pcap", 2, "also an input"),
        ("-e tcp in.pcap -o /dev/full", 2, "No space left"),
    ] {
        folder
            .sh(&format!("surety filter {arguments}"))
            .fails(status, &[complaint]);
        assert_eq!(folder.read("out"), b"precious");
        assert_eq!(folder.read("in.pcap"), pcap(&[web(), dns(), web()]));
    }
}

#[test]
fn special_offsets_mean_what_the_specification_says() {
    let frames = mixed(200);
    let packets = Vec::from_iter(frames.iter().map(|frame| Packet {
        length: frame.len() as u32 + 100,
        bytes: frame,
        network: frame.get(14..).unwrap_or_default(),
        mac: frame,
        ancillaries: [Some(0); 16],
    }));
    let folder = Folder::new().with("in.pcap", pcap(&frames));
    for (code, offset, value) in [
        (0x30, 0xfff0_0009, 6),
        (0x20, 0xfff0_0025, 0x5252_5252),
        (0x28, 0xffe0_000c, 0x0800),
        (0x30, 0xffdf_ffff, 0),
        (0x30, 0xffff_f030, 0),
    ] {
        let records: [Fields; 4] = [
            (code, 0, 0, offset),
            (0x15, 0, 1, value),
            (6, 0, 0, 1),
            (6, 0, 0, 0),
        ];
        let bytes = filter_bytes(&records);
        let outcomes = Filter::from_bytes(&bytes)
            .unwrap()
            .run_on_packets(&packets)
            .unwrap();
        let kept = frames
            .iter()
            .zip(outcomes)
            .filter(|(_, outcome)| outcome.result != 0);
        std::fs::write(folder.path("f.bpf"), bytes).unwrap();
        folder.sh("surety filter f.bpf in.pcap -o out").success();
        let expected = pcap(&Vec::from_iter(kept.map(|(frame, _)| frame)));
        assert!(folder.read("out") == expected, "{offset:#x}");
    }
}

#[test]
fn no_page_is_writable_and_executable() {
    let script =
        "strace -o trace -e mmap,mprotect,pkey_mprotect surety filter -e udp in.pcap --count";
    let folder = folder();
    assert_eq!(folder.sh(script).success(), "1\n");
    let trace = String::from_utf8(folder.read("trace")).unwrap();
    let executable = Vec::from_iter(trace.lines().filter(|line| line.contains("PROT_EXEC")));
    assert!(
        executable.iter().any(|line| line.starts_with("mprotect")),
        "{trace}"
    );
    assert!(
        executable.iter().all(|line| !line.contains("PROT_WRITE")),
        "{trace}"
    );
}

#[test]
fn memory_does_not_grow_with_the_capture() {
    let folder = Folder::new().with(
        "in.pcap",
        pcap(&vec![[web(), vec![0; 1000]].concat(); 1000]),
    );
    let [short, long] = [1, 100].map(|megabytes| {
        let script = format!(
            "(head -c 24 in.pcap; for _ in $(seq {megabytes}); do tail -c +25 in.pcap; done) |
             env time -o peak -f %M surety filter -e tcp - -o /dev/null --count; cat peak"
        );
        let printed = folder.sh(&script).success();
        let (kept, kibibytes) = printed.trim().split_once('\n').unwrap();
        assert_eq!(kept, format!("{megabytes}000"));
        kibibytes.parse::<u32>().unwrap()
    });
    assert!(long < short + 4096, "{short} KiB, then {long} KiB");
}

#[test]
fn matches_are_written_while_the_input_waits() {
    let script = "mkfifo done; (cat in.pcap; cat done) | timeout 60 surety filter -e udp - |
                  (head -c 95 >out; : >done)";
    let folder = folder();
    folder.sh(script).success();
    assert_eq!(folder.read("out"), pcap(&[dns()]));
}

#[test]
fn a_terminal_gets_progress_and_no_packets() {
    let on_terminal =
        |command: &str| folder().sh(&format!("TERM=xterm script -qec '{command}' log"));
    // The capture stays open, and keeps coming, until the bar has been drawn.
    let slow =
        "(cat in.pcap; until grep -q \"B in\" log; do tail -c +25 in.pcap; sleep 0.1; done) |
                timeout 60 surety filter -e tcp - -o out";
    let finished = folder().sh(&format!("TERM=xterm script -qefc '{slow}' log"));
    assert!(finished.success().contains("B in"));
    let refused = on_terminal("surety filter -e tcp in.pcap");
    assert!(
        refused.status == 2 && refused.stdout.contains("use -o FILE"),
        "{refused:?}"
    );
}

#[test]
fn only_expressions_need_libpcap() {
    let folder = folder().with("all", "1,6 0 0 1").with(
        "absent.c",
        "void *dlopen(const char *name, int flags) { return 0; }",
    );
    folder.sh("cc -shared -o absent.so absent.c").success();
    let without =
        |arguments| folder.sh(&format!("LD_PRELOAD=./absent.so surety filter {arguments}"));
    assert_eq!(without("all in.pcap --count").success(), "3\n");
    without("-e tcp in.pcap --count").fails(2, &["expressions need libpcap", "tcpdump -ddd"]);
}

#[test]
fn garbled_captures_end_in_a_count_or_an_error() {
    let blocks = [
        Big.section(),
        Big.interface(ETHERNET),
        Big.packet(0, &web()),
        Big.block(3, &[4], b"four"),
    ];
    let originals = [pcap(&[web(), dns()]), blocks.concat().repeat(2)];
    let mut rng = fastrand::Rng::with_seed(1);
    let mut folder = Folder::new().with("all", "1,6 0 0 1");
    for number in 0..200 {
        let mut bytes = originals[number % 2].clone();
        for _ in 0..3 {
            let victim = rng.usize(..bytes.len());
            bytes[victim] = [0, 1, 12, 0xff, rng.u8(..)][rng.usize(..5)];
        }
        folder = folder.with(&format!("{number}.in"), bytes);
    }
    let script =
        "for f in *.in; do surety filter all $f --count >/dev/null 2>&1; echo $?; done | sort -u";
    assert_eq!(folder.sh(script).success(), "0\n2\n");
}
