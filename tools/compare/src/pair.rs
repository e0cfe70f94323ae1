//! The two kernels, and running the same script on each.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;

use miette::{IntoDiagnostic, Result, bail, miette};
use surety_core::Abi;
use surety_lab::{Arch, Cache, Feature, Guest, Kernel, Recipe};
use tempfile::TempDir;

const COUNTERS: &str = "== counters\n";

/// A path in the checkout.
pub fn project(path: &str) -> PathBuf {
    (Path::new(env!("CARGO_MANIFEST_DIR")).join("../..")).join(path)
}

pub struct Pair {
    pub arch: Arch,
    pub cache: Cache,
    pub surety: PathBuf,
    pub stock: Kernel,
    patched: Kernel,
    /// The guests' working directory, which starts as a copy of `guest/`.
    folder: TempDir,
}

/// How to run a script.
#[derive(Clone, Copy, PartialEq)]
pub enum Clock {
    Real,
    Instructions,
}

/// What a script printed on the patched kernel, and the JIT's counters afterwards.
pub struct Patched {
    pub output: String,
    counters: BTreeMap<String, u64>,
}

impl Patched {
    /// How many filters of a kind ran as native code. It is an error if any took another path.
    pub fn native(&self, kind: &str) -> Result<u64> {
        let count = |path| self.counters[&format!("{kind}_{path}")];
        if ["fallback", "failed", "off"].map(count) != [0; 3] {
            bail!("not every filter got native code: {:?}", self.counters);
        }
        Ok(count("native"))
    }
}

impl Pair {
    pub fn build(arch: Arch, surety: &Path) -> Result<Pair> {
        let cache = Cache::open()?;
        let build = |features: &[&str]| {
            let recipe = Recipe {
                arch,
                features: Feature::find_all(features)?,
                source: None,
                fragments: Vec::new(),
            };
            recipe.build(&cache)
        };
        let folder = TempDir::new().into_diagnostic()?;
        for entry in fs::read_dir(project("tools/compare/guest")).into_diagnostic()? {
            let entry = entry.into_diagnostic()?;
            fs::copy(entry.path(), folder.path().join(entry.file_name())).into_diagnostic()?;
        }
        Ok(Pair {
            arch,
            stock: build(&[])?,
            patched: build(&[&project("kernel/jit").to_string_lossy()])?,
            cache,
            surety: surety.into(),
            folder,
        })
    }

    /// That of the kernels' own programs.
    pub fn abi(&self) -> Abi {
        match self.arch {
            Arch::X86_64 => Abi::X86_64,
            Arch::Aarch64 => Abi::Aarch64,
            Arch::I386 => Abi::X86,
        }
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    /// Runs the guest's C compiler in the working directory.
    pub fn compile(&self, prepare: impl FnOnce(&mut Command) -> &mut Command) -> Result<()> {
        let compiler = self.arch.compiler();
        compiler.run(|it| prepare(it.current_dir(&self.folder).args(["-O2", "-Wall"])))?;
        Ok(())
    }

    /// Builds one of the programs of `guest/`.
    pub fn program(&self, name: &str) -> Result<()> {
        let source = format!("{name}.c");
        self.compile(|it| {
            it.args(["-Wextra", "-Werror", &source, "-o", name, "-iquote"])
                .arg(project("kernel/jit/src/include/uapi"))
        })
    }

    pub fn on_stock(&self, script: &str, clock: Clock) -> Result<String> {
        self.run(&self.stock, script, clock, &[])
    }

    pub fn on_patched(&self, script: &str, clock: Clock) -> Result<Patched> {
        self.on_patched_with(&[], script, clock)
    }

    /// The same in a guest that has these packages of Debian's.
    pub fn on_patched_with(
        &self,
        packages: &[&str],
        script: &str,
        clock: Clock,
    ) -> Result<Patched> {
        let script = format!(
            "echo require >/proc/sys/kernel/surety_jit/mode
            echo 60000 >/proc/sys/kernel/surety_jit/timeout_ms
            {script}
            printf '{COUNTERS}'
            cat /proc/surety_jit/counters"
        );
        let text = self.run(&self.patched, &script, clock, packages)?;
        let (output, counters) = (text.rsplit_once(COUNTERS)).ok_or(miette!("no counters"))?;
        let counters = counters.lines().filter_map(|line| {
            let (name, value) = line.split_once(' ')?;
            Some((name.into(), value.parse().ok()?))
        });
        Ok(Patched {
            output: output.into(),
            counters: counters.collect(),
        })
    }

    fn run(
        &self,
        kernel: &Kernel,
        script: &str,
        clock: Clock,
        packages: &[&str],
    ) -> Result<String> {
        let mut guest = Guest::new(self.surety.clone());
        guest.command = ["sh", "-ec", script].map(Into::into).into();
        guest.directory = self.folder.path().into();
        guest.packages = packages.iter().map(|&it| it.into()).collect();
        guest.timeout = Some(Duration::from_secs(1800));
        if clock == Clock::Instructions {
            (guest.count_instructions, guest.cpus) = (true, 1);
        }
        let (mut stdout, mut stderr) = (Vec::new(), Vec::new());
        let outcome = guest.run(kernel, &mut stdout, &mut stderr)?;
        let [stdout, stderr] = [&stdout, &stderr].map(|it| String::from_utf8_lossy(it));
        match outcome {
            Ok(0) => Ok(stdout.into()),
            Ok(status) => bail!("{script}\nended with status {status}\n{stdout}{stderr}"),
            Err(fault) => bail!("{script}\n{fault}"),
        }
    }
}

/// Whether two outputs are the same. Prints where they first differ.
pub fn agree(stock: &str, patched: &str) -> bool {
    if let Some((left, right)) = (stock.lines().zip(patched.lines())).find(|(a, b)| a != b) {
        println!("stock:   {left}\npatched: {right}");
    }
    stock == patched
}
