//! Tells which of a call's rules may match the same arguments, so that each question is about a few
//! rules even when there are thousands.

use std::collections::BTreeMap;

use super::solver::{Answer, Unknown};
use crate::normal::{Field, Link, Test, Values};

/// Pairs of one call's rules to look at.
const MOST_PAIRS: usize = 4_000_000;
/// How many of the most tested fields are tried as the one to sort by.
const CANDIDATES: usize = 6;

/// The values that some fields must have for a test to hold.
type Bounds = BTreeMap<Field, Values>;

fn bounds(test: &Test) -> Bounds {
    match test {
        Test::In(field, values) => Bounds::from([(*field, values.clone())]),
        Test::Other(_) => Bounds::new(),
        Test::All(members) => members.iter().flat_map(bounds).collect(),
        Test::Any(members) => {
            let each = Vec::from_iter(members.iter().map(bounds));
            let union = |field: &Field| {
                let sets: Option<Vec<_>> = each.iter().map(|bounds| bounds.get(field)).collect();
                Some((
                    *field,
                    sets?.iter().flat_map(|it| it.ranges()).copied().collect(),
                ))
            };
            each.iter()
                .take(1)
                .flat_map(Bounds::keys)
                .filter_map(union)
                .collect()
        }
    }
}

/// Whether the bounds on its fields show that `outer` holds wherever `inner` does.
pub(super) fn lies_within(inner: &Test, outer: &Test) -> bool {
    match outer {
        Test::In(field, values) => {
            (bounds(inner).get(field)).is_some_and(|own| !own.meets(&values.complement(field.mask)))
        }
        Test::All(members) => members.iter().all(|it| lies_within(inner, it)),
        Test::Any(members) => members.iter().any(|it| lies_within(inner, it)),
        Test::Other(_) => false,
    }
}

/// Each link's ranges on a field, sorted, with the link's index and how many later ranges they meet.
fn sweep(bounds: &[Bounds], field: Field) -> Vec<(usize, usize)> {
    let mut ranges = Vec::new();
    for (index, bounds) in bounds.iter().enumerate() {
        let own = bounds
            .get(&field)
            .map_or(&[(0, u64::MAX)][..], Values::ranges);
        ranges.extend(own.iter().map(|&(low, high)| (low, high, index)));
    }
    ranges.sort_unstable();
    let met = |at: usize| ranges[at + 1..].partition_point(|later| later.0 <= ranges[at].1);
    (0..ranges.len())
        .map(|at| (ranges[at].2, met(at)))
        .collect()
}

/// For each link, the indices of those that it is not plainly disjoint from, rising.
pub(super) fn neighbours(links: &[Link]) -> Answer<Vec<Vec<usize>>> {
    let bounds = Vec::from_iter(links.iter().map(|link| bounds(&link.test)));
    let mut uses = BTreeMap::from([(Field { index: 0, mask: 0 }, 0)]);
    for field in bounds.iter().flat_map(Bounds::keys) {
        *uses.entry(*field).or_default() += 1;
    }
    let mut fields = Vec::from_iter(uses);
    fields.sort_by_key(|it| std::cmp::Reverse(it.1));
    let pairs = |ranges: &Vec<(usize, usize)>| ranges.iter().map(|it| it.1).sum::<usize>();
    let sweeps = fields
        .iter()
        .take(CANDIDATES)
        .map(|it| sweep(&bounds, it.0));
    let ranges = sweeps
        .min_by_key(pairs)
        .filter(|it| pairs(it) <= MOST_PAIRS)
        .ok_or(Unknown)?;

    let mut neighbours = vec![Vec::new(); links.len()];
    for (at, &(one, met)) in ranges.iter().enumerate() {
        for &(other, _) in &ranges[at + 1..][..met] {
            let agree = |(field, values): (&Field, &Values)| {
                bounds[other].get(field).is_none_or(|it| it.meets(values))
            };
            if bounds[one].iter().all(agree) {
                neighbours[one].push(other);
                neighbours[other].push(one);
            }
        }
    }
    for list in &mut neighbours {
        list.sort_unstable();
        list.dedup();
    }
    Ok(neighbours)
}
