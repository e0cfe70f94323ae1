//! The static `surety-helper`, which a kernel with the JIT carries in its image.

use std::env;
use std::path::{Path, PathBuf};

use miette::{Result, bail};
use object::Endianness;
use object::elf::{FileHeader32, FileHeader64, PT_INTERP};
use object::read::elf::{ElfFile, FileHeader, ProgramHeader};

use crate::files::{self, Files};
use crate::{Arch, Feature};

pub const NAME: &str = "surety-helper";

/// A feature that has this file names in it the folder of the tree that gets the helper.
const FOLDER: &str = "helper-folder";

const COPYRIGHT: &str = concat!(
    include_str!("../../../packaging/copyright.helper"),
    include_str!("../../../LICENSE-MIT"),
);

/// The helper for an architecture, where `make` or a package has put it.
pub fn find(arch: Arch) -> Option<PathBuf> {
    let surety = env::current_exe().ok()?;
    let beside = surety.parent()?;
    let inner = if arch == Arch::HOST { "" } else { arch.name() };
    let folders = ["", "../lib/surety", "../release"].map(|it| beside.join(it).join(inner));
    (folders.into_iter().map(|it| it.join(NAME))).find(|it| is_static(it))
}

/// Cargo alone links it dynamically.
fn is_static(program: &Path) -> bool {
    let bytes = files::read(program).unwrap_or_default();
    needs_no_loader::<FileHeader64<Endianness>>(&bytes)
        || needs_no_loader::<FileHeader32<Endianness>>(&bytes)
}

fn needs_no_loader<Class: FileHeader>(bytes: &[u8]) -> bool {
    ElfFile::<Class>::parse(bytes).is_ok_and(|elf| {
        let mut headers = elf.elf_program_headers().iter();
        headers.all(|it| it.p_type(elf.endian()) != PT_INTERP)
    })
}

/// The helper and its notices, where the features want them.
pub fn files(features: &[Feature], arch: Arch) -> Result<Files> {
    let mut added = Files::new();
    for folder in features.iter().filter_map(|it| it.file(FOLDER)) {
        let Some(program) = find(arch) else {
            let help = match arch {
                Arch::I386 => "run `make i386-helper` in Surety's source",
                _ => "install Surety's package, or run `make lab`",
            };
            bail!(
                help = help,
                "there is no static {NAME} for {arch} to build into the kernel"
            );
        };
        let folder = String::from_utf8_lossy(folder);
        let path = Path::new(folder.trim()).join(format!("helper-{arch}"));
        added.insert(path.with_extension("copyright"), COPYRIGHT.into());
        added.insert(path, files::read(&program)?);
    }
    Ok(added)
}
