//! Builds `query.c` with a tree's own Kconfig.

use std::fs;
use std::path::{Path, PathBuf};

use miette::{Context, Result, ensure};

use crate::Tool;
use crate::cache::{Cache, Key};
use crate::files::{self, At, Files};
use crate::tool::{BISON, FLEX};

const QUERY: &str = include_str!("query.c");

const CC: Tool = Tool::new("cc", "gcc");

/// Kconfig without its front ends.
const LIBRARY: [&str; 6] = [
    "confdata.c",
    "expr.c",
    "menu.c",
    "preprocess.c",
    "symbol.c",
    "util.c",
];

/// Kconfig's table of expressions is so full that walking its chains takes most of a run.
const LARGER_TABLE: [&str; 2] = ["EXPR_HASHSIZE\t\t(1U << 14)", "EXPR_HASHSIZE (1U << 19)"];

/// Whether a tree is of the release whose Kconfig `query.c` is written for.
pub fn fits(tree: &Path) -> bool {
    let makefile = fs::read_to_string(tree.join("Makefile")).unwrap_or_default();
    ["VERSION = 6", "PATCHLEVEL = 12"]
        .iter()
        .all(|wanted| makefile.lines().any(|it| it == *wanted))
}

pub fn require_supported(tree: &Path) -> Result<()> {
    ensure!(
        fits(tree),
        "{} is not Linux 6.12, so its Kconfig cannot be asked",
        tree.display()
    );
    Ok(())
}

/// The path of the program.
pub fn build(cache: &Cache, tree: &Path) -> Result<PathBuf> {
    let mut sources = Files::from([("query.c".into(), QUERY.into())]);
    for folder in ["scripts/kconfig", "scripts/include"].map(|it| tree.join(it)) {
        for entry in fs::read_dir(&folder).at(&folder)? {
            let name = entry
                .at(&folder)?
                .file_name()
                .to_string_lossy()
                .into_owned();
            let is_source = [".h", ".l", ".y"].iter().any(|it| name.ends_with(it));
            if is_source && name != "parser.tab.h" || LIBRARY.contains(&name.as_str()) {
                sources.insert(name.clone().into(), files::read(&folder.join(name))?);
            }
        }
    }
    if let Some(header) = sources.get_mut(Path::new("internal.h")) {
        let [old, new] = LARGER_TABLE;
        *header = String::from_utf8_lossy(header).replace(old, new).into();
    }
    let key = Key::default().with_files(&sources).name();
    let folder = cache.entry(&format!("kconfig/{key}"), |folder| {
        Tool::require(&[CC, FLEX, BISON])?;
        files::write_all(folder, &sources)?;
        let run = |tool: Tool, arguments: &[&str]| {
            (tool.run(|it| it.args(arguments).current_dir(folder)))
                .wrap_err_with(|| format!("cannot build the Kconfig of {}", tree.display()))
        };
        run(BISON, &["--defines", "-t", "parser.y"])?;
        run(FLEX, &["-olexer.c", "lexer.l"])?;
        let rest = [
            "-O2",
            "-I.",
            "-oquery",
            "query.c",
            "lexer.c",
            "parser.tab.c",
        ];
        run(CC, &[&rest[..], &LIBRARY].concat()).map(drop)
    })?;
    Ok(folder.join("query"))
}
