//! A parsed SCPL policy, before it is specialised to an ABI.

use std::collections::HashMap;
use std::rc::Rc;

use surety_core::{Abi, Action, InstallFlags, Relation};

use crate::per_abi::PerAbi;
use crate::text::{Span, Text};
use crate::{Diagnostic, Origin, limits};

/// A constant expression, already evaluated for every ABI that has its names.
#[derive(Clone, Debug)]
pub(super) struct Constant {
    pub values: PerAbi<Option<i128>>,
    /// Whether `~` went into it. The complement of whatever fits an argument must fit it too.
    pub complemented: bool,
    pub span: Span,
}

impl Constant {
    pub fn on(&self, abi: Abi, text: &Text) -> Result<i128, Diagnostic> {
        self.values.on(abi).ok_or_else(|| {
            let name = crate::suggest::quoted(text.slice(self.span));
            text.error(self.span, format!("{name} has no value on {abi}"))
        })
    }
}

/// A register or a parameter, perhaps masked.
#[derive(Clone, Debug)]
pub(super) struct Argument {
    /// Covers the name alone.
    pub name: Span,
    pub mask: Option<Box<Constant>>,
}

/// One value, or a range with both ends included.
#[derive(Clone, Debug)]
pub(super) struct Member {
    pub low: Constant,
    pub high: Option<Box<Constant>>,
}

#[derive(Debug)]
pub(super) enum Test {
    Constant(Argument, Relation, Box<Constant>),
    Arguments(Argument, Relation, Argument),
    In(Argument, Vec<Member>),
    Not(Box<Test>),
    All(Vec<Test>),
    Any(Vec<Test>),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Calls {
    Named(&'static str),
    /// Both ends are included. Neither has x32's bit, unless the range ends at `HIGHEST`.
    Numbered(u32, u32),
}

impl Calls {
    /// Where an open range ends. Call −1 always gets the default.
    pub const HIGHEST: u32 = u32::MAX - 1;
}

#[derive(Debug)]
pub(super) struct Rule {
    /// `None` for a claim that says `deny`.
    pub action: Option<PerAbi<Action>>,
    pub calls: Vec<Calls>,
    /// The ABIs after `on`; empty for all.
    pub abis: Vec<Abi>,
    pub test: Option<Test>,
    /// The first use of each distinct parameter name in `test`.
    pub parameters: Vec<Span>,
    pub text: Rc<Text>,
    pub span: Span,
    pub origin: Origin,
}

#[derive(Debug)]
pub(super) enum Definition {
    Value(Constant),
    Values(Vec<Member>),
    Calls(Vec<Calls>),
}

/// Everything that a file and its includes have said so far.
#[derive(Default)]
pub(super) struct Program {
    /// Whether its rules are claims, which may say `deny` and have no fallbacks.
    pub has_claims: bool,
    pub rules: Vec<Rule>,
    pub abis: Vec<Abi>,
    pub default: Option<(PerAbi<Action>, Origin)>,
    pub foreign: Option<(PerAbi<Action>, Origin)>,
    pub flags: InstallFlags,
    /// The agent's socket, and what it is told.
    pub listener: Option<(String, Option<String>)>,
    pub is_literal: bool,
    /// Constants start with a capital and sets with `@`, so one map holds both.
    pub definitions: HashMap<String, (Definition, crate::Location)>,
    items: usize,
}

impl Program {
    pub fn of_claims() -> Self {
        Program {
            has_claims: true,
            ..Program::default()
        }
    }

    /// Counts items before they are stored, since a short name can stand for many.
    pub fn spend(&mut self, items: usize, text: &Text, span: Span) -> Result<(), Diagnostic> {
        self.items += items;
        if self.items > limits::ITEMS {
            let cause = format!(
                "the policy passes the limit of {} calls and values, with sets expanded",
                limits::ITEMS
            );
            return Err(text.error(span, cause));
        }
        Ok(())
    }

    pub fn definition(&self, name: &str) -> Option<&Definition> {
        self.definitions.get(name).map(|(definition, _)| definition)
    }

    pub fn defined_names(&self) -> impl Iterator<Item = &str> {
        self.definitions.keys().map(String::as_str)
    }
}
