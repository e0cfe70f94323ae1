//! The ABIs that a profile covers, and the settings that it tells apart.

use std::collections::BTreeSet;

use surety_core::Abi;

use super::architecture::{self, machine_name, native_named};
use super::entry::Entry;
use crate::declared::{Clause, Outline};
use crate::document::{Field, Fields};
use crate::guard::Guard;
use crate::per_abi::PerAbi;
use crate::{Capability, Declared, Diagnostic, Options, host};

/// A profile's `architectures` or `archMap`.
struct Listing {
    host: Abi,
    everywhere: Vec<Abi>,
    /// The first entry for each machine, which is the one that runtimes take.
    by_machine: Vec<(Abi, Vec<Abi>)>,
}

impl Listing {
    fn parse(profile: Fields, host: Abi) -> Result<Self, Diagnostic> {
        let all = |fields: Vec<Field>| -> Result<_, _> {
            let each = fields.into_iter().map(|it| architecture::parse(it, host));
            each.collect()
        };
        let (architectures, arch_map) = (profile.list("architectures")?, profile.list("archMap")?);
        if let ([_, ..], [entry, ..]) = (&architectures[..], &arch_map[..]) {
            return Err(entry.error("a profile has `architectures` or `archMap`, not both"));
        }
        let mut listing = Listing {
            host,
            everywhere: all(architectures)?,
            by_machine: Vec::new(),
        };
        for entry in arch_map {
            let entry = entry
                .map()?
                .only(&["architecture", "subArchitectures", "comment"])?;
            let others = all(entry.list("subArchitectures")?)?;
            let native = architecture::parse(entry.require("architecture")?, host)?;
            if listing.by_machine.iter().all(|it| it.0 != native) {
                listing.by_machine.push((native, others));
            }
        }
        Ok(listing)
    }

    /// The ABIs that a machine covers. Like libseccomp, it always covers its native one.
    fn on(&self, native: Abi) -> Vec<Abi> {
        let entry = self.by_machine.iter().find(|it| it.0 == native);
        let beside = entry.map_or(&self.everywhere, |it| &it.1);
        let is_covered =
            |abi: &Abi| *abi == native || host::runs(native, *abi) && beside.contains(abi);
        Abi::ALL.into_iter().filter(is_covered).collect()
    }

    /// The native ABIs of the machines that it lists.
    fn natives(&self) -> Vec<Abi> {
        let machines = Declared::by_machine(self.host, &self.everywhere);
        let mapped = self.by_machine.iter().map(|it| it.0);
        let natives = machines.iter().map(|abis| host::native_of(self.host, abis));
        let mut natives = Vec::from_iter(natives.chain(mapped.filter(|it| it.can_be_native())));
        natives.sort();
        natives
    }
}

/// The ABIs to cover: the host's, unless the profile lists only others or the options choose.
pub(super) fn abis(profile: Fields, options: &Options) -> Result<Vec<Abi>, Diagnostic> {
    let listing = Listing::parse(profile, options.host.abi)?;
    let natives = listing.natives();
    let is_for_here = natives.is_empty() || natives.iter().any(|&it| host::runs(listing.host, it));
    if is_for_here || !options.open().machine {
        return Ok(options.select_abis(&listing.on(options.native())));
    }
    let listed = natives.into_iter().flat_map(|native| listing.on(native));
    Ok(options.select_declared(&Vec::from_iter(listed)))
}

/// The machines, capabilities and kernels that a profile tells apart.
pub(super) fn declared<'a>(
    profile: Fields,
    host: Abi,
    entries: impl Iterator<Item = &'a Entry<'a>>,
) -> Result<Declared, Diagnostic> {
    let listing = Listing::parse(profile, host)?;
    let clauses = Vec::from_iter(entries.filter_map(clause));
    let named = (clauses.iter()).flat_map(|it| it.only_on.iter().chain(&it.not_on));
    let mut natives = BTreeSet::from_iter(named.filter_map(|name| native_named(name)));
    let listed = listing.natives();
    natives.extend(
        listed
            .iter()
            .filter(|&&it| it != host && host::runs(host, it)),
    );
    // An entry that is kept off every machine named so far speaks of the others.
    let mut spoken_of = listed.clone();
    spoken_of.extend(spoken_of.is_empty().then_some(host));
    spoken_of.extend(&natives);
    for clause in clauses.iter().filter(|it| it.only_on.is_empty()) {
        let applies =
            |native: &Abi| native.can_be_native() && clause.applies_on(machine_name(*native));
        if !spoken_of.iter().any(applies) {
            natives.extend(Abi::ALL.into_iter().filter(applies));
        }
    }
    let text = |key| profile.filled(key).and_then(|field| field.node.text());
    let varies = |name: &&str| matches!(PerAbi::errno(name), Some(PerAbi::Each(_)));
    let guards = || clauses.iter().map(|clause| clause.guard);
    Ok(Declared {
        machines: Vec::from_iter(listed.into_iter().map(|it| listing.on(it))),
        natives: Vec::from_iter(natives),
        capabilities: Capability::of_bits(guards().fold(0, |all, it| all | it.held | it.lacked)),
        kernels: Vec::from_iter(BTreeSet::from_iter(guards().flat_map(Guard::kernels))),
        outline: Some(Outline {
            clauses,
            default_errno: text("defaultErrno").filter(varies).map(String::from),
            is_disabled: text("disabled") == Some("true") || text("state") == Some("Disabled"),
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
        action: entry.action.clone(),
        condition: entry.condition(Abi::X86_64),
        only_on: owned(&includes.arches),
        not_on: owned(&excludes.arches),
    })
}
