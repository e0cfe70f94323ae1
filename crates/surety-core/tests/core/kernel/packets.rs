//! Socket filters return what the specification returns. Linux shows the result by how much of a
//! datagram it keeps.

use std::io::ErrorKind;
use std::os::unix::net::UnixDatagram;

use surety_core::{Kind, Packet};

use super::attach;
use crate::native::draw_twice;
use crate::random::filters::{PACKET_LENGTH, body};
use crate::random::{pick, seeds};
use crate::{branch, filter, record};

const IFINDEX: usize = 2;
const HATYPE: usize = 7;

/// A datagram on a Unix socket has no device and no MAC header.
fn datagram(bytes: &[u8]) -> Packet<'_> {
    let mut ancillaries = [Some(0); 16];
    (ancillaries[IFINDEX], ancillaries[HATYPE]) = (None, None);
    Packet {
        length: PACKET_LENGTH,
        bytes,
        network: bytes,
        mac: &[],
        ancillaries,
    }
}

#[test]
fn random_filters_keep_the_same_bytes() {
    let (sender, receiver) = UnixDatagram::pair().unwrap();
    receiver.set_nonblocking(true).unwrap();
    let mut kept_lengths = std::collections::HashSet::new();
    for (seed, mut rng) in seeds(4000) {
        let length = rng.u8(1..12);
        let prologue = vec![
            record(0x01, rng.u32(..8)),
            record(0x03, 0),
            record(0x02, 15),
        ];
        // One byte of the accumulator, plus one to tell it from a failed load.
        let shift = pick(&mut rng, &[0, 0, 8, 16, 24]);
        let epilogue = vec![
            record(0x74, shift),
            record(0x54, 0xff),
            record(0x04, 1),
            record(0x16, 0),
        ];
        let filter = filter(&[prologue, body(&mut rng, Kind::Socket, length), epilogue].concat());

        let mut bytes = [0; PACKET_LENGTH as usize];
        rng.fill(&mut bytes);
        let expected = filter.run_on_packets(&[datagram(&bytes)]).unwrap()[0].result;

        attach(&receiver, &filter).unwrap();
        sender.send(&bytes).unwrap();
        let kept = match receiver.recv(&mut bytes) {
            Err(error) if error.kind() == ErrorKind::WouldBlock => 0,
            received => received.unwrap() as u32,
        };
        assert_eq!(
            kept,
            expected.min(PACKET_LENGTH),
            "seed {seed}: {filter:x?}"
        );
        kept_lengths.insert(kept);
    }
    assert!(kept_lengths.len() > 200);
}

#[test]
fn two_draws_with_equal_registers_differ() {
    let (sender, receiver) = UnixDatagram::pair().unwrap();
    // Keeps two bytes if the draws differ, and else one.
    let compare = [branch(0x1d, 0, 0, 1), record(0x06, 1), record(0x06, 2)];
    attach(&receiver, &filter(&[&draw_twice()[..], &compare].concat())).unwrap();
    let mut kept = (0..4).map(|_| {
        sender.send(&[0; 2]).unwrap();
        receiver.recv(&mut [0; 2]).unwrap()
    });
    assert!(kept.any(|bytes| bytes == 2));
}
