//! What a condition reads of a call.

use surety_core::{Abi, Condition, Operand, elaborate};

use crate::tables;

/// The condition at the kernel's widths.
pub(super) fn narrowed(abi: Abi, call: &tables::Call, condition: &Condition) -> Condition {
    elaborate::narrow(abi, &tables::prototype(abi, call), condition)
        .expect("part of a policy is within the limits")
}

/// The registers that a condition reads, rising.
pub(super) fn registers(condition: &Condition) -> Vec<usize> {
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
