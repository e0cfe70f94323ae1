//! The filter under which the built-in helper runs.

use std::ffi::c_long;
use std::io;

use surety_core::{
    Abi, Action, Argument, Condition, Operand, Policy, Relation, Rule, Section, Width, compile,
};

/// It can open nothing, so it reads and writes only what the kernel gave it. Most others are
/// `malloc`'s.
const ALLOWED: [c_long; 8] = [
    libc::SYS_read,
    libc::SYS_write,
    libc::SYS_close,
    libc::SYS_brk,
    libc::SYS_munmap,
    libc::SYS_mremap,
    libc::SYS_madvise,
    libc::SYS_exit_group,
];

#[cfg(target_pointer_width = "64")]
const MMAP: c_long = libc::SYS_mmap;
#[cfg(target_pointer_width = "32")]
const MMAP: c_long = libc::SYS_mmap2;

fn allow(call: c_long, condition: Condition) -> Rule {
    Rule {
        calls: vec![call as u32..=call as u32],
        condition,
        action: Action::Allow,
    }
}

fn policy() -> Policy {
    let makes_no_code = Condition::Compare {
        relation: Relation::Eq,
        signed: false,
        left: Operand::Argument(Argument {
            index: 2,
            width: Width::Bits32,
            signed: false,
            mask: libc::PROT_EXEC as u64,
        }),
        right: Operand::Constant(0),
    };
    let mut rules = Vec::from(ALLOWED.map(|call| allow(call, Condition::ALWAYS)));
    rules.push(allow(MMAP, makes_no_code));
    Policy {
        sections: vec![Section {
            abi: Abi::HOST,
            rules,
        }],
        default: Action::KillProcess,
        foreign: Action::KillProcess,
    }
}

/// The kernel has set `no_new_privs`.
pub fn confine() -> io::Result<()> {
    let filter = compile(&policy()).map_err(io::Error::other)?;
    let program = libc::sock_fprog {
        len: filter.records().len() as u16,
        filter: filter.records().as_ptr().cast_mut().cast(),
    };
    let mode = libc::c_ulong::from(libc::SECCOMP_MODE_FILTER);
    // SAFETY: A record is laid out as a `sock_filter`, and the kernel only reads them.
    match unsafe { libc::prctl(libc::PR_SET_SECCOMP, mode, &raw const program) } {
        0 => Ok(()),
        _ => Err(io::Error::last_os_error()),
    }
}
