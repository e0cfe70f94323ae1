//! Named constants from Linux's headers.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use surety_core::Abi;

/// A name in `NAMES`, and its one value or its value for each ABI in `VALUES`.
struct Entry {
    start: u32,
    length: u8,
    first: u16,
    per_abi: bool,
}

const ABSENT: i128 = i128::MIN;

include!(concat!(env!("OUT_DIR"), "/constants.rs"));

impl Entry {
    fn name(&self) -> &'static str {
        &NAMES[self.start as usize..][..usize::from(self.length)]
    }
}

/// A constant's value on an ABI, from −2⁶³ to 2⁶⁴ − 1. Error names such as `EPERM` count too.
pub fn constant(abi: Abi, name: &str) -> Option<i128> {
    let Ok(index) = ENTRIES.binary_search_by(|entry| entry.name().cmp(name)) else {
        return super::errno_number(name).map(i128::from);
    };
    let entry = &ENTRIES[index];
    let value = VALUES[usize::from(entry.first) + if entry.per_abi { abi as usize } else { 0 }];
    (value != ABSENT).then_some(value)
}

/// The name of every constant that some ABI has.
pub fn constant_names() -> impl Iterator<Item = &'static str> {
    ENTRIES.iter().map(Entry::name).chain(super::errno_names())
}

/// The names that Minijail adds or gives another value, each with the rest of its row. Few are a
/// call's argument, so other formats and Surety's own output do without them.
static MINIJAILS: LazyLock<BTreeMap<&str, &str>> = LazyLock::new(|| {
    let rows = include_str!("../../data/minijail.txt").lines();
    let rows = rows.filter(|row| !row.starts_with('#'));
    rows.filter_map(|row| row.split_once(' ')).collect()
});

/// As [`constant`], with Minijail's names and values.
pub(crate) fn minijail_constant(abi: Abi, name: &str) -> Option<i128> {
    let own = MINIJAILS.get(name).and_then(|values| {
        let value = values.split(' ').nth(abi as usize).unwrap_or(values);
        match value.strip_prefix("0x") {
            Some(digits) => i128::from_str_radix(digits, 16).ok(),
            None => value.parse().ok(),
        }
    });
    own.or_else(|| constant(abi, name))
}

pub(crate) fn minijail_constant_names() -> impl Iterator<Item = &'static str> {
    constant_names().chain(MINIJAILS.keys().copied())
}
