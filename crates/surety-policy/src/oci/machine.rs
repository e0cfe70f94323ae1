//! The parts of a profile that depend on the machine: its ABIs, and `includes` and `excludes`.

use std::collections::BTreeSet;

use surety_core::{Abi, Action};

use super::Entry;
use crate::builder::Builder;
use crate::declared::{Clause, Outline};
use crate::document::{Field, Fields};
use crate::guard::Guard;
use crate::{Capability, Declared, Diagnostic, HOST, KernelVersion, Options, host, suggest};

/// libseccomp's architectures. Those without an ABI here can never call on a supported host.
pub(crate) const ARCHITECTURES: &[(&str, Option<Abi>)] = &[
    ("SCMP_ARCH_NATIVE", Some(HOST)),
    ("SCMP_ARCH_X86_64", Some(Abi::X86_64)),
    ("SCMP_ARCH_X86", Some(Abi::X86)),
    ("SCMP_ARCH_X32", Some(Abi::X32)),
    ("SCMP_ARCH_AARCH64", Some(Abi::Aarch64)),
    ("SCMP_ARCH_ARM", Some(Abi::Arm)),
    ("SCMP_ARCH_RISCV64", Some(Abi::Riscv64)),
    ("SCMP_ARCH_LOONGARCH64", None),
    ("SCMP_ARCH_M68K", None),
    ("SCMP_ARCH_MIPS", None),
    ("SCMP_ARCH_MIPS64", None),
    ("SCMP_ARCH_MIPS64N32", None),
    ("SCMP_ARCH_MIPSEL", None),
    ("SCMP_ARCH_MIPSEL64", None),
    ("SCMP_ARCH_MIPSEL64N32", None),
    ("SCMP_ARCH_PARISC", None),
    ("SCMP_ARCH_PARISC64", None),
    ("SCMP_ARCH_PPC", None),
    ("SCMP_ARCH_PPC64", None),
    ("SCMP_ARCH_PPC64LE", None),
    ("SCMP_ARCH_S390", None),
    ("SCMP_ARCH_S390X", None),
    ("SCMP_ARCH_SH", None),
    ("SCMP_ARCH_SHEB", None),
];

/// What `arches` calls an ABI.
const fn short_name(abi: Abi) -> &'static str {
    match abi {
        Abi::X86_64 => "amd64",
        Abi::Aarch64 => "arm64",
        other => other.name(),
    }
}

/// What `arches` calls the machine with this native ABI. Runtimes are never built for x32.
pub(crate) const fn machine_name(native: Abi) -> &'static str {
    match native {
        Abi::X32 => short_name(Abi::X86_64),
        _ => short_name(native),
    }
}

/// The machine that `arches` calls so.
fn native_named(name: &str) -> Option<Abi> {
    Abi::ALL.into_iter().find(|&abi| machine_name(abi) == name)
}

/// One of libseccomp's architectures.
#[derive(Clone, PartialEq)]
enum Architecture {
    Known(Abi),
    /// By libseccomp's name, in lower case and without its prefix.
    Unsupported(String),
}

impl Architecture {
    fn parse(field: Field) -> Result<Self, Diagnostic> {
        Ok(match field.one_of("architecture", ARCHITECTURES)? {
            Some(abi) => Self::Known(abi),
            None => Self::Unsupported(field.string()?["SCMP_ARCH_".len()..].to_ascii_lowercase()),
        })
    }

    fn abi(&self) -> Option<Abi> {
        match *self {
            Self::Known(abi) => Some(abi),
            Self::Unsupported(_) => None,
        }
    }

    fn unsupported(&self) -> Option<String> {
        match self {
            Self::Known(_) => None,
            Self::Unsupported(name) => Some(name.clone()),
        }
    }
}

/// A profile's `architectures` or `archMap`.
struct Listing {
    everywhere: Vec<Architecture>,
    /// The first entry for each machine, which is the one that runtimes take.
    by_machine: Vec<(Architecture, Vec<Architecture>)>,
}

impl Listing {
    fn parse(profile: Fields) -> Result<Self, Diagnostic> {
        let all = |fields: Vec<Field>| -> Result<_, _> {
            fields.into_iter().map(Architecture::parse).collect()
        };
        let (architectures, arch_map) = (profile.list("architectures")?, profile.list("archMap")?);
        if let ([_, ..], [entry, ..]) = (&architectures[..], &arch_map[..]) {
            return Err(entry.error("a profile has `architectures` or `archMap`, not both"));
        }
        let mut listing = Listing {
            everywhere: all(architectures)?,
            by_machine: Vec::new(),
        };
        for entry in arch_map {
            let entry = entry
                .map()?
                .only(&["architecture", "subArchitectures", "comment"])?;
            let others = all(entry.list("subArchitectures")?)?;
            let native = Architecture::parse(entry.require("architecture")?)?;
            if listing.by_machine.iter().all(|it| it.0 != native) {
                listing.by_machine.push((native, others));
            }
        }
        Ok(listing)
    }

    fn beside(&self, native: &Architecture) -> &[Architecture] {
        let entry = self.by_machine.iter().find(|it| it.0 == *native);
        entry.map_or(&self.everywhere, |it| &it.1)
    }

    /// The ABIs that a machine covers. Like libseccomp, it always covers its native one.
    fn on(&self, native: Abi) -> Vec<Abi> {
        let beside = self.beside(&Architecture::Known(native));
        let is_covered = |&abi: &Abi| {
            abi == native || host::runs(native, abi) && beside.contains(&Architecture::Known(abi))
        };
        Abi::ALL.into_iter().filter(is_covered).collect()
    }

    /// The native ABIs of the machines that it lists.
    fn natives(&self) -> Vec<Abi> {
        let listed = Vec::from_iter(self.everywhere.iter().filter_map(Architecture::abi));
        let machines = Declared::by_machine(&listed);
        let mapped = self.by_machine.iter().filter_map(|it| it.0.abi());
        let natives = machines.iter().map(|abis| host::native_of(abis));
        let mut natives = Vec::from_iter(natives.chain(mapped.filter(|&it| it != Abi::X32)));
        natives.sort();
        natives
    }

    fn unsupported(&self) -> impl Iterator<Item = String> {
        let mapped = self.by_machine.iter().map(|it| &it.0);
        (self.everywhere.iter().chain(mapped)).filter_map(Architecture::unsupported)
    }
}

/// The ABIs to cover: this machine's, unless the profile lists only others or the options choose.
pub(super) fn abis(profile: Fields, options: &Options) -> Result<Vec<Abi>, Diagnostic> {
    let listing = Listing::parse(profile)?;
    let natives = listing.natives();
    let unsupported = listing.unsupported().next();
    let is_for_here = natives.iter().any(|&native| host::runs(HOST, native))
        || natives.is_empty() && unsupported.is_none();
    if is_for_here || options.machine.is_some() || !options.abis.is_empty() {
        return Ok(options.select_abis(&listing.on(options.native())));
    }
    if let Some(name) = unsupported.filter(|_| natives.is_empty()) {
        let cause = format!("this profile is for {name}, whose calls Surety does not know");
        return Err((profile.whole.error(cause)).with_help("--arch reads it for another ABI"));
    }
    let listed = natives.into_iter().flat_map(|native| listing.on(native));
    Ok(options.select_declared(&Vec::from_iter(listed)))
}

/// The machines, capabilities and kernels that a profile tells apart.
pub(super) fn declared<'a>(
    profile: Fields,
    default: Action,
    entries: impl Iterator<Item = &'a Entry<'a>>,
) -> Result<Declared, Diagnostic> {
    let listing = Listing::parse(profile)?;
    let clauses = Vec::from_iter(entries.filter_map(clause));
    let named = || (clauses.iter()).flat_map(|it| it.only_on.iter().chain(&it.not_on));
    let mut natives = BTreeSet::from_iter(named().filter_map(|name| native_named(name)));
    natives.extend(listing.natives().into_iter().filter(|&it| it == Abi::X86));
    // An entry that is kept off every machine named so far speaks of the others.
    let mut spoken_of = listing.natives();
    spoken_of.extend(spoken_of.is_empty().then_some(HOST));
    spoken_of.extend(&natives);
    for clause in clauses.iter().filter(|it| it.only_on.is_empty()) {
        let applies = |&native: &Abi| clause.applies_on(machine_name(native));
        if !spoken_of.iter().any(applies) {
            natives.extend(
                Abi::ALL
                    .into_iter()
                    .filter(|it| *it != Abi::X32 && applies(it)),
            );
        }
    }
    let elsewhere = named().filter(|name| is_other_family(name)).cloned();
    let mut unsupported = BTreeSet::from_iter(listing.unsupported().chain(elsewhere));
    let is_for_the_rest = |clause: &Clause| {
        let mut known = Abi::ALL.into_iter().map(machine_name);
        clause.only_on.is_empty() && !known.any(|it| clause.applies_on(it))
    };
    if clauses.iter().any(is_for_the_rest) {
        unsupported.insert("other architectures".into());
    }

    let names = |listed: &[Architecture]| {
        Vec::from_iter(BTreeSet::from_iter(
            listed.iter().filter_map(Architecture::unsupported),
        ))
    };
    let mapped = listing.by_machine.iter();
    let beside = mapped.filter_map(|(native, others)| Some((native.unsupported()?, names(others))));
    let text = |key| profile.filled(key).and_then(|field| field.node.text());
    let guards = || clauses.iter().map(|clause| clause.guard);
    Ok(Declared {
        machines: Vec::from_iter(listing.natives().into_iter().map(|it| listing.on(it))),
        natives: Vec::from_iter(natives),
        capabilities: Capability::of_bits(guards().fold(0, |all, it| all | it.held | it.lacked)),
        kernels: Vec::from_iter(BTreeSet::from_iter(guards().flat_map(Guard::kernels))),
        unsupported: Vec::from_iter(unsupported),
        outline: Some(Outline {
            default,
            everywhere: names(&listing.everywhere),
            beside: beside.collect(),
            clauses,
            is_disabled: text("disabled") == Some("true") || text("state") == Some("Disabled"),
            listener_metadata: text("listenerMetadata").map(String::from),
        }),
    })
}

/// An entry in outline, unless no setting lets it apply.
fn clause(entry: &Entry) -> Option<Clause> {
    let (includes, excludes) = (&entry.includes, &entry.excludes);
    let known = |name: &&str| Capability::all().find(|it| it.name() == *name);
    let held: Option<Vec<_>> = includes.capabilities.iter().map(known).collect();
    let guard = Guard {
        held: Capability::bits(&held?),
        lacked: Capability::bits(&Vec::from_iter(
            excludes.capabilities.iter().filter_map(known),
        )),
        from: includes.min_kernel.unwrap_or(Guard::ALWAYS.from),
        below: excludes.min_kernel.unwrap_or(Guard::ALWAYS.below),
    };
    let owned = |names: &[&str]| names.iter().map(|&name| name.to_owned()).collect();
    Some(Clause {
        guard: guard.and(Guard::ALWAYS)?,
        calls: owned(&entry.names),
        action: entry.action,
        condition: entry.condition(Abi::X86_64),
        only_on: owned(&includes.arches),
        not_on: owned(&excludes.arches),
    })
}

/// An entry's `includes` or `excludes`.
#[derive(Default)]
pub(super) struct Selector<'a> {
    arches: Vec<&'a str>,
    capabilities: Vec<&'a str>,
    min_kernel: Option<KernelVersion>,
}

impl<'a> Selector<'a> {
    pub fn parse(field: Option<Field<'a>>, builder: &mut Builder) -> Result<Self, Diagnostic> {
        let mut selector = Selector::default();
        let Some(field) = field else {
            return Ok(selector);
        };
        let fields = field
            .map()?
            .only(&["arches", "caps", "minKernel", "comment"])?;
        for field in fields.list("arches")? {
            let name = field.string()?;
            if let Some(abi) = Abi::ALL
                .into_iter()
                .find(|&abi| abi.name() == name && short_name(abi) != name)
            {
                builder.warn(field.text, field.span(), || {
                    format!(
                        "`{name}` matches no host; did you mean `{}`?",
                        short_name(abi)
                    )
                });
            } else if !is_short_name(name) {
                builder.warn(field.text, field.span(), || {
                    suggest::unknown("host architecture", name, Abi::ALL.map(short_name))
                });
            }
            selector.arches.push(name);
        }
        for field in fields.list("caps")? {
            let name = field.string()?;
            let known = || Capability::all().map(Capability::name);
            if !name.starts_with("CAP_") || crate::tables::constant(HOST, name).is_none() {
                builder.warn(field.text, field.span(), || {
                    suggest::unknown("capability", name, known())
                });
            }
            selector.capabilities.push(name);
        }
        if let Some(field) = fields.filled("minKernel") {
            selector.min_kernel = Some(
                field
                    .string()?
                    .parse()
                    .map_err(|error: Diagnostic| field.error(error.cause()))?,
            );
        }
        Ok(selector)
    }

    /// For each thing that it asks about, whether the machine has it.
    pub fn answers(&self, host: Abi, options: &Options) -> impl Iterator<Item = bool> {
        let arch = (!self.arches.is_empty()).then(|| self.arches.contains(&short_name(host)));
        let held = |name: &&str| {
            options
                .capabilities
                .iter()
                .any(|capability| capability.name() == *name)
        };
        let kernel = self.min_kernel.map(|least| options.kernel >= least);
        self.capabilities.iter().map(held).chain(arch).chain(kernel)
    }
}

fn is_short_name(name: &str) -> bool {
    Abi::ALL.map(short_name).contains(&name) || is_other_family(name)
}

fn is_other_family(name: &str) -> bool {
    const FAMILIES: [&str; 7] = ["loong", "m68k", "mips", "parisc", "ppc", "s390", "sh"];
    FAMILIES.iter().any(|family| name.starts_with(family))
        && name.len() <= "mipsel64n32".len()
        && name.bytes().all(|it| it.is_ascii_alphanumeric())
}
