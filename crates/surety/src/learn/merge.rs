//! Adds observations to a policy's text. What is learned goes last, so it can never override a rule.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use miette::Result;
use surety_core::{Abi, Action, Call, Policy, Section};
use surety_policy::{Format, HOST, Options, Resolved, Source, format_action, printable};

use super::Observations;
use super::block::Block;
use super::permits::Permit;
use crate::input::{Content, Input};
use crate::trace::{Described, TestedBits};
use crate::verdict::Cause;

/// An SCPL policy, and the place from which it includes others.
#[derive(Clone, Copy)]
pub struct Draft<'a> {
    pub path: &'a Path,
    pub text: &'a str,
}

pub struct Merged {
    pub text: String,
    /// The calls for which it has more than it had.
    pub added: BTreeSet<String>,
    pub warnings: Vec<String>,
}

impl Draft<'_> {
    /// Reads it for these ABIs, or without any for those that `run` would.
    pub fn read(self, abis: impl IntoIterator<Item = Abi>) -> Result<Resolved> {
        let source = Source {
            path: Some(self.path.to_owned()),
            ..Source::new(self.path.to_string_lossy(), self.text)
        };
        let options = Options {
            abis: abis.into_iter().collect(),
            format: Some(Format::Scpl),
            ..Options::default()
        };
        Ok(surety_policy::read(&source, &options)?)
    }

    /// What its rules look at, on any ABI that a command might turn out to use.
    pub fn tested_bits(self) -> TestedBits {
        let readings = [HOST, Abi::X86, Abi::X32].map(|abi| self.read([abi]));
        let sections = readings.into_iter().flatten().map(|it| it.policy.sections);
        TestedBits::new(sections.flatten().collect())
    }

    pub fn merge(self, observations: &Observations) -> Result<Merged> {
        let whole = self.read([])?;
        let abis = BTreeSet::from_iter(whole.policy.sections.iter().map(|it| it.abi));
        let (own, before) = Block::split(self.text, &abis).unwrap_or_else(|| {
            let empty = Block {
                abis,
                ..Block::default()
            };
            (self.text, empty)
        });
        let own = Draft { text: own, ..self };
        let mut block = before.clone();
        let mut warnings = Vec::new();
        if whole.foreign_origin.is_none() {
            block.abis.extend(observations.abis());
        }
        let resolved = own.read(block.abis.clone())?;
        if resolved.policy.default == Action::Allow || has_rules(&resolved.policy) {
            warnings.extend(block.abis.difference(&before.abis).map(|abi| {
                format!("the command made {abi} calls, so all of the policy now covers {abi}")
            }));
        }

        let judge = Input {
            name: printable(&self.path.to_string_lossy()),
            content: Content::Policy(Box::new(resolved.clone())),
        };
        let mut added = BTreeSet::new();
        for permit in needed(&judge, observations, &mut warnings)? {
            if !block.seen.covers(permit) && !block.spare.covers(permit) {
                added.insert(permit.name());
            }
            block.seen.add(permit.clone());
        }
        for permit in observations.spare() {
            // A rule that names the call says how much of it the author wants.
            let is_settled = permit.tests.is_empty() && names(&resolved.policy, &permit);
            if !is_settled && is_open(&judge, permit.example())? {
                block.spare.add(permit);
            }
        }
        let unseen = block.spare.iter().filter(|it| !block.seen.covers(it));
        block.spare = unseen.cloned().collect();

        let text = if block == before {
            self.text.to_owned()
        } else {
            own.followed_by(&block)
        };
        let merged = Draft {
            text: &text,
            ..self
        }
        .read([])?;
        if let Err(error) = surety_core::compile(&merged.policy) {
            warnings.push(format!("{}: {error}", judge.name));
        }
        Ok(Merged {
            text,
            added,
            warnings,
        })
    }

    fn followed_by(self, block: &Block) -> String {
        let newline = if self.text.contains("\r\n") {
            "\r\n"
        } else {
            "\n"
        };
        let learned = format!("\n\n{}", block.text()).replace('\n', newline);
        self.text.trim_end().to_owned() + &learned
    }
}

/// The permits for the calls that the author's rules leave to the default. Those that they deny
/// become warnings, one for each call and rule.
fn needed<'a>(
    judge: &Input,
    observations: &'a Observations,
    warnings: &mut Vec<String>,
) -> Result<Vec<&'a Permit>> {
    let (mut needed, mut denied) = (Vec::new(), BTreeMap::new());
    for (call, permits) in observations.samples() {
        let verdict = judge.verdict(call)?;
        match verdict.cause {
            Cause::Default(_) if verdict.action != Action::Allow => needed.extend(permits),
            _ if verdict.action.runs() => {}
            cause => {
                let key = (cause.to_string(), call.arch, call.number);
                denied.entry(key).or_insert((call, verdict.action));
            }
        }
    }
    warnings.extend(denied.into_iter().map(|((cause, ..), (call, action))| {
        let (call, action) = (Described::new(call), format_action(action));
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

/// Whether a learned rule would make a difference to this call.
fn is_open(judge: &Input, call: Call) -> Result<bool> {
    let verdict = judge.verdict(call)?;
    Ok(matches!(verdict.cause, Cause::Default(_)) && verdict.action != Action::Allow)
}

fn has_rules(policy: &Policy) -> bool {
    policy.sections.iter().any(|it| !it.rules.is_empty())
}

fn names(policy: &Policy, permit: &Permit) -> bool {
    let is_its = |section: &&Section| section.abi == permit.abi;
    let rules = policy
        .sections
        .iter()
        .filter(is_its)
        .flat_map(|it| &it.rules);
    rules
        .flat_map(|it| &it.calls)
        .any(|it| it.contains(&permit.number))
}
