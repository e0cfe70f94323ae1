//! What the tests of `learn` and `run --explain` share.

use std::env;
use std::io::{self, Write};
use std::path::Path;

use crate::Folder;

/// Each makes the folder `new` somewhere other than in its first thread.
pub const OFFSHOOTS: [&str; 5] = ["thread", "thread-exec", "vfork", "spawn", "daemon"];

/// `await CONDITION` waits for up to a minute.
pub const AWAIT: &str = r#"
await() {
    n=0
    until eval "$1"; do [ $((n += 1)) -lt 3000 ] || exit 98; sleep 0.02; done
}
"#;

/// A text about x86-64's calls, with those that this machine's libc makes in their place.
pub fn native(text: &str) -> String {
    match cfg!(target_arch = "x86_64") {
        true => text.into(),
        false => (text.replace("mkdir(", "mkdir(AT_FDCWD, "))
            .replace("mkdir", "mkdirat")
            .replace("rmdir", "unlinkat"),
    }
}

/// A folder that holds `programs/traced.c` as `./traced`.
pub fn folder() -> Folder {
    let folder = Folder::new().with("traced.c", include_str!("programs/traced.c"));
    folder.sh("cc -pthread traced.c -o traced").success();
    folder
}

/// Whether this kernel takes x86 calls. If not, says that the test is skipped.
pub fn has_x86(folder: &Folder) -> bool {
    let works = folder.sh("./traced x86 && rmdir new").status == 0;
    if !works {
        let reason = b"SKIPPED: this kernel takes no x86 calls\n";
        io::stderr().write_all(reason).unwrap();
    }
    works
}

/// What runs a command as the first process of a PID namespace, or else says that the test is skipped.
pub fn as_first_process(folder: &Folder) -> Option<&'static str> {
    let unshare = "unshare --map-root-user --pid --kill-child --mount-proc";
    let works = folder.sh(&format!("{unshare} true")).status == 0;
    if !works {
        let reason = b"SKIPPED: no PID namespace can be made here\n";
        io::stderr().write_all(reason).unwrap();
    }
    works.then_some(unshare)
}

/// A folder that `scripts/setup --dev` fills from conda-forge, or else says that the test is skipped.
pub fn sample(name: &str) -> Option<String> {
    let cache = env::var("XDG_CACHE_HOME").unwrap_or(env::var("HOME").unwrap() + "/.cache");
    let folder = format!("{cache}/surety/{name}");
    let exists = Path::new(&folder).exists();
    if !exists {
        let reason = format!("SKIPPED: {folder} is missing; run scripts/setup --dev\n");
        io::stderr().write_all(reason.as_bytes()).unwrap();
    }
    exists.then_some(folder)
}
