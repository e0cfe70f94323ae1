//! Which of Surety's features are at work.

use std::io;
use std::os::fd::AsRawFd;
use std::os::unix::net::UnixDatagram;

use super::reading::{Reading, Verdict, unless};
use super::system::System;

/// Each part of `validation`, and its option.
const VALIDATION: [(&str, &str); 6] = [
    ("credentials", "SURETY_CRED_CHECK"),
    ("list-hardened", "LIST_HARDENED"),
    ("lists", "DEBUG_LIST"),
    ("notifiers", "DEBUG_NOTIFIERS"),
    ("scatterlists", "DEBUG_SG"),
    ("stack-end", "SCHED_STACK_END_CHECK"),
];

pub fn read(system: &System) -> Vec<Reading> {
    let parts = VALIDATION.map(|(part, option)| {
        Reading::new(format!("validation:{part}"), system.built_with(option))
    });
    let others = [
        Reading::new("cfi:branches", branches(system)),
        Reading::new("cfi:monitor", monitor(system)),
        Reading::new("hive", hive(system)),
        Reading::new("jit", jit(system)),
        Reading::new("probes", probes(system)),
    ];
    others.into_iter().chain(parts).collect()
}

fn branches(system: &System) -> Verdict {
    system.built_with("SURETY_CFI")?;
    let only_logs = system.was_booted_with("surety_cfi=log");
    unless(
        only_logs,
        "with surety_cfi=log, a violation is only reported",
    )?;
    Ok(
        match &*system.text("sys/module/surety_cfi/parameters/accept_loss") {
            "" => "a violation stops the task".into(),
            losses => format!("a violation stops the task; it may start without {losses}"),
        },
    )
}

fn monitor(system: &System) -> Verdict {
    system.built_with("SURETY_MONITOR")?;
    let level = system.text("proc/sys/kernel/surety_cfi_lock");
    Ok(format!("kernel.surety_cfi_lock is {level}"))
}

fn hive(system: &System) -> Verdict {
    system.built_with("SURETY_HIVE")?;
    let [default, check] =
        ["default", "check"].map(|it| system.text(&format!("proc/sys/kernel/hive_{it}")));
    Ok(format!(
        "kernel.hive_default is {default}, and kernel.hive_check is {check}"
    ))
}

fn probes(system: &System) -> Verdict {
    system.built_with("SURETY_PROBES")?;
    let retbleed = system.text("sys/devices/system/cpu/vulnerabilities/retbleed");
    unless(
        retbleed.contains("Stuffing"),
        "probes trap while calls' depth is tracked",
    )?;
    let is_paravirtual = system.text("sys/hypervisor/guest_type") == "PV";
    unless(
        is_paravirtual,
        "probes trap in a paravirtual guest of Xen's",
    )?;
    let is_turned_off = system.text("proc/sys/debug/kprobes-optimization") == "0";
    unless(is_turned_off, "debug.kprobes-optimization is 0")?;
    Ok("a probe on a nop takes no trap".into())
}

/// It counts only if a filter gets native code now.
fn jit(system: &System) -> Verdict {
    system.built_with("SURETY_JIT")?;
    let counter = |name: &str| {
        let counters = system.text("proc/surety_jit/counters");
        let mut numbers = counters.lines().filter_map(|it| it.strip_prefix(name));
        (numbers.find_map(|it| it.trim().parse::<u64>().ok())).unwrap_or_default()
    };
    let mode = format!(
        "the mode is {}",
        system.text("proc/sys/kernel/surety_jit/mode")
    );
    let before = counter("socket_native");
    try_a_filter().map_err(|error| format!("{mode}, and a filter failed: {error}"))?;
    let helper = match (counter("helper_built_in"), counter("helper_pid")) {
        (0, 0) => "no helper runs",
        (0, _) => "the helper is not the built-in one",
        _ => "the helper is built in",
    };
    let is_native = counter("socket_native") > before;
    unless(
        !is_native,
        &format!("{mode}, {helper}, and a filter got no native code"),
    )?;
    let [native, fallback] = ["native", "fallback"].map(|it| counter(&format!("seccomp_{it}")));
    Ok(format!(
        "{mode}, {helper}, and {native} of {} seccomp filters got native code",
        native + fallback
    ))
}

/// Filters a socket of its own, so that a datagram keeps its first two bytes.
fn try_a_filter() -> io::Result<()> {
    let (sender, receiver) = UnixDatagram::pair()?;
    let mut keep_two = libc::sock_filter {
        code: (libc::BPF_RET | libc::BPF_K) as u16,
        jt: 0,
        jf: 0,
        k: 2,
    };
    let program = libc::sock_fprog {
        len: 1,
        filter: &raw mut keep_two,
    };
    let (socket, size) = (
        receiver.as_raw_fd(),
        size_of_val(&program) as libc::socklen_t,
    );
    let option = (&raw const program).cast();
    // SAFETY: The kernel only reads the program, which has that size and outlives the call.
    if unsafe {
        libc::setsockopt(
            socket,
            libc::SOL_SOCKET,
            libc::SO_ATTACH_FILTER,
            option,
            size,
        )
    } != 0
    {
        return Err(io::Error::last_os_error());
    }
    sender.send(b"four")?;
    receiver.set_nonblocking(true)?;
    match receiver.recv(&mut [0; 4])? {
        2 => Ok(()),
        _ => Err(io::Error::other("it gave the wrong verdict")),
    }
}
