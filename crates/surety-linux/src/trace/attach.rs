//! The two ways to get a command followed. Both fork, so the process must have only one thread.

use std::ffi::{c_int, c_uint, c_ulong};
use std::fs::File;
use std::io::{self, Read, Write};
use std::os::fd::IntoRawFd;
use std::os::unix::net::UnixStream;
use std::{env, process, ptr};

use miette::{Report, Result, miette};

use super::{Follower, relay};
use crate::launch::NOT_LAUNCHED;

/// Runs `exec` in a child, which this process is to follow.
pub fn spawn_followed(exec: impl FnOnce()) -> Result<(Follower, impl FnOnce())> {
    match fork_followed()? {
        Some(parent) => Ok(parent),
        None => {
            exec();
            exit(NOT_LAUNCHED)
        }
    }
}

/// Returns the follower and what releases the child, and in the child `None` once it is released.
fn fork_followed() -> Result<Option<(Follower, impl FnOnce())>> {
    let (mut ours, mut theirs) = UnixStream::pair().map_err(cannot_trace)?;
    let adopts_orphans = is_first_process() || is_subreaper();
    // SAFETY: the process has one thread.
    match unsafe { libc::fork() } {
        -1 => Err(cannot_trace(io::Error::last_os_error())),
        0 => {
            drop(ours);
            if receive(&mut theirs).is_err() {
                exit(NOT_LAUNCHED);
            }
            // The command gets the orphans that it would have got in this process's place.
            set_subreaper(adopts_orphans);
            Ok(None)
        }
        child => {
            let follower = Follower::attach(child).map_err(cannot_trace)?;
            // If the child is gone, the follower will tell.
            Ok(Some((follower, move || drop(send(&mut ours, 0)))))
        }
    }
}

/// Returns in a process that is to become the command, once another is ready to `follow` it. That
/// tracer is never the command's child, and holds only standard error open, or `report` in its place.
///
/// `follow` is to return when [`Follower::is_done`].
pub fn start_tracer(report: Option<File>, follow: impl FnOnce(&mut Follower)) -> Result<()> {
    let follow = |follower: &mut Follower| {
        let_go_of_files(report);
        follow(follower);
    };
    if is_first_process() {
        stay_as_tracer(follow)
    } else {
        start_orphan_tracer(follow)
    }
}

/// Every process of a PID namespace descends from its first, so the command cannot be that one. This
/// process stands in for it: it passes signals on, and ends as the command does.
fn stay_as_tracer(follow: impl FnOnce(&mut Follower)) -> Result<()> {
    let Some((mut follower, release)) = fork_followed()? else {
        return Ok(());
    };
    relay::signals_to(follower.command());
    follower.end_with_command();
    release();
    follow(&mut follower);
    exit(follower.status().unwrap_or(NOT_LAUNCHED))
}

/// The command keeps this process's ID, its parent and its place in a job. The tracer is in a session
/// of its own.
fn start_orphan_tracer(follow: impl FnOnce(&mut Follower)) -> Result<()> {
    let command = process::id().cast_signed();
    let (mut ours, mut theirs) = UnixStream::pair().map_err(cannot_trace)?;
    // A subreaper would adopt the orphan.
    let was_subreaper = is_subreaper();
    set_subreaper(false);
    if !fork_orphan().map_err(cannot_trace)? {
        set_subreaper(was_subreaper);
        drop(theirs);
        return admit_tracer(&mut ours).map_err(cannot_trace);
    }

    drop(ours);
    // SAFETY: the call takes nothing.
    unsafe { libc::setsid() };
    let follower = send(&mut theirs, process::id().cast_signed())
        .and_then(|()| receive(&mut theirs))
        .and_then(|_| Follower::attach(command));
    let errno = (follower.as_ref()).map_or_else(|it| it.raw_os_error().unwrap_or(libc::EIO), |_| 0);
    let answered = send(&mut theirs, errno);
    drop(theirs);
    if let (Ok(mut follower), Ok(())) = (follower, answered) {
        follow(&mut follower);
    }
    exit(0)
}

fn let_go_of_files(report: Option<File>) {
    if let Some(file) = report {
        // SAFETY: the call takes only numbers.
        unsafe { libc::dup2(file.into_raw_fd(), libc::STDERR_FILENO) };
    }
    let _ = env::set_current_dir("/");
    for (first, last) in [(0, 1), (3, c_uint::MAX)] {
        // SAFETY: nothing in this process will use those descriptors again.
        unsafe { libc::syscall(libc::SYS_close_range, first, last, 0) };
    }
}

fn is_first_process() -> bool {
    process::id() == 1
}

fn is_subreaper() -> bool {
    let mut flag: c_int = 0;
    // SAFETY: the call writes one `int`.
    unsafe { libc::prctl(libc::PR_GET_CHILD_SUBREAPER, &raw mut flag) };
    flag != 0
}

fn set_subreaper(flag: bool) {
    // SAFETY: the call takes only numbers.
    unsafe { libc::prctl(libc::PR_SET_CHILD_SUBREAPER, c_ulong::from(flag)) };
}

/// Returns true in a new process whose parent has ended, and false in this one.
fn fork_orphan() -> io::Result<bool> {
    // Unlike a forked child, this one sends no SIGCHLD, which the command could find pending.
    let none: c_ulong = 0;
    // SAFETY: the process has one thread, and the copy only forks and exits.
    unsafe {
        match libc::syscall(libc::SYS_clone, none, none, none, none, none) {
            -1 => Err(io::Error::last_os_error()),
            0 if libc::fork() == 0 => Ok(true),
            0 => exit(0),
            between => {
                libc::waitpid(between as c_int, ptr::null_mut(), libc::__WALL);
                Ok(false)
            }
        }
    }
}

fn admit_tracer(channel: &mut UnixStream) -> io::Result<()> {
    // Yama lets only ancestors attach, unless told otherwise. Without Yama this fails, harmlessly.
    // SAFETY: the call takes only numbers.
    let admit = |tracer: c_int| unsafe { libc::prctl(libc::PR_SET_PTRACER, tracer as c_ulong) };
    admit(receive(channel)?);
    send(channel, 0)?;
    let errno = receive(channel)?;
    admit(0);
    match errno {
        0 => Ok(()),
        _ => Err(io::Error::from_raw_os_error(errno)),
    }
}

fn send(channel: &mut UnixStream, number: c_int) -> io::Result<()> {
    channel.write_all(&number.to_ne_bytes())
}

fn receive(channel: &mut UnixStream) -> io::Result<c_int> {
    let mut bytes = [0; size_of::<c_int>()];
    channel.read_exact(&mut bytes)?;
    Ok(c_int::from_ne_bytes(bytes))
}

fn exit(status: c_int) -> ! {
    // SAFETY: the call only ends the process.
    unsafe { libc::_exit(status) }
}

fn cannot_trace(error: io::Error) -> Report {
    match error.raw_os_error() {
        Some(libc::EPERM | libc::EACCES | libc::ENOSYS) => miette!(
            help = "another tracer, a seccomp filter or kernel.yama.ptrace_scope may forbid ptrace",
            "cannot trace the command: {error}"
        ),
        _ => miette!("cannot trace the command: {error}"),
    }
}
