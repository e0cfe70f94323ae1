//! Filters as decimal text: a count, then that many instructions, each on a line as `tcpdump -ddd`
//! prints them, or after a comma as iptables and tc take them.

use surety_core::{Filter, Record};
use surety_policy::printable;

/// How tcpdump's other two listings start.
const OTHER_LISTINGS: [&str; 2] = ["(000)", "{ 0x"];

/// The text of a filter, if that is what the bytes are. No policy starts with a digit, and every
/// valid record holds a zero byte.
pub fn recognise(bytes: &[u8]) -> Option<&str> {
    let text = str::from_utf8(bytes).ok()?;
    let start = text.trim_start_matches(is_padding);
    let is_listing = start.starts_with(|first: char| first.is_ascii_digit())
        || OTHER_LISTINGS.iter().any(|other| start.starts_with(other));
    let is_text = text
        .chars()
        .all(|it| it.is_whitespace() || !it.is_control());
    (is_listing && is_text).then_some(text)
}

/// Whether the bytes start as UTF-16 text does, which is how PowerShell redirects output.
pub fn is_utf16(bytes: &[u8]) -> bool {
    matches!(
        bytes,
        [0xff, 0xfe, b'0'..=b'9', 0, ..] | [0xfe, 0xff, 0, b'0'..=b'9', ..]
    )
}

/// The bytes of the instructions, each of which is `code jt jf k`. With `operations`, INET_DIAG's
/// `code yes no` is taken too, for four bytes.
pub fn parse(text: &str, operations: bool) -> Result<Vec<u8>, String> {
    let lines = text.split('\n').zip(1..);
    let mut entries = lines
        .flat_map(|(line, number)| line.split([',', '\r']).map(move |entry| (entry, number)))
        .map(|(entry, number)| (entry.trim_matches(is_padding), number))
        .filter(|(entry, _)| !entry.is_empty());

    let (first, line) = entries.next().unwrap_or_default();
    let declared: usize = first.parse().map_err(|_| {
        format!(
            "line {line}: expected the number of instructions, as `tcpdump -ddd` prints it, not `{}`",
            excerpt(first)
        )
    })?;
    let (mut bytes, mut count) = (Vec::new(), 0);
    for (entry, line) in entries {
        let instruction = instruction(entry, operations);
        bytes
            .extend(instruction.map_err(|why| format!("line {line}, instruction {count}: {why}"))?);
        count += 1;
    }
    if count != declared {
        let fault = if count < declared {
            "truncated"
        } else {
            "longer than its count"
        };
        return Err(format!(
            "the filter is {fault}: the count is {declared}, and the instructions number {count}"
        ));
    }
    Ok(bytes)
}

fn instruction(entry: &str, operations: bool) -> Result<Vec<u8>, String> {
    match entry.split_whitespace().collect::<Vec<_>>()[..] {
        [code, jt, jf, k] => {
            let record = Record {
                code: field("code", code)?,
                jt: field("jt", jt)?,
                jf: field("jf", jf)?,
                k: field("k", k)?,
            };
            Ok(Filter::from(vec![record]).to_bytes())
        }
        [code, yes, no] if operations => {
            let [low, high] = field::<u16>("no", no)?.to_le_bytes();
            Ok(vec![field("code", code)?, field("yes", yes)?, low, high])
        }
        _ if operations => Err(format!("expected `code yes no`, not `{}`", excerpt(entry))),
        _ => Err(format!("expected `code jt jf k`, not `{}`", excerpt(entry))),
    }
}

fn field<T: std::str::FromStr>(name: &str, text: &str) -> Result<T, String> {
    text.parse().map_err(|_| {
        let (most, text) = (u64::MAX >> (64 - 8 * size_of::<T>()), excerpt(text));
        format!("{name} must be a decimal number from 0 to {most}, not `{text}`")
    })
}

fn is_padding(character: char) -> bool {
    character.is_whitespace() || character == '\u{feff}'
}

fn excerpt(text: &str) -> String {
    printable(&String::from_iter(text.chars().take(40)))
}
