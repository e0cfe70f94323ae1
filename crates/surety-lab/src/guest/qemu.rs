//! The emulator's process.

use std::fs::File;
use std::io::Write;
use std::os::fd::{AsRawFd, BorrowedFd};
use std::os::unix::net::UnixStream;
use std::os::unix::process::CommandExt;
use std::process::{Child, Command, Stdio};
use std::thread;
use std::time::Duration;

use miette::{IntoDiagnostic, Result, bail};
use rustix::io::{FdFlags, fcntl_setfd};
use rustix::process::{Pid, Signal, kill_process_group};

use super::{Boot, Guest};
use crate::{Arch, Kernel};

/// A child in a process group of its own, which ends when this is dropped.
pub struct Process(pub Child);

impl Process {
    pub fn spawn(command: &mut Command) -> Result<Process> {
        (command.process_group(0).spawn().map(Process)).into_diagnostic()
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        // It may have ended already.
        let _ = kill_process_group(Pid::from_child(&self.0), Signal::KILL);
        let _ = self.0.wait();
    }
}

/// What QEMU is given. Descriptors leave nothing behind, however the lab ends.
pub struct Wiring<'a> {
    pub initramfs: &'a File,
    /// Gets the kernel's console and QEMU's own complaints.
    pub log: &'a File,
    pub ports: Vec<(&'a str, UnixStream)>,
}

pub fn start(guest: &Guest, boot: Boot, kernel: &Kernel, wiring: Wiring) -> Result<Process> {
    let (machine, cpu, bus) = match kernel.arch {
        Arch::X86_64 if guest.iommu.is_some() => {
            ("q35", "max", "pci,disable-legacy=on,iommu_platform=on")
        }
        _ if guest.iommu.is_some() => bail!("only x86-64 guests can have an IOMMU"),
        Arch::X86_64 => ("pc", "max", "pci"),
        // As AMD's, it would be an Athlon that Linux warns against using in pairs.
        Arch::I386 => ("pc", "max,vendor=GenuineIntel", "pci"),
        // The architected algorithm for pointer authentication is very slow to emulate.
        Arch::Aarch64 => ("virt", "max,pauth-impdef=on", "device"),
    };
    let (accelerator, cpu) = match boot.uses_kvm {
        true => ("kvm", "host"),
        // With a thread for each processor, QEMU 7.2 can keep running code that another has just
        // patched. Linux then oopses on an int3 that is no longer there.
        false => ("tcg,thread=single", cpu),
    };
    let cpu = guest.cpu_model.as_deref().unwrap_or(cpu);
    let mut qemu = kernel.arch.qemu().command()?;
    if let Some(iommu) = &guest.iommu {
        // It must come before the devices that it serves.
        qemu.args(["-device", iommu]);
    }
    qemu.args(["-nodefaults", "-no-user-config", "-no-reboot"])
        .args(["-display", "none", "-nic", "none", "-accel", accelerator])
        .args(["-machine", machine, "-cpu", cpu])
        .args(["-m", &guest.memory.to_string()])
        // Without ACPI, x86 Linux finds one processor in each socket.
        .args(["-smp", &format!("{0},sockets={0}", guest.cpus)])
        .args(["-chardev", "stdio,id=console,mux=on,signal=off"])
        .args(["-serial", "chardev:console", "-fsdev"])
        .arg("local,id=host,path=/,security_model=none,readonly=on,multidevs=remap")
        .args([
            "-device",
            &format!("virtio-9p-{bus},fsdev=host,mount_tag=host"),
        ])
        .args(["-device", &format!("virtio-serial-{bus}")])
        .args(guest.devices.iter().flat_map(|it| ["-device", it]))
        .args([
            "-append",
            &command_line(guest, boot, kernel.arch),
            "-kernel",
        ])
        .arg(kernel.image());
    if let Some(firmware) = &guest.firmware {
        qemu.arg("-bios").arg(firmware);
    }
    if guest.count_instructions {
        // With sleep=off, every timeout would expire while the guest waits for the host.
        qemu.args(["-icount", "shift=0,sleep=on"])
            .args(["-rtc", "clock=vm,base=2020-01-01"]);
    }
    if let Some(seed) = boot.seed.or(guest.count_instructions.then_some(1)) {
        qemu.args(["-seed", &seed.to_string()]);
    }
    if let Some(socket) = &guest.debugger {
        let path = socket.to_string_lossy().replace(',', ",,");
        qemu.args(["-S", "-gdb", &format!("unix:{path},server=on,wait=off")]);
    }

    let mut inherited = vec![wiring.initramfs.as_raw_fd()];
    qemu.args(["-initrd", &format!("/proc/self/fd/{}", inherited[0])]);
    for (name, socket) in &wiring.ports {
        let fd = socket.as_raw_fd();
        qemu.args(["-chardev", &format!("socket,id=port{fd},fd={fd}")])
            .args([
                "-device",
                &format!("virtserialport,chardev=port{fd},name={name}"),
            ]);
        inherited.push(fd);
    }
    let inherit = move || {
        // SAFETY: `wiring` keeps these open until QEMU has started.
        let borrow = |fd| unsafe { BorrowedFd::borrow_raw(fd) };
        Ok((inherited.iter()).try_for_each(|&fd| fcntl_setfd(borrow(fd), FdFlags::empty()))?)
    };
    // SAFETY: The closure only makes system calls.
    unsafe { qemu.pre_exec(inherit) };

    let log = || wiring.log.try_clone().into_diagnostic();
    Process::spawn(qemu.stdin(Stdio::piped()).stdout(log()?).stderr(log()?))
}

fn command_line(guest: &Guest, boot: Boot, arch: Arch) -> String {
    let mut words = vec!["loglevel=7 oops=panic panic=-1 printk.devkmsg=on"];
    words.push(match arch {
        // On a busy host the test of the timer's interrupt fails for no fault of the kernel's.
        Arch::X86_64 | Arch::I386 => "console=ttyS0 reboot=triple no_timer_check",
        Arch::Aarch64 => "console=ttyAMA0",
    });
    if (guest.count_instructions && boot.seed.is_none()) || guest.debugger.is_some() {
        words.push("nokaslr");
    }
    if arch == Arch::I386 {
        // Linux turns its JIT on by itself only on the others.
        words.push("sysctl.net.core.bpf_jit_enable=1");
    }
    let clock;
    if arch != Arch::Aarch64 {
        clock = x86_clock(guest);
        words.push(&clock);
    }
    words.extend(guest.kernel_arguments.iter().map(String::as_str));
    words.join(" ")
}

/// On a busy host Linux fails to calibrate the time stamp counter, and falls back to a clock that
/// moves once a tick. So it is told the counter's rate.
fn x86_clock(guest: &Guest) -> String {
    let rate = |khz| format!("tsc=reliable tsc_early_khz={khz}");
    if guest.count_instructions {
        // Calibrating the local timer would spin for a hundred million instructions.
        return rate(1_000_000) + " nolapic_timer";
    }
    host_counter_khz().map(rate).unwrap_or_default()
}

/// QEMU gives the guest the host's own counter.
#[cfg(target_arch = "x86_64")]
fn host_counter_khz() -> Option<u128> {
    // SAFETY: Every x86-64 processor has the instruction.
    let count = || unsafe { std::arch::x86_64::_rdtsc() };
    let (started, first) = (std::time::Instant::now(), count());
    thread::sleep(Duration::from_millis(20));
    Some(u128::from(count().checked_sub(first)?) * 1_000_000 / started.elapsed().as_nanos())
}

#[cfg(not(target_arch = "x86_64"))]
fn host_counter_khz() -> Option<u128> {
    None
}

/// Has a hung kernel log where its processors and blocked tasks are, through SysRq.
pub fn request_backtraces(qemu: &mut Process) {
    let Some(console) = &mut qemu.0.stdin else {
        return;
    };
    for key in [b"l", b"w"] {
        // Control-A and b make QEMU send a break.
        for bytes in [&b"\x01b"[..], key] {
            // The hang is reported with or without them.
            let _ = console.write_all(bytes);
            thread::sleep(Duration::from_millis(500));
        }
    }
}
