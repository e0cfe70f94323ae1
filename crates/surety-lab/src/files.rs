//! Files, with errors that name them.

use std::collections::BTreeMap;
use std::fmt::Display;
use std::fs;
use std::path::{Path, PathBuf};

use miette::{Result, miette};
use walkdir::WalkDir;

/// Contents by relative path.
pub type Files = BTreeMap<PathBuf, Vec<u8>>;

pub trait At<T> {
    /// Names the file that an error is about.
    fn at(self, path: &Path) -> Result<T>;
}

impl<T, E: Display> At<T> for Result<T, E> {
    fn at(self, path: &Path) -> Result<T> {
        self.map_err(|error| miette!("{}: {error}", path.display()))
    }
}

pub fn read(path: &Path) -> Result<Vec<u8>> {
    fs::read(path).at(path)
}

pub fn read_text(path: &Path) -> Result<String> {
    fs::read_to_string(path).at(path)
}

/// Creates the folders above the file as well.
pub fn write(path: &Path, content: impl AsRef<[u8]>) -> Result<()> {
    fs::create_dir_all(path.parent().unwrap_or(path)).at(path)?;
    fs::write(path, content).at(path)
}

pub fn read_all(root: &Path) -> Result<Files> {
    let mut files = Files::new();
    for entry in WalkDir::new(root).follow_links(true) {
        let entry = entry.at(root)?;
        if entry.file_type().is_file() {
            let name = entry.path().strip_prefix(root).at(root)?;
            files.insert(name.into(), read(entry.path())?);
        }
    }
    Ok(files)
}

pub fn write_all(root: &Path, files: &Files) -> Result<()> {
    (files.iter()).try_for_each(|(name, content)| write(&root.join(name), content))
}
