//! How many instructions a seccomp filter executes, the final return included.

use std::collections::{BTreeSet, HashMap};

use surety_core::{Abi, Call, Comparison, Filter, Instruction, Source};

/// The mean over x86-64 calls 0 to 469, with arguments of zero.
pub fn mean(filter: &Filter) -> f64 {
    let calls = Vec::from_iter((0..=469).map(|number| Call::new(Abi::X86_64, number, [0; 6])));
    let outcomes = filter
        .run_on_calls(&calls)
        .expect("Linux accepts the filter");
    let executed: usize = outcomes.iter().map(|outcome| outcome.path.len()).sum();
    executed as f64 / calls.len() as f64
}

/// The most for any architecture, call number and arguments.
///
/// Tests of the architecture and the number are followed exactly. Any other test may go either
/// way, so this never understates, and overstates only by a path that contradicts itself.
pub fn worst(filter: &Filter) -> usize {
    let program: Vec<_> = filter.instructions().into_iter().flatten().collect();
    let mut numbers = BTreeSet::from([0, u32::MAX]);
    for instruction in &program {
        if let Instruction::Branch {
            source: Source::K(k),
            ..
        } = *instruction
        {
            numbers.extend([k.wrapping_sub(1), k, k.wrapping_add(1)]);
        }
    }
    let foreign = 0;
    let arches = Abi::ALL.into_iter().map(Abi::audit_arch).chain([foreign]);
    let calls = arches.flat_map(|arch| numbers.iter().map(move |&number| (arch, number)));
    let longest = |(arch, number)| {
        let memo = HashMap::new();
        Walk {
            program: &program,
            arch,
            number,
            memo,
        }
        .longest(0, Some(0))
    };
    calls.map(longest).max().expect("there are calls to try")
}

struct Walk<'a> {
    program: &'a [Instruction],
    arch: u32,
    number: u32,
    memo: HashMap<(usize, Option<u32>), usize>,
}

impl Walk<'_> {
    /// The longest path from `position`, with the accumulator's value if that is known.
    fn longest(&mut self, position: usize, a: Option<u32>) -> usize {
        if let Some(&length) = self.memo.get(&(position, a)) {
            return length;
        }
        let next = position + 1;
        let rest = match self.program[position] {
            Instruction::Ret(_) | Instruction::RetA => 0,
            Instruction::LoadAbsolute(_, 0) => self.longest(next, Some(self.number)),
            Instruction::LoadAbsolute(_, 4) => self.longest(next, Some(self.arch)),
            Instruction::Jump(skip) => self.longest(next + skip as usize, a),
            Instruction::Branch {
                comparison,
                source,
                if_true,
                if_false,
            } => {
                let holds = match (a, comparison, source) {
                    (Some(a), Comparison::Eq, Source::K(k)) => Some(a == k),
                    (Some(a), Comparison::Gt, Source::K(k)) => Some(a > k),
                    (Some(a), Comparison::Ge, Source::K(k)) => Some(a >= k),
                    _ => None,
                };
                let mut follow = |skip: u8| self.longest(next + usize::from(skip), a);
                match holds {
                    Some(true) => follow(if_true),
                    Some(false) => follow(if_false),
                    None => follow(if_true).max(follow(if_false)),
                }
            }
            _ => self.longest(next, None),
        };
        self.memo.insert((position, a), rest + 1);
        rest + 1
    }
}
