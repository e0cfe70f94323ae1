//! Writes SCPL: the calls that need no condition by action, then the others call by call.

use std::collections::{BTreeMap, HashMap};

use serde_json::Value;
use surety_core::diff::diff;
use surety_core::{Abi, Action, Condition, Policy, Reason, Rule, Section};

use super::Inexpressible;
use super::condition::{Speller, Style};
use super::wrap::wrap;
use crate::normal::{Chain, Link, Test, chains_by, take_open_end};
use crate::scpl::FLAGS;
use crate::tables::{self, X32_BIT};
use crate::{Host, KernelVersion, Options, Resolved, Source, format_action, multiplex};

/// The rules for some calls: each an action, and a condition unless it is the last.
type Lines = Vec<(String, Option<String>)>;

/// The policy that has an ABI's default, whose number may be another on another machine.
type Machines<'a> = &'a dyn Fn(Abi) -> &'a Policy;

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
enum Calls {
    Named(&'static str),
    Numbered(u32, u32),
    /// This number and all above.
    From(u32),
}

/// Rules that several calls share.
struct Block {
    calls: Vec<Calls>,
    /// The ABIs after `on`; empty for all.
    abis: Vec<Abi>,
    lines: Lines,
}

/// What a policy says besides its rules.
#[derive(Default)]
pub(super) struct Preamble {
    statements: String,
    /// The action for number −1, if it is not that of the other calls that no rule names.
    minus_one: Option<Action>,
}

impl Preamble {
    pub fn of(resolved: &Resolved) -> Preamble {
        let mut statements = String::new();
        let flags = FLAGS.iter().filter(|it| resolved.flags.contains(it.1));
        if let flags @ [_, ..] = &Vec::from_iter(flags.map(|it| it.0))[..] {
            statements += &format!("flags {}\n", flags.join(", "));
        }
        if let Some(path) = &resolved.listener_path {
            let strings = [path].into_iter().chain(&resolved.listener_metadata);
            let strings = Vec::from_iter(strings.map(|it| Value::from(it.as_str()).to_string()));
            statements += &format!("listener {}\n", strings.join(" "));
        }
        statements.extend(resolved.says_literal.then_some("literal\n"));
        Preamble {
            statements,
            minus_one: None,
        }
    }
}

/// Writes a policy in SCPL, to be read for the ABIs of its sections. The flags and the listener are
/// those of `like`.
///
/// The writer is not proved. To be sure of the text, read it back and compare the two policies.
pub fn write_scpl(policy: &Policy, like: &Resolved) -> Result<String, Inexpressible> {
    write_by(policy, &|_| policy, Test::new, &Preamble::of(like))
}

/// Likewise for the rules of a filter, which gives number −1 its own action.
pub(crate) fn write_lifted(
    policy: &Policy,
    minus_one: Action,
    is_literal: bool,
) -> Result<String, Inexpressible> {
    let literal = "# The filter lacks some of Surety's safeguards. Without the next line, it gains them.\nliteral\n";
    let preamble = Preamble {
        statements: String::from_iter(is_literal.then_some(literal)),
        minus_one: Some(minus_one).filter(|it| *it != policy.default),
    };
    write_by(policy, &|_| policy, Test::new, &preamble)
}

/// Likewise, with another way to turn conditions into tests.
pub(super) fn write_by(
    policy: &Policy,
    machines: Machines,
    test: fn(Abi, &Condition) -> Test,
    preamble: &Preamble,
) -> Result<String, Inexpressible> {
    let abis: Vec<_> = policy.sections.iter().map(|section| section.abi).collect();
    let mut text = format!("arch {}\n", list(&abis));
    let (mut default, mut ending) = (
        shared(&abis, |it| machines(it).default, Reason::Default)?,
        String::new(),
    );
    if let Some(minus_one) = preamble.minus_one {
        ending = format!(
            "\n# Every other call. Only number -1 is left to the default.\n{default} 0..\n"
        );
        default = shared(&abis, |_| minus_one, Reason::Default)?;
    }
    text += &format!("default {default}\n");
    if policy.foreign != Action::KillProcess {
        let foreign = |abi| machines(abi).foreign;
        text += &format!("foreign {}\n", shared(&abis, foreign, Reason::Foreign)?);
    }
    text += &preamble.statements;

    let (mut all, mut multiplexers) = (Vec::new(), Vec::new());
    let is_multiplexer = |it: &Chain| multiplex::is_multiplexer(it.abi, *it.numbers.start());
    for section in &policy.sections {
        let mut own = chains_by(section, test)?;
        multiplexers.extend(own.iter().filter(|it| is_multiplexer(it)).cloned());
        let open_end = take_open_end(&mut own);
        all.extend(own.into_iter().filter(|it| !is_multiplexer(it)));
        all.extend(open_end);
    }
    let (blocks, mut body) = (blocks(&all, &abis, machines)?, String::new());
    for (index, block) in blocks.iter().enumerate() {
        let previous = index.checked_sub(1).map(|at| &blocks[at]);
        if previous.is_none_or(|it| {
            it.is_plain() || it.calls != block.calls && it.lines.len() + block.lines.len() > 2
        }) {
            body.push('\n');
        }
        body += &block.text();
    }
    body += &ending;
    let rules = multiplexer_rules(policy, machines, &multiplexers, &format!("{text}{body}"))?;
    if !rules.is_empty() {
        text += "\n# First, since the rules on the calls that these reach would extend to them.\n";
        text += &rules;
    }
    Ok(text + &body)
}

/// One spelling for what these ABIs get: an error's name if that serves all, or else its number.
fn shared(
    abis: &[Abi],
    on: impl Fn(Abi) -> Action,
    culprit: Reason,
) -> Result<String, Inexpressible> {
    let (first, named) = (on(abis[0]), action(abis[0], on(abis[0]), culprit)?);
    match first {
        _ if abis.iter().all(|&abi| format_action(abi, on(abi)) == named) => Ok(named),
        Action::Errno(number) if abis.iter().all(|&abi| on(abi) == first) => {
            Ok(format!("errno({number})"))
        }
        _ => Err(Inexpressible::new(
            culprit,
            "its value depends on the machine",
        )),
    }
}

fn action(abi: Abi, action: Action, culprit: Reason) -> Result<String, Inexpressible> {
    match action {
        Action::Errno(number) if number > tables::MAX_ERRNO => Err(Inexpressible::new(
            culprit,
            format!("SCPL's error numbers end at {}", tables::MAX_ERRNO),
        )
        .with_help(format!(
            "write {}, to which Linux lowers {number}",
            tables::MAX_ERRNO
        ))),
        _ => Ok(format_action(abi, action)),
    }
}

fn list(abis: &[Abi]) -> String {
    Vec::from_iter(abis.iter().map(|abi| abi.name())).join(", ")
}

/// The ways to write a chain's links, the best first.
fn spellings(chain: &Chain, links: &[Link]) -> Result<Vec<Lines>, Inexpressible> {
    let mut speller = Speller::new(chain.abi, chain.call);
    let mut spell = |style| -> Result<Lines, Inexpressible> {
        speller.style = style;
        let mut lines = Vec::new();
        for link in links {
            let action = action(chain.abi, link.action, chain.reason(link))?;
            for test in (*link.test).clone().into_alternatives() {
                let condition = (test != Test::ALWAYS).then(|| {
                    speller.test(&test).ok_or_else(|| {
                        Inexpressible::new(
                            chain.reason(link),
                            "SCPL cannot compare arguments with these widths and signs",
                        )
                    })
                });
                lines.push((action.clone(), condition.transpose()?));
            }
        }
        Ok(lines)
    };
    let mut ways = vec![spell(Style::Parameter)?];
    ways.extend(
        [Style::Register, Style::LowHalf]
            .into_iter()
            .flat_map(spell),
    );
    Ok(ways)
}

fn calls(chain: &Chain, first_link: &Link) -> Result<Calls, Inexpressible> {
    let base = if chain.abi == Abi::X32 { X32_BIT } else { 0 };
    let (low, high) = (chain.numbers.start() - base, chain.numbers.end() - base);
    match chain.call {
        Some(call) => Ok(Calls::Named(call.name)),
        None if low < X32_BIT && chain.is_open() => Ok(Calls::From(low)),
        None if high < X32_BIT => Ok(Calls::Numbered(low, high)),
        None => Err(Inexpressible::new(
            chain.reason(first_link),
            format!(
                "SCPL cannot name {}'s call numbers from {:#x} up",
                chain.abi,
                base + X32_BIT
            ),
        )),
    }
}

/// Merges the ABIs on which a call's rules read the same, then the calls that have the same rules.
fn blocks(
    chains: &[Chain],
    covered: &[Abi],
    machines: Machines,
) -> Result<Vec<Block>, Inexpressible> {
    let mut by_call = BTreeMap::<Calls, Vec<(Abi, Vec<Lines>)>>::new();
    for chain in chains {
        let links = chain.tidy(machines(chain.abi).default);
        if let Some(first) = links.first() {
            by_call
                .entry(calls(chain, first)?)
                .or_default()
                .push((chain.abi, spellings(chain, &links)?));
        }
    }

    let (mut blocks, mut places) = (Vec::<Block>::new(), HashMap::new());
    for (calls, mut waiting) in by_call {
        let has_call = |abi: &&Abi| match calls {
            Calls::Named(name) => tables::call_by_name(**abi, name).is_some(),
            Calls::Numbered(..) | Calls::From(_) => true,
        };
        while let Some((_, ways)) = waiting.first() {
            let takers = |lines: &Lines| {
                Vec::from_iter(
                    waiting
                        .iter()
                        .filter(|it| it.1.contains(lines))
                        .map(|it| it.0),
                )
            };
            let lines = ways.iter().rev().max_by_key(|lines| takers(lines).len());
            let lines = lines.expect("a chain has a spelling").clone();
            let mut abis = takers(&lines);
            waiting.retain(|it| !abis.contains(&it.0));
            if abis.len() == covered.iter().filter(has_call).count() {
                abis.clear();
            }
            let place = *places
                .entry((abis.clone(), lines.clone()))
                .or_insert(blocks.len());
            match blocks.get_mut(place) {
                Some(block) => block.calls.push(calls.clone()),
                None => blocks.push(Block {
                    calls: vec![calls.clone()],
                    abis,
                    lines,
                }),
            }
        }
    }
    blocks.sort_by_cached_key(|block| {
        let plain = block
            .is_plain()
            .then(|| (block.lines[0].0.clone(), block.abis.clone()));
        (plain.is_none(), plain)
    });
    Ok(blocks)
}

/// What a policy says of one call of an ABI.
fn only_call(policy: &Policy, abi: Abi, number: u32) -> Policy {
    let sections = policy.sections.iter().filter(|it| it.abi == abi);
    let names_it = |rule: &&Rule| rule.calls.iter().any(|it| it.contains(&number));
    let rules = (sections.flat_map(|it| &it.rules).filter(names_it)).map(|rule| Rule {
        calls: vec![number..=number],
        ..rule.clone()
    });
    let rules = rules.collect();
    Policy {
        sections: vec![Section { abi, rules }],
        ..*policy
    }
}

/// Rules that decide `socketcall` and `ipc` in full, where the `draft` gets them wrong.
fn multiplexer_rules(
    policy: &Policy,
    machines: Machines,
    chains: &[Chain],
    draft: &str,
) -> Result<String, Inexpressible> {
    let abis = policy.sections.iter().map(|it| it.abi);
    let abis = Vec::from_iter(abis.filter(|&abi| multiplex::has_multiplexers(abi)));
    let mut blocks = Vec::<Block>::new();
    for &abi in &abis {
        let options = Options {
            abis: vec![abi],
            literal: true,
            ..Options::for_host(Host::new(abi, KernelVersion::default()))
        };
        let draft = crate::read(&Source::new("draft.scpl", draft), &options).ok();
        let Policy {
            default, foreign, ..
        } = *machines(abi);
        for (_, call) in multiplex::multiplexers(abi) {
            let wanted = Policy {
                default,
                foreign,
                ..only_call(policy, abi, call.number)
            };
            let is_right = |draft: &Policy| {
                let own = Policy {
                    default,
                    ..only_call(draft, abi, call.number)
                };
                diff(&wanted, &own).is_ok_and(|it| it.equivalent)
            };
            if draft.as_ref().is_some_and(|it| is_right(&it.policy)) {
                continue;
            }
            let chain =
                (chains.iter()).find(|it| it.abi == abi && *it.numbers.start() == call.number);
            let mut lines = match chain {
                Some(chain) => spellings(chain, &chain.tidy(default))?.remove(0),
                None => Vec::new(),
            };
            if lines.last().is_none_or(|line| line.1.is_some()) {
                lines.push((format_action(abi, default), None));
            }
            let (calls, abis) = (vec![Calls::Named(call.name)], vec![abi]);
            match blocks
                .iter_mut()
                .find(|it| it.calls == calls && it.lines == lines)
            {
                Some(block) => block.abis.push(abi),
                None => blocks.push(Block { calls, abis, lines }),
            }
        }
    }
    let everywhere = blocks.iter_mut().filter(|it| it.abis == abis);
    everywhere.for_each(|it| it.abis.clear());
    Ok(blocks.iter().map(Block::text).collect())
}

impl Block {
    fn is_plain(&self) -> bool {
        self.lines[0].1.is_none()
    }

    fn text(&self) -> String {
        let calls = self.calls.iter().map(|calls| match *calls {
            Calls::Named(name) => name.to_owned(),
            Calls::Numbered(low, high) if low == high => low.to_string(),
            Calls::Numbered(low, high) => format!("{low}..{high}"),
            Calls::From(low) => format!("{low}.."),
        });
        let mut subject = Vec::from_iter(calls).join(", ");
        if !self.abis.is_empty() {
            subject += &format!(" on {}", list(&self.abis));
        }
        let line = |(action, condition): &(String, Option<String>)| match condition {
            Some(condition) => wrap(&format!("{action} {subject} if {condition}"), "    ") + "\n",
            None => wrap(&format!("{action} {subject}"), "    ") + "\n",
        };
        self.lines.iter().map(line).collect()
    }
}
