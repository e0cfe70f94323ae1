//! Surety's own policy language. `docs/formats/scpl.md` is its reference.

mod calls;
mod claims;
mod condition;
mod expression;
mod lexer;
mod resolve;
mod statement;
mod syntax;

use std::path::Path;
use std::rc::Rc;

use surety_core::{Abi, Action};

use crate::builder::Builder;
use crate::suggest::quoted;
use crate::text::{Span, Text};
use crate::{Declared, Diagnostic, Options, Resolved, tables};
pub(crate) use claims::Statement;
pub(crate) use statement::FLAGS;

pub(crate) fn read(
    text: Text,
    path: Option<&Path>,
    options: &Options,
) -> Result<Resolved, Diagnostic> {
    options.refuse_name(&text, "an SCPL file")?;
    let text = Rc::new(text);
    let program = statement::parse_file(&text, path, syntax::Program::default())?;
    let options = &Options {
        literal: options.literal || program.is_literal,
        ..options.clone()
    };
    let Some((default, default_origin)) = program.default else {
        return Err(text.error(
            Span::at(0),
            "the policy has no default action; add a line such as `default kill_process`",
        ));
    };

    let mut builder = Builder::default();
    let abis = options.select_declared(&program.abis);
    let action = |rule: &syntax::Rule, abi| rule.action.as_ref().expect("it is no claim").on(abi);
    for &abi in &abis {
        builder.start_section(abi);
        for rule in &program.rules {
            resolve::add_rule(rule, (abi, action(rule, abi)), &mut builder)?;
        }
    }
    let spoken_of = [&abis[..], &program.abis].concat();
    let slip = |rule| resolve::slip(rule, action(rule, abis[0]), &spoken_of);
    builder.slips.extend(program.rules.iter().filter_map(slip));
    let declared = declared(options.host.abi, &program.abis, &program.rules);
    let default = default.shared_by(&abis, &default_origin)?;
    let foreign =
        (program.foreign.as_ref()).map(|(action, origin)| action.shared_by(&abis, origin));
    let (foreign, foreign_origin) = (foreign.transpose()?, program.foreign.map(|it| it.1));
    let (listener_path, listener_metadata) = program.listener.unzip();
    Ok(Resolved {
        flags: program.flags,
        listener_path,
        listener_metadata: listener_metadata.flatten(),
        says_literal: program.is_literal,
        foreign_origin,
        declared,
        ..builder.finish(
            options,
            default,
            default_origin,
            foreign.unwrap_or(Action::KillProcess),
        )?
    })
}

/// Without an `arch` line a policy covers whichever ABI is native, so `on` singles out a machine.
fn declared(host: Abi, listed: &[Abi], rules: &[syntax::Rule]) -> Declared {
    let is_singled_out =
        |abi: &Abi| listed.is_empty() && rules.iter().any(|rule| rule.abis.contains(abi));
    Declared {
        machines: Declared::by_machine(host, listed),
        natives: Abi::ALL.into_iter().filter(is_singled_out).collect(),
        ..Declared::default()
    }
}

/// An action as SCPL writes it, such as `errno(EPERM)`, for a call of `abi`.
pub fn format_action(abi: Abi, action: Action) -> String {
    match action {
        Action::Allow => "allow".to_owned(),
        Action::Log => "log".to_owned(),
        Action::Notify => "notify".to_owned(),
        Action::KillThread => "kill_thread".to_owned(),
        Action::KillProcess => "kill_process".to_owned(),
        Action::Trap(0) => "trap".to_owned(),
        Action::Trap(value) => format!("trap({value})"),
        Action::Trace(message) => format!("trace({message})"),
        Action::Errno(number) => match tables::errno_name(abi, number) {
            Some(name) => format!("errno({name})"),
            None => format!("errno({number})"),
        },
    }
}

/// Evaluates a constant expression such as `O_RDONLY|O_CLOEXEC`, `0x10` or `-1` for an ABI.
///
/// A negative value comes back in 64-bit two's complement, on 32-bit ABIs too.
pub fn parse_constant(abi: Abi, expression: &str) -> Result<u64, Diagnostic> {
    let text = Text::new("", expression.to_owned());
    let evaluate = || {
        let mut tokens = lexer::Tokens::new(&text)?;
        let constant = expression::Expressions::new(&mut tokens, &mut syntax::Program::default())
            .constant()?;
        tokens.take(lexer::Kind::End, "`|` or the end")?;
        match constant.on(abi, &text)? {
            value
                if value <= u64::MAX.into()
                    && (value >= i64::MIN.into() || constant.complemented) =>
            {
                Ok(value as u64)
            }
            _ => Err(Diagnostic::new(format!(
                "{} does not fit in 64 bits",
                quoted(expression)
            ))),
        }
    };
    // The expression is no file, so a line and column would only distract.
    evaluate().map_err(|error| Diagnostic::new(error.cause()))
}

/// Whether a statement can start with this word.
pub(crate) fn starts_statement(word: &str) -> bool {
    statement::ACTIONS.contains(&word) || statement::DIRECTIVES.contains(&word)
}
