//! Builds a kernel into Debian packages, with Linux's own `bindeb-pkg`.
//!
//! An [`Order`] is checked and resolved, which takes seconds, and becomes a [`Job`], which builds.
//! Its tree stays in the cache, so the same order goes on from wherever the last one stopped.

mod needs;
mod signing;
mod trim;

use std::env;
use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use miette::{IntoDiagnostic, Result, ensure};

use crate::build::kbuild::Kbuild;
use crate::build::{mirror, source};
use crate::cache::Key;
use crate::config::Config;
use crate::files::{self, At};
use crate::progress::{self, Meter};
use crate::resolve::{ConfigFile, Resolution, Resolver, Verdict, require_supported};
use crate::{Arch, Cache, Changes, Feature, helper, quoted};
pub use signing::Signer;
pub use trim::Modules;

const CONFIGS: &str = "linux-config-6.12";

/// The kinds of package that are kept. `linux-libc-dev` would replace the distribution's.
const KINDS: [&str; 2] = ["linux-image", "linux-headers"];

/// The option of `cfi`'s that lists the defences that it may start without.
const CONSENT: &str = "CONFIG_SURETY_CFI_ACCEPT_LOSS";
/// The losses that mean the same there as in a config. `intel-iommu` does not.
const ASKED_AT_BOOT: [&str; 3] = ["amd-iommu", "ibt", "pti"];

/// What to package.
pub struct Order {
    /// The architecture.
    pub arch: Arch,
    /// With none, the kernel is unpatched.
    pub features: Vec<Feature>,
    /// A tree to use in place of Debian's. It is only read.
    pub source: Option<PathBuf>,
    /// The config to fit the features into.
    pub config: ConfigFile,
    /// The only modules to build, with those that they need.
    pub modules: Option<Modules>,
    /// Signs the image for Secure Boot.
    pub signer: Option<Signer>,
}

/// An order whose features fit its config.
pub struct Job {
    /// The config, and what it gives up.
    pub resolution: Resolution,
    order: Order,
    source: PathBuf,
    changes: Changes,
    cache: Cache,
}

/// A job's tree, configured, with all that is known to be needed at hand.
pub struct Workshop<'a> {
    /// As `uname -r` will print it.
    pub release: String,
    /// The modules that were asked for, and that the config does not build.
    pub missing_modules: Vec<String>,
    job: &'a Job,
    kbuild: Kbuild,
    _turn: File,
}

/// The config of Debian's own kernel.
pub fn debian_config(cache: &Cache, arch: Arch) -> Result<PathBuf> {
    let name = format!(
        "usr/src/{CONFIGS}/config.{0}_none_{0}.xz",
        arch.debian_name()
    );
    // An installed one is upgraded with the source.
    match Path::new("/").join(&name) {
        installed if installed.exists() => Ok(installed),
        _ => Ok(cache.packages(arch, &[CONFIGS])?.join(name)),
    }
}

impl Order {
    /// Resolves the config, as `patch` does.
    pub fn resolve(self, cache: &Cache) -> Result<Verdict<Job>> {
        let source = source::choose(self.source.as_deref(), cache)?;
        require_supported(&source)?;
        let helper = helper::files(&self.features, self.arch)?;
        // First, since Kconfig would drop an option whose tool is missing.
        needs::require_tools(self.config.options())?;
        let mut changes = Changes::of(&source, &self.features)?;
        changes.0.extend(helper);
        let resolver = Resolver {
            tree: &source,
            features: &self.features,
            changes: &changes,
        };
        Ok(match resolver.resolve(&self.config, self.arch)? {
            Verdict::Blocked(obstacles) => Verdict::Blocked(obstacles),
            Verdict::Fits(resolution) => Verdict::Fits(Job {
                resolution,
                order: self,
                source,
                changes,
                cache: cache.clone(),
            }),
        })
    }

    /// Such as `surety-jit-probes`, in the characters that a package's name may have.
    fn flavour(&self) -> String {
        let features = (self.features.iter()).filter(|it| it.changes_kernel(self.arch));
        let mut words = vec!["surety"];
        for feature in features {
            words.push(feature.name());
            // A part must not pass for the whole, and a release has at most 64 characters.
            match Vec::from_iter(feature.chosen_parts())[..] {
                [] => {}
                [part] => words.push(part),
                _ => words.push("parts"),
            }
        }
        words.join("-").to_lowercase().replace('_', "-")
    }
}

impl Job {
    /// Lays out and configures the tree, and makes the last checks before the long build.
    pub fn prepare(&self) -> Result<Workshop<'_>> {
        let Job { order, cache, .. } = self;
        let origin = Key::default().with_path(&self.source).name();
        let name = format!("{}-{}-{origin}", order.arch, order.flavour());
        let turn = cache.lock(&name)?;
        let config = Config::read(".config", &self.resolution.config)?;
        needs::require_tools(&config)?;
        needs::require_files(&config, &self.source)?;
        if order.signer.is_some() {
            signing::require_support(&config)?;
        }

        let tree = cache.entry(&format!("packaging/{name}"), |_| Ok(()))?;
        needs::require_space_for_tree(&tree)?;
        mirror::update(&tree, &self.source, &self.changes.0)?;
        let kbuild = self.kbuild(tree, &config)?;
        let path = kbuild.object(".config");
        files::write(&path, self.config_with_consent())?;
        let meter = &mut Meter::start();
        let missing_modules = match &order.modules {
            Some(modules) => modules.trim(&kbuild, meter)?,
            None => Vec::new(),
        };
        kbuild.make(&["syncconfig"], meter)?;
        let config = Config::read(".config", &files::read_text(&path)?)?;
        for feature in &order.features {
            feature.wanted_config(order.arch)?.require_in(&config)?;
        }
        needs::require_space_for_objects(&kbuild.object(""), &config)?;

        let said = kbuild.make(&["--silent", "kernelrelease"], meter)?;
        let release = said.last().cloned().unwrap_or_default();
        needs::require_release(&release)?;
        Ok(Workshop {
            release,
            missing_modules,
            job: self,
            kbuild,
            _turn: turn,
        })
    }

    /// The user has accepted each loss by name, so the kernel need not ask again at its first boot.
    fn config_with_consent(&self) -> String {
        let lost = (self.resolution.comparison.losses.iter()).map(|it| it.name.as_str());
        let asked = lost.filter(|it| ASKED_AT_BOOT.contains(it));
        let names = String::from_iter(asked.flat_map(|it| [it, ","]));
        let start = format!("\n{CONSENT}=\"");
        (self.resolution.config).replace(&start, &format!("{start}{names}"))
    }

    fn kbuild(&self, mirror: PathBuf, config: &Config) -> Result<Kbuild> {
        let arch = self.order.arch;
        let mut variables = self.resolution.toolchain.make_arguments(arch);
        variables.extend([
            format!("LOCALVERSION=+{}", self.order.flavour()),
            // Or each run would link the kernel again.
            "KBUILD_BUILD_VERSION=1".into(),
            // The needs are checked, and dpkg would want those of another architecture installed.
            "DPKG_FLAGS=--no-check-builddeps".into(),
        ]);
        if arch == Arch::Aarch64 && !config.has("EFI_ZBOOT") {
            // The default is gzipped, which firmware can neither verify nor start.
            variables.push("KBUILD_IMAGE=arch/arm64/boot/Image".into());
        }
        let surety = env::current_exe().into_diagnostic()?;
        let mut environment = vec![
            (
                "DEB_BUILD_PROFILES",
                "pkg.linux-upstream.nokerneldbg".into(),
            ),
            ("KDEB_CHANGELOG_DIST", "unstable".into()),
            // The tree is made of links, and the headers' package needs the files.
            ("TAR_OPTIONS", "--dereference".into()),
            ("SURETY", quoted(&surety.to_string_lossy()).into()),
        ];
        if arch != Arch::HOST {
            // The headers' package has a program that signs modules on that machine.
            let openssl = self.cache.packages(arch, &["libssl-dev", "libssl3"])?;
            let folder = |kind| format!("{}/usr/{kind}/{arch}-linux-gnu", openssl.display());
            environment.extend([
                (
                    "HOSTCFLAGS",
                    format!("-idirafter {}", folder("include")).into(),
                ),
                ("HOSTLDFLAGS", format!("-L{}", folder("lib")).into()),
            ]);
        }
        Ok(Kbuild {
            arch,
            mirror,
            variables,
            environment,
        })
    }
}

impl Workshop<'_> {
    /// Builds the packages into a folder, and returns their paths.
    pub fn build(self, output: &Path) -> Result<Vec<PathBuf>> {
        let Workshop { job, kbuild, .. } = &self;
        fs::create_dir_all(output).at(output)?;
        let draft = tempfile::tempdir_in(output).at(output)?;
        let _turn = job.cache.lock("kernels")?;
        let (release, tree) = (&self.release, kbuild.mirror.display());
        progress::say(format!("building {release} in {tree}"));

        // A later build must be an upgrade.
        let now = SystemTime::UNIX_EPOCH.elapsed().into_diagnostic()?;
        let linux = release.split(['+', '-']).next().unwrap_or_default();
        let version = format!("{linux}+{}-1", now.as_secs());
        let mut meter = Meter::start();
        kbuild.build(
            &["bindeb-pkg", &format!("KDEB_PKGVERSION={version}")],
            &mut meter,
        )?;
        signing::discard_module_key(kbuild)?;

        let debian = kbuild.arch.debian_name();
        let names = KINDS.map(|kind| format!("{kind}-{release}_{version}_{debian}.deb"));
        let mut packages = Vec::new();
        // A kernel without modules has no headers.
        for name in names.iter().filter(|it| kbuild.mirror.join(it).exists()) {
            let (built, copy) = (kbuild.mirror.join(name), draft.path().join(name));
            match &job.order.signer {
                Some(signer) if *name == names[0] => signer.sign(&built, release, &copy)?,
                _ => drop(fs::copy(&built, &copy).at(&copy)?),
            }
            packages.push(output.join(name));
            fs::rename(&copy, output.join(name)).at(output)?;
        }
        ensure!(!packages.is_empty(), "make left no package in {tree}");
        progress::say(format!("built {release} {}", meter.summary()));
        Ok(packages)
    }
}
