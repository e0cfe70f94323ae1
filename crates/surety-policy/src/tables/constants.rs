//! Named constants from Linux's headers.

use surety_core::Abi;

use super::values::CONSTANTS;

/// A constant's value on an ABI, from −2⁶³ to 2⁶⁴ − 1. Error names such as `EPERM` count too.
pub fn constant(abi: Abi, name: &str) -> Option<i128> {
    let errno = || super::errno_number(abi, name).map(i128::from);
    CONSTANTS.search(abi, name).or_else(errno)
}

/// The name of every constant that some ABI has.
pub fn constant_names() -> impl Iterator<Item = &'static str> {
    CONSTANTS.names().chain(super::errno_names())
}

/// A number as the tables write it.
fn literal(word: &str) -> Option<i128> {
    match word.strip_prefix("0x") {
        Some(digits) => i128::from_str_radix(digits, 16).ok(),
        None => word.parse().ok(),
    }
}

/// The bits of a table's numbers and constants, with `|` between them, unless the ABI lacks one.
pub(crate) fn try_evaluate(abi: Abi, words: &str) -> Option<u64> {
    let value = |word| literal(word).or_else(|| constant(abi, word));
    (words.split('|')).try_fold(0, |bits, word| Some(bits | value(word)? as u64))
}

/// Likewise, for names that every ABI has.
pub(super) fn evaluate(abi: Abi, words: &str) -> u64 {
    try_evaluate(abi, words).expect("every ABI has the tables' names")
}
