//! Collects any reader's rules and warnings, within the limits.

use std::collections::HashSet;
use std::sync::Arc;

use surety_core::elaborate::{Answer, Clause, Layer, Route, Rules, Test};
use surety_core::{Abi, Action, Condition, Rule};

use crate::elaborate::{Draft, Newer};
use crate::slips::{self, Slip};
use crate::text::{Span, Text};
use crate::{Diagnostic, Options, Origin, Resolved, limits, multiplex, tables};

/// One ABI's filters.
struct Stack {
    abi: Abi,
    /// The newest one's rules. Its default is the policy's.
    newest: Rules,
    older: Vec<Layer>,
}

#[derive(Default)]
pub(crate) struct Builder {
    pub newer: Newer,
    stacks: Vec<Stack>,
    origins: Vec<Origin>,
    call_ranges: usize,
    comparisons: usize,
    warnings: Vec<Diagnostic>,
    warned: HashSet<(Arc<str>, Span)>,
    pub slips: Vec<Slip>,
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
    /// Starts an ABI's rules, of which the first to match decides.
    pub fn start_section(&mut self, abi: Abi) {
        self.start(abi, Rules::Ordered(Vec::new()));
    }

    /// Starts an ABI's rules with these.
    pub fn start(&mut self, abi: Abi, newest: Rules) {
        self.stacks.push(Stack {
            abi,
            newest,
            older: Vec::new(),
        });
    }

    fn latest(&mut self) -> &mut Stack {
        self.stacks.last_mut().expect("a section has started")
    }

    /// Adds a filter that is installed before those that the latest section has.
    pub fn push_older(&mut self, rules: Rules, default: Action, origin: &Origin) {
        let default = self.answer(default, origin);
        self.latest().older.push(Layer { rules, default });
    }

    /// Appends a rule to the latest section, unless it names no call. Fails with the limit passed.
    pub fn push(&mut self, rule: Rule, origin: &Origin) -> Result<(), String> {
        self.push_routed(rule, Vec::new(), origin)
    }

    /// Likewise, for a rule that speaks of these routes to its calls too.
    pub fn push_routed(
        &mut self,
        rule: Rule,
        routes: Vec<Route>,
        origin: &Origin,
    ) -> Result<(), String> {
        if rule.calls.is_empty() && routes.is_empty() {
            return Ok(());
        }
        let clause = Clause {
            routes,
            ..self.clause(rule, origin)?
        };
        match &mut self.latest().newest {
            Rules::Ordered(clauses) => clauses.push(clause),
            Rules::Profile(_) => unreachable!("a profile has entries"),
        }
        Ok(())
    }

    /// A rule, counted against the limits.
    pub fn clause(&mut self, rule: Rule, origin: &Origin) -> Result<Clause<Condition>, String> {
        self.spend(rule.calls.len(), comparisons(&rule.condition))?;
        Ok(Clause {
            calls: rule.calls,
            routes: Vec::new(),
            condition: rule.condition,
            answer: self.answer(rule.action, origin),
        })
    }

    /// A rule as libseccomp takes it, counted against the limits.
    pub fn entry(
        &mut self,
        abi: Abi,
        names: &[&str],
        tests: Vec<Test>,
        (action, origin): (Action, &Origin),
    ) -> Result<Clause<Vec<Test>>, String> {
        let calls = names
            .iter()
            .filter_map(|name| tables::call_by_name(abi, name));
        let calls = Vec::from_iter(calls.map(|call| call.number..=call.number));
        self.spend(calls.len(), tests.len())?;
        Ok(Clause {
            calls,
            routes: multiplex::routes_to(abi, |name| names.contains(&name)),
            condition: tests,
            answer: self.answer(action, origin),
        })
    }

    fn answer(&mut self, action: Action, origin: &Origin) -> Answer {
        if self.origins.last() != Some(origin) {
            self.origins.push(origin.clone());
        }
        Answer {
            action,
            origin: self.origins.len() - 1,
        }
    }

    fn spend(&mut self, call_ranges: usize, comparisons: usize) -> Result<(), String> {
        self.call_ranges += call_ranges;
        self.comparisons += comparisons;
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
        Ok(())
    }

    /// Takes note of a call that the author names, in case it is denied on an ABI that lacks it.
    pub fn mention(&mut self, abi: Abi, name: &str, action: Action, origin: &Origin) {
        if slips::is_denial(abi, action)
            && !multiplex::can_call(abi, name)
            && let Some(call) = tables::known_call(name)
        {
            let (kind, origin) = (slips::Kind::Absent(None), origin.clone());
            self.slips.push(Slip {
                kind,
                abi,
                call,
                origin,
            });
        }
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
        let default = self.answer(default, &default_origin);
        let layers = |Stack {
                          abi,
                          newest,
                          mut older,
                      }| {
            older.insert(
                0,
                Layer {
                    rules: newest,
                    default,
                },
            );
            (abi, older)
        };
        let draft = Draft {
            stacks: self.stacks.into_iter().map(layers).collect(),
            origins: self.origins,
            default,
            foreign,
            newer: self.newer,
        };
        let (mut warnings, mut surprising) = (self.warnings, HashSet::new());
        let mut warn = |Origin { location, .. }: &Origin, cause: &dyn Fn() -> String| {
            if surprising.insert(location.clone()) && warnings.len() < limits::WARNINGS {
                warnings.push(Diagnostic::new(format!("{location}: {}", cause())).into_warning());
            }
        };
        let resolved = draft.elaborate(options, &mut warn)?;
        // The same call may be denied thousands of times, under different conditions.
        let mut seen = HashSet::new();
        let slips = self.slips.into_iter();
        let slips = slips
            .filter(|it| it.kind != slips::Kind::Absent(None) || seen.insert((it.abi, it.call)));
        let mut slips = Vec::from_iter(slips.filter_map(|it| it.confirmed(&resolved.policy)));
        // Naming the call that does the work says more than that a denial is empty.
        let mut mentioned = HashSet::new();
        slips.retain(|it| {
            mentioned.insert((it.call, it.origin.location.line)) || it.kind != slips::Kind::Empty
        });
        for slip in &slips {
            let (mistake, fix) = slip.words();
            warn(&slip.origin, &|| format!("{mistake}; {fix}"));
        }
        let left_out = self.warned.len() + surprising.len() - warnings.len();
        if left_out > 0 {
            warnings.push(
                Diagnostic::new(format!("{left_out} more warnings are not shown")).into_warning(),
            );
        }
        Ok(Resolved {
            warnings,
            slips,
            ..resolved
        })
    }
}
