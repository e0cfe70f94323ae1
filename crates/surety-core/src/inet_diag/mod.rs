//! The bytecode with which `ss` selects sockets. `core/Surety/Spec/InetDiag.lean` defines it.

mod operation;
mod rejection;
mod socket;

pub use operation::{Network, Operation, Relation, Side, Test};
pub use rejection::{MAX_SIZE, Rejection, Violation};
pub use socket::Socket;

use crate::ByteOrder;
use crate::jit::{self, Language};
use crate::wire::{Reply, Request};

/// INET_DIAG bytecode, which Linux may or may not accept.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Bytecode {
    bytes: Vec<u8>,
    byte_order: ByteOrder,
}

impl From<Vec<u8>> for Bytecode {
    fn from(bytes: Vec<u8>) -> Self {
        Bytecode::from_bytes_in(ByteOrder::Little, bytes)
    }
}

impl Bytecode {
    /// Bytecode for a kernel of this byte order. `From` makes it for a little-endian one.
    pub fn from_bytes_in(byte_order: ByteOrder, bytes: Vec<u8>) -> Self {
        Bytecode { bytes, byte_order }
    }

    /// The order of the bytes of its numbers.
    pub fn byte_order(&self) -> ByteOrder {
        self.byte_order
    }

    /// The payload of an `INET_DIAG_REQ_BYTECODE` attribute.
    pub fn bytes(&self) -> &[u8] {
        &self.bytes
    }

    /// The offsets that `yes` offsets lead through, each with its operation if that decodes.
    pub fn operations(&self) -> Vec<(usize, Option<Operation>)> {
        let mut reply = self.request().bytes(self.bounded()).send("diag-decode");
        let read = |reply: &mut Reply| Operation::read(reply, self.byte_order);
        reply.list(|reply| (reply.index(), reply.flag().then(|| read(reply))))
    }

    /// Accepts the bytecode if Linux does, from a sender with or without `CAP_NET_ADMIN`.
    pub fn audit(&self, net_admin: bool) -> Result<(), Rejection> {
        let mut request = self.request();
        request.word(net_admin.into()).bytes(self.bounded());
        Rejection::read(&mut request.send("diag-audit")).map_or(Ok(()), Err)
    }

    /// Whether it selects each socket, if Linux accepts it from an administrator.
    pub fn run(&self, sockets: &[Socket]) -> Result<Vec<bool>, Rejection> {
        self.audit(true)?;
        let mut request = self.request();
        request.bytes(&self.bytes).length(sockets.len());
        for word in sockets.iter().flat_map(|it| it.words(self.byte_order)) {
            request.word(word);
        }
        Ok(request.send("diag-run").list(|reply| reply.flag()))
    }

    /// Compiles it to machine code, if the target's Linux accepts it from an administrator. The
    /// code takes [`Socket::to_bytes_in`], and returns 1 or 0.
    pub fn jit(&self, options: &jit::Options) -> Result<jit::Code, Rejection> {
        if self.byte_order != options.target.abi().byte_order() {
            return Err(Rejection {
                offset: 0,
                violation: Violation::OtherByteOrder,
            });
        }
        jit::compile(Language::InetDiag, options, self.bounded(), Rejection::read)
    }

    fn request(&self) -> Request {
        let mut request = Request::default();
        request.word(self.byte_order as u32);
        request
    }

    /// One byte past the limit is as good as any number, and bounds the core's work.
    fn bounded(&self) -> &[u8] {
        &self.bytes[..self.bytes.len().min(MAX_SIZE + 1)]
    }
}
