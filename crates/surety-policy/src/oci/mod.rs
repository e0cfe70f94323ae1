//! OCI seccomp profiles, with the meaning that Docker, Podman and runc give them.
//! `docs/oci.md` spells it out.

mod base;
mod container;
mod dialect;
mod entry;
mod envelope;
mod listing;
mod machine;
mod remarks;
mod rules;
mod search;

use surety_core::Action;

use crate::builder::Builder;
use crate::document::{self, Field, Fields};
use crate::source::Text;
use crate::{Diagnostic, InstallFlags, Lookup, Options, Origin, Resolved, format_action, suggest};
pub use container::DOCKER_CAPABILITIES;
use entry::Entry;
pub(crate) use entry::{ACTIONS, OPERATORS};
pub(crate) use listing::{Architectures, architectures};
pub(crate) use machine::{ARCHITECTURES, machine_name};
pub(crate) use remarks::{Remarks, remarks};
pub(crate) use rules::compared_bits;

/// The keys that shape the filter or its installation.
const KEYS: [&str; 9] = [
    "baseProfileName",
    "defaultAction",
    "defaultErrnoRet",
    "defaultErrno",
    "architectures",
    "archMap",
    "flags",
    "listenerPath",
    "syscalls",
];
const OTHER_KEYS: [&str; 4] = ["listenerMetadata", "comment", "disabled", "state"];

pub(crate) fn read(
    text: &Text,
    options: &Options,
    lookup: &Lookup,
) -> Result<Resolved, Diagnostic> {
    let documents = document::parse(text)?;
    let found = envelope::search(text, &documents);
    let mut builder = Builder::default();
    let chosen = envelope::profile(text, &found, options.name.as_deref(), &mut builder)?;
    let profile = chosen.fields()?;
    check_keys(profile, &mut builder)?;

    let default = default_action(profile, &mut builder)?;
    let default_origin = text.origin(
        profile.require("defaultAction")?.span(),
        &format!("default {}", format_action(default)),
    );
    let files = (lookup.base_profiles.iter()).map(|path| base::File::read(path));
    let files = files.collect::<Result<Vec<_>, _>>()?;
    let bases = base::chain(&chosen, (text, &found), &files, &mut builder)?;
    let mut entries = entries(profile, &mut builder)?;
    if let Some(reference) = profile.filled("baseProfileName") {
        entries = base::merge((reference, default), entries, &bases, &mut builder)?;
    }

    let abis = machine::abis(profile, options)?;
    for &abi in &abis {
        let host = options.host_of(abi, &abis);
        let applicable: Vec<_> = entries
            .iter()
            .filter(|(_, entry)| entry.applies(host, options))
            .collect();
        rules::add_section(text, abi, &applicable, &mut builder)?;
    }

    let mut flags = InstallFlags::default();
    for field in profile.list("flags")? {
        flags = flags | field.one_of("flag", &InstallFlags::NAMED)?;
    }
    let listener_path = profile
        .filled("listenerPath")
        .map(Field::string)
        .transpose()?
        .map(String::from);
    Ok(Resolved {
        flags,
        listener_path,
        declared: machine::declared(profile, default, entries.iter().map(|it| &it.1))?,
        ..builder.finish(options, default, default_origin, Action::KillThread)?
    })
}

fn entries<'a>(
    profile: Fields<'a>,
    builder: &mut Builder,
) -> Result<Vec<(Origin, Entry<'a>)>, Diagnostic> {
    let entry =
        |field: Field<'a>| Entry::parse(field, builder).map(|it| (it.origin(field.text), it));
    profile.list("syscalls")?.into_iter().map(entry).collect()
}

fn default_action(profile: Fields, builder: &mut Builder) -> Result<Action, Diagnostic> {
    entry::action(
        profile,
        ["defaultAction", "defaultErrnoRet", "defaultErrno"],
        builder,
    )
}

/// Runtimes pass over unknown keys here, but a misspelt `syscalls` would drop every rule.
fn check_keys(profile: Fields, builder: &mut Builder) -> Result<(), Diagnostic> {
    let text = profile.whole.text;
    for (count, (key, span)) in profile
        .unknown_keys(&[&KEYS[..], &OTHER_KEYS].concat())
        .enumerate()
    {
        if count == crate::limits::WARNINGS {
            return Err(text.error(
                span,
                format!("more than {count} unknown keys; is this a seccomp profile?"),
            ));
        }
        if suggest::nearest(key, KEYS).is_some() {
            return Err(text.error(span, suggest::unknown("key", key, KEYS)));
        }
        builder.warn(text, span, || {
            format!("ignoring the unknown key {}", suggest::quoted(key))
        });
    }
    for (key, value) in [("disabled", "true"), ("state", "Disabled")] {
        if let Some(field) = profile
            .get(key)
            .filter(|field| field.node.text() == Some(value))
        {
            builder.warn(text, field.span(), || {
                "this profile is disabled, so the operator would not install it".to_owned()
            });
        }
    }
    Ok(())
}
