//! What features change in a kernel tree.

use std::fs::{self, File};
use std::io::Write;
use std::os::unix::fs::PermissionsExt;
use std::path::{Component, Path, PathBuf};

use miette::{Context, IntoDiagnostic, Result, bail};
use tempfile::{NamedTempFile, TempDir};

use crate::files::{self, At, Files};
use crate::tool::Tool;
use crate::{Arch, Feature, helper, progress};

const PATCH: Tool = Tool::new("patch", "patch");

/// The new content of each file that some features add to a tree or change in it.
pub struct Changes(pub(crate) Files);

impl Changes {
    /// Works them out on copies, so that a failure leaves the tree as it was.
    pub fn of(tree: &Path, features: &[Feature]) -> Result<Changes> {
        require_kernel_tree(tree)?;
        let draft = TempDir::new().into_diagnostic()?;
        for feature in features {
            apply_to_draft(feature, tree, draft.path()).wrap_err_with(|| {
                format!("`{}` does not apply to {}", feature.name(), tree.display())
            })?;
        }
        files::read_all(draft.path()).map(Changes)
    }

    /// Adds the JIT's helper for an architecture, if a feature has a place for it.
    pub fn add_helper(&mut self, features: &[Feature], arch: Arch) {
        match helper::files(features, arch) {
            Ok(files) => self.0.extend(files),
            Err(cause) => {
                let advice = cause.help().map(|it| format!("; {it}"));
                progress::say(format!("warning: {cause}{}", advice.unwrap_or_default()));
            }
        }
    }

    /// The files, relative to the tree.
    pub fn paths(&self) -> impl Iterator<Item = &Path> {
        self.0.keys().map(PathBuf::as_path)
    }

    /// Writes a config to a new file, and then the changes. A failure leaves neither.
    pub fn write_with_config(&self, tree: &Path, path: &Path, config: &str) -> Result<()> {
        let mut file = File::create_new(path).at(path)?;
        let written = (file.write_all(config.as_bytes()).at(path)).and_then(|()| self.write(tree));
        if written.is_err() {
            // The first error is the one to report.
            let _ = fs::remove_file(path);
        }
        written
    }

    /// Writes every file beside its place before it renames any into place.
    pub fn write(&self, tree: &Path) -> Result<()> {
        let mut new_folders = Vec::new();
        let staged: Result<Vec<_>> = (self.0.iter())
            .map(|(name, content)| stage(&tree.join(name), content, &mut new_folders))
            .collect();
        if staged.is_err() {
            for folder in new_folders.iter().rev() {
                // The first error is the one to report.
                let _ = fs::remove_dir(folder);
            }
        }
        for (file, name) in staged?.into_iter().zip(self.paths()) {
            file.persist(tree.join(name)).at(name)?;
        }
        Ok(())
    }
}

fn stage(path: &Path, content: &[u8], new_folders: &mut Vec<PathBuf>) -> Result<NamedTempFile> {
    let folder = path.parent().unwrap_or(path);
    let absent = Vec::from_iter(folder.ancestors().take_while(|it| !it.exists()));
    new_folders.extend(absent.into_iter().rev().map(PathBuf::from));
    fs::create_dir_all(folder).at(folder)?;

    let permissions = fs::metadata(path).map(|existing| existing.permissions());
    let file = tempfile::Builder::new()
        .permissions(permissions.unwrap_or(fs::Permissions::from_mode(0o666)))
        .tempfile_in(folder)
        .at(path)?;
    fs::write(&file, content).at(path)?;
    Ok(file)
}

pub(crate) fn require_kernel_tree(tree: &Path) -> Result<()> {
    if !["Kbuild", "Kconfig", "kernel"]
        .map(|it| tree.join(it).exists())
        .contains(&false)
    {
        return Ok(());
    }
    bail!("{} is not a Linux source tree", tree.display())
}

fn apply_to_draft(feature: &Feature, tree: &Path, draft: &Path) -> Result<()> {
    for (name, content) in feature.folder("src") {
        if tree.join(&name).exists() || draft.join(&name).exists() {
            bail!("{} exists already; is the tree patched?", name.display());
        }
        files::write(&draft.join(name), content)?;
    }

    let Some(hooks) = feature.file("hooks.patch") else {
        return Ok(());
    };
    let text = String::from_utf8_lossy(hooks);
    for name in patched_files(&text)? {
        if tree.join(name).exists() && !draft.join(name).exists() {
            files::write(&draft.join(name), files::read(&tree.join(name))?)?;
        }
    }
    let patch = NamedTempFile::new().into_diagnostic()?;
    files::write(patch.path(), hooks)?;
    PATCH.run(|it| {
        // Fuzz could put a hook in the wrong function.
        it.args(["--strip=1", "--fuzz=0", "--force", "--reject-file=-"])
            .args(["--no-backup-if-mismatch", "--input"])
            .arg(patch.path())
            .current_dir(draft)
    })?;
    Ok(())
}

fn patched_files(patch: &str) -> Result<Vec<&Path>> {
    let mut paths = Vec::new();
    for header in patch.lines().filter_map(|line| line.strip_prefix("+++ ")) {
        let name = header.split('\t').next().unwrap_or(header);
        let path = Path::new(name.split_once('/').map_or(name, |(_, path)| path));
        let is_inside = path
            .components()
            .all(|it| matches!(it, Component::Normal(_)));
        if name == "/dev/null" || !is_inside {
            bail!("hooks.patch may only add and change files of the tree, but has `+++ {name}`");
        }
        paths.push(path);
    }
    Ok(paths)
}
