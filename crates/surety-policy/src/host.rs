//! The machine that a policy is read for.

use std::fmt;
use std::str::FromStr;

use surety_core::Abi;

use crate::Diagnostic;
use crate::suggest::quoted;

/// This machine's native ABI.
#[cfg(target_arch = "x86_64")]
pub const HOST: Abi = Abi::X86_64;
/// This machine's native ABI.
#[cfg(target_arch = "x86")]
pub const HOST: Abi = Abi::X86;
/// This machine's native ABI.
#[cfg(target_arch = "aarch64")]
pub const HOST: Abi = Abi::Aarch64;
/// This machine's native ABI.
#[cfg(target_arch = "arm")]
pub const HOST: Abi = Abi::Arm;
/// This machine's native ABI.
#[cfg(target_arch = "riscv64")]
pub const HOST: Abi = Abi::Riscv64;

/// Whether a kernel whose native ABI is `host` can be called through `abi`.
pub fn runs(host: Abi, abi: Abi) -> bool {
    host == abi
        || matches!(
            (host, abi),
            (Abi::X86_64, Abi::X86 | Abi::X32) | (Abi::Aarch64, Abi::Arm)
        )
}

/// The native ABI of the machine on which `abi` is called: this one's if it can be.
pub(crate) fn host_of(abi: Abi, covered: &[Abi]) -> Abi {
    let mut hosts = [HOST].into_iter().chain(covered.iter().copied());
    match hosts.find(|&host| runs(host, abi)).unwrap_or(abi) {
        Abi::X32 => Abi::X86_64,
        host => host,
    }
}

/// The native ABI of the machine that runs all of these, which must share one.
pub(crate) fn native_of(abis: &[Abi]) -> Abi {
    host_of(abis[0], abis)
}

/// Sorts machines by their native ABIs, with this one first, and drops repeats.
pub(crate) fn sort(natives: &mut Vec<Abi>) {
    natives.sort_by_key(|&native| (native != HOST, native));
    natives.dedup();
}

/// A Linux release, as far as policies tell them apart.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct KernelVersion {
    /// The 6 of 6.12.
    pub major: u32,
    /// The 12 of 6.12.
    pub minor: u32,
}

impl KernelVersion {
    /// The running kernel's version.
    pub fn running() -> Self {
        let release = rustix::system::uname().release().to_string_lossy().parse();
        release.expect("a Linux release starts with its version")
    }

    /// The release before this one, or one near it.
    pub fn previous(self) -> Self {
        let (major, minor) = match self.minor.checked_sub(1) {
            Some(minor) => (self.major, minor),
            // Linux has moved to a new major number after 19 or 20.
            None => (self.major.saturating_sub(1), 19),
        };
        KernelVersion { major, minor }.min(self)
    }

    pub(crate) fn next(self) -> Self {
        KernelVersion {
            minor: self.minor.saturating_add(1),
            ..self
        }
    }
}

impl fmt::Display for KernelVersion {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}.{}", self.major, self.minor)
    }
}

impl FromStr for KernelVersion {
    type Err = Diagnostic;

    /// Takes `6.12`, and ignores what follows in `6.12.4-amd64`.
    fn from_str(text: &str) -> Result<Self, Diagnostic> {
        let version = text.split_once('.').and_then(|(major, rest)| {
            let minor = rest.split(|c: char| !c.is_ascii_digit()).next()?;
            Some(KernelVersion {
                major: major.parse().ok()?,
                minor: minor.parse().ok()?,
            })
        });
        version.ok_or_else(|| {
            Diagnostic::new(format!(
                "{} is not a kernel version such as 6.12",
                quoted(text)
            ))
        })
    }
}
