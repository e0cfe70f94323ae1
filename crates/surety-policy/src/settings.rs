//! Finds a few settings that show all that some policies can do.
//!
//! Sixteen capabilities make 65,536 sets, but a call's verdict hangs only on a few facts: whether
//! each entry that names it applies, and whether one that names a later call does. So it is enough
//! to meet each call under each combination of its own facts, and calls can share a setting.

use std::collections::{BTreeMap, BTreeSet, HashSet};

use surety_core::Abi;

use crate::guard::Guard;
use crate::{Capability, Declared, KernelVersion, Options, host, multiplex, oci, tables};

/// The most settings that are tried on one machine.
pub const MOST_SETTINGS: usize = 256;

/// The most guards that the search for them may look at.
const MOST_STEPS: usize = 20_000_000;

/// What a policy can ask of the place where it is used.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Setting {
    /// The machine's native ABI.
    pub machine: Abi,
    /// The capabilities that the process holds, sorted.
    pub capabilities: Vec<Capability>,
    /// The kernel's version.
    pub kernel: KernelVersion,
}

impl Setting {
    /// Settings under which every call meets every combination of verdicts that the policies can
    /// give it, on every machine that one of them declares. `None` if that takes too many.
    pub fn covering(policies: &[&Declared]) -> Option<Vec<Setting>> {
        let mut all = Vec::new();
        for machine in Self::machines(policies) {
            let cover = Dependence::new(machine, policies).cover();
            all.extend(cover.is_complete.then_some(cover.settings)?);
        }
        Some(all)
    }

    /// The native ABIs of the machines that one of the policies declares, this one's first.
    pub fn machines(policies: &[&Declared]) -> Vec<Abi> {
        let mut machines = Vec::from_iter(policies.iter().flat_map(|it| it.native_abis()));
        host::sort(&mut machines);
        machines
    }

    /// The options that read a policy for this setting, and are otherwise `base`.
    pub fn options(&self, base: &Options) -> Options {
        Options {
            machine: Some(self.machine),
            capabilities: self.capabilities.clone(),
            kernel: self.kernel,
            ..base.clone()
        }
    }
}

/// Settings for one machine. The first has no capabilities and the running kernel.
pub struct Cover {
    /// At most [`MOST_SETTINGS`].
    pub settings: Vec<Setting>,
    /// Whether every call meets every combination of its facts in one of them.
    pub is_complete: bool,
}

/// Something that holds when one of its guards does.
type Fact = BTreeSet<Guard>;

/// For each call of one ABI, the guards of the entries that name it in one policy.
type Named = BTreeMap<u32, Fact>;

/// What the calls of some policies hang on, on one machine.
pub struct Dependence {
    machine: Abi,
    named: Vec<(Abi, Named)>,
    /// Guards that may matter to any call.
    general: BTreeSet<Guard>,
}

impl Dependence {
    /// Studies the policies on the machine with this native ABI.
    pub fn new(machine: Abi, policies: &[&Declared]) -> Self {
        let (mut named, mut general) = (Vec::new(), BTreeSet::new());
        for declared in policies {
            let Some(outline) = &declared.outline else {
                general.extend(declared.capabilities.iter().map(|&it| Guard::holding(it)));
                general.extend(declared.kernels.iter().map(|&it| Guard::since(it)));
                continue;
            };
            for abi in Abi::ALL.into_iter().filter(|&it| host::runs(machine, it)) {
                let mut calls = Named::new();
                let name = oci::machine_name(machine);
                for clause in outline.clauses.iter().filter(|it| it.applies_on(name)) {
                    let known = |name: &String| tables::call_by_name(abi, name);
                    for call in clause.calls.iter().filter_map(known) {
                        calls.entry(call.number).or_default().insert(clause.guard);
                    }
                    // Some calls, such as `send`, have no number but their multiplexer's.
                    let names = clause.calls.iter().filter(|_| abi == Abi::X86);
                    let through = names.filter_map(|name| multiplex::reaching(name));
                    for call in through.filter_map(|name| tables::call_by_name(abi, name)) {
                        calls.entry(call.number).or_default().insert(clause.guard);
                    }
                }
                named.push((abi, calls));
            }
        }
        Dependence {
            machine,
            named,
            general,
        }
    }

    /// Finds settings under which every call meets every combination of its facts.
    pub fn cover(&self) -> Cover {
        let running = KernelVersion::running();
        let mut search = Search {
            running,
            steps_left: MOST_STEPS,
            chosen: vec![Guard {
                lacked: u64::MAX,
                from: running,
                below: running.next(),
                ..Guard::ALWAYS
            }],
        };
        // A call that nothing names hangs on some of the facts of the next that something does.
        let calls = self.named.iter().flat_map(|(abi, calls)| {
            let numbers = calls.keys();
            numbers.map(move |&number| Some((*abi, number)))
        });
        let mut seen = HashSet::new();
        let is_complete = [None].into_iter().chain(calls).all(|call| {
            let facts = self.facts(call);
            !seen.insert(facts.clone()) || search.meet(&facts).is_some()
        });
        let setting = |guard: &Guard| Setting {
            machine: self.machine,
            capabilities: Capability::of_bits(guard.held),
            kernel: guard.kernel_near(running),
        };
        Cover {
            settings: search.chosen.iter().map(setting).collect(),
            is_complete,
        }
    }

    /// What a call hangs on. One from an ABI without a name is `None`.
    pub fn of_call(&self, call: Option<(Abi, u32)>) -> Facts {
        Facts(self.facts(call))
    }

    fn facts(&self, call: Option<(Abi, u32)>) -> Vec<Fact> {
        let mut facts = BTreeSet::from_iter(self.general.iter().map(|&it| Fact::from([it])));
        let Some((abi, number)) = call else {
            return Vec::from_iter(facts);
        };
        let multiplexer = |number| {
            let call = tables::call_by_number(abi, number).filter(|_| abi == Abi::X86)?;
            tables::call_by_name(abi, multiplex::reaching(call.name)?).map(|it| it.number)
        };
        // A multiplexer answers as the calls behind it would.
        let behind = (tables::calls(abi).iter().map(|it| it.number)).filter(|&it| {
            multiplex::is_multiplexer(abi, number) && multiplexer(it) == Some(number)
        });
        let numbers = Vec::from_iter([number].into_iter().chain(behind));
        for (_, named) in self.named.iter().filter(|it| it.0 == abi) {
            facts.insert(any_of(named.values()));
            for &number in &numbers {
                let own = named.get(&number).into_iter().flatten();
                facts.extend(own.map(|&guard| Fact::from([guard])));
                // Whether the call is newer than the profile. Not every call raises the boundary.
                let later = || named.range(number..).rev();
                facts.insert(any_of(later().map(|it| it.1)));
                let direct = later().filter(|(number, _)| multiplexer(**number).is_none());
                facts.insert(any_of(direct.map(|it| it.1)));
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

/// What one call's verdicts hang on.
#[derive(PartialEq, Eq, Hash)]
pub struct Facts(Vec<Fact>);

impl Facts {
    /// Which of them hold. Settings with the same answer give the call the same verdicts.
    pub fn under(&self, setting: &Setting) -> Vec<bool> {
        let held = Capability::bits(&setting.capabilities);
        let holds = |fact: &Fact| fact.iter().any(|it| it.admits(held, setting.kernel));
        self.0.iter().map(holds).collect()
    }

    /// The capabilities that they mention.
    pub fn capabilities(&self) -> Vec<Capability> {
        let guards = self.0.iter().flatten();
        Capability::of_bits(guards.fold(0, |bits, it| bits | it.held | it.lacked))
    }

    /// The kernel versions at which one of them may change, rising.
    pub fn kernels(&self) -> Vec<KernelVersion> {
        let bounds = self.0.iter().flatten().flat_map(|it| it.kernels());
        Vec::from_iter(BTreeSet::from_iter(bounds))
    }
}

struct Search {
    running: KernelVersion,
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
            self.steps_left = self.steps_left.checked_sub(cost)?;
            let outcome = facts.iter().map(|fact| part.settles(fact));
            match outcome.collect::<Result<Vec<_>, _>>() {
                Err(open) => parts.extend(part.split(open, self.running).into_iter().rev()),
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
