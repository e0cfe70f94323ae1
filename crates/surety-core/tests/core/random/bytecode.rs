//! Random INET_DIAG bytecode, written from the structures in Linux's `inet_diag.h`.

use fastrand::Rng;
use surety_core::ByteOrder;
use surety_core::inet_diag::Socket;

use super::{pick, word};

pub const MARK_COND: u8 = 10;
pub const CGROUP_COND: u8 = 13;

const INET: u8 = 2;
const INET6: u8 = 10;

/// Bytecode that Linux accepts, whose constants are those of `sockets` or near them.
pub fn valid(rng: &mut Rng, length: usize, codes: &[u8], sockets: &[Socket]) -> Vec<u8> {
    valid_in(ByteOrder::Little, rng, length, codes, sockets)
}

/// The same, for a kernel of either byte order.
pub fn valid_in(
    order: ByteOrder,
    rng: &mut Rng,
    length: usize,
    codes: &[u8],
    sockets: &[Socket],
) -> Vec<u8> {
    let mut draw = |_| {
        let (code, socket) = (pick(rng, codes), pick(rng, sockets));
        let mut bytes = [vec![code, 0, 0, 0], arguments(order, rng, code, &socket)].concat();
        if rng.u8(..8) == 0 {
            // Nothing looks at bytes that `yes` skips.
            bytes.extend(rng.u32(..).to_le_bytes());
        }
        bytes
    };
    let mut operations = Vec::from_iter((0..length).map(&mut draw));
    for index in 0..length {
        let skipped = match rng.u8(..8) {
            0 => rng.usize(1..=length - index + 1),
            _ => rng.usize(1..=3),
        };
        let sizes = operations[index..].iter().map(Vec::len).chain([4]);
        let no: usize = sizes.take(skipped).sum();
        let operation = &mut operations[index];
        operation[1] = operation.len() as u8;
        operation[2..4].copy_from_slice(&order.arrange((no as u16).to_le_bytes()));
    }
    operations.concat()
}

/// Short bytecode, which Linux is about as likely to reject as to accept.
pub fn doubtful(rng: &mut Rng, codes: &[u8], sockets: &[Socket]) -> Vec<u8> {
    let length = rng.usize(1..6);
    let mut bytes = valid(rng, length, codes, sockets);
    let victim = rng.usize(..bytes.len());
    match rng.u8(..6) {
        0 => bytes.truncate(victim),
        1 => bytes[victim] = rng.u8(..),
        2 => bytes[victim] = pick(rng, &[0, 1, 2, 4, 7, 8, 14, 32, 33, 128, 129]),
        3 | 4 => {
            let victim = &mut bytes[victim / 4 * 4..].iter_mut().take(3).last().unwrap();
            **victim = victim.wrapping_add_signed(pick(rng, &[-8, -4, 1, 4, 8]));
        }
        _ => {}
    }
    bytes
}

fn arguments(order: ByteOrder, rng: &mut Rng, code: u8, socket: &Socket) -> Vec<u8> {
    let (address, port) = match code {
        2 | 3 | 7 | 11 => (socket.source, socket.source_port),
        _ => (socket.destination, socket.destination_port),
    };
    let port = port.wrapping_add_signed(pick(rng, &[-1, 0, 0, 0, 1]));
    match code {
        2..=5 | 11 | 12 => [[0, 0], order.arrange(port.to_le_bytes())].concat(),
        7 | 8 => {
            let (family, mut address) = match rng.u8(..8) {
                0 => (0, vec![]),
                1..3 => (INET, address[..4].to_vec()),
                3..5 => (INET, address[12..].to_vec()),
                _ => (INET6, address.to_vec()),
            };
            let bits = 8 * address.len();
            if bits > 0 && rng.bool() {
                address[rng.usize(..bits / 8)] ^= 1 << rng.u8(..8);
            }
            let prefix = if rng.bool() { bits } else { rng.usize(..=bits) };
            let port = pick(rng, &[-1, -1, port.into(), i32::from(port) + 0x10000]);
            [
                &[family, prefix as u8, 0, 0][..],
                &order.arrange(port.to_le_bytes()),
                &address,
            ]
            .concat()
        }
        9 => order.arrange(socket.ifindex.to_le_bytes()).into(),
        MARK_COND => {
            let mask = word(rng);
            let mark = socket.mark & pick(rng, &[mask, mask, u32::MAX]);
            [mark, mask]
                .map(|it| order.arrange(it.to_le_bytes()))
                .concat()
        }
        CGROUP_COND => {
            let id = socket.cgroup ^ pick(rng, &[0, 0, 1, 1 << 32]);
            order.arrange(id.to_le_bytes()).into()
        }
        _ => vec![],
    }
}

/// A socket of either family, with IPv4-mapped addresses among those of IPv6.
pub fn socket(rng: &mut Rng) -> Socket {
    let [source, destination] = [(); 2].map(|()| match rng.bool() {
        true => rng.u128(..).to_be_bytes(),
        false => (0xffff << 32 | u128::from(word(rng))).to_be_bytes(),
    });
    Socket {
        source,
        destination,
        source_port: word(rng) as u16,
        destination_port: word(rng) as u16,
        family: pick(rng, &[INET, INET6]).into(),
        user_locks: rng.u16(..16),
        ifindex: word(rng),
        mark: word(rng),
        cgroup: super::long(rng),
    }
}
