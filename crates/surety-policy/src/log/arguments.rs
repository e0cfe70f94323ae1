//! A call as `strace` and `surety run --explain` write it: `name(argument, …)`.

use surety_core::Abi;

use super::Logged;
use crate::{parse_constant, tables};

/// A call's name, its arguments, and what follows their closing bracket if the text has one.
pub(super) struct Written<'a> {
    pub name: &'a str,
    pub arguments: Vec<&'a str>,
    pub rest: Option<&'a str>,
}

impl<'a> Written<'a> {
    pub fn parse(text: &'a str) -> Option<Self> {
        let (name, inside) = text.split_once('(')?;
        if name.is_empty()
            || !name
                .bytes()
                .all(|it| it.is_ascii_alphanumeric() || it == b'_')
        {
            return None;
        }
        let (mut arguments, mut start, mut depth) = (Vec::new(), 0, 0usize);
        let (mut bytes, mut rest) = (inside.bytes().enumerate(), None);
        let mut end = inside.len();
        while let Some((at, byte)) = bytes.next() {
            match byte {
                b'"' => skip_past(&mut bytes, b'"'),
                // `strace -y` puts a path after a descriptor.
                b'<' if inside[at + 1..].starts_with('/') => skip_past(&mut bytes, b'>'),
                b'(' | b'[' | b'{' => depth += 1,
                b')' if depth == 0 => {
                    (end, rest) = (at, Some(&inside[at + 1..]));
                    break;
                }
                b')' | b']' | b'}' => depth = depth.saturating_sub(1),
                b',' if depth == 0 => {
                    arguments.push(inside[start..at].trim());
                    start = at + 1;
                }
                _ => {}
            }
        }
        arguments.push(inside[start..end].trim());
        Some(Written {
            name,
            arguments,
            rest,
        })
    }

    /// The call, unless the ABI has none of that name.
    pub fn on(&self, abi: Abi) -> Option<Logged> {
        let mut arguments = &self.arguments[..];
        let number = match (self.name, self.name.strip_prefix("syscall_")) {
            (_, Some(number)) => value(abi, number)? as u32,
            ("syscall", _) => value(abi, arguments.split_off_first()?)? as u32,
            (name, _) => tables::call_by_name(abi, name)?.number,
        };
        let mut logged = Logged::new(abi, number);
        let flags_among = |fields: &str| {
            value(
                abi,
                fields.split_once("flags=")?.1.split([',', '}']).next()?,
            )
        };
        match self.name {
            "clone3" => logged.clone_flags = flags_among(arguments[0]),
            // `strace` names these, and has them in an order of its own.
            "clone" if arguments[0].contains('=') => {
                let index = tables::call_by_number(abi, number)?.position("clone_flags")?;
                logged.arguments[index] = arguments.iter().find_map(|it| flags_among(it));
            }
            _ => {
                for (known, text) in logged.arguments.iter_mut().zip(arguments) {
                    *known = value(abi, text);
                }
            }
        }
        Some(logged)
    }
}

fn skip_past(bytes: &mut impl Iterator<Item = (usize, u8)>, end: u8) {
    while let Some((_, byte)) = bytes.next().filter(|it| it.1 != end) {
        if byte == b'\\' {
            bytes.next();
        }
    }
}

/// A number or some constants. A string or a structure has an address that the line does not show.
fn value(abi: Abi, text: &str) -> Option<u64> {
    // These start a descriptor's path, a comment, a second name for the value, or `<unfinished`.
    let text = text.split(['<', ' ']).next()?;
    text.split('|').try_fold(0, |bits, word| {
        let own = match word.as_bytes() {
            b"NULL" => 0,
            [b'0', b'0'..=b'7', ..] => u64::from_str_radix(word, 8).ok()?,
            [b'0', b'x', ..] => u64::from_str_radix(&word[2..], 16).ok()?,
            [b'0', b'o', ..] | [b'-', ..] => parse_constant(abi, word).ok()?,
            [b'0'..=b'9', ..] => word.parse().ok()?,
            _ => tables::constant(abi, word)? as u64,
        };
        Some(bits | own)
    })
}
