//! Requests and replies as little-endian 32-bit words. `core/Surety/Export` is the other end.

use crate::runtime::{self, Service};

/// A request being written.
#[derive(Default)]
pub(crate) struct Request {
    bytes: Vec<u8>,
    /// How many of the bytes the core may recurse over, if not all.
    nested: Option<usize>,
    gates: usize,
}

impl Request {
    pub(crate) fn word(&mut self, word: u32) -> &mut Self {
        self.bytes.extend(word.to_le_bytes());
        self
    }

    pub(crate) fn long(&mut self, long: u64) -> &mut Self {
        self.bytes.extend(long.to_le_bytes());
        self
    }

    pub(crate) fn length(&mut self, length: usize) -> &mut Self {
        self.word(length.try_into().expect("no list has 2³² members"))
    }

    pub(crate) fn bytes(&mut self, bytes: &[u8]) -> &mut Self {
        self.length(bytes.len());
        self.bytes.extend(bytes);
        self
    }

    pub(crate) fn append(&mut self, part: &Request) -> &mut Self {
        self.bytes.extend(&part.bytes);
        self
    }

    /// Says that the core only loops over what follows, so that it needs no stack.
    pub(crate) fn flat_from_here(&mut self) -> &mut Self {
        self.nested = Some(self.bytes.len());
        self
    }

    /// Says that the core will build a circuit of about this size.
    pub(crate) fn with_circuit(&mut self, gates: usize) -> &mut Self {
        self.gates = gates;
        self
    }

    pub(crate) fn send(&self, service: Service) -> Reply {
        let nested = self.nested.unwrap_or(self.bytes.len());
        Reply {
            bytes: runtime::call(service, &self.bytes, runtime::stack_for(nested, self.gates)),
            consumed: 0,
        }
    }
}

/// A reply being read. A malformed one is a fault of this crate, so reading it panics.
pub(crate) struct Reply {
    bytes: Vec<u8>,
    consumed: usize,
}

impl Reply {
    fn take(&mut self, length: usize) -> &[u8] {
        self.consumed += length;
        &self.bytes[self.consumed - length..self.consumed]
    }

    pub(crate) fn word(&mut self) -> u32 {
        u32::from_le_bytes(self.take(4).try_into().expect("four bytes were taken"))
    }

    pub(crate) fn long(&mut self) -> u64 {
        u64::from(self.word()) | u64::from(self.word()) << 32
    }

    pub(crate) fn index(&mut self) -> usize {
        self.word() as usize
    }

    pub(crate) fn flag(&mut self) -> bool {
        self.one_of(&[false, true])
    }

    pub(crate) fn one_of<T: Copy>(&mut self, choices: &[T]) -> T {
        choices[self.index()]
    }

    pub(crate) fn bytes(&mut self) -> Vec<u8> {
        let length = self.index();
        self.take(length).to_vec()
    }

    pub(crate) fn list<T>(&mut self, mut member: impl FnMut(&mut Self) -> T) -> Vec<T> {
        (0..self.index()).map(|_| member(self)).collect()
    }
}
