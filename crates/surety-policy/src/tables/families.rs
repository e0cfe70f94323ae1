//! How calls relate to one another, from the table in `families.txt`.

use std::sync::LazyLock;

use surety_core::Abi;

use super::{Call, Equality, Pattern, rows};

/// What a row says of its calls. The table explains each.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kinship {
    /// None grants more than another.
    Same,
    /// The others get around a denial of the calls.
    Evade,
    /// Programs try the calls, and fall back to any others on `ENOSYS`.
    Tries,
    /// On a 32-bit ABI, libc uses the others in place of the calls.
    Wider,
    /// The calls get something done outside the filter.
    Undo,
}

/// One row of the table.
#[derive(Debug)]
pub struct Family {
    /// How its members relate.
    pub kinship: Kinship,
    /// Those before any `>`.
    pub calls: Vec<Pattern>,
    /// Those after it. Calls that are the same, or evade one another, are their own others.
    pub others: Vec<Pattern>,
    /// Why, in a clause. For [`Kinship::Undo`], what the calls can do.
    pub reason: &'static str,
}

static TEXT: LazyLock<String> =
    LazyLock::new(|| include_str!("families.txt").replace("\n    ", " "));

static FAMILIES: LazyLock<Vec<Family>> = LazyLock::new(|| {
    let row = |line: &'static str| {
        let (keyword, rest) = line.split_once(' ').expect("a row has calls");
        let (members, reason) = rest.split_once(": ").expect("a row has a reason");
        let (kinship, others) = match keyword {
            "same" => (Kinship::Same, members),
            "evade" => (Kinship::Evade, members),
            "tries" => (Kinship::Tries, ""),
            "wider" => (Kinship::Wider, ""),
            "undo" => (Kinship::Undo, ""),
            other => unreachable!("no row starts with {other}"),
        };
        let (calls, others) = members.split_once(" > ").unwrap_or((members, others));
        Family {
            kinship,
            calls: Pattern::parse_all(calls),
            others: Pattern::parse_all(others),
            reason,
        }
    };
    rows(&TEXT).map(row).collect()
});

/// The rows of one kind.
pub fn families(kinship: Kinship) -> impl Iterator<Item = &'static Family> {
    FAMILIES.iter().filter(move |it| it.kinship == kinship)
}

/// What programs use if the call `name` gives `ENOSYS`, unless the table knows of nothing.
pub fn fallbacks(name: &str) -> impl Iterator<Item = &'static Pattern> {
    let tried = families(Kinship::Tries).filter(move |it| it.calls.iter().any(|it| it.names(name)));
    tried.flat_map(|it| &it.others)
}

/// A call that can do another's work.
pub(crate) struct Sibling {
    /// The uses of the other call that it stands in for.
    pub of: Pattern,
    pub call: &'static Call,
    /// What its arguments must be for that.
    pub tests: Vec<Equality>,
    pub reason: &'static str,
}

impl Sibling {
    /// Whether it is io_uring, which does the work of many calls.
    pub fn is_ring(&self) -> bool {
        self.call.name == "io_uring_setup"
    }
}

/// The calls of `abi` that get around a denial of `name`.
pub(crate) fn siblings(name: &'static str, abi: Abi) -> Vec<Sibling> {
    let twins = Family {
        kinship: Kinship::Same,
        calls: vec![Pattern::of_call(name)],
        others: vec![Pattern::of_call(name)],
        reason: "they are one call with arguments of two sizes",
    };
    let listed = families(Kinship::Same).chain(families(Kinship::Evade));
    let mut found = Vec::<Sibling>::new();
    for family in Vec::from_iter(listed).into_iter().chain([&twins]) {
        for of in family.calls.iter().filter(|it| it.names(name)) {
            for other in &family.others {
                for (call, tests) in other.on(abi) {
                    let is_known = |it: &Sibling| {
                        it.call == call
                            && it.of.is_whole()
                            && (it.tests.is_empty() || of.is_whole())
                    };
                    if (call.name != name || other != of) && !found.iter().any(is_known) {
                        found.push(Sibling {
                            of: of.clone(),
                            call,
                            tests,
                            reason: family.reason,
                        });
                    }
                }
            }
        }
    }
    found
}

/// The other calls of `abi` that can do some of the work of `name`.
pub fn evaders(name: &'static str, abi: Abi) -> impl Iterator<Item = &'static Call> {
    let calls = siblings(name, abi).into_iter().map(|it| it.call);
    calls.filter(move |it| it.name != name)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_table_names_only_what_exists() {
        for pattern in FAMILIES
            .iter()
            .flat_map(|it| it.calls.iter().chain(&it.others))
        {
            let exists = |&abi: &Abi| pattern.on(abi).next().is_some();
            assert!(Abi::ALL.iter().any(exists), "{pattern:?}");
        }
    }
}
