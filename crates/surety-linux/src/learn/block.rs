//! The end of a policy, which `learn` writes and rewrites. It is plain SCPL, and holds no other state.

use std::collections::{BTreeMap, BTreeSet};

use surety_core::diff::diff;
use surety_core::{Abi, Action};
use surety_policy::tables::not_implemented;

use super::allowlist::Allowlist;
use super::{rules, topics};

pub const OPENING: &str =
    "# ---- Learned: `surety learn` rewrites what follows. Your own rules go above. ----";
const RUNTIME: &str = "# Called by the container's runtime, before it starts the program.";
const IMPLIED: &str = "# Not seen, but needed with other timing, larger input or another machine.";
const ABSENT: &str = "# Programs try these, and do without them if the error is ENOSYS.";
/// Each line of a remark on what the rules leave open starts so.
const OPEN: &str = "# Open: ";
/// Stored policies have these lines, which `OPEN` has replaced.
const ON_CLONE3: [&str; 2] = [
    "# No filter can see clone3's flags, so it can make namespaces. To prevent that, put",
    "# `errno(ENOSYS) clone3` among your own rules: libc then falls back to clone.",
];

#[derive(Clone, Default, PartialEq)]
pub struct Block {
    pub abis: BTreeSet<Abi>,
    pub seen: Allowlist,
    pub runtime: Allowlist,
    pub implied: Allowlist,
    /// The calls that get `ENOSYS`, as far as they are not allowed.
    pub absent: Allowlist,
    /// The lines that say what lint finds in it.
    pub open: Vec<String>,
}

impl Block {
    /// Splits a policy that covers `abis` into its author's part and the block. There is a block only
    /// if it has no comment of the author's, and writing it again is proved to keep its meaning.
    pub fn split<'a>(text: &'a str, abis: &BTreeSet<Abi>) -> Option<(&'a str, Block)> {
        let (own, learned) = text.split_at(text.rfind(OPENING)?);
        let lines = learned.lines().map(str::trim_end);
        if !lines.clone().all(is_learned) {
            return None;
        }
        let (rest, implied) = learned.split_once(IMPLIED).unwrap_or((learned, ""));
        let (seen, runtime) = rest.split_once(RUNTIME).unwrap_or((rest, ""));
        let allowed = |text| rules::read(text, abis, Action::Allow);
        let block = Block {
            abis: abis.clone(),
            seen: allowed(seen)?,
            runtime: allowed(runtime)?,
            implied: allowed(implied)?,
            absent: rules::read(learned, abis, not_implemented(Abi::HOST))?,
            open: (lines
                .filter_map(|it| it.strip_prefix(OPEN))
                .map(String::from))
            .collect(),
        };
        let [old, new] = [learned, &block.text()].map(|it| Some(rules::resolve(it, abis)?.policy));
        let (old, new) = old.zip(new)?;
        let is_kept = old == new || diff(&old, &new).is_ok_and(|it| it.equivalent);
        is_kept.then_some((own, block))
    }

    /// Keeps each entry in the first section that has it, unless another section has a wider one.
    pub fn drop_repeats(&mut self) {
        let keep = |list: &mut Allowlist, others: [&Allowlist; 2]| {
            let own = list
                .iter()
                .filter(|it| !others.iter().any(|all| all.covers(it)));
            *list = own.cloned().collect();
        };
        keep(&mut self.implied, [&self.seen, &self.runtime]);
        keep(&mut self.runtime, [&self.seen, &self.implied]);
        keep(&mut self.seen, [&self.runtime, &self.implied]);
    }

    /// The sections that allow.
    pub fn allowlists(&self) -> [&Allowlist; 3] {
        [&self.seen, &self.runtime, &self.implied]
    }

    pub fn set_open(&mut self, remarks: &[String]) {
        let layout = textwrap::Options::new(100 - OPEN.len()).subsequent_indent("  ");
        let lines = remarks.iter().flat_map(|it| textwrap::wrap(it, &layout));
        self.open = lines.map(String::from).collect();
    }

    pub fn text(&self) -> String {
        let open = String::from_iter(self.open.iter().map(|it| format!("{OPEN}{it}\n")));
        let mut text = format!("{OPENING}\n{open}arch {}\n", rules::list(&self.abis));
        let mut by_topic = BTreeMap::<_, Vec<_>>::new();
        for entries in self.seen.by_call() {
            let topic = topics::of(&entries[0].name());
            by_topic.entry(topic).or_default().extend(entries);
        }
        let seen = by_topic
            .into_iter()
            .map(|((_, heading), all)| (format!("# {heading}"), "allow", all));
        let unseen = [
            (RUNTIME, "allow", &self.runtime),
            (IMPLIED, "allow", &self.implied),
            (ABSENT, "errno(ENOSYS)", &self.absent),
        ]
        .map(|(heading, action, all)| (heading.to_owned(), action, Vec::from_iter(all.iter())));
        for (heading, action, entries) in seen.chain(unseen).filter(|it| !it.2.is_empty()) {
            text += &format!(
                "\n{heading}\n{}",
                rules::write(action, &entries, &self.abis)
            );
        }
        text
    }
}

/// Whether `learn` writes lines of this kind.
fn is_learned(line: &str) -> bool {
    let is_rule = ["arch ", "allow ", "errno(ENOSYS) ", "    "]
        .iter()
        .any(|it| line.starts_with(it));
    line.is_empty()
        || is_rule && !line.contains(['#', '@'])
        || line.starts_with(OPEN)
        || [OPENING, RUNTIME, IMPLIED, ABSENT].contains(&line)
        || ON_CLONE3.contains(&line)
        || line.strip_prefix("# ").is_some_and(topics::is_heading)
}
