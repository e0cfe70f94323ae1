//! `surety lint` and `--kernel-widths`.

use crate::Folder;

const HOLES: &str = "\
arch x86_64, x86
default errno(EPERM)
allow socket if arg0 != AF_VSOCK
allow socketcall
allow clone if clone_flags & CLONE_NEWUSER == 0
allow clone3, mmap on x86_64
errno(EACCES) clone3 on x86_64
allow exit, exit_group
# lint: ignore-file no-fallback
";

#[test]
fn a_clean_policy_passes_in_silence() {
    let script = "echo allow exit_group >>p.scpl; surety lint p.scpl";
    assert_eq!(Folder::new().sh(script).success(), "");
}

#[test]
#[cfg_attr(not(target_arch = "x86_64"), ignore = "expects x86-64's answers")]
fn a_finding_has_its_place_a_witness_and_a_fix() {
    let folder = Folder::new().with("h.scpl", HOLES);
    let finished =
        folder.sh("surety lint h.scpl --literal --ignore sibling,multiplexer --ignore=shadowed");
    let lines: Vec<_> = finished.stdout.lines().collect();
    assert_eq!((finished.status, lines.len()), (1, 7), "{finished:#?}");
    assert!(
        lines[0].starts_with("h.scpl:3: upper-half: "),
        "{}",
        lines[0]
    );
    assert_eq!(
        lines[5],
        "  try:  surety eval h.scpl --literal socket 0x100000028  # allow"
    );
    assert!(lines[6].contains("without --literal"));
}

#[test]
fn every_witness_can_be_pasted() {
    let folder = Folder::new().with("-it's $(a) policy", HOLES);
    let report = folder
        .sh(r#"surety lint --json --literal --from scpl --ignore pointer -- "-it's \$(a) policy""#)
        .json(1);
    let findings = report["findings"].as_array().unwrap();
    let checks = Vec::from_iter(findings.iter().map(|it| it["check"].as_str().unwrap()));
    assert_eq!(checks, ["upper-half", "multiplexer", "sibling", "shadowed"]);
    for witness in findings
        .iter()
        .flat_map(|it| it["witnesses"].as_array().unwrap())
    {
        let answer = folder.sh(witness["command"].as_str().unwrap()).success();
        assert_eq!(answer.lines().next(), witness["action"].as_str());
    }
}

#[test]
#[cfg_attr(not(target_arch = "x86_64"), ignore = "expects x86-64's answers")]
fn kernel_widths_close_the_gap() {
    let folder = Folder::new().with("h.scpl", HOLES);
    let script =
        "surety compile h.scpl --kernel-widths -o h.bpf && surety eval h.bpf socket 0x100000028";
    assert!(folder.sh(script).success().starts_with("errno(EPERM)\n"));
    folder
        .sh("surety lint h.scpl --kernel-widths --ignore sibling,multiplexer,shadowed")
        .success();
}

#[test]
fn trouble_is_not_a_finding() {
    let folder = Folder::new();
    folder
        .sh("surety lint p.scpl --ignore siblings")
        .fails(2, &["did you mean `sibling`"]);
    folder
        .sh("surety lint p.scpl --ignore sibling:opnat")
        .fails(2, &["did you mean `openat`"]);
    let finished =
        folder.sh("(echo default trap; echo allow exit_group; seq -f 'allow ioctl if cmd <= %g' 3000) | surety lint -");
    assert!(
        finished.status == 2 && finished.stdout.contains("unchecked"),
        "{finished:#?}"
    );
}
