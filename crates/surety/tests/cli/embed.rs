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
