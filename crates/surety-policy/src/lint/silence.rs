//! Findings that are not to be reported, by an option or by a comment in the policy.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::str::FromStr;
use std::sync::Arc;

use super::Check;
use crate::text::{Span, Text};
use crate::{Diagnostic, Location, Source, suggest, tables};

const MARKER: &str = "lint: ignore";

/// Findings not to report. It parses from a check's name, as in `sibling`, or from that and a call
/// that they must concern, as in `sibling:openat2`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Silence {
    check: Check,
    call: Option<String>,
}

impl Silence {
    fn covers(&self, check: Check, call: &str) -> bool {
        self.check == check && self.call.as_ref().is_none_or(|it| it == call)
    }
}

impl FromStr for Silence {
    type Err = Diagnostic;

    fn from_str(text: &str) -> Result<Self, Diagnostic> {
        let (name, call) = text
            .split_once(':')
            .map_or((text, None), |it| (it.0, Some(it.1)));
        let mut all = Check::ALL.iter().copied();
        let names = all.clone().map(Check::name);
        let check = all.find(|check| check.name() == name);
        let check =
            check.ok_or_else(|| Diagnostic::new(suggest::not_one_of("check", name, names)))?;
        if let Some(call) = call.filter(|call| !tables::is_linux_call(call)) {
            return Err(Diagnostic::new(suggest::unknown(
                "system call",
                call,
                tables::call_names(),
            )));
        }
        Ok(Silence {
            check,
            call: call.map(String::from),
        })
    }
}

/// All that is silenced in a policy.
pub(super) struct Silences {
    everywhere: Vec<Silence>,
    /// By file, and then by a statement's first line, or by `None` for the whole file.
    commented: HashMap<Arc<str>, BTreeMap<Option<usize>, Vec<Silence>>>,
}

impl Silences {
    /// Adds what the comments say of some statements, in `source` and in the files that it includes.
    pub fn read<'a>(
        given: &[Silence],
        source: &Source,
        statements: impl Iterator<Item = &'a Location>,
    ) -> Result<Silences, Diagnostic> {
        let mut starts = HashMap::<Arc<str>, BTreeSet<usize>>::new();
        for Location { file, line, .. } in statements {
            starts.entry(file.clone()).or_default().insert(*line);
        }
        let (top, mut commented) = (source.decode()?, HashMap::new());
        for (file, starts) in starts {
            if file == top.name {
                commented.insert(file, comments(&top, &starts)?);
            } else if let Ok(included) = Source::from_path(&*file) {
                commented.insert(file, comments(&included.decode()?, &starts)?);
            }
        }
        Ok(Silences {
            everywhere: given.to_vec(),
            commented,
        })
    }

    pub fn cover(&self, check: Check, statement: &Location, call: &str) -> bool {
        let in_file = self.commented.get(&statement.file).into_iter();
        let near = in_file.flat_map(|it| [None, Some(statement.line)].map(|line| it.get(&line)));
        (near.flatten().flatten().chain(&self.everywhere)).any(|it| it.covers(check, call))
    }
}

fn is_comment(line: &str) -> bool {
    (["#", "//", ";"].iter()).any(|it| line.trim_start().starts_with(it))
}

/// A comment on a line of its own is about the next statement, and any other about the one that it
/// stands in.
fn comments(
    text: &Text,
    starts: &BTreeSet<usize>,
) -> Result<BTreeMap<Option<usize>, Vec<Silence>>, Diagnostic> {
    let (mut found, mut waiting, mut end) = (BTreeMap::<_, Vec<_>>::new(), Vec::new(), 0);
    for (line, number) in text.content.split_inclusive('\n').zip(1..) {
        end += line.len();
        if !waiting.is_empty() && !line.trim().is_empty() && !is_comment(line) {
            found.entry(Some(number)).or_default().append(&mut waiting);
        }
        let Some((before, after)) = line.split_once(MARKER) else {
            continue;
        };
        if before.ends_with(char::is_alphanumeric) {
            continue;
        }
        let for_file = after.strip_prefix("-file");
        let span = Span {
            start: end - after.len() - MARKER.len(),
            end,
        };
        let listed = list(for_file.unwrap_or(after)).map_err(|it| text.error(span, it.cause()))?;
        let holder = starts.range(..=number).next_back().unwrap_or(&number);
        match for_file {
            None if is_comment(line) => &mut waiting,
            None => found.entry(Some(*holder)).or_default(),
            Some(_) => found.entry(None).or_default(),
        }
        .extend(listed);
    }
    Ok(found)
}

/// The words that commas join. Whatever follows them is the author's reason.
fn list(text: &str) -> Result<Vec<Silence>, Diagnostic> {
    let mut all = Vec::new();
    for member in text.split(',').map(str::trim) {
        let is_outside = |it: char| !it.is_ascii_alphanumeric() && !"-_:".contains(it);
        let word = member.split(is_outside).next().unwrap_or_default();
        all.push(word.trim_end_matches(':').parse()?);
        if word != member {
            break;
        }
    }
    Ok(all)
}
