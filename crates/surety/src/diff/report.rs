//! The answer, as text and as JSON.

use std::collections::{BTreeMap, HashMap};
use std::fmt;

use serde_json::{Value, json};
use surety_core::diff::Direction;
use surety_policy::{Circumstance, HOST, Likeness, Resolved, format_action, runs, tables};
use textwrap::{Options, WordSplitter};

use super::entries::{self, Entry};
use super::names::{self, Origin, Run};
use super::outside::Outside;
use super::subject::Subject;
use super::survey::Survey;
use crate::setting::{join, machine_for};

const WIDTH: usize = 100;

/// Where a list of calls is cut short, unless they got looser.
const MOST_CALLS: usize = 40;

#[derive(Clone, Copy, PartialEq)]
pub enum Answer {
    Equivalent,
    Different,
    /// `--no-looser` passes, though the sides are not known to be equivalent.
    NothingLooser,
    Unknown,
}

impl Answer {
    fn name(self) -> &'static str {
        match self {
            Answer::Equivalent => "equivalent",
            Answer::Different => "different",
            Answer::NothingLooser => "nothing is looser",
            Answer::Unknown => "unknown",
        }
    }
}

fn direction_name(direction: Direction) -> &'static str {
    match direction {
        Direction::Looser => "looser",
        Direction::Stricter => "stricter",
        Direction::Neither => "neither",
    }
}

pub struct Report<'a> {
    pub answer: Answer,
    nothing_looser: bool,
    survey: &'a Survey,
    entries: Vec<Entry<'a>>,
    outside: Vec<(Direction, String)>,
    undecided: BTreeMap<Origin, Vec<Run>>,
    notes: Vec<String>,
}

impl<'a> Report<'a> {
    /// Says "equivalent" or "nothing is looser" only if the core says so of every comparison.
    pub fn new(survey: &'a Survey, no_looser: bool) -> Self {
        let (entries, outside) = (entries::entries(survey), Outside::new(survey));
        let found = || survey.comparisons().map(|it| &it.outcome.found);
        let beyond = || outside.changes.iter().map(|it| it.0);
        let is_whole = |worst| {
            survey.gaps.is_empty() && survey.unknown_machines.values().all(|&it| it <= worst)
        };
        let equivalent = found().all(|it| it.equivalent)
            && beyond().count() == 0
            && is_whole(Likeness::Mirrored);
        let nothing_looser = found().all(|it| it.nothing_looser)
            && beyond().all(|it| it != Direction::Looser)
            && is_whole(Likeness::NoLooser);
        let mut directions = entries.iter().map(|it| it.change.direction).chain(beyond());
        let answer = if equivalent {
            Answer::Equivalent
        } else if directions.any(|it| !no_looser || it == Direction::Looser) {
            Answer::Different
        } else if no_looser && nothing_looser {
            Answer::NothingLooser
        } else {
            Answer::Unknown
        };

        let mut notes = Vec::new();
        if let Some(obstacle) = survey
            .comparisons()
            .find_map(|it| it.outcome.obstacle.as_ref())
        {
            notes.push(format!(
                "decision diagrams met arithmetic or used up the --effort, and {obstacle}"
            ));
        }
        if entries.iter().any(|entry| entry.change.by_solver) {
            notes.push("the SAT solver lists one change for a call, a looser one if it can".into());
        }
        if !entries.is_empty() {
            notes.extend(abi_note(&survey.subjects));
        }
        notes.extend(survey.gaps.iter().cloned());
        notes.extend(unknown_machine_notes(survey));
        notes.extend(outside.notes);
        Report {
            answer,
            nothing_looser,
            survey,
            entries,
            outside: outside.changes,
            undecided: entries::undecided(survey),
            notes,
        }
    }

    pub fn to_json(&self) -> Value {
        let undecided = self
            .undecided
            .iter()
            .map(|(origin, runs)| json!({ "abi": origin.to_string(), "calls": runs_json(runs) }));
        let outside = (self.outside.iter()).map(
            |(direction, text)| json!({ "direction": direction_name(*direction), "text": text }),
        );
        json!({
            "answer": self.answer.name(),
            "nothing_looser": self.nothing_looser,
            "old": self.survey.subjects[0].name,
            "new": self.survey.subjects[1].name,
            "changes": Vec::from_iter(self.entries.iter().map(|it| self.entry_json(it))),
            "outside": Vec::from_iter(outside),
            "undecided": Vec::from_iter(undecided),
            "notes": self.notes,
        })
    }

    fn entry_json(&self, entry: &Entry) -> Value {
        let Entry {
            change, example, ..
        } = entry;
        let [old, new] = [(change.old, 0), (change.new, 1)].map(|(action, side): (_, usize)| {
            let reason = entry.causes[side].as_ref().map(|cause| cause.to_json());
            json!({ "action": format_action(action), "reason": reason })
        });
        let known =
            tables::abi_of_call(example).and_then(|it| tables::call_by_number(it, example.number));
        let mut setting = entry.place.to_json();
        if !self.survey.open.machine {
            setting["machine"] = Value::Null;
        }
        json!({
            "abi": entry.origin.to_string(),
            "setting": setting,
            "calls": runs_json(&entry.runs),
            "direction": direction_name(change.direction),
            "always": change.always,
            "old": old,
            "new": new,
            "example": {
                "text": self.example(entry),
                "arch": example.arch,
                "name": known.map(|it| it.name),
                "number": example.number,
                // Strings, because many readers of JSON round large numbers.
                "arguments": example.arguments.map(|argument| format!("{argument:#x}")),
                "instruction_pointer": format!("{:#x}", example.instruction_pointer),
            },
        })
    }

    fn example(&self, entry: &Entry) -> String {
        let (subjects, machine) = (&self.survey.subjects, entry.place.machine);
        let policies = || subjects.iter().flat_map(|it| it.policy.as_deref());
        let mut options = entry.place.options();
        let eval_reads_for_it = |abi, resolved: &Resolved| match machine == HOST {
            true => resolved.other_machine().is_none(),
            false => machine_for(resolved, abi) == Some(machine),
        };
        let presumed = match entry.origin {
            Origin::Abi(abi)
                if self.survey.open.machine
                    && runs(machine, abi)
                    && !policies().all(|it| eval_reads_for_it(abi, it)) =>
            {
                options.push(format!("--machine {machine}"));
                Some(machine)
            }
            // `eval` presumes another ABI for a policy that does not cover this machine's.
            _ => {
                let covers_host =
                    |it: &Resolved| it.policy.sections.iter().any(|it| it.abi == HOST);
                (machine == HOST && policies().all(covers_host)).then_some(HOST)
            }
        };
        names::example(entry.change, &entry.example, presumed, options)
    }

    /// An entry's ABI, and whether it is meant only where that is native.
    fn heading_part(&self, entry: &Entry) -> Part {
        let machine = entry.place.machine;
        let mut others = self.survey.machines.iter().map(|it| it.native);
        let has_wider = others.any(|it| it != machine && runs(it, machine));
        Part(
            entry.origin,
            has_wider && entry.origin == Origin::Abi(machine),
        )
    }

    /// The entries under each heading. ABIs with the same entry share it.
    fn sections(&self) -> BTreeMap<Heading<'_>, Vec<(&Entry<'a>, Vec<String>)>> {
        let mut shared: Vec<(Vec<Part>, &Entry, _)> = Vec::new();
        let mut positions = HashMap::new();
        for entry in &self.entries {
            let calls = entry.origin.describe(&entry.runs);
            // Each ABI has its own order of numbers.
            let mut sorted = calls.clone();
            sorted.sort();
            let position = *positions
                .entry((entry.substance(), &entry.place.circumstance, sorted))
                .or_insert(shared.len());
            match shared.get_mut(position) {
                Some((origins, ..)) => origins.push(self.heading_part(entry)),
                None => shared.push((vec![self.heading_part(entry)], entry, calls)),
            }
        }
        let mut sections: BTreeMap<_, Vec<_>> = BTreeMap::new();
        for (origins, entry, calls) in shared {
            let heading = (&entry.place.circumstance, origins);
            sections.entry(heading).or_default().push((entry, calls));
        }
        sections
    }
}

type Heading<'a> = (&'a Circumstance, Vec<Part>);

/// Where calls come from, and whether only on the machine whose native ABI that is.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Part(Origin, bool);

impl fmt::Display for Part {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}{}", if self.1 { "native " } else { "" }, self.0)
    }
}

/// A policy is read for this machine, which a filter need not have been made for.
fn abi_note(subjects: &[Subject; 2]) -> Option<String> {
    let (policy, filter) = match subjects {
        [policy, filter] | [filter, policy]
            if policy.policy.is_some() && filter.policy.is_none() =>
        {
            (policy, filter)
        }
        _ => return None,
    };
    let (covered, served) = (policy.abis(), filter.abis());
    (covered != served && !served.is_empty()).then(|| {
        format!(
            "{} is read for {}, and {} lets calls through on {}; --arch chooses the policy's ABIs",
            policy.name,
            join(covered),
            filter.name,
            join(served),
        )
    })
}

fn unknown_machine_notes(survey: &Survey) -> impl Iterator<Item = String> {
    let remarks = [
        (
            Likeness::Mirrored,
            "but what changes there changes alike on the ABIs compared",
        ),
        (
            Likeness::NoLooser,
            "but nothing there is looser than on the ABIs compared",
        ),
        (
            Likeness::Unknown,
            "and the sides may differ there; --arch chooses what to compare",
        ),
    ];
    remarks.into_iter().filter_map(|(likeness, remark)| {
        let machines = survey.unknown_machines.iter();
        let names = join(machines.filter(|it| *it.1 == likeness).map(|it| it.0));
        (!names.is_empty()).then(|| format!("Surety does not know the calls of {names}, {remark}"))
    })
}

fn runs_json(runs: &[Run]) -> Value {
    let run = |run: &Run| {
        let (first, last) = run.numbers.clone().into_inner();
        json!({ "name": run.name, "first": first, "last": last })
    };
    runs.iter().map(run).collect()
}

/// A list of calls after a label.
fn wrapped(label: &str, calls: &[String]) -> String {
    let text = match calls.split_at_checked(MOST_CALLS) {
        Some((shown, rest @ [_, _, ..])) if label != direction_name(Direction::Looser) => {
            format!(
                "{} and {} more, which --json lists",
                join(shown),
                rest.len()
            )
        }
        _ => join(calls),
    };
    let first = format!("  {label:10}");
    let options = Options::new(WIDTH).word_splitter(WordSplitter::NoHyphenation);
    textwrap::fill(
        &text,
        options
            .initial_indent(&first)
            .subsequent_indent(&" ".repeat(first.len())),
    )
}

impl fmt::Display for Report<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "{}", self.answer.name())?;
        for ((circumstance, origins), entries) in self.sections() {
            writeln!(f, "\n{}{circumstance}:", join(origins))?;
            for (entry, calls) in entries {
                let change = entry.change;
                writeln!(f, "{}", wrapped(direction_name(change.direction), &calls))?;
                let [old, new] = [change.old, change.new].map(format_action);
                let extent = match (change.always, change.by_solver) {
                    (true, _) => "",
                    (false, false) => ", in some cases",
                    (false, true) => ", in some or all cases",
                };
                writeln!(f, "{:12}{old} -> {new}{extent}", "")?;
                writeln!(f, "{:12}example: {}", "", self.example(entry))?;
                for (side, cause) in ["old", "new"].iter().zip(&entry.causes) {
                    if let Some(cause) = cause {
                        writeln!(f, "{:12}{side}: {cause}", "")?;
                    }
                }
            }
        }
        if !self.outside.is_empty() {
            writeln!(f, "\noutside the filter:")?;
        }
        for (direction, text) in &self.outside {
            writeln!(f, "  {:10}{text}", direction_name(*direction))?;
        }
        let mut undecided: Vec<(Vec<Origin>, _)> = Vec::new();
        for (&origin, runs) in &self.undecided {
            let calls = origin.describe(runs);
            match undecided.iter_mut().find(|(_, other)| *other == calls) {
                Some((origins, _)) => origins.push(origin),
                None => undecided.push((vec![origin], calls)),
            }
        }
        for (origins, calls) in undecided {
            writeln!(f, "\n{}:\n{}", join(origins), wrapped("undecided", &calls))?;
        }
        if !self.notes.is_empty() {
            writeln!(f)?;
        }
        self.notes
            .iter()
            .try_for_each(|note| writeln!(f, "note: {note}"))
    }
}
