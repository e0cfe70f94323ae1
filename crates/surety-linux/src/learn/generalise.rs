//! Trades precision for size, when a command has used more values than a filter can list.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use super::allowlist::{Allowlist, Entry};
use super::kin::ported;

/// The most combinations of values that a policy learns. It keeps the cost of saving bounded.
pub const MAX_VALUES: usize = 4096;

/// A call with no more than these is not what makes a filter long, and keeps them.
const FEW: usize = 16;

/// The bits of an `ioctl` request that name its driver.
const IOCTL_TYPE: u64 = 0xff00;

/// The terminal's requests include `TIOCSTI`, which types into the user's shell.
const TERMINAL_TYPE: u64 = (b'T' as u64) << 8;

/// How many combinations of values they list, on the ABI that has most.
pub fn values(entries: &Allowlist) -> usize {
    let narrowed = Vec::from_iter(entries.iter().filter(|it| !it.tests.is_empty()));
    let by_abi = narrowed.chunk_by(|one, other| one.abi == other.abi);
    by_abi.map(<[_]>::len).max().unwrap_or(0)
}

/// Widens about half the entries of the call that has most, and returns its name. The largest groups
/// go first, so that values which have nothing in common with the flood stay exact.
pub fn widen_largest(entries: &mut Allowlist) -> Option<String> {
    let largest = (entries.by_call().max_by_key(Vec::len)).filter(|it| it.len() > FEW)?;
    let name = largest[0].name();
    let mut groups = BTreeMap::<Entry, usize>::new();
    for entry in &largest {
        *groups.entry(wider(entry)).or_default() += 1;
    }
    // What has been widened once waits until the rest has.
    let narrowest = groups.keys().map(|it| it.tests.len()).max()?;
    groups.retain(|group, _| group.tests.len() == narrowest);
    if groups.len() > 1 {
        groups.retain(|group, _| !is_for_terminals(group));
    }
    let mut groups = Vec::from_iter(groups);
    groups.sort_by_key(|&(_, size)| Reverse(size));

    let mut left = largest.len() / 2;
    let chosen = groups.into_iter().map_while(|(group, size)| {
        let is_needed = left > 0;
        left = left.saturating_sub(size);
        is_needed.then_some(group)
    });
    // The other machine has the same values, and is widened alike.
    let is_listed = |it: &Entry| entries.names(it);
    let chosen = chosen.flat_map(|it| ported(&it).filter(is_listed).into_iter().chain([it]));
    *entries = chosen.chain(entries.iter().cloned()).collect();
    Some(name)
}

/// An `ioctl` request gives way to all of its driver's. Any other entry loses its last test.
fn wider(entry: &Entry) -> Entry {
    let mut wider = entry.clone();
    match wider.tests.last_mut() {
        Some(test) if entry.name() == "ioctl" && test.mask & !IOCTL_TYPE != 0 => {
            test.mask &= IOCTL_TYPE;
            test.value &= IOCTL_TYPE;
        }
        _ => drop(wider.tests.pop()),
    }
    wider
}

fn is_for_terminals(group: &Entry) -> bool {
    group.name() == "ioctl" && group.tests.iter().any(|it| it.value == TERMINAL_TYPE)
}
