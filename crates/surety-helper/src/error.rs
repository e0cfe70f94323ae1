//! What ends the helper.

use std::io::{self, ErrorKind};

use crate::protocol::Unreadable;

pub const DEVICE: &str = "/dev/surety_jit";

/// Why the helper cannot go on.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// The kernel does not take a helper.
    #[error("cannot open {DEVICE}: {0}")]
    Open(io::Error),
    /// The built-in helper could not install its filter.
    #[error("cannot confine itself: {0}")]
    Confine(io::Error),
    /// The kernel gives no more requests.
    #[error("cannot read {DEVICE}: {0}")]
    Read(io::Error),
    /// A request cannot even be declined.
    #[error(transparent)]
    Request(#[from] Unreadable),
}

impl Error {
    /// Whether the kernel has forbidden this helper, so that starting it again is of no use.
    pub fn is_refusal(&self) -> bool {
        matches!(self, Error::Open(it) | Error::Read(it) if it.kind() == ErrorKind::PermissionDenied)
    }

    /// What to do about it, if there is something to say.
    pub fn advice(&self) -> Option<&'static str> {
        let Error::Open(error) = self else {
            return None;
        };
        Some(match error.kind() {
            ErrorKind::NotFound => "it needs a kernel from `surety kernel build --with jit`",
            ErrorKind::PermissionDenied => {
                "it needs root with CAP_SYS_MODULE, on a kernel that would load unsigned modules"
            }
            ErrorKind::ResourceBusy => "a helper is running: see /proc/surety_jit/counters",
            _ => return None,
        })
    }
}
