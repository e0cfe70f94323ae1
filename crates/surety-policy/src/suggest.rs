//! Finds the name that a misspelt one was meant to be.

/// The candidate closest to `name`, if one is close enough to be a likely slip. Case is ignored.
pub fn nearest<'a>(name: &str, candidates: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    const LONGEST_NAME: usize = 64;
    if name.len() > LONGEST_NAME {
        return None;
    }
    let name = name.to_ascii_lowercase();
    let tolerance = name.len().div_ceil(3).min(4);
    candidates
        .into_iter()
        .filter(|candidate| candidate.len().abs_diff(name.len()) <= tolerance)
        .map(|candidate| {
            let lower = candidate.to_ascii_lowercase();
            // Among equals, prefer the one that starts the same way.
            let shared = name
                .bytes()
                .zip(lower.bytes())
                .take_while(|(a, b)| a == b)
                .count();
            (
                strsim::osa_distance(&name, &lower),
                usize::MAX - shared,
                candidate,
            )
        })
        .filter(|&(distance, ..)| distance <= tolerance)
        .min()
        .map(|(.., candidate)| candidate)
}

/// Quotes text from a policy for a message, cut to a readable length.
pub(crate) fn quoted(text: &str) -> String {
    format!("`{}`", shortened(text, 80))
}

pub(crate) fn shortened(text: &str, characters: usize) -> String {
    match text.char_indices().nth(characters) {
        Some((end, _)) => format!("{}…", &text[..end]),
        None => text.to_owned(),
    }
}

/// The cause for an unknown name, with the nearest known one.
pub(crate) fn unknown<'a>(
    kind: &str,
    name: &str,
    known: impl IntoIterator<Item = &'a str>,
) -> String {
    match nearest(name, known) {
        Some(near) => format!("unknown {kind} {}; did you mean `{near}`?", quoted(name)),
        None => format!("unknown {kind} {}", quoted(name)),
    }
}

/// Like [`unknown`], for choices few enough to list when none is near.
pub(crate) fn not_one_of<'a>(
    kind: &str,
    name: &str,
    known: impl IntoIterator<Item = &'a str>,
) -> String {
    let known: Vec<_> = known.into_iter().collect();
    match nearest(name, known.iter().copied()) {
        Some(near) => unknown(kind, name, [near]),
        None => format!(
            "unknown {kind} {}; expected one of {}",
            quoted(name),
            known.join(", ")
        ),
    }
}
