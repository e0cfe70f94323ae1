//! Which arguments a learned rule pins down: those that choose what the kernel does, and that a
//! program's code fixes. Descriptors, sizes and addresses change from run to run.

use std::ffi::c_int;

use surety_core::Abi;
use surety_policy::tables::{self, Equality};

use super::allowlist::Entry;

const ALL: c_int = -1;
const SOCK_TYPE_MASK: c_int = 0xf;
const WRITING: c_int = libc::O_ACCMODE | libc::O_CREAT | libc::O_TRUNC;
const NAMESPACES: c_int = libc::CLONE_NEWNS
    | libc::CLONE_NEWCGROUP
    | libc::CLONE_NEWUTS
    | libc::CLONE_NEWIPC
    | libc::CLONE_NEWUSER
    | libc::CLONE_NEWPID
    | libc::CLONE_NEWNET;

/// The entries for a call and for others that do the same.
pub fn entries(abi: Abi, number: u32, registers: &[u64; 6]) -> Vec<Entry> {
    let tests = match tables::call_by_number(abi, number) {
        Some(call) => alternatives(abi, call, registers),
        None => vec![vec![]],
    };
    Vec::from_iter(tests.into_iter().map(|tests| Entry { abi, number, tests }))
}

fn alternatives(abi: Abi, call: &tables::Call, registers: &[u64; 6]) -> Vec<Vec<Equality>> {
    let position = |name| call.position(name).expect("the call has this parameter");
    let value = |name| registers[position(name)] as c_int;
    // These bits must be as they are now.
    let same = |name, bits: c_int| {
        let index = position(name);
        let wide = if bits == ALL {
            u64::MAX
        } else {
            bits.cast_unsigned().into()
        };
        let mask = wide & call.parameters[index].mask();
        let value = registers[index] & mask;
        Equality { index, mask, value }
    };
    let selector = |name| vec![same(name, ALL)];
    // Those of these flags that are clear must stay so.
    let no_more = |name, flags: c_int| {
        let clear = flags & !value(name);
        Vec::from_iter((clear != 0).then(|| same(name, clear)))
    };

    let mut tests = match call.name {
        "ioctl" | "fcntl" | "fcntl64" | "bpf" | "membarrier" => selector("cmd"),
        "shmctl" | "semctl" | "msgctl" => selector("cmd"),
        "prctl" | "arch_prctl" | "keyctl" => selector("option"),
        "madvise" | "process_madvise" => selector("behavior"),
        "personality" => selector("personality"),
        "ptrace" => selector("request"),
        "seccomp" => selector("op"),
        "setns" => selector("flags"),
        "socketcall" => selector("call"),
        "ipc" => vec![same("call", 0xffff)],
        "getsockopt" | "setsockopt" => vec![same("level", ALL), same("optname", ALL)],
        "futex" | "futex_time64" => {
            let mask = tables::constant(abi, "FUTEX_CMD_MASK").expect("every ABI has it");
            vec![same("op", mask as c_int)]
        }
        "socket" | "socketpair" => {
            let kind = vec![same("family", ALL), same("type", SOCK_TYPE_MASK)];
            let usual = match (value("family"), value("type") & SOCK_TYPE_MASK) {
                (libc::AF_UNIX, _) => return vec![kind],
                (libc::AF_INET | libc::AF_INET6, libc::SOCK_STREAM) => vec![0, libc::IPPROTO_TCP],
                (libc::AF_INET | libc::AF_INET6, libc::SOCK_DGRAM) => vec![0, libc::IPPROTO_UDP],
                _ => vec![],
            };
            let seen = value("protocol");
            let protocols = if usual.contains(&seen) {
                usual
            } else {
                vec![seen]
            };
            let with_protocol = |protocol: c_int| {
                let value = protocol.cast_unsigned().into();
                [
                    &kind[..],
                    &[Equality {
                        value,
                        ..same("protocol", ALL)
                    }],
                ]
                .concat()
            };
            return protocols.into_iter().map(with_protocol).collect();
        }
        // x86's first mmap keeps its arguments in memory.
        "mmap" if abi == Abi::X86 => vec![],
        // Memory that was never executable, or never both that and writable, stays so.
        "mmap" | "mmap2" | "mprotect" | "pkey_mprotect" => match value("prot") & libc::PROT_EXEC {
            0 => no_more("prot", libc::PROT_EXEC),
            _ => no_more("prot", libc::PROT_WRITE),
        },
        "open" | "openat" if value("flags") & WRITING == 0 => no_more("flags", WRITING),
        "unlinkat" => vec![same("flag", libc::AT_REMOVEDIR)],
        // A program that has started only threads starts no process.
        "clone" => {
            let flags = value("clone_flags");
            vec![same(
                "clone_flags",
                NAMESPACES & !flags | flags & libc::CLONE_THREAD,
            )]
        }
        "unshare" => no_more("unshare_flags", NAMESPACES | libc::CLONE_NEWTIME),
        _ => vec![],
    };
    tests.retain(|it| it.mask != 0);
    vec![tests]
}
