//! Runs a filter on one call whose arguments are unknown, and follows both ways out of each test.

use std::collections::{BTreeMap, BTreeSet};

use surety_core::{Abi, AluOp, ByteOrder, Instruction, Register, Source};

use super::graph::{Graph, Id};
use super::obstacle::Obstacle;
use super::value::Value;
use crate::normal::Test;

const NUMBER_OFFSET: u32 = 0;
const ARCH_OFFSET: u32 = 4;
const ARGUMENTS_OFFSET: u32 = 16;
const INPUT_BYTES: u32 = 64;

/// The most tests that one call may reach. Without scratch memory, a filter stays far below it.
const MOST_STATES: usize = 1 << 16;

/// Where calls come from.
#[derive(Clone, Copy)]
pub(super) struct Caller {
    /// `None` for an architecture that Linux does not have.
    pub abi: Option<Abi>,
    pub number: u32,
}

/// States are ordered by position first, and every jump goes forward.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
struct State {
    position: usize,
    a: Value,
    x: Value,
    scratch: BTreeMap<u32, Value>,
}

enum Stop {
    Return(u32),
    Fork(Test, [State; 2]),
}

/// The tests that lead to each result of a filter that Linux accepts.
pub(super) fn execute(
    program: &[Instruction],
    caller: Caller,
    graph: &mut Graph,
) -> Result<Id, Obstacle> {
    let start = State {
        position: 0,
        a: Value::Known(0),
        x: Value::Known(0),
        scratch: BTreeMap::new(),
    };
    let (mut waiting, mut stops) = (BTreeSet::from([start.clone()]), Vec::new());
    while let Some(state) = waiting.pop_first() {
        if stops.len() == MOST_STATES {
            return Err(Obstacle::TooIntricate);
        }
        let stop = state.clone().run(program, caller)?;
        if let Stop::Fork(_, ways) = &stop {
            waiting.extend(ways.clone());
        }
        stops.push((state, stop));
    }
    let mut nodes = BTreeMap::new();
    for (state, stop) in stops.into_iter().rev() {
        let node = match stop {
            Stop::Return(result) => graph.leaf(result),
            Stop::Fork(test, ways) => graph.fork(test, ways.map(|it| nodes[&it])),
        };
        nodes.insert(state, node);
    }
    Ok(nodes[&start])
}

impl Caller {
    fn word(self, offset: u32) -> Value {
        match (offset, self.abi) {
            (NUMBER_OFFSET, _) => Value::Known(self.number),
            (ARCH_OFFSET, abi) => Value::Known(abi.map_or(0, Abi::audit_arch)),
            (ARGUMENTS_OFFSET.., Some(abi)) => {
                let is_upper = offset.is_multiple_of(8) == (abi.byte_order() == ByteOrder::Big);
                match is_upper && abi.register_bits() == 32 {
                    true => Value::Known(0),
                    false => Value::of_argument(((offset - ARGUMENTS_OFFSET) / 8) as u8, is_upper),
                }
            }
            _ => Value::Opaque,
        }
    }
}

impl State {
    fn register(&mut self, register: Register) -> &mut Value {
        match register {
            Register::A => &mut self.a,
            Register::X => &mut self.x,
        }
    }

    fn operand(&self, source: Source) -> Value {
        match source {
            Source::K(constant) => Value::Known(constant),
            Source::X => self.x,
        }
    }

    fn skipping(&self, count: u8) -> State {
        State {
            position: self.position + usize::from(count),
            ..self.clone()
        }
    }

    /// Runs until the filter returns, or the arguments decide the way.
    fn run(mut self, program: &[Instruction], caller: Caller) -> Result<Stop, Obstacle> {
        loop {
            let (instruction, beyond) = (program[self.position], Obstacle::Beyond(self.position));
            self.position += 1;
            match instruction {
                Instruction::LoadAbsolute(_, offset) => self.a = caller.word(offset),
                Instruction::LoadLength(to) => *self.register(to) = Value::Known(INPUT_BYTES),
                Instruction::LoadConstant(to, value) => *self.register(to) = Value::Known(value),
                Instruction::LoadScratch(to, slot) => *self.register(to) = self.scratch[&slot],
                Instruction::Store(from, slot) => {
                    let value = *self.register(from);
                    self.scratch.insert(slot, value);
                }
                Instruction::Alu(operation, source) => {
                    match self.a.apply(operation, self.operand(source)) {
                        Some(value) => self.a = value,
                        None => return Ok(Stop::Return(0)),
                    }
                }
                Instruction::Neg => {
                    self.a = Value::Known(0).apply(AluOp::Sub, self.a).ok_or(beyond)?
                }
                Instruction::Tax => self.x = self.a,
                Instruction::Txa => self.a = self.x,
                Instruction::Jump(count) => self.position += count as usize,
                Instruction::Branch {
                    comparison,
                    source,
                    if_true,
                    if_false,
                } => match self.a.compare(comparison, self.operand(source)) {
                    _ if if_true == if_false => self.position += usize::from(if_true),
                    Some(test) if test == Test::ALWAYS => self.position += usize::from(if_true),
                    Some(test) if test == Test::NEVER => self.position += usize::from(if_false),
                    Some(test) => {
                        return Ok(Stop::Fork(
                            test,
                            [if_true, if_false].map(|it| self.skipping(it)),
                        ));
                    }
                    None => return Err(beyond),
                },
                Instruction::Ret(result) => return Ok(Stop::Return(result)),
                Instruction::RetA => match self.a {
                    Value::Known(result) => return Ok(Stop::Return(result)),
                    _ => return Err(beyond),
                },
                Instruction::LoadIndirect(..) | Instruction::LoadHeaderLength(_) => {
                    return Err(beyond);
                }
            }
        }
    }
}
