//! Names for the values of arguments, from the table in `arguments.txt`.

use std::sync::LazyLock;

use surety_core::Abi;

use super::constants::evaluate;
use super::{Call, constant, constant_names};

#[derive(Default)]
struct Entry {
    /// Each is a call, or `*`, and a parameter.
    places: Vec<(&'static str, &'static str)>,
    /// Another parameter, then the values that it must have.
    when: Vec<&'static str>,
    field: Option<&'static str>,
    choices: Vec<&'static str>,
    flags: Vec<&'static str>,
    octal: bool,
}

static ENTRIES: LazyLock<Vec<Entry>> = LazyLock::new(|| {
    let paragraphs = include_str!("arguments.txt").split("\n\n");
    paragraphs.skip(1).map(Entry::parse).collect()
});

impl Entry {
    fn parse(paragraph: &'static str) -> Entry {
        let mut entry = Entry::default();
        for line in paragraph.lines() {
            match Vec::from_iter(line.split_whitespace())[..] {
                ["when", ref words @ ..] => entry.when.extend(words),
                ["field", mask] => entry.field = Some(mask),
                ["choice", ref names @ ..] => entry.choices.extend(names),
                ["flags", ref names @ ..] => entry.flags.extend(names),
                ["octal"] => entry.octal = true,
                ref places => entry.places.extend(places.iter().map(|place| {
                    (place.split_once('.')).expect("a place is a call and a parameter")
                })),
            }
        }
        entry
    }

    fn applies(&self, abi: Abi, call: &Call, index: usize, known: &[Option<u64>; 6]) -> bool {
        let is_place = |&(name, parameter): &(&str, &str)| {
            matches(name, call.name) && parameter == call.parameters[index].name
        };
        let holds = |(other, names): (&&str, &[&str])| {
            let value = (call.position(other))
                .and_then(|other| Some(known[other]? & call.parameters[other].mask()));
            value.is_some_and(|it| {
                names
                    .iter()
                    .any(|name| constant(abi, name) == Some(it.into()))
            })
        };
        self.places.iter().any(is_place) && self.when.split_first().is_none_or(holds)
    }
}

fn matches(pattern: &str, name: &str) -> bool {
    (pattern.strip_suffix('*')).map_or(pattern == name, |prefix| name.starts_with(prefix))
}

type Named = (&'static str, u64);

/// The constants that fit in `bits`, the preferred first. A prefix takes those that `wanted` does.
fn expand(abi: Abi, patterns: &[&str], bits: u64, wanted: fn(u64) -> bool) -> Vec<Named> {
    let left_out = Vec::from_iter(patterns.iter().filter_map(|it| it.strip_prefix('!')));
    let mut all = Vec::new();
    for pattern in patterns.iter().filter(|it| !it.starts_with('!')) {
        let mut names = Vec::from_iter(constant_names().filter(|name| matches(pattern, name)));
        names.retain(|name| !left_out.iter().any(|other| matches(other, name)));
        names.sort_by_key(|name| name.len());
        all.extend(names.into_iter().filter_map(|name| {
            let value = constant(abi, name).filter(|&value| value <= bits.into())? as u64 & bits;
            (name == *pattern || wanted(value)).then_some((name, value))
        }));
    }
    all
}

/// The names of one parameter's values on one ABI. Whatever it writes is a constant that SCPL reads
/// back as the same bits of that parameter. Bits beyond the parameter's width are never named.
///
/// ```
/// use surety_core::Abi;
/// use surety_policy::tables::{ValueNames, call_by_name};
///
/// let socket = call_by_name(Abi::X86_64, "socket").unwrap();
/// let names = ValueNames::of(Abi::X86_64, socket, 1, &[None; 6]).unwrap();
/// assert_eq!(names.value(0x80001).unwrap(), "SOCK_STREAM|SOCK_CLOEXEC");
/// assert_eq!(names.mask(0xf).unwrap(), "SOCK_TYPE_MASK");
/// assert_eq!(names.masked(0xf, 2).unwrap(), "SOCK_DGRAM");
/// ```
#[derive(Clone, Debug)]
pub struct ValueNames {
    /// The bits that the parameter has.
    bits: u64,
    /// The bits that hold one of `choices`, as the table spells them and as a number.
    field: Option<Named>,
    choices: Vec<Named>,
    flags: Vec<Named>,
    octal: bool,
}

impl ValueNames {
    /// The names for the parameter in register `index`, if it has any. `known` holds the other
    /// registers whose values are settled, since a socket option's name depends on its level.
    pub fn of(abi: Abi, call: &Call, index: usize, known: &[Option<u64>; 6]) -> Option<Self> {
        let bits = call.parameters.get(index)?.mask();
        let entry = (ENTRIES.iter()).find(|entry| entry.applies(abi, call, index, known))?;
        Some(ValueNames {
            bits,
            field: entry.field.map(|mask| (mask, evaluate(abi, mask) & bits)),
            choices: expand(abi, &entry.choices, bits, |_| true),
            flags: expand(abi, &entry.flags, bits, u64::is_power_of_two),
            octal: entry.octal,
        })
    }

    /// The flags that may be added to a value.
    pub(crate) fn flags(&self) -> impl Iterator<Item = u64> {
        self.flags.iter().map(|it| it.1)
    }

    /// A whole value, such as `O_WRONLY|O_CREAT`. `None` if a plain number says as much.
    pub fn value(&self, value: u64) -> Option<String> {
        self.masked(u64::MAX, value)
    }

    /// The value in `argument & mask == value`. A 0 is `O_RDONLY` only if the mask covers that field.
    pub fn masked(&self, mask: u64, value: u64) -> Option<String> {
        let choice = |value| {
            self.choices
                .iter()
                .find(|choice| choice.1 == value)
                .copied()
        };
        let covers = |bits: u64| bits & !mask == 0;
        let chosen = match self.field {
            None | Some((_, 0)) => choice(value).filter(|_| value != 0 || covers(self.bits)),
            // Some choices, such as FUTEX_WAIT_PRIVATE, hold a flag too.
            Some((_, field)) if covers(field) => choice(value).or(choice(value & field)),
            Some((_, field)) => choice(value & field).filter(|choice| choice.1 != 0),
        };
        self.join(chosen, value)
    }

    /// The mask in `argument & mask`, such as `O_ACCMODE|O_CREAT`.
    pub fn mask(&self, mask: u64) -> Option<String> {
        let field = (self.field).filter(|&(_, field)| field != 0 && field & !mask == 0);
        field.map_or_else(
            || self.masked(0, mask),
            |field| self.join(Some(field), mask),
        )
    }

    /// `first`, then the flags among the other bits from the lowest up, then what is left.
    fn join(&self, first: Option<Named>, value: u64) -> Option<String> {
        let mut rest = value & !first.map_or(0, |first| first.1);
        let field = self.field.map_or(0, |field| field.1);
        let mut flags = Vec::new();
        for &(name, bits) in &self.flags {
            if bits != 0 && bits & !rest == 0 && bits & field == 0 {
                flags.push((name, bits));
                rest &= !bits;
            }
        }
        flags.sort_by_key(|flag| flag.1);
        let mut parts = Vec::from_iter(first.iter().chain(&flags).map(|part| part.0.to_owned()));
        match rest {
            0 => {}
            _ if self.octal => parts.push(format!("{rest:#o}")),
            _ if parts.is_empty() => {}
            _ => parts.push(format!("{rest:#x}")),
        }
        (!parts.is_empty()).then(|| parts.join("|"))
    }
}

/// One argument of a call as the kernel reads it: by name where it has one, else as a number.
///
/// ```
/// use surety_core::Abi;
/// use surety_policy::tables::{call_by_name, format_argument};
///
/// let call = call_by_name(Abi::X86_64, "setsockopt").unwrap();
/// let format = |index| format_argument(Abi::X86_64, call, index, &[u64::MAX, 6, 1, 0x7000, 4, 0]);
/// assert_eq!([0, 1, 2, 3].map(format), ["-1", "SOL_TCP", "TCP_NODELAY", "0x7000"]);
/// ```
pub fn format_argument(abi: Abi, call: &Call, index: usize, registers: &[u64; 6]) -> String {
    let Some(parameter) = call.parameters.get(index) else {
        return format!("{:#x}", registers[index]);
    };
    let value = registers[index] & parameter.mask();
    let names = ValueNames::of(abi, call, index, &registers.map(Some));
    if let Some(name) = names.and_then(|names| names.value(value)) {
        return name;
    }
    let unused = parameter.mask().leading_zeros();
    match (value << unused).cast_signed() >> unused {
        negative @ -0xffff..0 if parameter.signed => negative.to_string(),
        0 => "0".into(),
        // Process IDs reach 2²², and a large or unnamed request is a pattern of bits.
        1..=0x40_0000 if !parameter.pointer && parameter.name != "cmd" => value.to_string(),
        _ => format!("{value:#x}"),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::tables::calls;

    #[test]
    fn the_table_names_only_what_exists() {
        for entry in ENTRIES.iter() {
            for (name, parameter) in &entry.places {
                let mut all = Abi::ALL.into_iter().flat_map(calls);
                let is_it = |it: &Call| matches(name, it.name) && it.position(parameter).is_some();
                assert!(all.any(is_it), "{name}.{parameter}");
            }
            let values = entry.when.iter().skip(1);
            for pattern in values.chain(&entry.choices).chain(&entry.flags) {
                let pattern = pattern.trim_start_matches('!');
                assert!(constant_names().any(|it| matches(pattern, it)), "{pattern}");
            }
        }
    }
}
