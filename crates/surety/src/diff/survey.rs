//! Has the core compare two sides in each setting that they tell apart.

use std::collections::BTreeMap;
use std::rc::Rc;

use miette::{Result, miette};
use surety_core::diff::{self, DEFAULT_BUDGET, Diff, DiffError, Obstacle};
use surety_core::{Abi, sat};
use surety_policy::{
    Declared, Dependence, HOST, Likeness, MOST_SETTINGS, Open, Options, Reading, Resolved, Setting,
    unknown_machines,
};

use super::subject::{Subject, Text};

/// How many bytes of policy may be read for the comparisons together, times the effort above 1.
const MOST_BYTES: f64 = 64e6;

/// All the comparisons of two sides.
pub struct Survey {
    /// The sides as the command line asks for them.
    pub subjects: [Subject; 2],
    pub open: Open,
    pub machines: Vec<Machine>,
    /// Why some settings are not compared.
    pub gaps: Vec<String>,
    /// The declared machines whose calls Surety does not know.
    pub unknown_machines: BTreeMap<String, Likeness>,
}

/// The comparisons on one machine. The first has no capabilities and the running kernel, unless
/// options choose.
pub struct Machine {
    pub native: Abi,
    pub dependence: Dependence,
    pub comparisons: Vec<Comparison>,
    /// Whether they cover every setting.
    pub is_whole: bool,
}

pub struct Comparison {
    pub setting: Setting,
    pub subjects: [Subject; 2],
    options: [Options; 2],
    pub outcome: Rc<Outcome>,
}

/// What the core answers.
pub struct Outcome {
    pub found: Diff,
    pub obstacle: Option<Obstacle>,
}

impl Survey {
    pub fn new(subjects: [Subject; 2], effort: f64) -> Result<Self> {
        let mut survey = Survey {
            open: open(&subjects),
            subjects,
            machines: Vec::new(),
            gaps: Vec::new(),
            unknown_machines: BTreeMap::new(),
        };
        let texts = survey.subjects.iter().flat_map(|it| &it.text);
        let size = texts.map(|it| it.source.bytes.len()).sum::<usize>().max(1);
        let mut left = (MOST_BYTES * effort.max(1.0)) as usize / size;
        for native in survey.natives() {
            if !survey.visit(native, effort, &mut left)? {
                break;
            }
        }
        if survey.open.machine {
            let firsts = survey.machines.iter().flat_map(|it| it.comparisons.first());
            let compared =
                Vec::from_iter(firsts.filter_map(|it| readings(&it.subjects, &it.options)));
            survey.unknown_machines = unknown_machines(&compared, survey.open);
        }
        Ok(survey)
    }

    pub fn comparisons(&self) -> impl Iterator<Item = &Comparison> {
        self.machines.iter().flat_map(|it| &it.comparisons)
    }

    /// The native ABIs of the machines to compare on.
    fn natives(&self) -> Vec<Abi> {
        if !self.open.machine {
            let text = self.subjects.iter().find_map(|it| it.text.as_ref());
            return vec![text.map_or(HOST, |it| it.reading.main_abi())];
        }
        // Files beside a policy can make it another machine's, as Minijail's constants do.
        let elsewhere = |it: &Subject| {
            it.policy.as_ref()?.other_machine()?;
            Some(Declared {
                machines: Declared::by_machine(&it.abis()),
                ..Declared::default()
            })
        };
        let implied = Vec::from_iter(self.subjects.iter().filter_map(elsewhere));
        let policies = self.subjects.iter().flat_map(|it| &it.policy);
        let declared = policies.map(|it| &it.declared).chain(&implied);
        Setting::machines(&Vec::from_iter(declared))
    }

    /// Compares on one machine, at most `left` times. Tells whether to go on to the next.
    fn visit(&mut self, native: Abi, effort: f64, left: &mut usize) -> Result<bool> {
        let plain = Setting::plain(native);
        let (subjects, options) = match self.read(&plain) {
            Ok(first) => first,
            Err(error) => {
                self.gaps.push(format!("{native} is not compared: {error}"));
                return Ok(true);
            }
        };
        let readings = readings(&subjects, &options);
        let readings = readings.as_ref().map_or(&[][..], |it| it);
        let dependence = Dependence::of_readings(native, readings, self.open);
        let cover = dependence.cover();
        if !cover.is_complete && self.machines.iter().all(|it| it.is_whole) {
            self.gaps.push(format!(
                "the capabilities and kernels combine in more ways than {MOST_SETTINGS} \
                 comparisons cover; --cap and --kernel choose one"
            ));
        }

        let (mut first, mut comparisons) = (Some((subjects, options)), Vec::<Comparison>::new());
        let (count, mut goes_on) = (cover.settings.len(), true);
        for setting in cover.settings {
            let (subjects, options) = first.take().map_or_else(|| self.read(&setting), Ok)?;
            let earlier = (self.comparisons().chain(&comparisons)).find(|it| it.repeats(&subjects));
            let outcome = match earlier {
                Some(earlier) => earlier.outcome.clone(),
                None => Rc::new(compare(&subjects, effort)?),
            };
            *left = left.saturating_sub(1);
            // Each later comparison would use up the budget again.
            goes_on = *left > 0 && outcome.found.undecided.is_empty();
            comparisons.push(Comparison {
                setting,
                subjects,
                options,
                outcome,
            });
            if !goes_on {
                break;
            }
        }
        let is_last = comparisons.len() == count && self.natives().last() == Some(&native);
        if !goes_on && !is_last {
            let gap = "the --effort ran out before every machine, capability and kernel was tried";
            self.gaps.push(gap.into());
        }
        self.machines.push(Machine {
            native,
            dependence,
            is_whole: cover.is_complete && comparisons.len() == count,
            comparisons,
        });
        Ok(goes_on)
    }

    fn read(&self, setting: &Setting) -> Result<([Subject; 2], [Options; 2])> {
        let options = self.subjects.each_ref().map(|subject| {
            let given = subject.text.as_ref().map(|it| it.reading.options());
            self.open.fill(&given.unwrap_or_default(), setting)
        });
        let [old, new] = [0, 1].map(|side| self.subjects[side].under(&options[side]));
        Ok(([old?, new?], options))
    }
}

impl Comparison {
    fn repeats(&self, subjects: &[Subject; 2]) -> bool {
        let policies =
            [&self.subjects, subjects].map(|it| policies(it).map(|it| it.map(|it| &it.policy)));
        policies[0].is_some() && policies[0] == policies[1]
    }
}

/// An option for one side chooses for both, and a filter was made for one setting.
fn open(subjects: &[Subject; 2]) -> Open {
    let is_open = |part: fn(Open) -> bool| {
        let of_text = |text: &Text| part(text.reading.open());
        (subjects.iter()).all(|it| it.text.as_deref().is_some_and(of_text))
    };
    Open {
        machine: is_open(|it| it.machine),
        capabilities: is_open(|it| it.capabilities),
        kernel: is_open(|it| it.kernel),
    }
}

/// Both sides' policies, if neither is a filter.
pub fn policies([old, new]: &[Subject; 2]) -> Option<[&Resolved; 2]> {
    Some([old.policy.as_deref()?, new.policy.as_deref()?])
}

fn readings<'a>(subjects: &'a [Subject; 2], options: &'a [Options; 2]) -> Option<[Reading<'a>; 2]> {
    let policies = policies(subjects)?;
    Some([0, 1].map(|side| Reading {
        resolved: policies[side],
        options: &options[side],
    }))
}

fn compare(subjects: &[Subject; 2], effort: f64) -> Result<Outcome> {
    let [old, new] = subjects.each_ref().map(|subject| subject.side());
    let steps = (DEFAULT_BUDGET as f64 * effort) as u64;
    let mut found = diff::diff_within(steps, old, new).map_err(|error| match error {
        DiffError::Old(why) => miette!("{}: {why}", subjects[0].name),
        DiffError::New(why) => miette!("{}: {why}", subjects[1].name),
    })?;
    let ticks = (f64::from(sat::Budget::default().ticks) * effort) as u32;
    let obstacle = found.settle(old, new, sat::Budget { ticks }).err();
    Ok(Outcome { found, obstacle })
}
