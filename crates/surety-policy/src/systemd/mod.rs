//! systemd units, with the meaning that systemd gives them.
//! `docs/formats/systemd.md` spells it out.

mod commands;
mod list;
mod listing;
mod name;
mod reader;
mod restrictions;
mod search;
mod settings;
mod stack;
mod unit;
mod values;
mod words;

use std::collections::BTreeSet;
use std::path::Path;

use surety_core::{Abi, Action};

use crate::builder::Builder;
use crate::include::Includes;
use crate::text::{Span, Text};
use crate::{Declared, Diagnostic, Options, Origin, Resolved, Source, host};
use reader::Reader;
use settings::Settings;
pub(crate) use settings::{ARCHITECTURES, NAMESPACES};
use unit::SECTIONS;

/// The section that counts in a unit with this name, which may be a template's.
fn section_for(name: &str) -> Option<&'static str> {
    unit::section_for(name.strip_suffix(".in").unwrap_or(name))
}

/// Whether it is named as a unit is, or starts with one of a unit's sections.
pub(crate) fn recognises(source: &Source) -> bool {
    let content = source.text();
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
    let mut reader = Reader::new(section_for(&text.name), text);
    match path.map(search::files).transpose()?.flatten() {
        Some(files) => read_files(text, path, files, &mut reader)?,
        None => reader.read(text)?,
    }
    let unfiltered_commands = reader.unfiltered_commands();
    let mut resolved = resolve(text, &mut reader.settings, reader.builder, options)?;
    if let Some(main) = (unfiltered_commands.iter()).find(|it| it.text.starts_with("ExecStart=")) {
        let cause = "with `+`, systemd runs this command without any filter";
        resolved.warnings.push(note(main, cause));
    }
    Ok(Resolved {
        unfiltered_commands,
        ..resolved
    })
}

fn read_files(
    text: &Text,
    path: Option<&Path>,
    files: search::Files,
    reader: &mut Reader,
) -> Result<(), Diagnostic> {
    let mut includes = Includes::new(text, path);
    let mut open = |file: &Path| {
        let opened = (includes.enter(file)).map_err(|failure| failure.at(text, Span::at(0)))?;
        includes.leave();
        Ok::<_, Diagnostic>(opened)
    };
    let is_mask = |file: &Path| (file.canonicalize()).is_ok_and(|to| to == Path::new("/dev/null"));
    reader.section = Some(files.section);
    match &files.replacement {
        Some(file) if is_mask(file) => {
            let cause = format!("{}: {} masks this unit", text.name, file.display());
            return Err(Diagnostic::new(cause));
        }
        Some(file) => reader.read(&open(file)?)?,
        None => reader.read(text)?,
    }
    reader.is_in_drop_in = true;
    for file in files.drop_ins {
        if file.is_file() {
            reader.read(&open(&file)?)?;
        } else if !is_mask(&file) {
            reader.builder.warn(&nothing_at(&file), Span::at(0), || {
                "ignored, as in systemd: this drop-in leads to no file".to_owned()
            });
        }
    }
    for (file, cause) in files.warnings {
        (reader.builder).warn(&nothing_at(&file), Span::at(0), || cause);
    }
    Ok(())
}

/// A place for a warning about a file that is not read.
fn nothing_at(file: &Path) -> Text {
    Text::new(&file.to_string_lossy(), String::new())
}

fn resolve(
    text: &Text,
    settings: &mut Settings,
    mut builder: Builder,
    options: &Options,
) -> Result<Resolved, Diagnostic> {
    let (named, foreign_origin) = settings.architectures.clone().unzip();
    let allows = |abi, native| abi == native || named.as_ref().is_none_or(|set| set.contains(&abi));
    let abis = options.select_abis(&Vec::from_iter(
        Abi::ALL
            .into_iter()
            .filter(|&abi| allows(abi, options.native())),
    ));
    let unfiltered = text.origin(Span::at(0), "the unit has no SystemCallFilter=");
    let (mut default, mut notes) = ((Action::Allow, unfiltered.clone()), Vec::new());
    if let Some(denial) = (settings.filter.as_ref()).and_then(|it| it.denial_of("write")) {
        notes.push(note(denial, "this denies `write`, as systemd's manual says, although current versions of systemd always let it through"));
    }
    for &abi in &abis {
        if !host::can_share_a_filter(abis[0], abi) {
            let cause = format!("{}: {} and {abi} cannot share a filter", text.name, abis[0]);
            return Err(Diagnostic::new(cause).with_help("compile for each machine apart"));
        }
        let native = options.native_for(abi, &abis);
        settings.choose_machine(native);
        default = stack::add_section(settings, abi, native, &unfiltered, &mut builder)
            .map_err(|cause| text.error(Span::at(0), cause))?;
        let denies_writable_code = settings.switches.get("MemoryDenyWriteExecute");
        if let Some((origin, why)) =
            denies_writable_code.zip(restrictions::leaves_writable_code(abi))
        {
            notes.push(note(origin, &format!("on {abi}, {why}")));
        }
        if let Some(origin) = foreign_origin.as_ref().filter(|_| !allows(abi, native)) {
            notes.push(note(
                origin,
                &format!("on {native} this forbids {abi}, which `--arch` asks to cover"),
            ));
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
        declared: declared(options.host.abi, settings),
        ..resolved
    })
}

/// A unit serves any machine, and singles out those whose ABIs it names.
fn declared(host: Abi, settings: &Settings) -> Declared {
    let named = settings.architectures.iter().flat_map(|(abis, _)| abis);
    let named = named.chain(&settings.personalities);
    let natives = BTreeSet::from_iter(named.map(|&abi| host::native_for(host, abi, &Abi::ALL)));
    Declared {
        natives: natives.into_iter().collect(),
        ..Declared::default()
    }
}

/// A warning about a whole assignment.
fn note(origin: &Origin, cause: &str) -> Diagnostic {
    Diagnostic::new(format!("{}: {cause}", origin.location)).into_warning()
}
