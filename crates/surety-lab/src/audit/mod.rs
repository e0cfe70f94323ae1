//! Which protections a kernel has: the structure checks, and those that Surety leans on.

pub mod binary;
mod checks;
mod config;
mod finding;
mod running;

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

use miette::{Result, miette};

use crate::files::At;
use config::FullConfig;
pub use finding::{Finding, State};
pub use running::{Reading, Running};

/// What a kernel has and lacks.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Audit {
    /// Its version, as the config gives it.
    pub release: String,
    /// Its architecture, as Linux names it.
    pub arch: String,
    /// Each protection, by group.
    pub findings: Vec<Finding>,
}

impl Audit {
    /// Audits a whole `.config`, which may be gzipped. Errors start with `name`.
    pub fn of_config(name: &str, content: &[u8]) -> Result<Audit> {
        let config = FullConfig::read(name, content)?;
        Ok(Audit {
            findings: checks::findings(&config),
            release: config.release,
            arch: config.arch,
        })
    }

    /// A config fragment that turns on all that is off.
    pub fn fragment(&self) -> String {
        let (mut text, mut written) = (String::new(), BTreeSet::new());
        for Finding {
            name, stops, state, ..
        } in &self.findings
        {
            if let State::Off(lines) = state {
                text += &format!("# {name}: stops {stops}.\n");
                let new = lines.iter().filter(|line| written.insert(*line));
                text.extend(new.map(|line| format!("{line}\n")));
            }
        }
        text
    }
}

/// Where the running kernel's config is.
pub fn running_config() -> Result<PathBuf> {
    let source = Path::new("/proc/sys/kernel/osrelease");
    let release = fs::read_to_string(source).at(source)?;
    let release = release.trim();
    let places = [
        "/proc/config.gz".into(),
        format!("/boot/config-{release}"),
        format!("/lib/modules/{release}/config"),
    ];
    (places.iter().map(PathBuf::from).find(|it| it.exists())).ok_or_else(|| {
        miette!(
            help = "give its path, or run `modprobe configs`",
            "cannot find the running kernel's config in {}",
            places.join(", ")
        )
    })
}
