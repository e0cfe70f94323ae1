//! The choices that a policy leaves to whoever reads it.

use std::fmt;
use std::path::PathBuf;
use std::str::FromStr;
use std::sync::LazyLock;

use surety_core::Abi;

use crate::source::Text;
use crate::{Diagnostic, Format, HOST, KernelVersion, host, suggest, tables};

/// How to read a policy. The default is this machine, its running kernel and no capabilities.
#[derive(Clone, Debug)]
pub struct Options {
    /// Exactly the ABIs to cover. If empty: those that the policy lists for the machine. A policy
    /// that lists only other machines' covers those, and one that lists none the native ABI.
    pub abis: Vec<Abi>,
    /// The native ABI of the machine to read the policy for, if it is not to be this one.
    pub machine: Option<Abi>,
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
            machine: None,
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

    /// The native ABI of the machine that reads the policy.
    pub(crate) fn native(&self) -> Abi {
        self.machine.unwrap_or(HOST)
    }

    /// The native ABI of the machine on which `abi` is called: the reading one's if it can be.
    pub(crate) fn host_of(&self, abi: Abi, covered: &[Abi]) -> Abi {
        let reading = self
            .machine
            .filter(|&it| it != Abi::X32 && host::runs(it, abi));
        reading.unwrap_or_else(|| host::host_of(abi, covered))
    }

    /// The ABIs to cover for a policy that serves any machine, and lists `listed`. They have no
    /// repeats, and are in `Abi::ALL`'s order.
    pub(crate) fn select_abis(&self, listed: &[Abi]) -> Vec<Abi> {
        self.select_or(listed, &[self.native()])
    }

    /// As [`Self::select_abis`], for a policy that serves only the ABIs that it lists, if any.
    pub(crate) fn select_declared(&self, listed: &[Abi]) -> Vec<Abi> {
        match listed {
            [] => self.select_abis(listed),
            _ => self.select_or(listed, listed),
        }
    }

    fn select_or(&self, listed: &[Abi], otherwise: &[Abi]) -> Vec<Abi> {
        let runs = |abi: &Abi| host::runs(self.native(), *abi);
        let here = Vec::from_iter(listed.iter().copied().filter(runs));
        let choices = [&self.abis[..], &here, otherwise];
        let chosen = choices.into_iter().find(|it| !it.is_empty());
        let is_chosen = |abi: &Abi| chosen.is_some_and(|it| it.contains(abi));
        Abi::ALL.into_iter().filter(is_chosen).collect()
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
    /// Files that hold the profiles which an OCI profile names in `baseProfileName`.
    pub base_profiles: Vec<PathBuf>,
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
        static ALL: LazyLock<Vec<Capability>> = LazyLock::new(|| {
            let names = tables::constant_names().filter(|name| name.starts_with("CAP_"));
            names.map(Capability).collect()
        });
        ALL.iter().copied()
    }

    /// A set of capabilities, with one bit for each.
    pub(crate) fn bits(capabilities: &[Capability]) -> u64 {
        let held = Self::all()
            .zip(0..)
            .filter(|it| capabilities.contains(&it.0));
        held.map(|(_, bit)| 1 << bit).sum()
    }

    /// The capabilities in such a set, sorted.
    pub(crate) fn of_bits(bits: u64) -> Vec<Capability> {
        let held = Self::all().zip(0..).filter(|(_, bit)| bits >> bit & 1 != 0);
        held.map(|(capability, _)| capability).collect()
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
