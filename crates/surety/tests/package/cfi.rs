//! `cfi` on a server, beside the distribution's kernel.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Path, PathBuf};
use std::thread::{self, sleep};
use std::time::Duration;

use surety_lab::{Arch, Cache, debian_source, quoted};

use crate::guide::{self, Owner};
use crate::machine::{Hardware, Machine};
use crate::{host, workplace};

/// They work on memory, threads and signals, and have Linux patch no code.
const PARALLEL_STRESSORS: &str = "brk clone context exec fault fork futex madvise malloc membarrier
    mincore mlock mmap mmapfixed mmapfork mmaphuge mmapmany mprotect mremap msync munmap pthread
    shm sigfpe signest sigsegv stack switch vfork vm";
/// With those, they take ten minutes.
const OTHER_STRESSORS: &str = "af-alg aio dentry dir epoll eventfd fifo fp-error get getrandom hdd
    hrtimers inotify io-uring kill memfd mq open personality pipe pkey prctl ptrace rseq seccomp
    sem sock splice timer udp";

/// How each program ended.
type Results = BTreeMap<String, String>;

fn results(lines: &str) -> Results {
    let pairs = lines.lines().filter_map(|it| it.rsplit_once(": "));
    pairs.map(|(name, end)| (name.into(), end.into())).collect()
}

fn stress(machine: &Machine, stressors: &str) -> Results {
    let script = include_str!("guest/stress.sh");
    results(&machine.run_as_root(&format!("STRESSORS='{stressors}'\n{script}")))
}

/// The results and the programs' logs stay in the machine's folder.
fn exercise(machine: &Machine, selftests: &Path) -> Results {
    let selftests = quoted(&selftests.to_string_lossy());
    host(&machine.folder, &format!("cp -a {selftests}/selftests ."));
    machine.put("selftests");
    let mut all = results(&machine.run_as_root(include_str!("guest/selftests.sh")));
    machine.run("cp -r /var/log/selftests logs");
    machine.get("logs");
    all.extend(stress(
        machine,
        &format!("{PARALLEL_STRESSORS} {OTHER_STRESSORS}"),
    ));
    let lines = all.iter().map(|(name, end)| format!("{name}: {end}\n"));
    fs::write(machine.folder.join("results"), String::from_iter(lines)).unwrap();
    all
}

/// Returns the folder that has them.
fn build_selftests() -> PathBuf {
    let source = debian_source(&Cache::open().unwrap()).unwrap();
    let source = quoted(&source.to_string_lossy());
    let folder = workplace("selftests");
    let script = format!(r#"sh -e "$TESTS/host/build-selftests.sh" {source} >&2"#);
    host(&folder, &script);
    folder
}

/// The ring can have lost old lines, and the journal can lack the latest.
#[track_caller]
fn require_no_fault_in_log(machine: &Machine) {
    let log = machine.run("sudo dmesg; sudo journalctl --dmesg");
    let signs = ["BUG: ", "kernel BUG", "WARNING: CPU", "CFI failure"];
    let is_fault = |line: &&str| signs.iter().any(|it| line.contains(it));
    assert_eq!(log.lines().find(is_fault), None);
}

fn add_to_the_command_line(machine: &Machine, arguments: &str) {
    machine.run_as_root(&format!(
        "echo 'GRUB_CMDLINE_LINUX=\"{arguments}\"' >>/etc/default/grub"
    ));
}

/// Every test builds the same kernel, so that only the first takes long.
fn owner(name: &str, hardware: Hardware) -> Owner {
    let mut owner = Owner::of(Machine::new(name, hardware), "cfi,jit,validation");
    owner.module_lists = "modules drivers";
    owner.install_only_surety();
    owner.make_any_key();
    owner.build(&format!("--accept-loss {}", guide::losses_of_cfi()));
    owner
}

#[test]
#[ignore = "run make test-package"]
fn cfi_on_a_server_and_in_a_cloud() {
    let mut owner = owner("cfi", Hardware::usual(Arch::X86_64));
    owner.install_and_check();
    owner.run_as_root(include_str!("guest/check-cfi.sh"));
    owner.check();
    // The machine has no compiler.
    let module = r#"dpkg-deb --extract linux-headers-*.deb headers; mkdir outside
        printf '#include <linux/module.h>\nMODULE_LICENSE("GPL");\n' >outside/mine.c
        echo 'obj-m += mine.o' >outside/Kbuild
        make -C headers/usr/src/* LLVM=-22 SURETY="$SURETY" M="$PWD/outside" modules"#;
    host(&owner.folder, module);

    owner.restart("sudo reboot");
    owner.machine.hardware.iommu = "amd";
    owner.machine.await_login();
    owner.run_as_root(include_str!("guest/check-server.sh"));
    owner.run("sudo dmesg | grep 'AMD-Vi: Interrupt remapping enabled'");
    require_no_fault_in_log(&owner);

    owner.machine.hardware.iommu = "intel";
    let console = boot_under_kvm(&mut owner);
    assert!(console.contains("lock: 0"), "{console}");
    owner.remove();
}

/// The distribution's kernel is the host. Returns the guest's console.
fn boot_under_kvm(owner: &mut Owner) -> String {
    add_to_the_command_line(owner, "nohz_full=1 isolcpus=1");
    owner.run("sudo update-grub");
    owner.start_the_distributions_kernel();

    let console = owner.run_as_root(include_str!("guest/nested.sh"));
    for sign in ["clock: kvm-clock", "x2apic enabled", "taints: 0"] {
        assert!(console.contains(sign), "no {sign:?} in\n{console}");
    }
    assert!(!console.contains("BUG"), "{console}");
    console
}

#[test]
#[ignore = "run make test-package"]
fn checked_branches_without_the_monitor() {
    let machine = Machine::new("branches", Hardware::usual(Arch::X86_64));
    let mut owner = Owner::of(machine, "cfi:branches,validation");
    owner.install_only_surety();
    owner.make_any_key();
    owner.build(&format!("--accept-loss {}", guide::losses_of_cfi()));
    owner.install_and_check();
    owner.run("uname -r | grep surety-cfi-branches-validation");
    owner.run_as_root(include_str!("guest/check-cfi.sh"));
    owner.check();
    boot_under_kvm(&mut owner);
    owner.remove();
}

#[test]
#[ignore = "run make test-package"]
fn cfi_loads_the_drivers_of_real_machines() {
    let mut owner = owner("drivers", Hardware::usual(Arch::X86_64));
    owner.install();
    let said = owner.run_as_root(include_str!("guest/load-modules.sh"));
    require_no_fault_in_log(&owner);
    // The monitor has admitted a driver that then looks for its device in vain.
    let ends = [
        ": loaded",
        ": No such device",
        "'mwave': Input/output error",
        "'ptp_kvm': Operation not supported",
        "'ptp_vmw': Operation not permitted",
    ];
    let failures = said
        .lines()
        .filter(|line| !ends.iter().any(|it| line.contains(it)));
    assert_eq!(Vec::from_iter(failures), [""; 0]);
    let (all, loaded) = (said.lines().count(), said.matches(": loaded").count());
    println!("{loaded} of {all} modules stayed loaded");
    assert!(loaded > 250, "{said}");
}

/// Has every processor report, as Intel's do, that scrubbing has found a bad word in a free page.
fn report_bad_memory(machine: &Machine, address: u64) {
    let (status, global, extent) = (0xbd00_0000_0000_00c0_u64, 0x5, 0x8c);
    machine.command(&format!(
        "mce -b 0 9 {status:#x} {global:#x} {address:#x} {extent:#x}"
    ));
}

#[test]
#[ignore = "run make test-package"]
fn cfi_recovers_from_machine_checks() {
    const CHECKS: u64 = 60;
    let hardware = Hardware {
        cpu_model: Some("Skylake-Server"),
        ..Hardware::usual(Arch::X86_64)
    };
    let mut owner = owner("machine-checks", hardware);
    owner.install();
    // That loss was accepted for the build.
    owner.run("sudo dmesg | grep 'starting without page table isolation'");
    // These are in the monitor much of the time.
    owner.run_as_root(
        "apt-get install --no-install-recommends stress-ng
        systemd-run stress-ng --mprotect 1 --switch 1 --get 1",
    );
    let mut in_monitor = 0;
    let symbols = owner.run("sudo grep surety_monitor_text_ /proc/kallsyms | sort | cut -c-16");
    let monitor = Vec::from_iter(symbols.lines());
    for turn in 0..CHECKS {
        // Every other one waits for a moment when some processor is there.
        let is_inside = loop {
            sleep(Duration::from_millis(if turn % 2 == 0 { 500 } else { 20 }));
            owner.command("stop");
            let registers = owner.command("info registers -a");
            let mut places = registers.split("RIP=").skip(1);
            let is_inside = places.any(|it| (monitor[0]..monitor[1]).contains(&&it[..16]));
            if is_inside || turn % 2 == 0 {
                break is_inside;
            }
            owner.command("cont");
        };
        in_monitor += u64::from(is_inside);
        report_bad_memory(&owner, (1 << 30) + (turn << 12));
        owner.command("cont");
        sleep(Duration::from_millis(500));
    }
    assert!(in_monitor >= CHECKS / 2);
    let counts = owner.run("awk '/MCE:/ { print $2, $3 }' /proc/interrupts");
    assert_eq!(counts, format!("{CHECKS} {CHECKS}\n"));
    owner.run("sudo dmesg | grep 'Memory failure.*Recovered'");
    require_no_fault_in_log(&owner);
}

#[test]
#[ignore = "run make test-package"]
fn cfi_under_linuxs_selftests_and_stress() {
    let hardware = Hardware {
        cpus: 4,
        // With SMAP, QEMU 7.2 makes a program's far return an oops in any kernel.
        // With ERMS, it clears a huge page byte by byte, which can pass for a soft lockup.
        cpu_model: Some("max,smap=off,la57=off,erms=off,fsrm=off"),
        ..Hardware::usual(Arch::X86_64)
    };
    let selftests = build_selftests();
    let (mut owner, ours, stock) = thread::scope(|scope| {
        let stock = scope.spawn(|| {
            let machine = Machine::new("stressed-stock", hardware.clone());
            exercise(&machine, &selftests)
        });
        let mut owner = owner("stressed-cfi", hardware.clone());
        owner.install_and_check();
        let ours = exercise(&owner, &selftests);
        (owner, ours, stock.join().unwrap())
    });
    require_no_fault_in_log(&owner);

    // The move to another QEMU upsets the TSC, and Linux would patch code to stop using it.
    add_to_the_command_line(&owner, "tsc=unstable");
    owner.restart("sudo update-grub\nsudo reboot");
    owner.machine.await_login();
    owner.run("sudo systemctl stop docker.socket docker containerd; sleep 30");
    owner.run("sudo sysctl kernel.surety_cfi_lock=2");
    owner.machine.go_parallel();
    for (name, end) in stress(&owner, PARALLEL_STRESSORS) {
        assert_eq!(end, stock[&name], "{name}");
    }
    assert_eq!(owner.run("cat /proc/sys/kernel/tainted"), "0\n");

    assert!(stock.len() > 150, "{stock:#?}");
    let names = BTreeSet::from_iter(stock.keys().chain(ours.keys()));
    let mut unexplained = Vec::new();
    for name in names
        .into_iter()
        .filter(|it| stock.get(*it) != ours.get(*it))
    {
        let (stock, ours) = (stock.get(name), ours.get(name));
        println!("{name}: {stock:?}, and {ours:?} under cfi");
        unexplained.extend((!guide::explains(name)).then_some(name));
    }
    assert!(unexplained.is_empty(), "{unexplained:?}");
}
