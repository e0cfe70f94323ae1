//! What a command has been seen to do.

use std::collections::{BTreeMap, BTreeSet};

use surety_core::{Abi, Call};
use surety_policy::log::Logged;
use surety_policy::tables;

use super::allowlist::Entry;
use super::narrow;
use super::needs::{self, Runtime};
use crate::trace::{TestedBits, Tracee, clone3, only_bits};

/// Calls that neither the learned rules nor the policy's own can tell apart.
type Kind = (Vec<Entry>, [u64; 6]);

pub struct Observations {
    tested: TestedBits,
    /// The first call of each kind.
    samples: BTreeMap<Kind, Call>,
    /// The calls of which a log does not show the arguments that matter, each with any arguments.
    pub blind: BTreeSet<Entry>,
    /// The calls whose counts have yet to be saved.
    pub counts: BTreeMap<&'static str, u64>,
    /// What the calls' arguments have shown of the program on each ABI.
    signs: BTreeSet<(Abi, Sign)>,
    /// The runtimes that are to start it.
    pub runtimes: Vec<Runtime>,
    /// A call whose number SCPL cannot write.
    pub unwritable: Option<Call>,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Sign {
    Threads,
    /// Go preempts with this signal, which few other programs handle.
    HandlesSigurg,
}

impl Observations {
    /// `tested` is for the policy that they will be merged into.
    pub fn new(tested: TestedBits) -> Self {
        Observations {
            tested,
            samples: BTreeMap::new(),
            blind: BTreeSet::new(),
            counts: BTreeMap::new(),
            signs: BTreeSet::new(),
            runtimes: Vec::new(),
            unwritable: None,
        }
    }

    pub fn record(&mut self, caller: Tracee, call: Call) {
        let fallback = clone3::flags(caller, &call).and_then(|it| clone3::as_clone(&call, it));
        self.sample(fallback.unwrap_or(call));
    }

    pub fn record_logged(&mut self, logged: &Logged) {
        let (abi, number) = (logged.abi, logged.number);
        let [zeros, ones] =
            [0, u64::MAX].map(|filler| logged.arguments.map(|it| it.unwrap_or(filler)));
        let call = Call::new(abi, number, zeros);
        // Nearly every `clone3` is libc's, for a thread or a process without new namespaces.
        if let Some(fallback) =
            clone3::as_clone(&call, logged.clone_flags.unwrap_or(libc::CLONE_VM as u64))
        {
            return self.sample(fallback);
        }
        let tested = self.tested.of(&call);
        let is_enough = only_bits(&call, tested)
            == only_bits(&Call::new(abi, number, ones), tested)
            && narrow::entries(abi, number, &zeros) == narrow::entries(abi, number, &ones);
        if is_enough || !is_writable(abi, number) {
            return self.sample(call);
        }
        self.count(abi, number);
        let tests = Vec::new();
        self.blind.insert(Entry { abi, number, tests });
    }

    fn count(&mut self, abi: Abi, number: u32) -> Option<&'static tables::Call> {
        let known = tables::call_by_number(abi, number)?;
        *self.counts.entry(known.name).or_default() += 1;
        Some(known)
    }

    pub fn sample(&mut self, call: Call) {
        let Some(abi) = call.abi().filter(|&abi| is_writable(abi, call.number)) else {
            self.unwritable = Some(call);
            return;
        };
        let sign = match (
            self.count(abi, call.number).map(|it| it.name),
            call.arguments[0] as i32,
        ) {
            (Some("clone"), flags) if flags & libc::CLONE_THREAD != 0 => Some(Sign::Threads),
            (Some("rt_sigaction"), libc::SIGURG) => Some(Sign::HandlesSigurg),
            _ => None,
        };
        self.signs.extend(sign.map(|it| (abi, it)));
        let entries = narrow::entries(abi, call.number, &call.arguments);
        let tested = only_bits(&call, self.tested.of(&call));
        self.samples.entry((entries, tested)).or_insert(call);
    }

    pub fn kinds(&self) -> usize {
        self.samples.len() + self.blind.len()
    }

    /// One call of each kind, with what would allow all of that kind.
    pub fn samples(&self) -> impl Iterator<Item = (Call, &[Entry])> {
        (self.samples.iter()).map(|((entries, _), &call)| (call, &entries[..]))
    }

    pub fn entries(&self) -> impl Iterator<Item = &Entry> {
        self.samples()
            .map(|(_, entries)| &entries[0])
            .chain(&self.blind)
    }

    pub fn abis(&self) -> BTreeSet<Abi> {
        self.entries().map(|it| it.abi).collect()
    }

    /// What another run may need as well.
    pub fn implied(&self) -> Vec<Entry> {
        let on_abi = |abi| {
            let names =
                BTreeSet::from_iter(self.entries().filter(|it| it.abi == abi).map(Entry::name));
            let shows = |sign| self.signs.contains(&(abi, sign));
            needs::entries(abi, |trigger| match trigger {
                // A 32-bit program is started by a 64-bit execve, and that is all.
                "always" => names.iter().any(|name| name != "execve"),
                // A log may not tell a thread from a process.
                "threads" => {
                    shows(Sign::Threads) || self.blind.iter().any(|it| it.name() == "clone")
                }
                "go" => {
                    shows(Sign::HandlesSigurg)
                        && shows(Sign::Threads)
                        && names.contains("sigaltstack")
                }
                call => names.contains(call),
            })
        };
        self.abis().into_iter().flat_map(on_abi).collect()
    }

    /// What the runtimes call on a machine of this ABI.
    pub fn of_runtimes(&self, abi: Abi) -> Vec<Entry> {
        let is_chosen = |trigger: &str| self.runtimes.iter().any(|it| it.trigger() == trigger);
        needs::entries(abi, |it| {
            is_chosen(it) || it == "always" && !self.runtimes.is_empty()
        })
    }
}

fn is_writable(abi: Abi, number: u32) -> bool {
    number & !(tables::X32_BIT - 1) == if abi == Abi::X32 { tables::X32_BIT } else { 0 }
}
