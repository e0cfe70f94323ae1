//! Gathers what the checks notice, call by call and ABI by ABI, into findings.

use std::cell::RefCell;
use std::collections::{BTreeMap, HashMap};

use surety_core::{Abi, Action, Call};

use super::Check;
use super::silence::Silences;
use crate::normal::Chain;
use crate::slips::{Kind, Slip};
use crate::tables::Sibling;
use crate::{Diagnostic, Location, Origin, Resolved, limits, parse_constant, tables};

/// What [`lint`](super::lint) found.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Report {
    /// By file and line.
    pub findings: Vec<Finding>,
    /// How many are left out, since each check reports at most [`limits::FINDINGS`].
    pub left_out: usize,
}

/// Something in a policy that its author probably did not mean.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Finding {
    /// Its kind.
    pub check: Check,
    /// The statement that it is about.
    pub origin: Origin,
    /// Another statement that plays a part.
    pub related: Option<Origin>,
    /// The calls concerned.
    pub calls: Vec<String>,
    /// The calls that get around a denial of those.
    pub detours: Vec<String>,
    /// The ABIs on which it happens.
    pub abis: Vec<Abi>,
    /// What is wrong.
    pub message: String,
    /// What to do about it.
    pub fix: String,
    /// Calls that show it. Where a denial is got around: the denied call, then the way around.
    pub witnesses: Vec<Witness>,
}

/// A call, and what the specification says that the policy does with it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Witness {
    /// The ABI that it comes from.
    pub abi: Abi,
    /// The call.
    pub call: Call,
    /// The verdict.
    pub action: Action,
}

impl Witness {
    /// The call and its arguments as `surety eval` takes them, by name where that is exact.
    pub fn words(&self) -> Vec<String> {
        let Call {
            number, arguments, ..
        } = self.call;
        let known = tables::call_by_number(self.abi, number);
        let argument = |index: usize| {
            let named =
                known.map(|call| tables::format_argument(self.abi, call, index, &arguments));
            let is_exact =
                |text: &String| parse_constant(self.abi, text).ok() == Some(arguments[index]);
            named
                .filter(is_exact)
                .unwrap_or(format!("{:#x}", arguments[index]))
        };
        let count = arguments
            .iter()
            .rposition(|&it| it != 0)
            .map_or(0, |last| last + 1);
        let name = known.map_or(number.to_string(), |call| call.name.to_owned());
        [name].into_iter().chain((0..count).map(argument)).collect()
    }
}

/// A finding for one call on one ABI. `{calls}`, `{detours}` and `{reasons}` in its texts are yet to
/// be filled.
pub(super) struct Note {
    finding: Finding,
    /// What can be said of some of its calls, with those calls.
    reasons: BTreeMap<&'static str, Vec<String>>,
}

impl Note {
    pub fn new(
        check: Check,
        origin: &Origin,
        chain: &Chain,
        message: impl Into<String>,
        fix: impl Into<String>,
    ) -> Note {
        let words = (message.into(), fix.into());
        Note::about(check, origin, (chain.abi, call_name(chain)), words)
    }

    fn about(
        check: Check,
        origin: &Origin,
        (abi, call): (Abi, String),
        (message, fix): (String, String),
    ) -> Note {
        let finding = Finding {
            check,
            origin: origin.clone(),
            related: None,
            calls: vec![call],
            detours: Vec::new(),
            abis: vec![abi],
            message,
            fix,
            witnesses: Vec::new(),
        };
        let reasons = BTreeMap::new();
        Note { finding, reasons }
    }

    pub fn of_slip(slip: &Slip) -> Note {
        let check = match slip.kind {
            Kind::Absent(_) | Kind::Empty => Check::AbsentCall,
            Kind::Miscounted(_) => Check::AmbiguousArgument,
        };
        let subject = (slip.abi, slip.call.into());
        Note::about(check, &slip.origin, subject, slip.words())
    }

    /// Says that a sibling gets around the denial of a chain's call.
    pub fn of_evasion(sibling: &Sibling, origin: &Origin, denied: &Chain) -> Note {
        let is_same_call = denied.call == Some(sibling.call);
        let (check, fix) = match sibling.is_ring() {
            true => (
                Check::IoUring,
                "deny io_uring_setup; ENOSYS lets programs fall back",
            ),
            false if is_same_call => (Check::Sibling, "deny those arguments too"),
            false => (
                Check::Sibling,
                "restrict {detours} too; where the arguments lie in memory, deny with ENOSYS",
            ),
        };
        let reason = sibling.reason;
        let detour = if is_same_call {
            "other arguments"
        } else {
            "{detours}"
        };
        let message = format!("the denial of {{calls}} can be evaded with {detour}: {reason}");
        Note::new(check, origin, denied, message, fix)
    }

    pub fn related(mut self, other: &Origin) -> Note {
        let is_other = other.location != self.finding.origin.location;
        self.finding.related = is_other.then(|| other.clone());
        self
    }

    pub fn shown_by(mut self, witness: Witness) -> Note {
        self.finding.witnesses.push(witness);
        self
    }

    /// Adds the call that gets around the denial, whose ABI becomes the note's.
    pub fn detour(mut self, witness: Witness) -> Note {
        self.finding.detours = witness.words().into_iter().take(1).collect();
        self.finding.abis = vec![witness.abi];
        self.shown_by(witness)
    }

    /// Adds a phrase of which its call is the subject.
    pub fn because(mut self, reason: &'static str) -> Note {
        self.reasons.insert(reason, self.finding.calls.clone());
        self
    }

    fn finish(self) -> Finding {
        let mut finding = self.finding;
        finding.abis.sort();
        finding.abis.dedup();
        let reasons = self.reasons.into_iter();
        let reasons = reasons.map(|(reason, mut calls)| format!("{} {reason}", list(&mut calls)));
        for (blank, words) in [
            ("{calls}", list(&mut finding.calls)),
            ("{detours}", list(&mut finding.detours)),
            ("{reasons}", Vec::from_iter(reasons).join("; ")),
        ] {
            for text in [&mut finding.message, &mut finding.fix] {
                *text = text.replace(blank, &words);
            }
        }
        finding
    }
}

pub(super) struct Notes {
    silences: Silences,
    notes: RefCell<HashMap<(Check, Location, String), Note>>,
}

impl Notes {
    pub fn new(silences: Silences) -> Self {
        let notes = RefCell::default();
        Notes { silences, notes }
    }

    /// Notes with one check, statement and message become one finding, with the first's witnesses.
    pub fn add(&self, note: Note) {
        let new = &note.finding;
        let (check, place) = (new.check, &new.origin.location);
        if (new.calls.iter().chain(&new.detours)).any(|it| self.silences.cover(check, place, it)) {
            return;
        }
        let key = (check, place.clone(), new.message.clone());
        let mut notes = self.notes.borrow_mut();
        if let Some(Note { finding, reasons }) = notes.get_mut(&key) {
            finding.calls.extend(note.finding.calls);
            finding.detours.extend(note.finding.detours);
            finding.abis.extend(note.finding.abis);
            for (reason, calls) in note.reasons {
                reasons.entry(reason).or_default().extend(calls);
            }
        } else {
            notes.insert(key, note);
        }
    }

    pub fn report(self, resolved: &Resolved) -> Result<Report, Diagnostic> {
        let mut findings = Vec::from_iter(self.notes.into_inner().into_values().map(Note::finish));
        findings.sort_by_cached_key(|it| {
            let Location { file, line, column } = it.origin.location.clone();
            (file, line, column, it.check, it.message.clone())
        });
        let (total, mut counts) = (findings.len(), HashMap::new());
        findings.retain(|it| {
            *counts
                .entry(it.check)
                .and_modify(|count| *count += 1)
                .or_insert(1)
                <= limits::FINDINGS
        });

        // The checks asked about parts of the policy.
        let witnesses = Vec::from_iter(findings.iter().flat_map(|it| &it.witnesses));
        let calls = Vec::from_iter(witnesses.iter().map(|it| it.call));
        let decisions = resolved
            .policy
            .decide_each(&calls)
            .map_err(|error| Diagnostic::new(error.to_string()))?;
        if let Some((witness, _)) = witnesses
            .iter()
            .zip(decisions)
            .find(|it| it.0.action != it.1.action)
        {
            let call = witness.words().join(" ");
            return Err(Diagnostic::new(format!(
                "the specification disagrees with lint on `{call}`, which is a fault in Surety"
            )));
        }
        Ok(Report {
            left_out: total - findings.len(),
            findings,
        })
    }
}

/// Sorts the names, drops repeats, and words them.
fn list(names: &mut Vec<String>) -> String {
    const SHOWN: usize = 8;
    names.sort();
    names.dedup();
    match &names[..] {
        _ if names.len() > SHOWN + 1 => format!(
            "{} and {} more",
            names[..SHOWN].join(", "),
            names.len() - SHOWN
        ),
        [others @ .., last] if !others.is_empty() => format!("{} and {last}", others.join(", ")),
        _ => names.concat(),
    }
}

/// A chain's call by name, else by number.
pub(super) fn call_name(chain: &Chain) -> String {
    let number = chain.numbers.start() & !tables::X32_BIT;
    chain
        .call
        .map_or(format!("call {number}"), |call| call.name.to_owned())
}
