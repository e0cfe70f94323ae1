//! The calls whose arguments x86 and other old ABIs hide from a filter. `socketcall` and `ipc` reach
//! other calls by a selector in their first argument, and some `mmap`s and `select`s take a pointer
//! to theirs.

use surety_core::Abi;
use surety_core::elaborate::Route;

use crate::tables::Call;

pub(crate) struct Multiplexer {
    pub name: &'static str,
    pub selector_mask: u64,
    pub selectors: &'static [(&'static str, u64)],
}

pub(crate) const MULTIPLEXERS: [Multiplexer; 2] = [SOCKETCALL, IPC];

const IN_MEMORY: [&str; 3] = ["mmap", "mmap2", "select"];

const SOCKETCALL: Multiplexer = Multiplexer {
    name: "socketcall",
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

/// Those of an ABI, each with its call. An ABI has both or neither.
pub(crate) fn multiplexers(abi: Abi) -> impl Iterator<Item = (&'static Multiplexer, Call)> {
    (MULTIPLEXERS.iter()).filter_map(move |it| Some((it, Call::named(abi, it.name)?)))
}

pub(crate) fn has_multiplexers(abi: Abi) -> bool {
    multiplexers(abi).next().is_some()
}

/// The name of the multiplexer that reaches the call `name`.
pub(crate) fn reaching(name: &str) -> Option<&'static str> {
    [("socketcall", SOCKETCALL), ("ipc", IPC)]
        .into_iter()
        .find(|(_, multiplexer)| multiplexer.selectors.iter().any(|entry| entry.0 == name))
        .map(|(multiplexer, _)| multiplexer)
}

/// The routes through the multiplexers of `abi` to the calls that are `wanted`.
pub(crate) fn routes_to(abi: Abi, wanted: impl Fn(&str) -> bool) -> Vec<Route> {
    each_route_to(abi, &wanted).collect()
}

pub(crate) fn each_route_to(
    abi: Abi,
    wanted: impl Fn(&str) -> bool,
) -> impl Iterator<Item = Route> {
    let all = MULTIPLEXERS
        .iter()
        .flat_map(|it| it.selectors.iter().map(move |entry| (it, entry)));
    all.filter(move |(_, entry)| wanted(entry.0)).filter_map(
        move |(multiplexer, &(name, selector))| {
            Some(Route {
                via: Call::named(abi, multiplexer.name)?.number,
                mask: multiplexer.selector_mask as u32,
                selector: selector as u32,
                direct: Call::named(abi, name).map(|call| call.number),
            })
        },
    )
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
    let calls = IN_MEMORY.iter().filter_map(|name| Call::named(abi, name));
    let in_memory = calls.filter(takes_arguments_in_memory);
    [
        routes_to(abi, |_| true),
        in_memory.map(|call| route_in_memory(&call)).collect(),
    ]
    .concat()
}

/// Whether the ABI has the call, by a number of its own or through a multiplexer.
pub fn can_call(abi: Abi, name: &str) -> bool {
    Call::named(abi, name).is_some() || each_route_to(abi, |it| it == name).next().is_some()
}

pub(crate) fn is_multiplexer(abi: Abi, number: u32) -> bool {
    multiplexers(abi).any(|(_, call)| call.number == number)
}

/// Whether it takes one pointer to all its arguments, as x86's first `mmap` and `select` do.
pub(crate) fn takes_arguments_in_memory(call: &Call) -> bool {
    call.parameters.len() == 1 && IN_MEMORY.contains(&call.name)
}
