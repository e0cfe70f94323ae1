//! The core through its public interface, and its specifications against the running kernel.

mod compiler;
mod diff;
mod filters;
mod frequencies;
mod hive;
mod kernel;
mod limits;
mod native;
mod random;
mod runtime;
mod sat;
mod settle;

use surety_core::{
    Abi, Action, Argument, Condition, Filter, Operand, Policy, Record, Relation, Rule, Section,
    Width,
};

fn record(code: u16, k: u32) -> Record {
    Record {
        code,
        jt: 0,
        jf: 0,
        k,
    }
}

fn branch(code: u16, k: u32, jt: u8, jf: u8) -> Record {
    Record { code, jt, jf, k }
}

fn filter(records: &[Record]) -> Filter {
    records.to_vec().into()
}

/// An x86-64 policy whose default is `errno(1)`.
fn policy_of(rules: Vec<Rule>) -> Policy {
    Policy {
        sections: vec![Section {
            abi: Abi::X86_64,
            rules,
        }],
        default: Action::Errno(1),
        foreign: Action::KillProcess,
    }
}

fn allow(number: u32, condition: Condition) -> Rule {
    Rule {
        calls: vec![number..=number],
        condition,
        action: Action::Allow,
    }
}

const fn whole(index: u8) -> Argument {
    Argument {
        index,
        width: Width::Bits64,
        signed: false,
        mask: u64::MAX,
    }
}

fn compare(argument: Argument, relation: Relation, value: u64) -> Condition {
    Condition::Compare {
        relation,
        signed: argument.signed,
        left: Operand::Argument(argument),
        right: Operand::Constant(value),
    }
}
