//! `convert` for Kubernetes and systemd, `--stricter`, and how SCPL says to install a filter.

use serde_json::json;

use crate::Folder;

const SERVICE: &str = "\
default errno(EPERM)
allow @system-service except socket, ioctl
allow socket if family in {AF_UNIX, AF_INET}
errno(EAFNOSUPPORT) socket
";

fn verdicts(folder: &Folder, file: &str, calls: &[&str]) -> Vec<String> {
    let verdict = |call| folder.sh(&format!("surety eval {file} {call} | head -n 1"));
    (calls.iter().map(|it| verdict(it).stdout.trim().into())).collect()
}

#[test]
fn an_ordinary_policy_needs_no_option_for_any_format() {
    let folder = Folder::new().with("s.scpl", SERVICE);
    for (format, file) in [("oci", "s.json"), ("k8s", "s.yaml"), ("systemd", "s.conf")] {
        let finished = folder.sh(&format!("surety convert s.scpl --to {format} -o {file}"));
        assert_eq!(finished.status, 0, "{finished:#?}");
        let calls = ["read", "socket AF_INET", "socket AF_PACKET", "ioctl"];
        let found = verdicts(&folder, &format!("{file} --literal"), &calls);
        assert_eq!(found[..2], ["allow", "allow"], "{format}");
        assert!(found[2..].iter().all(|it| it.starts_with("errno(E")));
    }
}

#[test]
fn a_seccomp_profile_is_named_after_its_file() {
    let folder = Folder::new();
    folder.sh("surety convert p.scpl --to k8s -o 'My Web: v2.yaml'");
    let text = String::from_utf8(folder.read("My Web: v2.yaml")).unwrap();
    for line in ["kind: SeccompProfile\n", "  name: my-web-v2\n"] {
        assert!(text.contains(line), "{text}");
    }
}

#[test]
fn what_a_format_cannot_say_is_refused_or_lost_by_name() {
    for (format, rules, lost, allowed) in [
        ("oci", "allow dup3 if oldfd == newfd", "dup3", "dup3 1 1"),
        ("k8s", "errno(0) fsync", "fsync", "fsync"),
        (
            "systemd",
            "allow ioctl if cmd == TCGETS",
            "ioctl",
            "ioctl 0 TCGETS",
        ),
    ] {
        let folder = Folder::new().with(
            "s.scpl",
            format!("default errno(EPERM)\nallow write, mseal\n{rules}\n"),
        );
        let convert = format!("surety convert s.scpl --to {format} -o out");
        folder.sh(&convert).fails(1, &[lost, "--stricter"]);
        assert!(!folder.path("out").exists());

        let finished = folder.sh(&format!("{convert} --stricter"));
        let is_loss = |it: &str| it.contains("gives errno(EPERM), not") && it.contains(lost);
        assert!(finished.stderr.lines().any(is_loss), "{finished:#?}");
        let found = verdicts(&folder, "out", &[allowed, "write"]);
        assert_eq!(found, ["errno(EPERM)", "allow"], "{format}");
    }
}

#[test]
fn systemds_own_error_for_a_family_is_a_change() {
    let folder = Folder::new().with("s.scpl", SERVICE.replace("EAFNOSUPPORT", "EACCES"));
    let convert = "surety convert s.scpl --to systemd -o s.conf";
    (folder.sh(convert)).fails(1, &["would get errno(EAFNOSUPPORT)"]);
    (folder.sh(&format!("{convert} --stricter"))).fails(0, &["errno(EAFNOSUPPORT), not"]);
    assert_eq!(verdicts(&folder, "s.conf", &["socket AF_INET"]), ["allow"]);
}

#[test]
fn a_drop_in_replaces_the_units_own_settings_and_systemd_accepts_it() {
    let unit = "[Service]\nExecStart=/bin/true\nSystemCallFilter=@mount\nRestrictAddressFamilies=AF_PACKET\n";
    let folder = Folder::new()
        .with("s.scpl", SERVICE)
        .with("w.service", unit);
    let script = "mkdir w.service.d && surety convert s.scpl --to systemd -o w.service.d/s.conf";
    assert_eq!(folder.sh(script).status, 0);
    let found = verdicts(&folder, "w.service", &["mount", "socket AF_PACKET"]);
    assert!(
        found.iter().all(|it| it.starts_with("errno(E")),
        "{found:?}"
    );
    let verified = folder.sh("systemd-analyze verify ./w.service");
    // Its libseccomp may be older than some of the calls.
    let is_complaint = |it: &&str| it.contains("s.conf") && !it.contains("parse system call");
    let complaints = verified.stderr.lines().filter(is_complaint);
    assert_eq!((verified.status, Vec::from_iter(complaints)), (0, vec![]));
}

#[test]
fn flags_and_a_listener_go_from_scpl_to_a_profile_and_back() {
    let installing = "flags LOG, SPEC_ALLOW\nlistener \"/run/\\\"agent\\\"\" \"hello\"\n";
    let policy = format!("default allow\n{installing}notify mount\n");
    let folder = Folder::new().with("n.scpl", policy);
    let profile = folder.sh("surety convert n.scpl --to oci").json(0);
    assert_eq!(
        [
            &profile["flags"],
            &profile["listenerPath"],
            &profile["listenerMetadata"]
        ],
        [
            &json!(["SECCOMP_FILTER_FLAG_LOG", "SECCOMP_FILTER_FLAG_SPEC_ALLOW"]),
            &json!("/run/\"agent\""),
            &json!("hello")
        ]
    );
    let back = (folder.with("n.json", profile.to_string())).sh("surety convert n.json --to scpl");
    assert!(back.success().contains(installing));
}

#[test]
fn a_line_may_still_start_with_a_parameter_called_flags() {
    let policy = "default errno(EPERM)\nallow openat if dfd == 3 and\nflags == 0\nflags LOG\n";
    let folder = Folder::new().with("f.scpl", policy);
    let found = verdicts(&folder, "f.scpl", &["openat 3 0 0", "openat 3 0 1"]);
    assert_eq!(found, ["allow", "errno(EPERM)"]);
}
