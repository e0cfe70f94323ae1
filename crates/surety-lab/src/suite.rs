//! Runs the features' guest tests, each in a boot of its own.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;
use std::time::{Duration, Instant};

use miette::{IntoDiagnostic, Result, bail};

use crate::files::{self, At};
use crate::programs::stems;
use crate::{Feature, Guest, Kernel};

/// The exit status by which a kernel selftest says that it was skipped.
const SKIPPED: u8 = 4;

/// The script that makes a feature's test data on the host. It is no test.
const PREPARE: &str = "prepare";

/// How a test or one of its cases went.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Verdict {
    /// It ran and held.
    Passed,
    /// It did not run.
    Skipped,
    /// It did not hold, or the kernel failed.
    Failed,
}

/// A line of TAP.
#[derive(Debug, PartialEq, Eq)]
pub struct Case {
    /// What follows its number, with the reason for a skip.
    pub name: String,
    /// How it went.
    pub verdict: Verdict,
}

impl Case {
    /// The cases in a test's output.
    pub fn parse_all(output: &str) -> Vec<Case> {
        output.lines().filter_map(Case::parse).collect()
    }

    fn parse(line: &str) -> Option<Case> {
        let (verdict, rest) = match line.strip_prefix("not ok ") {
            Some(rest) => (Verdict::Failed, rest),
            None if line.contains("# SKIP") => (Verdict::Skipped, line.strip_prefix("ok ")?),
            None => (Verdict::Passed, line.strip_prefix("ok ")?),
        };
        let name = rest.trim_start_matches(|it: char| it.is_ascii_digit());
        Some(Case {
            name: name.trim_start_matches([' ', '-']).into(),
            verdict,
        })
    }
}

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
}

impl Suite<'_> {
    /// Hands over each report as it is made. It is an error if there is no test to run.
    pub fn run(&self, mut report: impl FnMut(Report) -> Result<()>) -> Result<()> {
        let base = Feature::base();
        let mut available = Vec::new();
        let mut chosen = Vec::new();
        for feature in [&base].into_iter().chain(&self.kernel.features) {
            let files = feature.folder_for("tests", self.kernel.arch);
            let programs = stems(&files, ".c").into_iter().map(|it| (it, false));
            let scripts = stems(&files, ".sh").into_iter().map(|it| (it, true));
            let mut tests = Vec::new();
            for (stem, is_script) in programs.chain(scripts).filter(|it| it.0 != PREPARE) {
                let name = format!("{}/{stem}", feature.name());
                let command = match is_script {
                    true => vec!["sh".into(), "-e".into(), format!("{stem}.sh").into()],
                    false => vec![format!("./{stem}").into()],
                };
                if self.patterns.is_empty() || self.patterns.iter().any(|it| name.contains(it)) {
                    tests.push((name.clone(), command));
                }
                available.push(name);
            }
            tests.sort();
            if !tests.is_empty() {
                chosen.push((feature, tests));
            } else if self.patterns.is_empty() {
                bail!("`{}` has no tests for {}", feature.name(), self.kernel.arch);
            }
        }
        let is_unused = |pattern: &&String| !available.iter().any(|it| it.contains(*pattern));
        if let Some(pattern) = self.patterns.iter().find(is_unused) {
            bail!(
                help = format!("there are: {}", available.join(", ")),
                "no test matches `{pattern}`"
            );
        }

        for (feature, tests) in chosen {
            let folder = self.stage(feature)?;
            for (name, command) in tests {
                let guest = Guest {
                    command,
                    directory: folder.path().into(),
                    ..self.guest.clone()
                };
                report(run_test(name, &guest, self.kernel)?)?;
            }
        }
        Ok(())
    }

    /// A folder with the tests, their programs and what `prepare.sh` makes.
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

fn run_test(name: String, guest: &Guest, kernel: &Kernel) -> Result<Report> {
    let started = Instant::now();
    let (mut stdout, mut stderr) = (Vec::new(), Vec::new());
    let outcome = guest.run(kernel, &mut stdout, &mut stderr)?;
    let stdout = String::from_utf8_lossy(&stdout);
    let (verdict, ending) = match outcome {
        Ok(status) => judge(status, &stdout),
        Err(fault) => (Verdict::Failed, fault.to_string()),
    };
    Ok(Report {
        name,
        verdict,
        cases: Case::parse_all(&stdout),
        output: format!("{stdout}{}{ending}", String::from_utf8_lossy(&stderr)),
        duration: started.elapsed(),
    })
}

/// The verdict, and what the output does not already say about it.
fn judge(status: u8, output: &str) -> (Verdict, String) {
    let cases = Case::parse_all(output);
    let has = |verdict| cases.iter().any(|case| case.verdict == verdict);
    let plan = (output.lines()).find_map(|line| line.strip_prefix("1..")?.parse::<usize>().ok());
    match (status, plan) {
        _ if has(Verdict::Failed) => (Verdict::Failed, String::new()),
        (SKIPPED, _) => (Verdict::Skipped, String::new()),
        (1.., _) => (Verdict::Failed, format!("exit status {status}")),
        (_, Some(planned)) if planned != cases.len() || planned == 0 => {
            let ending = format!("{} of {planned} planned cases ran", cases.len());
            (Verdict::Failed, ending)
        }
        _ if has(Verdict::Skipped) && !has(Verdict::Passed) => (Verdict::Skipped, String::new()),
        _ => (Verdict::Passed, String::new()),
    }
}

#[cfg(test)]
mod tests {
    use super::Verdict::{Failed, Passed, Skipped};
    use super::*;

    #[test]
    fn status_and_output_must_both_be_good() {
        for (status, output, verdict) in [
            (0, "", Passed),
            (0, "1..2\nok 1 a\nok 2 b # SKIP why", Passed),
            (0, "ok 1 a # SKIP why", Skipped),
            (4, "why", Skipped),
            (4, "not ok 1 a", Failed),
            (0, "ok 1 a\nnot ok 2 b", Failed),
            (1, "ok 1 a", Failed),
            (0, "1..2\nok 1 a", Failed),
            (0, "1..0", Failed),
        ] {
            assert_eq!(judge(status, output).0, verdict, "{status}, {output:?}");
        }
    }
}
