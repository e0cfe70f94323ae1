//! The architectures, and what the tools call them.

use std::fmt;
use std::str::FromStr;

use crate::tool::Tool;

/// An architecture that the lab can build and boot.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Arch {
    /// x86-64.
    X86_64,
    /// arm64.
    Aarch64,
    /// 32-bit x86.
    I386,
}

/// What the tools call an architecture, and where its files are.
struct Names {
    own: &'static str,
    kbuild: &'static str,
    debian: &'static str,
    gnu: &'static str,
    folder: &'static str,
    defconfig: &'static str,
    image: (&'static str, &'static str),
    loader: &'static str,
    compiler: Tool,
    qemu: Tool,
}

const X86_64: Names = Names {
    own: "x86_64",
    kbuild: "x86_64",
    debian: "amd64",
    gnu: "x86_64-linux-gnu",
    folder: "arch/x86",
    defconfig: "configs/x86_64_defconfig",
    image: ("arch/x86/boot", "bzImage"),
    loader: "/lib64/ld-linux-x86-64.so.2",
    compiler: Tool::new("x86_64-linux-gnu-gcc", "gcc"),
    qemu: Tool::new("qemu-system-x86_64", "qemu-system-x86"),
};

const AARCH64: Names = Names {
    own: "aarch64",
    kbuild: "arm64",
    debian: "arm64",
    gnu: "aarch64-linux-gnu",
    folder: "arch/arm64",
    defconfig: "configs/defconfig",
    image: ("arch/arm64/boot", "Image"),
    loader: "/lib/ld-linux-aarch64.so.1",
    compiler: Tool::new("aarch64-linux-gnu-gcc", "gcc-aarch64-linux-gnu"),
    qemu: Tool::new("qemu-system-aarch64", "qemu-system-arm"),
};

const I386: Names = Names {
    own: "i386",
    kbuild: "i386",
    debian: "i386",
    gnu: "i686-linux-gnu",
    defconfig: "configs/i386_defconfig",
    loader: "/lib/ld-linux.so.2",
    compiler: Tool::new("i686-linux-gnu-gcc", "gcc-i686-linux-gnu"),
    qemu: Tool::new("qemu-system-i386", "qemu-system-x86"),
    ..X86_64
};

impl Arch {
    /// Every one.
    pub const ALL: [Arch; 3] = [Arch::X86_64, Arch::Aarch64, Arch::I386];

    /// The one whose guests can run the host's programs.
    pub const HOST: Arch = if cfg!(target_arch = "aarch64") {
        Arch::Aarch64
    } else {
        Arch::X86_64
    };

    fn names(self) -> Names {
        match self {
            Arch::X86_64 => X86_64,
            Arch::Aarch64 => AARCH64,
            Arch::I386 => I386,
        }
    }

    /// Its name on the command line and in the names of files.
    pub fn name(self) -> &'static str {
        self.names().own
    }

    /// Its name to the kernel's makefiles.
    pub fn kbuild_name(self) -> &'static str {
        self.names().kbuild
    }

    /// The compiler for its programs.
    pub fn compiler(self) -> Tool {
        self.names().compiler
    }

    /// The prefix of GNU's tools for it.
    pub(crate) fn gnu_name(self) -> &'static str {
        self.names().gnu
    }

    pub(crate) fn debian_name(self) -> &'static str {
        self.names().debian
    }

    /// Its folder in the kernel's tree.
    pub(crate) fn folder(self) -> &'static str {
        self.names().folder
    }

    /// Where that folder has its default config.
    pub(crate) fn defconfig(self) -> &'static str {
        self.names().defconfig
    }

    /// The folder and the make target of the image that boots.
    pub(crate) fn image(self) -> (&'static str, &'static str) {
        self.names().image
    }

    pub(crate) fn loader(self) -> &'static str {
        self.names().loader
    }

    pub(crate) fn qemu(self) -> Tool {
        self.names().qemu
    }
}

impl fmt::Display for Arch {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.pad(self.name())
    }
}

impl FromStr for Arch {
    type Err = &'static str;

    fn from_str(name: &str) -> Result<Arch, Self::Err> {
        (Arch::ALL.into_iter().find(|arch| arch.name() == name))
            .ok_or("the lab has x86_64, aarch64 and i386")
    }
}
