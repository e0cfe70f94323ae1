//! Hands a profile's entries to the core, for one ABI.

use surety_core::{Abi, Action, Rule};

use super::entry::Entry;
use crate::builder::Builder;
use crate::elaborate::newer;
use crate::source::{Span, Text};
use crate::{Diagnostic, Options, Origin, multiplex, tables};

pub(super) fn add_section(
    text: &Text,
    abi: Abi,
    applicable: &[&(Origin, Entry)],
    (default, default_origin): (Action, &Origin),
    options: &Options,
    builder: &mut Builder,
) -> Result<(), Diagnostic> {
    builder.start_section(abi);
    add_rules(text, abi, applicable, default, builder)?;
    if options.enosys_newer {
        // Entries that repeat the default make no rule, but still show that a call was known.
        let highest = applicable
            .iter()
            .flat_map(|(_, entry)| numbers(abi, entry))
            .max();
        if let Some((rule, origin)) = newer::rule(abi, highest, default, default_origin) {
            builder
                .push(rule, &origin)
                .map_err(|cause| text.error(Span::at(0), cause))?;
        }
    }
    Ok(())
}

fn numbers(abi: Abi, entry: &Entry) -> impl Iterator<Item = u32> {
    entry
        .names
        .iter()
        .filter_map(move |name| tables::call_by_name(abi, name))
        .map(|call| call.number)
}

/// Orders the rules so that taking the first match agrees with libseccomp, where an unconditional
/// rule beats a conditional one. Extending a rule to a multiplexer makes it conditional.
fn add_rules(
    text: &Text,
    abi: Abi,
    entries: &[&(Origin, Entry)],
    default: Action,
    builder: &mut Builder,
) -> Result<(), Diagnostic> {
    let direct = |entry: &Entry| {
        let calls = numbers(abi, entry).map(|number| number..=number).collect();
        vec![Rule {
            calls,
            condition: entry.condition(abi),
            action: entry.action,
        }]
    };
    let extended =
        |entry: &Entry| multiplex::extend(abi, &entry.names, entry.action, entry.is_conditional());
    let both = |entry: &Entry| [direct(entry), extended(entry)].concat();
    let mut pass = |conditional: bool, rules: &dyn Fn(&Entry) -> Vec<Rule>| {
        for (origin, entry) in entries {
            if entry.action != default && entry.is_conditional() == conditional {
                for rule in rules(entry) {
                    builder
                        .push(rule, origin)
                        .map_err(|cause| text.error(entry.span, cause))?;
                }
            }
        }
        Ok(())
    };
    pass(false, &direct)?;
    pass(false, &extended)?;
    pass(true, &both)
}
