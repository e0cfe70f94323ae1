//! `surety kernel package`.

use std::path::{Path, PathBuf};

use clap::Args;
use miette::{Result, miette};
use serde_json::{Value, json};
use surety_lab::package::{Job, Modules, Order, Signer, debian_config};
use surety_lab::resolve::{ConfigFile, Verdict};
use surety_lab::{Arch, Cache, Feature, quoted};
use surety_policy::printable;

use super::resolution::{
    blocked_json, blocked_text, comparison_json, describe, unaccepted, unaccepted_text,
};
use crate::status::Status;
use crate::{input, messages, output};

const UNBUILT: &str = "Nothing was built.";

#[derive(Args)]
#[command(
    after_help = "A build that was interrupted goes on from there when you run the command again.\n\n\
    Exit status: 0 if the packages were built, 1 if a feature would be dropped or a protection \
    would be lost without consent, 2 for trouble."
)]
pub struct Package {
    /// Features, by name, as NAME:PART or as ./FOLDER
    #[arg(long, value_name = "FEATURE", value_delimiter = ',', required = true)]
    with: Vec<String>,
    /// Your .config or defconfig, plain, gzipped or xz [default: that of Debian's kernel]
    #[arg(long, value_name = "FILE")]
    config: Option<PathBuf>,
    /// Protections that the config may lose, as the report names them
    #[arg(long, value_name = "NAME", value_delimiter = ',')]
    accept_loss: Vec<String>,
    /// Build only these modules and those that they need: what lsmod prints, or a name on each line
    #[arg(long, value_name = "FILE")]
    modules: Option<PathBuf>,
    /// Sign the kernel for Secure Boot with this private key
    #[arg(long, value_name = "FILE", requires = "certificate")]
    key: Option<PathBuf>,
    /// The key's certificate, in PEM or DER
    #[arg(long, value_name = "FILE", requires = "key")]
    certificate: Option<PathBuf>,
    /// A tree of Linux 6.12, which is only read [default: Debian's linux-source-6.12]
    #[arg(long, value_name = "DIR")]
    source: Option<PathBuf>,
    /// x86_64 or aarch64 [default: the config's, else the host's]
    #[arg(long)]
    arch: Option<Arch>,
    /// The folder for the packages
    #[arg(long, short, value_name = "DIR", default_value = ".")]
    output: PathBuf,
    /// Report and make every check, but do not build
    #[arg(long)]
    dry_run: bool,
    /// Report in JSON
    #[arg(long)]
    json: bool,
}

impl Package {
    pub fn execute(self) -> Result<Status> {
        let cache = Cache::open()?;
        let order = self.order(&cache)?;
        let arch = order.arch;
        let (status, mut report) = match order.resolve(&cache)? {
            Verdict::Fits(job) => self.work(&job)?,
            Verdict::Blocked(obstacles) => {
                self.say(&blocked_text(arch, &obstacles, UNBUILT))?;
                (Status::No, blocked_json(&obstacles))
            }
        };
        if self.json {
            report["arch"] = json!(arch.name());
            output::print_json(&report)?;
        }
        Ok(status)
    }

    fn order(&self, cache: &Cache) -> Result<Order> {
        let packaged = |arch| match arch {
            Arch::I386 => Err(miette!(
                help = "use `surety kernel patch`, and build with Linux's makefiles",
                "there are no packages for {arch}"
            )),
            _ => Ok(arch),
        };
        let features = Feature::find_all(&self.with)?;
        let modules = self.modules.as_deref().map(|it| read(it, Modules::read));
        let modules = modules.transpose()?;
        let config = match &self.config {
            Some(path) => path.clone(),
            None => debian_config(cache, packaged(self.arch.unwrap_or(Arch::HOST))?)?,
        };
        let config = read(&config, ConfigFile::read)?;
        let keys = self.key.as_ref().zip(self.certificate.as_ref());
        let signer = keys.map(|(key, certificate)| Signer::open(key, certificate));
        Ok(Order {
            arch: packaged(config.arch(self.arch)?)?,
            features,
            source: self.source.clone(),
            config,
            modules,
            signer: signer.transpose()?,
        })
    }

    fn work(&self, job: &Job) -> Result<(Status, Value)> {
        let comparison = &job.resolution.comparison;
        let unaccepted = unaccepted(&job.resolution, &self.accept_loss);
        let mut report = comparison_json(comparison, &unaccepted);
        if !unaccepted.is_empty() {
            self.say(&unaccepted_text(comparison, &unaccepted, UNBUILT))?;
            return Ok((Status::No, report));
        }
        self.say(&describe(comparison))?;

        let workshop = job.prepare()?;
        if !workshop.missing_modules.is_empty() {
            let names = workshop.missing_modules.join(", ");
            messages::warn(format!("this kernel will lack the modules {names}"));
        }
        report["release"] = json!(workshop.release);
        report["missing_modules"] = json!(workshop.missing_modules);
        if self.dry_run {
            self.say(&format!("Would build {}.\n", workshop.release))?;
            return Ok((Status::Yes, report));
        }
        let packages = workshop.build(&self.output)?;
        report["packages"] = Value::from_iter(packages.iter().map(|it| it.to_string_lossy()));
        let words = Vec::from_iter(packages.iter().map(|it| word_for_apt(it))).join(" \\\n    ");
        self.say(&format!("Install with\n  sudo apt install {words}\n"))?;
        Ok((Status::Yes, report))
    }

    fn say(&self, text: &str) -> Result<()> {
        match self.json {
            true => Ok(()),
            false => output::print(text),
        }
    }
}

/// Apt takes a word for a file only if it starts as a path does.
fn word_for_apt(package: &Path) -> String {
    let path = PathBuf::from_iter(Path::new(".").join(package).components());
    quoted(&path.to_string_lossy())
}

fn read<T>(path: &Path, parse: fn(&str, &[u8]) -> Result<T>) -> Result<T> {
    let source = input::load(path)?;
    parse(&printable(&source.name), &source.bytes)
}
