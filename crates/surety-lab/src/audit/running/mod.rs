//! What the running kernel does, which its config alone does not say.

mod features;
mod protections;

use std::fs;
use std::path::PathBuf;

use miette::Result;

use super::config::FullConfig;

/// The bits of `kernel.tainted` that a fault sets.
const FAULTS: [(u32, &str); 4] = [
    (4, "a machine check"),
    (5, "a damaged page"),
    (7, "an oops"),
    (9, "a warning"),
];

/// Whether one thing is at work.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Reading {
    /// Such as `cfi:monitor` or `lockdown`.
    pub name: String,
    /// Whether it is.
    pub is_on: bool,
    /// How it is set, or why it is not on.
    pub detail: String,
}

/// The state of the running kernel. Reading it needs no privilege.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Running {
    /// Each of Surety's features, by part.
    pub features: Vec<Reading>,
    /// Those of Linux's protections that the machine, the command line or a feature can take away.
    pub protections: Vec<Reading>,
    /// The kinds of fault that it has reported since it started.
    pub faults: Vec<&'static str>,
}

/// How something is set if it is on, and else why it is not.
type Verdict = std::result::Result<String, String>;

struct System {
    root: PathBuf,
    config: FullConfig,
}

impl Running {
    /// `content` is the kernel's config. Errors start with `name`.
    pub fn read(name: &str, content: &[u8]) -> Result<Running> {
        let config = FullConfig::read(name, content)?;
        let root = "/".into();
        Ok(Running::of(&System { root, config }))
    }

    fn of(system: &System) -> Running {
        let taints = system.text("proc/sys/kernel/tainted");
        let taints = taints.parse::<u64>().unwrap_or_default();
        let faults = FAULTS.into_iter().filter(|(bit, _)| taints >> bit & 1 == 1);
        Running {
            features: features::read(system),
            protections: protections::read(system),
            faults: faults.map(|it| it.1).collect(),
        }
    }
}

impl Reading {
    fn new(name: impl Into<String>, verdict: Verdict) -> Reading {
        Reading {
            name: name.into(),
            is_on: verdict.is_ok(),
            detail: verdict.unwrap_or_else(|reason| reason),
        }
    }
}

impl System {
    /// A file that is absent is empty.
    fn text(&self, path: &str) -> String {
        let text = fs::read_to_string(self.root.join(path)).unwrap_or_default();
        text.trim().into()
    }

    /// The names in a folder, in order.
    fn names(&self, folder: &str) -> Vec<String> {
        let entries = fs::read_dir(self.root.join(folder)).into_iter().flatten();
        let mut names = Vec::from_iter(entries.flatten().map(|it| it.file_name()));
        names.sort();
        names.iter().map(|it| it.to_string_lossy().into()).collect()
    }

    fn was_booted_with(&self, argument: &str) -> bool {
        (self.text("proc/cmdline").split(' ')).any(|it| it == argument)
    }

    fn built_with(&self, option: &str) -> Verdict {
        match self.config.builds(option) {
            true => Ok(format!("built with CONFIG_{option}")),
            false => Err(format!("built without CONFIG_{option}")),
        }
    }
}

fn unless(is_off: bool, reason: &str) -> Verdict {
    match is_off {
        true => Err(reason.into()),
        false => Ok(String::new()),
    }
}

#[cfg(test)]
mod tests {
    use tempfile::TempDir;

    use super::*;
    use crate::files;

    fn running(options: &str, content: &[(&str, &str)]) -> Running {
        let root = TempDir::new().unwrap();
        for (path, text) in content {
            files::write(&root.path().join(path), format!("{text}\n")).unwrap();
        }
        let lines = options.split(' ').map(|it| format!("CONFIG_{it}=y\n"));
        let config = "# Linux/x86 6.12.0 Kernel Configuration\nCONFIG_DEBUG_KERNEL=y\n".to_owned()
            + &String::from_iter(lines);
        Running::of(&System {
            root: root.path().into(),
            config: FullConfig::read("config", config.as_bytes()).unwrap(),
        })
    }

    #[test]
    fn what_is_built_in_is_off_if_a_setting_says_so() {
        let flaws = "sys/devices/system/cpu/vulnerabilities";
        let [retbleed, spectre] = ["retbleed", "spectre_v2"].map(|it| format!("{flaws}/{it}"));
        for (name, option, path, [on, off]) in [
            (
                "cfi:branches",
                "SURETY_CFI",
                "proc/cmdline",
                ["quiet", "ro surety_cfi=log"],
            ),
            (
                "probes",
                "SURETY_PROBES",
                "proc/sys/debug/kprobes-optimization",
                ["1", "0"],
            ),
            (
                "probes",
                "SURETY_PROBES",
                "sys/hypervisor/guest_type",
                ["HVM", "PV"],
            ),
            (
                "probes",
                "SURETY_PROBES",
                &retbleed,
                ["Not affected", "Mitigation: Stuffing"],
            ),
            (
                "kaslr",
                "RANDOMIZE_BASE",
                "proc/cmdline",
                ["nokaslrx", "nokaslr"],
            ),
            (
                "lockdown",
                "X86_64",
                "sys/kernel/security/lockdown",
                ["none [integrity]", "[none]"],
            ),
            (
                "spectre_v2",
                "X86_64",
                &spectre,
                ["Mitigation: IBRS", "Mitigation: IBRS; BHI: Vulnerable"],
            ),
        ] {
            for text in [on, off] {
                let found = running(option, &[(path, text)]);
                let mut readings = found.features.iter().chain(&found.protections);
                let reading = readings.find(|it| it.name == name).unwrap();
                assert_eq!(reading.is_on, text == on, "{reading:?}");
            }
        }
    }

    #[test]
    fn a_stock_kernel_has_no_feature() {
        let stock = running("X86_64", &[]);
        assert!(stock.features.iter().all(|it| !it.is_on));
    }

    #[test]
    fn only_faults_count_among_the_taints() {
        let faults = |taints| running("X86_64", &[("proc/sys/kernel/tainted", taints)]).faults;
        assert!(faults("12288").is_empty());
        assert_eq!(faults("640"), ["an oops", "a warning"]);
    }
}
