//! What `docker inspect` and `podman inspect` say of a container's profile.

use crate::document::{Embedded, Field, Fields};
use crate::suggest::quoted;
use crate::{Capability, Diagnostic};

/// The capabilities that Docker gives a container unless it is told otherwise.
pub const DOCKER_CAPABILITIES: &[&str] = &[
    "CAP_AUDIT_WRITE",
    "CAP_CHOWN",
    "CAP_DAC_OVERRIDE",
    "CAP_FOWNER",
    "CAP_FSETID",
    "CAP_KILL",
    "CAP_MKNOD",
    "CAP_NET_BIND_SERVICE",
    "CAP_NET_RAW",
    "CAP_SETFCAP",
    "CAP_SETGID",
    "CAP_SETPCAP",
    "CAP_SETUID",
    "CAP_SYS_CHROOT",
];

/// The container's `HostConfig`, which may also have been printed alone.
pub(super) fn settings(container: Fields<'_>) -> Option<Fields<'_>> {
    match container.get("HostConfig") {
        Some(settings) => settings.unchecked_map(),
        None => container.get("SecurityOpt").map(|_| container),
    }
}

/// What follows `seccomp=`, or its old spelling.
pub(super) fn profile_in_option(option: &str) -> Option<&str> {
    option.strip_prefix("seccomp")?.strip_prefix(['=', ':'])
}

/// The profile's text. The error says why a container has none.
pub(super) fn profile<'a>(
    container: Fields<'a>,
    settings: Fields<'a>,
) -> Result<Embedded<'a>, Diagnostic> {
    // The last such option wins.
    let mut options = settings.list("SecurityOpt")?.into_iter().rev();
    let chosen = options.find_map(|it| Some((it, profile_in_option(it.node.text()?)?)));
    let (place, value) = chosen.unwrap_or((settings.whole, ""));
    if let Some(embedded) = Embedded::find(place, value) {
        return Ok(embedded);
    }
    let cause = match value {
        "unconfined" => return Err(place.error("this container runs without a seccomp profile")),
        "" | "builtin" => "this container has its engine's default profile".to_owned(),
        path => format!("this container's profile is the file {}", quoted(path)),
    };
    let help = match container.text_at(&["OCIConfigPath"]) {
        Some(path) => format!("{path} has the profile that the runtime was given"),
        None => "give that profile's file, or read the running filter with --pid".to_owned(),
    };
    Err((place.error(format!("{cause}, which is not in this output"))).with_help(help))
}

/// The field that makes the container privileged.
pub(super) fn privileged(settings: Fields<'_>) -> Option<Field<'_>> {
    (settings.get("Privileged")).filter(|it| it.node.text() == Some("true"))
}

/// The capabilities that Docker judges `includes` and `excludes` by, if the output tells.
pub(super) fn capabilities(settings: Fields) -> Result<Vec<Capability>, Diagnostic> {
    if privileged(settings).is_some() {
        return Ok(Capability::all().collect());
    }
    if !(settings.entries("")).any(|(key, _)| ["CapAdd", "CapDrop"].contains(&key)) {
        return Ok(Vec::new());
    }
    let listed = |key| -> Result<(bool, Vec<Capability>), Diagnostic> {
        let names = settings.list(key)?.into_iter().map(Field::string);
        let names = names.collect::<Result<Vec<_>, _>>()?;
        let is_named = |it: &Capability| {
            let spellings = [it.name(), &it.name()["CAP_".len()..]];
            (names.iter()).any(|name| spellings.iter().any(|it| it.eq_ignore_ascii_case(name)))
        };
        let has_all = names.iter().any(|name| name.eq_ignore_ascii_case("all"));
        Ok((has_all, Capability::all().filter(is_named).collect()))
    };
    let ((adds_all, added), (drops_all, dropped)) = (listed("CapAdd")?, listed("CapDrop")?);
    let is_held = |it: &Capability| match adds_all {
        true => !dropped.contains(it),
        false => {
            let is_kept = !drops_all && !dropped.contains(it);
            added.contains(it) || is_kept && DOCKER_CAPABILITIES.contains(&it.name())
        }
    };
    Ok(Capability::all().filter(is_held).collect())
}
