//! Cuts a filter that is too long for Linux's checker into pieces that are not.
//!
//! Unoptimised, libpcap spends 30 instructions on each `host`, so an everyday list passes the limit.
//! No test is moved or dropped: a jump out of a piece becomes a return that names the next one.

use std::collections::{BTreeMap, BTreeSet};

use surety_core::{Filter, Instruction, MAX_INSTRUCTIONS, Record, Register, Source};

/// A piece returns this to keep the packet, 0 to drop it, or else the index of the next piece.
pub const KEEP: u32 = u32::MAX;

/// A piece ends soon after a multiple of this, which leaves it room for its exits.
const SPAN: usize = MAX_INSTRUCTIONS / 4;

/// `None` for a filter that loops, leaves its bounds, or computes its result.
pub fn split(filter: &Filter) -> Option<Vec<Filter>> {
    let instructions: Vec<_> = filter.instructions().into_iter().collect::<Option<_>>()?;
    let mut splitter = Splitter {
        records: filter.records(),
        live: live_values(&instructions)?,
        instructions,
        entries: vec![0],
    };
    let mut pieces = Vec::new();
    while let Some(&entry) = splitter.entries.get(pieces.len()) {
        pieces.push(splitter.piece(entry));
    }
    Some(pieces)
}

struct Splitter<'a> {
    records: &'a [Record],
    instructions: Vec<Instruction>,
    live: Vec<u32>,
    /// Where each piece starts.
    entries: Vec<usize>,
}

impl Splitter<'_> {
    fn piece(&mut self, entry: usize) -> Filter {
        let end = (entry + 1).next_multiple_of(SPAN);
        // The positions that are reached, each with its result if the piece returns there.
        let mut reached = BTreeMap::new();
        let mut pending = BTreeSet::from([entry]);
        while let Some(position) = pending.pop_first() {
            let result = match self.instructions[position] {
                Instruction::Ret(0) => Some(0),
                Instruction::Ret(_) => Some(KEEP),
                // Registers and scratch cells do not carry over.
                _ if position >= end && self.live[position] == 0 => Some(self.piece_at(position)),
                instruction => {
                    pending.extend(successors(position, instruction));
                    None
                }
            };
            reached.insert(position, result);
        }

        // The order stays, so no jump grows.
        let positions = Vec::from_iter(reached.keys().copied());
        let place = |position| positions.partition_point(|&it| it < position);
        let rewrite = |(&position, &result): (&usize, &Option<u32>)| {
            let skip = |old: usize| place(position + 1 + old) - place(position + 1);
            let record = self.records[position];
            match (result, self.instructions[position]) {
                (Some(k), _) => Record {
                    code: (libc::BPF_RET | libc::BPF_K) as u16,
                    jt: 0,
                    jf: 0,
                    k,
                },
                (None, Instruction::Jump(k)) => Record {
                    k: skip(k as usize) as u32,
                    ..record
                },
                (None, Instruction::Branch { .. }) => Record {
                    jt: skip(record.jt.into()) as u8,
                    jf: skip(record.jf.into()) as u8,
                    ..record
                },
                (None, _) => record,
            }
        };
        Vec::from_iter(reached.iter().map(rewrite)).into()
    }

    fn piece_at(&mut self, position: usize) -> u32 {
        let known = self.entries.iter().rposition(|&it| it == position);
        known.unwrap_or_else(|| {
            self.entries.push(position);
            self.entries.len() - 1
        }) as u32
    }
}

fn successors(position: usize, instruction: Instruction) -> Vec<usize> {
    let skips = match instruction {
        Instruction::Ret(_) | Instruction::RetA => vec![],
        Instruction::Jump(skip) => vec![skip as usize],
        Instruction::Branch {
            if_true, if_false, ..
        } => vec![if_true.into(), if_false.into()],
        _ => vec![0],
    };
    Vec::from_iter(skips.into_iter().map(|skip| position + 1 + skip))
}

/// For each position, a bit for each register and scratch cell whose value may yet be read.
fn live_values(instructions: &[Instruction]) -> Option<Vec<u32>> {
    let mut live = vec![0; instructions.len()];
    for (position, &instruction) in instructions.iter().enumerate().rev() {
        let (read, written) = effect(instruction)?;
        let mut later = 0;
        for next in successors(position, instruction) {
            later |= live.get(next)?;
        }
        live[position] = read | (later & !written);
    }
    Some(live)
}

/// The values that an instruction reads, and those that it writes.
fn effect(instruction: Instruction) -> Option<(u32, u32)> {
    const A: u32 = 1;
    const X: u32 = 2;
    let register = |it| if it == Register::A { A } else { X };
    let operand = |it| if it == Source::X { X } else { 0 };
    let cell = |index: u32| 4u32.checked_shl(index);
    Some(match instruction {
        // The ancillary `xor_x` reads both registers.
        Instruction::LoadAbsolute(_, offset) if offset.cast_signed() < 0 => (A | X, A),
        Instruction::LoadAbsolute(..) => (0, A),
        Instruction::LoadIndirect(..) | Instruction::Txa => (X, A),
        Instruction::LoadHeaderLength(_) => (0, X),
        Instruction::LoadLength(to) | Instruction::LoadConstant(to, _) => (0, register(to)),
        Instruction::LoadScratch(to, index) => (cell(index)?, register(to)),
        Instruction::Store(from, index) => (register(from), cell(index)?),
        Instruction::Alu(_, source) => (A | operand(source), A),
        Instruction::Neg => (A, A),
        Instruction::Tax => (A, X),
        Instruction::Branch { source, .. } => (A | operand(source), 0),
        Instruction::Jump(_) | Instruction::Ret(_) => (0, 0),
        Instruction::RetA => return None,
    })
}
