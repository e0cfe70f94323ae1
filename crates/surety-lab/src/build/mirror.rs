//! A tree of symbolic links to the source, with the features' files in their places.
//!
//! Make sees the times of the source's own files, the source is never written, and every tree has
//! the same relative paths, which lets them share objects.

use std::collections::HashSet;
use std::fs;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::Path;

use miette::Result;
use walkdir::WalkDir;

use crate::files::{self, At, Files};

/// The folder of a mirror that holds its objects.
pub const OBJECTS: &str = "build";

/// Makes `mirror` show `source` with `changes`, and touches only what differs.
pub fn update(mirror: &Path, source: &Path, changes: &Files) -> Result<()> {
    let mut present = HashSet::new();
    for entry in walk(mirror) {
        let entry = entry.at(mirror)?;
        let name = entry.path().strip_prefix(mirror).at(mirror)?;
        let original = source.join(name);
        if entry.file_type().is_dir() || changes.contains_key(name) {
            // It stays.
        } else if !original.exists() {
            fs::remove_file(entry.path()).at(entry.path())?;
            continue;
        } else if entry.file_type().is_file() {
            // No longer patched. A link would look older than the object made from the patched file.
            replace(entry.path(), &files::read(&original)?)?;
        }
        present.insert(name.to_owned());
    }

    for entry in walk(source) {
        let entry = entry.at(source)?;
        let name = entry.path().strip_prefix(source).at(source)?;
        if !present.contains(name) {
            let path = mirror.join(name);
            if entry.file_type().is_dir() {
                fs::create_dir(&path).at(&path)?;
            } else if entry.path().exists() {
                symlink(entry.path(), &path).at(&path)?;
            }
        }
    }
    (changes.iter()).try_for_each(|(name, content)| replace(&mirror.join(name), content))
}

fn walk(root: &Path) -> impl Iterator<Item = walkdir::Result<walkdir::DirEntry>> {
    let entries = WalkDir::new(root).min_depth(1).into_iter();
    entries
        .filter_entry(|it| it.depth() > 1 || it.file_name() != OBJECTS && it.file_name() != ".git")
}

fn replace(path: &Path, content: &[u8]) -> Result<()> {
    if path.is_symlink() {
        let permissions = fs::metadata(path).map(|original| original.permissions());
        // Writing through the link would change the source.
        fs::remove_file(path).at(path)?;
        files::write(path, content)?;
        if permissions.is_ok_and(|it| it.mode() & 0o100 != 0) {
            fs::set_permissions(path, fs::Permissions::from_mode(0o755)).at(path)?;
        }
    } else if !fs::read(path).is_ok_and(|existing| existing == content) {
        files::write(path, content)?;
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use tempfile::TempDir;

    use super::*;

    fn files(pairs: &[(&str, &str)]) -> Files {
        Files::from_iter((pairs.iter()).map(|&(name, text)| (name.into(), text.into())))
    }

    #[test]
    fn follows_the_changes_and_leaves_the_source_alone() {
        let (source, mirror) = (TempDir::new().unwrap(), TempDir::new().unwrap());
        let (source, mirror) = (source.path(), mirror.path());
        let original = files(&[("a/kept.c", "kept"), ("a/hooked.c", "old")]);
        files::write_all(source, &original).unwrap();
        let time = |name| fs::metadata(mirror.join(name)).unwrap().modified().unwrap();

        let changes = files(&[("a/hooked.c", "new"), ("b/added.c", "added")]);
        update(mirror, source, &changes).unwrap();
        let mut patched = original.clone();
        patched.extend(changes.clone());
        assert_eq!(files::read_all(mirror).unwrap(), patched);
        assert_eq!(files::read_all(source).unwrap(), original);

        let patched_at = time("a/hooked.c");
        update(mirror, source, &changes).unwrap();
        assert_eq!(time("a/hooked.c"), patched_at);

        update(mirror, source, &Files::new()).unwrap();
        assert_eq!(files::read_all(mirror).unwrap(), original);
        assert!(time("a/hooked.c") >= patched_at);
    }
}
