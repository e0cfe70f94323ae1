//! Packets a second through native code, beside libpcap's interpreter.

use std::ffi::c_uint;
use std::hint::black_box;

use surety_capture::libpcap::Libpcap;
use surety_capture::{Link, PacketFilter};
use surety_core::Record;

use crate::measure;
use crate::targets::Targets;
use crate::traffic::Capture;

pub const EXPRESSIONS: [&str; 5] = [
    "tcp port 443",
    "udp port 53",
    "host 10.0.0.1",
    "tcp[tcpflags] & tcp-syn != 0",
    "net 10.0.0.0/24 and not port 22",
];

const PACKETS: usize = 100_000;
const ROUNDS: usize = 51;
const MIN_SPEEDUP: f64 = 3.0;

/// libpcap's `bpf_filter`, which takes the length on the wire and then the captured one.
type Interpreter = unsafe extern "C" fn(*const Record, *const u8, c_uint, c_uint) -> c_uint;

pub fn run(targets: &mut Targets) {
    let libpcap = Libpcap::load().expect("libpcap is installed");
    // SAFETY: that is the function's type.
    let interpreter: Interpreter = unsafe { *libpcap.library().get("bpf_filter").unwrap() };
    let capture = Capture::generate(PACKETS);

    println!("## Packets\n");
    println!(
        "| Expression                      | Length |   Kept | libpcap Mpps | Surety Mpps | Ratio |"
    );
    println!(
        "|---------------------------------|-------:|-------:|-------------:|------------:|------:|"
    );
    for expression in EXPRESSIONS {
        let filter = libpcap.compile(expression, Link::ETHERNET).unwrap();
        let native = PacketFilter::load(&filter, Link::ETHERNET).unwrap();
        let records = filter.records();
        let ours = |bytes: &[u8], length| native.run(bytes, length);
        // SAFETY: libpcap made the records, and the captured length is that of the bytes.
        let theirs = |bytes: &[u8], length| unsafe {
            interpreter(records.as_ptr(), bytes.as_ptr(), length, bytes.len() as u32)
        };

        let tasks: [&dyn Fn(); 2] = [&|| _ = black_box(kept(&capture, theirs)), &|| {
            _ = black_box(kept(&capture, ours))
        }];
        let times = measure::interleaved(ROUNDS, &tasks);
        let [interpreted, compiled] = [times[0], times[1]].map(|ms| PACKETS as f64 / ms / 1e3);
        let (length, kept, ratio) = (records.len(), kept(&capture, ours), compiled / interpreted);
        println!(
            "| {expression:31} | {length:6} | {kept:6} | {interpreted:12.1} | {compiled:11.1} | {ratio:5.1} |"
        );
        targets.require(
            "Packets: the same ones are kept as by libpcap",
            (capture.packets()).all(|(bytes, length)| ours(bytes, length) == theirs(bytes, length)),
        );
        targets.require(
            format!(
                "Packets: at least {MIN_SPEEDUP} times as many a second as libpcap's interpreter"
            ),
            ratio >= MIN_SPEEDUP,
        );
    }
    println!();
}

fn kept(capture: &Capture, filter: impl Fn(&[u8], u32) -> u32) -> usize {
    let matches = |(bytes, length)| usize::from(filter(bytes, length) != 0);
    capture.packets().map(matches).sum()
}
