//! The machine that a policy is read for.

use std::fmt;
use std::str::FromStr;

use surety_core::Abi;

use crate::suggest::{self, quoted};
use crate::{Capability, Diagnostic, tables};

/// All that a policy can ask about the place where it is enforced. Readers do not ask the
/// machine that they run on, so a build script can read a policy for its target.
///
/// ```
/// use surety_core::Abi;
/// use surety_policy::{Host, Options, Source, read};
///
/// let phone = Host::new(Abi::Aarch64, "5.10".parse()?);
/// let source = Source::new("tiny.scpl", "default kill_process\nallow read\n");
/// assert_eq!(read(&source, &Options::for_host(phone))?.abis(), [Abi::Aarch64]);
/// # Ok::<(), surety_policy::Diagnostic>(())
/// ```
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Host {
    /// The machine's native ABI.
    pub abi: Abi,
    /// The capabilities that the confined process holds.
    pub capabilities: Vec<Capability>,
    /// The kernel's version.
    pub kernel: KernelVersion,
}

impl Host {
    /// A host for a process without capabilities.
    pub const fn new(abi: Abi, kernel: KernelVersion) -> Self {
        Host {
            abi,
            capabilities: Vec::new(),
            kernel,
        }
    }

    /// This machine and its kernel, for a process without capabilities.
    pub fn running() -> Self {
        Host::new(Abi::HOST, KernelVersion::running())
    }
}

/// Whether a kernel whose native ABI is `host` can be called through `abi`.
pub fn runs(host: Abi, abi: Abi) -> bool {
    host == abi || host == abi.widest()
}

/// Whether one filter can serve both: they agree on the byte order and on error numbers.
pub(crate) fn can_share_a_filter(one: Abi, other: Abi) -> bool {
    let [one, other] = [one, other].map(|it| (it.byte_order(), tables::not_implemented(it)));
    one == other
}

/// The native ABI of the machine on which `abi` is called: `host` if it can be.
pub(crate) fn native_for(host: Abi, abi: Abi, covered: &[Abi]) -> Abi {
    let mut natives = [host].into_iter().chain(covered.iter().copied());
    match natives.find(|&native| runs(native, abi)).unwrap_or(abi) {
        native if native.can_be_native() => native,
        other => other.widest(),
    }
}

/// The native ABI of the machine that runs all of these, which must share one.
pub(crate) fn native_of(host: Abi, abis: &[Abi]) -> Abi {
    native_for(host, abis[0], abis)
}

/// Sorts machines by their native ABIs, with `host` first, and drops repeats.
pub(crate) fn sort(host: Abi, natives: &mut Vec<Abi>) {
    natives.sort_by_key(|&native| (native != host, native));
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

/// The ABI that Debian, Go or `uname` calls so.
pub(crate) fn abi_also_called(name: &str) -> Option<Abi> {
    Some(match name {
        "amd64" | "x64" => Abi::X86_64,
        "i386" | "i686" | "386" => Abi::X86,
        "arm64" => Abi::Aarch64,
        "armhf" | "armel" => Abi::Arm,
        "loong64" => Abi::Loongarch64,
        "powerpc" => Abi::Ppc,
        "ppc64el" => Abi::Ppc64le,
        "mipsle" => Abi::Mipsel,
        "mips64el" | "mips64le" => Abi::Mipsel64,
        "hppa" => Abi::Parisc,
        "sh4" => Abi::Sh,
        _ => return None,
    })
}

/// Parses an ABI's name, or its number as audit records give it, such as `c000003e`. Other tools' names, such as `amd64`, get an error that gives Surety's.
pub fn parse_abi(name: &str) -> Result<Abi, Diagnostic> {
    let lower = name.to_ascii_lowercase();
    if let Some(abi) = Abi::ALL.into_iter().find(|abi| abi.name() == lower) {
        return Ok(abi);
    }
    let number = u32::from_str_radix(lower.trim_start_matches("0x"), 16);
    if let Some(abi) = number.ok().and_then(Abi::of_audit_arch) {
        return Ok(abi);
    }
    let Some(meant) = abi_also_called(&lower) else {
        let names = Abi::ALL.map(Abi::name);
        return Err(Diagnostic::new(suggest::not_one_of("ABI", name, names)));
    };
    Err(Diagnostic::new(format!(
        "unknown ABI `{name}`; did you mean `{meant}`?"
    )))
}
