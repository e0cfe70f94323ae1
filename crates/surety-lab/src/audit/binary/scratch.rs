//! A checked return overwrites r11 and the flags. The calling convention allows that, but
//! assembly need not follow it.

use std::collections::BTreeSet;

use iced_x86::{
    FlowControl, Instruction, InstructionInfoFactory, Mnemonic, OpAccess, Register, RflagsBits,
};

use super::code::Code;

const FLAGS: u32 = RflagsBits::CF | RflagsBits::ZF | RflagsBits::SF | RflagsBits::OF;
/// Stands for r11 among the flags.
const SCRATCH: u32 = 1 << 31;

/// A compiler gives these a destination that holds nothing, although they seem to keep or read it.
fn only_sets_scratch(instruction: &Instruction) -> bool {
    let is_scratch = |register: Register| register.full_register() == Register::R11;
    let sources = [
        instruction.op1_register(),
        instruction.memory_base(),
        instruction.memory_index(),
    ];
    is_scratch(instruction.op0_register())
        && match instruction.mnemonic() {
            Mnemonic::Bsf | Mnemonic::Bsr => !sources.into_iter().any(is_scratch),
            Mnemonic::Sbb => is_scratch(instruction.op1_register()),
            _ => false,
        }
}

/// What it reads and what it overwrites, of those two.
fn effect(factory: &mut InstructionInfoFactory, instruction: &Instruction) -> (u32, u32) {
    let (mut read, mut written) = (instruction.rflags_read(), instruction.rflags_modified());
    let used = factory.info(instruction).used_registers().iter();
    for register in used.filter(|it| it.register().full_register() == Register::R11) {
        match register.access() {
            OpAccess::Write => written |= SCRATCH,
            _ if only_sets_scratch(instruction) => written |= SCRATCH,
            OpAccess::CondWrite | OpAccess::None | OpAccess::NoMemAccess => {}
            _ => read |= SCRATCH,
        }
    }
    // Saving or restoring everything uses nothing.
    let is_saving = instruction.is_stack_instruction() && !instruction.is_call_near();
    (if is_saving { 0 } else { read }, written)
}

/// The return sites after which some path reads either before it writes it.
pub fn sites_that_need_it(code: &Code, sites: &BTreeSet<u64>) -> Vec<u64> {
    let mut factory = InstructionInfoFactory::new();
    let effects = Vec::from_iter(code.instructions.iter().map(|it| effect(&mut factory, it)));

    // What may be read from each instruction on. It only grows, and loops make it take a few turns.
    let mut live = vec![0; effects.len() + 1];
    let mut has_grown = true;
    while std::mem::take(&mut has_grown) {
        for (index, instruction) in code.instructions.iter().enumerate().rev() {
            let target =
                || (code.index_of(instruction.near_branch_target())).map_or(0, |it| live[it]);
            let later = match instruction.flow_control() {
                FlowControl::Next => live[index + 1],
                FlowControl::ConditionalBranch => live[index + 1] | target(),
                // A routine in assembly may take either from its caller.
                FlowControl::UnconditionalBranch | FlowControl::Call => target(),
                _ => 0,
            };
            let (read, written) = effects[index];
            let now = (read | later & !written) & (FLAGS | SCRATCH);
            has_grown |= std::mem::replace(&mut live[index], now) != now;
        }
    }
    let needs_it = |site: &u64| code.index_of(*site).is_some_and(|index| live[index] != 0);
    sites.iter().copied().filter(needs_it).collect()
}
