//! What one run cannot be trusted to show, from the table in `needs.txt`.

use std::sync::LazyLock;

use surety_core::Abi;
use surety_policy::tables::{Pattern, rows};

use super::allowlist::Entry;

static TEXT: LazyLock<String> = LazyLock::new(|| include_str!("needs.txt").replace("\n    ", " "));

static ROWS: LazyLock<Vec<(&str, Vec<Pattern>)>> = LazyLock::new(|| {
    let row = |line: &'static str| {
        let (triggers, calls) = line.split_once(" > ").expect("a row has triggers");
        (triggers, Pattern::parse_all(calls))
    };
    rows(&TEXT).map(row).collect()
});

/// A container runtime, which makes calls of its own under a container's filter.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Runtime {
    /// The usual one under Docker and containerd.
    Runc,
    /// The usual one under Podman and CRI-O.
    Crun,
}

impl Runtime {
    pub(super) const fn trigger(self) -> &'static str {
        match self {
            Runtime::Runc => "runc",
            Runtime::Crun => "crun",
        }
    }
}

/// The entries of the rows that have a trigger for which `holds` does.
pub fn entries(abi: Abi, holds: impl Fn(&str) -> bool) -> Vec<Entry> {
    let needed = ROWS.iter().filter(|row| row.0.split(' ').any(&holds));
    let calls = needed.flat_map(|row| &row.1).flat_map(|it| it.on(abi));
    calls
        .map(|(call, tests)| Entry::new(abi, call, tests))
        .collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_table_names_only_what_exists() {
        for pattern in ROWS.iter().flat_map(|it| &it.1) {
            let exists = |&abi: &Abi| pattern.on(abi).next().is_some();
            assert!([Abi::X86_64, Abi::X86].iter().any(exists), "{pattern:?}");
        }
    }
}
