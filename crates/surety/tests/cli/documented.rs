//! Every policy in the README, the docs and `examples/` lints clean.
//!
//! A block without a language holds a policy, unless it is a synopsis or a diagram. Part of a policy
//! says so with a line `# …`. A block in any other language is linted if Surety can read it.

use std::fs;
use std::path::{Path, PathBuf};

use crate::Folder;

const ELISION: &str = "# …";

/// The languages in which a block is a policy whether or not it can be read.
const POLICY_LANGUAGES: [&str; 6] = ["", "scpl", "kafel", "minijail", "systemd", "ini"];

/// What marks JSON or YAML as a policy, and not a report.
const POLICY_KEYS: [&str; 2] = ["defaultAction", "default_action"];

/// Text that may be a policy.
struct Snippet {
    /// Its page and line.
    place: String,
    file_name: String,
    text: String,
    must_be_policy: bool,
}

impl Snippet {
    fn of_file(place: String, name: &str, text: String) -> Self {
        let is_other = [".c", ".sh", ".frequency", ".claims", ".txt", ".log"]
            .iter()
            .any(|it| name.ends_with(it));
        Snippet {
            place,
            file_name: name.rsplit('/').next().unwrap().into(),
            text,
            must_be_policy: !is_other,
        }
    }

    /// What lint has against it, or `None` if it is no policy.
    fn complaints(&self) -> Option<String> {
        let is_fragment = self.text.lines().any(|line| line.starts_with(ELISION));
        let lacks_default = !self.text.lines().any(|line| line.starts_with("default "));
        let mut folder = Folder::new().with(&self.file_name, &self.text);
        // What it includes is not shown, so it must stand without.
        for name in self.text.lines().filter_map(included_file) {
            fs::create_dir_all(folder.path(name).parent().unwrap()).unwrap();
            folder = folder.with(name, "");
        }
        let lint = format!("surety lint {}", self.file_name);
        let mut finished = folder.sh(&lint);
        if finished.status == 2 && is_fragment && lacks_default {
            let whole = format!("default errno(EPERM)\nallow exit_group\n{}", self.text);
            finished = folder.with(&self.file_name, whole).sh(&lint);
        }
        match finished.status {
            2 if !self.must_be_policy => None,
            0 => Some(finished.stderr),
            _ => Some(finished.stdout + &finished.stderr),
        }
    }
}

fn included_file(line: &str) -> Option<&str> {
    let (keyword, name) = line.split_once(' ')?;
    let includes = ["include", "#include", "@include", "@frequency"].contains(&keyword);
    let name = name.trim_matches('"');
    (includes && !name.starts_with('/') && !name.contains("..")).then_some(name)
}

fn snippets_of_page(page: &str, text: &str) -> Vec<Snippet> {
    let mut snippets = Vec::new();
    let mut lines = text.lines().zip(1..);
    while let Some((line, number)) = lines.next() {
        let Some(language) = line.trim_start().strip_prefix("```") else {
            continue;
        };
        let body = lines.by_ref().map(|it| it.0);
        let body = Vec::from_iter(body.take_while(|it| it.trim() != "```"));
        let place = format!("{page}:{number}");
        if ["console", "sh"].contains(&language) {
            let shown = files_shown(&body);
            snippets.extend(shown.map(|(name, text)| Snippet::of_file(place.clone(), name, text)));
            continue;
        }
        let text = body.join("\n") + "\n";
        let is_prose = text.starts_with("surety ") || text.contains('─');
        snippets.push(Snippet {
            place,
            file_name: "block".into(),
            must_be_policy: (POLICY_LANGUAGES.contains(&language) && !is_prose)
                || POLICY_KEYS.iter().any(|key| text.contains(key)),
            text,
        });
    }
    snippets
}

/// The files that a transcript prints with `cat`, or gives as here-documents.
fn files_shown<'a>(lines: &[&'a str]) -> impl Iterator<Item = (&'a str, String)> {
    lines.iter().enumerate().filter_map(|(place, line)| {
        let (name, end) = match line.split_once("<<") {
            Some((_, marker)) => ("here-document", marker.split_whitespace().next()?),
            None => (line.strip_prefix("$ cat ")?, "$ "),
        };
        let rest = lines[place + 1..].iter();
        let rest = rest.map(|it| it.strip_prefix("> ").unwrap_or(it));
        let content = rest.take_while(|it| !it.starts_with(end.trim_matches(['\'', '"', '-'])));
        Some((name, content.flat_map(|it| [it, "\n"]).collect()))
    })
}

pub fn files_under(folder: &Path) -> Vec<PathBuf> {
    let paths = fs::read_dir(folder).unwrap().map(|it| it.unwrap().path());
    let expand = |path: PathBuf| match path.is_dir() {
        true => files_under(&path),
        false => vec![path],
    };
    paths.flat_map(expand).collect()
}

/// How many of them are policies, and what is wrong with those.
fn lint(snippets: &[Snippet]) -> (usize, Vec<String>) {
    let policies = snippets
        .iter()
        .filter_map(|it| Some((&it.place, it.complaints()?)));
    let policies = Vec::from_iter(policies);
    let faulty = policies.iter().filter(|it| !it.1.is_empty());
    let faults = faulty.map(|(place, complaints)| format!("{place}:\n{complaints}"));
    (policies.len(), faults.collect())
}

#[test]
fn every_policy_lints_clean() {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("../..");
    let name = |path: &Path| path.strip_prefix(&root).unwrap().display().to_string();
    let read = |path: &Path| fs::read_to_string(path).unwrap();
    let mut pages = files_under(&root.join("docs"));
    pages.retain(|path| path.extension().is_some_and(|it| it == "md"));
    pages.push(root.join("README.md"));

    let mut snippets = Vec::new();
    for page in pages {
        snippets.extend(snippets_of_page(&name(&page), &read(&page)));
    }
    for path in files_under(&root.join("examples")) {
        snippets.push(Snippet::of_file(name(&path), &name(&path), read(&path)));
    }
    let (policies, faults) = lint(&snippets);
    assert!(faults.is_empty(), "{}", faults.join("\n"));
    assert!(policies >= 15, "only {policies} policies were found");
}

#[test]
fn a_faulty_policy_is_found_however_it_is_shown() {
    let evaded = "default allow\nerrno(EACCES) socket\n";
    let profile = r#"{"defaultAction": "SCMP_ACT_ALLOW",
        "syscalls": [{"names": ["socket"], "action": "SCMP_ACT_KILL"}]}"#;
    for (language, body) in [
        ("", evaded),
        ("text", evaded),
        ("console", &format!("$ cat p.scpl\n{evaded}\n$ true")),
        ("sh", &format!("cat >p.scpl <<'END'\n{evaded}END")),
        ("json", profile),
        ("json", &profile[1..]),
        ("ini", "[Service]\nSystemCallFilter=~open"),
        ("", "allow read"),
        ("", "# …\nallow raed"),
    ] {
        let page = format!("Text.\n\n```{language}\n{body}\n```\n");
        assert_eq!(lint(&snippets_of_page("", &page)).1.len(), 1, "{page}");
    }
    let fragment = snippets_of_page("", "```\n# …\nallow read\n```\n");
    assert_eq!(lint(&fragment), (1, vec![]));
}
