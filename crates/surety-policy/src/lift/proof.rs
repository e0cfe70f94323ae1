//! Writes the rules of some filters, and has the core prove that the text means what they do.

use surety_core::diff::{self, Change, Diff, Direction, Side};
use surety_core::{Abi, Action, Policy, sat};

use super::obstacle::Obstacle;
use super::rules::{Blocked, Lifter, section};
use crate::diff::Subject;
use crate::lint::Witness;
use crate::settings::abis_of_filters;
use crate::tables::{self, X32_BIT};
use crate::write::{Failure, commented, write_lifted};
use crate::{Diagnostic, Format, Options, Resolved, Source, format_action, host};

/// SCPL that the core has compared with some filters.
pub struct Lifted {
    /// The text, under a name that says where it comes from.
    pub source: Source,
    /// The options to read it with.
    pub options: Options,
    /// What they give.
    pub resolved: Resolved,
    /// Where it differs from the filters. The text has these as comments too.
    pub notes: Vec<String>,
}

impl Lifted {
    /// Lifts a compiled filter, or a process's stack of them.
    ///
    /// # Panics
    ///
    /// If the subject is a policy.
    pub fn new(subject: &Subject) -> Result<Lifted, Failure> {
        assert!(subject.policy.is_none(), "only filters can be lifted");
        let lifting = Lifting(subject);
        let (policy, minus_one) = lifting.policy().map_err(|it| lifting.blocked(it))?;
        // Reading adds safeguards that another tool's filter may lack.
        let mut lifted = lifting.attempt(&policy, minus_one, false);
        if lifted.is_err() {
            lifted = lifting.attempt(&policy, minus_one, true);
        }
        lifted
    }
}

struct Lifting<'a>(&'a Subject);

impl Lifting<'_> {
    fn error(&self, cause: impl AsRef<str>) -> Diagnostic {
        let (name, cause) = (&self.0.name, cause.as_ref());
        Diagnostic::new(format!("{name}: cannot turn this into a policy: {cause}"))
    }

    fn blocked(&self, (place, obstacle): Blocked) -> Failure {
        let filter = match self.0.filters.len() {
            1 => String::new(),
            count => format!(" of filter {}", count - place),
        };
        let help =
            "`surety disasm` lists the instructions, and `surety test` proves claims about them";
        match obstacle {
            Obstacle::Beyond(position) => Failure::refused(
                self.error(format!(
                    "instruction {position}{filter} depends on the caller's address, or on arithmetic that SCPL lacks"
                ))
                .with_help(help),
            ),
            Obstacle::TooIntricate => {
                let cause = format!("the tests{filter} are too intricate");
                Failure::Trouble(self.error(cause).with_help(help))
            }
        }
    }

    /// The policy, and what number −1 gets.
    fn policy(&self) -> Result<(Policy, Action), Blocked> {
        let Subject {
            filters, options, ..
        } = self.0;
        let (mut lifter, served) = (Lifter::new(filters), abis_of_filters(filters, options));
        let mut foreign_action = |number| match lifter.cases(None, number).as_deref() {
            Ok(&[(_, action)]) => Some(action),
            _ => None,
        };
        let first = foreign_action(0);
        let mut numbers = tables::calls(served[0]).iter().map(|it| it.number);
        let foreign = first.filter(|_| numbers.all(|it| foreign_action(it) == first));
        let foreign = foreign.unwrap_or(Action::KillProcess);

        let mut covered = Vec::new();
        for abi in Abi::ALL {
            let is_served = served.contains(&abi);
            if is_served || options.abis.is_empty() && self.can_run(&served, abi) {
                let runs = lifter.runs(abi)?;
                if is_served || runs.iter().any(|it| it.1.iter().any(|it| it.1 != foreign)) {
                    covered.push((abi, runs));
                }
            }
        }
        // A number without a name gets what the author left to the default.
        let abi = served[0];
        let unnamed = abi
            .numbers()
            .skip(1)
            .find(|&it| tables::call_by_number(abi, it).is_none());
        let mut action = |number| Ok(lifter.cases(Some(abi), number)?.last().map(|it| it.1));
        let default = action(unnamed.expect("some number has no name"))?.unwrap_or(foreign);
        let minus_one = action(u32::MAX)?.unwrap_or(default);
        let sections = covered
            .iter()
            .map(|(abi, runs)| section(*abi, runs, default));
        let policy = Policy {
            sections: sections.collect(),
            default,
            foreign,
        };
        Ok((policy, minus_one))
    }

    /// Whether a machine that runs one of `abis` runs `other` too.
    fn can_run(&self, abis: &[Abi], other: Abi) -> bool {
        (abis.iter()).any(|&abi| host::runs(self.0.options.native_for(abi, abis), other))
    }

    fn attempt(
        &self,
        policy: &Policy,
        minus_one: Action,
        literal: bool,
    ) -> Result<Lifted, Failure> {
        let text = write_lifted(policy, minus_one, literal)
            .map_err(|obstacle| Failure::refused(self.error(obstacle.cause)))?;
        let abis = Vec::from_iter(policy.sections.iter().map(|it| it.abi));
        let options = Options {
            format: Some(Format::Scpl),
            ..Options::for_host(self.0.options.host.clone())
        };
        let source = |text| Source::new(format!("{} as SCPL", self.0.name), text);
        let everywhere = Options {
            abis: abis.clone(),
            ..options.clone()
        };
        let found = self.compare(&crate::read(&source(text.clone()), &everywhere)?.policy)?;
        let mut notes = Vec::new();
        for change in &found.changes {
            let note = self
                .excuse(&abis, change)
                .ok_or_else(|| self.difference(change))?;
            notes.extend(Some(note.to_owned()).filter(|it| !notes.contains(it)));
        }
        let source = source(commented(&notes) + &text);
        Ok(Lifted {
            resolved: crate::read(&source, &options)?,
            source,
            options,
            notes,
        })
    }

    fn compare(&self, policy: &Policy) -> Result<Diff, Failure> {
        let sides = (Side::Stack(&self.0.filters), Side::Policy(policy));
        let mut found = diff::diff(sides.0, sides.1).map_err(|it| self.error(it.to_string()))?;
        let settled = found.settle(sides.0, sides.1, sat::Budget::default());
        settled.map_err(|it| self.error(format!("no proof was found, since {it}")))?;
        // The solver gives one difference of a call, which may hide others.
        match found.changes.iter().find(|it| it.by_solver) {
            Some(change) => Err(self.difference(change)),
            None => Ok(found),
        }
    }

    /// Why a difference does no harm, if it does none.
    fn excuse(&self, covered: &[Abi], change: &Change) -> Option<&'static str> {
        let lowest = *change.region.numbers.start();
        let sharing = Abi::of_audit_arch(change.witness.arch);
        match change.witness.abi() {
            _ if sharing.is_none_or(|it| !self.can_run(covered, it) && !covered.contains(&it)) => {
                Some("the filter has other answers for machines that this policy is not for")
            }
            Some(abi) if lowest < abi.numbers().start() + X32_BIT => {
                (!covered.contains(&abi) && change.direction != Direction::Looser).then_some(
                    "this policy is stricter than the filter about the ABIs that it leaves out",
                )
            }
            _ => Some("the filter has other answers for some numbers that no call can have"),
        }
    }

    fn difference(&self, change: &Change) -> Failure {
        let (call, action) = (change.witness, change.old);
        let abi = call.abi().unwrap_or(self.0.options.host.abi);
        let [old, new] = [change.old, change.new].map(|it| format_action(abi, it));
        let words = Witness { abi, call, action }.words().join(" ");
        let error = self.error(format!(
            "`{words}` on {abi} gets {old}, and would get {new}"
        ));
        Failure::refused(error.with_help("choose fewer ABIs with --arch"))
    }
}
