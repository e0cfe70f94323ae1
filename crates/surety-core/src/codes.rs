//! Linux's numbers for architectures and actions, for building calls and naming results.

use crate::{Abi, Action};

impl Abi {
    /// The `AUDIT_ARCH_*` value that the ABI's calls carry. x32 shares x86-64's.
    pub const fn audit_arch(self) -> u32 {
        match self {
            Abi::X86_64 | Abi::X32 => 0xc000_003e,
            Abi::X86 => 0x4000_0003,
            Abi::Aarch64 => 0xc000_00b7,
            Abi::Arm => 0x4000_0028,
            Abi::Riscv64 => 0xc000_00f3,
        }
    }
}

impl Action {
    /// The action that a filter's result asks for. Linux kills the process when there is none,
    /// and ignores the low half where the action takes no data.
    pub const fn from_code(code: u32) -> Option<Action> {
        let data = code as u16;
        Some(match code >> 16 {
            0x7fff => Action::Allow,
            0x7ffc => Action::Log,
            0x7ff0 => Action::Trace(data),
            0x7fc0 => Action::Notify,
            0x0005 => Action::Errno(data),
            0x0003 => Action::Trap(data),
            0x0000 => Action::KillThread,
            0x8000 => Action::KillProcess,
            _ => return None,
        })
    }
}
