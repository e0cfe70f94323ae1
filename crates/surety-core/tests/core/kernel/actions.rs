//! Shows which action the running kernel takes on one harmless call, `getppid`.
//!
//! | Action | Seen by |
//! |---|---|
//! | `allow`, `errno` | The call's result |
//! | `log` | An audit record besides |
//! | `trace` | The test, which traces the child |
//! | `notify` | A thread that listens |
//! | `trap` | The handler of SIGSYS |
//! | `kill_thread` | A thread that outlives the caller |
//! | `kill_process` | The child's death by SIGSYS |

use std::ffi::{CStr, CString, c_int, c_long, c_ulong, c_void};
use std::sync::atomic::{AtomicI64, AtomicPtr, AtomicU32, Ordering::SeqCst};
use std::{io, mem, ptr};

use surety_core::{Action, Filter};

use super::audit_log::AuditLog;
use super::{Shared, checked, in_child, install, program, start_child, wait};
use crate::{branch, filter, record};

/// The call that is tried. A filter must allow every other.
pub const TRIED: c_long = libc::SYS_getppid;

/// The child logs this call last. Records keep their order, so none of `TRIED` can come after it.
const LAST: c_long = libc::SYS_getpgid;

/// The child's exit statuses.
const RETURNED: c_int = 10;
const NOTIFIED: c_int = 11;
const TRAPPED: c_int = 12;
const OUTLIVED: c_int = 13;

/// Where the child puts the call's result or the trap's data.
static DATA: AtomicPtr<AtomicI64> = AtomicPtr::new(ptr::null_mut());

/// The kernel clears this when the calling thread ends.
static CALLER_LIVES: AtomicU32 = AtomicU32::new(1);

/// One call under a stack of filters.
#[derive(Clone, Copy, Debug)]
pub struct Trial<'a> {
    /// The newest first.
    pub stack: &'a [Filter],
    /// Which filter has the listener. Linux lets only one of a stack have one.
    pub listened: Option<usize>,
    pub arguments: [u64; 6],
}

/// Whether a child may ask to be traced.
pub fn can_trace() -> bool {
    // SAFETY: the request takes no other arguments, and only the child ends.
    in_child(|| unsafe { libc::_exit(ptrace(libc::PTRACE_TRACEME, 0, 0).is_err().into()) }) == 0
}

impl Trial<'_> {
    /// The action, with `log` shown as `allow`.
    pub fn observe(self) -> Action {
        self.run(c"unlogged", None)
    }

    /// The action, unless the audit log is closed to this process, silent or overflowing.
    pub fn observe_with_log(self) -> io::Result<Action> {
        // Records carry the host's process IDs, so a name finds them better.
        let name = CString::new(format!("{:015x}", fastrand::u64(..) >> 4)).unwrap();
        let log_last = filter(&[
            record(0x20, 0),
            branch(0x15, LAST as u32, 0, 1),
            record(0x06, libc::SECCOMP_RET_LOG),
            record(0x06, libc::SECCOMP_RET_ALLOW),
        ]);
        let log = AuditLog::subscribe()?;
        Ok(match self.run(&name, Some(&log_last)) {
            Action::Allow if log.next_call(&name)? == TRIED => Action::Log,
            action => action,
        })
    }

    fn run(self, name: &CStr, log_last: Option<&Filter>) -> Action {
        let data = Shared::new(1);
        let child = start_child(|| {
            DATA.store(ptr::from_ref(&data[0]).cast_mut(), SeqCst);
            if self.prepare(name).is_ok() {
                self.call(log_last);
            }
        });
        let (status, message) = trace(child);
        let data = data[0].load(SeqCst);
        if libc::WIFSIGNALED(status) && libc::WTERMSIG(status) == libc::SIGSYS {
            return Action::KillProcess;
        }
        let ran = data == i64::from(std::process::id());
        match (libc::WEXITSTATUS(status), message) {
            (RETURNED, Some(message)) if ran => Action::Trace(message.try_into().unwrap()),
            (RETURNED, None) if ran => Action::Allow,
            (RETURNED, None) => Action::Errno((-data).try_into().unwrap()),
            (NOTIFIED, None) => Action::Notify,
            (TRAPPED, None) => Action::Trap(data.try_into().unwrap()),
            (OUTLIVED, None) => Action::KillThread,
            _ => panic!("status {status:#x}, message {message:?}: {self:x?}"),
        }
    }

    /// In the child: sets up each way of seeing an action, and installs the stack.
    fn prepare(self, name: &CStr) -> io::Result<()> {
        ptrace(libc::PTRACE_TRACEME, 0, 0)?;
        // SAFETY: zeros are a valid `sigaction`, the handler has the type that SA_SIGINFO asks for,
        // and the name and the word that the kernel will clear outlive the thread.
        unsafe {
            libc::raise(libc::SIGSTOP);
            libc::prctl(libc::PR_SET_NAME, name.as_ptr());
            libc::syscall(libc::SYS_set_tid_address, CALLER_LIVES.as_ptr());
            let mut action: libc::sigaction = mem::zeroed();
            action.sa_sigaction = on_trap as *const () as usize;
            action.sa_flags = libc::SA_SIGINFO;
            libc::sigaction(libc::SIGSYS, &action, ptr::null_mut());
        }
        start_thread(outlive_caller, 0)?;
        for (index, filter) in self.stack.iter().enumerate().rev() {
            if self.listened == Some(index) {
                start_thread(listen, install_with_listener(filter)?)?;
            } else {
                install(filter)?;
            }
        }
        Ok(())
    }

    fn call(self, log_last: Option<&Filter>) {
        let [a, b, c, d, e, f] = self.arguments;
        // SAFETY: neither call touches memory.
        unsafe {
            let result = match libc::syscall(TRIED, a, b, c, d, e, f) {
                -1 => -i64::from(*libc::__errno_location()),
                result => result,
            };
            if log_last.is_some_and(|filter| install(filter).is_ok()) {
                libc::syscall(LAST, 0);
            }
            report(RETURNED, result);
        }
    }
}

/// Follows the child to its end. Returns its wait status, and the message of a seccomp stop.
fn trace(child: libc::pid_t) -> (c_int, Option<c_ulong>) {
    let mut message = None;
    loop {
        let status = wait(child);
        if !libc::WIFSTOPPED(status) {
            return (status, message);
        }
        let mut signal = 0;
        if status >> 16 == libc::PTRACE_EVENT_SECCOMP {
            let slot = ptr::from_mut(message.insert(0)).expose_provenance();
            ptrace(libc::PTRACE_GETEVENTMSG, child, slot).unwrap();
        } else if libc::WSTOPSIG(status) == libc::SIGSTOP {
            let options = libc::PTRACE_O_TRACESECCOMP | libc::PTRACE_O_EXITKILL;
            ptrace(libc::PTRACE_SETOPTIONS, child, options as usize).unwrap();
        } else {
            signal = libc::WSTOPSIG(status);
        }
        ptrace(libc::PTRACE_CONT, child, signal as usize).unwrap();
    }
}

fn ptrace(request: u32, child: libc::pid_t, data: usize) -> io::Result<()> {
    // SAFETY: the one request here that writes through `data` is given a live `c_ulong`.
    checked(unsafe { libc::ptrace(request, child, 0usize, data) })
}

fn install_with_listener(filter: &Filter) -> io::Result<usize> {
    let program = program(filter);
    let mode = c_ulong::from(libc::SECCOMP_SET_MODE_FILTER);
    let flags = libc::SECCOMP_FILTER_FLAG_NEW_LISTENER;
    // SAFETY: `program` describes live records.
    let listener = unsafe { libc::syscall(libc::SYS_seccomp, mode, flags, &raw const program) };
    listener.try_into().map_err(|_| io::Error::last_os_error())
}

/// Unlike the standard library's locks, glibc's are reset by a fork.
fn start_thread(task: extern "C" fn(*mut c_void) -> *mut c_void, word: usize) -> io::Result<()> {
    let argument = ptr::without_provenance_mut(word);
    // SAFETY: neither task reads through its argument.
    match unsafe { libc::pthread_create(&mut 0, ptr::null(), task, argument) } {
        0 => Ok(()),
        error => Err(io::Error::from_raw_os_error(error)),
    }
}

fn report(status: c_int, data: i64) -> ! {
    // SAFETY: `run` stored a mapping that outlives the child.
    unsafe {
        (*DATA.load(SeqCst)).store(data, SeqCst);
        libc::_exit(status)
    }
}

extern "C" fn on_trap(_: c_int, info: &libc::siginfo_t, _: *mut c_void) {
    report(TRAPPED, info.si_errno.into());
}

extern "C" fn outlive_caller(_: *mut c_void) -> *mut c_void {
    let (word, forever) = (CALLER_LIVES.as_ptr(), ptr::null::<libc::timespec>());
    while CALLER_LIVES.load(SeqCst) == 1 {
        // SAFETY: the word is static.
        unsafe { libc::syscall(libc::SYS_futex, word, libc::FUTEX_WAIT, 1, forever) };
    }
    report(OUTLIVED, 0)
}

extern "C" fn listen(listener: *mut c_void) -> *mut c_void {
    let listener = listener.addr() as c_int;
    // SAFETY: zeros are a valid `seccomp_notif`, which is what the request fills in.
    let notification = unsafe {
        let mut notification: libc::seccomp_notif = mem::zeroed();
        libc::ioctl(listener, libc::SECCOMP_IOCTL_NOTIF_RECV, &mut notification);
        notification
    };
    let is_tried = c_long::from(notification.data.nr) == TRIED;
    report(if is_tried { NOTIFIED } else { 0 }, 0)
}
