//! Refuses queries whose circuits would exhaust memory, before they are built.

use crate::diff::Region;
use crate::{AluOp, Filter, Instruction, Source};

/// The most gates that a query may have, by the estimate below. They take about a gigabyte.
const MOST_GATES: usize = 3_000_000;

/// What a comparison, a sum or a choice between two words takes, roughly.
const WORD: usize = 128;

pub(super) fn estimate<'a>(
    filters: impl Iterator<Item = &'a Filter>,
    regions: impl Iterator<Item = &'a Region>,
) -> Option<usize> {
    // The core joins a region to the one before, if it goes on from there.
    let (mut runs, mut next) = (0, None);
    for Region { arches, numbers } in regions {
        runs += usize::from(next != Some((arches, *numbers.start())));
        next = numbers.end().checked_add(1).map(|number| (arches, number));
    }
    let add = |total: usize, more| Some(total + more).filter(|&sum| sum <= MOST_GATES);
    filters.map(gates).try_fold(add(0, 2 * WORD * runs)?, add)
}

fn gates(filter: &Filter) -> usize {
    let instructions: Vec<_> = filter.instructions().into_iter().flatten().collect();
    let cells_read = instructions.iter().fold(0u16, |cells, next| match next {
        Instruction::LoadScratch(_, cell) => cells | 1 << cell,
        _ => cells,
    });
    // The two sides of a branch meet again, where A, X and each cell in use may need a choice.
    let merger = 2 + cells_read.count_ones() as usize;
    let words = instructions.iter().map(|instruction| match instruction {
        Instruction::Alu(AluOp::Div | AluOp::Mod, _) => 320,
        Instruction::Alu(AluOp::Mul, Source::X) => 96,
        Instruction::Alu(AluOp::Mul, Source::K(factor)) => 4 * factor.count_ones() as usize,
        Instruction::Alu(_, Source::X) => 6,
        Instruction::Alu(..) | Instruction::Neg | Instruction::Ret(_) | Instruction::RetA => 1,
        Instruction::Branch { .. } => 1 + merger,
        _ => 0,
    });
    // Its result is then ranked against the other filters'.
    WORD * (words.sum::<usize>() + 2)
}
