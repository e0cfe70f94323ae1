//! The command, from outside.

mod abis;
mod binary;
mod captures;
mod check;
mod claims;
mod compile;
mod convert;
mod declared;
mod defaults;
mod diff;
mod disasm;
mod dist;
mod documented;
mod embed;
mod eval;
mod examples;
mod explain;
mod filter;
mod first_policy;
mod frequencies;
mod gate;
mod inet_diag;
mod inputs;
mod install;
mod jit;
mod lasting;
mod learn;
mod learn_limits;
mod learn_merge;
mod libseccomp;
mod lift;
mod links;
mod lint;
mod listener;
mod logs;
mod memory;
mod minijail;
mod mistakes;
mod outputs;
mod pid;
mod recipes;
mod released;
mod run;
mod runc;
mod services;
mod shipping;
mod text;
mod traced;
mod units;

use std::fs;
use std::os::unix::process::ExitStatusExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use serde_json::Value;
use surety_core::{Filter, Record};
use tempfile::TempDir;

const SURETY: &str = env!("CARGO_BIN_EXE_surety");

const POLICY: &str = "\
default errno(EPERM)
allow read, write
errno(EACCES) socket if family == AF_INET
allow socket
";

/// A record as its opcode, skips and operand.
type Fields = (u16, u8, u8, u32);

const ALLOW: Fields = (0x06, 0, 0, 0x7fff_0000);

fn filter_bytes(records: &[Fields]) -> Vec<u8> {
    let records = records
        .iter()
        .map(|&(code, jt, jf, k)| Record { code, jt, jf, k });
    Filter::from(Vec::from_iter(records)).to_bytes()
}

/// A folder for one test, which holds [`POLICY`] as `p.scpl`.
struct Folder(TempDir);

impl Folder {
    fn new() -> Self {
        Folder(TempDir::new().unwrap()).with("p.scpl", POLICY)
    }

    fn with(self, name: &str, content: impl AsRef<[u8]>) -> Self {
        fs::write(self.path(name), content).unwrap();
        self
    }

    fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    fn read(&self, name: &str) -> Vec<u8> {
        fs::read(self.path(name)).unwrap()
    }

    /// Runs a shell command here, with `surety` on `PATH`.
    fn sh(&self, script: &str) -> Finished {
        let binaries = Path::new(SURETY).parent().unwrap().display();
        let output = Command::new("sh")
            .args(["-c", &format!("ulimit -c 0; {script}")])
            .current_dir(&self.0)
            .env(
                "PATH",
                format!("{binaries}:{}", std::env::var("PATH").unwrap()),
            )
            .env("LC_ALL", "C")
            .stdin(Stdio::null())
            .output()
            .unwrap();
        Finished {
            status: output
                .status
                .code()
                .unwrap_or_else(|| 128 + output.status.signal().unwrap()),
            stdout: String::from_utf8_lossy(&output.stdout).into(),
            stderr: String::from_utf8_lossy(&output.stderr).into(),
        }
    }
}

#[derive(Debug)]
struct Finished {
    status: i32,
    stdout: String,
    stderr: String,
}

impl Finished {
    /// The output of a command that must have succeeded without complaint.
    #[track_caller]
    fn success(self) -> String {
        assert!(self.status == 0 && self.stderr.is_empty(), "{self:#?}");
        self.stdout
    }

    #[track_caller]
    fn json(&self, status: i32) -> Value {
        assert_eq!(self.status, status, "{self:#?}");
        serde_json::from_str(&self.stdout).unwrap()
    }

    /// The command must have printed no result, and a complaint with each of these parts.
    #[track_caller]
    fn fails(&self, status: i32, parts: &[&str]) {
        let complains = parts.iter().all(|part| self.stderr.contains(part));
        assert!(
            self.status == status && complains && self.stdout.is_empty(),
            "{self:#?}"
        );
    }
}
