//! Decoded operations.

use std::net::{Ipv4Addr, Ipv6Addr};

use crate::ByteOrder;
use crate::wire::Reply;

/// An end of a connection.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Side {
    /// The local one.
    Source,
    /// The remote one.
    Destination,
}

/// How a socket's port must compare with a constant.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Relation {
    /// `>=`
    Ge,
    /// `<=`
    Le,
    /// `==`
    Eq,
}

/// A set of addresses, by an address and a prefix length.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Network {
    /// `AF_UNSPEC`: every address.
    Any,
    /// `AF_INET`, which includes IPv4-mapped IPv6.
    Inet(Ipv4Addr, u8),
    /// `AF_INET6`
    Inet6(Ipv6Addr, u8),
}

/// What an operation asks.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Test {
    /// Always holds.
    Nop,
    /// Never holds.
    Jump,
    /// A port compares with a constant.
    Port(Side, Relation, u16),
    /// The kernel chose the local port.
    Auto,
    /// An end has this port, or any for −1, and an address in the network.
    Host(Side, i32, Network),
    /// The socket is bound to this interface.
    Device(u32),
    /// Its mark, under a mask, has a value.
    Mark {
        /// The value.
        mark: u32,
        /// The mask.
        mask: u32,
    },
    /// It belongs to the cgroup with this ID.
    Cgroup(u64),
}

/// An operation. Its offsets are in bytes from its own start.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Operation {
    /// What it asks.
    pub test: Test,
    /// Its length, with its arguments.
    pub size: usize,
    /// Where to go if the test holds.
    pub yes: usize,
    /// Where to go if not.
    pub no: usize,
}

impl Operation {
    pub(super) fn read(reply: &mut Reply, order: ByteOrder) -> Self {
        Operation {
            test: Test::read(reply, order),
            size: reply.index(),
            yes: reply.index(),
            no: reply.index(),
        }
    }
}

impl Test {
    fn read(reply: &mut Reply, order: ByteOrder) -> Self {
        let side = |reply: &mut Reply| reply.one_of(&[Side::Source, Side::Destination]);
        match reply.word() {
            0 => Test::Nop,
            1 => Test::Jump,
            2 => Test::Port(
                side(reply),
                reply.one_of(&[Relation::Ge, Relation::Le, Relation::Eq]),
                reply.word() as u16,
            ),
            3 => Test::Auto,
            4 => Test::Host(
                side(reply),
                reply.word() as i32,
                Network::read(reply, order),
            ),
            5 => Test::Device(reply.word()),
            6 => Test::Mark {
                mark: reply.word(),
                mask: reply.word(),
            },
            _ => Test::Cgroup(reply.long()),
        }
    }
}

impl Network {
    fn read(reply: &mut Reply, order: ByteOrder) -> Self {
        let octets = |reply: &mut Reply| order.arrange(reply.word().to_le_bytes());
        match reply.word() {
            0 => Network::Any,
            1 => Network::Inet(octets(reply).into(), reply.word() as u8),
            _ => {
                let words = [(); 4].map(|()| octets(reply));
                let address: [u8; 16] = words.as_flattened().try_into().expect("four words");
                Network::Inet6(address.into(), reply.word() as u8)
            }
        }
    }
}
