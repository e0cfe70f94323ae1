//! Breaks long lines.

const COLUMNS: usize = 100;

/// Breaks a line after commas and before connectives, or failing that before `|`, and indents the
/// rest.
pub(super) fn wrap(line: &str, indent: &str) -> String {
    let words: Vec<_> = line.split(' ').collect();
    let stay_together = |left: &&str, right: &&str| {
        !left.ends_with(',') && !["on", "if", "and", "or"].contains(right)
    };
    let mut phrases = words.chunk_by(stay_together).flat_map(|phrase| {
        let fits = indent.len() + phrase.join(" ").len() <= COLUMNS;
        phrase
            .chunk_by(move |_, right| fits || *right != "|")
            .map(|words| words.join(" "))
    });
    let (mut text, mut line_start) = (phrases.next().unwrap_or_default(), 0);
    for phrase in phrases {
        if text.len() - line_start + 1 + phrase.len() > COLUMNS {
            line_start = text.len() + 1;
            text += &format!("\n{indent}{phrase}");
        } else {
            text += &format!(" {phrase}");
        }
    }
    text
}

/// As many lines as the words need, each of which starts with `prefix`.
pub(super) fn wrap_list(prefix: &str, words: &[String]) -> String {
    let layout = textwrap::Options::new(COLUMNS)
        .initial_indent(prefix)
        .subsequent_indent(prefix);
    match words {
        [] => String::new(),
        _ => textwrap::fill(&words.join(" "), layout) + "\n",
    }
}
