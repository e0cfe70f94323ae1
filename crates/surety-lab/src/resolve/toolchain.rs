//! The compilers that a kernel can be configured for.

use crate::tool::{ARM_GCC, CLANG, LLD, OBJCOPY, USE_LLVM};
use crate::{Arch, Tool};

/// A compiler, with its assembler and linker.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Toolchain {
    /// GCC and binutils.
    Gcc,
    /// Clang and LLVM.
    Clang,
}

impl Toolchain {
    /// The compiler's name.
    pub fn name(self) -> &'static str {
        match self {
            Toolchain::Gcc => "gcc",
            Toolchain::Clang => "clang",
        }
    }

    /// The variables that make needs in order to use it.
    pub fn make_arguments(self, arch: Arch) -> Vec<String> {
        let choice = match self {
            Toolchain::Gcc if arch == Arch::HOST => None,
            Toolchain::Gcc => Some(format!("CROSS_COMPILE={}-", arch.gnu_name())),
            Toolchain::Clang => Some(USE_LLVM.into()),
        };
        let has_compat = self == Toolchain::Gcc && arch == Arch::Aarch64 && ARM_GCC.is_installed();
        let compat = has_compat.then(|| "CROSS_COMPILE_COMPAT=arm-linux-gnueabihf-".into());
        let arch = format!("ARCH={}", arch.kbuild_name());
        Vec::from_iter([arch].into_iter().chain(choice).chain(compat))
    }

    pub(super) fn other(self) -> Toolchain {
        match self {
            Toolchain::Gcc => Toolchain::Clang,
            Toolchain::Clang => Toolchain::Gcc,
        }
    }

    pub(super) fn tools(self, arch: Arch) -> Vec<Tool> {
        match self {
            Toolchain::Gcc if arch == Arch::HOST => vec![Tool::new("gcc", "gcc")],
            Toolchain::Gcc => vec![arch.compiler()],
            Toolchain::Clang => vec![CLANG, LLD, OBJCOPY],
        }
    }

    pub(super) fn is_installed(self, arch: Arch) -> bool {
        self.tools(arch).into_iter().all(Tool::is_installed)
    }
}
