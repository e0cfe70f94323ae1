//! Finds each return and indirect branch, and what checks it.

use std::collections::HashMap;

use iced_x86::Code::*;
use iced_x86::{FlowControl, Instruction, Mnemonic, Register};

use super::Flaw;
use super::code::Code;
use super::thunks::{Thunk, is_thunk, is_untraining};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Reach {
    Anywhere,
    /// Those of the table.
    ReturnSites,
    /// Those of the table, of one type or of any.
    Entries(Option<Type>),
    /// Whatever looks like the entry of a function of this type.
    Lookalikes(Type),
    /// It is checked, and its target is null.
    Nowhere,
}

/// What kCFI wants to find, and how far before the target.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Type {
    pub hash: u32,
    pub distance: u64,
}

pub struct Branch {
    pub instruction: Instruction,
    pub is_return: bool,
    pub reach: Reach,
}

impl Branch {
    pub fn flaw(&self) -> Option<(u64, Flaw)> {
        let flaw = match self.reach {
            Reach::Anywhere if self.is_return => Flaw::UncheckedReturn,
            Reach::Anywhere => Flaw::UncheckedBranch,
            Reach::Entries(None) => Flaw::UntypedBranch,
            _ => return None,
        };
        Some((self.instruction.ip(), flaw))
    }
}

/// What kCFI checks at the end of `code`, if it falls into a branch through `register`.
fn type_check(code: &[Instruction], register: Register) -> Option<Type> {
    let [.., wanted, found, equal, trap] = code else {
        return None;
    };
    let is_sound = wanted.code() == Mov_r32_imm32
        && found.code() == Add_r32_rm32
        && found.op0_register() == wanted.op0_register()
        && (found.memory_base(), found.memory_index()) == (register, Register::None)
        && equal.mnemonic() == Mnemonic::Je
        && equal.near_branch_target() == trap.next_ip()
        && trap.code() == Ud2;
    is_sound.then(|| Type {
        hash: wanted.immediate32().wrapping_neg(),
        distance: found.memory_displacement64().wrapping_neg(),
    })
}

/// Whether `code` ends by clearing `register`, and then only sets others. The compiler checks no
/// type where it knows a pointer to be null.
fn clears(code: &[Instruction], register: Register, is_target: impl Fn(u64) -> bool) -> bool {
    let Some((branch, before)) = code.split_last() else {
        return false;
    };
    let sets_another = |it: &&Instruction| {
        matches!(it.mnemonic(), Mnemonic::Mov | Mnemonic::Lea | Mnemonic::Xor)
            && it.op0_register().full_register() != register
    };
    let between = before.iter().rev().take_while(sets_another).count();
    let (earlier, between) = before.split_at(before.len() - between);
    let is_entered = between.iter().chain([branch]).any(|it| is_target(it.ip()));
    earlier.last().is_some_and(|it| {
        matches!(it.code(), Xor_r32_rm32 | Xor_rm32_r32)
            && it.op0_register() == it.op1_register()
            && it.op0_register().full_register() == register
            && !is_entered
    })
}

fn is_interrupt_return(instruction: &Instruction) -> bool {
    use Mnemonic::*;
    matches!(
        instruction.mnemonic(),
        Iret | Iretd | Iretq | Sysret | Sysretq | Sysexit | Sysexitq
    )
}

pub fn count_interrupt_returns(code: &Code) -> usize {
    (code
        .instructions
        .iter()
        .filter(|it| is_interrupt_return(it)))
    .count()
}

pub fn is_plain_return(instruction: &Instruction) -> bool {
    matches!(instruction.mnemonic(), Mnemonic::Ret | Mnemonic::Retf)
}

pub fn is_indirect(instruction: &Instruction) -> bool {
    matches!(
        instruction.flow_control(),
        FlowControl::IndirectBranch | FlowControl::IndirectCall
    )
}

pub fn find(code: &Code) -> Vec<Branch> {
    // A module has no thunks of its own, whatever it calls its functions.
    let is_the_kernels = |address| !code.image.is_module() || code.is_imported(address);
    let thunks = (code.symbols.iter())
        .filter(|&(&address, name)| is_thunk(name) && is_the_kernels(address))
        .map(|(&address, name)| (address, Thunk::at(code, address, name)));
    let thunks = HashMap::<_, _>::from_iter(thunks);
    let mut arrivals = HashMap::<u64, usize>::new();
    for instruction in &code.instructions {
        *arrivals
            .entry(instruction.near_branch_target())
            .or_default() += 1;
    }

    let is_target =
        |address| arrivals.contains_key(&address) || code.symbols.contains_key(&address);
    let classify = |(index, instruction): (usize, &Instruction)| {
        let target = instruction.near_branch_target();
        let thunk = if is_plain_return(instruction) || is_indirect(instruction) {
            Thunk {
                register: is_indirect(instruction).then(|| instruction.op0_register()),
                is_checked: false,
                needs_call: false,
            }
        } else if instruction.is_call_near() && is_untraining(code.locate(target)) {
            return None;
        } else if target != 0 && is_thunk(code.locate(target).0) {
            // Into the middle of a thunk is past its check.
            let offset = code.locate(target).1;
            let mut thunk = *thunks.get(&(target - offset))?;
            thunk.is_checked &= offset == 0;
            thunk
        } else {
            return None;
        };
        // A thunk's own branches are counted where it is used.
        if is_thunk(code.owner_of(instruction.ip())) && is_the_kernels(instruction.ip()) {
            return None;
        }
        let is_checked = thunk.is_checked && (instruction.is_call_near() || !thunk.needs_call);
        let kind = (thunk.register)
            .filter(|it| *it != Register::None && arrivals.get(&instruction.ip()) == Some(&1))
            .and_then(|register| type_check(&code.instructions[..index], register));
        let reach = match (thunk.register, is_checked) {
            (None, true) => Reach::ReturnSites,
            (Some(register), true) if clears(&code.instructions[..=index], register, is_target) => {
                Reach::Nowhere
            }
            (Some(_), true) => Reach::Entries(kind),
            (_, false) => kind.map_or(Reach::Anywhere, Reach::Lookalikes),
        };
        Some(Branch {
            instruction: *instruction,
            is_return: thunk.register.is_none(),
            reach,
        })
    };
    Vec::from_iter(code.instructions.iter().enumerate().filter_map(classify))
}
