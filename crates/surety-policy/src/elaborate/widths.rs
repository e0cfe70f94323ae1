//! Narrows comparisons to the bits of each parameter that the kernel reads.

use std::ops::RangeInclusive;

use surety_core::{Abi, Argument, Condition, Operand, Relation, Rule};

use crate::builder::Builder;
use crate::normal::bits_of;
use crate::tables::{self, Parameter};
use crate::{Diagnostic, Resolved, limits};

/// Makes every comparison ignore the bits that the kernel ignores, so that junk in an upper half
/// cannot evade a rule. `docs/lint.md` has the details.
pub fn with_kernel_widths(mut resolved: Resolved) -> Result<Resolved, Diagnostic> {
    let mut builder = Builder::default();
    let mut misfits = Vec::new();
    for (section, origins) in resolved.policy.sections.iter().zip(&resolved.origins) {
        builder.start_section(section.abi);
        for (rule, origin) in section.rules.iter().zip(origins) {
            for (parameters, calls) in layouts(section.abi, rule) {
                let mut narrowing = Narrowing::new(section.abi, parameters);
                let condition = narrowing.condition(&rule.condition);
                if let Some((constant, parameter)) = narrowing.misfit
                    && misfits.len() < limits::WARNINGS
                    && !misfits.contains(&&origin.location)
                {
                    misfits.push(&origin.location);
                    let cause = format!(
                        "{}: {constant:#x} does not fit `{}`, of which the kernel reads {} bits",
                        origin.location,
                        parameter.name,
                        parameter.mask().count_ones()
                    );
                    resolved
                        .warnings
                        .push(Diagnostic::new(cause).into_warning());
                }
                let narrowed = Rule {
                    calls,
                    condition,
                    action: rule.action,
                };
                (builder.push(narrowed, origin))
                    .map_err(|cause| Diagnostic::new(format!("{}: {cause}", origin.location)))?;
            }
        }
    }
    let policy = &resolved.policy;
    let narrowed = builder.finish_as_written(
        policy.default,
        resolved.default_origin.clone(),
        policy.foreign,
    );
    Ok(Resolved {
        policy: narrowed.policy,
        origins: narrowed.origins,
        ..resolved
    })
}

/// A rule's calls, grouped by how the kernel reads the registers that the rule tests.
fn layouts(abi: Abi, rule: &Rule) -> Vec<(&'static [Parameter], Vec<RangeInclusive<u32>>)> {
    let tested = registers(&rule.condition);
    if tested.is_empty() {
        return vec![(&[], rule.calls.clone())];
    }
    let layout = |parameters: &'static [Parameter]| {
        tested.iter().map(move |&index| {
            let narrow = |it: &&Parameter| it.mask() < bits_of(abi, surety_core::Width::Bits64);
            parameters
                .get(index)
                .filter(narrow)
                .map(|it| (it.width, it.signed))
        })
    };
    let mut groups: Vec<(_, Vec<RangeInclusive<u32>>)> = Vec::new();
    let mut add = |parameters, numbers: RangeInclusive<u32>| match groups
        .iter_mut()
        .find(|group| layout(group.0).eq(layout(parameters)))
    {
        Some((_, calls)) => calls.push(numbers),
        None => groups.push((parameters, vec![numbers])),
    };
    let known = tables::calls(abi);
    for range in &rule.calls {
        let mut next = *range.start();
        let later = &known[known.partition_point(|call| call.number < next)..];
        for call in later.iter().take_while(|call| call.number <= *range.end()) {
            if next < call.number {
                add(&[][..], next..=call.number - 1);
            }
            add(call.parameters, call.number..=call.number);
            next = call.number + 1;
        }
        if next <= *range.end() {
            add(&[], next..=*range.end());
        }
    }
    groups
}

/// The registers that a condition reads, rising.
pub(crate) fn registers(condition: &Condition) -> Vec<usize> {
    let mut indices = match condition {
        Condition::Not(inner) => registers(inner),
        Condition::All(members) | Condition::Any(members) => {
            members.iter().flat_map(registers).collect()
        }
        Condition::Compare { left, right, .. } => [left, right]
            .into_iter()
            .filter_map(|side| match side {
                Operand::Argument(argument) => Some(argument.index.into()),
                Operand::Constant(_) => None,
            })
            .collect(),
    };
    indices.sort_unstable();
    indices.dedup();
    indices
}

/// Narrows the conditions of one call.
pub(crate) struct Narrowing<'a> {
    abi: Abi,
    parameters: &'a [Parameter],
    /// A constant that is no value of the parameter which it meets.
    misfit: Option<(u64, &'a Parameter)>,
}

impl<'a> Narrowing<'a> {
    pub fn new(abi: Abi, parameters: &'a [Parameter]) -> Self {
        Narrowing {
            abi,
            parameters,
            misfit: None,
        }
    }

    pub fn condition(&mut self, condition: &Condition) -> Condition {
        let mut each =
            |members: &[Condition]| members.iter().map(|it| self.condition(it)).collect();
        match *condition {
            Condition::All(ref members) => Condition::All(each(members)),
            Condition::Any(ref members) => Condition::Any(each(members)),
            Condition::Not(ref inner) => Condition::Not(Box::new(self.condition(inner))),
            Condition::Compare {
                relation,
                signed,
                left,
                right,
            } => {
                let (left, right) = self.sides(relation, signed, left, right);
                let (right, left) = self.sides(relation, signed, right, left);
                Condition::Compare {
                    relation,
                    signed,
                    left,
                    right,
                }
            }
        }
    }

    /// Narrows `side` if it is an argument, and fits a constant on the other side to it.
    fn sides(
        &mut self,
        relation: Relation,
        signed: bool,
        side: Operand,
        other: Operand,
    ) -> (Operand, Operand) {
        let Operand::Argument(argument) = side else {
            return (side, other);
        };
        let compared = bits_of(self.abi, argument.width);
        let Some(parameter) = self
            .parameters
            .get(usize::from(argument.index))
            .filter(|it| it.mask() < compared)
        else {
            return (side, other);
        };
        let narrowed = |signed| {
            Operand::Argument(Argument {
                width: parameter.width,
                signed,
                ..argument
            })
        };
        let is_order = !matches!(relation, Relation::Eq | Relation::Ne);
        let constant = match other {
            Operand::Constant(constant) if !(signed && is_order) => constant,
            _ => return (narrowed(signed && parameter.signed), other),
        };

        // Callers pass a negative number with or without its sign in the upper half, and profiles
        // are written for either.
        let (read, sign) = (parameter.mask(), parameter.mask() / 2 + 1);
        let extension = if argument.signed {
            !read
        } else {
            compared & !read
        } & argument.mask;
        let upper = constant & !read;
        if upper == 0 || upper == extension && constant & sign != 0 {
            return (narrowed(false), Operand::Constant(constant & read));
        }
        self.misfit = Some((constant, parameter));
        (narrowed(parameter.signed), other)
    }
}
