//! The files that systemd reads for a unit: links and drop-ins.

use std::fs;
use std::os::unix::fs::symlink;

use surety_core::Abi::X86_64;
use surety_core::Action::Allow;
use surety_policy::{Diagnostic, Resolved, Source, read};
use tempfile::TempDir;

use crate::support::*;

const CALLS: [&str; 6] = ["acct", "chroot", "mount", "reboot", "swapon", "uname"];

struct Tree(TempDir);

impl Tree {
    /// Each entry is `path -> target`, or `path = value` for a file that sets `SystemCallFilter`.
    fn of(entries: &[&str]) -> Tree {
        let root = TempDir::new().unwrap();
        for entry in entries {
            let (name, rest) = entry.split_once(' ').unwrap();
            let path = root.path().join(name);
            fs::create_dir_all(path.parent().unwrap()).unwrap();
            match rest.strip_prefix("-> ") {
                Some(target) => symlink(target, path).unwrap(),
                None => fs::write(path, format!("[Service]\nSystemCallFilter{rest}")).unwrap(),
            }
        }
        Tree(root)
    }

    fn read(&self, unit: &str) -> Result<Resolved, Diagnostic> {
        let source = Source::from_path(self.0.path().join(unit)).unwrap();
        read(&source, &on(&[X86_64]))
    }

    fn denied(&self, unit: &str) -> String {
        let (resolved, mut calls) = (self.read(unit).unwrap(), CALLS.to_vec());
        calls.retain(|call| verdict(&resolved, X86_64, call, &[]) != Allow);
        calls.join(" ")
    }

    fn warnings(&self, unit: &str) -> String {
        warnings(&self.read(unit).unwrap()).concat()
    }
}

#[test]
fn drop_ins_apply_in_order_of_name_and_hide_less_specific_ones() {
    let tree = Tree::of(&[
        "a-b@c.service =~acct",
        "a-b@c.service.d/10.conf =",
        "a-b@.service.d/20.conf =~mount",
        "a-b@c.service.d/30.conf =~uname",
        "a-.service.d/30.conf =",
        "a-b@c.service.d/40.conf.bak =",
        "a-.service.d/50.conf -> /dev/null",
        "service.d/50.conf =",
        "a-@c.service.d/60.conf =~reboot",
        "service.d/60.conf =",
    ]);
    assert_eq!(tree.denied("a-b@c.service"), "mount reboot uname");
    assert_eq!(tree.warnings("a-b@c.service"), "");
}

#[test]
fn a_drop_in_that_is_no_file_still_hides_its_namesakes() {
    let tree = Tree::of(&[
        "w.service =~mount",
        "w.service.d/1.conf -> nowhere",
        "w.service.d/2.conf/inner =",
        "service.d/1.conf =",
        "service.d/2.conf =",
        "service.d/3.conf =~uname",
    ]);
    assert_eq!(tree.denied("w.service"), "mount uname");
    assert!(
        tree.warnings("w.service")
            .contains("1.conf:1:1: ignored, as in systemd")
    );
}

#[test]
fn a_drop_in_that_systemd_stops_reading_is_refused() {
    let tree = Tree::of(&["w.service =~mount", "w.service.d/1.conf =~acct \u{ffff}"]);
    assert_starts(
        tree.read("w.service").unwrap_err().cause(),
        "systemd stops reading",
    );
}

#[test]
fn every_name_of_a_unit_gives_the_drop_ins_of_all() {
    let tree = Tree::of(&[
        "w.service =~mount",
        "w.service.d/1.conf =~uname",
        "alias.service -> w.service",
        "alias.service.d/1.conf =",
        "alias.service.d/2.conf =~acct",
        "far.service -> alias.service",
        "far.service.d/3.conf =~reboot",
        "invalid@.service -> w.service",
        "invalid@.service.d/4.conf =",
        "x.target.wants/w.service -> ../w.service",
        "x.target.wants/w.service.d/5.conf =",
        "x.target.requires/alias.service -> ../w.service",
        "current -> w.service",
        "loop.service -> loop.service",
    ]);
    for name in [
        "w.service",
        "far.service",
        "x.target.wants/w.service",
        "x.target.requires/alias.service",
        "current",
    ] {
        assert_eq!(tree.denied(name), "acct mount reboot uname", "{name}");
    }
}

#[test]
fn an_instance_has_its_own_drop_ins_and_its_templates() {
    let tree = Tree::of(&[
        "lib/w@.service =~mount",
        "lib/w@.service.d/1.conf =~uname",
        "lib/alias@.service -> w@.service",
        "lib/alias@a.service.d/2.conf =~acct",
        "lib/w@b.service -> w@.service",
        "lib/w@b.service.d/3.conf =~swapon",
        "etc/x.target.wants/w@a.service -> ../../lib/w@.service",
        "etc/w@a.service.d/3.conf =~reboot",
    ]);
    assert_eq!(
        tree.denied("etc/x.target.wants/w@a.service"),
        "acct mount reboot uname"
    );
    assert_eq!(tree.denied("lib/w@b.service"), "mount swapon uname");
    assert_eq!(tree.denied("lib/w@.service"), "mount uname");
}

#[test]
fn a_linked_unit_has_the_drop_ins_beside_its_link() {
    let tree = Tree::of(&[
        "opt/w.service =~mount",
        "opt/w.service.d/1.conf =~uname",
        "etc/w.service -> ../opt/w.service",
        "etc/w.service.d/2.conf =~acct",
        "etc/x.target.wants/w.service -> ../../opt/w.service",
    ]);
    for name in ["etc/w.service", "etc/x.target.wants/w.service"] {
        assert_eq!(tree.denied(name), "acct mount");
        assert!(tree.warnings(name).contains("opt/w.service.d:1:1: ignored"));
    }
}

#[test]
fn an_installed_unit_is_read_from_all_of_its_systems_folders() {
    let tree = Tree::of(&[
        "lib -> usr/lib",
        "usr/lib/systemd/system/w.service =~mount",
        "usr/lib/systemd/system/w.service.d/1.conf =",
        "usr/lib/systemd/system/v.service =~mount",
        "usr/lib/systemd/system/m.service =~mount",
        "run/systemd/system/w.service.d/1.conf =~uname",
        "etc/systemd/system/alias.service -> /lib/systemd/system/w.service",
        "etc/systemd/system/alias.service.d/2.conf =~acct",
        "etc/systemd/system/v.service =~reboot",
        "etc/systemd/system/m.service -> /dev/null",
        "etc/systemd/system/x.target.wants/v.service -> ../../../../lib/systemd/system/v.service",
        "etc/systemd/system/x.target.wants/m.service -> ../../../../lib/systemd/system/m.service",
    ]);
    assert_eq!(
        tree.denied("lib/systemd/system/w.service"),
        "acct mount uname"
    );
    assert_eq!(
        tree.denied("etc/systemd/system/x.target.wants/v.service"),
        "reboot"
    );
    let overridden = "usr/lib/systemd/system/v.service";
    assert_eq!(tree.denied(overridden), "mount");
    assert!(
        tree.warnings(overridden)
            .contains("systemd reads this in place of")
    );
    let masked = tree.read("etc/systemd/system/x.target.wants/m.service");
    assert!(masked.unwrap_err().cause().ends_with("masks this unit"));
}
