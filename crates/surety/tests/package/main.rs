//! Kernel packages, on a Debian that boots from its disk through UEFI.
//!
//! Each test builds a kernel from Debian's config, so only `make test-package` runs them. Their
//! consoles and logs stay in `target/package`.

mod cfi;
mod disk;
mod guide;
mod machine;

use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::{env, fs};

use surety_lab::Arch;

use guide::Owner;
use machine::{Hardware, Machine};

fn target() -> PathBuf {
    fs::canonicalize(concat!(env!("CARGO_MANIFEST_DIR"), "/../../target")).unwrap()
}

fn workplace(name: &str) -> PathBuf {
    let folder = target().join("package").join(name);
    fs::create_dir_all(&folder).unwrap();
    folder
}

/// Runs a script on the host, and returns what it printed. It must succeed.
#[track_caller]
fn host(folder: &Path, script: &str) -> String {
    let log = folder.with_extension("log");
    let errors = fs::File::options().create(true).append(true).open(&log);
    let surety = env::var_os("SURETY").unwrap_or(target().join("release/surety").into());
    let output = Command::new("sh")
        .args(["-ec", &format!("PATH=$PATH:/usr/sbin:/sbin\n{script}")])
        .env("SURETY", surety)
        .env("TARGET", target())
        .env(
            "TESTS",
            concat!(env!("CARGO_MANIFEST_DIR"), "/tests/package"),
        )
        .current_dir(folder)
        .stdin(Stdio::null())
        .stderr(errors.unwrap())
        .output()
        .unwrap();
    let text = String::from_utf8_lossy(&output.stdout).into_owned();
    assert!(
        output.status.success(),
        "{script}\n{text}\nsee {}",
        log.display()
    );
    text
}

#[test]
#[ignore = "run make test-package"]
fn probes_and_the_jit_under_secure_boot() {
    let hardware = Hardware {
        has_secure_boot: true,
        ..Hardware::usual(Arch::X86_64)
    };
    let mut owner = Owner::of(Machine::new("probes", hardware), "jit,probes,validation");
    owner.install_the_tools();
    owner.enrol_a_key();
    owner.rehearse_the_build();
    let report = owner.build("");
    assert!(!report.contains("Turned off"), "{report}");
    owner.install_and_check();
    owner.run_as_root(include_str!("guest/check-lockdown.sh"));
    owner.run_as_root(include_str!("guest/check-probes.sh"));
    owner.check();
    owner.run_as_root(include_str!("guest/check-headers.sh"));
    owner.start_the_distributions_kernel();
    owner.remove();
}

#[test]
#[ignore = "run make test-package"]
fn hive_on_arm64() {
    let machine = Machine::new("hive", Hardware::usual(Arch::Aarch64));
    let mut owner = Owner::of(machine, "hive,jit,validation");
    owner.install_only_surety();
    owner.make_any_key();
    let report = owner.build("--arch aarch64");
    assert!(!report.contains("Turned off"), "{report}");
    owner.install_and_check();
    owner.run_as_root(include_str!("guest/check-hive.sh"));
    owner.check();
    owner.start_the_distributions_kernel();
    owner.remove();
}
