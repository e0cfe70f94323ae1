//! INET_DIAG bytecode. An input is a UDP socket to open, as its context; ports tell them apart.

use std::net::{IpAddr, Ipv6Addr};

use fastrand::Rng;
use surety_core::inet_diag::{Bytecode, Socket};

use crate::choice::pick;
use crate::vectors::{FILTERS, Section, Vector};

const INET: u8 = 2;
const INET6: u8 = 10;
const PORT_LOCKED: u16 = 8;

/// Sources and destinations that work with only a loopback device.
const ENDS: [(&str, Option<&str>); 6] = [
    ("0.0.0.0", None),
    ("127.0.0.1", Some("127.200.3.4")),
    ("127.200.3.4", Some("127.0.0.1")),
    ("::1", Some("::1")),
    ("::ffff:127.0.0.1", Some("::ffff:127.200.3.4")),
    ("2001:db8:1:2:3:4:5:6", None),
];

pub fn section(rng: &mut Rng, is_32_bit: bool) -> Section {
    let ends = ENDS.iter().chain(&ENDS).zip(0..);
    let sockets = Vec::from_iter(ends.map(|(&(source, destination), number)| Socket {
        source: address(source),
        destination: address(destination.unwrap_or("::")),
        source_port: 2000 + 5000 * number,
        destination_port: destination.map_or(0, |_| rng.u16(1..)),
        family: if source.contains(':') { INET6 } else { INET }.into(),
        user_locks: pick(rng, &[0, PORT_LOCKED]),
        ifindex: rng.u32(..2),
        mark: pick(rng, &[0, 1, 0x8000_0101]),
        // The root's. With 32-bit inode numbers, a generation is above it.
        cgroup: u64::from(is_32_bit) << 32 | 1,
    }));
    let vector = |number| {
        let count = rng.usize(1..if number % 15 == 0 { 300 } else { 6 });
        let bytecode = bytecode(rng, count, &sockets);
        let selected = bytecode.run(&sockets).expect("it was built valid");
        Vector {
            filter: bytecode.bytes().into(),
            expected: selected.into_iter().map(u32::from).collect(),
        }
    };
    Section {
        vectors: (0..FILTERS).map(vector).collect(),
        inputs: sockets.iter().map(|it| it.to_bytes().into()).collect(),
    }
}

fn address(text: &str) -> [u8; 16] {
    match text.parse().expect("it is an address") {
        IpAddr::V4(address) => Ipv6Addr::from(u128::from(address.to_bits()) << 96).octets(),
        IpAddr::V6(address) => address.octets(),
    }
}

fn bytecode(rng: &mut Rng, count: usize, sockets: &[Socket]) -> Bytecode {
    let operations = Vec::from_iter((0..count).map(|_| {
        let like = &sockets[rng.usize(..sockets.len())];
        operation(rng, like)
    }));
    let sizes = Vec::from_iter(operations.iter().map(|(_, arguments)| 4 + arguments.len()));
    let mut bytes = Vec::new();
    for (position, (code, arguments)) in operations.iter().enumerate() {
        let rest = &sizes[position..];
        let rejects = rng.usize(..count) < 2;
        let no = match rejects {
            true => rest.iter().sum::<usize>() + 4,
            false => rest.iter().take(rng.usize(1..5)).sum(),
        };
        bytes.extend([*code, rest[0] as u8]);
        bytes.extend((no as u16).to_le_bytes());
        bytes.extend(arguments);
    }
    bytes.into()
}

/// A code and its arguments, near enough to those of a socket for the test to go either way.
fn operation(rng: &mut Rng, like: &Socket) -> (u8, Vec<u8>) {
    let (host, ports, port, address) = match rng.bool() {
        true => (7, [2, 3, 11], like.source_port, like.source),
        false => (8, [4, 5, 12], like.destination_port, like.destination),
    };
    match rng.u8(..12) {
        0 => (pick(rng, &[0, 1]), vec![]),
        1 => (6, vec![]),
        2 => (9, like.ifindex.to_le_bytes().into()),
        3 => {
            let mask = pick(rng, &[1, 0x8000_0000, u32::MAX]);
            (10, [like.mark & mask, mask].map(u32::to_le_bytes).concat())
        }
        4 => {
            let cgroup = like.cgroup ^ pick(rng, &[0, 0, 2, 1 << 32]);
            (13, cgroup.to_le_bytes().into())
        }
        5..8 => {
            let bound = port.wrapping_add_signed(rng.i16(-1..=1));
            (pick(rng, &ports), [[0; 2], bound.to_le_bytes()].concat())
        }
        _ => (host, host_condition(rng, like.family, address, port)),
    }
}

fn host_condition(rng: &mut Rng, family: u16, address: [u8; 16], port: u16) -> Vec<u8> {
    let (family, mut address) = match rng.u8(..6) {
        0 => (0, vec![]),
        _ if family == u16::from(INET) => (INET, address[..4].to_vec()),
        1 | 2 => (INET, address[12..].to_vec()),
        _ => (INET6, address.to_vec()),
    };
    let bits = rng.usize(..=8 * address.len());
    // A bit just inside the prefix matters, and one just outside does not.
    let flipped = bits.saturating_sub(rng.usize(..2));
    if let Some(byte) = address.get_mut(flipped / 8) {
        *byte ^= 0x80 >> (flipped % 8);
    }
    let port = pick(rng, &[-1, -1, i32::from(port)]);
    [
        &[family, bits as u8, 0, 0],
        &port.to_le_bytes(),
        &address[..],
    ]
    .concat()
}
