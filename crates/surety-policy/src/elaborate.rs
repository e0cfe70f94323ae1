//! Has the core turn a reader's rules into those that are enforced.

use std::collections::{BTreeMap, HashSet};

use surety_core::elaborate::{self, Answer, Cause, Layer, Misfit, Reading, Rules, Setting};
use surety_core::{Abi, Action, Condition, InstallFlags, InvalidPolicy, Policy, Section};

use crate::{Declared, Diagnostic, Frequencies, Options, Origin, Resolved, multiplex, tables};

/// When calls above the highest named get `ENOSYS`.
#[derive(Clone, Copy, Default)]
pub(crate) enum Newer {
    #[default]
    IfAsked,
    UnlessLiteral,
    /// The format's own tool has an answer for them.
    Never,
}

/// A policy as a reader gives it.
pub(crate) struct Draft {
    /// For each ABI its filters, the newest first.
    pub stacks: Vec<(Abi, Vec<Layer>)>,
    /// The statements that answers count.
    pub origins: Vec<Origin>,
    pub default: Answer,
    pub foreign: Action,
    pub newer: Newer,
}

/// The calls of which some rule tests the arguments.
fn tested_calls(abi: Abi, stack: &[Layer]) -> BTreeMap<u32, &'static tables::Call> {
    let mut ranges = HashSet::new();
    for layer in stack {
        match &layer.rules {
            Rules::Ordered(all) => ranges.extend(
                all.iter()
                    .filter(|it| it.condition != Condition::ALWAYS)
                    .flat_map(|it| &it.calls),
            ),
            Rules::Profile(all) => ranges.extend(
                all.iter()
                    .filter(|it| !it.condition.is_empty())
                    .flat_map(|it| &it.calls),
            ),
        }
    }
    let known = tables::calls(abi);
    let calls = ranges.into_iter().flat_map(|range| {
        let later = &known[known.partition_point(|call| call.number < *range.start())..];
        later.iter().take_while(|call| range.contains(&call.number))
    });
    calls.map(|call| (call.number, call)).collect()
}

impl Draft {
    fn setting(&self, abi: Abi, stack: &[Layer], options: &Options) -> Setting {
        let calls = tested_calls(abi, stack).into_values();
        Setting {
            abi,
            prototypes: calls.map(|call| tables::prototype(abi, call)).collect(),
            routes: multiplex::routes(abi),
            reading: match options {
                Options {
                    kernel_widths: true,
                    ..
                } => Reading::Kernel,
                Options { literal: true, .. } => Reading::Written,
                _ => Reading::Stricter,
            },
            literal: options.literal,
            newer: match self.newer {
                Newer::IfAsked => options.enosys_newer,
                Newer::UnlessLiteral => options.enosys_newer || !options.literal,
                Newer::Never => false,
            },
        }
    }

    /// The policy to enforce. `warn` is given each statement that may surprise, and why.
    pub fn elaborate(
        &self,
        options: &Options,
        mut warn: impl FnMut(&Origin, &dyn Fn() -> String),
    ) -> Result<Resolved, Diagnostic> {
        let file = &self.origins[self.default.origin].location.file;
        let refuse = |error: InvalidPolicy| Diagnostic::new(format!("{file}: {error}"));
        let (mut sections, mut origins, mut causes, mut default) =
            (Vec::new(), Vec::new(), Vec::new(), self.default);
        for &(abi, ref stack) in &self.stacks {
            let found =
                elaborate::elaborate(&self.setting(abi, stack, options), stack).map_err(refuse)?;
            for pair in found.doubts {
                let [earlier, later] =
                    [pair[0].min(pair[1]), pair[0].max(pair[1])].map(|it| &self.origins[it]);
                warn(later, &|| {
                    format!(
                        "this entry overlaps that on line {}, and libseccomp gives them no definite order; where both match, the stricter action wins",
                        earlier.location.line
                    )
                });
            }
            for misfit in found.misfits {
                warn(&self.origins[misfit.origin], &|| describe(abi, misfit));
            }
            let rules = found.rules.iter();
            origins.push(Vec::from_iter(rules.clone().map(
                |(rule, origin, cause)| match cause {
                    Cause::Newer => {
                        newer_origin(&self.origins[*origin], *rule.calls[0].start() - 1)
                    }
                    _ => self.origins[*origin].clone(),
                },
            )));
            causes.push(rules.map(|it| it.2).collect());
            sections.push(Section {
                abi,
                rules: found.rules.into_iter().map(|it| it.0).collect(),
            });
            default = found.default;
        }
        let policy = Policy {
            sections,
            default: default.action,
            foreign: self.foreign,
        };
        policy.validate().map_err(refuse)?;
        Ok(Resolved {
            host: options.host.abi,
            policy,
            origins,
            causes,
            default_origin: self.origins[default.origin].clone(),
            foreign_origin: None,
            flags: InstallFlags::default(),
            listener_path: None,
            listener_metadata: None,
            says_literal: false,
            slips: Vec::new(),
            warnings: Vec::new(),
            frequencies: Frequencies::default(),
            declared: Declared::default(),
            unfiltered_commands: Vec::new(),
        })
    }
}

fn newer_origin(default: &Origin, highest: u32) -> Origin {
    let text = format!(
        "errno(ENOSYS) for calls above {}, as under runc",
        highest & !tables::X32_BIT
    );
    Origin {
        location: default.location.clone(),
        text: text.into(),
    }
}

fn describe(abi: Abi, misfit: Misfit) -> String {
    let call = tables::call_by_number(abi, misfit.number).expect("it has a prototype");
    let parameter = &call.parameters[misfit.index];
    format!(
        "{:#x} does not fit `{}`, of which the kernel reads {} bits",
        misfit.constant,
        parameter.name,
        parameter.mask().count_ones()
    )
}
