//! Adds observations to a policy's text. What is learned goes last, so it can never override a rule.

use std::collections::{BTreeMap, BTreeSet};

use miette::{IntoDiagnostic, Result};
use surety_core::{Abi, Action};
use surety_policy::tables::{self, not_implemented};
use surety_policy::wording::comma_separated;
use surety_policy::{Cause, Resolved, Verdict, format_action, printable};

use super::allowlist::{Allowlist, Entry};
use super::block::Block;
use super::draft::Draft;
use super::generalise::{self, MAX_VALUES};
use super::kin::{PORTABLE, ported, relatives};
use super::narrow;
use super::observations::Observations;
use super::own::{Own, tried_calls};
use crate::trace::Described;

/// The most calls that a policy learns by number. Nothing wider could stand for the rest.
const MAX_UNKNOWN_CALLS: usize = 1024;

pub struct Merged {
    pub text: String,
    pub news: News,
    pub warnings: Vec<String>,
}

/// What merging has changed, by the calls' names.
#[derive(Default)]
pub struct News {
    /// The policy has more for these than it had.
    pub added: BTreeSet<String>,
    /// These had too many values, and are allowed with others too.
    pub generalised: BTreeSet<String>,
}

impl News {
    pub fn extend(&mut self, later: News) {
        self.added.extend(later.added);
        self.generalised.extend(later.generalised);
    }
}

impl Draft<'_> {
    pub fn merge(self, observations: &Observations) -> Result<Merged> {
        let (own, before) = self.split()?;
        let (mut block, mut warnings) = (before.clone(), Vec::new());
        let resolved = cover(own, &mut block, observations, &mut warnings)?;

        let mut needed = needed(own, &resolved, observations, &mut warnings)?;
        needed.extend(unseen_arguments(
            Own(&resolved.policy),
            &block,
            observations,
            &mut warnings,
        )?);
        let mut news = News {
            added: add_seen(&mut block, needed, &mut warnings),
            ..News::default()
        };
        let most_values = MAX_VALUES.max(generalise::values(&before.seen));
        while generalise::values(&block.seen) > most_values && widen(&mut block, &mut news) {}

        loop {
            complete(&mut block, Own(&resolved.policy), observations)?;
            let text = &own.followed_by(&block);
            let merged = Draft { text, ..self }.read([]);
            let compiled = (merged.as_ref()).map(|it| surety_core::compile(&it.policy));
            if matches!(compiled, Ok(Ok(_))) {
                break;
            }
            // Widening cannot help if the author's own rules are too long.
            if surety_core::compile(&own.read([])?.policy).is_err() || !widen(&mut block, &mut news)
            {
                if let Ok(Err(error)) = compiled {
                    warnings.push(format!(
                        "{}: {error}",
                        printable(&self.path.to_string_lossy())
                    ));
                }
                merged?;
                break;
            }
        }
        let text = &own.followed_by(&block);
        let open = Draft { text, ..self }.open_in_block(&block.abis)?;
        block.set_open(&open);
        if block.open != before.open {
            warnings.extend(
                open.iter()
                    .map(|it| format!("the policy leaves something open: {it}")),
            );
        }
        news.added.extend(
            block
                .runtime
                .iter()
                .filter(|it| !allows(&before, it))
                .map(Entry::name),
        );
        let text = match block == before {
            true => self.text.to_owned(),
            false => own.followed_by(&block),
        };
        Ok(Merged {
            text,
            news,
            warnings,
        })
    }
}

fn allows(block: &Block, entry: &Entry) -> bool {
    block.allowlists().iter().any(|it| it.covers(entry))
}

/// Adds to the block's ABIs, and reads the author's rules for them all.
fn cover(
    own: Draft<'_>,
    block: &mut Block,
    observations: &Observations,
    warnings: &mut Vec<String>,
) -> Result<Resolved> {
    let (stated, before) = (own.read([])?, block.abis.clone());
    if stated.foreign_origin.is_some() {
        return own.read(before);
    }
    block.abis.extend(observations.abis());
    if stated.policy.default == Action::Allow || Own(&stated.policy).has_rules() {
        warnings.extend(block.abis.difference(&before).map(|abi| {
            format!("the command made {abi} calls, so all of the policy now covers {abi}")
        }));
    }
    // Rules that list their machines, deny by exception or number their calls do not carry over.
    let mean_the_same = |both: Resolved| {
        let [one, other] = PORTABLE.map(|abi| {
            let mut names = Own(&both.policy).named_calls(abi);
            names.retain(|name| {
                PORTABLE
                    .iter()
                    .all(|&it| tables::call_by_name(it, name).is_some())
            });
            names
        });
        one == other
    };
    if stated.declared.machines.is_empty()
        && !stated.policy.default.runs()
        && own.read(PORTABLE).is_ok_and(mean_the_same)
    {
        block.abis.extend(PORTABLE);
    }
    own.read(block.abis.clone())
}

/// Adds all that follows from what was seen.
fn complete(block: &mut Block, own: Own, observations: &Observations) -> Result<()> {
    let abis = block.abis.clone();
    let with_ported = |entries: Vec<Entry>| {
        let others = entries.iter().filter_map(ported).collect();
        let all = [entries, others].concat().into_iter();
        Vec::from_iter(all.filter(|it| abis.contains(&it.abi)))
    };
    let relatives_of =
        |entries: &[Entry]| with_ported(entries.iter().flat_map(relatives).collect());

    let seen = with_ported(block.seen.iter().cloned().collect());
    let unseen = seen
        .iter()
        .filter(|it| !block.seen.covers(it))
        .cloned()
        .collect();
    block.seen.extend(own.leaves_to_default(unseen)?);

    let natives = abis.iter().filter(|abi| abi.widest() == **abi);
    let runtime = Vec::from_iter(natives.flat_map(|&abi| observations.of_runtimes(abi)));
    block
        .runtime
        .extend(own.leaves_open(relatives_of(&runtime))?);
    block.runtime.extend(own.leaves_to_default(runtime)?);

    // Being able to report a failure takes no more than the calls that are listed for it.
    let needs = with_ported(observations.implied());
    let mut roots = [seen, needs.clone()].concat();
    roots.retain(|it| !needs.contains(it) || it.tests.is_empty() || block.seen.covers(it));
    // What the author allows outright brings its family too, once the program uses it.
    let used = observations.entries().chain(&needs);
    let allowed = used.filter(|it| own.allows_whole(it.abi, it.number));
    roots.extend(allowed.map(|it| Entry {
        tests: Vec::new(),
        ..*it
    }));
    block
        .implied
        .extend(own.leaves_open([relatives_of(&roots), needs].concat())?);
    block.drop_repeats();

    let tried = abis
        .iter()
        .flat_map(|&abi| tried_calls(abi).map(move |it| Entry::new(abi, it, vec![])));
    let is_needed = |it: &Entry| {
        !own.0.default.runs() && own.0.default != not_implemented(it.abi) && !allows(block, it)
    };
    block.absent = Allowlist::from_iter(own.leaves_to_default(tried.filter(is_needed).collect())?);
    Ok(())
}

/// The entries for the calls whose arguments a log does not show. A call that has conditions keeps
/// them, since the line cannot tell which to loosen.
fn unseen_arguments(
    own: Own,
    block: &Block,
    observations: &Observations,
    warnings: &mut Vec<String>,
) -> Result<Vec<Entry>> {
    let blind = Vec::from_iter(
        observations
            .blind
            .iter()
            .filter(|it| !allows(block, it))
            .cloned(),
    );
    let (kept, new): (Vec<_>, Vec<_>) = blind.into_iter().partition(|it| {
        own.names(it.abi, it.number) || block.allowlists().iter().any(|list| list.names(it))
    });
    let new = own.leaves_to_default(new)?;
    let advice = "to learn the arguments, use the report of `surety run --permissive`, or strace";
    for (entries, outcome) in [
        (&new, "so any are allowed, but for new namespaces"),
        (&kept, "so the policy's conditions on them stay as they are"),
    ] {
        let names = BTreeSet::from_iter(entries.iter().map(Entry::name));
        if !names.is_empty() {
            let names = comma_separated(names);
            warnings.push(format!(
                "the log does not show the arguments of {names}, {outcome}\n  {advice}"
            ));
        }
    }
    let usual = |it: Entry| match it.name().as_str() {
        "clone" | "unshare" => narrow::entries(it.abi, it.number, &[0; 6]),
        _ => vec![it],
    };
    Ok(new.into_iter().flat_map(usual).collect())
}

/// The entries for the calls that the author's rules leave to the default. Those that they deny
/// become warnings, one for each call and rule.
fn needed(
    draft: Draft<'_>,
    own: &Resolved,
    observations: &Observations,
    warnings: &mut Vec<String>,
) -> Result<Vec<Entry>> {
    let (mut needed, mut denied) = (Vec::new(), BTreeMap::new());
    let calls = Vec::from_iter(observations.samples().map(|(call, _)| call));
    let decisions = own.policy.decide_each(&calls).into_diagnostic()?;
    // A call whose arguments are hidden gets the default through a rule, which a later one may undo.
    let text = &format!("{}\nallow 0..{}\n", draft.text, tables::X32_BIT - 1);
    let open = Draft { text, ..draft }.read(own.policy.sections.iter().map(|it| it.abi))?;
    let can_be_allowed = |call| open.policy.decide(call).is_ok_and(|it| it.action.runs());
    let is_fallback = |entries: &[Entry], action| {
        let Entry { abi, number, .. } = entries[0];
        action == not_implemented(abi) && tried_calls(abi).any(|it| it.number == number)
    };
    for ((call, entries), decision) in observations.samples().zip(decisions) {
        let verdict = Verdict::of_decision(own, decision);
        match verdict.cause {
            Cause::Default(_) if verdict.action != Action::Allow => {
                needed.extend_from_slice(entries)
            }
            _ if verdict.action.runs() || is_fallback(entries, verdict.action) => {}
            Cause::Rule(origin, _) if *origin == own.default_origin && can_be_allowed(call) => {
                needed.extend_from_slice(entries);
            }
            cause => {
                let key = (cause.to_string(), call.arch, call.number);
                denied.entry(key).or_insert((call, verdict.action));
            }
        }
    }
    warnings.extend(denied.into_iter().map(|((cause, ..), (call, action))| {
        let (call, action) = (Described::new(call), format_action(Abi::HOST, action));
        format!("the command called {call}, which still gets {action}\n  {cause}")
    }));
    warnings.extend(observations.unwritable.map(|call| {
        format!(
            "the command called {}, which no rule can name",
            Described::new(call)
        )
    }));
    Ok(needed)
}

/// Returns the names of the calls that have gained something.
fn add_seen(block: &mut Block, needed: Vec<Entry>, warnings: &mut Vec<String>) -> BTreeSet<String> {
    let mut unknown = block.seen.iter().filter(|it| it.known().is_none()).count();
    let mut added = BTreeSet::new();
    for entry in &needed {
        if entry.known().is_none() && !block.seen.covers(entry) {
            unknown += 1;
            if unknown > MAX_UNKNOWN_CALLS {
                continue;
            }
        }
        if !allows(block, entry) {
            added.insert(entry.name());
        }
        block.seen.add(entry.clone());
    }
    if unknown > MAX_UNKNOWN_CALLS {
        warnings.push(format!(
            "{unknown} of the calls are unknown to Linux's tables, and a policy learns at most \
            {MAX_UNKNOWN_CALLS} of those; the rest get the default"
        ));
    }
    added
}

/// Returns whether anything was left to widen.
fn widen(block: &mut Block, news: &mut News) -> bool {
    let Some(call) = generalise::widen_largest(&mut block.seen) else {
        return false;
    };
    block.drop_repeats();
    news.generalised.insert(call);
    true
}
