//! A profile as a `SeccompProfile` of the Security Profiles Operator, whose schema is narrower.

use saphyr::{LoadableYamlNode, Yaml, YamlEmitter};
use serde_json::Value;
use surety_core::{Abi, Action, Reason};

use super::Target;
use super::inexpressible::{Culprit, Inexpressible};
use super::selectors::Profile;
use crate::settings::Machine;
use crate::{Resolved, format_action, tables};

const API_VERSION: &str = "security-profiles-operator.x-k8s.io/v1";
/// The operator takes a listener only in this folder.
const SOCKETS: &str = "/var/run/security-profiles-operator/";
const UNKNOWN_ABIS: [Abi; 4] = [Abi::Loongarch64, Abi::M68k, Abi::Sh, Abi::Sheb];
const LONGEST_NAME: usize = 253;

pub(super) fn knows(machine: &Machine) -> bool {
    !machine.abis.iter().any(|it| UNKNOWN_ABIS.contains(it))
}

/// Refuses what the schema has no place for.
pub(super) fn check(resolved: &Resolved, profile: &Profile) -> Result<(), Inexpressible> {
    let (abi, default) = (resolved.policy.sections[0].abi, resolved.policy.default);
    let lacks = |action: Action, role: &str| {
        let action = format_action(abi, action);
        Inexpressible::general(format!("a SeccompProfile cannot have {action} as {role}"))
    };
    if Target::Kubernetes.nearest_default(abi, default) != default {
        let obstacle = lacks(default, "its default");
        return Err(Inexpressible::new(Reason::Default, obstacle.cause));
    }
    if let Some(unknown) = resolved.abis().iter().find(|it| UNKNOWN_ABIS.contains(it)) {
        return Err(Inexpressible::general(format!(
            "a SeccompProfile cannot name {unknown}"
        )));
    }
    let is_plain = |name: &str| {
        name.chars()
            .all(|it| it.is_ascii_alphanumeric() || "_-.".contains(it))
    };
    let is_taken = |path: &String| path.strip_prefix(SOCKETS).is_some_and(is_plain);
    if !resolved.listener_path.iter().all(is_taken) {
        let cause = format!("the operator takes a listener only in {SOCKETS}");
        return Err(Inexpressible::general(cause));
    }
    for (name, entries) in profile {
        for (_, entry) in entries {
            let mut numbers = (entry.comparisons.iter())
                .flat_map(|it| [it.value, if it.mask == u64::MAX { 0 } else { it.mask }]);
            let obstacle = if Target::Kubernetes.nearest(abi, entry.action) != entry.action {
                lacks(entry.action, &format!("the action of `{name}`"))
            } else if numbers.any(|it| i64::try_from(it).is_err()) {
                let cause =
                    format!("a SeccompProfile's numbers have 63 bits, and `{name}` needs 64");
                Inexpressible::general(cause)
            } else {
                continue;
            };
            return Err(obstacle.about(tables::known_call(name).map(Culprit::Named)));
        }
    }
    Ok(())
}

/// A name that Kubernetes takes, as near as can be to a file's.
fn object_name(stem: &str) -> String {
    let lower = stem.to_ascii_lowercase();
    let words = lower.split(|it: char| !it.is_ascii_alphanumeric());
    let mut name = Vec::from_iter(words.filter(|it| !it.is_empty())).join("-");
    name.truncate(LONGEST_NAME);
    match name.trim_end_matches('-') {
        "" => "profile".into(),
        name => name.into(),
    }
}

/// The object whose specification is a profile in JSON.
pub(super) fn text(stem: &str, profile: &str) -> String {
    let name = object_name(stem);
    let mut spec: Value = serde_json::from_str(profile).expect("a written profile is JSON");
    let members = spec.as_object_mut().expect("it is an object");
    members.retain(|key, _| !key.starts_with("defaultErrno"));
    let object = serde_json::json!({
        "apiVersion": API_VERSION,
        "kind": "SeccompProfile",
        "metadata": { "name": name },
        "spec": spec,
    });
    let documents = Yaml::load_from_str(&object.to_string()).expect("JSON is YAML");
    let mut text = String::new();
    (YamlEmitter::new(&mut text).dump(&documents[0])).expect("a string takes any text");
    text + "\n"
}
