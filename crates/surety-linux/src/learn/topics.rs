//! The headings under which a learned policy lists its calls.

use surety_policy::tables;

/// Each heading with its calls. A call's own name comes before any of systemd's groups.
const TOPICS: [(&str, &str); 10] = [
    (
        "Processes and threads",
        "@process execve exit exit_group arch_prctl futex futex_time64 futex_waitv futex_wait \
        futex_wake futex_requeue get_robust_list set_robust_list set_tid_address rseq getpid \
        getppid gettid getpgid getpgrp getsid setpgid setsid get_thread_area set_thread_area \
        sched_yield sched_getaffinity sched_getattr sched_getparam sched_getscheduler getpriority \
        getrlimit ugetrlimit prlimit64 personality membarrier @resources @sandbox",
    ),
    (
        "Memory",
        "brk mmap mmap2 munmap mremap mprotect madvise mincore msync mseal memfd_create mbind \
        get_mempolicy set_mempolicy @memlock @pkey",
    ),
    (
        "Files",
        "@file-system @chown @sync umask flock fadvise64 fadvise64_64 readahead",
    ),
    (
        "Descriptors",
        "@basic-io @io-event @aio close fcntl fcntl64 ioctl pipe pipe2 sendfile sendfile64 splice \
        tee vmsplice copy_file_range",
    ),
    ("Sockets", "@network-io"),
    (
        "Signals",
        "@signal kill tkill tgkill pidfd_send_signal rt_sigqueueinfo rt_tgsigqueueinfo pause \
        rt_sigreturn sigreturn restart_syscall",
    ),
    (
        "Time",
        "@timer @clock clock_gettime clock_gettime64 clock_getres clock_getres_time64 \
        clock_nanosleep clock_nanosleep_time64 nanosleep gettimeofday time",
    ),
    (
        "Users and privileges",
        "@setuid getuid geteuid getgid getegid getgroups getresuid getresgid getuid32 geteuid32 \
        getgid32 getegid32 getgroups32 getresuid32 getresgid32 capget capset @keyring",
    ),
    ("Administration", "@mount @privileged @debug"),
    ("Other calls", ""),
];

/// A call's heading, after that heading's place among the others.
pub fn of(call: &str) -> (usize, &'static str) {
    let first =
        |holds: &dyn Fn(&str) -> bool| TOPICS.iter().position(|it| it.1.split(' ').any(holds));
    let has_call =
        |word: &str| tables::group(word).is_some_and(|it| it.calls().any(|it| it == call));
    let place = first(&|word| word == call).or_else(|| first(&has_call));
    let place = place.unwrap_or(TOPICS.len() - 1);
    (place, TOPICS[place].0)
}

pub fn is_heading(text: &str) -> bool {
    TOPICS.iter().any(|it| it.0 == text)
}
