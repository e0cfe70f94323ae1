//! Searches a document for profiles, whatever wraps them.

use super::container;
use super::dialect::Dialect;
use crate::document::{Embedded, Field, Fields, Value};

/// What `--name` can call a profile.
#[derive(Clone, Copy, Default)]
pub(super) struct Label<'a> {
    pub namespace: Option<&'a str>,
    pub name: Option<&'a str>,
    /// Its key in an object that can hold several, such as a ConfigMap.
    pub key: Option<&'a str>,
    /// A container's ID.
    pub id: Option<&'a str>,
}

/// A profile, or a container that could have had one. Only the one that is chosen is checked.
pub(super) struct Candidate<'a> {
    pub label: Label<'a>,
    pub holder: Holder<'a>,
}

pub(super) enum Holder<'a> {
    Bare(Field<'a>),
    /// A container's `config.json`.
    Configuration(Field<'a>),
    /// A `SeccompProfile` object.
    Object(Field<'a>),
    /// What `docker inspect` or `podman inspect` prints of a container, and its `HostConfig`.
    Container(Fields<'a>, Fields<'a>),
    Text(Embedded<'a>, Dialect),
}

/// The candidates in a file's documents, in order.
pub(super) fn candidates<'a>(documents: impl Iterator<Item = Field<'a>>) -> Vec<Candidate<'a>> {
    let mut found = Vec::new();
    for document in documents {
        search(document, Label::default(), true, &mut found);
    }
    found
}

/// At the top, a few keys are enough to say what a map is meant to be, so that a mistake in the
/// others gets its own message. Further in, a profile must be plain to see.
fn search<'a>(field: Field<'a>, label: Label<'a>, is_top: bool, found: &mut Vec<Candidate<'a>>) {
    if let Value::List(members) = &field.node.value {
        for node in members.iter() {
            search(Field { node, ..field }, label, is_top, found);
        }
    } else if let Some(map) = field.unchecked_map() {
        let label = label.within(map);
        match holder(map, is_top) {
            Some(holder) => found.push(Candidate { label, holder }),
            None => search_members(map, label, is_top, found),
        }
    } else if let Some(holder) = in_string(field) {
        found.push(Candidate { label, holder });
    }
}

fn search_members<'a>(
    map: Fields<'a>,
    label: Label<'a>,
    is_top: bool,
    found: &mut Vec<Candidate<'a>>,
) {
    // Kubernetes keeps earlier versions of an object in its metadata. The `spec` of an object of
    // another kind, or of a misspelt one, is no profile that a cluster would install.
    let is_passed_over = |&(key, member): &(&str, Field)| {
        key == "metadata" || key == "spec" && is_plainly_profile(member)
    };
    for (key, member) in map.entries("profile").filter(|it| !is_passed_over(it)) {
        let is_profile = member.node.text().is_some() || is_plainly_profile(member);
        let (is_top, key) = (is_top && key == "items", is_profile.then_some(key));
        search(member, Label { key, ..label }, is_top, found);
    }
}

fn holder(map: Fields<'_>, is_top: bool) -> Option<Holder<'_>> {
    let kind = map.text_at(&["kind"]);
    let is_profile = |field: Field| {
        let has_keys = |it: Fields| it.get("defaultAction").or(it.get("syscalls")).is_some();
        is_plainly_profile(field) || is_top && field.unchecked_map().is_some_and(has_keys)
    };
    let spec = map.get("spec");
    Some(match kind {
        Some("SeccompProfile") if is_top || spec.is_some() => Holder::Object(map.whole),
        Some(_) => return None,
        None if map.get("defaultAction").is_some() && is_profile(map.whole) => {
            Holder::Bare(map.whole)
        }
        None if map.get("ociVersion").is_some() || map.at(&["linux", "seccomp"]).is_some() => {
            Holder::Configuration(map.whole)
        }
        // The members of a `SeccompProfileList` have no `kind`.
        None if spec.is_some_and(is_profile) => Holder::Object(map.whole),
        None if is_profile(map.whole) => Holder::Bare(map.whole),
        None => Holder::Container(map, container::settings(map)?),
    })
}

fn is_plainly_profile(field: Field) -> bool {
    let action = (field.unchecked_map()).and_then(|map| map.text_at(&["defaultAction"]));
    action.is_some_and(|action| action.starts_with("SCMP_"))
}

/// A profile in a string: as it is, in base64, in a `data:` URL, or as one of Docker's options.
fn in_string(field: Field<'_>) -> Option<Holder<'_>> {
    let string = field.node.text()?;
    let in_url = (string.strip_prefix("data:")).and_then(|url| url.split_once(";base64,"));
    let (value, dialect) = match container::profile_in_option(string) {
        Some(value) => (value, Dialect::Docker),
        None => (in_url.map_or(string, |it| it.1), Dialect::Any),
    };
    let embedded = Embedded::find(field, value).filter(|it| it.content.contains("\"SCMP_ACT_"))?;
    Some(Holder::Text(embedded, dialect))
}

impl<'a> Label<'a> {
    /// With the names that Kubernetes, crictl, Docker, containerd or Ignition give this map.
    fn within(self, map: Fields<'a>) -> Self {
        let first = |paths: &[&[&'static str]]| paths.iter().find_map(|path| map.text_at(path));
        let name = first(&[&["metadata", "name"], &["status", "metadata", "name"]]);
        let file = map.get("contents").and(first(&[&["path"]]));
        let last_part = |path: &'a str| path.rsplit('/').next();
        Label {
            namespace: first(&[&["metadata", "namespace"]]).or(self.namespace),
            name: (name.or(file.and_then(last_part)).or(self.name))
                .or(first(&[&["name"]]).and_then(last_part)),
            key: self.key,
            id: first(&[&["id"], &["status", "id"]]).or(self.id),
        }
    }

    fn parts(&self) -> Vec<&'a str> {
        Vec::from_iter([self.namespace, self.name, self.key].into_iter().flatten())
    }

    /// Whether `wanted` is one part of `NAMESPACE/NAME/KEY`, or several in a row.
    pub fn is_named(&self, wanted: &str) -> bool {
        let parts = self.parts();
        let first_end = usize::from(self.namespace.is_some());
        (first_end..parts.len()).any(|end| (0..=end).any(|it| parts[it..=end].join("/") == wanted))
    }

    pub fn short(&self) -> Option<String> {
        let namespace = None;
        Label { namespace, ..*self }.full()
    }

    pub fn full(&self) -> Option<String> {
        let name = self.parts().join("/");
        (!name.is_empty())
            .then_some(name)
            .or(self.id.map(String::from))
    }
}
