//! Linux's `SECCOMP` audit records, as dmesg, journalctl, auditd and ausearch print them.

use surety_core::{Abi, Call};

use super::Logged;
use crate::host::abi_also_called;
use crate::{parse_abi, tables};

/// auditd puts its own readings of a record's fields after this.
const ENRICHMENT: char = '\u{1d}';

pub(super) fn record(line: &str) -> Option<Logged> {
    let line = line.split(ENRICHMENT).next()?;
    // The type comes before any field that a program chooses, and the call after them all.
    let head = &line[..line.find("comm=")?];
    let is_seccomp = match head.split_once("type=") {
        Some((_, kind)) => matches!(kind.split(' ').next(), Some("1326" | "SECCOMP")),
        None => head.split(' ').any(|it| it == "SECCOMP"),
    };
    let (abi, number) = call_in_fields(line).filter(|_| is_seccomp)?;
    // Some field follows the number, unless the line was cut short in it.
    if field(line, "syscall").is_some_and(|it| line.ends_with(&format!("syscall={it}")))
        && line.contains(" sig=")
    {
        return None;
    }
    let file = name(line, "exe").map(|it| it.trim_end_matches(" (deleted)").into());
    Some(Logged {
        file,
        thread_name: name(line, "comm"),
        ..Logged::new(abi, number)
    })
}

/// The call that fields such as `arch=c000003e syscall=41` or `arch=x86_64 syscall=socket` give.
pub fn call_in_fields(fields: &str) -> Option<(Abi, u32)> {
    let abi = match field(fields, "arch")? {
        // That is libaudit's name for Arm of either byte order.
        "armeb" => Abi::Arm,
        name => abi_also_called(name).or_else(|| parse_abi(name).ok())?,
    };
    let call = field(fields, "syscall")?.trim_end_matches(')');
    let call = match call.split_once('(') {
        Some((unknown, number)) if unknown.starts_with("unknown") => number,
        Some((multiplexer, _)) => multiplexer,
        None => call,
    };
    let number = match (call.parse::<i32>(), call) {
        (Ok(number), _) => number.cast_unsigned(),
        // libaudit drops the suffix from these on some ABIs.
        (_, "pread" | "pwrite" | "fadvise") => {
            tables::call_by_name(abi, &format!("{call}64"))?.number
        }
        _ => tables::call_by_name(abi, call)?.number,
    };
    let call = Call {
        arch: abi.audit_arch(),
        number,
        ..Call::default()
    };
    Some((call.abi().unwrap_or(abi), number))
}

/// The value of the last field with this key.
fn field<'a>(line: &'a str, key: &str) -> Option<&'a str> {
    line.rsplit(' ')
        .find_map(|it| it.strip_prefix(key)?.strip_prefix('='))
}

/// Linux puts a name in quotes, or spells it in hexadecimal if it holds a space or the like.
/// `ausearch -i` prints it bare, and then the next field shows where it ends.
fn name(line: &str, key: &str) -> Option<String> {
    let (_, rest) = line.split_once(&format!(" {key}="))?;
    let end = [" exe=", " sig=", " arch="]
        .iter()
        .find_map(|it| rest.rfind(it))?;
    let value = &rest[..end];
    let is_raw = field(line, "syscall").is_some_and(|it| it.parse::<i32>().is_ok());
    Some(match value.strip_prefix('"') {
        Some(quoted) => quoted.split('"').next()?.into(),
        None if is_raw => String::from_utf8_lossy(&hex::decode(value).ok()?).into(),
        None => value.into(),
    })
}
