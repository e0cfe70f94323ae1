//! Phrases that many messages share.

use std::fmt::Display;

/// "a, b, c".
pub fn comma_separated(members: impl IntoIterator<Item = impl Display>) -> String {
    Vec::from_iter(members.into_iter().map(|it| it.to_string())).join(", ")
}

/// "1 line", "2 lines".
pub fn counted(count: u64, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

/// "1 instruction", "2 instructions".
pub fn instructions(count: usize) -> String {
    counted(count as u64, "instruction")
}

/// A list that is cut short, with `and` or `or` before the count of the rest.
pub(crate) fn some_of(members: &[impl Display], conjunction: &str) -> String {
    match members.split_at_checked(3) {
        Some((shown, rest @ [_, _, ..])) => {
            format!(
                "{} {conjunction} {} more",
                comma_separated(shown),
                rest.len()
            )
        }
        _ => comma_separated(members),
    }
}
