//! Whatever wraps a profile shows who will read it, and each reader passes over some keys.

use crate::builder::Builder;
use crate::document::{Field, Fields, Node, Value};
use crate::suggest::quoted;
use crate::{Capability, Diagnostic};

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Dialect {
    /// Nothing shows the reader, so the keys of Docker and Podman count.
    Any,
    Docker,
    /// runc, crun and their like, which have the runtime specification's keys.
    Runtime,
    /// The Security Profiles Operator.
    Operator,
}

/// The keys of the operator's types, in the only case that Kubernetes takes.
const OPERATOR_KEYS: [&str; 15] = [
    "defaultAction",
    "baseProfileName",
    "architectures",
    "flags",
    "listenerPath",
    "listenerMetadata",
    "syscalls",
    "names",
    "action",
    "errnoRet",
    "args",
    "index",
    "op",
    "value",
    "valueTwo",
];

impl Dialect {
    /// The reader, and the keys that it does not have: in the profile, and in an entry.
    fn unread(self) -> (&'static str, [&'static [&'static str]; 2]) {
        const ENTRY: &[&str] = &["name", "errno", "includes", "excludes"];
        match self {
            Dialect::Any => ("", [&[], &[]]),
            Dialect::Docker => ("Docker", [&["defaultErrno", "baseProfileName"], &["errno"]]),
            Dialect::Runtime => (
                "a runtime that reads config.json",
                [&["archMap", "defaultErrno", "baseProfileName"], ENTRY],
            ),
            Dialect::Operator => (
                "a SeccompProfile",
                [&["archMap", "defaultErrno", "defaultErrnoRet"], ENTRY],
            ),
        }
    }

    /// The profile as its reader sees it, for a container that is known to hold `held`.
    pub fn view(
        self,
        profile: Fields,
        held: &[Capability],
        builder: &mut Builder,
    ) -> Result<Node, Diagnostic> {
        let (reader, [in_profile, in_entry]) = self.unread();
        let without = |map: Fields, unread: &[&'static str], builder: &mut Builder| {
            for field in unread.iter().filter_map(|key| map.get(key)) {
                if !field.node.is_empty() {
                    builder.warn(field.text, field.span(), || {
                        format!("ignoring `{}`, since {reader} has no such key", field.name)
                    });
                }
            }
            map.whole.node.without(unread)
        };
        let seen = without(profile, in_profile, builder);
        let mut entries = Vec::new();
        for field in profile.list("syscalls")? {
            let entry = field.map()?;
            let mut seen = without(entry, in_entry, builder);
            if self == Dialect::Operator {
                seen = as_stored(entry, seen, builder)?;
            }
            entries.extend(with_capabilities(entry, seen, held)?);
        }
        if self == Dialect::Operator {
            check_case(profile)?;
        }
        Ok(seen.with("syscalls", Value::List(entries.into())))
    }
}

/// The operator's types omit every zero. Only for `errnoRet` does a runtime then take another value.
fn as_stored(entry: Fields, seen: Node, builder: &mut Builder) -> Result<Node, Diagnostic> {
    check_case(entry)?;
    for comparison in entry.list("args")? {
        check_case(comparison.map()?)?;
    }
    if let (Some(name), None) = (entry.filled("name"), entry.get("names")) {
        return Err(name.error("Kubernetes refuses an entry without `names`"));
    }
    let Some(zero) = entry.get("errnoRet") else {
        return Ok(seen);
    };
    if zero.number(u16::MAX.into())? != 0 {
        return Ok(seen);
    }
    if let Some("SCMP_ACT_ERRNO" | "SCMP_ACT_TRACE") = entry.text_at(&["action"]) {
        builder.warn(zero.text, zero.span(), || {
            "the operator omits an `errnoRet` of 0, so the runtime uses EPERM".to_owned()
        });
    }
    Ok(seen.without(&["errnoRet"]))
}

/// Kubernetes would drop `Args`, and the entry would match any arguments.
fn check_case(map: Fields) -> Result<(), Diagnostic> {
    for (key, field) in map.entries("") {
        let is_miswritten = |it: &&str| *it != key && it.eq_ignore_ascii_case(key);
        if let Some(meant) = OPERATOR_KEYS.into_iter().find(is_miswritten) {
            let key = quoted(key);
            return Err(field.error(format!("Kubernetes has no key {key}; write `{meant}`")));
        }
    }
    Ok(())
}

/// Settles what an entry asks about the capabilities in `held`. It is `None` if one excludes it.
fn with_capabilities(
    entry: Fields,
    seen: Node,
    held: &[Capability],
) -> Result<Option<Node>, Diagnostic> {
    if held.is_empty() {
        return Ok(Some(seen));
    }
    let is_held = |name: &Field| held.iter().any(|it| Some(it.name()) == name.node.text());
    let asked = |key| entry.at(&[key, "caps"]).map_or(Ok(Vec::new()), Field::list);
    if asked("excludes")?.iter().any(is_held) {
        return Ok(None);
    }
    let open = asked("includes")?.into_iter().filter(|it| !is_held(it));
    let open = Value::List(open.map(|it| it.node.clone()).collect());
    Ok(Some(match entry.get("includes") {
        Some(includes) => seen.with("includes", includes.node.with("caps", open).value),
        None => seen,
    }))
}
