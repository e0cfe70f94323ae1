//! JSON that another document holds in a string. Its values get their places in the outer file.

use base64::prelude::{BASE64_STANDARD, Engine};

use super::json::{self, Json};
use super::{Field, Node};
use crate::Diagnostic;

/// The JSON at the end of a string.
pub(crate) struct Embedded<'a> {
    pub string: Field<'a>,
    pub content: String,
    is_base64: bool,
}

impl<'a> Embedded<'a> {
    /// The object that `value` is, plainly or in base64, where `value` is how `string` ends.
    pub fn find(string: Field<'a>, value: &str) -> Option<Self> {
        let is_base64 = !json::starts_as_json(value);
        let content = if is_base64 {
            let bytes = BASE64_STANDARD.decode(String::from_iter(value.split_whitespace()));
            encoding_rs::UTF_8.decode(&bytes.ok()?).0.into_owned()
        } else {
            value.to_owned()
        };
        json::starts_as_json(&content).then_some(Embedded {
            string,
            content,
            is_base64,
        })
    }

    pub fn parse(&self) -> Result<Node, Diagnostic> {
        let Field { text, node, .. } = self.string;
        // The two are matched from their ends, since a prefix or a quote may come first.
        let written = visible_units(
            text.content
                .get(node.span.start..node.span.end)
                .unwrap_or_default(),
        );
        let visible = (self.content.char_indices()).filter(|(_, it)| !it.is_whitespace());
        let visible = Vec::from_iter(visible.map(|(offset, _)| offset));
        let place = |offset: usize| {
            let following = match self.is_base64 {
                true => self.content.len().div_ceil(3) * 4 - offset.min(self.content.len()) * 4 / 3,
                false => visible.len() - visible.partition_point(|&it| it < offset),
            };
            let unit = written.get(written.len().saturating_sub(following));
            unit.map_or(node.span.end, |unit| node.span.start + unit)
        };
        let json = Json {
            text,
            content: &self.content,
            place: &place,
        };
        let value = json.parse(&json::STRICT)?;
        Ok(value.expect("it starts with a bracket"))
    }
}

/// Where each character of a string is written, other than white space and the closing quote.
fn visible_units(written: &str) -> Vec<usize> {
    let quote = written.chars().next().filter(|it| ['"', '\''].contains(it));
    let inside = quote.and_then(|it| written.strip_suffix(it));
    let mut characters = inside.unwrap_or(written).char_indices();
    let mut units = Vec::new();
    while let Some((offset, mut character)) = characters.next() {
        if character == '\\' && quote == Some('"') {
            character = match characters.next().map_or(' ', |(_, escaped)| escaped) {
                'n' | 'r' | 't' => ' ',
                'u' => characters.nth(3).map_or(' ', |_| '?'),
                'x' => characters.nth(1).map_or(' ', |_| '?'),
                other => other,
            };
        } else if character == '\'' && quote == Some('\'') && offset > 0 {
            characters.next();
        }
        if !character.is_whitespace() {
            units.push(offset);
        }
    }
    units
}
