//! `surety kernel patch`.

use std::path::{self, Path, PathBuf};

use clap::Args;
use miette::{IntoDiagnostic, Result, bail, ensure};
use surety_lab::resolve::{ConfigFile, Resolver, Toolchain, Verdict};
use surety_lab::{Arch, Changes, Feature, quoted};
use surety_policy::printable;

use super::patch_report::{Outcome, Report};
use super::resolution::unaccepted;
use crate::status::Status;
use crate::{input, messages, output};

/// Where in the tree the resolved config goes: the first that is free.
const CONFIG_NAMES: [&str; 2] = [".config", ".config.surety"];

#[derive(Args)]
#[command(
    after_help = "Exit status: 0 if the features went in, 1 if one would be dropped or a protection \
    of --config's would be lost without consent, 2 for trouble. Only 0 changes anything."
)]
pub struct Patch {
    /// The kernel tree
    #[arg(value_name = "DIR")]
    tree: PathBuf,
    /// Features, by name, as NAME:PART or as ./FOLDER
    #[arg(long, value_name = "FEATURE", value_delimiter = ',', required = true)]
    with: Vec<String>,
    /// Your .config or defconfig, plain, gzipped or xz, to resolve with the features [default: none;
    /// print a fragment]
    #[arg(long, value_name = "FILE")]
    config: Option<PathBuf>,
    /// Protections that the config may lose, as the report names them
    #[arg(long, value_name = "NAME", value_delimiter = ',', requires = "config")]
    accept_loss: Vec<String>,
    /// A new file for the resolved config [default: DIR/.config, or DIR/.config.surety if that exists]
    #[arg(long, short, value_name = "FILE", requires = "config")]
    output: Option<PathBuf>,
    /// x86_64 or aarch64 [default: the config's, else the host's if the features are for it]
    #[arg(long)]
    arch: Option<Arch>,
    /// Report, and change nothing
    #[arg(long)]
    dry_run: bool,
    /// Report in JSON
    #[arg(long)]
    json: bool,
}

impl Patch {
    pub fn execute(self) -> Result<Status> {
        let features = Feature::find_all(&self.with)?;
        let mut changes = Changes::of(&self.tree, &features)?;
        let resolver = Resolver {
            tree: &self.tree,
            features: &features,
            changes: &changes,
        };
        let (arch, outcome) = match &self.config {
            Some(path) => self.with_config(&resolver, path)?,
            None => self.with_fragment(&resolver)?,
        };
        if !matches!(outcome, Outcome::Blocked(_)) {
            changes.add_helper(&features, arch);
        }
        let report = Report {
            arch,
            changes: &changes,
            is_dry_run: self.dry_run,
            outcome,
        };
        if report.is_yes() && !self.dry_run {
            match &report.outcome {
                Outcome::Resolved {
                    resolution,
                    destination,
                    ..
                } => {
                    changes.write_with_config(&self.tree, destination, &resolution.config)?;
                }
                _ => changes.write(&self.tree)?,
            }
        }
        match self.json {
            true => output::print_json(&report.json())?,
            false => output::print(&report.text())?,
        }
        Ok(if report.is_yes() {
            Status::Yes
        } else {
            Status::No
        })
    }

    fn with_config(&self, resolver: &Resolver, path: &Path) -> Result<(Arch, Outcome)> {
        let source = input::load(path)?;
        let file = ConfigFile::read(&printable(&source.name), &source.bytes)?;
        let (arch, destination) = (file.arch(self.arch)?, self.destination()?);
        let resolution = match resolver.resolve(&file, arch)? {
            Verdict::Fits(resolution) => resolution,
            Verdict::Blocked(obstacles) => return Ok((arch, Outcome::Blocked(obstacles))),
        };
        let unaccepted = unaccepted(&resolution, &self.accept_loss);
        let mut make = self.make_command(resolution.toolchain, arch);
        if destination != self.tree.join(CONFIG_NAMES[0]) {
            let path = path::absolute(&destination).into_diagnostic()?;
            make += &format!(" KCONFIG_CONFIG={}", quoted(&path.to_string_lossy()));
        }
        Ok((
            arch,
            Outcome::Resolved {
                resolution,
                unaccepted,
                destination,
                make,
            },
        ))
    }

    fn with_fragment(&self, resolver: &Resolver) -> Result<(Arch, Outcome)> {
        let mut arch = self.arch.unwrap_or(Arch::HOST);
        let mut verdict = resolver.fragment(arch)?;
        for other in [Arch::X86_64, Arch::Aarch64]
            .into_iter()
            .filter(|it| *it != Arch::HOST && self.arch.is_none())
        {
            if matches!(verdict, Verdict::Blocked(_)) {
                match resolver.fragment(other) {
                    Ok(fits @ Verdict::Fits(_)) => (arch, verdict) = (other, fits),
                    Ok(Verdict::Blocked(_)) => {}
                    Err(error) => messages::warn(format!("cannot try {other}: {error}")),
                }
            }
        }
        let fragment = match verdict {
            Verdict::Fits(fragment) => fragment,
            Verdict::Blocked(obstacles) => return Ok((arch, Outcome::Blocked(obstacles))),
        };
        if fragment.toolchain.is_none() {
            messages::warn(
                "the tree is not Linux 6.12, so the fragment lacks what the options depend on",
            );
        }
        let make = fragment.toolchain.map(|it| self.make_command(it, arch));
        Ok((arch, Outcome::Fragment { fragment, make }))
    }

    fn destination(&self) -> Result<PathBuf> {
        let places = match &self.output {
            Some(path) => vec![path.clone()],
            None => CONFIG_NAMES.map(|it| self.tree.join(it)).into(),
        };
        let Some(free) = places.iter().find(|it| it.symlink_metadata().is_err()) else {
            let taken = places[places.len() - 1].display();
            bail!(help = "give --output a new file", "{taken} exists already");
        };
        ensure!(
            free != Path::new("-"),
            "--output needs a file, since the report goes to standard output"
        );
        Ok(free.clone())
    }

    fn make_command(&self, toolchain: Toolchain, arch: Arch) -> String {
        let tree = quoted(&self.tree.to_string_lossy());
        format!(
            "make -C {tree} {}",
            toolchain.make_arguments(arch).join(" ")
        )
    }
}
