//! The system call conventions. `core/Surety/Spec/Abi.lean` has their records, in this order.

use std::fmt;
use std::ops::RangeInclusive;

/// Which end of a number comes first in memory.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum ByteOrder {
    /// The least significant byte.
    #[default]
    Little,
    /// The most significant byte.
    Big,
}

impl ByteOrder {
    /// Puts the parts of a number, given least significant first, in this order. It also undoes that.
    pub fn arrange<T, const N: usize>(self, mut parts: [T; N]) -> [T; N] {
        if self == ByteOrder::Big {
            parts.reverse();
        }
        parts
    }

    /// The bytes of sixteen words.
    pub(crate) fn bytes_of(self, words: [u32; 16]) -> [u8; 64] {
        let bytes = words.map(|word| self.arrange(word.to_le_bytes()));
        bytes.as_flattened().try_into().expect("sixteen words")
    }
}

impl fmt::Display for ByteOrder {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            ByteOrder::Little => "little-endian",
            ByteOrder::Big => "big-endian",
        })
    }
}

struct Row {
    name: &'static str,
    audit_arch: u32,
    pointer_bits: u32,
    numbers: RangeInclusive<u32>,
    widest: Abi,
}

const ANY: RangeInclusive<u32> = 0..=u32::MAX;

macro_rules! abis {
    ($($abi:ident $name:literal $arch:literal $bits:literal $widest:ident $numbers:expr, $what:literal;)*) => {
        /// A system call convention, with its own call numbers.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        pub enum Abi {
            $(#[doc = $what] $abi,)*
        }

        impl Abi {
            /// Every ABI. Those of one machine lie together, the widest first.
            pub const ALL: [Abi; [$($name),*].len()] = [$(Abi::$abi),*];

            const fn row(self) -> Row {
                match self {
                    $(Abi::$abi => Row {
                        name: $name,
                        audit_arch: $arch,
                        pointer_bits: $bits,
                        numbers: $numbers,
                        widest: Abi::$widest,
                    },)*
                }
            }
        }
    };
}

abis! {
    X86_64      "x86_64"      0xc000_003e 64 X86_64      0..=0x3fff_ffff, "64-bit x86.";
    X86         "x86"         0x4000_0003 32 X86_64      ANY, "32-bit x86.";
    X32         "x32"         0xc000_003e 32 X86_64      0x4000_0000..=u32::MAX, "32-bit pointers on 64-bit x86.";
    Aarch64     "aarch64"     0xc000_00b7 64 Aarch64     ANY, "64-bit Arm.";
    Arm         "arm"         0x4000_0028 32 Aarch64     ANY, "32-bit Arm (EABI).";
    Riscv64     "riscv64"     0xc000_00f3 64 Riscv64     ANY, "64-bit RISC-V.";
    Loongarch64 "loongarch64" 0xc000_0102 64 Loongarch64 ANY, "64-bit LoongArch.";
    Ppc64       "ppc64"       0x8000_0015 64 Ppc64       ANY, "64-bit PowerPC.";
    Ppc         "ppc"         0x0000_0014 32 Ppc64       ANY, "32-bit PowerPC.";
    Ppc64le     "ppc64le"     0xc000_0015 64 Ppc64le     ANY, "64-bit PowerPC, little-endian.";
    S390x       "s390x"       0x8000_0016 64 S390x       ANY, "IBM Z.";
    S390        "s390"        0x0000_0016 32 S390x       ANY, "IBM Z with 31-bit addresses.";
    Mips64      "mips64"      0x8000_0008 64 Mips64      5000..=5999, "MIPS n64.";
    Mips        "mips"        0x0000_0008 32 Mips64      4000..=4999, "MIPS o32.";
    Mips64n32   "mips64n32"   0xa000_0008 32 Mips64      6000..=6999, "MIPS n32.";
    Mipsel64    "mipsel64"    0xc000_0008 64 Mipsel64    5000..=5999, "MIPS n64, little-endian.";
    Mipsel      "mipsel"      0x4000_0008 32 Mipsel64    4000..=4999, "MIPS o32, little-endian.";
    Mipsel64n32 "mipsel64n32" 0xe000_0008 32 Mipsel64    6000..=6999, "MIPS n32, little-endian.";
    Parisc64    "parisc64"    0x8000_000f 64 Parisc64    ANY, "64-bit PA-RISC.";
    Parisc      "parisc"      0x0000_000f 32 Parisc64    ANY, "32-bit PA-RISC.";
    M68k        "m68k"        0x0000_0004 32 M68k        ANY, "Motorola 68000.";
    Sh          "sh"          0x4000_002a 32 Sh          ANY, "SuperH, little-endian.";
    Sheb        "sheb"        0x0000_002a 32 Sheb        ANY, "SuperH, big-endian.";
}

/// Linux builds an `AUDIT_ARCH_*` value from an ELF machine and these.
const HAS_64_BITS: u32 = 0x8000_0000;
const IS_LITTLE_ENDIAN: u32 = 0x4000_0000;

impl Abi {
    /// The one that this program runs on.
    #[cfg(target_arch = "x86_64")]
    pub const HOST: Abi = Abi::X86_64;
    /// The one that this program runs on.
    #[cfg(target_arch = "aarch64")]
    pub const HOST: Abi = Abi::Aarch64;
    /// The one that this program runs on.
    #[cfg(target_arch = "x86")]
    pub const HOST: Abi = Abi::X86;

    /// The name that `--arch` and SCPL use.
    pub const fn name(self) -> &'static str {
        self.row().name
    }

    /// The `AUDIT_ARCH_*` value that its calls carry. x32 shares x86-64's.
    pub const fn audit_arch(self) -> u32 {
        self.row().audit_arch
    }

    /// The first ABI whose calls carry this value.
    pub fn of_audit_arch(arch: u32) -> Option<Abi> {
        Abi::ALL.into_iter().find(|abi| abi.audit_arch() == arch)
    }

    /// The order of the halves of an argument, and of the bytes of a filter.
    pub const fn byte_order(self) -> ByteOrder {
        match self.audit_arch() & IS_LITTLE_ENDIAN {
            0 => ByteOrder::Big,
            _ => ByteOrder::Little,
        }
    }

    /// How many bits an argument register has.
    pub const fn register_bits(self) -> u32 {
        match self.audit_arch() & HAS_64_BITS {
            0 => 32,
            _ => 64,
        }
    }

    /// How many bits a pointer has.
    pub const fn pointer_bits(self) -> u32 {
        self.row().pointer_bits
    }

    /// Its call numbers. Any other counts as a foreign ABI's, but for −1.
    pub const fn numbers(self) -> RangeInclusive<u32> {
        self.row().numbers
    }

    /// The native ABI of the widest machine that runs it.
    pub const fn widest(self) -> Abi {
        self.row().widest
    }

    /// Whether some kernel has it as its own. None has x32 or MIPS's n32.
    pub const fn can_be_native(self) -> bool {
        self.pointer_bits() == self.register_bits()
    }
}

impl fmt::Display for Abi {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::wire::Request;

    #[test]
    fn each_row_is_the_specifications_record() {
        let records = Request::default().send("abis").list(|reply| {
            let (arch, order) = (reply.word(), reply.word());
            let bits = [(); 2].map(|()| reply.one_of(&[64, 32]));
            (arch, order, bits, reply.word()..=reply.word())
        });
        let rows = Abi::ALL.map(|abi| {
            let bits = [abi.register_bits(), abi.pointer_bits()];
            (
                abi.audit_arch(),
                abi.byte_order() as u32,
                bits,
                abi.numbers(),
            )
        });
        assert_eq!(records, rows);
    }
}
