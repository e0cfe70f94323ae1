//! Turns a call's ordered rules into entries of which at most one matches.
//!
//! libseccomp orders overlapping entries in its own way, takes one comparison for each argument,
//! and merges inequalities wrongly. So the entries are the leaves of a decision tree that takes the
//! arguments in order, and they compare for equality, under a mask, wherever that is safe.

use std::collections::HashMap;

use surety_core::{Action, Relation};

use crate::normal::{Field, Test, Values};

/// One member of an entry's `args`. Only equality takes a mask.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) struct Comparison {
    pub index: u8,
    pub relation: Relation,
    pub mask: u64,
    pub value: u64,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) struct Entry {
    pub action: Action,
    pub comparisons: Vec<Comparison>,
}

impl Entry {
    pub const fn always(action: Action) -> Entry {
        Entry {
            action,
            comparisons: Vec::new(),
        }
    }

    /// Whether it compares with a number that a 32-bit ABI would cut short.
    pub fn is_wide(&self) -> bool {
        self.comparisons.iter().any(|it| it.value >> 32 != 0)
    }
}

/// The rules need more entries than a filter has room for.
#[derive(Clone, Copy)]
pub(super) struct TooMany;

/// Linux takes 4,096 instructions, and libseccomp needs at least one for each entry.
const MOST_ENTRIES: usize = surety_core::MAX_INSTRUCTIONS;
/// Steps for one call, which is enough for a list of that many values.
const MOST_STEPS: usize = 4 * MOST_ENTRIES * MOST_ENTRIES;

/// One call's rules, in order. None compares two arguments.
pub(super) type Rules = Vec<(Test, Action)>;

struct Tree {
    /// The bits of a register that libseccomp compares.
    register: u64,
    default: Action,
    entries: Vec<Entry>,
    steps: usize,
}

/// The entries for everything that does not get the default.
pub(super) fn entries(
    rules: &Rules,
    register: u64,
    default: Action,
) -> Result<Vec<Entry>, TooMany> {
    let mut tree = Tree {
        register,
        default,
        entries: Vec::new(),
        steps: 0,
    };
    tree.grow(rules, &[])?;
    for comparison in tree.entries.iter_mut().flat_map(|it| &mut it.comparisons) {
        if comparison.mask == register {
            comparison.mask = u64::MAX;
        }
    }
    Ok(tree.entries)
}

/// The test on a field for which an equality on the same argument is known to hold.
fn knowing(known: Comparison, field: Field, values: &Values) -> Test {
    let (fixed, free) = (known.value & field.mask, field.mask & !known.mask);
    let possible = |values: &Values| {
        let near = values.within(fixed, fixed | free);
        Values::from_iter(near.filter(|&range| reaches(fixed, free, range)))
    };
    let inside = possible(values);
    if inside.ranges().is_empty() {
        Test::NEVER
    } else if possible(&inside.complement(field.mask)).ranges().is_empty() {
        Test::ALWAYS
    } else {
        Test::In(field, inside)
    }
}

/// Whether setting some of the `free` bits of `value` gives a number in the range.
fn reaches(value: u64, free: u64, range: (u64, u64)) -> bool {
    if value > range.1 || value | free < range.0 {
        return false;
    }
    if range.0 <= value || value | free <= range.1 {
        return true;
    }
    let top = 1 << free.ilog2();
    reaches(value, free & !top, range) || reaches(value | top, free & !top, range)
}

pub(super) fn memberships(rules: &Rules) -> impl Iterator<Item = (Field, &Values)> {
    rules
        .iter()
        .flat_map(|rule| rule.0.leaves())
        .filter_map(|leaf| match leaf {
            Test::In(field, values) => Some((*field, values)),
            _ => None,
        })
}

impl Tree {
    fn spend(&mut self, steps: usize) -> Result<(), TooMany> {
        self.steps += steps;
        match self.steps > MOST_STEPS || self.entries.len() > MOST_ENTRIES {
            true => Err(TooMany),
            false => Ok(()),
        }
    }

    fn grow(&mut self, rules: &Rules, path: &[Comparison]) -> Result<(), TooMany> {
        self.spend(MOST_ENTRIES / 8)?;
        let Some(field) = memberships(rules).map(|it| it.0).min() else {
            let comparisons = path.to_vec();
            self.entries.extend(rules.first().map(|&(_, action)| Entry {
                action,
                comparisons,
            }));
            return Ok(());
        };
        let settled = path.last().filter(|it| it.index == field.index);
        let path = &path[..path.len() - usize::from(settled.is_some())];
        let is_alone = memberships(rules).all(|it| it.0.index != field.index || it.0 == field);
        let may_order = settled.is_none() && is_alone && field.mask == self.register;
        let branches = self.branches(rules, field)?;
        let mut covers = Vec::new();
        for (values, rest) in &branches {
            // libseccomp goes wrong, or hangs, when two entries share an inequality.
            covers.push(match may_order && self.count(rest)? == 1 {
                true => inequalities(field, values),
                false => (values.ranges().iter())
                    .flat_map(|&range| blocks(field, range))
                    .collect(),
            });
        }
        keep_one_bound(field, &mut covers);
        for ((_, rest), comparisons) in branches.iter().zip(covers) {
            for mut comparison in comparisons {
                if let Some(earlier) = settled {
                    if (earlier.value ^ comparison.value) & earlier.mask & comparison.mask != 0 {
                        continue;
                    }
                    comparison.mask |= earlier.mask;
                    comparison.value |= earlier.value;
                }
                let tested = (comparison.mask != 0).then_some(comparison);
                let path = Vec::from_iter(path.iter().copied().chain(tested));
                if is_alone {
                    self.grow(rest, &path)?;
                    continue;
                }
                self.spend(memberships(rest).count())?;
                let rest = self.simplified(rest, &|other, values| match other.index {
                    index if index == field.index => knowing(comparison, other, values),
                    _ => Test::In(other, values.clone()),
                });
                self.grow(&rest, &path)?;
            }
        }
        Ok(())
    }

    /// The rules with each membership replaced, and without those that then plainly do nothing.
    fn simplified(&self, rules: &Rules, replace: &dyn Fn(Field, &Values) -> Test) -> Rules {
        let mut rest = Rules::new();
        for (test, action) in rules {
            let test = test.substituted(replace);
            if test != Test::NEVER && rest.last().is_none_or(|last| last.0 != Test::ALWAYS) {
                rest.push((test, *action));
            }
        }
        while rest.pop_if(|last| last.1 == self.default).is_some() {}
        while matches!(&rest[..], [.., (_, action), (last, same)] if action == same && *last == Test::ALWAYS)
        {
            rest.remove(rest.len() - 2);
        }
        rest
    }

    /// How many entries the rules would make.
    fn count(&mut self, rules: &Rules) -> Result<usize, TooMany> {
        let before = self.entries.len();
        self.grow(rules, &[])?;
        Ok(self.entries.drain(before..).count())
    }

    /// The field's values, grouped by the rules that are left to decide them.
    fn branches(&mut self, rules: &Rules, field: Field) -> Result<Vec<(Values, Rules)>, TooMany> {
        let ranges = memberships(rules)
            .filter(|it| it.0 == field)
            .flat_map(|it| it.1.ranges());
        let mut starts = Vec::from_iter(
            ranges
                .flat_map(|it| [it.0, it.1.wrapping_add(1)])
                .chain([0]),
        );
        starts.retain(|&start| start <= field.mask);
        starts.sort_unstable();
        starts.dedup();
        self.spend(
            starts.len()
                * rules
                    .iter()
                    .map(|rule| rule.0.leaves().len())
                    .sum::<usize>(),
        )?;

        let mut groups = HashMap::<Rules, Vec<(u64, u64)>>::new();
        for (at, &start) in starts.iter().enumerate() {
            let rest = self.simplified(rules, &|tested, values| match tested == field {
                true if values.contains(start) => Test::ALWAYS,
                true => Test::NEVER,
                false => Test::In(tested, values.clone()),
            });
            if !rest.is_empty() {
                let end = starts.get(at + 1).map_or(field.mask, |next| next - 1);
                groups.entry(rest).or_default().push((start, end));
            }
        }
        let mut branches = Vec::from_iter(
            groups
                .into_iter()
                .map(|(rest, ranges)| (Values::from_iter(ranges), rest)),
        );
        branches.sort_by_key(|branch| branch.0.ranges()[0]);
        Ok(branches)
    }
}

/// Covers values of a whole register, with an inequality for a range that reaches either end.
fn inequalities(field: Field, values: &Values) -> Vec<Comparison> {
    let compare = |relation, value| {
        vec![Comparison {
            index: field.index,
            relation,
            mask: field.mask,
            value,
        }]
    };
    match *values.complement(field.mask).ranges() {
        [(low, high)] if low == high => return compare(Relation::Ne, low),
        [] => return blocks(field, (0, field.mask)),
        _ => {}
    }
    let cover = |&(low, high): &(u64, u64)| match (low, high) {
        (0, 2..) => compare(Relation::Le, high),
        _ if high == field.mask && high - low > 1 => compare(Relation::Gt, low - 1),
        _ => blocks(field, (low, high)),
    };
    values.ranges().iter().flat_map(cover).collect()
}

/// Turns the cheaper of a lower and an upper bound into equalities. libseccomp goes on from the one
/// to the other without loading the argument again, and so compares the wrong word.
fn keep_one_bound(field: Field, covers: &mut [Vec<Comparison>]) {
    let spelt_out = |bound: &Comparison| match bound.relation {
        Relation::Le => Some((*bound, blocks(field, (0, bound.value)))),
        Relation::Gt => Some((*bound, blocks(field, (bound.value + 1, field.mask)))),
        _ => None,
    };
    let mut bounds = Vec::from_iter(covers.iter().flatten().filter_map(spelt_out));
    bounds.sort_by_key(|it| it.1.len());
    if let [(bound, blocks), _] = &bounds[..] {
        for cover in covers {
            if let Some(at) = cover.iter().position(|it| it == bound) {
                cover.splice(at..=at, blocks.iter().copied());
            }
        }
    }
}

/// Covers a range of a field's values with equalities on its leading bits.
fn blocks(field: Field, range: (u64, u64)) -> Vec<Comparison> {
    let (mut found, mut waiting) = (Vec::new(), vec![(field.mask, 0)]);
    while let Some((free, value)) = waiting.pop() {
        if value > range.1 || value | free < range.0 {
            continue;
        }
        // A short range is clearer value by value.
        let is_short = range.1 - range.0 < 4 && free != 0 && free != field.mask;
        if range.0 <= value && value | free <= range.1 && !is_short {
            found.push(Comparison {
                index: field.index,
                relation: Relation::Eq,
                mask: field.mask & !free,
                value,
            });
        } else {
            let top = 1 << free.ilog2();
            waiting.extend([(free & !top, value | top), (free & !top, value)]);
        }
    }
    found
}
