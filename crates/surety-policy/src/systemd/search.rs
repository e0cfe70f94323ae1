//! The files that systemd reads for a unit: through links, under each of its names, in each folder.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::DirEntry;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use super::name::Name;
use crate::Diagnostic;

/// Where the system's manager and the users' look for units, the strongest folder first.
const SEARCH_PATHS: [&[&str]; 2] = [
    &[
        "etc/systemd/system.control",
        "run/systemd/system.control",
        "run/systemd/transient",
        "run/systemd/generator.early",
        "etc/systemd/system",
        "etc/systemd/system.attached",
        "run/systemd/system",
        "run/systemd/system.attached",
        "run/systemd/generator",
        "usr/local/lib/systemd/system",
        "usr/lib/systemd/system",
        "lib/systemd/system",
        "run/systemd/generator.late",
    ],
    &[
        "etc/xdg/systemd/user",
        "etc/systemd/user",
        "run/systemd/user",
        "usr/local/share/systemd/user",
        "usr/share/systemd/user",
        "usr/local/lib/systemd/user",
        "usr/lib/systemd/user",
    ],
];

/// The most links that systemd follows from one name.
const LINKS: usize = 8;

pub(super) struct Files {
    /// The section that counts.
    pub section: &'static str,
    /// The unit's own file, if the path is a link that systemd follows to another one than Linux.
    pub replacement: Option<PathBuf>,
    /// In the order in which they apply. Some may be masks, or no files at all.
    pub drop_ins: Vec<PathBuf>,
    /// Files that are left out although they look as if they counted, and why.
    pub warnings: Vec<(PathBuf, String)>,
}

/// What systemd reads for the unit at `path`, if that is a unit's name or a link to one.
pub(super) fn files(path: &Path) -> Result<Option<Files>, Diagnostic> {
    let Ok(real) = path.canonicalize() else {
        return Ok(None);
    };
    let named = (in_real_folder(path).into_iter().chain([real.clone()]))
        .find_map(|file| Some((Name::of(&file)?, file)));
    let Some((name, given)) = named else {
        return Ok(None);
    };
    let search = Search::around(&given);
    let by_target = || search.resolve(&Name::of(&real)?.instantiated(&name));
    let found = search.resolve(&name).or_else(by_target);
    let (id, file) = match &found {
        Some(found) if given.is_symlink() => found.clone(),
        _ => (name.clone(), given.clone()),
    };

    let mut names = vec![id.clone()];
    names.extend(search.aliases(&id)?);
    names.push(name);
    let here = std::env::current_dir().ok().filter(|_| path.is_relative());
    let shown = |file: PathBuf| match here.as_ref().and_then(|it| file.strip_prefix(it).ok()) {
        Some(relative) => relative.to_owned(),
        None => file,
    };
    let mut warnings = Vec::new();
    if let Some((_, stronger)) = found.filter(|found| found.1 != file) {
        let cause = format!("systemd reads this in place of {}", path.display());
        warnings.push((shown(stronger), cause));
    }
    let beside_target = real.with_extension(format!("{}.d", id.kind()));
    if beside_target.is_dir() && !search.holds(&real) {
        let cause = "ignored, as in systemd: a linked unit's drop-ins lie beside the link";
        warnings.push((shown(beside_target), cause.to_owned()));
    }
    Ok(Some(Files {
        section: id.section,
        replacement: (file.canonicalize().ok() != Some(real)).then(|| shown(file)),
        drop_ins: search.drop_ins(&names)?.into_iter().map(shown).collect(),
        warnings,
    }))
}

/// The path with every link followed but the last.
fn in_real_folder(path: &Path) -> Option<PathBuf> {
    let folder = Path::new(".").join(path.parent()?).canonicalize().ok()?;
    Some(folder.join(path.file_name()?))
}

/// The root of the installed system that a folder of units belongs to, and that system's folders.
fn installation(folder: &Path) -> Option<(&Path, &'static [&'static str])> {
    SEARCH_PATHS.into_iter().find_map(|known| {
        let own = known.iter().find(|own| folder.ends_with(own))?;
        Some((folder.ancestors().nth(own.split('/').count())?, known))
    })
}

fn entries(folder: &Path) -> Result<Vec<DirEntry>, Diagnostic> {
    let absent = [
        ErrorKind::NotFound,
        ErrorKind::NotADirectory,
        ErrorKind::InvalidFilename,
    ];
    match folder.read_dir().and_then(Iterator::collect) {
        Err(error) if absent.contains(&error.kind()) => Ok(Vec::new()),
        entries => entries.map_err(|error| {
            let folder = folder.display();
            Diagnostic::new(format!("{folder}: cannot look for drop-ins: {error}"))
        }),
    }
}

#[derive(Default)]
struct Search {
    /// Real paths, the strongest first.
    folders: Vec<PathBuf>,
    /// Where absolute links start, if the units are those of an installed system.
    root: Option<PathBuf>,
}

impl Search {
    /// An installed system has its own folders. Elsewhere they are those that the links show.
    fn around(given: &Path) -> Search {
        let mut search = Search::default();
        let mut file = given.to_owned();
        if let Some(folder) = given.parent()
            && let Some(kind) = folder.extension()
            && ["wants", "requires", "upholds"]
                .iter()
                .any(|it| kind == *it)
            && given.is_symlink()
        {
            // Such a link only gives a name, which is then looked up like any other.
            search.add(folder);
            let namesake = given.file_name().map(|name| folder.with_file_name(name));
            let next = namesake.filter(|it| it.is_symlink());
            file = next.or_else(|| search.target(given)).unwrap_or(file);
        }
        if search.root.is_none() {
            search.add(&file);
        }
        for _ in 0..LINKS {
            let Some(target) = search.target(&file).filter(|_| search.root.is_none()) else {
                break;
            };
            // A link of the same name is what `systemctl link` makes, to a file from anywhere.
            let is_alias = (Name::of(&file).zip(Name::of(&target)))
                .is_some_and(|(link, target)| link != target && link.may_alias(&target));
            if is_alias || target.parent().and_then(installation).is_some() {
                search.add(&target);
            }
            file = target;
        }
        search
    }

    /// Adds the folder that holds `file`, and those that systemd searches along with it.
    fn add(&mut self, file: &Path) {
        let folder = file.parent().unwrap_or(file);
        let mut folders = vec![folder.to_owned()];
        if let Some((root, known)) = installation(folder) {
            self.root = Some(root.to_owned());
            let existing = known.iter().flat_map(|it| root.join(it).canonicalize());
            folders.splice(..0, existing);
        }
        for folder in folders {
            if !self.folders.contains(&folder) {
                self.folders.push(folder);
            }
        }
    }

    fn holds(&self, file: &Path) -> bool {
        (self.folders.iter()).any(|folder| file.parent() == Some(folder))
    }

    fn target(&self, link: &Path) -> Option<PathBuf> {
        let written = link.read_link().ok()?;
        match (&self.root, written.strip_prefix("/")) {
            (Some(root), Ok(inner)) if !written.starts_with(root) => {
                in_real_folder(&root.join(inner))
            }
            _ => in_real_folder(&link.with_file_name(written)),
        }
    }

    /// The strongest file of this name, and the name that it is an alias of.
    fn entry(&self, name: &Name) -> Option<(PathBuf, Option<Name>)> {
        self.folders.iter().find_map(|folder| {
            let file = folder.join(name.to_string());
            file.symlink_metadata().ok()?;
            match self.target(&file).filter(|target| self.holds(target)) {
                None => Some((file, None)),
                // systemd passes over a link among its folders that is no valid alias.
                Some(target) => Name::of(&target)
                    .filter(|target| target != name && name.may_alias(target))
                    .map(|target| (file, Some(target))),
            }
        })
    }

    /// The unit that a name stands for, and its file.
    fn resolve(&self, name: &Name) -> Option<(Name, PathBuf)> {
        let mut current = name.clone();
        for _ in 0..LINKS {
            current = match self.entry(&current) {
                Some((file, None)) => return Some((current.instantiated(name), file)),
                Some((_, Some(target))) => target,
                None => current.template()?,
            };
        }
        None
    }

    /// The other names of a unit.
    fn aliases(&self, id: &Name) -> Result<BTreeSet<Name>, Diagnostic> {
        let mut names = BTreeSet::new();
        for folder in &self.folders {
            let is_link = |entry: &DirEntry| entry.file_type().is_ok_and(|it| it.is_symlink());
            let links = entries(folder)?.into_iter().filter(is_link);
            names.extend(links.filter_map(|link| Some(Name::of(&link.path())?.instantiated(id))));
        }
        names.retain(|name| name != id && self.resolve(name).is_some_and(|found| found.0 == *id));
        Ok(names)
    }

    /// In order of their file names. The first file of each name hides the others.
    fn drop_ins(&self, names: &[Name]) -> Result<Vec<PathBuf>, Diagnostic> {
        let related = (names.iter())
            .map(|name| Vec::from_iter(name.related().iter().map(Name::to_string)))
            .chain([vec![names[0].kind()]]);
        let mut files = BTreeMap::new();
        for stems in related {
            for folder in &self.folders {
                for stem in &stems {
                    for entry in entries(&folder.join(format!("{stem}.d")))? {
                        let name = entry.file_name().into_encoded_bytes();
                        if name.ends_with(b".conf") && !name.starts_with(b".") {
                            files.entry(name).or_insert_with(|| entry.path());
                        }
                    }
                }
            }
        }
        Ok(files.into_values().collect())
    }
}
