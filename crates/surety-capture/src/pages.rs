//! Memory for code, which is writable first and executable after, never both.

use std::ffi::c_void;
use std::{io, ptr, slice};

/// Places start this far below this program's code, which clears the rest of its image.
const CLEARANCE: usize = 32 << 20;

/// There are this many, each with room for the longest filter.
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
        let map = |(address, placing)| {
            let flags = libc::MAP_PRIVATE | libc::MAP_ANONYMOUS | placing;
            let address = ptr::without_provenance_mut(address);
            // SAFETY: this asks for fresh memory, which replaces nothing.
            unsafe { libc::mmap(address, size, access, flags, -1, 0) }
        };
        let near = places().map(|address| (address, libc::MAP_FIXED_NOREPLACE));
        let anywhere = (0, 0);
        let start = (near.chain([anywhere]).map(map))
            .find(|&start| start != libc::MAP_FAILED)
            .ok_or_else(io::Error::last_os_error)?;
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

/// Addresses near this program. A call is slower if it goes far, or has had several targets. So a
/// filter takes the first free place, which is where the one that it replaces was.
fn places() -> impl Iterator<Item = usize> {
    let program = Pages::start as *const () as usize;
    let end = program.saturating_sub(CLEARANCE) / PLACE_SIZE;
    (1..end).rev().take(PLACES).map(|it| it * PLACE_SIZE)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn pages_take_the_first_free_place_and_then_any_address() {
        let map = |mark: usize| Pages::new(1, |bytes| bytes[0] = mark as u8).unwrap();
        let mut all = Vec::from_iter((0..PLACES + 2).map(map));
        let starts = all.iter().map(|it| it.start().addr());
        assert!(starts.take(PLACES).eq(places()));

        let freed = all.remove(7).start();
        all.insert(7, map(7));
        assert_eq!(all[7].start(), freed);
        for (mark, pages) in all.iter().enumerate() {
            // SAFETY: the pages are readable.
            assert_eq!(unsafe { *pages.start() }, mark as u8);
        }
    }
}
