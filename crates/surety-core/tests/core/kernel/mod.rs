//! The specifications against the running kernel. Filters go only on child processes and on
//! socket pairs made here.

mod actions;
mod audit_log;
mod checker;
mod diag;
mod packets;
#[cfg(target_arch = "x86_64")]
mod probe;
mod stacks;
#[cfg(target_arch = "x86_64")]
mod verdicts;

use std::ffi::{c_int, c_ulong};
use std::io::{self, Write};
use std::ops::Deref;
use std::os::fd::AsRawFd;
use std::os::unix::net::UnixDatagram;
use std::ptr;
use std::sync::atomic::AtomicI64;

use surety_core::Filter;

/// Passed in an unused register when installing, so that a guard filter can tell the call apart.
const INSTALL_MARK: u32 = 0x5ec0_a11e;

/// Says what cannot be tested here, past the harness's capture.
fn skip(what: &str) {
    let line = format!("SKIPPED: {what}\n");
    io::stderr().write_all(line.as_bytes()).unwrap();
}

/// Whether the tests run under a filter, which would have its say in every verdict.
fn is_confined() -> bool {
    // SAFETY: the call takes no arguments.
    unsafe { libc::prctl(libc::PR_GET_SECCOMP) != 0 }
}

fn program(filter: &Filter) -> libc::sock_fprog {
    libc::sock_fprog {
        len: filter.records().len().try_into().unwrap(),
        filter: filter.records().as_ptr().cast_mut().cast(),
    }
}

fn checked(result: i64) -> io::Result<()> {
    if result == 0 {
        Ok(())
    } else {
        Err(io::Error::last_os_error())
    }
}

fn attach(socket: &UnixDatagram, filter: &Filter) -> io::Result<()> {
    let program = program(filter);
    // SAFETY: the option's value is a `sock_fprog` of the given size, over live records.
    let result = unsafe {
        libc::setsockopt(
            socket.as_raw_fd(),
            libc::SOL_SOCKET,
            libc::SO_ATTACH_FILTER,
            (&raw const program).cast(),
            size_of_val(&program) as u32,
        )
    };
    checked(result.into())
}

/// Installs a filter on this process, which must come from [`start_child`].
fn install(filter: &Filter) -> io::Result<()> {
    let program = program(filter);
    let [mode, flags, mark] = [libc::SECCOMP_SET_MODE_FILTER, 0, INSTALL_MARK].map(c_ulong::from);
    // SAFETY: `program` describes live records.
    checked(unsafe { libc::syscall(libc::SYS_seccomp, mode, flags, &raw const program, mark) })
}

/// Runs `task` as [`start_child`] does, and returns the child's wait status.
fn in_child(task: impl FnOnce()) -> c_int {
    wait(start_child(task))
}

/// Starts `task` in a child that may install filters and leaves no core dump. Other threads may
/// hold locks at the fork, so `task` must not allocate or panic.
fn start_child(task: impl FnOnce()) -> libc::pid_t {
    let [off, on]: [c_ulong; 2] = [0, 1];
    // SAFETY: the child makes only system calls, and never returns.
    unsafe {
        let child = libc::fork();
        if child == 0 {
            libc::prctl(libc::PR_SET_DUMPABLE, off);
            libc::prctl(libc::PR_SET_NO_NEW_PRIVS, on, off, off, off);
            task();
            libc::_exit(0);
        }
        assert!(child > 0, "{}", io::Error::last_os_error());
        child
    }
}

fn wait(child: libc::pid_t) -> c_int {
    let mut status = 0;
    // SAFETY: `status` is live.
    assert_eq!(unsafe { libc::waitpid(child, &mut status, 0) }, child);
    status
}

/// Numbers that a child can report in without a system call. They start at zero.
struct Shared(*mut [AtomicI64]);

impl Shared {
    fn new(count: usize) -> Self {
        let access = libc::PROT_READ | libc::PROT_WRITE;
        let sharing = libc::MAP_SHARED | libc::MAP_ANONYMOUS;
        // SAFETY: this asks for fresh memory anywhere.
        let start = unsafe { libc::mmap(ptr::null_mut(), 8 * count, access, sharing, -1, 0) };
        assert_ne!(start, libc::MAP_FAILED);
        Shared(ptr::slice_from_raw_parts_mut(start.cast(), count))
    }
}

impl Deref for Shared {
    type Target = [AtomicI64];

    fn deref(&self) -> &[AtomicI64] {
        // SAFETY: the mapping lives as long as `self`.
        unsafe { &*self.0 }
    }
}

impl Drop for Shared {
    fn drop(&mut self) {
        // SAFETY: nothing borrows the mapping any more.
        unsafe { libc::munmap(self.0.cast(), 8 * self.0.len()) };
    }
}
