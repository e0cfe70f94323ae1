//! The rules of Linux's audit.

use crate::wire::Reply;

/// The most bytes that a netlink attribute holds.
pub const MAX_SIZE: usize = 0xffff - 4;

/// A broken rule, and the operation that breaks it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error("the operation at byte {offset}: {violation}")]
pub struct Rejection {
    /// The operation's offset in bytes.
    pub offset: usize,
    /// The rule.
    pub violation: Violation,
}

/// The rules that bytecode can break.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, thiserror::Error)]
pub enum Violation {
    /// It has under four bytes.
    #[error("bytecode needs at least one operation")]
    Empty,
    /// It has more than [`MAX_SIZE`].
    #[error("bytecode may have at most {MAX_SIZE} bytes")]
    TooLong,
    /// An operation is unknown.
    #[error("the operation codes are 0 to 13")]
    UnknownOperation,
    /// An operation runs past the end.
    #[error("an operation's arguments must end within the bytecode")]
    Truncated,
    /// An address family is unknown.
    #[error("an address family must be AF_UNSPEC, AF_INET or AF_INET6")]
    UnknownFamily,
    /// A prefix is longer than its address.
    #[error("a prefix may not be longer than its address")]
    PrefixTooLong,
    /// A mark is tested without the capability. Linux answers `EPERM`, and to the rest `EINVAL`.
    #[error("testing a mark needs CAP_NET_ADMIN")]
    NeedsNetAdmin,
    /// An offset is unaligned, within its own operation, or too far past the end.
    #[error(
        "an offset must be a multiple of 4 that leaves its operation and stops at the end, \
         or for `no` 4 bytes past it"
    )]
    InvalidOffset,
    /// A `no` offset leads to no operation.
    #[error("a `no` offset must lead to an operation that the `yes` offsets reach")]
    OffChain,
    /// It was given to the JIT for a machine of the other byte order.
    #[error("bytecode must have its target's byte order")]
    OtherByteOrder,
}

impl Violation {
    /// All that Linux's audit has, in the specification's order.
    pub const ALL: [Violation; 9] = [
        Violation::Empty,
        Violation::TooLong,
        Violation::UnknownOperation,
        Violation::Truncated,
        Violation::UnknownFamily,
        Violation::PrefixTooLong,
        Violation::NeedsNetAdmin,
        Violation::InvalidOffset,
        Violation::OffChain,
    ];

    /// A stable name, for scripts.
    pub const fn name(self) -> &'static str {
        match self {
            Violation::Empty => "empty",
            Violation::TooLong => "too-long",
            Violation::UnknownOperation => "unknown-operation",
            Violation::Truncated => "missing-arguments",
            Violation::UnknownFamily => "unknown-family",
            Violation::PrefixTooLong => "prefix-too-long",
            Violation::NeedsNetAdmin => "needs-net-admin",
            Violation::InvalidOffset => "invalid-offset",
            Violation::OffChain => "off-chain",
            Violation::OtherByteOrder => "other-byte-order",
        }
    }
}

impl Rejection {
    pub(super) fn read(reply: &mut Reply) -> Option<Self> {
        reply.flag().then(|| Rejection {
            offset: reply.index(),
            violation: reply.one_of(&Violation::ALL),
        })
    }
}
