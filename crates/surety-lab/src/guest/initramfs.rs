//! The archive that a guest starts from: init, and the job for it to read.

use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use miette::{IntoDiagnostic, Result};
use walkdir::{DirEntry, WalkDir};

use super::{Guest, Input};
use crate::files;
use crate::programs::stems;
use crate::{Arch, Feature, Kernel, helper};

/// The folder of the guest that holds the lab's own programs.
const BIN: &str = "/run/lab/bin";
const BUSYBOX: &str = "/run/lab/busybox";
const HOST_PATH: &str = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin";

/// Folders of `/usr/share` whose many files would only slow the boot.
const DOCUMENTS: [&str; 4] = ["doc", "info", "locale", "man"];

/// The start of 2020. A fixed date keeps instruction counts the same from boot to boot.
const FIXED_TIME: u64 = 1_577_836_800;

/// A cpio archive in the `newc` format.
#[derive(Default)]
struct Archive(Vec<u8>);

impl Archive {
    fn add(&mut self, name: &str, mode: usize, content: &[u8]) {
        let fields = [
            0,
            mode,
            0,
            0,
            1,
            0,
            content.len(),
            0,
            0,
            0,
            0,
            name.len() + 1,
            0,
        ];
        let header = String::from_iter(fields.map(|field| format!("{field:08x}")));
        for part in [format!("070701{header}{name}\0").as_bytes(), content] {
            self.0.extend(part);
            self.0.resize(self.0.len().next_multiple_of(4), 0);
        }
    }

    fn folder(&mut self, name: &str) {
        self.add(name, 0o040_755, &[]);
    }

    fn file(&mut self, name: &str, content: &[u8]) {
        self.add(name, 0o100_755, content);
    }

    fn list(&mut self, name: &str, items: impl IntoIterator<Item = impl AsRef<OsStr>>) {
        let ended = |item: &OsStr| [item.as_encoded_bytes(), b"\0"].concat();
        let items = items.into_iter().flat_map(|item| ended(item.as_ref()));
        self.file(&format!("job/{name}"), &Vec::from_iter(items));
    }
}

/// What init does before the command.
#[derive(Default)]
struct Setup {
    /// Symbolic links to make, and their targets.
    links: Vec<(PathBuf, PathBuf)>,
    /// Shell scripts by name, in the order to run them.
    scripts: Vec<(String, Vec<u8>)>,
}

impl Setup {
    fn link(&mut self, path: impl Into<PathBuf>, target: impl Into<PathBuf>) {
        self.links.push((path.into(), target.into()));
    }

    /// The host's programs cannot run, so busybox and the cross compiler's libraries stand in.
    fn add_foreign_userland(&mut self, kernel: &Kernel) -> Result<()> {
        let arch = kernel.arch;
        let package = kernel.cache.packages(arch, &["busybox-static"])?;
        let busybox = ["bin/busybox", "usr/bin/busybox"].map(|it| package.join(it));
        let busybox = &busybox[usize::from(!busybox[0].exists())];
        for path in ["/bin/sh", "/usr/bin/env", &format!("{BIN}/busybox")] {
            self.link(path, busybox);
        }
        let install = format!("busybox mkdir {BUSYBOX}; busybox --install -s {BUSYBOX}");
        self.scripts.push(("busybox".into(), install.into()));

        let loader = Path::new(arch.loader());
        let libraries = cross_libraries(arch);
        self.link(
            loader,
            libraries.join(loader.file_name().unwrap_or_default()),
        );
        Ok(())
    }

    /// Returns the folders with the packages' programs.
    fn add_packages(&mut self, kernel: &Kernel, packages: &[String]) -> Result<Vec<PathBuf>> {
        if packages.is_empty() {
            return Ok(Vec::new());
        }
        let names = Vec::from_iter(packages.iter().map(String::as_str));
        let root = kernel.cache.packages_to_run(kernel.arch, &names)?;
        let is_read_by_programs = |entry: &DirEntry| {
            !(DOCUMENTS.iter()).any(|it| entry.path() == root.join("usr/share").join(it))
        };
        for entry in WalkDir::new(&root)
            .sort_by_file_name()
            .into_iter()
            .filter_entry(is_read_by_programs)
        {
            let entry = entry.into_diagnostic()?;
            if !entry.file_type().is_dir() {
                let inner = entry.path().strip_prefix(&root).into_diagnostic()?;
                self.link(Path::new("/").join(inner), entry.path());
            }
        }
        Ok(["usr/sbin", "usr/bin", "sbin", "bin"]
            .map(|it| root.join(it))
            .into())
    }

    fn add_feature(&mut self, kernel: &Kernel, feature: &Feature) -> Result<()> {
        let files = feature.folder_for("guest", kernel.arch);
        for name in stems(&files, ".c") {
            let programs = kernel.cache.programs(kernel.arch, feature, "guest")?;
            self.link(Path::new(BIN).join(name), programs.join(name));
        }
        if let Some(script) = files.get(Path::new("start.sh")) {
            self.scripts.push((feature.name().into(), script.clone()));
        }
        Ok(())
    }
}

fn cross_libraries(arch: Arch) -> PathBuf {
    format!("/usr/{}/lib", arch.gnu_name()).into()
}

fn init(kernel: &Kernel) -> Result<Vec<u8>> {
    let programs = (kernel.cache).programs(kernel.arch, &Feature::base(), "init")?;
    files::read(&programs.join("main"))
}

fn environment(guest: &Guest, arch: Arch, installed: &[PathBuf]) -> Vec<OsString> {
    let mut variables = vec!["HOME=/tmp".into(), "USER=root".into()];
    if arch == Arch::HOST {
        variables.push(format!("PATH={BIN}:{HOST_PATH}").into());
    } else if installed.is_empty() {
        variables.push(format!("PATH={BIN}:{BUSYBOX}").into());
        variables.push(format!("LD_LIBRARY_PATH={}", cross_libraries(arch).display()).into());
    } else {
        // The usual folders also have the host's programs, which cannot run.
        let folders = String::from_iter(installed.iter().map(|it| format!("{}:", it.display())));
        variables.push(format!("PATH={BIN}:{folders}{BUSYBOX}").into());
    }
    let name = |it: &OsString| {
        it.as_encoded_bytes()
            .split(|&it| it == b'=')
            .next()
            .map(Vec::from)
    };
    for variable in &guest.environment {
        variables.retain(|earlier| name(earlier) != name(variable));
        variables.push(variable.clone());
    }
    variables
}

/// `ports` are the virtio ports that init waits for.
pub fn build(guest: &Guest, kernel: &Kernel, ports: &[&str]) -> Result<Vec<u8>> {
    let mut setup = Setup::default();
    if kernel.arch == Arch::HOST {
        setup.link(Path::new(BIN).join("surety"), &guest.surety);
    } else {
        setup.add_foreign_userland(kernel)?;
    }
    let installed = setup.add_packages(kernel, &guest.packages)?;
    if let Some(helper) = helper::find(kernel.arch) {
        setup.link(Path::new(BIN).join(helper::NAME), helper);
    }
    if let Ok(releases) = kernel.folder.join("lib/modules").read_dir() {
        for release in releases.flatten() {
            setup.link(
                Path::new("/lib/modules").join(release.file_name()),
                release.path(),
            );
        }
    }
    for feature in &kernel.features {
        setup.add_feature(kernel, feature)?;
    }

    let mut archive = Archive::default();
    for folder in ["job", "lab", "lab/start"] {
        archive.folder(folder);
    }
    archive.file("init", &init(kernel)?);
    for (name, script) in &setup.scripts {
        archive.file(&format!("lab/start/{name}"), script);
    }
    let scripts = setup.scripts.iter().map(|(name, _)| name);
    archive.list("scripts", scripts.map(|it| format!("/run/lab/start/{it}")));
    archive.list("links", setup.links.iter().flat_map(|it| [&it.0, &it.1]));
    archive.list("ports", ports);
    archive.list("command", &guest.command);
    archive.list("directory", [&guest.directory]);
    archive.list("environment", environment(guest, kernel.arch, &installed));
    archive.list(
        "terminal",
        (guest.input == Input::Terminal).then_some("yes"),
    );
    let time = match SystemTime::UNIX_EPOCH.elapsed() {
        Ok(now) if !guest.count_instructions => now.as_secs(),
        _ => FIXED_TIME,
    };
    archive.list("time", [time.to_string()]);
    archive.add("TRAILER!!!", 0, &[]);
    Ok(archive.0)
}
