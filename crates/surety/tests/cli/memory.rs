//! Running out of memory is trouble, not an answer.

use crate::{Finished, Folder};

/// Kills if the first argument is 7, which the first filter finds out by adding.
const ADDS: &str = "5\n32 0 0 16\n4 0 0 1\n21 0 1 8\n6 0 0 0\n6 0 0 2147418112\n";
const COMPARES: &str = "4\n32 0 0 16\n21 0 1 7\n6 0 0 0\n6 0 0 2147418112\n";

/// Denies calls by the quotient of two arguments.
const DIVIDES: &str =
    "7\n32 0 0 24\n7 0 0 0\n32 0 0 16\n60 0 0 0\n69 0 1 1\n6 0 0 2147418112\n6 0 0 327681\n";

fn folder() -> Folder {
    let rule = |it| format!("errno(EPERM) ioctl if arg1 == {it} && arg2 > {}\n", 7 * it);
    let rules = String::from_iter((1000..1400).map(rule));
    Folder::new()
        .with("adds.txt", ADDS)
        .with("compares.txt", COMPARES)
        .with("divides.txt", DIVIDES)
        .with("long.scpl", format!("default allow\n{rules}"))
}

fn limited(folder: &Folder, kilobytes: u32, command: &str) -> Finished {
    folder.sh(&format!("ulimit -v {kilobytes}; exec surety {command}"))
}

#[test]
fn ordinary_commands_fit_in_100_megabytes() {
    let folder = folder();
    for command in [
        "compile long.scpl --format asm",
        "eval p.scpl socket AF_INET",
        "convert p.scpl --to scpl",
        "lint p.scpl",
        "diff p.scpl long.scpl",
        "diff adds.txt compares.txt",
        "run long.scpl -- true",
    ] {
        let free = folder.sh(&format!("surety {command}"));
        let tight = limited(&folder, 100_000, command);
        assert_eq!(format!("{tight:?}"), format!("{free:?}"), "{command}");
    }
}

/// A little over the least limit at which the loader can start the program.
fn least_to_start(folder: &Folder) -> u32 {
    let limits = Vec::from_iter((4_000..100_000).step_by(16));
    let fails = |&limit: &u32| ![0, 2].contains(&limited(folder, limit, "--version").status);
    limits[limits.partition_point(fails)] + 16
}

#[test]
fn every_limit_gives_the_answer_or_trouble() {
    let folder = folder();
    let least = least_to_start(&folder);
    for (command, trouble) in [
        ("compile long.scpl --format asm", 2),
        ("diff long.scpl long.scpl", 2),
        ("diff adds.txt compares.txt", 2),
        ("diff divides.txt compares.txt", 2),
        ("run long.scpl -- true", 125),
        ("learn -o /dev/stdout -- true", 125),
    ] {
        let free = folder.sh(&format!("surety {command}"));
        let limits = (least..200_000).step_by(1_500);
        let mut runs = limits.map(|limit| limited(&folder, limit, command));
        let is_trouble =
            |it: &Finished| it.status == trouble && it.stderr == "error: out of memory\n";
        let lowest = runs.next().unwrap();
        assert!(is_trouble(&lowest), "{command}: {lowest:#?}");
        let answer = runs.find(|it| !is_trouble(it)).expect(command);
        assert_eq!(format!("{answer:?}"), format!("{free:?}"), "{command}");
    }
}
