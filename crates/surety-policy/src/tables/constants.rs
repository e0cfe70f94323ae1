//! Named constants from Linux's headers.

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
