//! Builds kernels.
//!
//! Each combination of features has a mirror of the source with its objects, where make rebuilds
//! what changed. A finished kernel is copied to a folder named by all that went into it.

mod audit;
pub mod kbuild;
pub mod mirror;
mod modules;
mod plan;
pub mod source;

use std::path::{Path, PathBuf};
use std::{fs, iter};

use miette::Result;

use crate::cache::{Cache, Key};
use crate::config::Config;
use crate::files::{self, At};
use crate::patch::Changes;
use crate::progress::Meter;
use crate::tool::CLANG;
use crate::{Arch, Feature};
use kbuild::Kbuild;
use plan::Plan;
pub use source::debian as debian_source;

/// What to build.
#[derive(Clone)]
pub struct Recipe {
    /// The architecture.
    pub arch: Arch,
    /// With none, the kernel is the stock one.
    pub features: Vec<Feature>,
    /// A tree to use in place of Debian's. It is only read.
    pub source: Option<PathBuf>,
    /// Config fragments that override the base's and the features'.
    pub fragments: Vec<PathBuf>,
}

/// A finished kernel.
pub struct Kernel {
    /// Holds `image`, `vmlinux`, `System.map`, `config`, and `lib/modules` if there are modules.
    pub folder: PathBuf,
    /// The source, without the features.
    pub source: PathBuf,
    /// The architecture.
    pub arch: Arch,
    pub(crate) features: Vec<Feature>,
    pub(crate) cache: Cache,
    plan: Plan,
}

impl Kernel {
    /// The file that boots.
    pub fn image(&self) -> PathBuf {
        self.folder.join("image")
    }
}

impl Recipe {
    /// Builds the kernel, unless the cache has it.
    pub fn build(&self, cache: &Cache) -> Result<Kernel> {
        let config = self.config()?;
        kbuild::require_tools(&config)?;
        let source = source::choose(self.source.as_deref(), cache)?;
        let mut changes = Changes::of(&source, &self.features)?;
        changes.add_helper(&self.features, self.arch);
        let key = (Key::default().with(self.arch.name()).with_path(&source))
            .with(CLANG.run(|it| it.arg("--version"))?)
            .with(config.text());
        let config_key = key.clone().name();
        let mut key = key.with_files(&changes.0);
        let exceptions = audit::exceptions_of(&self.features);
        if let Some(list) = &exceptions {
            key = key.with(list);
        }
        let plan = Plan {
            name: self.name(),
            arch: self.arch,
            source: source.clone(),
            changes,
            config,
            config_key,
        };
        let entry = |key: &Key| format!("kernels/{}-{}", self.name(), key.clone().name());

        let mut folder = cache.path(entry(&key));
        // Only make knows whether a user's tree has changed.
        if self.source.is_some() || !folder.exists() {
            // One build keeps every processor busy. A test's modules need not wait for it.
            let _turn = cache.lock("kernels")?;
            folder = plan.make(cache, |kbuild, has_modules, meter| {
                if self.source.is_some() {
                    key = with_products(key, kbuild, has_modules)?;
                }
                cache.entry(&entry(&key), |folder| {
                    if let Some(list) = &exceptions {
                        let mut binaries = modules_of(kbuild, has_modules)?;
                        binaries.insert(0, kbuild.object("vmlinux"));
                        audit::require_clean(&binaries, list)?;
                    }
                    install(kbuild, has_modules, folder, meter)
                })
            })?;
        }
        Ok(Kernel {
            folder,
            source,
            arch: self.arch,
            features: self.features.clone(),
            cache: cache.clone(),
            plan,
        })
    }

    fn config(&self) -> Result<Config> {
        let mut config = Config::default();
        for feature in [&Feature::base()].into_iter().chain(&self.features) {
            let origin = format!("{}/config", feature.name());
            config.merge(&origin, &feature.config(self.arch))?;
        }
        for path in &self.fragments {
            config.merge(&path.to_string_lossy(), &files::read_text(path)?)?;
        }
        Ok(config)
    }

    /// Such as `x86_64-jit+kasan`. Recipes of one name take turns in one mirror.
    fn name(&self) -> String {
        let in_kernel = (self.features.iter()).filter(|it| it.changes_kernel(self.arch));
        // Make cannot cope with every character in a path.
        let plain = |it: char| if it.is_ascii_alphanumeric() { it } else { '_' };
        let mut parts = Vec::from_iter(in_kernel.map(|feature| {
            let chosen = feature
                .chosen_parts()
                .flat_map(|it| iter::once('_').chain(it.chars()));
            String::from_iter(feature.name().chars().chain(chosen.map(plain)))
        }));
        if parts.is_empty() {
            parts.push("stock".into());
        }
        for stem in self.fragments.iter().filter_map(|path| path.file_stem()) {
            parts.push(stem.to_string_lossy().chars().map(plain).collect());
        }
        format!("{}-{}", self.arch, parts.join("+"))
    }
}

fn modules_of(kbuild: &Kbuild, has_modules: bool) -> Result<Vec<PathBuf>> {
    if !has_modules {
        return Ok(Vec::new());
    }
    let order = files::read_text(&kbuild.object("modules.order"))?;
    Ok(Vec::from_iter(
        (order.lines()).map(|module| kbuild.object(module).with_extension("ko")),
    ))
}

fn with_products(mut key: Key, kbuild: &Kbuild, has_modules: bool) -> Result<Key> {
    for module in modules_of(kbuild, has_modules)? {
        key = key.with(files::read(&module)?);
    }
    Ok(key.with(files::read(&image(kbuild))?))
}

fn image(kbuild: &Kbuild) -> PathBuf {
    let (folder, name) = kbuild.arch.image();
    kbuild.object(folder).join(name)
}

fn install(kbuild: &Kbuild, has_modules: bool, folder: &Path, meter: &mut Meter) -> Result<()> {
    for (product, name) in [
        (image(kbuild), "image"),
        (kbuild.object("vmlinux"), "vmlinux"),
        (kbuild.object("System.map"), "System.map"),
        (kbuild.object(".config"), "config"),
    ] {
        fs::copy(&product, folder.join(name)).at(&product)?;
    }
    if has_modules {
        let destination = format!("INSTALL_MOD_PATH={}", folder.display());
        kbuild.build(&["modules_install", &destination], meter)?;
    }
    Ok(())
}
