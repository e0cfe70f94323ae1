//! Writes an OCI profile that means the same to Surety and to the runtimes, which use libseccomp.

use std::collections::{BTreeSet, HashSet};

use surety_core::{Abi, Action, MAX_INSTRUCTIONS, Reason};

use super::disjoint::Entry;
use super::entries::{Calls, check_action, too_many};
use super::halves::{Aim, Solver};
use super::inexpressible::{Culprit, Inexpressible};
use super::libseccomp::{Forecast, pad};
use super::multiplexers::selector;
use super::original::{Conversion, Failure};
use super::selectors::{Clauses, Others, Profile, Sample, Survey};
use super::{Target, json, kubernetes};
use crate::declared::Clause;
use crate::multiplex::{MULTIPLEXERS, has_multiplexers};
use crate::oci::{self, Architectures, long_name};
use crate::settings::{Machine, Reading};
use crate::{host, tables};

/// A profile that has yet to be proved.
pub(super) struct Draft<'a> {
    pub text: String,
    /// The machines that it was made for.
    pub machines: Vec<&'a Machine>,
    /// The calls whose entries deny some junk that the original lets through.
    pub stricter: BTreeSet<&'static str>,
    /// Whether the original answers newer calls as runc does.
    pub answers_newer: bool,
    /// Whether some entry is for certain machines only, though none of the original is.
    pub starts_naming_machines: bool,
    /// Whether it needs a tool that tells machines apart.
    pub tells_machines_apart: bool,
}

/// A call, and the place of one of its entries.
type Place<'a> = (&'a str, usize);

impl Conversion<'_> {
    pub(super) fn draft<'a>(&self, machines: &'a [Machine]) -> Result<Draft<'a>, Failure> {
        self.check_fallbacks(machines)
            .map_err(|obstacle| self.refusal(self.resolved, obstacle))?;
        let mut solver = Solver::new(Aim::Exact);
        match self.draft_by(&mut solver, machines) {
            Err(exact @ Failure::Refused(_)) if solver.had_choice() => {
                let short = self.draft_by(&mut Solver::new(Aim::Short), machines);
                short.or(Err(exact))
            }
            other => other,
        }
    }

    fn check_fallbacks(&self, machines: &[Machine]) -> Result<(), Inexpressible> {
        let default = self.resolved.policy.default;
        if default == Action::Notify {
            let cause = "runtimes refuse `notify` as the default";
            return Err(Inexpressible::new(Reason::Default, cause));
        }
        if let Some(machine) = machines.iter().find(|it| !it.abis.contains(&it.native)) {
            let native = machine.native;
            let cause = format!(
                "runtimes add the native ABI to every profile, and the policy leaves out {native}"
            );
            let help = format!("add `--arch {native}`");
            return Err(Inexpressible::new(Reason::Foreign, cause).with_help(help));
        }
        let differs = |it: &&Machine| it.resolved.policy.default != default;
        if let Some(other) = machines.iter().find(differs).filter(|_| !self.is_profile()) {
            let cause = format!(
                "a profile gives its default error one number, and {} has another",
                other.native
            );
            let help = "convert each machine apart with --machine";
            return Err(Inexpressible::new(Reason::Default, cause).with_help(help));
        }
        check_action(default, Reason::Default)
    }

    /// Whether the result keeps the original's entries for machines that are not surveyed.
    fn is_for_all(&self) -> bool {
        self.target == Target::Oci && self.is_profile() && self.options.open().machine
    }

    fn draft_by<'a>(
        &self,
        solver: &mut Solver,
        machines: &'a [Machine],
    ) -> Result<Draft<'a>, Failure> {
        let mut surveys = Vec::new();
        for machine in machines {
            match self.survey(machine, solver) {
                Ok(survey) => surveys.push(survey),
                // A machine that the profile merely mentions keeps its entries, as unnamed ones do.
                Err(Failure::Refused(_)) if self.is_for_all() && self.is_unlisted(machine) => {}
                Err(failure) => return Err(failure),
            }
        }
        let reading = Reading {
            resolved: self.resolved,
            options: self.options,
        };
        let outline = reading.declared(self.kept_open()).outline;
        let clauses = outline.map_or(Vec::new(), |it| it.clauses);
        let mut profile = Clauses::new(&clauses)
            .join(&surveys, self.others(surveys.len() < machines.len()))
            .ok_or_else(|| self.too_many_settings())?;

        let names_machines = profile.values().flatten().any(|it| it.0.names_machines());
        let listed = self.architectures(machines, names_machines)?;
        while self.mend(&mut profile, &surveys, &listed)? {}
        let calls = || {
            surveys
                .iter()
                .flat_map(|it| &it.samples)
                .map(|it| &it.calls)
        };
        let mut text = json::text(self.resolved, &listed, &profile);
        if self.target == Target::Kubernetes {
            kubernetes::check(self.resolved, &profile)
                .map_err(|it| self.refusal(self.resolved, it))?;
            text = kubernetes::text(self.name, &text);
        }
        Ok(Draft {
            text,
            tells_machines_apart: names_machines || !listed.by_machine.is_empty(),
            machines: surveys.iter().map(|it| it.machine).collect(),
            stricter: calls().flat_map(|it| &it.stricter).copied().collect(),
            answers_newer: calls().any(|it| it.answers_newer),
            starts_naming_machines: names_machines && !clauses.iter().any(Clause::names_machines),
        })
    }

    fn others(&self, skips_some: bool) -> Others {
        match (self.is_for_all(), skips_some) {
            (false, _) => Others::Ignored,
            (true, false) => Others::Unnamed,
            (true, true) => Others::Named,
        }
    }

    fn is_unlisted(&self, machine: &Machine) -> bool {
        let (mut listed, host) = (
            self.resolved.declared.machines.iter(),
            self.options.host.abi,
        );
        machine.native != host && !listed.any(|abis| host::native_of(host, abis) == machine.native)
    }

    fn survey<'a>(&self, machine: &'a Machine, solver: &mut Solver) -> Result<Survey<'a>, Failure> {
        let mut samples = Vec::new();
        for options in self.settings(machine, None)? {
            let (resolved, written) = (self.read(&options)?, self.read_as_written(&options)?);
            let mut calls = Calls::new(&resolved.policy, &written.policy, solver)
                .map_err(|obstacle| self.refusal(&resolved, obstacle))?;
            if !self.is_profile() && !calls.answers_newer {
                let multiplexed = machine.abis.iter().filter(|&&abi| has_multiplexers(abi));
                multiplexed.for_each(|&abi| calls.shield_multiplexed(abi));
            }
            samples.push(Sample {
                options,
                resolved,
                calls,
            });
        }
        Ok(Survey { machine, samples })
    }

    fn architectures(&self, machines: &[Machine], apart: bool) -> Result<Architectures, Failure> {
        if self.is_for_all() {
            return Ok(oci::architectures(&self.source.decode()?, self.options)?);
        }
        let names = |abis: &[Abi]| Vec::from_iter(abis.iter().map(|&abi| long_name(abi)));
        let mut listed = Architectures::default();
        for machine in machines {
            // Under `architectures`, a machine with its own rules would be another's second ABI.
            let is_run = |other: &Machine| host::runs(other.native, machine.native);
            if apart || machines.iter().filter(|it| is_run(it)).count() > 1 {
                let each = machines.iter().map(|it| names(&it.abis));
                listed.by_machine = each.map(|mut it| (it.remove(0), it)).collect();
                listed.everywhere.clear();
                break;
            }
            listed.everywhere.extend(names(&machine.abis));
        }
        Ok(listed)
    }

    /// Pads the entries that would mislead libseccomp on some machine, and says whether any did.
    fn mend(
        &self,
        profile: &mut Profile,
        surveys: &[Survey],
        listed: &Architectures,
    ) -> Result<bool, Failure> {
        for survey in surveys {
            // libseccomp compiles for every ABI that is listed, even those of other machines.
            let is_compiled = |abi: &Abi| {
                survey.machine.abis.contains(abi) || listed.everywhere.contains(&long_name(*abi))
            };
            let abis = Vec::from_iter(Abi::ALL.into_iter().filter(is_compiled));
            let forecast = forecast(profile, survey, &abis);
            if forecast.instructions() > MAX_INSTRUCTIONS {
                let longest = profile.iter().max_by_key(|it| it.1.len());
                return Err(self.blame(survey, longest.map_or("", |it| it.0), too_many));
            }
            let places = forecast.misleading().map(|it| (it.0.to_owned(), it.1));
            let places = BTreeSet::from_iter(places);
            for (name, at) in &places {
                let entries = profile.get_mut(name).expect("a place lies in the profile");
                pad(&mut entries[*at].1).ok_or_else(|| {
                    let cause = "libseccomp would share a test between calls that need it to read different arguments";
                    self.blame(survey, name, |culprit| Inexpressible::new(culprit, cause))
                })?;
            }
            if !places.is_empty() {
                return Ok(true);
            }
        }
        Ok(false)
    }

    fn blame(&self, survey: &Survey, call: &str, why: impl Fn(Reason) -> Inexpressible) -> Failure {
        let why = |culprit| why(culprit).about(tables::known_call(call).map(Culprit::Named));
        let mut samples = survey.samples.iter();
        match samples.find_map(|it| Some((it, it.calls.entries.get(call)?.0))) {
            Some((sample, culprit)) => self.refusal(&sample.resolved, why(culprit)),
            None => self.refusal(self.resolved, why(Reason::Default)),
        }
    }
}

/// A machine's filter, with every list of entries that a call has in one of the settings.
fn forecast<'a>(profile: &'a Profile, survey: &Survey, abis: &[Abi]) -> Forecast<Place<'a>> {
    let default = survey.machine.resolved.policy.default;
    let (mut forecast, mut seen) = (Forecast::new(abis.len(), default), HashSet::new());
    for sample in &survey.samples {
        let applying = |name: &str| {
            let mut applying = Vec::new();
            if let Some((name, entries)) = profile.get_key_value(name) {
                for (at, (selector, entry)) in entries.iter().enumerate() {
                    if selector.admits(survey.machine, &sample.options) {
                        applying.push(((name.as_str(), at), entry.clone()));
                    }
                }
            }
            applying
        };
        for (abi, call) in abis
            .iter()
            .flat_map(|&abi| tables::calls(abi).iter().map(move |it| (abi, it)))
        {
            let mut entries = applying(call.name);
            let multiplexer = MULTIPLEXERS.iter().find(|it| it.name == call.name);
            for &(name, value) in multiplexer.map_or(&[][..], |it| it.selectors) {
                let extended = |(place, entry)| (place, extension(entry, value));
                entries.extend(applying(name).into_iter().map(extended));
            }
            if seen.insert((abi, Vec::from_iter(entries.iter().map(|it| it.0)))) {
                forecast.add(abi, entries.into_iter());
            }
        }
    }
    forecast
}

/// What libseccomp makes of an entry for a multiplexer that reaches its call by this value.
fn extension(mut entry: Entry, value: u64) -> Entry {
    entry.comparisons.retain(|it| it.index != 0);
    entry.comparisons.insert(0, selector(u64::MAX, value));
    entry
}
