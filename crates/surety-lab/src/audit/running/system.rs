//! The kernel's config, and its files under `/proc` and `/sys`.

use std::fs;
use std::path::PathBuf;

use super::reading::Verdict;
use crate::audit::config::FullConfig;

pub struct System {
    pub root: PathBuf,
    pub config: FullConfig,
}

impl System {
    /// A file that is absent is empty.
    pub fn text(&self, path: &str) -> String {
        let text = fs::read_to_string(self.root.join(path)).unwrap_or_default();
        text.trim().into()
    }

    /// The names in a folder, in order.
    pub fn names(&self, folder: &str) -> Vec<String> {
        let entries = fs::read_dir(self.root.join(folder)).into_iter().flatten();
        let mut names = Vec::from_iter(entries.flatten().map(|it| it.file_name()));
        names.sort();
        names.iter().map(|it| it.to_string_lossy().into()).collect()
    }

    pub fn was_booted_with(&self, argument: &str) -> bool {
        (self.text("proc/cmdline").split(' ')).any(|it| it == argument)
    }

    pub fn built_with(&self, option: &str) -> Verdict {
        match self.config.builds(option) {
            true => Ok(format!("built with CONFIG_{option}")),
            false => Err(format!("built without CONFIG_{option}")),
        }
    }
}
