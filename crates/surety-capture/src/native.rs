//! Loads a socket filter's code into this process, and is its callback.

use std::ffi::c_int;
use std::{io, mem};

use surety_core::jit::{Options, Target};
use surety_core::{Filter, Instruction, Kind, Rejection};

use crate::Frame;
use crate::pages::Pages;

/// Why a filter cannot run on a capture.
#[derive(Debug, thiserror::Error)]
pub enum LoadError {
    /// Linux rejects it.
    #[error("Linux rejects this filter: {0}")]
    Rejected(#[from] Rejection),
    /// The instruction at this position loads what only a live socket knows.
    #[error("instruction {0} loads an ancillary that captures do not record")]
    Ancillary(usize),
    /// The system refuses executable memory.
    #[error("cannot map the filter's code: {0}")]
    Map(#[from] io::Error),
}

/// The ancillaries that mean something here. A capture has its VLAN tags inside the packets, which
/// Linux reports as three zeros, and the code computes `xor_x` by itself.
const ANCILLARIES: [c_int; 4] = [
    libc::SKF_AD_VLAN_TAG,
    libc::SKF_AD_VLAN_TAG_PRESENT,
    libc::SKF_AD_VLAN_TPID,
    libc::SKF_AD_ALU_XOR_X,
];

/// The callback's answer that ends the filter with 0.
const FAILED: u64 = 1 << 63;

type Entry = unsafe extern "C" fn(&Frame<'_>) -> u32;

/// A socket filter as native code.
pub struct PacketFilter {
    pages: Pages,
}

impl PacketFilter {
    /// Compiles and loads a filter. Its pages are writable first and executable after, never both.
    pub fn load(filter: &Filter) -> Result<Self, LoadError> {
        let code = filter.jit(Kind::Socket, &Options::new(Target::HOST))?;
        if let Some(position) = filter.instructions().into_iter().position(needs_socket) {
            return Err(LoadError::Ancillary(position));
        }

        let veneer = far_jump(callback as *const () as u64);
        let veneer_offset = code.bytes().len().next_multiple_of(8);
        let pages = Pages::new(veneer_offset + veneer.len(), |bytes| {
            let base = bytes.as_ptr() as u64;
            let image = code
                .link(base, |_| base + veneer_offset as u64)
                .expect("the veneer is next to the code");
            bytes[..image.len()].copy_from_slice(&image);
            bytes[veneer_offset..].copy_from_slice(&veneer);
        })?;
        Ok(PacketFilter { pages })
    }

    /// What the filter returns for a packet.
    #[inline]
    pub fn run(&self, frame: &Frame<'_>) -> u32 {
        // SAFETY: the pages hold the JIT's code, linked to `callback`. It is proved to be a C
        // function of this type, which reads only the frame and the bytes that it describes.
        unsafe { mem::transmute::<*const u8, Entry>(self.pages.start())(frame) }
    }
}

fn needs_socket(instruction: Option<Instruction>) -> bool {
    let Some(Instruction::LoadAbsolute(_, offset)) = instruction else {
        return false;
    };
    let offset = offset.cast_signed();
    (libc::SKF_AD_OFF..0).contains(&offset) && !ANCILLARIES.contains(&(offset - libc::SKF_AD_OFF))
}

/// Jumps to any address, since the pages may land out of a direct jump's reach of this program.
fn far_jump(address: u64) -> Vec<u8> {
    #[cfg(target_arch = "x86_64")]
    let instructions = [0xff, 0x25, 0, 0, 0, 0]; // jmp *0(%rip)
    #[cfg(target_arch = "aarch64")]
    let instructions = [0x50, 0, 0, 0x58, 0, 0x02, 0x1f, 0xd6]; // ldr x16, .+8; br x16
    [&instructions[..], &address.to_le_bytes()].concat()
}

/// Serves the loads that miss the captured bytes. Only the low byte of `request` counts.
extern "C" fn callback(frame: &Frame<'_>, offset: i32, request: u32) -> u64 {
    let size = usize::from(request as u8);
    if size == 0 {
        // `load` lets only the VLAN ancillaries get here.
        return 0;
    }
    let (header, origin) = match offset {
        0.. => (Some(0), 0),
        libc::SKF_NET_OFF.. => (frame.link().network_header(), libc::SKF_NET_OFF),
        libc::SKF_LL_OFF.. => (frame.link().mac_header(), libc::SKF_LL_OFF),
        _ => return FAILED,
    };
    let start = header.map(|header| header + (offset - origin) as usize);
    match start.and_then(|start| frame.bytes().get(start..start + size)) {
        Some(bytes) => (bytes.iter()).fold(0, |value, &byte| value << 8 | u64::from(byte)),
        None => FAILED,
    }
}
