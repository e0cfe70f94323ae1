//! JSON and YAML as one tree whose values know their place in the text.

mod fields;
mod json;
mod yaml;

use std::rc::Rc;

pub(crate) use fields::{Field, Fields};
pub(crate) use json::starts_as_json;

use crate::source::{Span, Text};
use crate::{Diagnostic, format, limits};

/// Cheap to clone, so that a YAML alias shares what it names.
#[derive(Clone, Debug)]
pub(crate) struct Node {
    pub span: Span,
    pub value: Value,
}

#[derive(Clone, Debug)]
pub(crate) enum Value {
    Null,
    /// Text without quotes, kept as written so that no number passes through a float.
    Bare(Rc<str>),
    Quoted(Rc<str>),
    List(Rc<[Node]>),
    Map(Rc<[(Node, Node)]>),
}

impl Node {
    pub fn text(&self) -> Option<&str> {
        match &self.value {
            Value::Bare(text) | Value::Quoted(text) => Some(text),
            _ => None,
        }
    }
}

/// The documents of a file: one for JSON, any number for YAML.
pub(crate) fn parse(text: &Text) -> Result<Vec<Node>, Diagnostic> {
    match format::extension(&text.name).as_str() {
        "json" => json::parse(text, &json::STRICT),
        "jsonc" => json::parse(text, &json::COMMENTED),
        "yaml" | "yml" => yaml::parse(text),
        _ if starts_as_json(&text.content) => json::parse(text, &json::STRICT),
        _ => yaml::parse(text),
    }
}

fn check_limits(text: &Text, span: Span, depth: usize, values: usize) -> Result<(), Diagnostic> {
    if depth > limits::NESTING {
        return Err(text.error(
            span,
            format!("nested deeper than the limit of {} levels", limits::NESTING),
        ));
    }
    if values > limits::ITEMS {
        return Err(text.error(
            span,
            format!(
                "the file passes the limit of {} values, with any aliases expanded",
                limits::ITEMS
            ),
        ));
    }
    Ok(())
}
