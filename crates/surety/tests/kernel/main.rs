//! `surety kernel`, from outside.
//!
//! The tests that boot a guest are ignored unless asked for, as `make test-kernel` does. They use
//! the kernels that the options in `SURETY_TEST_KERNEL` and `SURETY_TEST_ARM_KERNEL` choose, so that
//! they need no build of their own.

mod audit;
mod audit_binary;
mod cfi;
mod cost;
mod faults;
mod guest;
mod learned;
mod libseccomp;
mod mistakes;
mod package;
mod patch;
mod suite;

use std::fs;
use std::path::Path;
use std::process::{Command, Stdio};

use tempfile::TempDir;

/// A folder for one test, under `/tmp`.
struct Folder(TempDir);

#[derive(Debug)]
struct Finished {
    status: i32,
    stdout: String,
    stderr: String,
}

impl Folder {
    fn with(files: &[(&str, &str)]) -> Folder {
        let folder = TempDir::new_in("/tmp").unwrap();
        for (name, content) in files {
            let path = folder.path().join(name);
            fs::create_dir_all(path.parent().unwrap()).unwrap();
            fs::write(path, content).unwrap();
        }
        Folder(folder)
    }

    fn path(&self) -> &Path {
        self.0.path()
    }

    /// Runs a shell script here, in which `lab` is `surety kernel`, and `run` and `suite` use the
    /// tests' kernel.
    fn sh(&self, script: &str) -> Finished {
        let functions = r#"
            lab() { "$SURETY" kernel "$@"; }
            run() { lab run $SURETY_TEST_KERNEL "$@"; }
            suite() { lab test $SURETY_TEST_KERNEL "$@"; }
        "#;
        let output = Command::new("sh")
            .args(["-c", &format!("{functions}{script}")])
            .env("SURETY", env!("CARGO_BIN_EXE_surety"))
            .current_dir(self.path())
            .stdin(Stdio::null())
            .output()
            .unwrap();
        Finished {
            status: output.status.code().unwrap(),
            stdout: String::from_utf8_lossy(&output.stdout).into(),
            stderr: String::from_utf8_lossy(&output.stderr).into(),
        }
    }
}

fn sh(script: &str) -> Finished {
    Folder::with(&[]).sh(script)
}

impl Finished {
    /// It must have ended with this status, and printed each of these on one stream or the other.
    #[track_caller]
    fn shows(&self, status: i32, parts: &[&str]) {
        let is_shown = |part: &&str| self.stdout.contains(part) || self.stderr.contains(part);
        assert!(
            self.status == status && parts.iter().all(is_shown),
            "{self:#?}"
        );
    }
}
