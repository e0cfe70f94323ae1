//! A profile as text.

use std::collections::HashMap;

use surety_core::{Action, InstallFlags};

use super::disjoint::{Comparison, Entry};
use super::libseccomp::action_name;
use super::selectors::{Profile, Selector};
use super::wrap::wrap;
use crate::guard::Guard;
use crate::multiplex::MULTIPLEXERS;
use crate::oci::{Architectures, OPERATORS};
use crate::scpl::FLAGS;
use crate::{Capability, Resolved};

/// Writes the entries, with the default, the flags and the listener of `resolved`.
pub(super) fn text(resolved: &Resolved, listed: &Architectures, profile: &Profile) -> String {
    let mut members = action(
        resolved.policy.default,
        ["defaultAction", "defaultErrnoRet"],
    );
    let outline = resolved.declared.outline.as_ref();
    let error = outline.and_then(|it| it.default_errno.as_ref());
    members.extend(error.map(|it| string("defaultErrno", it)));
    members.extend(list("architectures", &listed.everywhere));
    if !listed.by_machine.is_empty() {
        let machine = |(native, others): &(String, Vec<String>)| {
            let mut members = vec![string("architecture", native)];
            members.extend(list("subArchitectures", others));
            format!("    {{{}}}", members.join(", "))
        };
        let machines = Vec::from_iter(listed.by_machine.iter().map(machine));
        members.push(format!("\"archMap\": [\n{}\n  ]", machines.join(",\n")));
    }
    let flags = FLAGS
        .iter()
        .map(|it| it.1)
        .filter(|&it| resolved.flags.contains(it));
    members.extend(list("flags", flags.flat_map(InstallFlags::names)));
    let metadata = resolved.listener_metadata.as_ref();
    members.extend(
        resolved
            .listener_path
            .iter()
            .map(|it| string("listenerPath", it)),
    );
    members.extend(metadata.map(|it| string("listenerMetadata", it)));
    members.push(format!(
        "\"syscalls\": [\n{}\n  ]",
        syscalls(profile).join(",\n")
    ));
    format!("{{\n  {}\n}}\n", members.join(",\n  "))
}

/// The members of `syscalls`. Unconditional ones come first, and then the multiplexers', so that
/// libseccomp passes over its own extensions wherever those decide.
fn syscalls(profile: &Profile) -> Vec<String> {
    let (mut groups, mut places) = (Vec::new(), HashMap::new());
    for (name, entries) in profile {
        let place = *places.entry(entries).or_insert(groups.len());
        if place == groups.len() {
            groups.push((entries, Vec::new()));
        }
        groups[place].1.push(name.as_str());
    }
    groups.sort_by_key(|(entries, names)| {
        let is_conditional = entries.iter().any(|it| !it.1.comparisons.is_empty());
        let is_direct = !MULTIPLEXERS.iter().any(|it| names.contains(&it.name));
        let has_selector = |it: &Selector| it.names_machines() || it.guard != Guard::ALWAYS;
        let is_optional = entries.iter().any(|it| has_selector(&it.0));
        (is_conditional, is_conditional && is_direct, is_optional)
    });

    let mut texts = Vec::new();
    for (entries, names) in groups {
        let names = list("names", names).unwrap_or_default();
        let names = wrap(&format!("      {names},"), "        ");
        for (selector, entry) in entries {
            let members = members(selector, entry).join(",\n      ");
            texts.push(format!("    {{\n{names}\n      {members}\n    }}"));
        }
    }
    texts
}

fn members(selector: &Selector, entry: &Entry) -> Vec<String> {
    let mut members = action(entry.action, ["action", "errnoRet"]);
    if !entry.comparisons.is_empty() {
        let arguments = Vec::from_iter(entry.comparisons.iter().map(argument));
        let arguments = arguments.join(",\n        ");
        members.push(format!("\"args\": [\n        {arguments}\n      ]"));
    }
    let guard = selector.guard;
    for (key, machines, capabilities, kernel) in [
        ("includes", &selector.only_on, guard.held, guard.from),
        ("excludes", &selector.not_on, guard.lacked, guard.below),
    ] {
        let capabilities = Capability::of_bits(capabilities);
        let mut asked = Vec::from_iter(list("arches", machines));
        asked.extend(list("caps", capabilities.iter().map(|it| it.name())));
        if guard.kernels().any(|it| it == kernel) {
            asked.push(string("minKernel", &kernel.to_string()));
        }
        if !asked.is_empty() {
            members.push(format!(r#""{key}": {{{}}}"#, asked.join(", ")));
        }
    }
    members
}

/// An action's members, under these keys. Runtimes differ on a missing number, so it is always there.
fn action(action: Action, [name_key, number_key]: [&str; 2]) -> Vec<String> {
    // Only an entry that is copied for another machine can have a number that libseccomp lacks.
    let (name, number) = match action {
        Action::Errno(number) => ("SCMP_ACT_ERRNO", Some(number)),
        other => action_name(other).expect("the actions were checked"),
    };
    let mut members = vec![string(name_key, name)];
    members.extend(number.map(|number| format!(r#""{number_key}": {number}"#)));
    members
}

fn argument(
    &Comparison {
        index,
        relation,
        mask,
        value,
    }: &Comparison,
) -> String {
    let masked = mask != u64::MAX;
    let operator = OPERATORS
        .iter()
        .find(|(_, it)| (it.0, it.2) == (relation, masked));
    let operator = operator.expect("only equality is masked").0;
    let values = if masked {
        format!(r#"{mask}, "valueTwo": {value}"#)
    } else {
        value.to_string()
    };
    format!(r#"{{"index": {index}, "op": "{operator}", "value": {values}}}"#)
}

fn quoted(text: impl AsRef<str>) -> String {
    serde_json::Value::from(text.as_ref()).to_string()
}

fn string(key: &str, value: &str) -> String {
    format!(r#""{key}": {}"#, quoted(value))
}

/// A member that lists some names, unless there are none.
fn list(key: &str, names: impl IntoIterator<Item = impl AsRef<str>>) -> Option<String> {
    let names = Vec::from_iter(names.into_iter().map(quoted));
    (!names.is_empty()).then(|| format!(r#""{key}": [{}]"#, names.join(", ")))
}
