//! What a learned policy allows.

use std::collections::{BTreeMap, BTreeSet};

use surety_core::{Abi, Call};
use surety_policy::tables::{self, Equality};

/// Allows a call whose arguments pass every test.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Entry {
    pub abi: Abi,
    pub number: u32,
    pub tests: Vec<Equality>,
}

impl Entry {
    pub const fn new(abi: Abi, call: &tables::Call, tests: Vec<Equality>) -> Self {
        let number = call.number;
        Entry { abi, number, tests }
    }

    pub fn known(&self) -> Option<&'static tables::Call> {
        tables::call_by_number(self.abi, self.number)
    }

    /// The call as SCPL names it.
    pub fn name(&self) -> String {
        let number = || (self.number & !tables::X32_BIT).to_string();
        self.known().map_or_else(number, |known| known.name.into())
    }

    /// One of the calls that it allows.
    pub fn example(&self) -> Call {
        Call::new(self.abi, self.number, Equality::example(&self.tests))
    }

    fn shape(&self) -> Shape {
        Vec::from_iter(self.tests.iter().map(|it| (it.index, it.mask)))
    }

    /// The one entry of this shape that covers it, if there is one.
    fn widened_to(&self, shape: &Shape) -> Option<Entry> {
        let implied = |&(index, mask): &(usize, u64)| {
            let implies = |it: &&Equality| it.index == index && mask & !it.mask == 0;
            let value = self.tests.iter().find(implies)?.value & mask;
            Some(Equality { index, mask, value })
        };
        let tests = shape.iter().map(implied).collect::<Option<_>>()?;
        Some(Entry { tests, ..*self })
    }
}

/// The argument and the mask of each test. A call has few shapes, however many values it has.
type Shape = Vec<(usize, u64)>;

/// Entries of which none covers another, by ABI and call, and then by shape.
#[derive(Clone, Default, PartialEq)]
pub struct Allowlist(BTreeMap<(Abi, u32), BTreeMap<Shape, BTreeSet<Entry>>>);

impl Allowlist {
    pub fn covers(&self, entry: &Entry) -> bool {
        let mut shapes = self.0.get(&(entry.abi, entry.number)).into_iter().flatten();
        shapes.any(|(shape, held)| entry.widened_to(shape).is_some_and(|it| held.contains(&it)))
    }

    /// Whether it allows some use of the entry's call.
    pub fn names(&self, entry: &Entry) -> bool {
        self.0.contains_key(&(entry.abi, entry.number))
    }

    pub fn add(&mut self, entry: Entry) {
        if self.covers(&entry) {
            return;
        }
        let shapes = self.0.entry((entry.abi, entry.number)).or_default();
        let shape = entry.shape();
        shapes.retain(|other, held| {
            let widens = |it: &Entry| it.widened_to(&shape).is_some();
            if *other != shape && held.first().is_some_and(widens) {
                held.retain(|it| it.widened_to(&shape).as_ref() != Some(&entry));
            }
            !held.is_empty()
        });
        shapes.entry(shape).or_default().insert(entry);
    }

    /// The entries of each call, in order.
    pub fn by_call(&self) -> impl Iterator<Item = Vec<&Entry>> {
        self.0.values().map(|shapes| {
            let mut entries = Vec::from_iter(shapes.values().flatten());
            entries.sort();
            entries
        })
    }

    pub fn iter(&self) -> impl Iterator<Item = &Entry> {
        self.by_call().flatten()
    }
}

impl Extend<Entry> for Allowlist {
    fn extend<All: IntoIterator<Item = Entry>>(&mut self, all: All) {
        all.into_iter().for_each(|entry| self.add(entry));
    }
}

impl FromIterator<Entry> for Allowlist {
    fn from_iter<All: IntoIterator<Item = Entry>>(all: All) -> Self {
        let mut entries = Allowlist::default();
        entries.extend(all);
        entries
    }
}
