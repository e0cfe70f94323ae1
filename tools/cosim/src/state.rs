//! A machine before and after one instruction, as `native/trial.h` lays it out.

use bytemuck::{Pod, Zeroable};

use crate::encoding::Block;

/// `struct start` of `native/trial.h`.
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C)]
pub struct Start {
    pub code: Block,
    pub pc: u64,
    pub flags: u64,
    pub page: u64,
    pub rights: u64,
    pub guarded: u64,
    pub sign_first: u64,
    pub link_signed: u64,
    pub link_stripped: u64,
    pub link_resigned: u64,
    pub fill: [u64; 7],
    pub registers: [u64; 33],
}

/// `struct outcome` of `native/trial.h`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Pod, Zeroable)]
#[repr(C)]
pub struct Outcome {
    pub faulted: u64,
    pub pc: u64,
    pub flags: u64,
    pub defined_flags: u64,
    pub changed_bytes: u64,
    pub digest_of_changes: u64,
    pub registers: [u64; 33],
}

impl Outcome {
    pub fn fault() -> Self {
        Outcome {
            faulted: 1,
            ..Self::zeroed()
        }
    }
}
