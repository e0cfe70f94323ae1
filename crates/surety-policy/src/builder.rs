//! Collects any reader's rules and warnings, within the limits.

use std::collections::HashSet;
use std::sync::Arc;

use surety_core::{Abi, Action, Condition, Policy, Rule, Section};

use crate::elaborate::{newer, widths};
use crate::source::{Span, Text};
use crate::{Declared, Diagnostic, Frequencies, InstallFlags, Options, Origin, Resolved, limits};

#[derive(Default)]
pub(crate) struct Builder {
    sections: Vec<Section>,
    origins: Vec<Vec<Origin>>,
    call_ranges: usize,
    comparisons: usize,
    warnings: Vec<Diagnostic>,
    warned: HashSet<(Arc<str>, Span)>,
}

pub(crate) fn comparisons(condition: &Condition) -> usize {
    match condition {
        Condition::Compare { .. } => 1,
        Condition::Not(inner) => comparisons(inner),
        Condition::All(members) | Condition::Any(members) => members.iter().map(comparisons).sum(),
    }
}

/// Wraps `members` in `Condition::All` or `Condition::Any`, unless there is just one.
pub(crate) fn join<T>(mut members: Vec<T>, wrap: fn(Vec<T>) -> T) -> T {
    if members.len() == 1 {
        members.remove(0)
    } else {
        wrap(members)
    }
}

impl Builder {
    pub fn start_section(&mut self, abi: Abi) {
        self.sections.push(Section {
            abi,
            rules: Vec::new(),
        });
        self.origins.push(Vec::new());
    }

    /// Appends a rule to the latest section, unless it names no call. Fails with the limit passed.
    pub fn push(&mut self, rule: Rule, origin: &Origin) -> Result<(), String> {
        if rule.calls.is_empty() {
            return Ok(());
        }
        self.call_ranges += rule.calls.len();
        self.comparisons += comparisons(&rule.condition);
        for (count, limit, what) in [
            (self.call_ranges, limits::CALL_RANGES, "named calls"),
            (self.comparisons, limits::COMPARISONS, "comparisons"),
        ] {
            if count > limit {
                return Err(format!(
                    "the policy passes the limit of {limit} {what}, summed over its ABIs"
                ));
            }
        }
        let latest = self.sections.len() - 1;
        self.sections[latest].rules.push(rule);
        self.origins[latest].push(origin.clone());
        Ok(())
    }

    /// Warns once for each place. The cause is lazy because finding a suggestion is slow.
    pub fn warn(&mut self, text: &Text, span: Span, cause: impl FnOnce() -> String) {
        if self.warned.insert((text.name.clone(), span)) && self.warnings.len() < limits::WARNINGS {
            self.warnings.push(text.error(span, cause()).into_warning());
        }
    }

    /// The policy that these rules give under `options`.
    pub fn finish(
        mut self,
        options: &Options,
        default: Action,
        default_origin: Origin,
        foreign: Action,
    ) -> Result<Resolved, Diagnostic> {
        for (section, origins) in self.sections.iter_mut().zip(&mut self.origins) {
            let calls = section.rules.iter().flat_map(|rule| &rule.calls);
            let highest = calls
                .map(|calls| *calls.end())
                .max()
                .filter(|_| options.enosys_newer);
            if let Some((rule, origin)) =
                newer::rule(section.abi, highest, default, &default_origin)
            {
                section.rules.push(rule);
                origins.push(origin);
            }
        }
        let resolved = self.finish_as_written(default, default_origin, foreign);
        match options.kernel_widths {
            true => widths::with_kernel_widths(resolved),
            false => Ok(resolved),
        }
    }

    pub fn finish_as_written(
        mut self,
        default: Action,
        default_origin: Origin,
        foreign: Action,
    ) -> Resolved {
        let left_out = self.warned.len() - self.warnings.len();
        if left_out > 0 {
            self.warnings.push(
                Diagnostic::new(format!("{left_out} more warnings are not shown")).into_warning(),
            );
        }
        Resolved {
            policy: Policy {
                sections: self.sections,
                default,
                foreign,
            },
            origins: self.origins,
            default_origin,
            foreign_origin: None,
            flags: InstallFlags::default(),
            listener_path: None,
            warnings: self.warnings,
            frequencies: Frequencies::default(),
            declared: Declared::default(),
            unfiltered_commands: Vec::new(),
        }
    }
}
