//! The checker accepts exactly what Linux accepts.

use std::collections::HashSet;
use std::io;
use std::os::unix::net::UnixDatagram;
use std::sync::atomic::Ordering::Relaxed;

use surety_core::{Filter, Kind, Record, Violation};

use super::{Shared, attach, in_child, install};
use crate::random::filters::{ANCILLARY, doubtful, scratch_maze};
use crate::random::seeds;
use crate::{branch, filter, record};

const KINDS: [Kind; 2] = [Kind::Seccomp, Kind::Socket];
const ALLOW: Record = Record {
    code: 0x06,
    jt: 0,
    jf: 0,
    k: 0x7fff_0000,
};

fn linux_accepts(kind: Kind, filter: &Filter) -> bool {
    let errno = |result: io::Result<()>| {
        result
            .err()
            .and_then(|error| error.raw_os_error())
            .unwrap_or(0)
    };
    let errno = match kind {
        Kind::Socket => errno(attach(&UnixDatagram::pair().unwrap().0, filter)),
        Kind::Seccomp => {
            let report = Shared::new(1);
            report[0].store(-1, Relaxed);
            in_child(|| report[0].store(errno(install(filter)).into(), Relaxed));
            report[0].load(Relaxed) as i32
        }
    };
    match errno {
        // Linux charges for memory only once the filter has passed every check.
        0 | libc::ENOMEM => true,
        libc::EINVAL => false,
        other => panic!("unexpected error {other}"),
    }
}

/// The checker's answer, once Linux is seen to agree.
#[track_caller]
fn agreed(kind: Kind, records: &[Record]) -> Option<Violation> {
    let filter = filter(records);
    let answer = filter.check(kind);
    let shown = &records[..records.len().min(12)];
    assert_eq!(
        answer.is_ok(),
        linux_accepts(kind, &filter),
        "{kind:?}: {answer:?} for {shown:x?}"
    );
    answer.err().map(|rejection| rejection.violation)
}

#[test]
fn the_same_opcodes_are_known() {
    for (kind, count) in [(Kind::Seccomp, 41), (Kind::Socket, 49)] {
        let accepted = |&code: &u16| {
            let records = [vec![record(0x02, 4), record(code, 4)], vec![ALLOW; 5]].concat();
            agreed(kind, &records).is_none()
        };
        assert_eq!((0..0x120).chain([0x8006]).filter(accepted).count(), count);
    }
}

#[test]
fn the_same_lengths_are_accepted() {
    for kind in KINDS {
        let answers = [0, 1, 4096, 4097].map(|length| agreed(kind, &vec![ALLOW; length]));
        assert_eq!(
            answers,
            [Some(Violation::Empty), None, None, Some(Violation::TooLong)]
        );
    }
}

#[test]
fn the_same_offsets_are_accepted() {
    let offsets = || {
        (0..72)
            .chain(ANCILLARY - 2..ANCILLARY + 72)
            .chain([u32::MAX - 3])
    };
    for (kind, count) in [(Kind::Seccomp, 16), (Kind::Socket, 72 + 2 + 16)] {
        let accepted = |&offset: &u32| agreed(kind, &[record(0x20, offset), ALLOW]).is_none();
        assert_eq!(offsets().filter(accepted).count(), count);
    }
}

#[test]
fn the_same_random_filters_are_accepted() {
    let mut answers = HashSet::new();
    for (_, mut rng) in seeds(1500) {
        for kind in KINDS {
            answers.insert(agreed(kind, &doubtful(&mut rng, kind)).map(Violation::name));
        }
    }
    // Acceptance, and every rule but the three about length.
    assert_eq!(answers.len(), 11, "{answers:?}");
}

#[test]
fn the_scratch_scan_has_the_same_quirks() {
    let (store, load) = (record(0x02, 0), record(0x60, 0));
    for kind in KINDS {
        // Dead code after a jump may read anything, but not after a return.
        assert_eq!(agreed(kind, &[record(0x05, 1), load, ALLOW]), None);
        assert_eq!(
            agreed(kind, &[ALLOW, load, ALLOW]),
            Some(Violation::UnwrittenScratch)
        );
        // Safe, but what was unwritten at the return falls through it.
        let safe = [
            branch(0x15, 0, 0, 2),
            store,
            record(0x05, 1),
            ALLOW,
            load,
            ALLOW,
        ];
        assert_eq!(agreed(kind, &safe), Some(Violation::UnwrittenScratch));
    }
    let answers: HashSet<_> = seeds(3000)
        .map(|(_, mut rng)| agreed(Kind::Socket, &scratch_maze(&mut rng)))
        .collect();
    assert_eq!(
        answers,
        HashSet::from([None, Some(Violation::UnwrittenScratch)])
    );
}

/// Finds the longest jump over each instruction that the checker accepts, which measures the
/// instruction's length in eBPF, and has Linux confirm that jump and refuse the next.
#[test]
fn the_same_jumps_are_too_far() {
    let mut samples = vec![
        record(0x00, 1),
        record(0x80, 0),
        record(0x02, 0),
        record(0x16, 0),
        ALLOW,
    ];
    samples.extend([0x04, 0x34, 0x3c, 0x9c, 0x6c, 0x84, 0x07].map(|code| record(code, 1)));
    for code in [0x20, 0x28, 0x30, 0x40, 0xb1] {
        samples.extend([0, 1, 0x7fff, 0x8000, 0xfff0_0000].map(|offset| record(code, offset)));
    }
    samples.extend((0..16).map(|index| record(0x20, ANCILLARY + 4 * index)));
    for (code, k) in [(0x15, 1), (0x25, 1 << 31), (0x45, 1), (0x3d, 1 << 31)] {
        samples.extend([(0, 0), (0, 1), (1, 0), (1, 1)].map(|(jt, jf)| branch(code, k, jt, jf)));
    }

    for sample in samples {
        let jump_over = |padding: usize| {
            // Loads of 16 eBPF instructions each, which stop just short of the limit.
            let skipped = [
                vec![sample],
                vec![record(0x20, 0x8000); 2046],
                vec![record(0x87, 0); padding],
            ]
            .concat();
            [
                vec![record(0x05, skipped.len() as u32)],
                skipped,
                vec![ALLOW],
            ]
            .concat()
        };
        let paddings = Vec::from_iter(0..64);
        let too_far =
            paddings.partition_point(|&it| filter(&jump_over(it)).check(Kind::Socket).is_ok());
        assert_eq!(agreed(Kind::Socket, &jump_over(too_far - 1)), None);
        assert_eq!(
            agreed(Kind::Socket, &jump_over(too_far)),
            Some(Violation::JumpTooFar)
        );
    }
}
