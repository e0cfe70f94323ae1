//! Debian's packages, for any architecture.
//!
//! Apt fetches and verifies them as usual, but keeps its state in the cache. So this needs no
//! privilege, and adds no architecture to the system.

use std::fs;
use std::path::{Path, PathBuf};

use miette::{Context, Result, bail};

use crate::cache::{Cache, Key};
use crate::files::{self, At};
use crate::tool::DPKG_DEB;
use crate::{Arch, Tool, progress};

const APT: Tool = Tool::new("apt-get", "apt");
const DPKG_QUERY: Tool = Tool::new("dpkg-query", "dpkg");

impl Cache {
    /// A folder that holds the files of just these packages.
    pub fn packages(&self, arch: Arch, packages: &[&str]) -> Result<PathBuf> {
        require_names(packages)?;
        self.entry(
            &format!("packages/{arch}/{}", packages.join(",")),
            |folder| fetch(arch, &["download"], packages, "", folder),
        )
    }

    /// The same with what they depend on, but for what a guest already has from the host.
    pub(crate) fn packages_to_run(&self, arch: Arch, packages: &[&str]) -> Result<PathBuf> {
        require_names(packages)?;
        let status = match arch == Arch::HOST {
            true => DPKG_QUERY.run(|it| it.arg("--status"))?,
            false => String::new(),
        };
        let key = Key::default().with(packages.join(",")).with(&status).name();
        self.entry(&format!("packages/{arch}/{key}"), |folder| {
            let install = ["install", "--download-only", "--no-install-recommends"];
            fetch(arch, &install, packages, &status, folder)
        })
    }
}

fn require_names(names: &[&str]) -> Result<()> {
    let is_name = |name: &&&str| {
        let is_allowed = |it: char| it.is_ascii_alphanumeric() || "+-.".contains(it);
        name.starts_with(|it: char| it.is_ascii_alphanumeric()) && name.chars().all(is_allowed)
    };
    match names.iter().find(|name| !is_name(name)) {
        Some(name) => bail!("{name:?} is no package's name"),
        None => Ok(()),
    }
}

/// `status` is dpkg's list of what is installed.
fn fetch(
    arch: Arch,
    action: &[&str],
    packages: &[&str],
    status: &str,
    folder: &Path,
) -> Result<()> {
    let (names, debian) = (packages.join(","), arch.debian_name());
    progress::say(format!("fetching {names} for {debian}"));
    let state = tempfile::tempdir_in(folder).at(folder)?;
    let state = state.path();
    let archives = state.join("archives");
    for partial in [state.join("lists/partial"), archives.join("partial")] {
        fs::create_dir_all(partial).at(state)?;
    }
    files::write(&state.join("status"), status)?;
    let options = [
        format!("-oAPT::Architecture={debian}"),
        format!("-oAPT::Architectures={debian}"),
        format!("-oDir::State::Lists={}/lists", state.display()),
        format!("-oDir::State::status={}/status", state.display()),
        format!("-oDir::State::extended_states={}/marks", state.display()),
        format!("-oDir::Cache={}", state.display()),
        "-oDebug::NoLocking=true".into(),
    ];
    for action in [vec!["update"], [action, packages].concat()] {
        APT.run(|it| (it.arg("-qq").args(&options).args(action)).current_dir(&archives))
            .wrap_err_with(|| format!("cannot fetch {names} for {debian}"))?;
    }
    for entry in fs::read_dir(&archives).at(&archives)? {
        let path = entry.at(&archives)?.path();
        if path.extension() == Some("deb".as_ref()) {
            DPKG_DEB.run(|it| it.arg("--extract").arg(&path).arg(folder))?;
        }
    }
    Ok(())
}
