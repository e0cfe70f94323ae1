//! Where Linux defines each ABI.

pub struct Abi {
    pub name: &'static str,
    pub register_bits: u8,
    /// The call table, and which values of its second column belong to this ABI.
    pub table: &'static str,
    pub groups: &'static [&'static str],
    /// Whether calls enter through the table's compat column where it has one.
    pub compat: bool,
    pub first_number: u32,
    /// The folder under `arch/` with its entry points.
    pub entry_arch: &'static str,
    /// The folder under `arch/` with its headers.
    pub header_arch: &'static str,
    /// Flags that give an x86-64 `gcc` the ABI's type sizes, alignment and predefined macros.
    pub cc_flags: &'static str,
}

/// In the order of `surety_core::Abi::ALL`.
pub const ALL: [Abi; 6] = [
    Abi {
        name: "x86_64",
        register_bits: 64,
        table: "arch/x86/entry/syscalls/syscall_64.tbl",
        groups: &["common", "64"],
        compat: false,
        first_number: 0,
        entry_arch: "x86",
        header_arch: "x86",
        cc_flags: "-m64",
    },
    Abi {
        name: "x86",
        register_bits: 32,
        table: "arch/x86/entry/syscalls/syscall_32.tbl",
        groups: &["i386"],
        compat: true,
        first_number: 0,
        entry_arch: "x86",
        header_arch: "x86",
        cc_flags: "-m32",
    },
    Abi {
        name: "x32",
        register_bits: 64,
        table: "arch/x86/entry/syscalls/syscall_64.tbl",
        groups: &["common", "x32"],
        compat: false,
        first_number: 0x4000_0000,
        entry_arch: "x86",
        header_arch: "x86",
        cc_flags: "-mx32",
    },
    Abi {
        name: "aarch64",
        register_bits: 64,
        table: "scripts/syscall.tbl",
        groups: &["common", "64", "renameat", "rlimit", "memfd_secret"],
        compat: false,
        first_number: 0,
        entry_arch: "arm64",
        header_arch: "arm64",
        cc_flags: "-m64 -U__x86_64__ -D__aarch64__",
    },
    // arm64's compat table, unlike arm's own, has entry points that spell out register pairs.
    Abi {
        name: "arm",
        register_bits: 32,
        table: "arch/arm64/tools/syscall_32.tbl",
        groups: &["common"],
        compat: true,
        first_number: 0,
        entry_arch: "arm64",
        header_arch: "arm",
        cc_flags: "-m32 -malign-double -U__i386__ -D__arm__ -D__ARM_EABI__",
    },
    Abi {
        name: "riscv64",
        register_bits: 64,
        table: "scripts/syscall.tbl",
        groups: &["common", "64", "riscv", "rlimit", "memfd_secret"],
        compat: false,
        first_number: 0,
        entry_arch: "riscv",
        header_arch: "riscv",
        cc_flags: "-m64 -U__x86_64__ -D__riscv -D__riscv_xlen=64",
    },
];
