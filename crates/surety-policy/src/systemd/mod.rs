//! systemd units, with the meaning that systemd gives them. `docs/systemd.md` spells it out.

mod list;
mod restrictions;
mod settings;
mod stack;
mod unit;

use std::path::Path;

use surety_core::{Abi, Action};

use crate::builder::Builder;
use crate::include::Includes;
use crate::source::{Span, Text};
use crate::suggest;
use crate::{Diagnostic, HOST, Options, Origin, Resolved, Source, format, host};
use settings::{Settings, ignore};
use unit::{Piece, SECTIONS};

/// The section that counts in a unit with this name, which may be a template's.
fn section_for(name: &str) -> Option<&'static str> {
    let kind = format::extension(name.strip_suffix(".in").unwrap_or(name));
    (SECTIONS.into_iter()).find(|section| section.eq_ignore_ascii_case(&kind))
}

/// Whether it is named as a unit is, or starts with one of a unit's sections.
pub(crate) fn recognises(source: &Source) -> bool {
    let content = String::from_utf8_lossy(source.content());
    let first = (content.split(['\n', '\r']).map(str::trim))
        .find(|line| !line.is_empty() && !line.starts_with(['#', ';']));
    let section = first.and_then(|line| line.strip_prefix('[')?.strip_suffix(']'));
    section_for(&source.name).is_some()
        || section
            .is_some_and(|name| SECTIONS.contains(&name) || ["Unit", "Install"].contains(&name))
}

pub(crate) fn read(
    text: &Text,
    path: Option<&Path>,
    options: &Options,
) -> Result<Resolved, Diagnostic> {
    options.refuse_name(text, "a unit")?;
    let mut reader = Reader {
        section: section_for(&text.name),
        settings: Settings::default(),
        builder: Builder::default(),
        open_conditionals: 0,
    };
    reader.read(text)?;
    if let Some(path) = path.filter(|_| reader.section.is_some()) {
        let mut includes = Includes::new(text, Some(path));
        for file in unit::drop_ins(path)? {
            let drop_in = includes.enter(&file);
            reader.read(&drop_in.map_err(|failure| failure.at(text, Span::at(0)))?)?;
            includes.leave();
        }
    }
    resolve(text, &reader.settings, reader.builder, options)
}

struct Reader {
    /// The section that counts, if the file's name tells.
    section: Option<&'static str>,
    settings: Settings,
    builder: Builder,
    /// A template's `{% if %}`s that have not ended.
    open_conditionals: usize,
}

/// Whether a build would put something else here, for `@NAME@`, `{{NAME}}` or `{% … %}`.
fn has_placeholder(text: &str) -> bool {
    let is_name = |name: &str| {
        !name.is_empty() && (name.bytes()).all(|byte| byte.is_ascii_alphanumeric() || byte == b'_')
    };
    let between_ats = text.rsplit_once('@').map_or("", |(before, _)| before);
    text.contains("{{") || text.contains("{%") || between_ats.split('@').skip(1).any(is_name)
}

impl Reader {
    fn read(&mut self, file: &Text) -> Result<(), Diagnostic> {
        unit::visit_lines(file, |section, line| self.line(section, line))
    }

    fn line(&mut self, section: Option<&str>, line: Piece) -> Result<(), Diagnostic> {
        let counts = section.is_some_and(|section| match self.section {
            Some(own) => section == own,
            None => SECTIONS.contains(&section),
        });
        let assignment = line.split_once('=');
        let key = assignment.map_or(line, |(key, _)| key.trim());
        let unfilled =
            || line.error("this setting depends on the template's values; fill them in first");
        if has_placeholder(key.text) {
            for tag in line.text.split("{%").skip(1) {
                let tag = tag.trim_start_matches(['-', '+', ' ']);
                self.open_conditionals = (self.open_conditionals
                    + usize::from(tag.starts_with("if")))
                .saturating_sub(tag.starts_with("endif").into());
            }
            if settings::keys().any(|known| line.text.contains(known)) {
                return Err(unfilled());
            } else if counts && assignment.is_none() && !line.text.starts_with("{%") {
                self.builder.warn(line.file, line.span(), || {
                    "whatever settings the template puts here are left out".to_owned()
                });
            }
            return Ok(());
        }
        let known = settings::keys().find(|&known| known == key.text);
        match (known, assignment) {
            (Some(known), Some((_, value))) if counts => {
                if self.open_conditionals > 0 || has_placeholder(value.text) {
                    return Err(unfilled());
                }
                return (self.settings).assign(known, value.trim(), line, &mut self.builder);
            }
            (Some(known), Some(_)) => ignore(&mut self.builder, key, || {
                format!(
                    "`{known}` counts only under `[{}]`",
                    self.section.unwrap_or(SECTIONS[0])
                )
            }),
            (_, None) if counts => ignore(&mut self.builder, line, || {
                "this line has no `=`, and the one above does not end with `\\`".to_owned()
            }),
            (None, Some(_)) if counts => self.check_spelling(key),
            _ => {}
        }
        Ok(())
    }

    fn check_spelling(&mut self, key: Piece) {
        // Real settings such as `ProtectHome` lie within the usual tolerance, so this is narrower.
        let lower = key.text.to_ascii_lowercase();
        let is_slip = |known: &&str| {
            known.len().abs_diff(lower.len()) <= 2
                && strsim::osa_distance(&lower, &known.to_ascii_lowercase()) <= 2
        };
        if let Some(meant) = settings::keys().find(is_slip) {
            ignore(&mut self.builder, key, || {
                suggest::unknown("setting", key.text, [meant])
            });
        }
    }
}

fn resolve(
    text: &Text,
    settings: &Settings,
    mut builder: Builder,
    options: &Options,
) -> Result<Resolved, Diagnostic> {
    let (named, foreign_origin) = settings.architectures.clone().unzip();
    let allows = |abi, native| abi == native || named.as_ref().is_none_or(|set| set.contains(&abi));
    let abis = options.select_abis(&Vec::from_iter(
        Abi::ALL.into_iter().filter(|&abi| allows(abi, HOST)),
    ));
    let unfiltered = text.origin(Span::at(0), "the unit has no SystemCallFilter=");
    let (mut default, mut notes) = ((Action::Allow, unfiltered.clone()), Vec::new());
    for &abi in &abis {
        let native = host::host_of(abi, &abis);
        default = stack::add_section(settings, abi, native, &unfiltered, &mut builder)
            .map_err(|cause| text.error(Span::at(0), cause))?;
        if let Some(origin) = foreign_origin.as_ref().filter(|_| !allows(abi, native)) {
            notes.push(note(
                origin,
                &format!("on {native} this forbids {abi}, which `--arch` asks to cover"),
            ));
        }
    }
    if let Some(filter) = &settings.filter {
        let write = filter.mentions.get("write");
        if write.map_or(!filter.inverted, |mention| mention.inverted) {
            let origin = write.map_or(&filter.origin, |mention| &mention.origin);
            notes.push(note(origin, "this denies `write`, as systemd's manual says, although current versions of systemd always let it through"));
        }
    }
    let mut resolved = builder.finish(options, default.0, default.1, Action::KillThread)?;
    let has_rules = (resolved.policy.sections.iter()).any(|section| !section.rules.is_empty());
    if !has_rules && resolved.policy.default == Action::Allow && foreign_origin.is_none() {
        let nothing = Diagnostic::new(format!("{}: this unit filters no system call", text.name));
        if !settings.speaks_of_calls {
            return Err(resolved.warnings.first().map_or(nothing.clone(), |first| {
                nothing.with_help(first.to_string())
            }));
        }
        notes.push(nothing.into_warning());
    }
    resolved.warnings.extend(notes);
    Ok(Resolved {
        foreign_origin,
        ..resolved
    })
}

/// A warning about a whole assignment.
fn note(origin: &Origin, cause: &str) -> Diagnostic {
    Diagnostic::new(format!("{}: {cause}", origin.location)).into_warning()
}
