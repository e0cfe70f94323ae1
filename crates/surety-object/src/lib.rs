//! Writes the code of Surety's JIT in the forms that other tools take: [`elf_object`] for a linker,
//! and [`assembly_file`] for an assembler or a reader.

mod aarch64;
mod arm;
mod assembly;
mod decoded;
mod elf;
mod names;
mod ppc;
mod x86;

pub use assembly::assembly_file;
pub use elf::elf_object;
pub use names::Names;
