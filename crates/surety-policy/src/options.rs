//! The choices that a policy leaves to whoever reads it.

use std::fmt;
use std::path::PathBuf;
use std::str::FromStr;

use surety_core::Abi;

use crate::source::Text;
use crate::{Diagnostic, Format, HOST, KernelVersion, host, suggest};

/// How to read a policy. The default is this machine, its running kernel and no capabilities.
#[derive(Clone, Debug)]
pub struct Options {
    /// Exactly the ABIs to cover. If empty: those the policy lists for the host, else the host's.
    pub abis: Vec<Abi>,
    /// The capabilities that the confined process holds.
    pub capabilities: Vec<Capability>,
    /// The kernel that the filter will run on.
    pub kernel: KernelVersion,
    /// Which policy to take from a file that holds several.
    pub name: Option<String>,
    /// The format, if it is not to be detected.
    pub format: Option<Format>,
    /// Add nothing to the rules: compare registers as written, and give newer calls the default.
    pub literal: bool,
    /// Compare each argument only at the width that the kernel reads, even beside `literal`.
    pub kernel_widths: bool,
    /// Answer `ENOSYS` above the highest call named, unless the default allows, logs or traces.
    /// An OCI profile does so anyway, unless it is read as `literal`.
    pub enosys_newer: bool,
}

impl Default for Options {
    fn default() -> Self {
        Options {
            abis: Vec::new(),
            capabilities: Vec::new(),
            kernel: KernelVersion::running(),
            name: None,
            format: None,
            literal: false,
            kernel_widths: false,
            enosys_newer: false,
        }
    }
}

impl Options {
    /// Fails if a policy is asked for by name, from a `kind` of file that holds only one.
    pub(crate) fn refuse_name(&self, text: &Text, kind: &str) -> Result<(), Diagnostic> {
        self.name.as_ref().map_or(Ok(()), |name| {
            Err(Diagnostic::new(format!(
                "{}: no policy is named {}; {kind} holds one, without a name",
                text.name,
                suggest::quoted(name)
            )))
        })
    }

    /// The ABIs to cover for a policy that lists `listed`, without repeats, in `Abi::ALL`'s order.
    pub(crate) fn select_abis(&self, listed: &[Abi]) -> Vec<Abi> {
        let wanted = |abi: &Abi| match self.abis[..] {
            [] => listed.contains(abi) && host::runs(HOST, *abi),
            _ => self.abis.contains(abi),
        };
        let abis: Vec<_> = Abi::ALL.into_iter().filter(wanted).collect();
        if abis.is_empty() { vec![HOST] } else { abis }
    }
}

/// Where to find the files that a policy needs. Start from the default, which names none.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Lookup {
    /// Folders that hold the files which a Minijail or Kafel policy includes.
    pub include_folders: Vec<PathBuf>,
    /// Minijail's `constants.json`, if it is not the one beside the policy.
    pub constants: Option<PathBuf>,
}

/// Parses an ABI's name. Other tools' names, such as `amd64`, get an error that gives Surety's.
pub fn parse_abi(name: &str) -> Result<Abi, Diagnostic> {
    let lower = name.to_ascii_lowercase();
    if let Some(abi) = Abi::ALL.into_iter().find(|abi| abi.name() == lower) {
        return Ok(abi);
    }
    let meant = match lower.as_str() {
        "amd64" | "x64" => Abi::X86_64,
        "i386" | "i686" | "386" => Abi::X86,
        "arm64" => Abi::Aarch64,
        _ => {
            return Err(Diagnostic::new(suggest::not_one_of(
                "ABI",
                name,
                Abi::ALL.map(Abi::name),
            )));
        }
    };
    Err(Diagnostic::new(format!(
        "unknown ABI `{name}`; did you mean `{meant}`?"
    )))
}

/// A Linux capability. It parses from `CAP_SYS_ADMIN` or `sys_admin`, in any case.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Capability(&'static str);

impl Capability {
    /// Every capability, by name.
    pub fn all() -> impl Iterator<Item = Capability> {
        crate::tables::constant_names()
            .filter(|name| name.starts_with("CAP_"))
            .map(Capability)
    }

    /// Linux's name for it, such as `CAP_SYS_ADMIN`.
    pub const fn name(self) -> &'static str {
        self.0
    }
}

impl fmt::Display for Capability {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.0)
    }
}

impl FromStr for Capability {
    type Err = Diagnostic;

    fn from_str(text: &str) -> Result<Self, Diagnostic> {
        let upper = text.to_ascii_uppercase();
        let name = format!("CAP_{}", upper.strip_prefix("CAP_").unwrap_or(&upper));
        Capability::all()
            .find(|capability| capability.0 == name)
            .ok_or_else(|| {
                Diagnostic::new(suggest::unknown(
                    "capability",
                    &name,
                    Capability::all().map(Capability::name),
                ))
            })
    }
}
