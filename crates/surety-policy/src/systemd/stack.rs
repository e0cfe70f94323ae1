//! The filters that systemd installs for a unit. The core merges them into one policy.

use std::collections::BTreeMap;

use surety_core::elaborate::Rules;
use surety_core::{Abi, Action, Rule};

use super::list::{self, List};
use super::restrictions::restrictions;
use super::settings::Settings;
use crate::builder::Builder;
use crate::elaborate::Newer;
use crate::{Origin, tables};

/// What one of the filters that test no arguments answers.
struct Answers {
    named: BTreeMap<&'static str, (Action, Origin)>,
    default: (Action, Origin),
}

impl Answers {
    /// One rule for each line and action.
    fn rules(&self, abi: Abi, builder: &mut Builder) -> Result<Rules, String> {
        let mut groups = BTreeMap::<_, (Vec<_>, _)>::new();
        for (&call, (action, origin @ Origin { location, text })) in &self.named {
            let place = (
                &location.file,
                location.line,
                text,
                crate::format_action(abi, *action),
            );
            let group = groups
                .entry(place)
                .or_insert((Vec::new(), (*action, origin)));
            group.0.push(call);
        }
        let entries = groups
            .into_values()
            .map(|(calls, answer)| builder.entry(abi, &calls, Vec::new(), answer));
        Ok(Rules::Profile(entries.collect::<Result<_, _>>()?))
    }
}

/// The calls to which an allow-list gives its denial rather than `ENOSYS`. systemd looks `@known` up
/// on the native ABI, and passes over the obsolete calls that Linux does not implement.
fn known_calls(native: Abi) -> Vec<&'static str> {
    let obsolete = list::group("@obsolete");
    let mut known = list::group("@known");
    known.retain(|name| {
        tables::call_by_name(native, name)
            .is_some_and(|call| !(call.parameters.is_empty() && obsolete.contains(name)))
    });
    known
}

fn filter_answers(list: &List, denial: Action, native: Abi) -> Answers {
    let explained = |text| list::explained(&list.origin, text);
    let (known, default) = if list.inverted {
        let origin = explained("SystemCallFilter=~ allows the calls that it does not name");
        (Vec::new(), (Action::Allow, origin))
    } else {
        let origin = explained("SystemCallFilter= answers ENOSYS to unknown calls");
        (
            known_calls(native),
            (tables::not_implemented(native), origin),
        )
    };
    let unlisted = (
        denial,
        explained("SystemCallFilter= does not list the call"),
    );
    let mut named: BTreeMap<_, _> = known.iter().map(|&call| (call, unlisted.clone())).collect();
    for (&call, mention) in &list.mentions {
        let action = match (mention.inverted, &mention.action) {
            (false, _) if list.inverted => continue,
            (false, _) => Action::Allow,
            (true, Some(action)) => action.on(native),
            (true, None) if list.inverted || known.contains(&call) => denial,
            (true, None) => continue,
        };
        named.insert(call, (action, Origin::clone(&mention.origin)));
    }
    Answers { named, default }
}

fn log_answers(list: &List) -> Answers {
    let action = |inverted| if inverted { Action::Allow } else { Action::Log };
    Answers {
        named: (list.mentions.iter())
            .filter(|(_, mention)| mention.inverted == list.inverted)
            .map(|(&call, mention)| {
                (
                    call,
                    (action(list.inverted), Origin::clone(&mention.origin)),
                )
            })
            .collect(),
        default: (action(!list.inverted), Origin::clone(&list.origin)),
    }
}

/// Adds the filters for `abi`, and gives the default of the newest, which is `SystemCallFilter`'s.
/// `unfiltered` explains one that nothing sets.
pub(super) fn add_section(
    settings: &Settings,
    abi: Abi,
    native: Abi,
    unfiltered: &Origin,
    builder: &mut Builder,
) -> Result<(Action, Origin), String> {
    let filter = match &settings.filter {
        Some(list) => {
            let denial = settings.denial.as_ref().map(|it| it.on(native));
            filter_answers(list, denial.unwrap_or(Action::KillProcess), native)
        }
        None => Answers {
            named: BTreeMap::new(),
            default: (Action::Allow, unfiltered.clone()),
        },
    };
    let mentions = settings.filter.iter().flat_map(|list| &list.mentions);
    for (call, mention) in mentions.filter(|it| it.1.inverted) {
        let named = filter.named.get(call);
        let action = named.map_or(Action::KillProcess, |it| it.0);
        builder.mention(abi, call, action, &mention.origin);
    }
    let rules = filter.rules(abi, builder)?;
    builder.start(abi, rules);
    builder.newer = Newer::Never;

    for restriction in restrictions(settings, abi, native) {
        let calls = (restriction.calls.iter()).filter_map(|call| tables::call_by_name(abi, call));
        let rule = Rule {
            calls: calls.map(|call| call.number..=call.number).collect(),
            condition: restriction.condition,
            action: restriction.action,
        };
        let clause = builder.clause(rule, restriction.origin)?;
        builder.push_older(Rules::Ordered(vec![clause]), Action::Allow, unfiltered);
    }
    if let Some(log) = settings.log.as_ref().map(log_answers) {
        let rules = log.rules(abi, builder)?;
        builder.push_older(rules, log.default.0, &log.default.1);
    }
    Ok(filter.default)
}
