//! A unit's name, and the other names whose drop-ins serve it.

use std::fmt;
use std::path::Path;

use super::unit::section_for;

/// `prefix@instance.kind`. A template's instance is empty, and a plain unit has none.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) struct Name {
    prefix: String,
    instance: Option<String>,
    /// The section that counts, which is named as its kind is.
    pub section: &'static str,
}

impl Name {
    /// `None` unless the file is named as a unit that runs processes.
    pub fn of(path: &Path) -> Option<Name> {
        let name = path.file_name()?.to_str()?;
        let (stem, kind) = name.rsplit_once('.')?;
        let section = section_for(name).filter(|_| !kind.contains(char::is_uppercase))?;
        let (prefix, instance) = stem.split_once('@').unzip();
        Some(Name {
            prefix: prefix.unwrap_or(stem).to_owned(),
            instance: instance.map(str::to_owned),
            section,
        })
    }

    pub fn kind(&self) -> String {
        self.section.to_ascii_lowercase()
    }

    fn with(&self, prefix: &str, instance: Option<&str>) -> Name {
        Name {
            prefix: prefix.to_owned(),
            instance: instance.map(str::to_owned),
            section: self.section,
        }
    }

    fn is_template(&self) -> bool {
        self.instance.as_deref() == Some("")
    }

    /// The template of an instance.
    pub fn template(&self) -> Option<Name> {
        (self.instance.is_some() && !self.is_template()).then(|| self.with(&self.prefix, Some("")))
    }

    /// This name, with the instance of `other` if it is a template's.
    pub fn instantiated(&self, other: &Name) -> Name {
        match self.is_template() && other.instance.is_some() {
            true => self.with(&self.prefix, other.instance.as_deref()),
            false => self.clone(),
        }
    }

    /// Whether systemd takes a link of this name to `target` as an alias.
    pub fn may_alias(&self, target: &Name) -> bool {
        let may_be_aliased = ["Service", "Socket"].contains(&self.section);
        may_be_aliased
            && self.section == target.section
            && self.instance == target.instantiated(self).instance
    }

    /// The names whose drop-ins serve this one, from itself to the least specific.
    pub fn related(&self) -> Vec<Name> {
        let dashes = self.prefix.rmatch_indices('-').filter(|&(at, _)| at > 0);
        let families = dashes.map(|(at, _)| &self.prefix[..=at]);
        let mut names = vec![self.clone()];
        names.extend(self.template());
        names.extend(families.clone().map(|family| self.with(family, None)));
        if self.template().is_some() {
            let instances = [self.instance.as_deref(), Some("")];
            names.extend(families.flat_map(|family| instances.map(|it| self.with(family, it))));
        }
        names
    }
}

impl fmt::Display for Name {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.instance {
            Some(instance) => write!(f, "{}@{instance}.{}", self.prefix, self.kind()),
            None => write!(f, "{}.{}", self.prefix, self.kind()),
        }
    }
}
