//! Finds the profile in a file: bare, in a config.json, or in a Kubernetes SeccompProfile.

use crate::Diagnostic;
use crate::document::{Field, Fields, Node, Value};
use crate::source::{Span, Text};
use crate::suggest::{self, quoted};

struct Candidate<'a> {
    name: Option<&'a str>,
    namespace: Option<&'a str>,
    document: Fields<'a>,
}

impl Candidate<'_> {
    fn full_name(&self) -> Option<String> {
        Some(format!("{}/{}", self.namespace?, self.name?))
    }
}

fn candidate(document: Fields) -> Result<Candidate, Diagnostic> {
    let metadata = document.get("metadata").map(Field::map).transpose()?;
    let entry = |key| {
        metadata
            .and_then(|metadata| metadata.get(key))
            .map(Field::string)
            .transpose()
    };
    Ok(Candidate {
        name: entry("name")?,
        namespace: entry("namespace")?,
        document,
    })
}

/// Gathers profiles, looking into `kubectl`'s lists and passing over other Kubernetes objects.
fn gather<'a>(field: Field<'a>, found: &mut Vec<Candidate<'a>>) -> Result<(), Diagnostic> {
    let document = field.map()?;
    match document.get("kind").map(Field::string).transpose()? {
        None | Some("SeccompProfile") => found.push(candidate(document)?),
        Some("List" | "SeccompProfileList") => {
            for item in document.list("items")? {
                gather(item, found)?;
            }
        }
        Some(_) => {}
    }
    Ok(())
}

fn listing(names: impl Iterator<Item = Option<String>>) -> String {
    let names: Vec<_> = names
        .map(|name| name.map_or("one without a name".to_owned(), |name| quoted(&name)))
        .collect();
    suggest::shortened(&names.join(", "), 2000)
}

fn choose<'a>(
    text: &Text,
    found: &[Candidate<'a>],
    wanted: Option<&str>,
) -> Result<Fields<'a>, Diagnostic> {
    let is_wanted = |candidate: &&Candidate| {
        wanted.is_none() || candidate.name == wanted || candidate.full_name().as_deref() == wanted
    };
    let matching: Vec<_> = found.iter().filter(is_wanted).collect();
    let all_names = || {
        listing(
            found
                .iter()
                .map(|candidate| candidate.name.map(String::from)),
        )
    };
    let cause = match (&matching[..], wanted) {
        ([one], _) => return Ok(one.document),
        _ if found.is_empty() => {
            "the file holds no seccomp profile, and no object of kind `SeccompProfile`".to_owned()
        }
        (_, None) => format!(
            "the file holds {} profiles; choose one with --name: {}",
            found.len(),
            all_names()
        ),
        ([], Some(name)) => {
            let near = suggest::nearest(name, found.iter().filter_map(|candidate| candidate.name));
            let suggestion = near
                .map(|near| format!(" (did you mean `{near}`?)"))
                .unwrap_or_default();
            format!(
                "no profile is named {}{suggestion}; the file holds {}",
                quoted(name),
                all_names()
            )
        }
        (_, Some(name)) => {
            let names = listing(
                matching
                    .iter()
                    .map(|candidate| candidate.full_name().or(candidate.name.map(String::from))),
            );
            format!(
                "several profiles are named {}; give --name as NAMESPACE/NAME: {names}",
                quoted(name)
            )
        }
    };
    Err(text.error(Span::at(0), cause))
}

/// The map that holds `defaultAction` and `syscalls`.
pub(super) fn profile<'a>(
    text: &'a Text,
    documents: &'a [Node],
    name: Option<&str>,
) -> Result<Fields<'a>, Diagnostic> {
    let mut found = Vec::new();
    for node in documents
        .iter()
        .filter(|node| !matches!(node.value, Value::Null))
    {
        gather(
            Field {
                text,
                node,
                name: "profile",
            },
            &mut found,
        )?;
    }
    let document = choose(text, &found, name)?;
    if document.get("defaultAction").is_some() && document.get("kind").is_none() {
        Ok(document)
    } else if document.get("kind").or(document.get("spec")).is_some() {
        // Rules indented one level too little would land here, and be lost.
        document
            .only(&["apiVersion", "kind", "metadata", "spec", "status"])?
            .require("spec")?
            .map()
    } else if document
        .get("ociVersion")
        .or(document.get("linux"))
        .is_some()
    {
        let linux = document.get("linux").map(Field::map).transpose()?;
        let seccomp = linux.and_then(|linux| linux.get("seccomp"));
        seccomp
            .ok_or_else(|| {
                text.error(
                    Span::at(0),
                    "this container configuration has no `linux.seccomp`",
                )
            })?
            .map()
    } else {
        Ok(document)
    }
}
