//! Files written for an earlier release, and by it. `released/filters.txt` says what each is.

use crate::Folder;

const FILTERS: &str = include_str!("released/filters.txt");

fn folder() -> Folder {
    let (folder, stored) = (
        Folder::new(),
        concat!(env!("CARGO_MANIFEST_DIR"), "/tests/cli/released"),
    );
    folder.sh(&format!("cp -R '{stored}'/. .")).success();
    folder
}

/// Each recorded filter, with the arguments that it was compiled from.
fn recorded() -> Vec<(&'static str, &'static str)> {
    let (_, lines) = FILTERS.split_once("\n\n").unwrap();
    Vec::from_iter(lines.lines().map(|line| line.split_once(' ').unwrap()))
}

#[test]
#[cfg_attr(not(target_arch = "x86_64"), ignore = "expects x86-64's answers")]
fn every_policy_still_opens_and_literally_means_what_it_did() {
    let folder = folder();
    let stored = folder.sh("ls *.bpf").success();
    assert_eq!(recorded().len(), stored.lines().count());
    for (filter, arguments) in recorded() {
        let finished = folder.sh(&format!(
            "surety compile {arguments} -o default 2>said && ! grep -v -e ^note: -e 'arg3 is ambiguous' said &&
            surety compile {arguments} --literal -o literal 2>said && surety diff {filter} literal"
        ));
        assert_eq!(finished.success(), "equivalent\n", "{filter}");
    }
}

#[test]
#[cfg_attr(not(target_arch = "x86_64"), ignore = "expects x86-64's answers")]
fn the_defaults_are_never_looser_than_the_release() {
    let folder = folder();
    for (filter, arguments) in recorded() {
        let script = format!(
            "surety compile {arguments} -o new 2>said && surety diff {filter} new --no-looser"
        );
        folder.sh(&script).success();
    }
}

#[test]
#[cfg_attr(not(target_arch = "x86_64"), ignore = "expects x86-64's answers")]
fn learn_adds_to_its_policies_in_place() {
    let folder = folder();
    let learned = recorded()
        .into_iter()
        .filter(|it| it.0.starts_with("learned-"));
    for (filter, _) in learned {
        let policy = filter.replace(".bpf", ".scpl");
        folder.sh(&format!("cp {policy} l.scpl")).success();
        let before = folder.learned();
        assert!(folder.learn("sync p.scpl").contains("fsync"), "{policy}");

        let (own, _) = before.split_once("# ---- Learned").unwrap();
        assert!(folder.learned().starts_with(own), "{policy}");
        assert_eq!(
            folder.learned().matches("# ---- Learned").count(),
            1,
            "{policy}"
        );
        folder.check_learned(&["fsync"], &["rmdir", "ioctl 0 0x4604"]);
        // Nothing that it allowed has been lost.
        let script = format!(
            "surety compile l.scpl --literal -o new 2>said && surety diff new {filter} --no-looser"
        );
        folder.sh(&script).success();
    }
}

#[test]
fn learn_adds_to_its_counts() {
    let folder = folder();
    let count = |call: &str| {
        let text = String::from_utf8(folder.read("learned-tar.frequency")).unwrap();
        let count = text
            .lines()
            .find_map(|it| it.strip_prefix(call)?.strip_prefix(": "));
        count.map_or(0, |it| it.parse().unwrap())
    };
    let (executions, writes) = (count("execve"), count("write"));
    let learn = "surety learn -o learned-tar.scpl --frequencies learned-tar.frequency -- /bin/true";
    assert_eq!(folder.sh(learn).status, 0);
    assert!(writes > 0);
    assert_eq!([count("execve"), count("write")], [executions + 1, writes]);
}
