//! What `patch` and `package` say of a resolved config.

use serde_json::{Value, json};
use surety_lab::Arch;
use surety_lab::resolve::{Cause, Change, Comparison, Loss, Reason, Resolution};
use surety_policy::printable;
use textwrap::{Options, WordSeparator, WordSplitter};

use crate::messages;

/// The names of the losses that still need consent.
pub fn unaccepted(resolution: &Resolution, accepted: &[String]) -> Vec<String> {
    let losses = &resolution.comparison.losses;
    for name in (accepted.iter()).filter(|name| losses.iter().all(|it| it.name != **name)) {
        messages::warn(format!("no protection named `{}` is lost", printable(name)));
    }
    let unaccepted = resolution.unaccepted(accepted).into_iter();
    unaccepted.map(|it| it.name.clone()).collect()
}

/// `outcome` says what has not happened.
pub fn blocked_text(arch: Arch, obstacles: &[Reason], outcome: &str) -> String {
    let reasons = String::from_iter(obstacles.iter().map(|it| format!("  {}\n", it.text)));
    format!("On {arch}, a feature would be dropped:\n{reasons}\n{outcome}\n")
}

pub fn blocked_json(obstacles: &[Reason]) -> Value {
    json!({
        "obstacles": Vec::from_iter(obstacles.iter().map(|it| {
            json!({ "feature": it.feature, "options": it.options, "reason": it.text })
        })),
    })
}

pub fn unaccepted_text(comparison: &Comparison, unaccepted: &[String], outcome: &str) -> String {
    let names = Vec::from_iter(comparison.losses.iter().map(|it| it.name.as_str())).join(",");
    format!(
        "{}{outcome} Not accepted: {}.\n\
        To give up every protection above, run this again with\n  --accept-loss {names}\n",
        describe(comparison),
        unaccepted.join(", "),
    )
}

pub fn comparison_json(comparison: &Comparison, unaccepted: &[String]) -> Value {
    json!({
        "losses": Vec::from_iter(comparison.losses.iter().map(|it| json!({
            "name": it.name,
            "description": it.description,
            "accepted": !unaccepted.contains(&it.name),
            "changes": changes_json(&it.changes),
        }))),
        "turned_off": changes_json(&comparison.turned_off),
        "turned_on": changes_json(&comparison.turned_on),
    })
}

fn changes_json(changes: &[Change]) -> Value {
    Value::from_iter(changes.iter().map(|it| {
        let cause = match it.cause {
            Cause::Feature => "feature",
            Cause::Build => "build",
            Cause::Consequence => "consequence",
        };
        json!({
            "option": it.option,
            "before": it.before,
            "after": it.after,
            "cause": cause,
            "reason": it.reason,
        })
    }))
}

/// The losses come last, where a terminal still shows them.
pub fn describe(comparison: &Comparison) -> String {
    let mut text = section("Turned on", &comparison.turned_on);
    text += &section("Turned off", &comparison.turned_off);
    if comparison.losses.is_empty() {
        return text + "No protection is lost.\n\n";
    }
    let losses = String::from_iter(comparison.losses.iter().map(describe_loss));
    format!("{text}Protections lost\n{losses}\n")
}

fn describe_loss(loss: &Loss) -> String {
    let mut text = format!("  {}: {}\n", loss.name, loss.description);
    let (first, rest) = loss.changes.split_at(1);
    let (explained, others): (Vec<_>, Vec<_>) = rest
        .iter()
        .partition(|it| it.cause == Cause::Feature && !first[0].reason.starts_with(&it.reason));
    for change in first.iter().chain(explained) {
        text += &format!("      {}\n", reason(change));
    }
    text + &names("      ", &others)
}

fn section(title: &str, changes: &[Change]) -> String {
    if changes.is_empty() {
        return String::new();
    }
    let (others, mut explained): (Vec<_>, Vec<_>) = changes
        .iter()
        .partition(|it| it.cause == Cause::Consequence);
    explained.sort_by_key(|it| (it.cause, &it.reason));
    let lines = String::from_iter(
        explained
            .iter()
            .map(|it| format!("  {}: {}\n", it.option, reason(it))),
    );
    format!("{title}\n{lines}{}\n", names("  ", &others))
}

fn reason(change: &Change) -> String {
    match change.cause {
        Cause::Build => format!("{}, whatever the features", change.reason),
        _ => change.reason.clone(),
    }
}

fn names(indent: &str, changes: &[&Change]) -> String {
    if changes.is_empty() {
        return String::new();
    }
    let names = Vec::from_iter(changes.iter().map(|it| it.option.as_str())).join(", ");
    let layout = (Options::new(100)
        .initial_indent(indent)
        .subsequent_indent(indent))
    .word_separator(WordSeparator::AsciiSpace)
    .word_splitter(WordSplitter::NoHyphenation);
    textwrap::fill(&format!("and with that: {names}"), layout) + "\n"
}
