//! Cuts a value into words, with the quotes and escapes that its setting takes.

use super::unit::{BLANKS, Piece};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Syntax {
    /// A backslash stands for the character after it.
    Plain,
    /// Besides, quotes anywhere in a word keep blanks in it, and are dropped.
    Quoted,
    /// Quotes, and C's escapes. Any other backslash stays.
    Command,
}

pub(super) struct Word<'a> {
    pub written: Piece<'a>,
    pub text: String,
}

/// The words of a value. An open quote or a final backslash ends them, with all that was left.
pub(super) fn words(value: Piece, syntax: Syntax) -> impl Iterator<Item = Result<Word, Piece>> {
    let mut unread = Some(value);
    std::iter::from_fn(move || {
        let rest = unread.take()?.trim_start();
        if rest.text.is_empty() {
            return None;
        }
        let Some((text, length)) = first_word(rest.text, syntax) else {
            return Some(Err(rest));
        };
        let (written, later) = rest.split_at(length);
        unread = Some(later);
        Some(Ok(Word { written, text }))
    })
}

/// What the first word stands for, and its length as written.
fn first_word(written: &str, syntax: Syntax) -> Option<(String, usize)> {
    let (mut word, mut quote, mut rest) = (String::new(), None, written.chars());
    while quote.is_some() || !(rest.as_str().is_empty() || rest.as_str().starts_with(BLANKS)) {
        match rest.next()? {
            '\\' if syntax == Syntax::Command => match escape(rest.as_str()) {
                Some((character, length)) => {
                    word.push(character);
                    rest = rest.as_str()[length..].chars();
                }
                None => word.extend(['\\'].into_iter().chain(rest.next())),
            },
            '\\' => word.push(rest.next()?),
            closer if quote == Some(closer) => quote = None,
            opener @ ('"' | '\'') if quote.is_none() && syntax != Syntax::Plain => {
                quote = Some(opener);
            }
            character => word.push(character),
        }
    }
    Some((word, written.len() - rest.as_str().len()))
}

/// The character that an escape stands for, and its length after the backslash.
fn escape(rest: &str) -> Option<(char, usize)> {
    let (digits, radix, highest) = match rest.chars().next()? {
        'x' => (1..3, 16, 0x7f),
        'u' => (1..5, 16, char::MAX.into()),
        'U' => (1..9, 16, char::MAX.into()),
        '0'..='7' => (0..3, 8, 0x7f),
        letter => {
            let at = "abfnrtvs\\\"'".find(letter)?;
            return Some((b"\x07\x08\x0c\n\r\t\x0b \\\"'"[at].into(), 1));
        }
    };
    let length = digits.end;
    let code = unsigned(rest.get(digits)?, radix).filter(|code| (1..=highest).contains(code))?;
    Some((char::from_u32(code)?, length))
}

/// Digits alone, without the sign that Rust would take.
pub(super) fn unsigned(digits: &str, radix: u32) -> Option<u32> {
    let number = u32::from_str_radix(digits, radix).ok();
    number.filter(|_| !digits.starts_with('+'))
}
