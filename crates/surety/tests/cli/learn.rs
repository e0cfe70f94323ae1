//! `surety learn`: what it sees, and what it writes.

use crate::Folder;
use crate::traced::{self, AWAIT, OFFSHOOTS, native};

impl Folder {
    /// Adds a command that must succeed to `l.scpl`, and returns what `learn` said.
    #[track_caller]
    pub fn learn(&self, command: &str) -> String {
        let finished = self.sh(&format!("surety learn -o l.scpl -- {command}"));
        assert_eq!(finished.status, 0, "{finished:#?}");
        finished.stderr
    }

    pub fn learned(&self) -> String {
        String::from_utf8(self.read("l.scpl")).unwrap()
    }

    /// `l.scpl` must allow the first calls, and none of the second.
    #[track_caller]
    pub fn check_learned(&self, allowed: &[&str], denied: &[&str]) {
        for call in allowed.iter().chain(denied) {
            let script = native(&format!("surety eval l.scpl {call}"));
            let verdict = self.sh(&script).success();
            let is_allowed = verdict.starts_with("allow\n");
            assert_eq!(
                is_allowed,
                allowed.contains(call),
                "{call}\n{}",
                self.learned()
            );
        }
    }
}

#[test]
fn tar_runs_under_its_policy_and_can_do_no_more() {
    let folder = Folder::new();
    folder
        .sh("mkdir -p in/deep; seq 50000 >in/deep/numbers")
        .success();
    folder.learn("tar czf first.tgz in");
    // Nothing at all is denied, not even a call whose failure tar would pass over.
    let again = "surety run --explain l.scpl -- tar czf second.tgz in && tar tzf second.tgz";
    assert_eq!(
        folder.sh(again).success(),
        "in/\nin/deep/\nin/deep/numbers\n"
    );

    let finished = folder.sh("surety run --explain l.scpl -- mkdir new");
    finished.fails(
        1,
        &[
            &native("denied: mkdir(\"new\""),
            "no rule matches",
            "not permitted",
        ],
    );
    folder.check_learned(&["execve"], &["socket AF_UNIX", "ptrace", "unshare"]);
}

#[test]
fn threads_children_and_daemons_are_followed() {
    let folder = traced::folder();
    for case in OFFSHOOTS {
        folder.learn(&format!("./traced {case}"));
        let again = format!("rmdir new && surety run --explain l.scpl -- ./traced {case}");
        folder.sh(&again).success();
        folder.check_learned(&["mkdir"], &["rmdir", "clone CLONE_NEWUSER"]);
        folder.sh("rmdir new && rm l.scpl").success();
    }
}

#[test]
fn the_advice_on_clone3_works() {
    let folder = traced::folder();
    for case in ["thread", "spawn"] {
        folder.learn(&format!("./traced {case}"));
        let script = format!(
            "rmdir new && sed -i '1i errno(ENOSYS) clone3' l.scpl &&
            surety run --explain l.scpl -- ./traced {case} && rmdir new && rm l.scpl"
        );
        let finished = folder.sh(&script);
        let mut denials = finished
            .stderr
            .lines()
            .filter(|it| it.starts_with("denied"));
        assert!(
            finished.status == 0 && denials.all(|it| it.contains("clone3")),
            "{finished:#?}"
        );
    }
}

#[test]
fn selectors_are_narrowed_at_the_kernels_widths() {
    let folder = traced::folder();
    folder.learn("./traced sockets");
    folder.check_learned(
        &[
            "socket AF_INET SOCK_STREAM IPPROTO_TCP",
            "socket AF_UNIX 'SOCK_DGRAM|SOCK_NONBLOCK'",
            "setsockopt 9 SOL_TCP TCP_NODELAY",
            "fcntl 9 F_SETFL",
            "mmap 0 0 'PROT_READ|PROT_EXEC'",
            "openat 0 0 'O_RDONLY|O_DIRECTORY'",
        ],
        &[
            "socket AF_INET SOCK_DGRAM",
            "socket AF_INET SOCK_STREAM IPPROTO_SCTP",
            "socket AF_UNIX SOCK_STREAM",
            "setsockopt 9 SOL_SOCKET TCP_NODELAY",
            "fcntl 9 F_SETOWN",
            "mmap 0 0 'PROT_WRITE|PROT_EXEC'",
            "mprotect 0 0 PROT_EXEC",
            "openat 0 0 O_WRONLY",
        ],
    );
    let rule = "allow setsockopt if level == SOL_TCP and optname == TCP_NODELAY\n";
    assert!(folder.learned().contains(rule));
    folder
        .sh("surety run --explain l.scpl -- ./traced sockets")
        .success();
}

#[test]
fn what_any_run_may_need_is_marked() {
    let folder = traced::folder();
    folder.learn("./traced thread");
    let text = folder.learned();
    let (seen, unseen) = text.split_once("# Not seen").unwrap();
    for call in [
        "restart_syscall",
        "rt_sigreturn",
        "gettimeofday",
        "FUTEX_REQUEUE",
    ] {
        assert!(unseen.contains(call) && !seen.contains(call), "{text}");
    }
    folder.check_learned(&["futex 0 FUTEX_WAKE_PRIVATE"], &["futex 0 FUTEX_LOCK_PI"]);
}

#[test]
#[cfg_attr(not(target_arch = "x86_64"), ignore = "expects x86-64's answers")]
fn each_abi_gets_what_was_seen_on_it() {
    let folder = traced::folder();
    folder.sh("surety learn -o l.scpl -- ./traced x32");
    folder.check_learned(&["--abi x32 mkdir"], &["mkdir", "--abi x32 openat"]);
    assert!(folder.learn("./traced unknown").contains("syscall(-1, "));
    folder.check_learned(&["999"], &["998", "--abi x32 999"]);
    if traced::has_x86(&folder) {
        folder.learn("./traced x86");
        let (allowed, denied) = ("--abi x86 socketcall SYS_LISTEN", "--abi x86 socketcall 1");
        folder.check_learned(&[allowed], &[denied, "mkdir"]);
        folder
            .sh("rmdir new && surety run --explain l.scpl -- ./traced x86")
            .success();
        folder.learn("./traced sockets");
    }
    assert_eq!(folder.learned().matches("# ---- Learned").count(), 1);
}

#[test]
fn every_call_can_be_learned_and_read_back() {
    let folder = traced::folder();
    let x86 = if traced::has_x86(&folder) { "x86" } else { "" };
    let command = format!("./traced everything {x86}");
    folder.learn(&command);
    let again = format!("surety run --explain l.scpl -- {command}");
    folder.sh(&again).success();
    folder.learn("./traced sockets");
    assert_eq!(folder.learned().matches("# ---- Learned").count(), 1);
}

#[test]
fn the_status_is_the_commands() {
    let folder = traced::folder();
    let learn = |command| folder.sh(&format!("surety learn -o l.scpl -- {command}"));
    learn("absent").fails(127, &["absent: No such file"]);
    learn("./p.scpl").fails(126, &["Permission denied"]);
    assert!(!folder.path("l.scpl").exists());
    assert_eq!(learn("./traced realtime").status, libc::SIGRTMIN() + 3);
    assert_eq!(learn("sh -c 'kill -KILL $$'").status, 128 + libc::SIGKILL);
    folder.check_learned(&["kill", "tgkill"], &[]);
    folder.sh("surety learn").fails(125, &["COMMAND"]);
}

#[test]
fn without_a_file_the_policy_goes_to_standard_output() {
    let folder = Folder::new();
    folder
        .sh("surety learn -- true >l.scpl && surety run l.scpl -- true")
        .success();
}

#[test]
fn an_interrupted_run_is_written_with_its_shutdown() {
    let command = "trap 'mkdir new; exit 7' INT TERM HUP; : >ready; while :; do sleep 0.05; done";
    for signal in ["INT", "TERM", "HUP"] {
        let folder = Folder::new().with("script", command);
        let finished = folder.sh(&format!(
            "{AWAIT} env --default-signal surety learn -o l.scpl -- sh script & pid=$!
            await '[ -e ready ]'; kill -{signal} $pid; wait $pid"
        ));
        assert_eq!(finished.status, 7, "{finished:#?}");
        folder.check_learned(&["mkdir"], &["rmdir"]);
    }
}

#[test]
fn an_interruption_ends_the_wait_for_daemons_and_for_the_deaf() {
    let folder = Folder::new();
    let finished = folder.sh(&format!(
        "{AWAIT} surety learn -o l.scpl -- sh -c 'sleep 600 & exit 3' 2>log & pid=$!
        await 'grep -qs \"still learning\" log'; kill $pid; wait $pid"
    ));
    assert_eq!(finished.status, 3);
    folder.check_learned(&["clock_nanosleep"], &[]);

    let finished = folder.sh(&format!(
        "{AWAIT} rm l.scpl; surety learn -o l.scpl -- sh -c 'trap \"\" TERM; echo $$ >id; exec sleep 600' &
        await '[ -s id ]'; kill $!; wait $!; status=$?; kill -KILL $(cat id); exit $status"
    ));
    finished.fails(128 + libc::SIGTERM, &["leaving process"]);
    folder.check_learned(&["write"], &[]);
}

#[test]
fn a_job_stops_and_continues_as_one() {
    // The handler runs before the stop, as an editor's must, although the editor's parent is quicker.
    let command =
        "trap 'echo handled; trap - TSTP; kill -TSTP $$' TSTP; kill -TSTP 0; echo resumed";
    let job = "set -m; surety learn -o l.scpl -- sh -c 'sh script; true'; echo stopped $?; bg >/dev/null; wait %1";
    let finished = (Folder::new().with("script", command).with("job", job)).sh("bash job");
    let lines = Vec::from_iter(finished.stdout.lines().filter(|it| !it.is_empty()));
    assert_eq!(
        lines,
        ["handled", "stopped 148", "resumed"],
        "{finished:#?}"
    );
}

#[test]
#[cfg_attr(not(target_arch = "x86_64"), ignore = "expects x86-64's answers")]
fn counts_add_up() {
    let folder = traced::folder().with("counts", "# Mine.\nrmdir: 5\n");
    for _ in 0..2 {
        let finished = folder.sh("surety learn -o l.scpl --frequencies counts -- ./traced repeat");
        assert_eq!(finished.status, 0, "{finished:#?}");
    }
    let counts = String::from_utf8(folder.read("counts")).unwrap();
    assert!(
        counts.starts_with("# Mine.\nrmdir: 2005\nunlink: 2000\n"),
        "{counts}"
    );
    folder
        .sh("surety compile l.scpl --frequencies counts --arch x86_64 -o l.bpf")
        .success();
}
