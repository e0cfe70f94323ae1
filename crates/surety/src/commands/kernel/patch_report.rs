//! What `surety kernel patch` says.

use std::path::PathBuf;

use serde_json::{Value, json};
use surety_lab::resolve::{Fragment, Reason, Resolution};
use surety_lab::{Arch, Changes};

use super::resolution::{blocked_json, blocked_text, comparison_json, describe, unaccepted_text};

const UNCHANGED: &str = "Nothing was changed.";

pub enum Outcome {
    Blocked(Vec<Reason>),
    Fragment {
        fragment: Fragment,
        make: Option<String>,
    },
    Resolved {
        resolution: Resolution,
        /// The names of the losses that still need consent.
        unaccepted: Vec<String>,
        destination: PathBuf,
        make: String,
    },
}

pub struct Report<'a> {
    pub arch: Arch,
    pub changes: &'a Changes,
    pub is_dry_run: bool,
    pub outcome: Outcome,
}

impl Report<'_> {
    pub fn is_yes(&self) -> bool {
        match &self.outcome {
            Outcome::Blocked(_) => false,
            Outcome::Fragment { .. } => true,
            Outcome::Resolved { unaccepted, .. } => unaccepted.is_empty(),
        }
    }

    pub fn text(&self) -> String {
        match &self.outcome {
            Outcome::Blocked(obstacles) => blocked_text(self.arch, obstacles, UNCHANGED),
            Outcome::Fragment { fragment, make } => self.fragment_text(fragment, make.as_deref()),
            Outcome::Resolved {
                resolution,
                unaccepted,
                ..
            } if !unaccepted.is_empty() => {
                unaccepted_text(&resolution.comparison, unaccepted, UNCHANGED)
            }
            Outcome::Resolved {
                resolution,
                destination,
                make,
                ..
            } => format!(
                "{}{} {} files of the tree, and the config {}.\nBuild it with {}:\n  {make}\n",
                describe(&resolution.comparison),
                if self.is_dry_run {
                    "Would write"
                } else {
                    "Wrote"
                },
                self.changes.paths().count(),
                destination.display(),
                resolution.toolchain.name(),
            ),
        }
    }

    /// The whole of this is a config fragment.
    fn fragment_text(&self, fragment: &Fragment, make: Option<&str>) -> String {
        let verb = if self.is_dry_run {
            "would write"
        } else {
            "wrote"
        };
        let files = self.changes.paths();
        let mut text = String::from_iter(files.map(|it| format!("# {verb} {}\n", it.display())));
        if let Some(make) = make {
            text += &format!("#\n# Configure and build with: {make}\n");
        }
        if !fragment.losses.is_empty() {
            text +=
                "#\n# These lines turn off the following protections, where a config has them.\n";
            text += "# With --config, the command lists those that yours would lose.\n";
            for (name, description) in &fragment.losses {
                text += &format!("#   {name}: {description}\n");
            }
        }
        text + &fragment.text
    }

    pub fn json(&self) -> Value {
        let mut report = match &self.outcome {
            Outcome::Blocked(obstacles) => blocked_json(obstacles),
            Outcome::Fragment { fragment, make } => json!({
                "fragment": fragment.text,
                "make": make,
                "losses": Vec::from_iter(fragment.losses.iter().map(|(name, description)| {
                    json!({ "name": name, "description": description })
                })),
            }),
            Outcome::Resolved {
                resolution,
                unaccepted,
                destination,
                make,
            } => {
                let mut report = comparison_json(&resolution.comparison, unaccepted);
                report["config"] = json!(destination.to_string_lossy());
                report["make"] = json!(make);
                report
            }
        };
        report["arch"] = json!(self.arch.name());
        report["files"] = Value::from_iter(self.changes.paths().map(|it| it.to_string_lossy()));
        report["written"] = json!(self.is_yes() && !self.is_dry_run);
        report
    }
}
