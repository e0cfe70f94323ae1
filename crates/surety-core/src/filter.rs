//! Compiled filters, from any tool: decoding, checking and running them.

use crate::runtime::Service;
use crate::wire::Request;
use crate::{Call, Instruction, Kind, Packet, Rejection, jit};

/// The most instructions that Linux takes in one filter.
pub const MAX_INSTRUCTIONS: usize = 4096;

/// A `struct sock_filter`, with the same layout.
#[repr(C)]
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Record {
    /// The opcode.
    pub code: u16,
    /// How many instructions a conditional jump skips when its test holds.
    pub jt: u8,
    /// How many it skips otherwise.
    pub jf: u8,
    /// The operand.
    pub k: u32,
}

impl Record {
    /// How many bytes a record takes.
    pub const SIZE: usize = 8;

    fn from_bytes(&[c0, c1, jt, jf, k @ ..]: &[u8; Self::SIZE]) -> Self {
        Record {
            code: u16::from_le_bytes([c0, c1]),
            jt,
            jf,
            k: u32::from_le_bytes(k),
        }
    }

    fn to_bytes(self) -> [u8; Self::SIZE] {
        let [c0, c1] = self.code.to_le_bytes();
        let [k0, k1, k2, k3] = self.k.to_le_bytes();
        [c0, c1, self.jt, self.jf, k0, k1, k2, k3]
    }
}

fn bytes_of(records: &[Record]) -> Vec<u8> {
    records
        .iter()
        .flat_map(|record| record.to_bytes())
        .collect()
}

/// Bytes that end in the middle of a record.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error("the filter is truncated: instruction {} has only {} of its 8 bytes", .length / 8, .length % 8)]
pub struct Truncated {
    /// How many bytes there were.
    pub length: usize,
}

/// How a filter ran on an input.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Outcome {
    /// What it returned. See [`Action::from_code`](crate::Action::from_code) for seccomp.
    pub result: u32,
    /// The positions of the instructions that it executed.
    pub path: Vec<usize>,
}

/// A classic BPF filter, which Linux may or may not accept.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Filter {
    records: Vec<Record>,
}

impl From<Vec<Record>> for Filter {
    fn from(records: Vec<Record>) -> Self {
        Filter { records }
    }
}

impl Filter {
    /// Splits the contents of a `.bpf` file into records.
    pub fn from_bytes(bytes: &[u8]) -> Result<Self, Truncated> {
        match bytes.as_chunks() {
            (whole, []) => Ok(Vec::from_iter(whole.iter().map(Record::from_bytes)).into()),
            _ => Err(Truncated {
                length: bytes.len(),
            }),
        }
    }

    /// The contents of a `.bpf` file.
    pub fn to_bytes(&self) -> Vec<u8> {
        bytes_of(&self.records)
    }

    /// The records, as a `struct sock_fprog` points to them.
    pub fn records(&self) -> &[Record] {
        &self.records
    }

    /// What each record holds: `None` for an unknown opcode.
    pub fn instructions(&self) -> Vec<Option<Instruction>> {
        let mut reply = Request::default()
            .bytes(&self.to_bytes())
            .send(Service::Decode);
        reply.list(|reply| reply.flag().then(|| Instruction::read(reply)))
    }

    /// Accepts the filter if Linux does, limits on memory aside.
    pub fn check(&self, kind: Kind) -> Result<(), Rejection> {
        let mut request = Request::default();
        request.word(kind as u32).bytes(&self.bytes_to_check());
        Rejection::read(&mut request.send(Service::Check)).map_or(Ok(()), Err)
    }

    /// Compiles the filter to machine code, if Linux accepts it.
    pub fn jit(&self, kind: Kind, options: &jit::Options) -> Result<jit::Code, Rejection> {
        jit::compile(
            kind.into(),
            options,
            &self.bytes_to_check(),
            Rejection::read,
        )
    }

    /// One record past the limit is as good as any number, and bounds the core's work.
    fn bytes_to_check(&self) -> Vec<u8> {
        bytes_of(&self.records[..self.records.len().min(MAX_INSTRUCTIONS + 1)])
    }

    /// Runs the filter on each call, if Linux accepts it for seccomp.
    pub fn run_on_calls(&self, calls: &[Call]) -> Result<Vec<Outcome>, Rejection> {
        self.run(Kind::Seccomp, calls, |request, call| {
            request.bytes(&call.to_bytes());
        })
    }

    /// Runs the filter on each packet, if Linux accepts it for sockets.
    pub fn run_on_packets(&self, packets: &[Packet<'_>]) -> Result<Vec<Outcome>, Rejection> {
        self.run(Kind::Socket, packets, |request, packet| {
            request.word(packet.length).bytes(packet.bytes);
            request.bytes(packet.network).bytes(packet.mac);
            request.length(packet.ancillaries.len());
            for ancillary in packet.ancillaries {
                match ancillary {
                    Some(value) => request.word(1).word(value),
                    None => request.word(0),
                };
            }
        })
    }

    /// Whether Linux's constant-action cache finds the call allowed whatever its arguments, and so
    /// never runs the filter for it. Linux does not ask this of x32 calls.
    pub fn cache_allows(&self, arch: u32, number: u32) -> Result<bool, Rejection> {
        self.check(Kind::Seccomp)?;
        let mut request = Request::default();
        request.bytes(&self.to_bytes()).word(arch).word(number);
        Ok(request.send(Service::CacheAllows).flag())
    }

    fn run<Input>(
        &self,
        kind: Kind,
        inputs: &[Input],
        write: impl Fn(&mut Request, &Input),
    ) -> Result<Vec<Outcome>, Rejection> {
        self.check(kind)?;
        let mut request = Request::default();
        request.bytes(&self.to_bytes());
        request.flat_from_here().length(inputs.len());
        for input in inputs {
            write(request.word(kind as u32), input);
        }
        Ok(request.send(Service::Run).list(|reply| Outcome {
            result: reply.word(),
            path: reply.list(|reply| reply.index()),
        }))
    }
}
