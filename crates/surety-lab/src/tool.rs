//! The programs that the lab runs.

use std::collections::HashSet;
use std::env;
use std::io;
use std::os::unix::process::CommandExt;
use std::process::{Command, Stdio};

use miette::{Result, bail, miette};
use rustix::process::{Signal, set_parent_process_death_signal};

/// A program, and the Debian package that provides it.
#[derive(Clone, Copy)]
pub struct Tool {
    program: &'static str,
    package: &'static str,
}

pub(crate) const SHELL: Tool = Tool::new("sh", "dash");
pub(crate) const MAKE: Tool = Tool::new("make", "make");
pub(crate) const FLEX: Tool = Tool::new("flex", "flex");
pub(crate) const BISON: Tool = Tool::new("bison", "bison");
pub(crate) const BC: Tool = Tool::new("bc", "bc");
pub(crate) const PERL: Tool = Tool::new("perl", "perl");
pub(crate) const XZ: Tool = Tool::new("xz", "xz-utils");
pub(crate) const PAHOLE: Tool = Tool::new("pahole", "pahole");
pub(crate) const DPKG_DEB: Tool = Tool::new("dpkg-deb", "dpkg");
pub(crate) const OPENSSL: Tool = Tool::new("openssl", "openssl");

/// With gcc, arm64's vDSO for 32-bit programs takes this too.
pub(crate) const ARM_GCC: Tool = Tool::new("arm-linux-gnueabihf-gcc", "gcc-arm-linux-gnueabihf");

// The features' compiler plugins are for this version.
pub(crate) const CLANG: Tool = Tool::new("clang-22", "clang-22");
pub(crate) const LLD: Tool = Tool::new("ld.lld-22", "lld-22");
pub(crate) const OBJCOPY: Tool = Tool::new("llvm-objcopy-22", "llvm-22");
/// Has the kernel's makefiles use those.
pub(crate) const USE_LLVM: &str = "LLVM=-22";

/// Text as one word of the shell's.
pub fn quoted(text: &str) -> String {
    let is_plain = |it: char| it.is_ascii_alphanumeric() || "+,-./:=@_".contains(it);
    if !text.is_empty() && text.chars().all(is_plain) {
        return text.into();
    }
    format!("'{}'", text.replace('\'', r"'\''"))
}

impl Tool {
    /// Names a program on `PATH`, or any file by its absolute path, and its package.
    pub const fn new(program: &'static str, package: &'static str) -> Tool {
        Tool { program, package }
    }

    /// Its name.
    pub fn program(self) -> &'static str {
        self.program
    }

    pub(crate) fn package(self) -> &'static str {
        self.package
    }

    pub(crate) fn is_installed(self) -> bool {
        env::split_paths(&env::var_os("PATH").unwrap_or_default())
            .any(|folder| folder.join(self.program).is_file())
    }

    /// Names all that are missing, so that one installation is enough.
    pub(crate) fn require(tools: &[Tool]) -> Result<()> {
        let mut seen = HashSet::new();
        let (programs, packages): (Vec<_>, Vec<_>) = (tools.iter())
            .filter(|tool| !tool.is_installed() && seen.insert(tool.program))
            .map(|tool| (tool.program, tool.package))
            .unzip();
        if !programs.is_empty() {
            bail!(
                help = format!("apt-get install {}", packages.join(" ")),
                "cannot find {}",
                programs.join(", ")
            );
        }
        Ok(())
    }

    /// A command that reads nothing, and ends if the calling thread does.
    pub fn command(self) -> Result<Command> {
        Tool::require(&[self])?;
        let mut command = Command::new(self.program);
        command.stdin(Stdio::null());
        // SAFETY: The closure makes one system call.
        unsafe { command.pre_exec(|| Ok(set_parent_process_death_signal(Some(Signal::TERM))?)) };
        Ok(command)
    }

    /// Runs it with the arguments that `prepare` adds, and returns its standard output.
    pub fn run(self, prepare: impl FnOnce(&mut Command) -> &mut Command) -> Result<String> {
        let output = (prepare(&mut self.command()?).output()).map_err(|it| self.failure(it))?;
        let text = String::from_utf8_lossy(&output.stdout).into_owned();
        if !output.status.success() {
            let errors = String::from_utf8_lossy(&output.stderr);
            bail!("{} failed\n{}", self.program, (text + &errors).trim());
        }
        Ok(text)
    }

    pub(crate) fn failure(self, error: io::Error) -> miette::Report {
        miette!("cannot run {}: {error}", self.program)
    }
}
