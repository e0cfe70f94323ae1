//! What the running kernel does, which its config alone does not say.

mod features;
mod protections;
mod reading;
mod system;

use miette::Result;

use super::config::FullConfig;
pub use reading::Reading;
use system::System;

/// The bits of `kernel.tainted` that a fault sets.
const FAULTS: [(u32, &str); 4] = [
    (4, "a machine check"),
    (5, "a damaged page"),
    (7, "an oops"),
    (9, "a warning"),
];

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
