//! The calls whose arguments x86 hides from a filter. `socketcall` and `ipc` reach other calls by a
//! selector in their first argument, and the first `mmap` and `select` take a pointer to theirs.

use surety_core::Abi;
use surety_core::elaborate::Route;

use crate::tables::{self, Call};

pub(crate) struct Multiplexer {
    pub name: &'static str,
    pub number: u32,
    pub selector_mask: u64,
    pub selectors: &'static [(&'static str, u64)],
}

pub(crate) const MULTIPLEXERS: [Multiplexer; 2] = [SOCKETCALL, IPC];

const IN_MEMORY: [&str; 2] = ["mmap", "select"];

const SOCKETCALL: Multiplexer = Multiplexer {
    name: "socketcall",
    number: 102,
    selector_mask: u64::MAX,
    selectors: &[
        ("socket", 1),
        ("bind", 2),
        ("connect", 3),
        ("listen", 4),
        ("accept", 5),
        ("getsockname", 6),
        ("getpeername", 7),
        ("socketpair", 8),
        ("send", 9),
        ("recv", 10),
        ("sendto", 11),
        ("recvfrom", 12),
        ("shutdown", 13),
        ("setsockopt", 14),
        ("getsockopt", 15),
        ("sendmsg", 16),
        ("recvmsg", 17),
        ("accept4", 18),
        ("recvmmsg", 19),
        ("sendmmsg", 20),
    ],
};

const IPC: Multiplexer = Multiplexer {
    name: "ipc",
    number: 117,
    // The upper half is a version, which does not change the call reached.
    selector_mask: 0xffff,
    selectors: &[
        ("semop", 1),
        ("semget", 2),
        ("semctl", 3),
        ("semtimedop", 4),
        ("msgsnd", 11),
        ("msgrcv", 12),
        ("msgget", 13),
        ("msgctl", 14),
        ("shmat", 21),
        ("shmdt", 22),
        ("shmget", 23),
        ("shmctl", 24),
    ],
};

/// The name of the multiplexer that reaches the call `name`.
pub(crate) fn reaching(name: &str) -> Option<&'static str> {
    [("socketcall", SOCKETCALL), ("ipc", IPC)]
        .into_iter()
        .find(|(_, multiplexer)| multiplexer.selectors.iter().any(|entry| entry.0 == name))
        .map(|(multiplexer, _)| multiplexer)
}

/// The routes through the multiplexers of `abi` to the calls that are `wanted`.
pub(crate) fn routes_to(abi: Abi, wanted: impl Fn(&str) -> bool) -> Vec<Route> {
    let mut routes = Vec::new();
    for multiplexer in MULTIPLEXERS.iter().filter(|_| abi == Abi::X86) {
        let selectors = multiplexer.selectors.iter().filter(|it| wanted(it.0));
        routes.extend(selectors.map(|&(name, selector)| Route {
            via: multiplexer.number,
            mask: multiplexer.selector_mask as u32,
            selector: selector as u32,
            direct: tables::call_by_name(abi, name).map(|call| call.number),
        }));
    }
    routes
}

/// The route of a call that takes its arguments in memory.
pub(crate) const fn route_in_memory(call: &Call) -> Route {
    Route {
        via: call.number,
        mask: 0,
        selector: 0,
        direct: Some(call.number),
    }
}

/// Every route of `abi`.
pub(crate) fn routes(abi: Abi) -> Vec<Route> {
    let calls = IN_MEMORY
        .iter()
        .filter_map(|name| tables::call_by_name(abi, name));
    let in_memory = calls.filter(|call| takes_arguments_in_memory(abi, call));
    [
        routes_to(abi, |_| true),
        in_memory.map(route_in_memory).collect(),
    ]
    .concat()
}

pub(crate) fn is_multiplexer(abi: Abi, number: u32) -> bool {
    abi == Abi::X86 && MULTIPLEXERS.iter().any(|it| it.number == number)
}

/// x86's first `mmap` and `select` take one pointer to all their arguments.
pub(crate) fn takes_arguments_in_memory(abi: Abi, call: &Call) -> bool {
    abi == Abi::X86 && IN_MEMORY.contains(&call.name)
}
