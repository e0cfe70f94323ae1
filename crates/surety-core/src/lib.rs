//! Safe Rust interface to Surety's proved Lean core.

mod policy;

pub use policy::{
    Abi, Action, Argument, Condition, Operand, Policy, Relation, Rule, Section, Width,
};
