//! Puts each claim to the core, on every machine and in every setting that bears on it.

use std::collections::btree_map::Entry;
use std::collections::{BTreeMap, HashSet};

use surety_core::diff::{Change, Claim, Side, Tested};
use surety_core::{Abi, Filter};

use super::{Breach, Outcome, Report};
use crate::diff::{Subject, example};
use crate::options::Open;
use crate::scpl::Statement;
use crate::settings::{Dependence, MOST_SETTINGS, Machine, Place, Reading, abis_of_filters};
use crate::{Declared, Diagnostic, Host, Options, Resolved, Source, Verdict, host, tables};

/// Tests each of the claims in a file.
pub fn test(subject: &Subject, claims: &Source) -> Result<Report, Diagnostic> {
    let statements = Statement::all_in(claims)?;
    if statements.is_empty() {
        let help = "write one on each line, such as `deny ptrace`";
        return Err(claims.error("it holds no claim").with_help(help));
    }
    let trial = |statement| Trial {
        subject,
        statement,
        breaches: Vec::new(),
        obstacle: None,
        warnings: Vec::new(),
        is_empty: true,
    };
    let mut trials = Vec::from_iter(statements.iter().map(trial));
    match subject.source.as_ref().zip(subject.policy.as_deref()) {
        Some((source, resolved)) => {
            let (options, read) = (&subject.options, |it: &Options| crate::read(source, it));
            for machine in (Reading { resolved, options }).machines(read)? {
                test_policy(source, &machine, &mut trials)?;
            }
        }
        None => test_filters(subject, &mut trials)?,
    }
    let (results, warnings): (_, Vec<_>) = trials.into_iter().map(Trial::finish).unzip();
    let warnings = warnings.into_iter().flatten().collect();
    Ok(Report { results, warnings })
}

fn test_policy(source: &Source, machine: &Machine, trials: &mut [Trial]) -> Result<(), Diagnostic> {
    let open = Open {
        machine: false,
        ..machine.options.open()
    };
    let usual = Host::new(machine.native, machine.options.host.kernel);
    let dependence = Dependence::of_readings(&usual, &[machine.reading()], open);
    let mut readings = BTreeMap::<Host, Resolved>::new();
    for trial in trials {
        let claim = trial.claim(machine.native, &machine.abis)?;
        let cover = dependence.cover_calls(calls_of(&claim).map(Some));
        if !cover.is_complete {
            trial.obstacle = Some(format!(
                "its calls tell more than {MOST_SETTINGS} settings apart; choose with --cap and --kernel"
            ));
        }
        for setting in &cover.settings {
            let resolved = match readings.entry(setting.clone()) {
                Entry::Occupied(known) => known.into_mut(),
                Entry::Vacant(new) => {
                    new.insert(crate::read(source, &open.fill(&machine.options, setting))?)
                }
            };
            for change in trial.ask(&claim, Side::Policy(&resolved.policy), machine.native)? {
                let decision = resolved.policy.decide(change.witness);
                let verdict = Verdict::of_decision(resolved, decision.expect("it has been tested"));
                let facts = dependence.of_call(Some((abi_of(&change), change.witness.number)));
                let simplest = facts.circumstances(&[setting], false).into_keys().next();
                let place = Place {
                    circumstance: simplest.unwrap_or_default(),
                    machine: machine.native,
                };
                trial.add(&change, (String::new(), verdict), place);
            }
        }
    }
    Ok(())
}

fn test_filters(subject: &Subject, trials: &mut [Trial]) -> Result<(), Diagnostic> {
    let (stack, options) = (&subject.filters[..], &subject.options);
    let served = abis_of_filters(stack, options);
    for abis in Declared::by_machine(options.host.abi, &served) {
        let machine = options.native_for(abis[0], &served);
        for trial in &mut *trials {
            let claim = trial.claim(machine, &abis)?;
            for change in trial.ask(&claim, Side::Stack(stack), machine)? {
                let circumstance = Default::default();
                let place = Place {
                    circumstance,
                    machine,
                };
                trial.add(&change, deciding(stack, &change), place);
            }
        }
    }
    Ok(())
}

/// The filter whose result wins, counted from the oldest unless it is alone, and its verdict.
fn deciding(stack: &[Filter], change: &Change) -> (String, Verdict<'static>) {
    let run = |filter: &Filter| {
        let outcomes = filter.run_on_calls(&[change.witness]);
        Verdict::of_outcome(outcomes.expect("it has been tested").remove(0))
    };
    let mut verdicts = stack.iter().map(run).zip((1..=stack.len()).rev());
    let winner = verdicts.find(|it| it.0.action == change.new);
    match winner.expect("a stack's result is one of its filters'") {
        (verdict, _) if stack.len() == 1 => (String::new(), verdict),
        (verdict, place) => (format!("filter {place} of {}: ", stack.len()), verdict),
    }
}

/// The calls that a claim names, and the ends of its ranges of numbers.
fn calls_of(claim: &Claim) -> impl Iterator<Item = (Abi, u32)> {
    claim.scope.sections.iter().flat_map(|section| {
        let ranges = section.rules.iter().flat_map(|it| &it.calls);
        let numbers = ranges.flat_map(|range| {
            let known = tables::calls(section.abi).iter().map(|it| it.number);
            (known.filter(|it| range.contains(it))).chain([*range.start(), *range.end()])
        });
        numbers.map(|number| (section.abi, number))
    })
}

fn abi_of(change: &Change) -> Abi {
    (change.witness.abi()).expect("a claim covers only calls of its ABIs")
}

/// One claim, and what has been found so far.
struct Trial<'a> {
    subject: &'a Subject,
    statement: &'a Statement,
    breaches: Vec<Breach>,
    obstacle: Option<String>,
    warnings: Vec<Diagnostic>,
    /// Whether it has been about no call.
    is_empty: bool,
}

impl Trial<'_> {
    /// The claim on one machine. A denial must also hold on the ABIs that are not `covered`, since
    /// any program can call through those.
    fn claim(&mut self, native: Abi, covered: &[Abi]) -> Result<Claim, Diagnostic> {
        let options = &self.subject.options;
        let roams = self.statement.is_denial() && options.abis.is_empty();
        let counts = |abi: &Abi| covered.contains(abi) || roams && host::runs(native, *abi);
        let abis = Vec::from_iter(Abi::ALL.into_iter().filter(counts));
        let (claim, warnings) = self.statement.on(&abis, options)?;
        if self.warnings.is_empty() {
            self.warnings = warnings;
        }
        self.is_empty &= calls_of(&claim).next().is_none();
        Ok(claim)
    }

    fn ask(&mut self, claim: &Claim, side: Side, native: Abi) -> Result<Vec<Change>, Diagnostic> {
        let name = &self.subject.name;
        match (claim.test(side)).map_err(|error| Diagnostic::new(format!("{name}: {error}")))? {
            Tested::Holds => {}
            Tested::Broken(changes) => return Ok(changes),
            Tested::Unknown(why) => self.obstacle = Some(format!("on {native}, {why}")),
        }
        Ok(Vec::new())
    }

    fn add(&mut self, change: &Change, (filter, verdict): (String, Verdict), place: Place) {
        let (call, host) = (change.witness, &self.subject.options.host);
        self.breaches.push(Breach {
            abi: abi_of(change),
            call,
            action: change.new,
            example: example(change, &call, Some(host.abi), place.options(host.kernel)),
            cause: format!("{filter}{}", verdict.cause),
            cause_json: verdict.cause.to_json(),
            place,
        });
    }

    fn finish(mut self) -> (Outcome, Vec<Diagnostic>) {
        let origin = self.statement.origin().clone();
        if self.is_empty && self.warnings.is_empty() {
            let cause = "this claim is about no call on the ABIs that were tested";
            (self.warnings)
                .push(Diagnostic::new(format!("{}: {cause}", origin.location)).into_warning());
        }
        // What needs no capability comes first, so that it is the one kept for its call.
        let host = self.subject.options.host.abi;
        (self.breaches).sort_by_key(|it| {
            (
                it.place.circumstance.with.len(),
                it.place.machine != host,
                it.abi,
            )
        });
        let mut seen = HashSet::new();
        self.breaches
            .retain(|it| seen.insert((it.abi, it.call.number)));
        let outcome = Outcome {
            origin,
            breaches: self.breaches,
            obstacle: self.obstacle,
        };
        (outcome, self.warnings)
    }
}
