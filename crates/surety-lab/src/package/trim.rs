//! Leaves out of a config the modules that are not on a list.

use std::collections::BTreeSet;

use miette::{Result, bail, ensure};

use crate::build::kbuild::Kbuild;
use crate::config_text::decode_text;
use crate::files;
use crate::progress::Meter;

/// The names of modules.
pub struct Modules(BTreeSet<String>);

impl Modules {
    /// Reads what `lsmod` prints, or a name on each line. Errors start with `name`.
    pub fn read(name: &str, content: &[u8]) -> Result<Modules> {
        let mut names = BTreeSet::new();
        for (index, line) in decode_text(name, "list of modules", content)?
            .lines()
            .enumerate()
        {
            let line = line.split('#').next().unwrap_or_default();
            let words = Vec::from_iter(line.split_whitespace());
            let module = match words[..] {
                [] | ["Module", "Size", ..] => continue,
                [module] => module,
                [module, size, ..] if size.parse::<u64>().is_ok() => module,
                _ => "",
            };
            let is_allowed = |it: char| it.is_ascii_alphanumeric() || "_-".contains(it);
            if module.is_empty() || !module.chars().all(is_allowed) {
                bail!(
                    help = "give one name on each line, such as virtio_blk, or what lsmod prints",
                    "{name}:{}: this is no module's name",
                    index + 1
                );
            }
            names.insert(module.replace('-', "_"));
        }
        ensure!(!names.is_empty(), "{name} names no module");
        Ok(Modules(names))
    }

    /// Trims `.config` with Linux's `localmodconfig`, and returns the modules that it cannot have.
    pub(super) fn trim(&self, kbuild: &Kbuild, meter: &mut Meter) -> Result<Vec<String>> {
        let lines = self.0.iter().map(|it| format!("{it}\n"));
        files::write(&kbuild.object(".modules"), String::from_iter(lines))?;
        let remarks = kbuild.make(&["LSMOD=.modules", "localmodconfig"], meter)?;
        Ok(Vec::from_iter(remarks.iter().filter_map(|line| {
            let unknown = line.strip_suffix(" config not found!!");
            let off = || {
                Some(
                    line.strip_prefix("module ")?
                        .split_once(" did not have configs")?
                        .0,
                )
            };
            unknown.or_else(off).map(String::from)
        })))
    }
}
