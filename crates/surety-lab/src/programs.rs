//! Builds a guest's programs from C.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use miette::{Context, Result};

use crate::cache::{Cache, Key};
use crate::files::{self, Files};
use crate::{Arch, Feature};

const FLAGS: [&str; 6] = ["-O2", "-Wall", "-Wextra", "-Werror", "-static", "-pthread"];

/// Names the Debian packages whose headers and static libraries a folder's programs use.
const PACKAGES: &str = "packages";

/// The names of the files at the top that have an extension, without it.
pub(crate) fn stems<'a>(files: &'a Files, extension: &str) -> Vec<&'a str> {
    let names = files.keys().filter_map(|path| path.to_str());
    (names.filter(|name| !name.contains('/')))
        .filter_map(|name| name.strip_suffix(extension))
        .collect()
}

fn has_extension(path: &Path, wanted: &str) -> bool {
    path.extension() == Some(wanted.as_ref())
}

/// The compiler's arguments for using some packages.
#[derive(Default)]
struct Libraries {
    to_compile: Vec<OsString>,
    to_link: Vec<OsString>,
}

impl Cache {
    /// A folder with a static program for each `NAME.c` at the top of one of a feature's folders.
    /// The C files under its `lib/` are linked into each, and the headers of `../src` are in reach.
    pub(crate) fn programs(&self, arch: Arch, feature: &Feature, name: &str) -> Result<PathBuf> {
        let (mut sources, mut headers) = (feature.folder_for(name, arch), feature.folder("src"));
        sources.retain(|path, _| {
            has_extension(path, "c") || has_extension(path, "h") || path == Path::new(PACKAGES)
        });
        headers.retain(|path, _| has_extension(path, "h"));
        self.compile(arch, name, &sources, &headers)
    }

    /// As [`Cache::programs`], for sources that belong to no feature.
    pub(crate) fn compile(
        &self,
        arch: Arch,
        name: &str,
        sources: &Files,
        headers: &Files,
    ) -> Result<PathBuf> {
        let key = Key::default().with(FLAGS.concat()).with(name);
        let key = key.with_files(sources).with_files(headers).name();

        let entry = self.entry(&format!("programs/{arch}-{key}"), |root| {
            let folder = root.join(name);
            files::write_all(&folder, sources)?;
            files::write_all(&root.join("src"), headers)?;
            let libraries = match sources.get(Path::new(PACKAGES)) {
                Some(names) => self.libraries(arch, &String::from_utf8_lossy(names))?,
                None => Libraries::default(),
            };
            let compile = |source: &Path, output: &Path, rest: &[OsString]| {
                (arch.compiler())
                    .run(|it| {
                        it.args(FLAGS).args(&libraries.to_compile);
                        it.arg(source).arg("-o").arg(output);
                        it.args(rest).current_dir(&folder)
                    })
                    .wrap_err_with(|| format!("cannot build {} for {arch}", source.display()))
            };
            let mut objects = Vec::new();
            for source in sources.keys() {
                if source.starts_with("lib") && has_extension(source, "c") {
                    objects.push(source.with_extension("o").into());
                    compile(source, &source.with_extension("o"), &["-c".into()])?;
                }
            }
            objects.extend_from_slice(&libraries.to_link);
            for stem in stems(sources, ".c") {
                compile(format!("{stem}.c").as_ref(), stem.as_ref(), &objects)?;
            }
            Ok(())
        })?;
        Ok(entry.join(name))
    }

    fn libraries(&self, arch: Arch, packages: &str) -> Result<Libraries> {
        let names = Vec::from_iter(packages.split_whitespace());
        if names.is_empty() {
            return Ok(Libraries::default());
        }
        let (root, triple) = (self.packages(arch, &names)?, format!("{arch}-linux-gnu"));
        let (headers, folder) = (root.join("usr/include"), root.join("usr/lib").join(&triple));
        let files = folder.read_dir().into_iter().flatten().flatten();
        let mut archives = Vec::from_iter(files.map(|it| it.path()));
        archives.retain(|path| has_extension(path, "a"));
        archives.sort();
        let mut to_link = vec!["-Wl,--start-group".into()];
        to_link.extend(archives.into_iter().map(OsString::from));
        to_link.push("-Wl,--end-group".into());
        let to_compile = [headers.join(triple), headers].map(|it| ["-isystem".into(), it.into()]);
        Ok(Libraries {
            to_compile: to_compile.concat(),
            to_link,
        })
    }
}
