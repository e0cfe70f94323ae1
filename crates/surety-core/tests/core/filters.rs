//! Filters with known answers. The listing tests of the command cover the decoded instructions.

use surety_core::{Abi, Call, Filter, Kind, Outcome, Rejection, Truncated, Violation};

use crate::{branch, filter, record};

#[test]
fn bytes_are_little_endian_records() {
    let bytes = [0x15, 0x01, 2, 3, 4, 5, 6, 7];
    let read = Filter::from_bytes(&bytes).unwrap();
    assert_eq!(read.records(), [branch(0x0115, 0x0706_0504, 2, 3)]);
    assert_eq!(read.to_bytes(), bytes);
    assert_eq!(Filter::from_bytes(&[0; 13]), Err(Truncated { length: 13 }));
}

#[test]
fn each_violation_is_named_at_its_instruction() {
    use Violation::*;
    let ret = record(0x06, 0);
    let after_one = |culprit| vec![record(0x00, 0), culprit, ret];
    let far = [
        vec![record(0x05, 3000)],
        vec![record(0x20, 4); 3000],
        vec![ret],
    ]
    .concat();
    let cases = [
        (Kind::Seccomp, vec![], 0, Empty),
        (Kind::Seccomp, vec![ret; 5000], 4096, TooLong),
        (Kind::Seccomp, vec![ret, record(0x00, 0)], 1, NoFinalReturn),
        (
            Kind::Seccomp,
            after_one(branch(0x15, 0, 0, 1)),
            1,
            JumpPastEnd,
        ),
        (Kind::Socket, far, 0, JumpTooFar),
        (Kind::Seccomp, after_one(record(0x34, 0)), 1, DivisionByZero),
        (
            Kind::Seccomp,
            after_one(record(0x64, 32)),
            1,
            OversizedShift,
        ),
        (Kind::Seccomp, after_one(record(0x02, 16)), 1, NoSuchCell),
        (
            Kind::Seccomp,
            after_one(record(0x60, 0)),
            1,
            UnwrittenScratch,
        ),
        (
            Kind::Socket,
            after_one(record(0x20, 0xffff_f040)),
            1,
            UnknownAncillary,
        ),
        (Kind::Seccomp, after_one(record(0x94, 3)), 1, NotInSeccomp),
        (
            Kind::Seccomp,
            after_one(record(0x20, 2)),
            1,
            InvalidSeccompLoad,
        ),
        (
            Kind::Socket,
            after_one(record(0x0106, 0)),
            1,
            UnknownOpcode(0x0106),
        ),
    ];
    for (kind, records, position, violation) in cases {
        assert_eq!(
            filter(&records).check(kind),
            Err(Rejection {
                position,
                violation
            })
        );
    }
}

#[test]
fn a_run_gives_its_result_and_path() {
    let filter = filter(&[
        record(0x20, 0),
        branch(0x15, 7, 1, 0),
        record(0x06, 1),
        record(0x16, 0),
    ]);
    let calls = [7, 8].map(|number| Call::new(Abi::Arm, number, [0; 6]));
    let expected = [
        Outcome {
            result: 7,
            path: vec![0, 1, 3],
        },
        Outcome {
            result: 1,
            path: vec![0, 1, 2],
        },
    ];
    assert_eq!(filter.run_on_calls(&calls).unwrap(), expected);
}

#[test]
fn a_rejected_filter_is_not_run() {
    let outcome = filter(&[record(0x60, 0), record(0x16, 0)]).run_on_calls(&[Call::default()]);
    assert_eq!(outcome.unwrap_err().violation, Violation::UnwrittenScratch);
}
