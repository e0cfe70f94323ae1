//! `surety kernel audit VMLINUX`.

use std::fs::{self, File};
use std::io::Read;
use std::path::Path;

use miette::{Result, miette};
use serde_json::json;
use surety_lab::audit::binary::{Audit, Exceptions, Tally};
use surety_policy::printable;

use crate::{input, overwrite};

/// Only a regular file is looked into, since a pipe would lose those bytes.
pub fn is_elf(path: &Path) -> bool {
    let mut magic = [0; 4];
    path.is_file()
        && File::open(path).is_ok_and(|mut it| it.read_exact(&mut magic).is_ok())
        && magic == *b"\x7fELF"
}

pub fn audit(path: &Path, exceptions: Option<&Path>) -> Result<Audit> {
    let exceptions = match exceptions.map(input::load).transpose()? {
        Some(list) => Exceptions::read(
            &printable(&list.name),
            &String::from_utf8_lossy(&list.bytes),
        )?,
        None => Exceptions::default(),
    };
    let name = path.to_string_lossy();
    let name = printable(&name);
    overwrite::protect(path);
    let bytes = fs::read(path).map_err(|error| miette!("cannot read {name}: {error}"))?;
    Audit::of(&name, &bytes, &exceptions)
}

pub fn report(audit: &Audit, is_summary: bool, is_json: bool) -> String {
    let listed = if is_summary { &[][..] } else { &audit.findings };
    let violations = audit.violations().count();
    let allowed = audit.findings.len() - violations;
    let gadgets = audit.gadgets;
    if is_json {
        let tally = |it: Tally| json!({"total": it.total, "checked": it.checked});
        let findings = listed.iter().map(|it| {
            json!({
                "finding": it.flaw.name(),
                "address": format!("{:#x}", it.address),
                "symbol": it.symbol,
                "offset": it.offset,
                "allowed": it.excuse,
            })
        });
        let report = json!({
            "code_bytes": audit.code_bytes,
            "returns": tally(audit.returns),
            "branches": tally(audit.branches),
            "interrupt_returns": audit.interrupt_returns,
            "return_sites": audit.return_sites,
            "entries": audit.entries,
            "air": audit.air,
            "gadgets": {
                "total": gadgets.total,
                "plain_returns": gadgets.plain_returns,
                "permitted": gadgets.permitted,
            },
            "violations": violations,
            "allowed": allowed,
            "findings": Vec::from_iter(findings),
        });
        return format!("{report:#}\n");
    }
    let tally = |it: Tally| format!("{} of {} checked", it.checked, it.total);
    let figures = [
        (
            "Code",
            format!("{} bytes without padding", audit.code_bytes),
        ),
        (
            "Returns",
            format!("{}, to {} sites", tally(audit.returns), audit.return_sites),
        ),
        (
            "Branches",
            format!("{}, to {} entries", tally(audit.branches), audit.entries),
        ),
        (
            "Not audited",
            format!(
                "{} returns from interrupts and system calls",
                audit.interrupt_returns
            ),
        ),
        ("AIR", format!("{:.2}%", audit.air * 100.0)),
        (
            "Gadgets",
            format!(
                "{}, of which {} start at a permitted target and {} end in a plain return",
                gadgets.total, gadgets.permitted, gadgets.plain_returns
            ),
        ),
        (
            "Findings",
            format!("{violations}, and {allowed} that are allowed"),
        ),
    ];
    let findings = listed.iter().map(|it| format!("{it}\n"));
    String::from_iter(findings.chain(figures.map(|(name, text)| format!("{name:13}{text}\n"))))
}
