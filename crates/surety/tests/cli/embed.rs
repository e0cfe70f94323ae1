//! Generated C and Rust compile without warnings, and install their filter.

use serde_json::json;

use crate::Folder;

/// A name that would end a comment or a string, if it were copied.
const HOSTILE_NAME: &str = "x*\"\n#error injected\n.json";

/// A folder with a profile that gives `getppid` this action, compiled to `filter.EXTENSION`.
fn generate(action: &str, format: &str, extension: &str) -> Folder {
    let profile = json!({
        "defaultAction": "SCMP_ACT_ALLOW",
        "flags": ["SECCOMP_FILTER_FLAG_TSYNC", "SECCOMP_FILTER_FLAG_WAIT_KILLABLE_RECV"],
        "syscalls": [{ "names": ["getppid"], "action": action, "comment": "*/ injected" }],
    });
    let folder = Folder::new().with(HOSTILE_NAME, profile.to_string());
    let script = format!("surety compile '{HOSTILE_NAME}' --format {format} -o filter.{extension}");
    assert_eq!(folder.sh(&script).status, 0);
    let source = String::from_utf8(folder.read(&format!("filter.{extension}"))).unwrap();
    assert!(!source.contains("injected") && source.contains("SECCOMP_FILTER_FLAG_TSYNC"));
    folder
}

#[test]
fn c_installs() {
    let main = r#"
        #include <stdio.h>
        #include "filter.h"
        #include "filter.h"
        int main(void) {
            int result = box_install();
            if (result > 0) close(result); /* Without its listener, a notification fails. */
            printf("%d %ld", result > 0 ? 1 : result, syscall(SYS_getppid));
            printf(" %d", errno);
            return 0;
        }
    "#;
    for (action, expected) in [("SCMP_ACT_ERRNO", "0 -1 1"), ("SCMP_ACT_NOTIFY", "1 -1 38")] {
        let folder = generate(action, "c --prefix box", "h").with("main.c", main);
        for compiler in ["cc -std=c99", "cc", "c++ -x c++"] {
            let script = format!("{compiler} -Wall -Wextra -pedantic -Werror main.c && ./a.out");
            assert_eq!(folder.sh(&script).success(), expected, "{compiler}");
        }
    }
}

#[test]
fn a_prefix_must_be_an_identifier() {
    Folder::new()
        .sh("surety compile p.scpl --format c --prefix 'a;b'")
        .fails(2, &["not a C identifier"]);
}

#[test]
fn rust_installs() {
    let main = r#"
        mod filter { include!("filter.rs"); }
        fn main() {
            // This drops the listener, if there is one, and a notification then fails.
            filter::install().unwrap();
            print!("{}", std::os::unix::process::parent_id() as i32);
        }
    "#;
    for (action, edition, expected) in [
        ("SCMP_ACT_ERRNO", 2021, "-1"),
        ("SCMP_ACT_NOTIFY", 2024, "-38"),
    ] {
        let folder = generate(action, "rust", "rs").with("main.rs", main);
        let script = format!("rustc --edition {edition} --deny warnings main.rs && ./main");
        assert_eq!(folder.sh(&script).success(), expected);
    }
}

const DENIES: &str = "default allow\nerrno(EPERM) getppid\n";
const NOTIFIES: &str = "default allow\nnotify getppid\n";
const PER_THREAD: &str = r#"{"vcpu": {"default_action": "allow", "filter_action": {"errno": 1},
    "filter": [{"syscall": "getppid"}]}}"#;

/// Policies, an installer, and whether the installing thread and an older one are then denied.
const THREAD_CASES: [(&str, &str, &str, &str); 5] = [
    ("q.scpl", DENIES, "install", "1 1"),
    ("q.scpl", DENIES, "install_thread", "1 0"),
    ("q.scpl", NOTIFIES, "install", "1 1"),
    ("q.scpl", NOTIFIES, "install_thread", "1 0"),
    ("q.json", PER_THREAD, "install", "1 0"),
];

/// With an argument, the older thread first installs a filter of its own.
const THREADS_IN_C: &str = r#"
    #include "filter.h"
    #include <pthread.h>
    #include <stdio.h>
    static pthread_barrier_t barrier;
    static void *work(void *diverges) {
        if (diverges) surety_install_with(0);
        pthread_barrier_wait(&barrier);
        pthread_barrier_wait(&barrier);
        printf(" %d", syscall(SYS_getppid) < 0);
        return 0;
    }
    int main(int count, char **words) {
        pthread_t worker;
        pthread_barrier_init(&barrier, 0, 2);
        pthread_create(&worker, 0, work, words[1]);
        pthread_barrier_wait(&barrier);
        int result = INSTALL();
        if (result < 0) return errno;
        if (result > 0) close(result);
        printf("%d", syscall(SYS_getppid) < 0);
        pthread_barrier_wait(&barrier);
        return pthread_join(worker, 0);
    }
"#;

#[test]
fn c_binds_every_thread_or_fails_unless_asked_for_one() {
    for (name, policy, installer, denied) in THREAD_CASES {
        let folder = Folder::new()
            .with(name, policy)
            .with("main.c", THREADS_IN_C);
        let script = format!(
            "surety compile {name} -o filter.h &&
            cc -pthread -DINSTALL=surety_{installer} main.c && ./a.out"
        );
        assert_eq!(
            folder.sh(&script).success(),
            denied,
            "{installer}: {policy}"
        );
        let status = if denied == "1 1" { libc::ESRCH } else { 0 };
        assert_eq!(folder.sh("./a.out diverge").status, status);
    }
}

#[test]
fn rust_binds_every_thread_unless_asked_for_one() {
    for (name, policy, installer, denied) in THREAD_CASES {
        let main = format!(
            r#"mod filter;
            fn main() {{
                let is_denied = || u8::from((std::os::unix::process::parent_id() as i32) < 0);
                let (sender, receiver) = std::sync::mpsc::channel();
                let worker = std::thread::spawn(move || receiver.recv().map(|()| is_denied()));
                filter::{installer}().unwrap();
                sender.send(()).unwrap();
                print!("{{}} {{}}", is_denied(), worker.join().unwrap().unwrap());
            }}"#
        );
        let folder = Folder::new().with(name, policy).with("main.rs", main);
        let script = format!(
            "surety compile {name} -o filter.rs &&
            rustc --edition 2024 --deny warnings main.rs && ./main"
        );
        assert_eq!(
            folder.sh(&script).success(),
            denied,
            "{installer}: {policy}"
        );
    }
}
