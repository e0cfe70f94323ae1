//! JSON and YAML as one tree whose values know their place in the text.

mod embedded;
mod fields;
mod json;
mod yaml;

use std::rc::Rc;

pub(crate) use embedded::Embedded;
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

    /// Whether there is nothing in it but empty strings, lists and maps.
    pub fn is_empty(&self) -> bool {
        match &self.value {
            Value::Null => true,
            Value::Bare(text) | Value::Quoted(text) => text.is_empty(),
            Value::List(members) => members.is_empty(),
            Value::Map(entries) => entries.iter().all(|(_, value)| value.is_empty()),
        }
    }

    /// This map with these keys null, which counts as absent.
    pub fn without(&self, names: &[&str]) -> Node {
        (names.iter()).fold(self.clone(), |map, name| map.with(name, Value::Null))
    }

    /// This map with another value for a key, if it has that key.
    pub fn with(&self, name: &str, value: Value) -> Node {
        let Value::Map(entries) = &self.value else {
            return self.clone();
        };
        let replaced = entries.iter().cloned().map(|(key, mut node)| {
            if key.text().is_some_and(|key| key.eq_ignore_ascii_case(name)) {
                node.value = value.clone();
            }
            (key, node)
        });
        Node {
            span: self.span,
            value: Value::Map(replaced.collect()),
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
