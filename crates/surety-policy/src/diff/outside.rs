//! What two policies ask of whoever installs them. A compiled filter does not record that.

use std::collections::HashSet;

use surety_core::diff::Direction;
use surety_core::{Action, InstallFlags, Policy};

use super::survey::{Survey, policies};
use crate::wording::comma_separated;
use crate::{Format, Origin, Resolved, printable};

#[derive(Default)]
pub struct Outside {
    /// What can decide whether a denied call runs or reports success, the looser first.
    pub changes: Vec<(Direction, String)>,
    /// What cannot.
    pub notes: Vec<String>,
}

impl Outside {
    pub fn new(survey: &Survey) -> Self {
        let mut outside = Outside::default();
        let Some(policies) = policies(&survey.subjects) else {
            return outside;
        };
        // A format that cannot say something has not taken it back.
        let formats = survey.subjects.each_ref().map(|subject| {
            let source = subject.source.as_ref();
            source.map(|it| Format::of(it, &subject.options))
        });
        let is_one_format = formats[0] == formats[1];
        let mut new_sides = survey.comparisons().flat_map(|it| &it.subjects[1].policy);
        outside.listener(policies, new_sides.any(|it| notifies(&it.policy)));
        outside.flags(policies, is_one_format);
        outside.disabling(policies, is_one_format);
        outside.commands(policies, is_one_format);
        outside.changes.sort_by_key(|it| it.0);
        outside
    }

    /// The listener decides what becomes of a notified call.
    fn listener(&mut self, policies: [&Resolved; 2], notifies: bool) {
        let paths = policies.map(|it| it.listener_path.as_deref());
        let metadata = policies.map(|it| it.listener_metadata.as_deref());
        let has_listener = paths[1].is_some();
        for (what, [old, new]) in [("path", paths), ("metadata", metadata)] {
            if old == new {
                continue;
            }
            let [old, new] = [old, new].map(|it| it.map_or("none".into(), printable));
            let text = format!("the listener's {what} changes from {old} to {new}");
            match notifies && has_listener {
                true => self.changes.push((Direction::Looser, text)),
                false => self.notes.push(text),
            }
        }
    }

    fn flags(&mut self, policies: [&Resolved; 2], is_one_format: bool) {
        let flags = policies.map(|it| it.flags);
        if is_one_format {
            self.toggle(
                flags.map(|it| !it.contains(InstallFlags::TSYNC)),
                "SECCOMP_FILTER_FLAG_TSYNC is gone, so other threads may go unfiltered",
                "SECCOMP_FILTER_FLAG_TSYNC is new",
            );
        }
        let [old, new] = flags.map(|it| match it == InstallFlags::default() {
            true => "none".into(),
            false => comma_separated(it.names()),
        });
        if old != new {
            (self.notes).push(format!("the install flags change from {old} to {new}"));
        }
    }

    fn disabling(&mut self, policies: [&Resolved; 2], is_one_format: bool) {
        let outlines = policies.map(|it| it.declared.outline.as_ref());
        let is_disabled = outlines.map(|it| it.is_some_and(|it| it.is_disabled));
        if is_one_format || is_disabled[1] {
            self.toggle(
                is_disabled,
                "the profile is disabled, so it is not installed",
                "the profile is no longer disabled",
            );
        }
    }

    /// Something that is looser when it holds.
    fn toggle(&mut self, holds: [bool; 2], starts: &str, stops: &str) {
        match holds {
            [false, true] => self.changes.push((Direction::Looser, starts.into())),
            [true, false] => self.changes.push((Direction::Stricter, stops.into())),
            _ => {}
        }
    }

    fn commands(&mut self, policies: [&Resolved; 2], is_one_format: bool) {
        let [old, new] = policies.map(|it| &it.unfiltered_commands);
        let mut list = |direction, commands: &[Origin], others: &[Origin], what| {
            let others = HashSet::<_>::from_iter(others.iter().map(|it| &it.text));
            for Origin { location, text } in commands.iter().filter(|it| !others.contains(&it.text))
            {
                let (file, line) = (&location.file, location.line);
                (self.changes).push((direction, format!("{file}:{line}: {text} {what}")));
            }
        };
        list(Direction::Looser, new, old, "runs without the filter");
        if is_one_format {
            list(
                Direction::Stricter,
                old,
                new,
                "no longer runs without the filter",
            );
        }
    }
}

fn notifies(policy: &Policy) -> bool {
    let rules = policy.sections.iter().flat_map(|it| &it.rules);
    let mut actions = rules
        .map(|it| it.action)
        .chain([policy.default, policy.foreign]);
    actions.any(|it| it == Action::Notify)
}
