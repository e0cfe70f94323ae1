//! Finds a few settings that show all that some policies can do.
//!
//! Sixteen capabilities make 65,536 sets, but a call's verdict hangs only on a few facts: whether
//! each entry that names it applies, and whether one that names a later call does. So it is enough
//! to meet each call under each combination of its own facts, and calls can share a setting.

use std::collections::{BTreeMap, BTreeSet, HashSet};

use surety_core::Abi;

use super::facts::{Fact, Facts};
use super::reading::Reading;
use crate::guard::Guard;
use crate::options::Open;
use crate::{Capability, Declared, Host, KernelVersion, host, multiplex, oci, tables};

/// The most settings that are tried on one machine.
pub const MOST_SETTINGS: usize = 256;

/// The most guards that the search for them may look at.
const MOST_STEPS: usize = 4_000_000;

/// Up to this many settings, calls with too many combinations get one for each entry.
const MOST_SAMPLES: usize = 64;

/// Settings for one machine. The first has no capabilities and the usual kernel.
pub struct Cover {
    /// At most [`MOST_SETTINGS`].
    pub settings: Vec<Host>,
    /// Whether every call meets every combination of its facts in one of them.
    pub is_complete: bool,
}

/// The guards of one policy's entries, by the calls of one ABI.
#[derive(Default)]
struct Named {
    /// Those that name each call, or for a multiplexer a call behind it.
    deciding: BTreeMap<u32, Fact>,
    /// Those that put the boundary for `ENOSYS` at each call. Multiplexed calls do not move it.
    raising: BTreeMap<u32, Fact>,
}

/// What the calls of some policies hang on, on one machine.
pub struct Dependence {
    /// The machine, and the kernel to keep to where the policies do not care.
    usual: Host,
    named: Vec<(Abi, Named)>,
    /// Guards that may matter to any call.
    general: BTreeSet<Guard>,
}

impl Dependence {
    /// Studies the policies on every ABI of this host.
    pub fn new(usual: &Host, policies: &[&Declared]) -> Self {
        let (mut dependence, machine) = (Self::empty(usual), usual.abi);
        let abis = Abi::ALL.into_iter().filter(|&it| host::runs(machine, it));
        let abis = Vec::from_iter(abis.map(|abi| (abi, machine)));
        for declared in policies {
            dependence.add(declared, &abis);
        }
        dependence
    }

    /// Studies policies on just the ABIs that they were read for, in what the options leave open.
    pub(crate) fn of_readings(usual: &Host, readings: &[Reading], open: Open) -> Self {
        let mut dependence = Self::empty(usual);
        for reading in readings {
            dependence.add(&reading.declared(open), &reading.hosts());
        }
        dependence
    }

    fn empty(usual: &Host) -> Self {
        Dependence {
            usual: usual.clone(),
            named: Vec::new(),
            general: BTreeSet::new(),
        }
    }

    /// Takes in one policy on some ABIs, each with the native ABI of its machine.
    fn add(&mut self, declared: &Declared, abis: &[(Abi, Abi)]) {
        let Some(outline) = &declared.outline else {
            let held = declared.capabilities.iter().map(|&it| Guard::holding(it));
            let since = declared.kernels.iter().map(|&it| Guard::since(it));
            return self.general.extend(held.chain(since));
        };
        for &(abi, native) in abis {
            let (mut named, machine) = (Named::default(), oci::machine_name(native));
            for clause in outline.clauses.iter().filter(|it| it.applies_on(machine)) {
                let record = |guards: &mut BTreeMap<_, Fact>, name| {
                    if let Some(call) = tables::call_by_name(abi, name) {
                        guards.entry(call.number).or_default().insert(clause.guard);
                    }
                };
                for name in &clause.calls {
                    record(&mut named.deciding, name);
                    match multiplex::reaching(name).filter(|_| multiplex::has_multiplexers(abi)) {
                        Some(multiplexer) => record(&mut named.deciding, multiplexer),
                        None => record(&mut named.raising, name),
                    }
                }
            }
            self.named.push((abi, named));
        }
    }

    /// Finds settings under which every call meets every combination of its facts.
    pub fn cover(&self) -> Cover {
        // A call that nothing names hangs on some of the facts of the next that something does.
        let calls = self.named.iter().flat_map(|(abi, named)| {
            let numbers = named.deciding.keys();
            numbers.map(move |&number| Some((*abi, number)))
        });
        self.cover_calls([None].into_iter().chain(calls))
    }

    /// As [`Self::cover`], for one call.
    pub fn cover_call(&self, abi: Abi, number: u32) -> Cover {
        self.cover_calls([Some((abi, number))].into_iter())
    }

    pub(crate) fn cover_calls(&self, calls: impl Iterator<Item = Option<(Abi, u32)>>) -> Cover {
        let usual = self.usual.kernel;
        let mut search = Search {
            usual,
            steps_left: MOST_STEPS,
            chosen: vec![Guard {
                lacked: u64::MAX,
                from: usual,
                below: usual.next(),
                ..Guard::ALWAYS
            }],
        };
        let (mut seen, mut unmet) = (HashSet::new(), Vec::new());
        for facts in calls.map(|call| self.facts(call)) {
            if !seen.insert(facts.clone()) {
                continue;
            }
            let before = search.chosen.clone();
            if search.meet(&facts).is_none() {
                search.chosen = before;
                unmet.push(facts);
                if search.steps_left == 0 {
                    break;
                }
            }
        }
        // That cannot show that nothing changes, but finds the likeliest changes.
        for &guard in unmet.iter().flatten().flatten() {
            let alone = Guard {
                lacked: !guard.held,
                ..guard
            };
            if search.chosen.len() < MOST_SAMPLES {
                search.place(alone);
            }
        }
        let is_complete = unmet.is_empty();
        let setting = |guard: &Guard| Host {
            abi: self.usual.abi,
            capabilities: Capability::of_bits(guard.held),
            kernel: guard.kernel_near(usual),
        };
        Cover {
            settings: search.chosen.iter().map(setting).collect(),
            is_complete,
        }
    }

    /// What a call hangs on. One from an ABI without a name is `None`.
    pub fn of_call(&self, call: Option<(Abi, u32)>) -> Facts {
        Facts {
            all: self.facts(call),
            usual: self.usual.kernel,
        }
    }

    fn facts(&self, call: Option<(Abi, u32)>) -> Vec<Fact> {
        let mut facts = BTreeSet::from_iter(self.general.iter().map(|&it| Fact::from([it])));
        let Some((abi, number)) = call else {
            return Vec::from_iter(facts);
        };
        for (_, named) in self.named.iter().filter(|it| it.0 == abi) {
            let own = named.deciding.get(&number).into_iter().flatten();
            facts.extend(own.map(|&guard| Fact::from([guard])));
            // It is newer than the profile if there is a boundary above 0, and none from here on.
            for from in [1, number] {
                facts.insert(any_of(named.raising.range(from..).rev().map(|it| it.1)));
            }
        }
        facts.retain(|fact| !fact.is_empty() && !fact.contains(&Guard::ALWAYS));
        Vec::from_iter(facts)
    }
}

fn any_of<'a>(facts: impl Iterator<Item = &'a Fact>) -> Fact {
    let mut any = Fact::new();
    for fact in facts {
        if fact.contains(&Guard::ALWAYS) {
            return Fact::new();
        }
        any.extend(fact);
    }
    any
}

struct Search {
    usual: KernelVersion,
    steps_left: usize,
    /// What each setting has been asked for so far.
    chosen: Vec<Guard>,
}

impl Search {
    /// Splits the settings until each part settles every fact, and keeps one part for each outcome.
    fn meet(&mut self, facts: &[Fact]) -> Option<()> {
        let cost = 1 + facts.iter().map(Fact::len).sum::<usize>();
        let (mut parts, mut outcomes) = (vec![Guard::ALWAYS], HashSet::new());
        while let Some(part) = parts.pop() {
            self.steps_left = self.steps_left.saturating_sub(cost);
            if self.steps_left == 0 {
                return None;
            }
            let outcome = facts.iter().map(|fact| part.settles(fact));
            match outcome.collect::<Result<Vec<_>, _>>() {
                Err(open) => parts.extend(part.split(open, self.usual).into_iter().rev()),
                Ok(outcome) if outcomes.insert(outcome.clone()) => self.place(part)?,
                Ok(_) => {}
            }
        }
        Some(())
    }

    fn place(&mut self, part: Guard) -> Option<()> {
        let mut joined = self.chosen.iter().map(|it| it.and(part)).enumerate();
        match joined.find_map(|(position, both)| Some((position, both?))) {
            Some((position, both)) => self.chosen[position] = both,
            None if self.chosen.len() < MOST_SETTINGS => self.chosen.push(part),
            None => return None,
        }
        Some(())
    }
}
