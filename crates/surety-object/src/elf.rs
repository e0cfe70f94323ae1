//! A relocatable ELF object with one function.

use object::write::{Object, Relocation, SectionId, StandardSection, Symbol, SymbolSection};
use object::{
    Architecture, BinaryFormat, Endianness, FileFlags, RelocationFlags, SectionKind, SymbolFlags,
    SymbolKind, SymbolScope, elf,
};
use surety_core::jit::{Code, Link, Target};

use crate::Names;

/// A relocatable object that holds the code as one function.
pub fn elf_object(code: &Code, names: &Names) -> Vec<u8> {
    let target = code.options().target;
    let (architecture, endianness) = match target {
        Target::X86_64 => (Architecture::X86_64, Endianness::Little),
        Target::Aarch64 => (Architecture::Aarch64, Endianness::Little),
        Target::X86 => (Architecture::I386, Endianness::Little),
        Target::Arm => (Architecture::Arm, Endianness::Little),
        Target::Ppc => (Architecture::PowerPc, Endianness::Big),
    };
    let mut object = Object::new(BinaryFormat::Elf, architecture, endianness);
    let text = object.section_id(StandardSection::Text);
    object.append_section_data(text, &with_addends(code), 16);
    if target == Target::Arm {
        mark_as_a32(&mut object, text);
    }
    object.add_symbol(function(
        names.filter,
        SymbolSection::Section(text),
        code.bytes().len(),
    ));

    for link in code.links() {
        let symbol =
            object.add_symbol(function(names.of(link.symbol), SymbolSection::Undefined, 0));
        let (offset, r_type, addend) = field(target, link);
        let relocation = Relocation {
            offset: offset as u64,
            symbol,
            addend,
            flags: RelocationFlags::Elf { r_type },
        };
        (object.add_relocation(text, relocation)).expect("ELF has this relocation");
    }

    // Without these notes, a linker makes the whole program's stack executable, and turns off its
    // branch protection.
    object.add_section(Vec::new(), b".note.GNU-stack".into(), SectionKind::Other);
    if let Some((property, features)) = protection(code) {
        object.add_elf_gnu_property_u32(property, features);
    }
    object.write().expect("the object is well formed")
}

/// The GNU property that lists the branch protection which the code is fit for, and its value.
pub fn protection(code: &Code) -> Option<(u32, u32)> {
    let options = code.options();
    let when = |holds: bool, feature: u32| if holds { feature } else { 0 };
    Some(match options.target {
        Target::Arm | Target::Ppc => return None,
        Target::X86_64 | Target::X86 => (
            elf::GNU_PROPERTY_X86_FEATURE_1_AND,
            when(options.landing_pad, elf::GNU_PROPERTY_X86_FEATURE_1_IBT)
                | elf::GNU_PROPERTY_X86_FEATURE_1_SHSTK,
        ),
        Target::Aarch64 => (
            elf::GNU_PROPERTY_AARCH64_FEATURE_1_AND,
            when(options.landing_pad, elf::GNU_PROPERTY_AARCH64_FEATURE_1_BTI)
                | when(
                    options.sign_return_address,
                    elf::GNU_PROPERTY_AARCH64_FEATURE_1_PAC,
                ),
        ),
    })
}

/// The offset, type and addend of the relocation that aims a jump.
fn field(target: Target, link: &Link) -> (usize, u32, i64) {
    match target {
        Target::X86_64 => (link.offset + link.size - 4, elf::R_X86_64_PLT32, -4),
        Target::Aarch64 => (link.offset, elf::R_AARCH64_JUMP26, 0),
        Target::X86 => (link.offset + link.size - 4, elf::R_386_PC32, 0),
        Target::Arm => (link.offset, elf::R_ARM_JUMP24, 0),
        Target::Ppc => (link.offset, elf::R_PPC_REL24, 0),
    }
}

/// The code's bytes. On i386 and ARM a relocation's addend is in the instruction, which must then
/// jump to the relocation's own place.
fn with_addends(code: &Code) -> Vec<u8> {
    let target = code.options().target;
    if !matches!(target, Target::X86 | Target::Arm) {
        return code.bytes().into();
    }
    let place = |symbol| {
        let link = code.links().iter().find(|link| link.symbol == symbol);
        field(target, link.expect("only links are asked for")).0 as u64
    };
    code.link(0, place).expect("a jump reaches itself")
}

/// Tells a linker which ABI an ARM object follows, and that its code is not Thumb.
fn mark_as_a32(object: &mut Object<'_>, text: SectionId) {
    object.flags = FileFlags::Elf {
        os_abi: elf::ELFOSABI_NONE,
        abi_version: 0,
        e_flags: elf::EF_ARM_EABI_VER5,
    };
    object.add_symbol(Symbol {
        kind: SymbolKind::Label,
        scope: SymbolScope::Compilation,
        ..function("$a", SymbolSection::Section(text), 0)
    });
}

fn function(name: &str, section: SymbolSection, size: usize) -> Symbol {
    Symbol {
        name: name.into(),
        value: 0,
        size: size as u64,
        kind: SymbolKind::Text,
        scope: SymbolScope::Dynamic,
        weak: false,
        section,
        flags: SymbolFlags::None,
    }
}
