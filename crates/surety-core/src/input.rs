//! What filters run on.

use crate::Abi;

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

    /// The 64 bytes that a filter loads from.
    pub fn to_bytes(&self) -> [u8; 64] {
        let mut bytes = [0; 64];
        bytes[..4].copy_from_slice(&self.number.to_le_bytes());
        bytes[4..8].copy_from_slice(&self.arch.to_le_bytes());
        bytes[8..16].copy_from_slice(&self.instruction_pointer.to_le_bytes());
        for (slot, argument) in bytes[16..].chunks_exact_mut(8).zip(self.arguments) {
            slot.copy_from_slice(&argument.to_le_bytes());
        }
        bytes
    }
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
