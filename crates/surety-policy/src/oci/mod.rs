//! OCI seccomp profiles, with the meaning that Docker, Podman and runc give them.
//! `docs/formats/oci.md` spells it out.

mod architecture;
mod base;
mod container;
mod dialect;
mod entry;
mod envelope;
mod listing;
mod machine;
mod profile;
mod remarks;
mod rules;
mod search;
mod selector;

use surety_core::{Action, InstallFlags};

use crate::builder::Builder;
use crate::document::{self, Field};
use crate::text::Text;
use crate::{Diagnostic, Options, Resolved, format_action};
pub(crate) use architecture::{long_name, machine_name, native_named};
pub use container::DOCKER_CAPABILITIES;
pub(crate) use entry::{ACTIONS, OPERATORS};
pub(crate) use listing::{Architectures, architectures};
use profile::{check_keys, default_action, entries};
pub(crate) use remarks::{Remarks, remarks};

pub(crate) fn read(text: &Text, options: &Options) -> Result<Resolved, Diagnostic> {
    let documents = document::parse(text)?;
    let found = envelope::search(text, &documents);
    let mut builder = Builder::default();
    let chosen = envelope::profile(text, &found, options.name.as_deref(), &mut builder)?;
    let profile = chosen.fields()?;
    check_keys(profile, &mut builder)?;

    let default = default_action(profile, &mut builder)?;
    let abis = machine::abis(profile, options)?;
    let default_origin = text.origin(
        profile.require("defaultAction")?.span(),
        &format!("default {}", format_action(abis[0], default.on(abis[0]))),
    );
    let default = default.shared_by(&abis, &default_origin)?;
    let files = (options.lookup.base_profiles.iter()).map(|path| base::File::read(path));
    let files = files.collect::<Result<Vec<_>, _>>()?;
    let bases = base::chain(&chosen, (text, &found), &files, &mut builder)?;
    let mut entries = entries(profile, abis[0], &mut builder)?;
    if let Some(reference) = profile.filled("baseProfileName") {
        entries = base::merge((reference, default, abis[0]), entries, &bases, &mut builder)?;
    }

    for &abi in &abis {
        let host = options.native_for(abi, &abis);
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
    let metadata = profile.filled("listenerMetadata");
    Ok(Resolved {
        flags,
        listener_path,
        listener_metadata: metadata.and_then(|it| it.node.text()).map(String::from),
        declared: machine::declared(profile, options.host.abi, entries.iter().map(|it| &it.1))?,
        ..builder.finish(options, default, default_origin, Action::KillThread)?
    })
}
