//! Splits SCPL into tokens, one at a time.

use crate::Diagnostic;
use crate::cursor::Cursor;
use crate::suggest::quoted;
use crate::text::{Span, Text};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Kind {
    Word,
    /// `@name`
    Set,
    Number(u64),
    /// Its text includes the quotes.
    String,
    Symbol,
    End,
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Token<'a> {
    pub kind: Kind,
    pub text: &'a str,
    pub span: Span,
    pub starts_line: bool,
}

/// Longer symbols come before their prefixes. `&&`, `||` and `!` are here for the sake of errors.
const SYMBOLS: [&str; 21] = [
    ",", "(", ")", "{", "}", "==", "!=", "<=", ">=", "<", ">", "=", "&&", "&", "||", "|", "~", "-",
    "..=", "..", "!",
];

fn is_word(character: char) -> bool {
    character.is_ascii_alphanumeric() || character == '_'
}

fn prefix(text: &str, accept: impl Fn(char) -> bool) -> usize {
    text.find(|character| !accept(character))
        .unwrap_or(text.len())
}

fn number(text: &str) -> Result<u64, String> {
    let plain = text.replace('_', "");
    let (radix, digits) = match plain.as_bytes() {
        [b'0', b'x' | b'X', ..] => (16, &plain[2..]),
        [b'0', b'o', ..] => (8, &plain[2..]),
        [b'0', b'b', ..] => (2, &plain[2..]),
        [b'0', b'0'..=b'9', ..] => {
            return Err(format!(
                "{} is ambiguous; start octal with `0o`, and decimal without the zero",
                quoted(text)
            ));
        }
        _ => (10, &plain[..]),
    };
    u64::from_str_radix(digits, radix).map_err(|error| match error.kind() {
        std::num::IntErrorKind::PosOverflow => format!("{} does not fit in 64 bits", quoted(text)),
        _ => format!("{} is not a number", quoted(text)),
    })
}

/// The first token at or after `offset`.
pub(super) fn token(text: &Text, offset: usize) -> Result<Token<'_>, Diagnostic> {
    let mut rest = text.content[offset..].trim_start();
    while rest.starts_with('#') {
        // A lone carriage return ends a comment too: an editor shows what follows as a new line.
        rest = rest[prefix(rest, |c| c != '\n' && c != '\r')..].trim_start();
    }
    let start = text.content.len() - rest.len();
    let span = |length| Span {
        start,
        end: start + length,
    };
    let (kind, length) = match rest.chars().next() {
        None => (Kind::End, 0),
        Some('0'..='9') => {
            let length = prefix(rest, is_word);
            let value = number(&rest[..length]).map_err(|cause| text.error(span(length), cause))?;
            (Kind::Number(value), length)
        }
        Some(first) if is_word(first) => {
            let mut length = prefix(rest, is_word);
            if let Some(field) = rest[length..]
                .strip_prefix('.')
                .filter(|field| field.starts_with(is_word))
            {
                length += 1 + prefix(field, is_word);
            }
            (Kind::Word, length)
        }
        Some('@') if rest[1..].starts_with(is_word) => (
            Kind::Set,
            1 + prefix(&rest[1..], |c| is_word(c) || c == '-'),
        ),
        Some('"') => {
            let mut length = 1;
            loop {
                length += prefix(&rest[length..], |c| !matches!(c, '"' | '\\' | '\n'));
                match rest.as_bytes()[length..] {
                    [b'\\', b'"' | b'\\', ..] => length += 2,
                    [b'\\', ..] => length += 1,
                    _ => break,
                }
            }
            if !rest[length..].starts_with('"') {
                return Err(text.error(span(length), "a string ends with `\"` on its own line"));
            }
            (Kind::String, length + 1)
        }
        Some(other) => match SYMBOLS.iter().find(|symbol| rest.starts_with(**symbol)) {
            Some(symbol) => (Kind::Symbol, symbol.len()),
            None => {
                return Err(text.error(
                    span(other.len_utf8()),
                    format!("unexpected character `{other}`"),
                ));
            }
        },
    };
    Ok(Token {
        kind,
        text: &rest[..length],
        // An error at the end of the file points just past the last token.
        span: if kind == Kind::End {
            Span::at(offset)
        } else {
            span(length)
        },
        starts_line: offset == 0 || text.content[offset..start].contains(['\n', '\r']),
    })
}

/// The tokens still to be parsed.
pub(super) struct Tokens<'a> {
    pub text: &'a Text,
    pub next: Token<'a>,
    pub previous: Span,
}

impl<'a> Tokens<'a> {
    pub fn new(text: &'a Text) -> Result<Self, Diagnostic> {
        Ok(Tokens {
            text,
            next: token(text, 0)?,
            previous: Span::at(0),
        })
    }

    pub fn take(&mut self, kind: Kind, wanted: &str) -> Result<Token<'a>, Diagnostic> {
        self.take_if(self.next.kind == kind, wanted)
    }
}

impl<'a> Cursor for Tokens<'a> {
    type Token = Token<'a>;

    fn peek(&self) -> &str {
        self.next.text
    }

    fn advance(&mut self) -> Result<Token<'a>, Diagnostic> {
        let taken = self.next;
        self.previous = taken.span;
        self.next = token(self.text, taken.span.end)?;
        Ok(taken)
    }

    fn found(&self) -> String {
        let meant = match self.next.text {
            "" => return "the end of the input".to_owned(),
            "&&" => "and",
            "||" => "or",
            "!" => "not",
            "=" => "==",
            text => return quoted(text),
        };
        format!("{}; did you mean `{meant}`?", quoted(self.next.text))
    }

    fn error_here(&self, cause: String) -> Diagnostic {
        self.text.error(self.next.span, cause)
    }
}
