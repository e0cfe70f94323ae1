//! `surety kernel patch`.

use std::path::PathBuf;

use clap::Args;
use miette::Result;
use surety_lab::{Arch, Changes, Feature};

use super::Status;
use crate::output;

#[derive(Args)]
pub struct Patch {
    /// The kernel tree
    #[arg(value_name = "DIR")]
    tree: PathBuf,
    /// Features, by name or as ./FOLDER
    #[arg(long, value_name = "FEATURE", value_delimiter = ',', required = true)]
    with: Vec<String>,
    /// The architecture whose config options to list
    #[arg(long, default_value_t = Arch::HOST)]
    arch: Arch,
    /// Check that the features apply, and change nothing
    #[arg(long)]
    dry_run: bool,
}

impl Patch {
    pub fn execute(self) -> Result<Status> {
        let features = Feature::find_all(&self.with)?;
        let changes = Changes::of(&self.tree, &features)?;
        if !self.dry_run {
            changes.write(&self.tree)?;
        }

        // The whole of this is a config fragment.
        let verb = if self.dry_run { "would write" } else { "wrote" };
        let files = changes
            .paths()
            .map(|it| format!("# {verb} {}\n", it.display()));
        let options = features.iter().map(|feature| feature.config(self.arch));
        output::print(&String::from_iter(files.chain(options)))?;
        Ok(Status::Yes)
    }
}
