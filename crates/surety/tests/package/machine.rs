//! A Debian in QEMU, which boots from its disk through UEFI and is reached by ssh.

use std::fs::{self, File};
use std::io::{Read, Write};
use std::net::TcpListener;
use std::os::unix::net::UnixStream;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::thread::sleep;
use std::time::{Duration, Instant};

use surety_lab::{Arch, quoted};

use crate::{disk, host};

const PATIENCE: Duration = Duration::from_secs(1800);

/// What the machine is made of.
#[derive(Clone)]
pub struct Hardware {
    pub arch: Arch,
    pub has_secure_boot: bool,
    pub cpus: u8,
    /// Each processor on a thread of its own. QEMU 7.2 can then miss a change to the kernel's code.
    pub is_parallel: bool,
    pub cpu_model: Option<&'static str>,
    /// On x86-64, `intel` or `amd`.
    pub iommu: &'static str,
}

pub struct Machine {
    pub folder: PathBuf,
    pub hardware: Hardware,
    qemu: Child,
    port: u16,
    /// How much of the console has been matched.
    seen: usize,
}

impl Hardware {
    pub fn usual(arch: Arch) -> Hardware {
        Hardware {
            arch,
            has_secure_boot: false,
            cpus: 2,
            is_parallel: false,
            cpu_model: None,
            iommu: "intel",
        }
    }

    /// QEMU with the machine and its two disks, and no firmware yet.
    pub fn qemu(&self) -> Command {
        let pc = format!("q35,smm=on -device {}-iommu,intremap=on", self.iommu);
        let (machine, cpu, virtio) = match self.arch {
            Arch::X86_64 => (pc.as_str(), "max", ",disable-legacy=on,iommu_platform=on"),
            Arch::Aarch64 => ("virt,gic-version=3", "max,pauth-impdef=on,sve=off", ""),
            Arch::I386 => unreachable!("it has no packages"),
        };
        let packages = disk::folder(self.arch).join("packages.img");
        let threads = if self.is_parallel { "multi" } else { "single" };
        let words = format!(
            "-nodefaults -no-reboot -display none -serial stdio -m 3072 -smp {} -accel tcg,thread={threads}
            -machine {machine} -cpu {}
            -drive id=disk,file=disk.img,format=raw,if=none,cache=unsafe
            -device virtio-blk-pci,drive=disk,bootindex=1{virtio}
            -device virtio-blk-pci,drive=packages{virtio} -device virtio-rng-pci{virtio}
            -device virtio-net-pci,netdev=net,romfile={virtio}",
            self.cpus,
            self.cpu_model.unwrap_or(cpu),
        );
        let mut qemu = Command::new(format!("qemu-system-{}", self.arch));
        qemu.args(words.split_whitespace()).arg("-drive");
        let packages = packages.display();
        qemu.arg(format!(
            "id=packages,file={packages},format=raw,if=none,readonly=on"
        ));
        qemu
    }

    /// The code, and the variables that it starts with.
    fn firmware(&self) -> [&'static str; 2] {
        match (self.arch, self.has_secure_boot) {
            (Arch::Aarch64, _) => ["AAVMF/AAVMF_CODE.fd", "AAVMF/AAVMF_VARS.fd"],
            (_, true) => ["OVMF/OVMF_CODE_4M.ms.fd", "OVMF/OVMF_VARS_4M.ms.fd"],
            (_, false) => ["OVMF/OVMF_CODE_4M.fd", "OVMF/OVMF_VARS_4M.fd"],
        }
    }

    fn start(&self, folder: &Path, more: &[&str]) -> (Child, u16) {
        let port = TcpListener::bind("127.0.0.1:0").unwrap().local_addr();
        let port = port.unwrap().port();
        let words = format!(
            "-drive if=pflash,format=raw,readonly=on,file=/usr/share/{}
            -drive if=pflash,format=raw,file=variables.fd -monitor unix:monitor,server=on,wait=off
            -netdev user,id=net,restrict=on,hostfwd=tcp:127.0.0.1:{port}-:22",
            self.firmware()[0]
        );
        let mut qemu = self.qemu();
        qemu.args(words.split_whitespace()).args(more);
        if self.has_secure_boot {
            qemu.args(["-global", "driver=cfi.pflash01,property=secure,value=on"]);
        }
        let console = File::options()
            .create(true)
            .append(true)
            .open(folder.join("console"));
        let qemu = (qemu.current_dir(folder).stdin(Stdio::piped())).stdout(console.unwrap());
        (qemu.spawn().unwrap(), port)
    }
}

impl Machine {
    /// Boots a fresh copy of the disk, in a folder that stays for whoever looks into a failure.
    pub fn new(name: &str, hardware: Hardware) -> Machine {
        let (folder, disk) = (crate::workplace(name), disk::ready(hardware.arch));
        let (disk, variables) = (quoted(&disk.to_string_lossy()), hardware.firmware()[1]);
        let script = format!(
            "rm -rf ./*; cp --sparse=always {disk}/disk.img {disk}/key .
            cp /usr/share/{variables} variables.fd"
        );
        host(&folder, &script);
        let (qemu, port) = hardware.start(&folder, &[]);
        let mut machine = Machine {
            folder,
            hardware,
            qemu,
            port,
            seen: 0,
        };
        machine.await_login();
        machine
    }

    /// The host's command that runs its next word in the guest.
    fn ssh(&self) -> String {
        format!(
            "ssh -F none -i key -p {} -o BatchMode=yes -o StrictHostKeyChecking=no \
            -o UserKnownHostsFile=/dev/null -o LogLevel=error -o ConnectTimeout=300 \
            -o ServerAliveInterval=60 -o ServerAliveCountMax=10 user@127.0.0.1",
            self.port
        )
    }

    /// Runs a script as the user, and returns what it printed. It must succeed.
    #[track_caller]
    pub fn run(&self, script: &str) -> String {
        let command = quoted(&format!("bash -ec {}", quoted(script)));
        host(&self.folder, &format!("{} -n {command}", self.ssh()))
    }

    #[track_caller]
    pub fn run_as_root(&self, script: &str) -> String {
        self.run(&format!("sudo sh -exc {}", quoted(script)))
    }

    /// Copies files of the machine's folder, which the shell's `pattern` names, to the user's.
    pub fn put(&self, pattern: &str) {
        let script = format!("tar --create {pattern} | {} tar --extract", self.ssh());
        host(&self.folder, &script);
    }

    pub fn get(&self, names: &str) {
        let script = format!("{} -n tar --create {names} | tar --extract", self.ssh());
        host(&self.folder, &script);
    }

    /// Waits until the console shows a text, after all that it has shown for earlier calls. The
    /// machine may restart once meanwhile.
    #[track_caller]
    pub fn await_text(&mut self, text: &str) {
        let (started, mut has_restarted) = (Instant::now(), false);
        loop {
            let console = fs::read(self.folder.join("console")).unwrap();
            let mut places = console[self.seen..].windows(text.len());
            if let Some(place) = places.position(|it| it == text.as_bytes()) {
                self.seen += place + text.len();
                return;
            }
            // After a reset, QEMU is very slow to write where the last kernel's code was.
            if !has_restarted && self.qemu.try_wait().unwrap().is_some() {
                (self.qemu, self.port) = self.hardware.start(&self.folder, &[]);
                has_restarted = true;
            }
            let is_running = self.qemu.try_wait().unwrap().is_none() || !has_restarted;
            let folder = self.folder.display();
            assert!(
                is_running && started.elapsed() < PATIENCE,
                "no {text:?} in {folder}/console"
            );
            sleep(Duration::from_millis(200));
        }
    }

    #[track_caller]
    pub fn await_login(&mut self) {
        self.await_text("debian login:");
        let ssh = self.ssh();
        let script = format!("for _ in $(seq 100); do {ssh} -n true && exit; sleep 3; done; false");
        host(&self.folder, &script);
        self.run("systemctl is-system-running --wait || ! systemctl --failed");
    }

    /// Runs a script whose last line restarts the machine, which can end the connection first.
    pub fn restart(&self, script: &str) {
        let script = script.trim_end().strip_suffix("sudo reboot").unwrap();
        self.run(&format!("{script}\nsudo systemd-run --on-active=2 reboot"));
    }

    pub fn press(&mut self, keys: &[&str]) {
        for key in keys {
            sleep(Duration::from_secs(1));
            let console = self.qemu.stdin.as_mut().unwrap();
            console.write_all(key.as_bytes()).unwrap();
        }
    }

    /// Gives QEMU's monitor a command, and waits for it to end.
    pub fn command(&self, line: &str) -> String {
        let mut monitor = UnixStream::connect(self.folder.join("monitor")).unwrap();
        writeln!(monitor, "{line}").unwrap();
        let (mut answer, mut chunk) = (String::new(), [0; 4096]);
        while answer.matches("(qemu) ").count() < 2 {
            let size = monitor.read(&mut chunk).unwrap();
            assert!(size > 0, "{answer}");
            answer += &String::from_utf8_lossy(&chunk[..size]);
        }
        answer
    }

    /// Moves the running machine to a QEMU whose processors run at the same time.
    pub fn go_parallel(&mut self) {
        self.command("stop");
        self.command("migrate_set_parameter max-bandwidth 10G");
        self.command("migrate \"exec:cat >state\"");
        self.end();
        self.hardware.is_parallel = true;
        (self.qemu, self.port) =
            (self.hardware).start(&self.folder, &["-incoming", "exec:cat state"]);
        sleep(Duration::from_secs(2));
        while !self.command("info status").contains("running") {
            self.command("cont");
            sleep(Duration::from_secs(1));
        }
        fs::remove_file(self.folder.join("state")).unwrap();
    }

    fn end(&mut self) {
        self.qemu.kill().unwrap();
        self.qemu.wait().unwrap();
    }
}

impl Drop for Machine {
    fn drop(&mut self) {
        self.end();
        if !std::thread::panicking() {
            fs::remove_file(self.folder.join("disk.img")).unwrap();
        }
    }
}
