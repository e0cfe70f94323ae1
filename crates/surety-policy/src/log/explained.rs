//! What `surety run` reports with `--explain` or `--permissive`.

use serde_json::Value;
use surety_core::Abi;

use super::Logged;
use super::arguments::Written;
use crate::{parse_abi, parse_constant};

/// A line such as `denied: mkdir("new", 0o777) in mkdir[4711]: errno(EPERM)`. A journal puts its own
/// prefix before it.
pub(super) fn in_text(line: &str, native: Abi) -> Option<Logged> {
    let after = |marker| {
        let (before, text) = line.split_once(marker)?;
        (before.is_empty() || before.ends_with("]: ")).then_some(text)
    };
    let written = Written::parse(after("denied: ").or_else(|| after("would deny: "))?)?;
    let (place, caller) = written.rest?.split_once(" in ")?;
    let abi = match place.strip_prefix(" on ") {
        Some(name) => parse_abi(name).ok()?,
        None => native,
    };
    Some(Logged {
        thread_name: Some(caller.rsplit_once('[')?.0.into()),
        ..written.on(abi)?
    })
}

pub(super) fn in_json(report: &Value) -> Option<Logged> {
    let call = &report["call"];
    let abi = parse_abi(call["abi"].as_str()?).ok()?;
    let argument = |index: usize| parse_constant(abi, call["arguments"][index].as_str()?).ok();
    Some(Logged {
        arguments: std::array::from_fn(argument),
        thread_name: Some(report["program"].as_str()?.into()),
        ..Logged::new(abi, call["number"].as_u64()?.try_into().ok()?)
    })
}
