//! The `Exec…=` commands of a unit, and which of them systemd runs without its filters.

use std::collections::BTreeMap;

use super::settings::ignore;
use super::unit::Piece;
use super::values::boolean;
use super::words::{Syntax, Word, words};
use crate::builder::Builder;
use crate::{Origin, printable};

const START_ONLY: &str = "PermissionsStartOnly";
const SERVICE_KEYS: [&str; 9] = [
    "ExecCondition",
    "ExecReload",
    "ExecReloadPost",
    "ExecStart",
    "ExecStartPost",
    "ExecStartPre",
    "ExecStop",
    "ExecStopPost",
    START_ONLY,
];
const SOCKET_KEYS: [&str; 4] = [
    "ExecStartPost",
    "ExecStartPre",
    "ExecStopPost",
    "ExecStopPre",
];

/// The key of this name, if it says something of commands in this section.
pub(super) fn key(section: &str, name: &str) -> Option<&'static str> {
    let keys = match section {
        "Service" => &SERVICE_KEYS[..],
        "Socket" => &SOCKET_KEYS,
        _ => &[],
    };
    keys.iter().copied().find(|&key| key == name)
}

struct Command {
    /// Whether `+` is among its prefixes.
    is_privileged: bool,
    origin: Origin,
}

#[derive(Default)]
pub(super) struct Commands {
    by_key: BTreeMap<&'static str, Vec<Command>>,
    filters_start_only: bool,
}

impl Commands {
    /// Applies an assignment to a [`key`].
    pub fn assign(&mut self, key: &'static str, value: Piece, builder: &mut Builder) {
        if key == START_ONLY {
            match boolean(value.text) {
                Some(is_on) => self.filters_start_only = is_on,
                None => ignore(builder, value, || format!("`{key}` takes `yes` or `no`")),
            }
        } else if value.text.is_empty() {
            self.by_key.remove(key);
        } else {
            let words = Vec::from_iter(words(value, Syntax::Command).flatten());
            let commands = words.split(|word| word.written.text == ";");
            let parsed = commands.filter_map(|words| command(key, words));
            self.by_key.entry(key).or_default().extend(parsed);
        }
    }

    /// The commands that run without the filters.
    pub fn unfiltered(&self) -> impl Iterator<Item = &Origin> {
        self.by_key.iter().flat_map(|(&key, commands)| {
            let is_exempt = self.filters_start_only && key != "ExecStart";
            let unfiltered = (commands.iter()).filter(move |it| it.is_privileged || is_exempt);
            unfiltered.map(|command| &command.origin)
        })
    }
}

/// Its text is whole and in one spelling, as it would be written to run unfiltered, so that two are
/// equal just if they run the same thing at the same step.
fn command(key: &str, mut words: &[Word]) -> Option<Command> {
    // Even in quotes, a semicolon is no program's name.
    while words.first()?.text == ";" {
        words = &words[1..];
    }
    let first = &words[0];
    let program = first
        .text
        .trim_start_matches(['-', '@', ':', '|', '+', '!']);
    let prefixes = &first.text[..first.text.len() - program.len()];
    let mut text = format!("{key}=+");
    text.extend("@:|".chars().filter(|&prefix| prefixes.contains(prefix)));
    text += &spelling(program);
    for word in &words[1..] {
        let is_semicolon = word.written.text == r"\;";
        text.extend([" ", &spelling(if is_semicolon { ";" } else { &word.text })]);
    }
    Some(Command {
        is_privileged: prefixes.contains('+'),
        origin: Origin {
            location: first.written.file.locate(first.written.span().start),
            text: printable(&text).into(),
        },
    })
}

fn spelling(word: &str) -> String {
    let is_plain = |it: char| it.is_ascii_graphic() && !"\"'\\;".contains(it);
    match !word.is_empty() && word.chars().all(is_plain) {
        true => word.to_owned(),
        false => format!("{word:?}"),
    }
}
