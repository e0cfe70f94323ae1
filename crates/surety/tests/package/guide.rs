//! Follows `docs/kernel/package.md`.
//!
//! Every command runs in the machine but the build, which emulation would make ten times as long.

use std::collections::BTreeSet;
use std::ops::Deref;

use surety_lab::Arch;

use crate::host;
use crate::machine::Machine;

const GUIDE: &str = include_str!("../../../../docs/kernel/package.md");

const PASSWORD: &str = "sesame";
const DOWN: &str = "\x1b[B";

/// What a busy host makes any kernel say.
const OF_EMULATION: [&str; 5] = [
    "APIC calibration",
    "hrtimer: interrupt took",
    "clocksource",
    "tsc:",
    "TSC",
];

/// The commands of a section's first or second block.
pub fn step(title: &str, index: usize) -> &'static str {
    let block = section(title).split("```sh\n").nth(index + 1).expect(title);
    block.split("```").next().unwrap()
}

fn section(title: &str) -> &'static str {
    let mut sections = GUIDE.split("\n## ");
    sections.find_map(|it| it.strip_prefix(title)).expect(title)
}

/// The list after `--accept-loss`.
pub fn losses_of_cfi() -> &'static str {
    let (_, rest) = section("What `cfi` gives up")
        .split_once("--accept-loss ")
        .unwrap();
    rest.lines().next().unwrap()
}

/// Whether the guide says why a selftest ends otherwise under `cfi`.
pub fn explains(name: &str) -> bool {
    section("What was tested").contains(&format!("`{name}`"))
}

/// A machine, and the features that its owner wants.
pub struct Owner {
    pub machine: Machine,
    features: &'static str,
    /// The files beside this one that name the modules to build.
    pub module_lists: &'static str,
    stock_warnings: BTreeSet<String>,
}

impl Deref for Owner {
    type Target = Machine;

    fn deref(&self) -> &Machine {
        &self.machine
    }
}

impl Owner {
    /// Has Surety's package at hand, and has seen the distribution's kernel work.
    pub fn of(machine: Machine, features: &'static str) -> Owner {
        let folder = match machine.hardware.arch {
            Arch::HOST => String::new(),
            other => other.to_string(),
        };
        host(
            &machine.folder,
            &format!(r#"cp "$TARGET"/dist/{folder}/surety_*.deb ."#),
        );
        machine.put("surety_*.deb");
        machine.run_as_root(include_str!("guest/check-server.sh"));
        Owner {
            stock_warnings: warnings(&machine),
            machine,
            features,
            module_lists: "modules",
        }
    }

    fn script(&self, title: &str, index: usize) -> String {
        format!("FEATURES={}\n{}", self.features, step(title, index))
    }

    /// Also shows that those tools are enough for the build to start.
    pub fn install_the_tools(&self) {
        self.run(&self.script("1. Install the tools", 0));
    }

    pub fn install_only_surety(&self) {
        self.run("sudo apt install --no-install-recommends ./surety_*.deb");
    }

    pub fn enrol_a_key(&mut self) {
        let typing = format!("exec < <(yes {PASSWORD})\n");
        self.restart(&(typing + step("2. Make a key", 0) + "sudo reboot"));
        for (prompt, keys) in [
            ("Press any key to perform MOK management", &[" "][..]),
            ("Enroll MOK", &[DOWN, "\r"]),
            ("View key", &[DOWN, "\r"]),
            ("Enroll the key(s)?", &[DOWN, "\r"]),
            ("Password", &[PASSWORD, "\r"]),
            ("Reboot", &["\r"]),
        ] {
            self.machine.await_text(prompt);
            self.machine.press(keys);
        }
        self.machine.await_login();
        self.get("MOK.key MOK.der");
    }

    /// For a machine without Secure Boot, which has no use for the signature.
    pub fn make_any_key(&self) {
        let commands = step("2. Make a key", 0).split("sudo").next();
        host(&self.folder, commands.unwrap());
    }

    /// The machine's tools must be enough for all but the compiling.
    pub fn rehearse_the_build(&self) {
        let said = self.run(&format!(
            "{} --dry-run",
            self.script("3. Build", 0).trim_end()
        ));
        assert!(said.contains("Would build 6.12."), "{said}");
    }

    /// Returns the report. `more` goes on the command's line.
    pub fn build(&self, more: &str) -> String {
        let script = format!(
            r#"lsmod() {{ (cd "$TESTS"; cat {}); }}
            surety() {{ "$SURETY" "$@" {more}; }}
            {}"#,
            self.module_lists,
            self.script("3. Build", 0)
        );
        let report = host(&self.folder, &script);
        self.put("linux-*.deb");
        report
    }

    pub fn install(&mut self) {
        self.restart(&self.script("4. Install", 0));
        self.machine.await_login();
        assert!(
            self.run("uname -r; ls -d /sys/firmware/efi")
                .contains("+surety-")
        );
        self.run_as_root(include_str!("guest/check-server.sh"));
    }

    pub fn install_and_check(&mut self) {
        self.install();
        self.check();
    }

    /// The audit passes, and the log has no warning that the distribution's kernel does not give.
    #[track_caller]
    pub fn check(&self) {
        println!("{}", self.run(&self.script("5. Check it", 0)));
        let new = &warnings(self) - &self.stock_warnings;
        assert!(new.is_empty(), "{new:#?}");
        assert_eq!(self.run("cat /proc/sys/kernel/tainted"), "0\n");
    }

    pub fn start_the_distributions_kernel(&mut self) {
        self.restart(&self.script("6. Go back", 0));
        self.machine.await_login();
        assert!(!self.run("uname -r").contains("+surety-"));
    }

    pub fn remove(&mut self) {
        self.restart(&(self.script("6. Go back", 1) + "sudo reboot"));
        self.machine.await_login();
        let traces =
            self.run("uname -r; ls /boot /lib/modules /usr/src; sudo cat /boot/grub/grub.cfg");
        assert!(!traces.contains("surety"), "{traces}");
        self.run_as_root(include_str!("guest/check-server.sh"));
    }
}

/// Without their numbers.
fn warnings(machine: &Machine) -> BTreeSet<String> {
    let log = machine.run("sudo dmesg --notime --level emerg,alert,crit,err,warn");
    let lines = log
        .lines()
        .filter(|line| !OF_EMULATION.iter().any(|it| line.contains(it)));
    lines.map(|it| it.replace(char::is_numeric, "")).collect()
}
