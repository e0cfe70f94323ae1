//! Which files a piece of reading opens, so that no result is written over one of them.

use std::cell::RefCell;
use std::path::{Path, PathBuf};

thread_local! {
    /// Present only inside [`files_opened_by`].
    static OPENED: RefCell<Option<Vec<PathBuf>>> = const { RefCell::new(None) };
}

/// Runs `read`, and lists the files that it opens: includes, drop-ins, frequencies and the like.
pub fn files_opened_by<T>(read: impl FnOnce() -> T) -> (T, Vec<PathBuf>) {
    let outer = OPENED.replace(Some(Vec::new()));
    let result = read();
    let opened = OPENED.replace(outer).unwrap_or_default();
    opened.iter().for_each(|path| note(path));
    (result, opened)
}

pub(crate) fn note(path: &Path) {
    OPENED.with_borrow_mut(|opened| {
        if let Some(opened) = opened {
            opened.push(path.to_owned());
        }
    });
}
