//! Minijail's policies, as libminijail and `compile_seccomp_policy.py` read them.
//! `docs/minijail.md` gives their meaning, and where those two differ.

mod constants;
mod lexer;
mod resolve;
mod statement;
mod syntax;

use std::collections::HashMap;
use std::path::Path;
use std::rc::Rc;

use surety_core::{Abi, Action};

use crate::builder::Builder;
use crate::source::{Span, Text};
use crate::{
    Diagnostic, Lookup, Options, Resolved, Source, format, format_action, one_abi, tables,
};
use constants::Constants;
use lexer::Tokens;
use resolve::Resolver;

/// What `kill` means, and what a call without a rule gets.
const KILL: Action = Action::KillThread;
/// What takes its place in a denylist.
const EPERM: Action = Action::Errno(1);

/// What Minijail calls an ABI.
pub(crate) fn abi_name(abi: Abi) -> &'static str {
    match abi {
        Abi::Aarch64 => "arm64",
        _ => abi.name(),
    }
}

/// Linux's name for a call. Minijail writes arm's private ones as `ARM_set_tls`.
pub(crate) fn linux_name(name: &str) -> &str {
    name.strip_prefix("ARM_").unwrap_or(name)
}

/// Whether the first statement is one of Minijail's. In a `.policy` file its call may be misspelt,
/// and comments alone count too: ChromeOS has such placeholders.
pub(crate) fn recognises(source: &Source) -> bool {
    let text = Text::new("", String::from_utf8_lossy(source.content()).into_owned());
    let mut tokens = Tokens::new(&text);
    let is_named_so = format::extension(&source.name) == "policy";
    let mut starts_well = || -> Result<bool, Diagnostic> {
        if !tokens.start_statement()? {
            return Ok(is_named_so && text.content.contains('#'));
        }
        if statement::DIRECTIVES.contains(&tokens.next.text) {
            return Ok(true);
        }
        tokens.eat("{")?;
        let name = tokens.word("")?.text;
        let may_be_call =
            tables::is_linux_call(linux_name(name)) || is_named_so && !is_key_of_profile(name);
        Ok(may_be_call && matches!(tokens.next.text, ":" | "," | "[" | "}"))
    };
    starts_well().unwrap_or(false)
}

/// No call's name has a capital letter, or is one of these keys of an OCI profile.
fn is_key_of_profile(name: &str) -> bool {
    let keys = [
        "architectures",
        "comment",
        "flags",
        "kind",
        "linux",
        "metadata",
        "spec",
        "syscalls",
    ];
    name.contains(char::is_uppercase) || keys.contains(&name)
}

pub(crate) fn read(
    text: Text,
    path: Option<&Path>,
    options: &Options,
    lookup: &Lookup,
) -> Result<Resolved, Diagnostic> {
    options.refuse_name(&text, "a Minijail file")?;
    let text = Rc::new(text);
    let refuse = |cause: String| text.error(Span::at(0), cause);
    let program = statement::parse(&text, path, &lookup.include_folders)?;
    let (default, default_origin, foreign) = match (&program.denylist, &program.default) {
        (Some(origin), None) => (Action::Allow, origin.clone(), EPERM),
        (None, Some((action, origin))) => (*action, origin.clone(), KILL),
        (None, None) => {
            let implied = text.origin(Span::at(0), "@default kill (implied)");
            (KILL, implied, KILL)
        }
        (Some(_), Some((_, origin))) => {
            return Err(refuse(format!(
                "a `@denylist` allows by default, which contradicts the `@default` at {}",
                origin.location
            )));
        }
    };

    let mut builder = Builder::default();
    if program.statements.is_empty() {
        builder.warn(&text, Span::at(0), || {
            let action = format_action(default);
            format!("the policy has no rule, so every call gets {action}")
        });
    }
    let (abis, constants) = choose_abis(&text, path, options, lookup, &mut builder)?;
    for &abi in &abis {
        builder.start_section(abi);
        let mut resolver = Resolver {
            program: &program,
            abi,
            abis: &abis,
            constants: constants.as_ref().filter(|constants| constants.abi == abi),
            builder: &mut builder,
            settled: HashMap::new(),
        };
        for statement in &program.statements {
            resolver.add(statement)?;
        }
    }
    Ok(Resolved {
        frequencies: program.frequencies,
        ..builder.finish(options, default, default_origin, foreign)?
    })
}

/// The ABIs to cover, and the `constants.json` if there is one. As for Minijail's compiler, that
/// file says which ABI the policy is for.
fn choose_abis(
    text: &Text,
    path: Option<&Path>,
    options: &Options,
    lookup: &Lookup,
    builder: &mut Builder,
) -> Result<(Vec<Abi>, Option<Constants>), Diagnostic> {
    let beside = path.map(|path| path.with_file_name("constants.json"));
    let Some(file) = (lookup.constants.clone()).or(beside.filter(|file| file.is_file())) else {
        return Ok((one_abi::select(text, options, builder), None));
    };
    let constants = Constants::load(&file)?;
    let abis = match options.abis[..] {
        [] => vec![constants.abi],
        _ => options.select_abis(&[]),
    };
    if !abis.contains(&constants.abi) {
        builder.warn(text, Span::at(0), || {
            format!(
                "ignoring {}, which is for {}, an ABI that --arch leaves out",
                file.display(),
                constants.abi
            )
        });
    }
    Ok((abis, Some(constants)))
}
