//! Runs the kernel's makefiles in one mirror.

use std::ffi::OsString;
use std::io::{self, BufRead, BufReader};
use std::path::PathBuf;
use std::process::Command;
use std::{env, fs, thread};

use miette::{IntoDiagnostic, Result, bail};

use super::mirror::OBJECTS;
use crate::config::Config;
use crate::files::{self, At};
use crate::progress::{self, Meter};
use crate::tool::{BC, BISON, CLANG, FLEX, LLD, MAKE, OBJCOPY, PAHOLE, PERL, USE_LLVM};
use crate::{Arch, Cache, Tool};

const NICE: Tool = Tool::new("nice", "coreutils");
const TOOLS: [Tool; 9] = [
    CLANG,
    LLD,
    OBJCOPY,
    MAKE,
    Tool::new("ccache", "ccache"),
    FLEX,
    BISON,
    BC,
    PERL,
];

/// How many lines of make's complaints an error repeats.
const COMPLAINTS: usize = 40;

pub fn require_tools(config: &Config) -> Result<()> {
    let has_btf = config.has("DEBUG_INFO_BTF");
    Tool::require(&Vec::from_iter(
        TOOLS.into_iter().chain(has_btf.then_some(PAHOLE)),
    ))
}

pub struct Kbuild {
    pub arch: Arch,
    pub mirror: PathBuf,
    /// For make's command line. They choose the architecture and the compiler.
    pub variables: Vec<String>,
    pub environment: Vec<(&'static str, OsString)>,
}

impl Kbuild {
    /// The lab's kernels share objects, and come out the same each time.
    pub fn of_lab(cache: &Cache, arch: Arch, mirror: PathBuf) -> Kbuild {
        let variables = [
            USE_LLVM,
            "CC=ccache clang-22",
            "HOSTCC=ccache clang-22",
            // The lab audits the products itself, with each feature's exceptions.
            "SURETY=true",
            &format!("ARCH={}", arch.kbuild_name()),
        ];
        let environment = vec![
            ("CCACHE_DIR", cache.path("ccache").into()),
            // Saves running the preprocessor twice for each new object.
            ("CCACHE_DEPEND", "1".into()),
            (
                "KBUILD_BUILD_TIMESTAMP",
                "Thu Jan  1 00:00:00 UTC 1970".into(),
            ),
            ("KBUILD_BUILD_USER", "surety".into()),
            ("KBUILD_BUILD_HOST", "lab".into()),
            ("KBUILD_BUILD_VERSION", "1".into()),
        ];
        Kbuild {
            arch,
            mirror,
            variables: variables.map(String::from).into(),
            environment,
        }
    }

    pub fn object(&self, name: &str) -> PathBuf {
        self.mirror.join(OBJECTS).join(name)
    }

    /// Only the recipe decides what is built, so the caller's environment stays out.
    fn command(&self) -> Result<Command> {
        let jobs = thread::available_parallelism().map_or(1, usize::from);
        let kept = ["PATH", "HOME", "TMPDIR"].into_iter();
        let mut command = NICE.command()?;
        command
            .args(["-n", "19", "make", "--no-print-directory"])
            .args(&self.variables)
            .arg(format!("-j{jobs}"))
            .arg(format!("O={OBJECTS}"))
            .current_dir(&self.mirror)
            .env_clear()
            .envs(kept.filter_map(|name| Some((name, env::var_os(name)?))))
            .envs(self.environment.clone());
        Ok(command)
    }

    /// Returns what make said besides its steps.
    pub fn make(&self, arguments: &[&str], meter: &mut Meter) -> Result<Vec<String>> {
        let (reader, writer) = io::pipe().into_diagnostic()?;
        let mut make = (self.command()?.args(arguments))
            .stdout(writer.try_clone().into_diagnostic()?)
            .stderr(writer)
            .spawn()
            .map_err(|error| NICE.failure(error))?;

        let mut remarks = Vec::new();
        for line in BufReader::new(reader).split(b'\n') {
            let line = String::from_utf8_lossy(&line.into_diagnostic()?).into_owned();
            match line.strip_prefix("  ") {
                Some(step) if step.starts_with(char::is_uppercase) => meter.step(step),
                _ => remarks.push(line),
            }
        }
        if !make.wait().into_diagnostic()?.success() {
            // After its first failure, make only says how it stopped.
            let failure = remarks.iter().position(|line| line.contains(": *** "));
            remarks.truncate(failure.map_or(remarks.len(), |it| it + 1));
            let first_error = remarks.iter().position(|line| line.contains("error"));
            let start = first_error.map_or(remarks.len().saturating_sub(COMPLAINTS), |it| {
                it.saturating_sub(3)
            });
            let shown = Vec::from_iter(remarks.drain(start..).take(COMPLAINTS)).join("\n");
            let help = if shown.contains("elf.h' file not found") {
                "apt-get install libelf-dev".into()
            } else if shown.contains("'llvm/") {
                "apt-get install llvm-22-dev".into()
            } else if shown.contains("'openssl/") {
                "apt-get install libssl-dev".into()
            } else {
                format!("the tree is {}", self.mirror.display())
            };
            bail!(help = help, "the kernel did not build\n{shown}");
        }
        Ok(remarks)
    }

    /// Makes `.config` from tinyconfig and `wanted`, and returns it.
    ///
    /// `key` names all that decides the result, which is kept while that stays the same.
    pub fn configure(&self, wanted: &Config, key: &str, meter: &mut Meter) -> Result<Config> {
        let (path, stamp) = (self.object(".config"), self.object(".lab-config"));
        if !fs::read_to_string(&stamp).is_ok_and(|last| last == key) {
            files::write(&stamp, "")?;
            self.make(&["tinyconfig"], meter)?;
            // Where the options of a choice disagree, Kconfig believes the last.
            files::write(&path, files::read_text(&path)? + &wanted.text())?;
            self.make(&["olddefconfig"], meter)?;
            fs::write(&stamp, key).at(&stamp)?;
        } else {
            self.make(&["olddefconfig"], meter)?;
        }
        let mut result = Config::default();
        result.merge(".config", &files::read_text(&path)?)?;
        wanted.require_in(&result)?;
        Ok(result)
    }

    /// Builds targets, and passes the compiler's warnings on.
    pub fn build(&self, targets: &[&str], meter: &mut Meter) -> Result<()> {
        let remarks = self.make(targets, meter)?;
        let warnings = remarks
            .iter()
            .filter(|line| line.contains("warning:") && !line.starts_with("dpkg-"));
        warnings.for_each(progress::say);
        Ok(())
    }
}
