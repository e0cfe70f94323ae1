//! What differs between architectures.

use fastrand::Rng;

use crate::encoding::Encoding;
use crate::state::{Outcome, Start};
use crate::tool::Tool;

/// One instruction has many spellings.
pub(crate) enum Spelling {
    /// The decoder's text is assembled and disassembled again, which gives LLVM's own.
    Reassembled,
    /// The decoder's text is LLVM's, after this function.
    Normalised(fn(&str) -> String),
}

/// An architecture, and how to run its instructions.
pub struct Machine {
    /// As LLVM spells it.
    pub(crate) name: &'static str,
    /// The address of the page of code.
    pub(crate) code_page: u64,
    /// An example of each instruction form, in assembly.
    pub(crate) seeds: &'static str,
    /// Further options for `llvm-mc`.
    pub(crate) llvm_options: &'static [&'static str],
    /// An instruction outside the specification, which separates others in LLVM's output.
    pub(crate) separator: (&'static str, &'static [u8]),
    /// How the decoder's text compares with LLVM's.
    pub(crate) spelling: Spelling,
    /// The constructors of instructions that always fault.
    pub(crate) traps: &'static [&'static str],
    /// Compiles the harness, with this option for linking.
    pub(crate) compiler: (Tool, &'static str),
    /// Runs it, with these options, unless this processor does.
    pub(crate) emulator: Option<(Tool, &'static [&'static str])>,
    /// Adapts a random state to the architecture. Returns false if the harness cannot run it.
    pub(crate) adapt: fn(&mut Start, &Encoding, &mut Rng) -> bool,
    /// Settles the known differences between the processor's outcome and the specification's.
    pub(crate) reconcile: fn(&Start, &Encoding, &mut Outcome, &mut Outcome),
}
