//! Hands a profile's entries to the core, for one ABI.

use surety_core::Abi;
use surety_core::elaborate::{Rules, Test};

use super::entry::{Comparison, Entry};
use crate::builder::Builder;
use crate::elaborate::Newer;
use crate::text::Text;
use crate::{Diagnostic, Origin, libseccomp};

pub(super) fn add_section(
    text: &Text,
    abi: Abi,
    applicable: &[&(Origin, Entry)],
    builder: &mut Builder,
) -> Result<(), Diagnostic> {
    let mut entries = Vec::new();
    for (origin, entry) in applicable {
        for name in &entry.names {
            builder.mention(abi, name, entry.action.on(abi), origin);
        }
        for tests in alternatives(abi, entry) {
            let added = builder.entry(abi, &entry.names, tests, (entry.action.on(abi), origin));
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

fn test(abi: Abi, comparison: &Comparison) -> Option<Test> {
    let written = Test {
        index: comparison.index,
        operator: libseccomp::operator(comparison.mask, comparison.relation),
        value: comparison.value,
    };
    libseccomp::test_on(abi, written)
}
