//! The code as a file for the GNU assembler, with each instruction of the filter above its part.

use std::collections::{BTreeMap, BTreeSet};

use surety_core::Abi;
use surety_core::jit::{Code, Target};
use surety_policy::{Program, listing};

use crate::decoded::Decoded;
use crate::{Names, aarch64, arm, elf, ppc, x86};

/// The code that `program` compiles to, for the GNU assembler. In the comments, calls have
/// `presumed`'s names if the filter never looks at the architecture.
pub fn assembly_file(code: &Code, program: &Program, names: &Names, presumed: Abi) -> String {
    let target = code.options().target;
    let (comment, mut instructions) = match target {
        Target::X86_64 => ("#", x86::decode(code.bytes(), 64)),
        Target::X86 => ("#", x86::decode(code.bytes(), 32)),
        Target::Arm => ("@", arm::decode(code.bytes())),
        Target::Ppc => ("#", ppc::decode(code.bytes())),
        Target::Aarch64 => ("//", aarch64::decode(code.bytes())),
    };
    for instruction in &mut instructions {
        let mut links = code.links().iter();
        if let Some(link) = links.find(|link| link.offset == instruction.offset) {
            instruction.text += &format!(" {}", names.of(link.symbol));
            instruction.target = None;
        }
    }
    let labels = BTreeSet::from_iter(instructions.iter().filter_map(|it| it.target));
    let mut remarks = remarks(code, &sources(program, presumed));

    let (name, size, stack) = (names.filter, code.bytes().len(), code.stack());
    let dialect = match target {
        Target::Arm => arm::directives(code.options().hardware_divide),
        _ => "",
    };
    let mut file = format!(
        "{comment} {target}: {size} bytes of code, and at most {stack} of stack.\n\
         {dialect}\t.text\n\t.globl {name}\n\t.type {name}, %function\n\t.balign 16\n{name}:\n"
    );
    for Decoded {
        offset,
        text,
        target,
    } in instructions
    {
        for remark in remarks.remove(&offset).unwrap_or_default() {
            file += &format!("{comment} {}\n", remark.trim_end());
        }
        if labels.contains(&offset) {
            file += &format!(".L{offset:x}:\n");
        }
        file += &match target {
            Some(target) => format!("\t{text} .L{target:x}\n"),
            None => format!("\t{text}\n"),
        };
    }
    for remark in remarks.into_values().flatten() {
        file += &format!("{comment} {}\n", remark.trim_end());
    }
    file += &format!("\t.size {name}, . - {name}\n\n\t.section .note.GNU-stack, \"\", %progbits\n");
    if let Some((property, features)) = elf::protection(code) {
        let (alignment, padding) = match target {
            Target::X86 => (4, ""),
            _ => (8, ", 0"),
        };
        file += &format!(
            "\t.section .note.gnu.property, \"a\", %note\n\t.balign {alignment}\n\
             \t.long 4, {}, 5\n\t.asciz \"GNU\"\n\t.long {property:#x}, 4, {features}{padding}\n",
            8 + alignment
        );
    }
    file
}

/// What each of the code's blocks comes from, if it comes from the filter.
fn sources(program: &Program, presumed: Abi) -> Vec<Option<String>> {
    match program {
        Program::Bpf(kind, filter) => {
            let text = listing::text(&listing::of(filter, *kind, presumed));
            let rows = text.lines().map(|row| Some(row.into()));
            [None].into_iter().chain(rows).collect()
        }
        Program::InetDiag(bytecode) => {
            let mut rows = vec![None; bytecode.bytes().len() / 4];
            for line in listing::inet_diag::of(bytecode) {
                rows[line.offset / 4] = Some(line.row());
            }
            rows.extend(["accept:", "reject:"].map(|row| Some(row.into())));
            rows
        }
    }
}

/// The comments that go before the instruction at each offset.
fn remarks(code: &Code, sources: &[Option<String>]) -> BTreeMap<usize, Vec<String>> {
    let mut remarks = BTreeMap::<_, Vec<_>>::new();
    let outline = code.outline();
    let blocks = outline.blocks.iter().zip(sources);
    let blocks = blocks.filter_map(|(block, source)| Some((block, source.as_ref()?)));
    for (block, source) in blocks.clone() {
        remarks.entry(block.start).or_default().push(source.clone());
    }
    remarks.entry(outline.exit).or_default().push("exit".into());

    // Slow paths lie in the reverse order, and the first of those that start together has the code.
    let mut end = code.bytes().len();
    for (block, source) in blocks {
        if block.slow_start < end {
            let remark = format!("slow path of {source}");
            remarks.entry(block.slow_start).or_default().push(remark);
            end = block.slow_start;
        }
    }
    remarks
}
