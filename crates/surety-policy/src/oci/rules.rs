//! Hands a profile's entries to the core, for one ABI.

use surety_core::Abi;
use surety_core::elaborate::{Operator, Rules, Test};

use super::entry::{Comparison, Entry};
use crate::builder::Builder;
use crate::elaborate::Newer;
use crate::source::Text;
use crate::{Diagnostic, Origin};

pub(super) fn add_section(
    text: &Text,
    abi: Abi,
    applicable: &[&(Origin, Entry)],
    builder: &mut Builder,
) -> Result<(), Diagnostic> {
    let mut entries = Vec::new();
    for (origin, entry) in applicable {
        for tests in alternatives(abi, entry) {
            let added = builder.entry(abi, &entry.names, tests, (entry.action, origin));
            entries.push(added.map_err(|cause| text.error(entry.span, cause))?);
        }
    }
    builder.start(abi, Rules::Profile(entries));
    builder.newer = Newer::UnlessLiteral;
    Ok(())
}

/// The rules that a runtime gives libseccomp for an entry.
fn alternatives(abi: Abi, entry: &Entry) -> Vec<Vec<Test>> {
    let tests = entry.comparisons.iter().map(|it| test(abi, it));
    if entry.any {
        return tests.map(Vec::from_iter).collect();
    }
    let mut tests = Vec::from_iter(tests.flatten());
    tests.sort_by_key(|test| test.index);
    vec![tests]
}

/// None for a mask of no bits, which libseccomp drops.
fn test(abi: Abi, comparison: &Comparison) -> Option<Test> {
    let kept = compared_bits(abi);
    let operator = match comparison.mask.map(|mask| mask & kept) {
        Some(0) => return None,
        Some(mask) => Operator::Masked(mask),
        None => Operator::Plain(comparison.relation),
    };
    Some(Test {
        index: comparison.index,
        operator,
        value: comparison.value & kept,
    })
}

/// libseccomp compares low halves on every ABI with 32-bit pointers, x32 included.
pub(crate) const fn compared_bits(abi: Abi) -> u64 {
    match abi {
        Abi::X86 | Abi::X32 | Abi::Arm => u32::MAX as u64,
        Abi::X86_64 | Abi::Aarch64 | Abi::Riscv64 => u64::MAX,
    }
}
