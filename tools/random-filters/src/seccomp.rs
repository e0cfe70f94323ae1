//! Seccomp filters that answer an unused call with an errno. An input is six arguments.

use fastrand::Rng;
use surety_core::{Call, Filter, Kind, Record};

use crate::choice::word;
use crate::classic::{body, record};
use crate::vectors::{FILTERS, Section, Vector};

const UNUSED_CALL: u32 = 1000;
const ARGUMENTS: usize = 16;

pub fn section(rng: &mut Rng, is_32_bit: bool) -> Section {
    let register = if is_32_bit { u32::MAX.into() } else { u64::MAX };
    let call = |_| Call {
        number: UNUSED_CALL,
        arguments: [(); 6].map(|()| (u64::from(word(rng)) << 32 | u64::from(word(rng))) & register),
        ..Call::default()
    };
    let calls = Vec::from_iter((0..8).map(call));
    let vector = |number| {
        let filter = filter(rng, number);
        let outcomes = filter.run_on_calls(&calls).expect("it was built valid");
        Vector {
            filter: filter.to_bytes(),
            expected: outcomes.iter().map(|outcome| outcome.result).collect(),
        }
    };
    Section {
        inputs: Vec::from_iter(calls.iter().map(|it| it.to_bytes()[ARGUMENTS..].into())),
        vectors: (0..FILTERS).map(vector).collect(),
    }
}

fn filter(rng: &mut Rng, number: usize) -> Filter {
    // The architecture and the instruction pointer are the guest's own.
    let load = |rng: &mut Rng, _| record(0x20, ARGUMENTS as u32 + 4 * rng.u32(..12));
    let allow_other_calls = [
        record(0x20, 0),
        Record {
            jt: 1,
            ..record(0x15, UNUSED_CALL)
        },
        record(0x06, libc::SECCOMP_RET_ALLOW),
    ];
    let body = body(rng, Kind::Seccomp, number, 12, load);
    let return_errno = [record(0x44, libc::SECCOMP_RET_ERRNO), record(0x16, 0)];
    [&allow_other_calls, &body[..], &return_errno]
        .concat()
        .into()
}
