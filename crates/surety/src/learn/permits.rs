//! What a learned policy allows.

use std::collections::{BTreeMap, BTreeSet};

use surety_core::{Abi, Call};
use surety_policy::tables;

/// `argument & mask == value`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Test {
    pub index: usize,
    pub mask: u64,
    pub value: u64,
}

/// Allows a call whose arguments pass every test.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Permit {
    pub abi: Abi,
    pub number: u32,
    pub tests: Vec<Test>,
}

impl Permit {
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
        let mut arguments = [0; 6];
        for test in &self.tests {
            arguments[test.index] |= test.value;
        }
        Call::new(self.abi, self.number, arguments)
    }

    fn shape(&self) -> Shape {
        Vec::from_iter(self.tests.iter().map(|it| (it.index, it.mask)))
    }

    /// The one permit of this shape that covers it, if there is one.
    fn widened_to(&self, shape: &Shape) -> Option<Permit> {
        let implied = |&(index, mask): &(usize, u64)| {
            let implies = |it: &&Test| it.index == index && mask & !it.mask == 0;
            let value = self.tests.iter().find(implies)?.value & mask;
            Some(Test { index, mask, value })
        };
        let tests = shape.iter().map(implied).collect::<Option<_>>()?;
        Some(Permit { tests, ..*self })
    }
}

/// The argument and the mask of each test. A call has few shapes, however many values it has.
type Shape = Vec<(usize, u64)>;

/// Permits of which none covers another, by ABI and call, and then by shape.
#[derive(Clone, Default, PartialEq)]
pub struct Permits(BTreeMap<(Abi, u32), BTreeMap<Shape, BTreeSet<Permit>>>);

impl Permits {
    pub fn covers(&self, permit: &Permit) -> bool {
        let mut shapes = self
            .0
            .get(&(permit.abi, permit.number))
            .into_iter()
            .flatten();
        shapes.any(|(shape, held)| {
            permit
                .widened_to(shape)
                .is_some_and(|it| held.contains(&it))
        })
    }

    pub fn add(&mut self, permit: Permit) {
        if self.covers(&permit) {
            return;
        }
        let shapes = self.0.entry((permit.abi, permit.number)).or_default();
        let shape = permit.shape();
        shapes.retain(|other, held| {
            let widens = |it: &Permit| it.widened_to(&shape).is_some();
            if *other != shape && held.first().is_some_and(widens) {
                held.retain(|it| it.widened_to(&shape).as_ref() != Some(&permit));
            }
            !held.is_empty()
        });
        shapes.entry(shape).or_default().insert(permit);
    }

    /// The permits of each call, in order.
    pub fn by_call(&self) -> impl Iterator<Item = Vec<&Permit>> {
        self.0.values().map(|shapes| {
            let mut permits = Vec::from_iter(shapes.values().flatten());
            permits.sort();
            permits
        })
    }

    pub fn iter(&self) -> impl Iterator<Item = &Permit> {
        self.by_call().flatten()
    }
}

impl FromIterator<Permit> for Permits {
    fn from_iter<All: IntoIterator<Item = Permit>>(all: All) -> Self {
        let mut permits = Permits::default();
        all.into_iter().for_each(|permit| permits.add(permit));
        permits
    }
}
