//! Parses statements into a [`Program`].

use std::path::Path;
use std::rc::Rc;

use surety_core::{Abi, Action, InstallFlags};

use super::expression::{Expressions, is_constant_name};
use super::lexer::{self, Kind, Token, Tokens};
use super::syntax::{Definition, Program, Rule};
use crate::cursor::Cursor;
use crate::include::Includes;
use crate::per_abi::PerAbi;
use crate::suggest::{self, quoted};
use crate::text::{Span, Text};
use crate::{Diagnostic, Origin, parse_abi, tables};

pub(super) const ACTIONS: [&str; 8] = [
    "allow",
    "log",
    "errno",
    "trace",
    "trap",
    "notify",
    "kill_thread",
    "kill_process",
];
pub(super) const DIRECTIVES: [&str; 9] = [
    "default", "foreign", "arch", "include", "const", "set", "flags", "listener", "literal",
];

/// What a claim may have in place of an action.
const DENY: &str = "deny";

/// The flags that a policy can ask for. Installing chooses the others.
pub(crate) const FLAGS: [(&str, InstallFlags); 4] = [
    ("TSYNC", InstallFlags::TSYNC),
    ("LOG", InstallFlags::LOG),
    ("SPEC_ALLOW", InstallFlags::SPEC_ALLOW),
    ("WAIT_KILLABLE_RECV", InstallFlags::WAIT_KILLABLE_RECV),
];

pub(super) struct Parser<'a> {
    pub text: &'a Rc<Text>,
    directory: &'a Path,
    pub tokens: Tokens<'a>,
    pub program: &'a mut Program,
    includes: &'a mut Includes,
}

/// Adds the statements of a file at `path`, and of all that it includes, to an empty program.
pub(super) fn parse_file(
    text: &Rc<Text>,
    path: Option<&Path>,
    mut program: Program,
) -> Result<Program, Diagnostic> {
    let directory = path.and_then(Path::parent).unwrap_or(Path::new(""));
    parse(
        text,
        directory,
        &mut program,
        &mut Includes::new(text, path),
    )?;
    Ok(program)
}

/// Adds a file's statements to `program`. Its includes are relative to `directory`.
fn parse(
    text: &Rc<Text>,
    directory: &Path,
    program: &mut Program,
    includes: &mut Includes,
) -> Result<(), Diagnostic> {
    let mut parser = Parser {
        text,
        directory,
        tokens: Tokens::new(text)?,
        program,
        includes,
    };
    while parser.tokens.next.kind != Kind::End {
        parser.statement()?;
        if !parser.tokens.next.starts_line && parser.tokens.next.kind != Kind::End {
            return Err(parser.tokens.expected("the end of the line"));
        }
    }
    Ok(())
}

impl Parser<'_> {
    fn statement(&mut self) -> Result<(), Diagnostic> {
        let Token {
            text: keyword,
            span,
            ..
        } = self.tokens.next;
        if ACTIONS.contains(&keyword) || keyword == DENY && self.program.has_claims {
            return self.rule();
        }
        self.tokens
            .take(Kind::Word, "a rule or another statement")?;
        match keyword {
            "default" | "foreign" | "flags" | "listener" | "literal" if self.program.has_claims => {
                let cause =
                    format!("`{keyword}` belongs in a policy, and this file is read as claims");
                Err(self.text.error(span, cause))
            }
            DENY => {
                let cause = "`deny` is for claims; a policy says how, as in `errno(EPERM)`";
                Err(self.text.error(span, cause))
            }
            "default" | "foreign" => self.fallback(keyword, span),
            "flags" => self.flags(),
            "listener" => self.listener(span),
            "literal" => self.literal(span),
            "arch" => self.abis().map(|abis| self.program.abis.extend(abis)),
            "include" => self.include(),
            "const" => self.constant_definition(),
            "set" => self.set_definition(),
            _ if tables::known_call(keyword).is_some() => Err(self.text.error(
                span,
                format!("`{keyword}` needs an action before it, or a comma on the line above"),
            )),
            _ => Err(self.text.error(
                span,
                suggest::not_one_of("statement", keyword, {
                    let own = self.program.has_claims.then_some(DENY);
                    own.into_iter().chain(ACTIONS).chain(DIRECTIVES)
                }),
            )),
        }
    }

    /// The statement from `start` to here, on one line and without its comments.
    fn origin(&self, start: Span) -> Result<Origin, Diagnostic> {
        let (mut line, mut offset) = (String::new(), start.start);
        while offset < self.tokens.previous.end {
            let token = lexer::token(self.text, offset)?;
            if token.span.start > offset {
                line.push(' ');
            }
            line.push_str(token.text);
            offset = token.span.end;
        }
        Ok(self.text.origin(start, &line))
    }

    fn fallback(&mut self, keyword: &str, start: Span) -> Result<(), Diagnostic> {
        let given = (self.action()?, self.origin(start)?);
        let slot = if keyword == "default" {
            &mut self.program.default
        } else {
            &mut self.program.foreign
        };
        match slot.replace(given) {
            Some((_, first)) => Err(self.text.error(
                start,
                format!("`{keyword}` was already given at {}", first.location),
            )),
            None => Ok(()),
        }
    }

    fn flags(&mut self) -> Result<(), Diagnostic> {
        loop {
            let name = self.tokens.take(Kind::Word, "a flag, such as `LOG`")?;
            let short = name.text.trim_start_matches("SECCOMP_FILTER_FLAG_");
            let Some(&(_, flag)) = FLAGS.iter().find(|it| it.0 == short) else {
                let cause = suggest::not_one_of("flag", short, FLAGS.map(|it| it.0));
                return Err(self.text.error(name.span, cause));
            };
            self.program.flags = self.program.flags | flag;
            if !self.tokens.eat(",")? {
                return Ok(());
            }
        }
    }

    fn listener(&mut self, start: Span) -> Result<(), Diagnostic> {
        let path = self.string("a socket's path in double quotes")?;
        let has_metadata = self.tokens.next.kind == Kind::String;
        let metadata = has_metadata.then(|| self.string("metadata")).transpose()?;
        match self.program.listener.replace((path, metadata)) {
            Some(_) => Err(self.text.error(start, "`listener` was already given")),
            None => Ok(()),
        }
    }

    fn literal(&mut self, start: Span) -> Result<(), Diagnostic> {
        if self.includes.is_inside() {
            let cause = "`literal` would weaken the policy that includes this file; put it there";
            return Err(self.text.error(start, cause));
        }
        self.program.is_literal = true;
        Ok(())
    }

    /// A string, with JSON's escapes.
    fn string(&mut self, wanted: &str) -> Result<String, Diagnostic> {
        let Token { text, span, .. } = self.tokens.take(Kind::String, wanted)?;
        if !text.contains('\\') {
            return Ok(text.trim_matches('"').into());
        }
        let cause = "a backslash starts one of JSON's escapes, such as `\\\"` or `\\\\`";
        serde_json::from_str(text).map_err(|_| self.text.error(span, cause))
    }

    fn include(&mut self) -> Result<(), Diagnostic> {
        let span = self.tokens.next.span;
        let path = (self.directory).join(self.string("a file name in double quotes")?);
        if let Some(text) = self
            .includes
            .enter_once(&path)
            .map_err(|failure| failure.at(self.text, span))?
        {
            parse(
                &Rc::new(text),
                path.parent().unwrap_or(self.directory),
                self.program,
                self.includes,
            )?;
            self.includes.leave();
        }
        Ok(())
    }

    fn constant_definition(&mut self) -> Result<(), Diagnostic> {
        let name = self.tokens.take(Kind::Word, "the constant's name")?;
        if !is_constant_name(name.text) {
            return Err(self.text.error(
                name.span,
                "a constant's name starts with a capital letter and has no dot",
            ));
        }
        self.tokens.expect("=")?;
        let is_set = self.tokens.next.text == "{";
        let mut expressions = Expressions::new(&mut self.tokens, self.program);
        let definition = match is_set {
            true => Definition::Values(expressions.braced_members()?),
            false => Definition::Value(expressions.constant()?),
        };
        self.define(name, definition)
    }

    fn set_definition(&mut self) -> Result<(), Diagnostic> {
        let name = self
            .tokens
            .take(Kind::Set, "the set's name, such as `@files`")?;
        self.tokens.expect("=")?;
        let calls = self.calls()?;
        self.define(name, Definition::Calls(calls))
    }

    fn define(&mut self, name: Token, definition: Definition) -> Result<(), Diagnostic> {
        let location = self.text.locate(name.span.start);
        match self
            .program
            .definitions
            .insert(name.text.to_owned(), (definition, location))
        {
            Some((_, first)) => Err(self.text.error(
                name.span,
                format!("{} was already defined at {first}", quoted(name.text)),
            )),
            None => Ok(()),
        }
    }

    fn rule(&mut self) -> Result<(), Diagnostic> {
        let start = self.tokens.next.span;
        let action = (!self.tokens.eat(DENY)?)
            .then(|| self.action())
            .transpose()?;
        let calls = self.calls()?;
        let abis = if self.tokens.eat("on")? {
            self.abis()?
        } else {
            Vec::new()
        };
        let (mut test, mut parameters) = (None, Vec::new());
        if self.tokens.eat("if")? {
            let mut expressions = Expressions::new(&mut self.tokens, self.program);
            test = Some(expressions.condition()?);
            parameters = expressions.names;
        } else if !self.tokens.next.starts_line && self.tokens.next.kind != Kind::End {
            return Err(self.tokens.expected("`,`, `if` or the end of the line"));
        }
        let (span, origin) = (start.to(self.tokens.previous), self.origin(start)?);
        self.program.rules.push(Rule {
            action,
            calls,
            abis,
            test,
            parameters,
            text: self.text.clone(),
            span,
            origin,
        });
        Ok(())
    }

    fn action(&mut self) -> Result<PerAbi<Action>, Diagnostic> {
        let name = self.tokens.take(Kind::Word, "an action")?;
        Ok(match name.text {
            "allow" => PerAbi::Same(Action::Allow),
            "log" => PerAbi::Same(Action::Log),
            "notify" => PerAbi::Same(Action::Notify),
            "kill_thread" => PerAbi::Same(Action::KillThread),
            "kill_process" => PerAbi::Same(Action::KillProcess),
            "errno" => (self.action_value("errno", tables::MAX_ERRNO)?).map(Action::Errno),
            "trace" => self.action_value("trace", u16::MAX)?.map(Action::Trace),
            "trap" if self.tokens.next.text == "(" => {
                self.action_value("trap", u16::MAX)?.map(Action::Trap)
            }
            "trap" => PerAbi::Same(Action::Trap(0)),
            other => {
                return Err(self
                    .text
                    .error(name.span, suggest::not_one_of("action", other, ACTIONS)));
            }
        })
    }

    fn action_value(&mut self, action: &str, highest: u16) -> Result<PerAbi<u16>, Diagnostic> {
        if !self.tokens.eat("(")? {
            return Err(self
                .tokens
                .expected(&format!("a value in brackets after `{action}`")));
        }
        let constant = Expressions::new(&mut self.tokens, self.program).constant()?;
        self.tokens.expect(")")?;
        let fits =
            |value: &Option<i128>| value.is_some_and(|it| (0..=highest.into()).contains(&it));
        if !constant.values.values().iter().all(fits) {
            let cause = format!("`{action}` takes a value from 0 to {highest} on every ABI");
            return Err(self.text.error(constant.span, cause));
        }
        Ok(constant
            .values
            .map(|value| value.unwrap_or_default() as u16))
    }

    fn abis(&mut self) -> Result<Vec<Abi>, Diagnostic> {
        let mut abis = Vec::new();
        loop {
            let name = self.tokens.take(Kind::Word, "an ABI")?;
            abis.push(
                parse_abi(name.text).map_err(|error| self.text.error(name.span, error.cause()))?,
            );
            if !self.tokens.eat(",")? {
                return Ok(abis);
            }
        }
    }
}
