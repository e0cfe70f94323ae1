//! Makes running out of memory trouble, and never an answer or a crash.
//!
//! Left alone, Lean exits with 1, which means "no", while Rust, GMP and the SAT solver abort. All
//! of them get memory from the C library, so the program puts its own `malloc` in front of glibc's.

use std::ffi::{c_int, c_void};
use std::{io, panic};

/// As much as a process usually has.
const STACK: usize = 8 << 20;

/// Does the program's work and exits with its status.
pub fn run_to_exit(work: impl FnOnce() -> c_int) -> ! {
    // Stacks are mapped without `malloc`, by code that panics if it cannot.
    let report = panic::take_hook();
    panic::set_hook(Box::new(move |panic| {
        match io::Error::last_os_error().kind() {
            io::ErrorKind::OutOfMemory => exhausted(),
            _ => report(panic),
        }
    }));
    // The process's own stack grows on use, and a failure is a SIGSEGV. This one is mapped whole.
    // SAFETY: it is what returning from `main` does.
    stacker::grow(STACK, || unsafe { libc::exit(work()) })
}

fn exhausted() -> ! {
    let message = b"error: out of memory\n";
    // SAFETY: the message is valid for its length. Neither call allocates or takes a lock.
    unsafe {
        libc::write(libc::STDERR_FILENO, message.as_ptr().cast(), message.len());
        libc::_exit(crate::trouble::status() as c_int)
    }
}

fn granted(memory: *mut c_void) -> *mut c_void {
    if memory.is_null() {
        exhausted()
    }
    memory
}

unsafe extern "C" {
    safe fn __libc_malloc(size: usize) -> *mut c_void;
    safe fn __libc_calloc(count: usize, size: usize) -> *mut c_void;
    safe fn __libc_memalign(alignment: usize, size: usize) -> *mut c_void;
    fn __libc_realloc(memory: *mut c_void, size: usize) -> *mut c_void;
}

#[unsafe(no_mangle)]
extern "C" fn malloc(size: usize) -> *mut c_void {
    granted(__libc_malloc(size))
}

#[unsafe(no_mangle)]
extern "C" fn calloc(count: usize, size: usize) -> *mut c_void {
    granted(__libc_calloc(count, size))
}

#[unsafe(no_mangle)]
unsafe extern "C" fn realloc(memory: *mut c_void, size: usize) -> *mut c_void {
    // SAFETY: the caller promises what `realloc` asks.
    let moved = unsafe { __libc_realloc(memory, size) };
    // A size of 0 frees the block.
    if size == 0 { moved } else { granted(moved) }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn posix_memalign(
    place: *mut *mut c_void,
    alignment: usize,
    size: usize,
) -> c_int {
    // SAFETY: the caller promises a place for the result.
    unsafe { place.write(granted(__libc_memalign(alignment, size))) };
    0
}
