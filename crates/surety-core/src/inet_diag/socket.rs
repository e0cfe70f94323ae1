//! What bytecode runs on.

use crate::ByteOrder;

/// A socket as the bytecode sees it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Socket {
    /// The local address in network order. IPv4 uses the first four bytes.
    pub source: [u8; 16],
    /// The remote address.
    pub destination: [u8; 16],
    /// The local port.
    pub source_port: u16,
    /// The remote port.
    pub destination_port: u16,
    /// `AF_INET` or `AF_INET6`.
    pub family: u16,
    /// `sk_userlocks`, which has 8 set if the program chose the local port.
    pub user_locks: u16,
    /// The interface that it is bound to, or 0.
    pub ifindex: u32,
    /// `SO_MARK`
    pub mark: u32,
    /// The ID of its cgroup.
    pub cgroup: u64,
}

impl Socket {
    /// The `struct diag_context` that compiled code is given on a little-endian machine.
    pub fn to_bytes(&self) -> [u8; 64] {
        self.to_bytes_in(ByteOrder::Little)
    }

    /// The same for a machine of either byte order.
    pub fn to_bytes_in(&self, order: ByteOrder) -> [u8; 64] {
        let [fields @ .., low, high] = self.words(order);
        let words = [&fields[..], &order.arrange([low, high])].concat();
        order.bytes_of(words.try_into().expect("sixteen words"))
    }

    /// The words as such a machine loads them, with the low half of the cgroup first.
    pub(super) fn words(&self, order: ByteOrder) -> [u32; 16] {
        let mut words = [0; 16];
        let addresses = [self.source, self.destination];
        for (word, bytes) in words.iter_mut().zip(addresses.as_flattened().as_chunks().0) {
            *word = u32::from_le_bytes(order.arrange(*bytes));
        }
        words[8..].copy_from_slice(&[
            self.source_port.into(),
            self.destination_port.into(),
            self.family.into(),
            self.user_locks.into(),
            self.ifindex,
            self.mark,
            self.cgroup as u32,
            (self.cgroup >> 32) as u32,
        ]);
        words
    }
}
