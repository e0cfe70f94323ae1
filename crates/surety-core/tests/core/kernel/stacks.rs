//! Under a stack of filters, Linux takes the action that the specification does, with its data.

use std::collections::HashSet;
use std::{mem, slice};

use fastrand::Rng;
use surety_core::diff::{Side, verdicts};
use surety_core::{Action, Call, Filter};

use super::actions::{TRIED, Trial, can_trace};
use super::{is_confined, skip};
use crate::random::{pick, seeds};
use crate::{branch, filter, record};

const KNOWN: [u32; 8] = [
    libc::SECCOMP_RET_KILL_PROCESS,
    libc::SECCOMP_RET_KILL_THREAD,
    libc::SECCOMP_RET_TRAP,
    libc::SECCOMP_RET_ERRNO,
    libc::SECCOMP_RET_USER_NOTIF,
    libc::SECCOMP_RET_TRACE,
    libc::SECCOMP_RET_LOG,
    libc::SECCOMP_RET_ALLOW,
];

/// One in each gap between the known actions, where there is room.
const UNKNOWN: [u32; 7] = [
    0xffff_0000,
    0x0001_0000,
    0x0004_0000,
    0x0006_0000,
    0x7fd0_0000,
    0x7ff1_0000,
    0x7ffe_0000,
];

/// The running kernel, as far as this host shows it.
struct Kernel {
    shows_log: bool,
}

impl Kernel {
    fn find() -> Option<Kernel> {
        if is_confined() || !can_trace() {
            skip("stacks against the kernel, since the tests are confined or may not trace");
            return None;
        }
        let logged = Trial {
            stack: &[returning(libc::SECCOMP_RET_LOG)],
            listened: None,
            arguments: [0; 6],
        };
        let shown = logged.observe_with_log();
        if let Err(error) = &shown {
            skip(&format!(
                "telling log from allow, since the audit log cannot be read: {error}"
            ));
        }
        Some(Kernel {
            shows_log: shown.is_ok(),
        })
    }

    /// Asserts that Linux does what the specification says, and returns that.
    fn confirm(&self, stack: &[Filter], arguments: [u64; 6]) -> Action {
        let expected = specified(stack, arguments);
        // Of the filters that notify, the newest wins. Were it another, the call would fail.
        let notifies = |filter| specified(slice::from_ref(filter), arguments) == Action::Notify;
        let trial = Trial {
            stack,
            listened: stack.iter().position(notifies),
            arguments,
        };
        if self.shows_log {
            // Other tests' records can overflow the socket.
            let observed = (0..5).find_map(|_| trial.observe_with_log().ok());
            assert_eq!(observed, Some(expected), "{trial:x?}");
        } else if expected == Action::Log {
            assert_eq!(trial.observe(), Action::Allow, "{trial:x?}");
        } else {
            assert_eq!(trial.observe(), expected, "{trial:x?}");
        }
        expected
    }
}

fn specified(stack: &[Filter], arguments: [u64; 6]) -> Action {
    let call = Call {
        number: TRIED as u32,
        arguments,
        ..Call::default()
    };
    verdicts(Side::Stack(stack), Side::Stack(&[]), &[call]).unwrap()[0].old
}

/// Allows every call but the one that is tried, for which it returns what `load` loads.
fn answering(load: u16, k: u32) -> Filter {
    filter(&[
        record(0x20, 0),
        branch(0x15, TRIED as u32, 1, 0),
        record(0x06, libc::SECCOMP_RET_ALLOW),
        record(load, k),
        record(0x16, 0),
    ])
}

fn returning(result: u32) -> Filter {
    answering(0x00, result)
}

/// A result that is most often a known action, and then no stricter than `KNOWN[strictest]`.
fn result(rng: &mut Rng, strictest: usize) -> u32 {
    let action = match rng.u8(..16) {
        0 => pick(rng, &UNKNOWN),
        1 => pick(rng, &KNOWN) ^ 1 << rng.u8(16..32),
        2..8 => KNOWN[strictest],
        _ => pick(rng, &KNOWN[strictest..]),
    };
    let any = rng.u32(..=0xffff);
    action | pick(rng, &[0, 1, 4094, 4095, 4096, 0xffff, any, any & 0xfff])
}

#[test]
fn each_action_is_told_from_the_others() {
    let Some(kernel) = Kernel::find() else { return };
    assert_eq!(kernel.confirm(&[], [0; 6]), Action::Allow);
    assert_eq!(
        KNOWN.map(|action| kernel.confirm(&[returning(action | 0xbeef)], [0; 6])),
        [
            Action::KillProcess,
            Action::KillThread,
            Action::Trap(0xbeef),
            Action::Errno(4095),
            Action::Notify,
            Action::Trace(0xbeef),
            Action::Log,
            Action::Allow,
        ]
    );
}

#[test]
fn every_pair_of_actions_has_the_specified_winner() {
    let Some(kernel) = Kernel::find() else { return };
    let actions = [&KNOWN[..], &UNKNOWN].concat();
    for newer in &actions {
        for older in &actions {
            // A tie goes to the newer, whether its data is the greater or the less.
            for (newer_data, older_data) in [(1, 2), (2, 1)] {
                let stack = [newer | newer_data, older | older_data].map(returning);
                kernel.confirm(&stack, [0; 6]);
            }
        }
    }
}

#[test]
fn random_stacks_get_their_verdicts() {
    let Some(kernel) = Kernel::find() else { return };
    let mut seen = HashSet::new();
    for (_, mut rng) in seeds(600) {
        // Without a limit, the kills would win nearly every deep stack.
        let strictest = rng.usize(..KNOWN.len());
        let arguments = [(); 6].map(|()| result(&mut rng, strictest).into());
        let stack = Vec::from_iter((0..rng.u8(1..=6)).map(|_| match rng.bool() {
            true => returning(result(&mut rng, strictest)),
            false => answering(0x20, 16 + 8 * rng.u32(..6)),
        }));
        seen.insert(kernel.confirm(&stack, arguments));
    }
    let kinds: HashSet<_> = seen.iter().map(mem::discriminant).collect();
    assert_eq!(kinds.len(), KNOWN.len());
    for errno in [0, 4094, 4095] {
        assert!(seen.contains(&Action::Errno(errno)), "{errno}");
    }
}
