//! Features: the folders under `kernel/`, or a user's own in the same layout.

use std::collections::{BTreeMap, BTreeSet};
use std::iter;
use std::path::Path;

use miette::{Result, bail};

use crate::Arch;
use crate::config::Config;
use crate::files::{self, At, Files};

const EMBEDDED: &[(&str, &[u8])] = include!(concat!(env!("OUT_DIR"), "/embedded.rs"));

/// The folder that every kernel gets.
const BASE: &str = "base";

/// Names the features that come with a feature.
const NEEDS: &str = "needs";

/// Holds a folder for each part of a feature, laid out as a feature is.
const PARTS: &str = "parts";

/// Sources, a patch, config fragments, guest programs and tests, any of which may be absent.
#[derive(Clone)]
pub struct Feature {
    name: String,
    files: Files,
    /// The parts that were asked for. None means all.
    chosen: BTreeSet<String>,
}

impl Feature {
    /// Finds each feature by its name, or by its folder if there is a slash. `FEATURE:PART` takes
    /// one part, and can be repeated. The order in which they are given makes no difference.
    pub fn find_all(names: &[impl AsRef<str>]) -> Result<Vec<Feature>> {
        let mut requests = BTreeMap::<_, Vec<_>>::new();
        for name in names.iter().map(AsRef::as_ref) {
            let (name, part) = match name.rsplit_once(':') {
                Some((name, part)) if !part.contains('/') => (name, Some(part)),
                _ => (name, None),
            };
            requests.entry(name).or_default().push(part);
        }
        let mut features = Vec::new();
        for (name, parts) in requests {
            let feature = Feature::find(name)?;
            if parts.len() > 1 && parts.contains(&None) {
                bail!("the feature `{}` is given twice", feature.name);
            }
            features.push(feature.with_parts(parts.into_iter().flatten())?);
        }
        let mut unread = 0;
        while let Some(feature) = features.get(unread) {
            let needs = String::from_utf8_lossy(feature.file(NEEDS).unwrap_or_default());
            for name in needs.into_owned().split_whitespace() {
                if features.iter().all(|it| it.name != name) {
                    features.push(Feature::find(name)?.with_parts(iter::empty())?);
                }
            }
            unread += 1;
        }
        features.sort_by(|left, right| left.name.cmp(&right.name));
        if let Some(pair) = features.windows(2).find(|it| it[0].name == it[1].name) {
            bail!("the feature `{}` is given twice", pair[0].name);
        }
        Ok(features)
    }

    /// Lays the parts over the feature's own files. Patches and fragments add up.
    fn with_parts<'a>(mut self, wanted: impl Iterator<Item = &'a str>) -> Result<Feature> {
        let known = self.parts();
        self.chosen = wanted.map(String::from).collect();
        if let Some(part) = self.chosen.iter().find(|it| !known.contains(it)) {
            let help = match known.is_empty() {
                true => "it has none".into(),
                false => format!("choose from: {}", known.join(", ")),
            };
            bail!(help = help, "`{}` has no part `{part}`", self.name);
        }
        for part in (known.iter()).filter(|it| self.chosen.is_empty() || self.chosen.contains(*it))
        {
            for (path, content) in self.folder(&format!("{PARTS}/{part}")) {
                match self.files.get_mut(&path) {
                    None => drop(self.files.insert(path, content)),
                    Some(earlier) if path.iter().count() == 1 => {
                        earlier.push(b'\n');
                        earlier.extend(content);
                    }
                    Some(_) => bail!("`{}` has {} twice", self.name, path.display()),
                }
            }
        }
        Ok(self)
    }

    /// The names of all its parts, chosen or not.
    pub fn parts(&self) -> Vec<String> {
        let folders = self.files.keys().filter_map(|path| {
            let inner = path.strip_prefix(PARTS).ok()?;
            Some(inner.parent()?.iter().next()?.to_string_lossy().into())
        });
        Vec::from_iter(BTreeSet::from_iter(folders))
    }

    /// The parts that were asked for, or none if the whole was.
    pub(crate) fn chosen_parts(&self) -> impl Iterator<Item = &str> {
        self.chosen.iter().map(String::as_str)
    }

    fn find(name: &str) -> Result<Feature> {
        if name.contains('/') {
            return Feature::read(Path::new(name));
        }
        let known: BTreeSet<_> = (EMBEDDED.iter())
            .filter_map(|(path, _)| path.split('/').next().filter(|it| *it != BASE))
            .collect();
        if !known.contains(name) {
            let choices = Vec::from_iter(known.into_iter().chain(["a folder such as ./mine"]));
            bail!(
                help = format!("choose from: {}", choices.join(", ")),
                "there is no feature `{name}`"
            );
        }
        Ok(Feature::embedded(name))
    }

    fn read(folder: &Path) -> Result<Feature> {
        let path = folder.canonicalize().at(folder)?;
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        let is_plain = |it: char| it.is_ascii_alphanumeric() || "-_.".contains(it);
        if !path.is_dir() || name.is_empty() || !name.chars().all(is_plain) {
            bail!(
                "{}: a feature is a folder named with letters, digits, `-`, `_` and `.`",
                folder.display()
            );
        }
        Ok(Feature {
            name: name.into(),
            files: files::read_all(&path)?,
            chosen: BTreeSet::new(),
        })
    }

    pub(crate) fn base() -> Feature {
        Feature::embedded(BASE)
    }

    fn embedded(name: &str) -> Feature {
        let files = EMBEDDED.iter().filter_map(|(path, content)| {
            let inner = Path::new(path).strip_prefix(name).ok()?;
            Some((inner.into(), content.to_vec()))
        });
        Feature {
            name: name.into(),
            files: files.collect(),
            chosen: BTreeSet::new(),
        }
    }

    /// The name of its folder.
    pub fn name(&self) -> &str {
        &self.name
    }

    pub(crate) fn file(&self, name: &str) -> Option<&[u8]> {
        self.files.get(Path::new(name)).map(Vec::as_slice)
    }

    pub(crate) fn folder(&self, name: &str) -> Files {
        let inner = self.files.iter().filter_map(|(path, content)| {
            Some((path.strip_prefix(name).ok()?.into(), content.clone()))
        });
        inner.collect()
    }

    /// A folder as one architecture sees it: `start.aarch64.sh` is `start.sh` there, in place of
    /// any other, and is absent elsewhere.
    pub(crate) fn folder_for(&self, name: &str, arch: Arch) -> Files {
        let (mut common, mut specific) = (Files::new(), Files::new());
        for (path, content) in self.folder(name) {
            let text = path.to_string_lossy();
            let mark = |arch| format!(".{arch}.");
            if text.contains(&mark(arch)) {
                specific.insert(text.replace(&mark(arch), ".").into(), content);
            } else if !Arch::ALL.into_iter().any(|it| text.contains(&mark(it))) {
                common.insert(path, content);
            }
        }
        common.extend(specific);
        common
    }

    /// One that only has guest programs and tests needs no kernel of its own.
    pub(crate) fn changes_kernel(&self, arch: Arch) -> bool {
        self.file("hooks.patch").is_some()
            || !self.folder("src").is_empty()
            || !self.config(arch).is_empty()
    }

    /// What it asks of any config. If it has Kconfig entries, those say what it excludes, and the
    /// options that its fragments turn off only fit it into the lab's kernel.
    pub(crate) fn wanted_config(&self, arch: Arch) -> Result<Config> {
        let config = Config::read(&format!("{}/config", self.name), &self.config(arch))?;
        let has_entries = self.files.keys().any(|path| {
            let name = path.file_name().unwrap_or_default().to_string_lossy();
            path.starts_with("src") && name.starts_with("Kconfig")
        });
        Ok(match has_entries {
            true => config.without_unset(),
            false => config,
        })
    }

    /// The config fragments for an architecture.
    pub fn config(&self, arch: Arch) -> String {
        let fragments = [self.file("config"), self.file(&format!("config.{arch}"))];
        (fragments.into_iter().flatten())
            .map(|fragment| String::from_utf8_lossy(fragment).into_owned() + "\n")
            .collect()
    }
}
