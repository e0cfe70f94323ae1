//! Calls with conditions, as the tables write them: `name` or `name(parameter&MASK=VALUE,other=0)`.

use surety_core::{Abi, Argument, Condition, Operand, Relation, Width};

use super::constants::try_evaluate;
use super::{Call, call_by_name, is_linux_call};

const TWIN_SUFFIXES: [&str; 4] = ["", "32", "64", "_time64"];

/// The lines of a table, without its comments.
pub fn rows(table: &str) -> impl Iterator<Item = &str> {
    (table.lines()).filter(|line| !line.is_empty() && !line.starts_with('#'))
}

/// `argument & mask == value`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Equality {
    /// The argument's register.
    pub index: usize,
    /// The bits that count.
    pub mask: u64,
    /// What they must be.
    pub value: u64,
}

impl Equality {
    /// The smallest arguments that pass all of these, if any do.
    pub fn example(all: &[Equality]) -> [u64; 6] {
        let mut arguments = [0; 6];
        all.iter().for_each(|it| arguments[it.index] |= it.value);
        arguments
    }

    pub(crate) fn condition(&self) -> Condition {
        Condition::Compare {
            relation: Relation::Eq,
            signed: false,
            left: Operand::Argument(Argument {
                index: self.index as u8,
                width: Width::Bits64,
                signed: false,
                mask: self.mask,
            }),
            right: Operand::Constant(self.value),
        }
    }
}

/// A call and its twins, perhaps only with certain arguments.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Pattern {
    /// The call's name.
    pub name: &'static str,
    /// Each is a parameter, a mask and a value.
    tests: Vec<[&'static str; 3]>,
}

impl Pattern {
    /// The patterns in a table's words. `A/B` as the last value gives one for each.
    pub fn parse_all(words: &'static str) -> Vec<Pattern> {
        let mut patterns = Vec::new();
        for word in words.split_whitespace() {
            let (name, tests) = word.trim_end_matches(')').split_once('(').unzip();
            let test = |text: &'static str| {
                let (subject, value) = text.split_once('=').expect("a test has a value");
                let (parameter, mask) = subject.split_once('&').unwrap_or((subject, "-1"));
                [parameter, mask, value]
            };
            let mut tests = Vec::from_iter(tests.iter().flat_map(|it| it.split(',')).map(test));
            let (name, last) = (name.unwrap_or(word), tests.pop());
            let choices = last.iter().flat_map(|&[parameter, mask, values]| {
                let tests = &tests[..];
                (values.split('/')).map(move |it| [tests, &[[parameter, mask, it]]].concat())
            });
            let choices = choices.chain(last.is_none().then(Vec::new));
            patterns.extend(choices.map(|tests| Pattern { name, tests }));
        }
        patterns
    }

    /// The call with any arguments, by the name that its twins share.
    pub fn of_call(name: &'static str) -> Pattern {
        let mut stems = TWIN_SUFFIXES
            .iter()
            .rev()
            .flat_map(|it| name.strip_suffix(it));
        Pattern {
            name: stems.find(|it| is_linux_call(it)).unwrap_or(name),
            tests: Vec::new(),
        }
    }

    /// Whether it is about this call, whatever the arguments.
    pub fn names(&self, call: &str) -> bool {
        (call.strip_prefix(self.name)).is_some_and(|suffix| TWIN_SUFFIXES.contains(&suffix))
    }

    /// Whether it takes any arguments.
    pub fn is_whole(&self) -> bool {
        self.tests.is_empty()
    }

    /// Its conditions for one of its calls, unless that lacks a parameter or the ABI a constant.
    pub fn tests_of(&self, abi: Abi, call: &Call) -> Option<Vec<Equality>> {
        let test = |&[parameter, mask, value]: &[&str; 3]| {
            let index = call.position(parameter)?;
            let mask = try_evaluate(abi, mask)? & call.parameters[index].mask();
            let value = try_evaluate(abi, value)? & mask;
            Some(Equality { index, mask, value })
        };
        self.tests.iter().map(test).collect()
    }

    /// Its calls on an ABI, each with its conditions.
    pub fn on(&self, abi: Abi) -> impl Iterator<Item = (&'static Call, Vec<Equality>)> {
        TWIN_SUFFIXES.iter().filter_map(move |suffix| {
            let call = call_by_name(abi, &format!("{}{suffix}", self.name))?;
            Some((call, self.tests_of(abi, call)?))
        })
    }
}
