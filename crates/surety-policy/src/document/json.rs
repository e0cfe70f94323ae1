//! JSON, which is strict as container runtimes read it, unless the file is named `.jsonc`.

use jsonc_parser::ast::{self, ObjectProp};
use jsonc_parser::common::{Range, Ranged};
use jsonc_parser::errors::{ParseError, ParseErrorKind};
use jsonc_parser::tokens::Token;
use jsonc_parser::{CollectOptions, ParseOptions, Scanner, ScannerOptions};

use super::{Node, Value, check_limits};
use crate::Diagnostic;
use crate::source::{Span, Text};

pub(super) const STRICT: ParseOptions = ParseOptions {
    allow_comments: false,
    allow_loose_object_property_names: false,
    allow_trailing_commas: false,
    allow_missing_commas: false,
    allow_single_quoted_strings: false,
    allow_hexadecimal_numbers: false,
    allow_unary_plus_numbers: false,
    allow_bare_decimal_point_numbers: false,
    allow_non_finite_numbers: false,
    allow_extended_string_escapes: false,
};

pub(super) const COMMENTED: ParseOptions = ParseOptions {
    allow_comments: true,
    allow_trailing_commas: true,
    ..STRICT
};

/// Whether a bracket comes first, after any comments.
pub(crate) fn starts_as_json(content: &str) -> bool {
    let mut scanner = Scanner::new(content, &ScannerOptions::default());
    loop {
        match scanner.scan() {
            Ok(Some(Token::CommentLine(_) | Token::CommentBlock(_))) => {}
            token => return matches!(token, Ok(Some(Token::OpenBrace | Token::OpenBracket))),
        }
    }
}

pub(super) fn parse(text: &Text, syntax: &ParseOptions) -> Result<Vec<Node>, Diagnostic> {
    measure(text)?;
    let parsed = jsonc_parser::parse_to_ast(&text.content, &CollectOptions::default(), syntax);
    Ok(parsed
        .map_err(|error| invalid(text, &error))?
        .value
        .into_iter()
        .map(node)
        .collect())
}

fn span(Range { start, end }: Range) -> Span {
    Span { start, end }
}

fn invalid(text: &Text, error: &ParseError) -> Diagnostic {
    let cause = format!("invalid JSON: {}", error.kind());
    let invalid = text.error(span(error.range()), cause);
    match error.kind() {
        ParseErrorKind::CommentsNotAllowed | ParseErrorKind::TrailingCommasNotAllowed => invalid
            .with_help("runtimes refuse them too; Surety takes them in a file named `.jsonc`"),
        _ => invalid,
    }
}

/// Applies the limits before any tree is built.
fn measure(text: &Text) -> Result<(), Diagnostic> {
    let mut scanner = Scanner::new(&text.content, &ScannerOptions::default());
    let (mut depth, mut values) = (0usize, 0);
    while let Some(token) = scanner.scan().map_err(|error| invalid(text, &error))? {
        match token {
            Token::OpenBrace | Token::OpenBracket => (depth, values) = (depth + 1, values + 1),
            Token::CloseBrace | Token::CloseBracket => depth = depth.saturating_sub(1),
            Token::Comma | Token::Colon => {}
            _ => values += 1,
        }
        check_limits(text, Span::at(scanner.token_start()), depth, values)?;
    }
    Ok(())
}

fn node(value: ast::Value) -> Node {
    let span = span(value.range());
    let value = match value {
        ast::Value::NullKeyword(_) => Value::Null,
        ast::Value::BooleanLit(boolean) => Value::Bare(boolean.value.to_string().into()),
        ast::Value::NumberLit(number) => Value::Bare(number.value.into()),
        ast::Value::StringLit(string) => Value::Quoted(string.value.into()),
        ast::Value::Array(array) => Value::List(array.elements.into_iter().map(node).collect()),
        ast::Value::Object(object) => {
            Value::Map(object.properties.into_iter().map(entry).collect())
        }
    };
    Node { span, value }
}

fn entry(property: ObjectProp) -> (Node, Node) {
    let key = Node {
        span: span(property.name.range()),
        value: Value::Quoted(property.name.as_str().into()),
    };
    (key, node(property.value))
}
