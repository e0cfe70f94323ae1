//! Packets a second through native code, beside libpcap's interpreter.

use std::ffi::c_uint;
use std::hint::black_box;
use std::time::Instant;

use fastrand::Rng;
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

/// A batch is about what `surety filter` reads at once.
const BATCH: usize = 1000;
const BATCHES: usize = 100;
const ROUNDS: usize = 51;
const MIN_SPEEDUP: f64 = 3.0;

/// libpcap's `bpf_filter`, which takes the length on the wire and then the captured one.
type Interpreter = unsafe extern "C" fn(*const Record, *const u8, c_uint, c_uint) -> c_uint;

pub fn run(targets: &mut Targets) {
    let libpcap = Libpcap::load().expect("libpcap is installed");
    // SAFETY: that is the function's type.
    let interpreter: Interpreter = unsafe { *libpcap.library().get("bpf_filter").unwrap() };
    let mut rng = Rng::with_seed(1);
    let batches = [(); BATCHES].map(|()| Capture::generate(&mut rng, BATCH));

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

        let mut samples = vec![[Vec::new(), Vec::new()]; BATCHES];
        for _ in 0..ROUNDS {
            for (batch, [interpreted, compiled]) in batches.iter().zip(&mut samples) {
                interpreted.push(microseconds(batch, theirs));
                compiled.push(microseconds(batch, ours));
            }
        }
        let [interpreted, compiled] = [0, 1].map(|side| {
            let medians = samples.iter().map(|it| measure::median(it[side].clone()));
            (BATCH * BATCHES) as f64 / medians.sum::<f64>()
        });
        let kept: usize = batches
            .iter()
            .map(|batch| kept(batch.packets(), ours))
            .sum();
        let (length, ratio) = (records.len(), compiled / interpreted);
        println!(
            "| {expression:31} | {length:6} | {kept:6} | {interpreted:12.1} | {compiled:11.1} | {ratio:5.1} |"
        );
        targets.require(
            "Packets: the same ones are kept as by libpcap",
            (batches.iter().flat_map(Capture::packets))
                .all(|(bytes, length)| ours(bytes, length) == theirs(bytes, length)),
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

/// Times a filter on a fresh copy, which is in the cache as it would be after a `read`.
fn microseconds(batch: &Capture, filter: impl Fn(&[u8], u32) -> u32) -> f64 {
    let batch = batch.clone();
    let packets = black_box(Vec::from_iter(batch.packets()));
    let start = Instant::now();
    black_box(kept(packets.iter().copied(), filter));
    start.elapsed().as_secs_f64() * 1e6
}

fn kept<'a>(
    packets: impl Iterator<Item = (&'a [u8], u32)>,
    filter: impl Fn(&[u8], u32) -> u32,
) -> usize {
    let matches = |(bytes, length)| usize::from(filter(bytes, length) != 0);
    packets.map(matches).sum()
}
