//! Runs the features' guest tests, each in a boot of its own.

use std::ffi::OsString;
use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;
use std::time::{Duration, Instant};

use miette::{IntoDiagnostic, Result, bail};

use crate::files::{self, At};
use crate::programs::stems;
use crate::tap::{Case, Verdict, judge};
use crate::{Arch, Feature, Guest, Kernel, pool};

/// The script that makes a feature's test data on the host. It is no test.
const PREPARE: &str = "prepare";

/// Starts the comment in which a test says what it provokes.
const EXPECTATION: &str = "The kernel reports: ";

/// Starts a comment in which a test names packages that its guest must have.
const PACKAGES: &str = "The guest needs: ";

/// The result of one test.
pub struct Report {
    /// `FEATURE/TEST`.
    pub name: String,
    /// How it went as a whole.
    pub verdict: Verdict,
    /// Its cases, if it printed TAP.
    pub cases: Vec<Case>,
    /// What it printed, and how it ended if that was not well.
    pub output: String,
    /// The time from boot to verdict.
    pub duration: Duration,
}

/// The tests of a kernel's features, and the lab's own.
pub struct Suite<'a> {
    /// The kernel to boot.
    pub kernel: &'a Kernel,
    /// The machine to boot it on. Its command and directory are replaced.
    pub guest: Guest,
    /// If there are any, only tests whose names hold one of these are run.
    pub patterns: &'a [String],
    /// How many guests may run at once.
    pub jobs: usize,
}

/// A test, ready to run.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Test {
    name: String,
    command: Vec<OsString>,
    /// What the kernel must say, if the test is there to provoke it.
    expected_report: Option<String>,
    packages: Vec<String>,
}

impl Test {
    fn all(feature: &Feature, arch: Arch) -> Vec<Test> {
        let files = feature.folder_for("tests", arch);
        let mut tests = Vec::new();
        for extension in [".c", ".sh"] {
            for stem in stems(&files, extension)
                .into_iter()
                .filter(|it| *it != PREPARE)
            {
                let file = format!("{stem}{extension}");
                let source = String::from_utf8_lossy(&files[Path::new(&file)]);
                let expected = source.lines().find_map(|line| line.split_once(EXPECTATION));
                let needs = source.lines().filter_map(|line| line.split_once(PACKAGES));
                let packages = needs.flat_map(|(_, names)| names.split_whitespace());
                tests.push(Test {
                    name: format!("{}/{stem}", feature.name()),
                    command: match extension {
                        ".sh" => vec!["sh".into(), "-e".into(), file.into()],
                        _ => vec![format!("./{stem}").into()],
                    },
                    expected_report: expected.map(|(_, text)| text.trim().into()),
                    packages: packages.map(String::from).collect(),
                });
            }
        }
        tests.sort();
        tests
    }
}

impl Suite<'_> {
    /// Hands over each report as it is made. It is an error if there is no test to run.
    pub fn run(&self, report: impl FnMut(Report) -> Result<()>) -> Result<()> {
        let base = Feature::base();
        let features = [&base].into_iter().chain(&self.kernel.features);
        let tests = features.map(|it| (it, Test::all(it, self.kernel.arch)));
        self.run_chosen(tests.collect(), "tests", report)
    }

    /// Runs the tests of `features`, which this kernel lacks: those that the patterns name, or else
    /// those that provoke a report. Each passes if the kernel says nothing and it succeeds.
    pub fn run_as_control(
        &self,
        features: &[Feature],
        report: impl FnMut(Report) -> Result<()>,
    ) -> Result<()> {
        let tests = features.iter().map(|feature| {
            let mut tests = Test::all(feature, self.kernel.arch);
            let is_named = !self.patterns.is_empty();
            tests.retain_mut(|test| test.expected_report.take().is_some() || is_named);
            (feature, tests)
        });
        self.run_chosen(tests.collect(), "tests that provoke a report", report)
    }

    fn run_chosen(
        &self,
        all: Vec<(&Feature, Vec<Test>)>,
        kind: &str,
        report: impl FnMut(Report) -> Result<()>,
    ) -> Result<()> {
        let mut available = Vec::new();
        let mut chosen = Vec::new();
        for (feature, mut tests) in all {
            available.extend(tests.iter().map(|test| test.name.clone()));
            if !self.patterns.is_empty() {
                tests.retain(|test| self.patterns.iter().any(|it| test.name.contains(it)));
            }
            if !tests.is_empty() {
                chosen.push((feature, tests));
            } else if self.patterns.is_empty() {
                bail!(
                    "`{}` has no {kind} for {}",
                    feature.name(),
                    self.kernel.arch
                );
            }
        }
        let is_unused = |pattern: &&String| !available.iter().any(|it| it.contains(*pattern));
        if let Some(pattern) = self.patterns.iter().find(is_unused) {
            bail!(
                help = format!("there are: {}", available.join(", ")),
                "no test matches `{pattern}`"
            );
        }

        let (mut folders, mut boots) = (Vec::new(), Vec::new());
        for (feature, tests) in chosen {
            let folder = self.stage(feature)?;
            for test in tests {
                let guest = Guest {
                    command: test.command.clone(),
                    directory: folder.path().into(),
                    packages: [self.guest.packages.as_slice(), &test.packages].concat(),
                    ..self.guest.clone()
                };
                boots.push((test, guest));
            }
            folders.push(folder);
        }
        let boot = |(test, guest)| run_test(test, guest, self.kernel);
        pool::run(boots, self.jobs, boot, report)
    }

    /// A folder with the tests, their programs and modules, and what `prepare.sh` makes.
    fn stage(&self, feature: &Feature) -> Result<tempfile::TempDir> {
        let (cache, arch) = (&self.kernel.cache, self.kernel.arch);
        let files = &feature.folder_for("tests", arch);
        let folder = tempfile::tempdir().into_diagnostic()?;
        // Tests may drop their privileges.
        fs::set_permissions(&folder, fs::Permissions::from_mode(0o755)).at(folder.path())?;
        files::write_all(folder.path(), files)?;
        let programs = cache.programs(arch, feature, "tests")?;
        for name in stems(files, ".c") {
            fs::copy(programs.join(name), folder.path().join(name)).at(&programs)?;
        }
        for module in self
            .kernel
            .modules(&feature.folder_for("tests/modules", arch))?
        {
            let name = module.file_name().unwrap_or_default();
            fs::copy(&module, folder.path().join(name)).at(&module)?;
        }
        if let Some(script) = files.get(&Path::new(PREPARE).with_extension("sh")) {
            let output = (self.guest.host_script(arch, script)?)
                .env("KERNEL_SOURCE", &self.kernel.source)
                .current_dir(&folder)
                .output()
                .into_diagnostic()?;
            if !output.status.success() {
                let errors = String::from_utf8_lossy(&output.stderr);
                bail!("{PREPARE}.sh failed\n{}", errors.trim());
            }
        }
        Ok(folder)
    }
}

fn run_test(test: Test, mut guest: Guest, kernel: &Kernel) -> Result<Report> {
    let started = Instant::now();
    // What a test expects may come long after the first report.
    let scratch = tempfile::NamedTempFile::new().into_diagnostic()?;
    let log = guest.log.get_or_insert(scratch.path().into()).clone();
    let (mut stdout, mut stderr) = (Vec::new(), Vec::new());
    let outcome = guest.run(kernel, &mut stdout, &mut stderr)?;
    let (stdout, log) = (String::from_utf8_lossy(&stdout), files::read(&log)?);
    let (verdict, ending) = match (outcome, test.expected_report) {
        (Ok(status), None) => judge(status, &stdout),
        (Ok(_), Some(text)) => (
            Verdict::Failed,
            format!("the kernel did not report `{text}`"),
        ),
        (Err(fault), Some(text)) if fault.goes_on_to(&text, &String::from_utf8_lossy(&log)) => {
            (Verdict::Passed, fault.to_string())
        }
        (Err(fault), _) => (Verdict::Failed, fault.to_string()),
    };
    Ok(Report {
        name: test.name,
        verdict,
        cases: Case::parse_all(&stdout),
        output: format!("{stdout}{}{ending}", String::from_utf8_lossy(&stderr)),
        duration: started.elapsed(),
    })
}
