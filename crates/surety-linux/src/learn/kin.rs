//! The calls that another libc or another machine makes in place of those that were seen.

use surety_core::Abi;
use surety_policy::tables::{self, Call, Equality, Kinship, Pattern, families};

use super::allowlist::Entry;

/// The machines between which a policy carries over. Their constants agree wherever `learn` uses one.
pub const PORTABLE: [Abi; 2] = [Abi::X86_64, Abi::Aarch64];

/// The same call on the other of those machines, if that has it.
pub fn ported(entry: &Entry) -> Option<Entry> {
    let place = PORTABLE.iter().position(|&it| it == entry.abi)?;
    let (own, abi) = (entry.known()?, PORTABLE[1 - place]);
    let call = tables::call_by_name(abi, own.name)?;
    Some(Entry::new(abi, call, carried(&entry.tests, own, call)?))
}

/// The uses of other calls that do nothing but what the entry allows.
pub fn relatives(entry: &Entry) -> Vec<Entry> {
    let Some(own) = entry.known() else {
        return Vec::new();
    };
    let twins = [Pattern::of_call(own.name)];
    let listed = families(Kinship::Same).chain(families(Kinship::Wider));
    let listed = listed.map(|it| (&it.calls[..], &it.others[..]));
    let mut relatives = Vec::new();
    for (members, others) in Vec::from_iter(listed)
        .into_iter()
        .chain([(&twins[..], &twins[..])])
    {
        let members = members.iter().filter(|it| it.names(own.name));
        for uses in members.filter_map(|it| it.tests_of(entry.abi, own)) {
            let Some(rest) = beyond(&entry.tests, &uses) else {
                continue;
            };
            for (call, tests) in others.iter().flat_map(|it| it.on(entry.abi)) {
                let rest = carried(&rest, own, call).filter(|_| call != own);
                let tests = rest.and_then(|it| Some([beyond(&tests, &it)?, it].concat()));
                relatives.extend(tests.map(|it| Entry::new(entry.abi, call, it)));
            }
        }
    }
    relatives
}

/// What `tests` ask that `given` does not, unless they contradict it.
fn beyond(tests: &[Equality], given: &[Equality]) -> Option<Vec<Equality>> {
    let mut rest = tests.to_vec();
    for test in &mut rest {
        for known in given.iter().filter(|it| it.index == test.index) {
            if (test.value ^ known.value) & test.mask & known.mask != 0 {
                return None;
            }
            (test.mask, test.value) = (test.mask & !known.mask, test.value & !known.mask);
        }
    }
    rest.retain(|it| it.mask != 0);
    Some(rest)
}

/// The tests of one call on the parameters of another that have the same names.
fn carried(tests: &[Equality], from: &Call, to: &Call) -> Option<Vec<Equality>> {
    let carry = |test: &Equality| {
        let index = to.position(from.parameters[test.index].name)?;
        let mask = test.mask & to.parameters[index].mask();
        (test.value & !mask == 0).then_some(Equality {
            index,
            mask,
            ..*test
        })
    };
    tests.iter().map(carry).collect()
}
