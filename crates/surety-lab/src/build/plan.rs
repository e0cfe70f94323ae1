//! A recipe, worked out, and the mirror in which it is made.

use std::fs;
use std::path::{Path, PathBuf};

use miette::Result;

use super::kbuild::Kbuild;
use super::mirror::{self, OBJECTS};
use crate::cache::{Cache, Key};
use crate::config::Config;
use crate::files::{self, At};
use crate::patch::Changes;
use crate::progress::{self, Meter};
use crate::{Arch, Tool};

const COPY: Tool = Tool::new("cp", "coreutils");

/// The options that were asked of a mirror's last build.
const REQUEST: &str = ".lab-request";

pub struct Plan {
    /// Plans of one name take turns in one mirror.
    pub name: String,
    pub arch: Arch,
    pub source: PathBuf,
    pub changes: Changes,
    pub config: Config,
    /// Names all that decides `.config`.
    pub config_key: String,
}

impl Plan {
    /// Brings the recipe's mirror up to date, and keeps other builds out of it while `then` runs.
    pub fn make<T>(
        &self,
        cache: &Cache,
        then: impl FnOnce(&Kbuild, bool, &mut Meter) -> Result<T>,
    ) -> Result<T> {
        let (name, arch) = (&self.name, self.arch);
        let _turn = cache.lock(name)?;
        progress::say(format!("building {name}"));
        let mut meter = Meter::start();
        let kbuild = Kbuild::of_lab(cache, arch, self.prepare_mirror(cache)?);
        mirror::update(&kbuild.mirror, &self.source, &self.changes.0)?;
        let config = kbuild.configure(&self.config, &self.config_key, &mut meter)?;
        files::write(&kbuild.object(REQUEST), self.config.text())?;
        let has_modules = config.has_modules();
        let targets = [arch.image().1, "modules"];
        kbuild.build(&targets[..=usize::from(has_modules)], &mut meter)?;
        let result = then(&kbuild, has_modules, &mut meter)?;
        progress::say(format!("built {name} {}", meter.summary()));
        Ok(result)
    }

    /// The mirror's folder. A new one starts with the objects of the closest kernel built before.
    fn prepare_mirror(&self, cache: &Cache) -> Result<PathBuf> {
        let trees = format!("trees/{}", Key::default().with_path(&self.source).name());
        cache.entry(&format!("{trees}/{}", self.name), |folder| {
            if let Some(closest) = self.closest_mirror(&cache.path(&trees))? {
                let _turn =
                    cache.lock(&closest.file_name().unwrap_or_default().to_string_lossy())?;
                COPY.run(|it| it.arg("-aT").arg(closest.join(".")).arg(folder))?;
                // These alone are built with absolute paths.
                let tools = folder.join(OBJECTS).join("tools");
                if tools.exists() {
                    fs::remove_dir_all(&tools).at(&tools)?;
                }
            }
            Ok(())
        })
    }

    fn closest_mirror(&self, trees: &Path) -> Result<Option<PathBuf>> {
        let entries = fs::read_dir(trees).at(trees)?.flatten();
        let distances = entries
            .filter(|it| {
                it.file_name()
                    .to_string_lossy()
                    .starts_with(self.arch.name())
            })
            .filter_map(|entry| {
                let text = files::read_text(&entry.path().join(OBJECTS).join(REQUEST)).ok()?;
                let built = Config::read(REQUEST, &text).ok()?;
                Some((self.config.distance_from(&built), entry.path()))
            });
        Ok(distances.min().map(|(_, path)| path))
    }
}
