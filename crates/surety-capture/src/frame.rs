//! A captured packet, laid out as native code takes it.

use std::marker::PhantomData;
use std::slice;

use crate::Link;

/// The theorems ask that no offset into the linear part be negative.
const MAX_LINEAR: usize = 1 << 31;

/// A `struct packet_context`, followed by what only the callback reads.
#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct Frame<'a> {
    data: *const u8,
    linear: usize,
    length: u32,
    link: Link,
    borrow: PhantomData<&'a [u8]>,
}

impl<'a> Frame<'a> {
    /// The captured bytes of a packet that had `length` on the wire.
    #[inline]
    pub fn new(link: Link, bytes: &'a [u8], length: u32) -> Self {
        Frame {
            data: bytes.as_ptr(),
            linear: bytes.len().min(MAX_LINEAR),
            length,
            link,
            borrow: PhantomData,
        }
    }

    /// The captured bytes that a filter can reach.
    #[inline]
    pub fn bytes(&self) -> &'a [u8] {
        // SAFETY: this is the start of the slice that `new` borrowed.
        unsafe { slice::from_raw_parts(self.data, self.linear) }
    }

    /// The length on the wire.
    #[inline]
    pub fn length(&self) -> u32 {
        self.length
    }

    /// What kind of packet it is.
    #[inline]
    pub fn link(&self) -> Link {
        self.link
    }
}
