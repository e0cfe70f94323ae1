//! Reads a file of claims, each of whose rules stands by itself.

use std::rc::Rc;

use surety_core::diff::{Claim, Demand};
use surety_core::elaborate::Cause;
use surety_core::{Abi, Action};

use super::resolve::add_rule;
use super::statement::parse_file;
use super::syntax::{Program, Rule};
use crate::builder::Builder;
use crate::{Diagnostic, Options, Origin, Source};

/// A claim, before it is specialised to some ABIs.
pub(crate) struct Statement {
    rule: Rule,
    /// The ABIs of the file's `arch` lines; empty for all.
    only_on: Vec<Abi>,
}

impl Statement {
    pub fn all_in(source: &Source) -> Result<Vec<Statement>, Diagnostic> {
        let text = Rc::new(source.decode()?);
        let program = parse_file(&text, source.path.as_deref(), Program::of_claims())?;
        let statement = |rule| Statement {
            rule,
            only_on: program.abis.clone(),
        };
        Ok(program.rules.into_iter().map(statement).collect())
    }

    pub fn origin(&self) -> &Origin {
        &self.rule.origin
    }

    /// Whether it says `deny`, and not an action.
    pub fn is_denial(&self) -> bool {
        self.rule.action.is_none()
    }

    /// What it claims on these ABIs of one machine, with any warnings.
    ///
    /// Its scope is read as a policy of that one rule, so a denial also covers the calls that differ
    /// only in bits that the kernel ignores, and those that a multiplexer hides.
    pub fn on(
        &self,
        abis: &[Abi],
        options: &Options,
    ) -> Result<(Claim, Vec<Diagnostic>), Diagnostic> {
        let action = self.rule.action.as_ref().map(|it| it.on(abis[0]));
        let (covered, rest) = match action.is_some_and(Action::runs) {
            true => (Action::Allow, Action::KillProcess),
            false => (Action::KillProcess, Action::Allow),
        };
        let mut builder = Builder::default();
        for &abi in abis {
            builder.start_section(abi);
            if self.only_on.is_empty() || self.only_on.contains(&abi) {
                add_rule(&self.rule, (abi, covered), &mut builder)?;
            }
        }
        let options = Options::for_host(options.host.clone());
        let resolved = builder.finish(&options, rest, self.rule.origin.clone(), rest)?;
        let mut scope = resolved.policy;
        // A hidden call gets the strictest action of the direct one, which need not be this one.
        let rules = scope.sections.iter_mut().flat_map(|it| &mut it.rules);
        for (rule, cause) in rules.zip(resolved.causes.iter().flatten()) {
            if action.is_some() && *cause == Cause::Hidden {
                rule.action = rest;
            }
        }
        let demand = action.map_or(Demand::Denied, Demand::Exactly);
        Ok((Claim { scope, demand }, resolved.warnings))
    }
}
