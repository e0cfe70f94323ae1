//! Memory for code, which is writable first and executable after, never both.

use std::ffi::c_void;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::{io, ptr, slice};

/// Hints start this far below this program's code, which clears the rest of its image.
const CLEARANCE: usize = 32 << 20;

/// They go round this many places, each with room for the longest filter.
const PLACES: usize = 256;
const PLACE_SIZE: usize = 1 << 20;

pub struct Pages {
    start: *mut c_void,
    size: usize,
}

// SAFETY: the pages never change once `new` has returned.
unsafe impl Send for Pages {}
// SAFETY: likewise.
unsafe impl Sync for Pages {}

impl Pages {
    /// Maps `size` bytes, has `fill` write them at their final address, and makes them executable.
    pub fn new(size: usize, fill: impl FnOnce(&mut [u8])) -> io::Result<Self> {
        let access = libc::PROT_READ | libc::PROT_WRITE;
        let sharing = libc::MAP_PRIVATE | libc::MAP_ANONYMOUS;
        // SAFETY: this asks for fresh memory, and a hint replaces nothing.
        let start = unsafe { libc::mmap(hint(), size, access, sharing, -1, 0) };
        if start == libc::MAP_FAILED {
            return Err(io::Error::last_os_error());
        }
        let pages = Pages { start, size };
        // SAFETY: the mapping has that size, and nothing else refers to it.
        fill(unsafe { slice::from_raw_parts_mut(start.cast(), size) });
        // Linux brings the instruction cache up to date when a fresh page becomes executable.
        // SAFETY: the borrow above has ended.
        match unsafe { libc::mprotect(start, size, libc::PROT_READ | libc::PROT_EXEC) } {
            0 => Ok(pages),
            _ => Err(io::Error::last_os_error()),
        }
    }

    pub fn start(&self) -> *const u8 {
        self.start.cast()
    }
}

impl Drop for Pages {
    fn drop(&mut self) {
        // SAFETY: nothing borrows the pages any more.
        unsafe { libc::munmap(self.start, self.size) };
    }
}

/// An address near this program. Processors predict a call across the address space more slowly,
/// which can cost a short filter up to a third of its speed.
fn hint() -> *mut c_void {
    static MAPPED: AtomicUsize = AtomicUsize::new(0);
    let place = MAPPED.fetch_add(1, Ordering::Relaxed) % PLACES;
    let program = hint as *const () as usize;
    ptr::without_provenance_mut(program.saturating_sub(CLEARANCE + place * PLACE_SIZE))
}
