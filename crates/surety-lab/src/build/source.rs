//! The source to build: the user's, or Debian's, which is unpacked once.

use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use miette::{Result, bail, miette};

use crate::cache::{Cache, Key};
use crate::files::{self, At};
use crate::patch::require_kernel_tree;
use crate::progress;
use crate::tool::{Tool, XZ};

const ARCHIVE: &str = "/usr/src/linux-source-6.12.tar.xz";
const TAR: Tool = Tool::new("tar", "tar");

/// The user's tree, which must be clean, or else Debian's.
pub fn choose(own: Option<&Path>, cache: &Cache) -> Result<PathBuf> {
    let Some(folder) = own else {
        return debian(cache);
    };
    require_kernel_tree(folder)?;
    // Make would take that build's objects and headers for this one's.
    if folder.join(".config").exists() || folder.join("include/config").exists() {
        bail!(
            help = "save its .config and run `make mrproper` there, or use a git worktree",
            "{} holds a build of its own",
            folder.display()
        );
    }
    folder.canonicalize().at(folder)
}

/// Debian's tree, in a folder named by the archive's content.
pub fn debian(cache: &Cache) -> Result<PathBuf> {
    cache.entry(&format!("sources/{}", digest(cache)?), |folder| {
        Tool::require(&[TAR, XZ])?;
        progress::say(format!("unpacking {ARCHIVE}"));
        TAR.run(|it| {
            it.args(["-xf", ARCHIVE, "--strip-components=1", "--no-same-owner"])
                .current_dir(folder)
        })?;
        Ok(())
    })
}

/// Reading the archive takes as long as a boot, so it is read again only if it was replaced.
fn digest(cache: &Cache) -> Result<String> {
    let status = fs::metadata(ARCHIVE).map_err(|error| {
        miette!(
            help = "apt-get install linux-source-6.12, or give --source",
            "{ARCHIVE}: {error}"
        )
    })?;
    let name = format!("digests/{}-{}", status.size(), status.ctime());
    let entry = cache.entry(&name, |folder| {
        let digest = Key::of(&files::read(Path::new(ARCHIVE))?);
        files::write(&folder.join("digest"), digest)
    })?;
    files::read_text(&entry.join("digest"))
}
