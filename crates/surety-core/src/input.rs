//! What filters run on.

use std::array;

use crate::{Abi, ByteOrder};

/// A system call as a filter sees it: Linux's `struct seccomp_data`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Call {
    /// The call number. x32's have bit 30 set.
    pub number: u32,
    /// The `AUDIT_ARCH_*` value.
    pub arch: u32,
    /// The address after the calling instruction.
    pub instruction_pointer: u64,
    /// The argument registers, whole.
    pub arguments: [u64; 6],
}

impl Call {
    /// A call from an ABI, at address 0.
    pub const fn new(abi: Abi, number: u32, arguments: [u64; 6]) -> Self {
        Call {
            number,
            arch: abi.audit_arch(),
            instruction_pointer: 0,
            arguments,
        }
    }

    /// The ABI that it comes from, if its architecture has a name. Number −1 is not x32's.
    pub fn abi(&self) -> Option<Abi> {
        let first = Abi::of_audit_arch(self.arch)?;
        let owns =
            |abi: &Abi| abi.audit_arch() == self.arch && abi.numbers().contains(&self.number);
        let owner = Abi::ALL.into_iter().find(owns);
        Some(owner.filter(|_| self.number != u32::MAX).unwrap_or(first))
    }

    /// The call for which a filter loads these words.
    pub fn from_words(words: [u32; 16]) -> Self {
        let [number, arch, ..] = words;
        let low = low_half(arch);
        let long = |at: usize| u64::from(words[at + low]) | u64::from(words[at + 1 - low]) << 32;
        Call {
            number,
            arch,
            instruction_pointer: long(2),
            arguments: array::from_fn(|index| long(4 + 2 * index)),
        }
    }

    /// The sixteen words that a filter can load.
    pub fn words(&self) -> [u32; 16] {
        let (mut words, low) = ([0; 16], low_half(self.arch));
        let longs = [self.instruction_pointer].into_iter().chain(self.arguments);
        [words[0], words[1]] = [self.number, self.arch];
        for (pair, long) in words[2..].chunks_exact_mut(2).zip(longs) {
            [pair[low], pair[1 - low]] = [long as u32, (long >> 32) as u32];
        }
        words
    }

    /// Those words as a little-endian machine has them in memory.
    pub fn to_bytes(&self) -> [u8; 64] {
        self.to_bytes_in(ByteOrder::Little)
    }

    /// The same for a machine of either byte order.
    pub fn to_bytes_in(&self, order: ByteOrder) -> [u8; 64] {
        order.bytes_of(self.words())
    }
}

/// Which of a register's two words is its low half. An architecture without a name counts as
/// little-endian.
fn low_half(arch: u32) -> usize {
    usize::from(Abi::of_audit_arch(arch).is_some_and(|abi| abi.byte_order() == ByteOrder::Big))
}

/// A packet as a socket filter sees it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Packet<'a> {
    /// What `len` loads. In a capture it can exceed the bytes that were kept.
    pub length: u32,
    /// The bytes at offsets from 0.
    pub bytes: &'a [u8],
    /// The bytes from the network header on; empty if that header is unset.
    pub network: &'a [u8],
    /// The bytes from the MAC header on; empty if that header is unset.
    pub mac: &'a [u8],
    /// The value of each ancillary, in Linux's order. Loading a missing one ends the filter with
    /// the accumulator, as `ifindex` does without a device. The entry for `xor_x` is not read.
    pub ancillaries: [Option<u32>; 16],
}
