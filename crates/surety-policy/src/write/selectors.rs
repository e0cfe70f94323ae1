//! Joins a call's entries for all machines and settings into one list, with `includes` and
//! `excludes` where they differ. In any one setting, two entries that apply overlap only if they are
//! the same.

use std::collections::{BTreeMap, BTreeSet, HashSet};

use surety_core::{Abi, Action, Condition, Operand};

use super::calls::has_boundary;
use super::disjoint::{Comparison, Entry};
use super::entries::Calls;
use crate::declared::Clause;
use crate::guard::Guard;
use crate::multiplex::{MULTIPLEXERS, has_multiplexers, reaching};
use crate::oci::{machine_name, native_named};
use crate::per_abi::PerAbi;
use crate::settings::Machine;
use crate::{Capability, KernelVersion, Options, Resolved, tables};

/// The most parts that the settings are cut into for one call.
const MOST_PARTS: usize = 16 * crate::settings::MOST_SETTINGS;

/// What `arches` calls no machine, and so stands for all that a call's entries do not name.
const ANY_OTHER: &str = "";

/// Where an entry applies.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) struct Selector {
    pub only_on: Vec<String>,
    pub not_on: Vec<String>,
    pub guard: Guard,
}

impl Selector {
    pub fn admits(&self, machine: &Machine, options: &Options) -> bool {
        let lists = |names: &[String]| names.iter().any(|it| it == machine_name(machine.native));
        (self.only_on.is_empty() || lists(&self.only_on))
            && !lists(&self.not_on)
            && admits(self.guard, options)
    }

    pub fn names_machines(&self) -> bool {
        !self.only_on.is_empty() || !self.not_on.is_empty()
    }
}

impl Clause {
    /// Whether its error has another number on some machine.
    fn varies(&self) -> bool {
        matches!(self.action, PerAbi::Each(_))
    }

    pub(super) fn names_machines(&self) -> bool {
        !self.only_on.is_empty() || !self.not_on.is_empty()
    }
}

/// The machines that are not surveyed.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Others {
    /// The result is not for them.
    Ignored,
    /// They keep their entries.
    Unnamed,
    /// So too, and the original names some of them.
    Named,
}

/// A multiplexer and the calls that it reaches, or else just the call.
fn family(name: &str) -> impl Iterator<Item = &str> {
    let multiplexer = MULTIPLEXERS.iter().filter(move |it| it.name == name);
    let reached = multiplexer.flat_map(|it| it.selectors).map(|it| it.0);
    [name].into_iter().chain(reached)
}

fn admits(guard: Guard, options: &Options) -> bool {
    guard.admits(
        Capability::bits(&options.host.capabilities),
        options.host.kernel,
    )
}

/// Each call's entries.
pub(super) type Profile = BTreeMap<String, Vec<(Selector, Entry)>>;

/// One call's entries on one machine.
type Guarded = Vec<(Guard, Entry)>;

/// The original in one setting, and the entries for it.
pub(super) struct Sample {
    pub options: Options,
    pub resolved: Resolved,
    pub calls: Calls,
}

/// A machine, in enough settings for every call to show all that it can do.
pub(super) struct Survey<'a> {
    pub machine: &'a Machine,
    pub samples: Vec<Sample>,
}

/// The original's entries by call, if it is a profile.
pub(super) struct Clauses<'a> {
    by_call: BTreeMap<&'a str, Vec<&'a Clause>>,
    /// The calls that it names otherwise than the tables do, each with the tables' name.
    aliases: Vec<(&'a str, &'static str)>,
}

impl<'a> Clauses<'a> {
    pub fn new(clauses: &'a [Clause]) -> Self {
        let mut by_call = BTreeMap::<_, Vec<_>>::new();
        for clause in clauses {
            for call in &clause.calls {
                by_call.entry(call.as_str()).or_default().push(clause);
            }
        }
        let with_usual = |&name: &&'a str| Some((name, tables::known_call(name)?));
        let aliases = by_call.keys().filter_map(with_usual);
        Clauses {
            aliases: aliases.filter(|it| it.0 != it.1).collect(),
            by_call,
        }
    }

    fn on(&self, call: &str, machine: &str) -> Vec<&'a Clause> {
        let all = self.by_call.get(call).into_iter().flatten().copied();
        all.filter(|it| it.applies_on(machine)).collect()
    }

    /// The guards of each run of a call's entries that say the same. It matters only whether one
    /// in a run holds.
    fn facts(&self, call: &str, machine: &str) -> Vec<BTreeSet<Guard>> {
        let clauses = self.on(call, machine);
        let runs = clauses.chunk_by(|a, b| (&a.action, &a.condition) == (&b.action, &b.condition));
        runs.map(|run| run.iter().map(|it| it.guard).collect())
            .collect()
    }

    /// The profile for these machines. `None` if some call tells too many settings apart.
    pub fn join(&self, surveys: &[Survey], others: Others) -> Option<Profile> {
        let samples = surveys.iter().flat_map(|it| &it.samples);
        let written = samples.flat_map(|it| it.calls.entries.keys().chain(&it.calls.boundaries));
        let names = BTreeSet::from_iter(written.chain(self.by_call.keys()).copied());
        let mut profile = Profile::new();
        for name in names {
            let mut lists = Vec::new();
            for survey in surveys.iter().filter(|it| it.has(name)) {
                let machine = machine_name(survey.machine.native);
                let cut = || Cutter::new(self, survey, name).within(Guard::ALWAYS);
                lists.push((machine, self.unchanged(name, survey).or_else(cut)?));
            }
            // Tools that ignore `includes` read a profile without them, so add none needlessly.
            let mut clauses = family(name).filter_map(|it| self.by_call.get(it)).flatten();
            let serves_others = match others {
                Others::Ignored => true,
                Others::Named if family(name).count() > 1 => false,
                _ => !lists.is_empty() && !clauses.any(|it| it.names_machines() || it.varies()),
            };
            if serves_others && lists.iter().all(|it| it.1 == lists[0].1) {
                lists.iter_mut().for_each(|it| it.0 = ANY_OTHER);
            } else if others != Others::Ignored {
                lists.extend(self.elsewhere(name, &lists));
            }
            profile.insert(name.to_owned(), with_machines(lists));
        }
        profile.retain(|_, entries| !entries.is_empty());
        Some(profile)
    }

    /// The original's own entries for a call, if all have one action and no condition. They may
    /// overlap, then, since their order cannot matter.
    fn unchanged(&self, call: &str, survey: &Survey) -> Option<Guarded> {
        let clauses = self.on(call, machine_name(survey.machine.native));
        let (native, default) = (
            survey.machine.native,
            survey.machine.resolved.policy.default,
        );
        let action = clauses.first()?.action.on(native);
        let is_plain =
            |it: &&Clause| it.action.on(native) == action && it.condition == Condition::ALWAYS;
        let stands_alone = survey.is_direct(call)
            && family(call).count() == 1
            && !self.aliases.iter().any(|it| it.0 == call || it.1 == call);
        (stands_alone && clauses.iter().all(is_plain)).then(|| {
            let needed =
                (clauses.iter()).filter(|_| action != default || has_boundary(native, action));
            let guards = BTreeSet::from_iter(needed.map(|it| it.guard));
            guards
                .into_iter()
                .map(|it| (it, Entry::always(action)))
                .collect()
        })
    }

    /// A call's entries for the machines that were not surveyed: those of a surveyed one to which
    /// the same entries of the original apply, or else the original's own.
    fn elsewhere(&self, call: &str, known: &[(&'a str, Guarded)]) -> Vec<(&'a str, Guarded)> {
        let clauses = self.by_call.get(call).into_iter().flatten();
        let named = clauses
            .clone()
            .flat_map(|it| it.only_on.iter().chain(&it.not_on));
        let mut others = BTreeSet::from_iter(named.map(String::as_str).chain([ANY_OTHER]));
        let actions = |machine: &str| {
            let abi = native_named(machine).unwrap_or(Abi::X86_64);
            Vec::from_iter(clauses.clone().map(|it| it.action.on(abi)))
        };
        let machines = Abi::ALL.map(machine_name).into_iter();
        others.extend(machines.filter(|it| actions(it) != actions(ANY_OTHER)));
        others.retain(|machine| known.iter().all(|it| it.0 != *machine));
        // A multiplexer's entries follow from those of other calls, on the ABIs that have it.
        let is_multiplexer = family(call).count() > 1;
        let entries = |machine| {
            let own = self.on(call, machine);
            let is_twin = |(other, entries): &&(&str, Guarded)| {
                self.on(call, other) == own
                    && actions(other) == actions(machine)
                    && !entries.iter().any(|it| it.1.is_wide())
            };
            match known.iter().find(is_twin).filter(|_| !is_multiplexer) {
                Some(twin) => twin.1.clone(),
                None => own
                    .iter()
                    .map(|it| (it.guard, copied(it, machine)))
                    .collect(),
            }
        };
        others.into_iter().map(|it| (it, entries(it))).collect()
    }
}

/// An entry of the original as it stands, for a machine.
fn copied(clause: &Clause, machine: &str) -> Entry {
    let members = match &clause.condition {
        Condition::All(members) | Condition::Any(members) => &members[..],
        single => std::slice::from_ref(single),
    };
    let comparison = |member: &Condition| match *member {
        Condition::Compare {
            relation,
            left: Operand::Argument(argument),
            right: Operand::Constant(value),
            ..
        } => Comparison {
            index: argument.index,
            relation,
            mask: argument.mask,
            value,
        },
        _ => unreachable!("a profile compares arguments with constants"),
    };
    Entry {
        action: clause
            .action
            .on(native_named(machine).unwrap_or(Abi::X86_64)),
        comparisons: members.iter().map(comparison).collect(),
    }
}

/// Lists the entries once for all the machines that have the same.
fn with_machines(lists: Vec<(&str, Guarded)>) -> Vec<(Selector, Entry)> {
    let mut groups = Vec::<(Vec<String>, Guarded)>::new();
    for (machine, entries) in lists {
        match groups.iter_mut().find(|group| group.1 == entries) {
            Some(group) => group.0.push(machine.to_owned()),
            None => groups.push((vec![machine.to_owned()], entries)),
        }
    }
    let is_rest = |machines: &[String]| machines.iter().any(|it| it == ANY_OTHER);
    let singled_out = groups.iter().filter(|it| !is_rest(&it.0));
    let singled_out = Vec::from_iter(singled_out.flat_map(|it| it.0.clone()));
    let mut all = Vec::new();
    for (machines, entries) in groups {
        let (only_on, not_on) = match is_rest(&machines) {
            true => (Vec::new(), singled_out.clone()),
            false => (machines, Vec::new()),
        };
        let selector = |guard| Selector {
            only_on: only_on.clone(),
            not_on: not_on.clone(),
            guard,
        };
        all.extend(entries.into_iter().map(|it| (selector(it.0), it.1)));
    }
    all
}

impl Survey<'_> {
    /// Whether one of the machine's ABIs has a number for the call.
    fn is_direct(&self, name: &str) -> bool {
        let mut abis = self.machine.abis.iter();
        abis.any(|&abi| tables::call_by_name(abi, name).is_some())
    }

    /// Whether entries for this name would have any effect on the machine.
    fn has(&self, name: &str) -> bool {
        self.is_direct(name) || (self.samples.iter()).any(|it| it.calls.entries.contains_key(name))
    }
}

/// Cuts the settings into parts in each of which one call has the same entries throughout.
struct Cutter<'a> {
    survey: &'a Survey<'a>,
    name: &'a str,
    /// Whether the entries go under the call's second name.
    is_alias: bool,
    default: Action,
    /// What the call's entries hang on. The first `own` say whether the original names it.
    facts: Vec<BTreeSet<Guard>>,
    own: usize,
    parts: usize,
}

impl<'a> Cutter<'a> {
    fn new(clauses: &Clauses, survey: &'a Survey, name: &'a str) -> Self {
        let (abis, machine) = (&survey.machine.abis, machine_name(survey.machine.native));
        let usual = tables::known_call(name).unwrap_or(name);
        let aliases = clauses.aliases.iter().filter(|it| it.1 == usual);
        let names = aliases.map(|it| it.0).chain([usual]);
        let mut facts = Vec::from_iter(names.flat_map(|it| clauses.facts(it, machine)));
        let own = facts.len();
        if abis.iter().any(|&abi| has_multiplexers(abi)) {
            let through = reaching(name)
                .filter(|_| !survey.is_direct(name))
                .unwrap_or(name);
            facts.extend(family(through).flat_map(|call| clauses.facts(call, machine)));
        }
        Cutter {
            survey,
            name: usual,
            is_alias: usual != name,
            default: survey.machine.resolved.policy.default,
            facts,
            own,
            parts: 0,
        }
    }

    /// The entries for a part, each with what it asks beyond that part.
    fn within(&mut self, part: Guard) -> Option<Guarded> {
        self.parts = Some(self.parts + 1).filter(|&it| it <= MOST_PARTS)?;
        let outcome = self.facts.iter().map(|fact| part.settles(fact));
        let open = match outcome.collect::<Result<Vec<_>, _>>() {
            Ok(outcome) => return self.sampled(&outcome),
            Err(open) => open,
        };
        let halves = part.split(open, KernelVersion::default());
        let lists = [self.within(halves[0])?, self.within(halves[1])?];
        let sets = lists.each_ref().map(HashSet::<_>::from_iter);
        let common = lists[0].iter().filter(|it| sets[1].contains(it));
        let mut all = Guarded::from_iter(common.cloned());
        for side in 0..2 {
            let half = halves[side];
            let bound = |own, whole, none| if own == whole { none } else { own };
            let asked = Guard {
                held: half.held & !part.held,
                lacked: half.lacked & !part.lacked,
                from: bound(half.from, part.from, Guard::ALWAYS.from),
                below: bound(half.below, part.below, Guard::ALWAYS.below),
            };
            for (guard, entry) in lists[side].iter().filter(|it| !sets[1 - side].contains(it)) {
                all.push((guard.and(asked)?, entry.clone()));
            }
        }
        Some(all)
    }

    /// The entries in a setting where the facts are so.
    fn sampled(&self, outcome: &[bool]) -> Option<Guarded> {
        let Sample { calls, .. } = self.survey.samples.iter().find(|sample| {
            let holds = |fact: &BTreeSet<Guard>| fact.iter().any(|&it| admits(it, &sample.options));
            self.facts.iter().map(holds).eq(outcome.iter().copied())
        })?;
        let mut entries = calls
            .entries
            .get(self.name)
            .map_or(Vec::new(), |it| it.1.clone());
        // Runtimes skip an entry that repeats the default, but runc counts its call as known.
        let is_named = outcome[..self.own].contains(&true) || calls.boundaries.contains(self.name);
        if entries.is_empty() && is_named && has_boundary(self.survey.machine.native, self.default)
        {
            entries.push(Entry::always(self.default));
        }
        // libseccomp may hang on an inequality that it is given twice.
        entries.retain(|it| !self.is_alias || it.comparisons.is_empty());
        Some(entries.into_iter().map(|it| (Guard::ALWAYS, it)).collect())
    }
}
