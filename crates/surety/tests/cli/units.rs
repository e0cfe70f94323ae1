//! systemd units, and the formats whose rules single out machines, before the gate.

use crate::Folder;

fn unit(lines: &str) -> String {
    format!("[Service]\nSystemCallFilter=~@mount\n{lines}\n")
}

#[test]
fn a_link_in_a_wants_folder_keeps_the_drop_ins() {
    let folder = Folder::new()
        .with("w.service", unit(""))
        .with("more.conf", "[Service]\nSystemCallFilter=~uname\n");
    let links = "mkdir w.service.d x.target.wants && mv more.conf w.service.d && \
                 ln -s nowhere w.service.d/gone.conf && ln -s ../w.service x.target.wants";
    folder.sh(links).success();
    assert_eq!(
        (folder.sh("surety eval x.target.wants/w.service uname 2>/dev/null")).success(),
        "kill_process\nw.service.d/more.conf:2: SystemCallFilter=~uname\n"
    );
}

#[test]
fn a_change_for_another_machine_fails_the_gate() {
    let (abis, minijail) = ("SystemCallArchitectures=native", "read: 1\nwrite: 1\n");
    for (extension, old, new, named) in [
        (
            "service",
            unit(abis),
            unit(&format!("{abis} x86 arm")),
            "arm",
        ),
        ("service", unit(abis), unit(&format!("{abis} s390")), "s390"),
        (
            "policy",
            minijail.into(),
            format!("{minijail}dup[arch=riscv64]: 1"),
            "riscv64",
        ),
        (
            "policy",
            minijail.into(),
            format!("{minijail}dup[arch=mips]: 1"),
            "mips",
        ),
        (
            "kafel",
            "ALLOW { read }".into(),
            "ALLOW { read, dup ON rv64 }".into(),
            "riscv64",
        ),
    ] {
        let names = ["old", "new"].map(|stem| format!("{stem}.{extension}"));
        let folder = Folder::new().with(&names[0], old).with(&names[1], &new);
        let command = format!("! surety diff --no-looser {} 2>&1", names.join(" "));
        let report = folder.sh(&command).success();
        assert!(report.contains(named), "{new}: {report}");
    }
}
