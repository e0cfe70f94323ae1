//! Shows what the running kernel does with arbitrary calls under a filter, and runs none of them.
//!
//! A guard filter goes on first and answers `notify`, which without a listener skips the call with
//! ENOSYS. Linux obeys the strongest filter, so denials show through it and the rest is skipped.

use std::arch::global_asm;
use std::ffi::{c_int, c_void};
use std::sync::atomic::{AtomicI64, AtomicPtr, Ordering::SeqCst};
use std::{mem, ptr};

use surety_core::{Abi, Call, Filter};

use super::{INSTALL_MARK, Shared, in_child, install};
use crate::{branch, filter, record};

/// The guard kills the child on this call, which is how the child ends.
const FAREWELL: u32 = 0x0bad_f00d;

/// `uretprobe` and `uprobe`, which Linux runs whatever the filters say.
const UNFILTERED: [u32; 2] = [335, 336];

global_asm!(
    ".globl probe_native, probe_native_return, probe_compat, probe_compat_return",
    "probe_native:",
    "mov eax, edi; mov r11, rsi",
    "mov rdi, [r11]; mov rsi, [r11 + 8]; mov rdx, [r11 + 16]",
    "mov r10, [r11 + 24]; mov r8, [r11 + 32]; mov r9, [r11 + 40]",
    "syscall",
    "probe_native_return:",
    "ret",
    "probe_compat:",
    "push rbx; push rbp; mov eax, edi; mov r11, rsi",
    "mov rbx, [r11]; mov rcx, [r11 + 8]; mov rdx, [r11 + 16]",
    "mov rsi, [r11 + 24]; mov rdi, [r11 + 32]; mov rbp, [r11 + 40]",
    "int 0x80",
    "probe_compat_return:",
    "pop rbp; pop rbx; ret",
);

unsafe extern "C" {
    fn probe_native(number: u32, arguments: &[u64; 6]) -> i32;
    fn probe_compat(number: u32, arguments: &[u64; 6]) -> i32;
    static probe_native_return: u8;
    static probe_compat_return: u8;
}

/// What a process can tell about its call.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Effect {
    Errno(u16),
    Trap(u16),
    Killed,
}

/// What the guard makes of a call that the filter does not deny.
pub const SKIPPED: Effect = Effect::Errno(libc::ENOSYS as u16);

/// How the child reports. A killed one leaves its slot at zero.
const ERRNO_REPORT: i64 = 1 << 16;
const TRAP_REPORT: i64 = 2 << 16;

/// Whether the kernel takes x86 calls through `int 0x80`.
pub fn has_compat_calls() -> bool {
    const GETPID: u32 = 20;
    // SAFETY: `getpid` touches nothing, and the fault on a kernel without it ends only the child.
    in_child(|| _ = unsafe { probe_compat(GETPID, &[0; 6]) }) == 0
}

/// The call as a filter will see it, unless it would get past the guard.
pub fn prepare(call: Call) -> Option<Call> {
    let compat = call.arch == Abi::X86.audit_arch();
    assert!(compat || call.arch == Abi::X86_64.audit_arch());
    let address = if compat {
        &raw const probe_compat_return
    } else {
        &raw const probe_native_return
    };
    let guarded = call.arguments[3] as u32 != INSTALL_MARK
        && call.number != FAREWELL
        && !UNFILTERED.contains(&call.number);
    guarded.then_some(Call {
        instruction_pointer: address.addr() as u64,
        ..call
    })
}

/// Makes prepared calls in child processes, starting another whenever one is killed.
pub fn observe(tested: &Filter, calls: &[Call]) -> Vec<Effect> {
    assert!(calls.iter().all(|&call| prepare(call) == Some(call)));
    let guard = filter(&[
        record(0x20, 0),
        branch(0x15, FAREWELL, 0, 1),
        record(0x06, libc::SECCOMP_RET_KILL_PROCESS),
        record(0x20, 16 + 8 * 3),
        branch(0x15, INSTALL_MARK, 0, 1),
        record(0x06, libc::SECCOMP_RET_ALLOW),
        record(0x06, libc::SECCOMP_RET_USER_NOTIF),
    ]);
    let shared = Shared::new(1 + calls.len());
    let (started, reports) = shared.split_first().unwrap();
    let job = Job {
        calls,
        started,
        reports,
    };
    while (started.load(SeqCst) as usize) < calls.len() {
        let status = in_child(|| {
            JOB.store(ptr::from_ref(&job).cast_mut().cast(), SeqCst);
            catch_traps();
            if install(&guard).is_ok() && install(tested).is_ok() {
                job.resume();
            }
        });
        assert!(
            libc::WIFSIGNALED(status) && libc::WTERMSIG(status) == libc::SIGSYS,
            "{status:#x}"
        );
    }
    let effect = |report: &AtomicI64| match report.load(SeqCst) {
        0 => Effect::Killed,
        report @ ERRNO_REPORT..TRAP_REPORT => Effect::Errno(report as u16),
        report => Effect::Trap(report as u16),
    };
    reports.iter().map(effect).collect()
}

struct Job<'a> {
    calls: &'a [Call],
    /// How many calls have been started.
    started: &'a AtomicI64,
    reports: &'a [AtomicI64],
}

/// The child's job, for its signal handler.
static JOB: AtomicPtr<Job<'static>> = AtomicPtr::new(ptr::null_mut());

impl Job<'_> {
    fn resume(&self) {
        while let Some(call) = self.calls.get(self.started.fetch_add(1, SeqCst) as usize) {
            let probe = if call.arch == Abi::X86.audit_arch() {
                probe_compat
            } else {
                probe_native
            };
            // SAFETY: the guard is installed, so the call does not run.
            let result = unsafe { probe(call.number, &call.arguments) };
            self.report(ERRNO_REPORT - i64::from(result));
        }
        // SAFETY: as above.
        unsafe { probe_native(FAREWELL, &[0; 6]) };
    }

    fn report(&self, report: i64) {
        self.reports[self.started.load(SeqCst) as usize - 1].store(report, SeqCst);
    }
}

/// Returning from a handler takes a system call, so this one carries on with the job instead.
extern "C" fn on_trap(_: c_int, info: &libc::siginfo_t, _: *mut c_void) {
    // SAFETY: `observe` stored a job that outlives the child.
    let job = unsafe { &*JOB.load(SeqCst) };
    job.report(TRAP_REPORT + i64::from(info.si_errno));
    job.resume();
}

fn catch_traps() {
    // SAFETY: zeros are a valid `sigaction`, and the handler has the type that SA_SIGINFO asks for.
    unsafe {
        let mut action: libc::sigaction = mem::zeroed();
        action.sa_sigaction = on_trap as *const () as usize;
        action.sa_flags = libc::SA_SIGINFO | libc::SA_NODEFER;
        libc::sigaction(libc::SIGSYS, &action, ptr::null_mut());
    }
}
