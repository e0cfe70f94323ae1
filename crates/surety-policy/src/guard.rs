//! Conditions on the capabilities and the kernel.

use std::collections::BTreeSet;

use crate::{Capability, KernelVersion};

/// The settings with some capabilities, without others, and with a kernel in a range.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct Guard {
    /// As [`Capability::bits`] gives them, like `lacked`.
    pub held: u64,
    pub lacked: u64,
    pub from: KernelVersion,
    pub below: KernelVersion,
}

impl Guard {
    pub const ALWAYS: Guard = Guard {
        held: 0,
        lacked: 0,
        from: KernelVersion { major: 0, minor: 0 },
        below: KernelVersion {
            major: u32::MAX,
            minor: u32::MAX,
        },
    };

    pub fn holding(capability: Capability) -> Guard {
        Guard {
            held: Capability::bits(&[capability]),
            ..Guard::ALWAYS
        }
    }

    pub fn since(from: KernelVersion) -> Guard {
        Guard {
            from,
            ..Guard::ALWAYS
        }
    }

    /// Where both hold, if anywhere.
    pub fn and(self, other: Guard) -> Option<Guard> {
        let both = Guard {
            held: self.held | other.held,
            lacked: self.lacked | other.lacked,
            from: self.from.max(other.from),
            below: self.below.min(other.below),
        };
        (both.held & both.lacked == 0 && both.from < both.below).then_some(both)
    }

    pub fn admits(self, held: u64, kernel: KernelVersion) -> bool {
        self.held & !held == 0
            && self.lacked & held == 0
            && (self.from..self.below).contains(&kernel)
    }

    /// The versions at which it starts or stops holding.
    pub fn kernels(self) -> impl Iterator<Item = KernelVersion> {
        let is_bound = |it: &_| ![Guard::ALWAYS.from, Guard::ALWAYS.below].contains(it);
        [self.from, self.below].into_iter().filter(is_bound)
    }

    /// Its kernel that is closest to `wanted`.
    pub fn kernel_near(self, wanted: KernelVersion) -> KernelVersion {
        match wanted < self.below {
            true => wanted.max(self.from),
            false => self.below.previous().max(self.from),
        }
    }

    /// Whether one of `guards` holds throughout this one, or none anywhere in it. Otherwise, one
    /// that holds in a part of it.
    pub fn settles(self, guards: &BTreeSet<Guard>) -> Result<bool, Guard> {
        let mut answer = Ok(false);
        for &guard in guards {
            match self.and(guard) {
                Some(both) if both == self => return Ok(true),
                Some(_) if answer.is_ok() => answer = Err(guard),
                _ => {}
            }
        }
        answer
    }

    /// Two halves, by something that `open` asks and this leaves open. The first is the plainer:
    /// it lacks the capability, or lies towards the `usual` kernel.
    pub fn split(self, open: Guard, usual: KernelVersion) -> [Guard; 2] {
        let (mut first, mut second) = (self, self);
        let asked = (open.held | open.lacked) & !(self.held | self.lacked);
        if asked != 0 {
            let bit = 1 << asked.trailing_zeros();
            first.lacked |= bit;
            second.held |= bit;
            return [first, second];
        }
        let bound = match open.from > self.from {
            true => open.from,
            false => open.below,
        };
        (first.below, second.from) = (bound, bound);
        match usual < bound {
            true => [first, second],
            false => [second, first],
        }
    }
}
