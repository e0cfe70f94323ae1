//! Writes a drop-in for a systemd service. systemd gives a call one action, and tests arguments
//! only in the few ways that its `Restrict…` settings offer.

use std::collections::{BTreeMap, BTreeSet};

use surety_core::diff::{Change, Direction};
use surety_core::{Abi, Action, Call, Reason};

use super::compare::compare;
use super::original::{Conversion, Failure};
use super::stricter::{actions_of, describe_losses, looseness};
use super::wrap::wrap_list;
use super::{Inexpressible, Target};
use crate::multiplex::MULTIPLEXERS;
use crate::settings::Machine;
use crate::systemd::{ARCHITECTURES, NAMESPACES};
use crate::tables::{self, ValueNames, not_implemented};
use crate::{Options, Resolved};

const SWITCHES: [&str; 4] = [
    "LockPersonality=yes\n",
    "MemoryDenyWriteExecute=yes\n",
    "RestrictRealtime=yes\n",
    "RestrictSUIDSGID=yes\n",
];

/// Above the number of any address family.
const FAMILIES: u64 = 64;

/// A setting that tests arguments.
struct Restriction {
    text: String,
    /// The calls that it has a say in.
    calls: BTreeSet<&'static str>,
}

impl Conversion<'_> {
    pub(super) fn drop_in(
        &self,
        machines: &[Machine],
        notes: &mut Vec<String>,
    ) -> Result<String, Failure> {
        let actions = tables::call_names().map(|name| (name, actions_of(name, machines)));
        let mut actions = BTreeMap::from_iter(actions.filter(|it| !it.1.is_empty()));
        let varies = |all: &[Action]| all.iter().any(|it| *it != all[0]);
        // systemd derives these from the calls that they reach.
        actions.retain(|name, all| !varies(all) || MULTIPLEXERS.iter().all(|it| it.name != *name));
        let draft = Draft {
            conversion: self,
            machines,
            actions,
        };
        let mut chosen = Vec::new();
        for text in draft.candidates() {
            let restriction = draft.restriction(text)?;
            let is_wanted = |call: &&str| draft.actions.get(call).is_some_and(|it| varies(it));
            if restriction.calls.iter().any(is_wanted) && draft.suits(&restriction)? {
                chosen.push(restriction);
            }
        }
        let text = draft.text(&chosen)?;
        draft.prove(&text, notes)?;
        Ok(text)
    }
}

struct Draft<'a> {
    conversion: &'a Conversion<'a>,
    machines: &'a [Machine],
    /// All that each call can get.
    actions: BTreeMap<&'static str, Vec<Action>>,
}

impl Draft<'_> {
    fn abi(&self) -> Abi {
        self.machines[0].abis[0]
    }

    /// The settings that may test arguments as the policy does.
    fn candidates(&self) -> Vec<String> {
        let (abi, policy) = (self.abi(), &self.machines[0].resolved.policy);
        let runs = |call: &tables::Call, first: u64| {
            let decision = policy.decide(Call::new(abi, call.number, [first, 0, 0, 0, 0, 0]));
            decision.is_ok_and(|it| it.action.runs())
        };
        let mut candidates = Vec::from(SWITCHES.map(String::from));
        if let Some(socket) = tables::call_by_name(abi, "socket")
            && let Some(names) = ValueNames::of(abi, socket, 0, &[None; 6])
        {
            let is_inverted = runs(socket, FAMILIES);
            let listed = (1..FAMILIES).filter(|&it| runs(socket, it) != is_inverted);
            let list = Vec::from_iter(listed.filter_map(|it| names.value(it))).join(" ");
            let value = match (is_inverted, list.is_empty()) {
                (true, true) => None,
                (true, false) => Some(format!("~{list}")),
                (false, true) => Some("none".into()),
                (false, false) => Some(list),
            };
            candidates.extend(value.map(|it| replacing("RestrictAddressFamilies", &it)));
        }
        let is_allowed = |flag: &str| {
            let flag = tables::constant(abi, flag).expect("every ABI has it") as u64;
            tables::call_by_name(abi, "unshare").is_some_and(|it| runs(it, flag))
        };
        let allowed = Vec::from_iter(
            NAMESPACES
                .iter()
                .filter(|it| is_allowed(it.1))
                .map(|it| it.0),
        );
        let value = if allowed.is_empty() {
            "yes".into()
        } else {
            allowed.join(" ")
        };
        if allowed.len() < NAMESPACES.len() {
            candidates.push(replacing("RestrictNamespaces", &value));
        }
        candidates
    }

    fn restriction(&self, text: String) -> Result<Restriction, Failure> {
        let (conversion, machine) = (self.conversion, &self.machines[0]);
        let options = conversion.result_options(machine, &machine.options);
        let alone = conversion.read_back(&format!("[Service]\n{text}"), &options)?;
        let calls = alone.policy.sections.iter().flat_map(|section| {
            let numbers = section
                .rules
                .iter()
                .flat_map(|it| it.calls.clone())
                .flatten();
            numbers.filter_map(|it| Some(tables::call_by_number(section.abi, it)?.name))
        });
        let calls = calls.collect();
        Ok(Restriction { text, calls })
    }

    /// Whether the setting gives its calls no more than the policy does.
    fn suits(&self, restriction: &Restriction) -> Result<bool, Failure> {
        let text = self.text(std::slice::from_ref(restriction))?;
        for machine in self.machines {
            let [old, new] = self.sides(&text, machine, true)?;
            let found = compare(&old.policy, &new.policy);
            let found = found.map_err(|it| self.conversion.error(it.to_string()))?;
            let is_its = |change: &&Change| {
                let abi = change.witness.abi();
                let call = abi.and_then(|it| tables::call_by_number(it, change.witness.number));
                call.is_some_and(|it| restriction.calls.contains(it.name))
            };
            if !found
                .changes
                .iter()
                .filter(is_its)
                .all(|it| self.is_safe(it))
            {
                return Ok(false);
            }
        }
        Ok(true)
    }

    /// The original and a drop-in, perhaps without regard to the bits that the kernel ignores.
    fn sides(
        &self,
        text: &str,
        machine: &Machine,
        kernel_widths: bool,
    ) -> Result<[Resolved; 2], Failure> {
        let original = Options {
            kernel_widths: kernel_widths || machine.options.kernel_widths,
            ..machine.options.clone()
        };
        let as_systemd = Options {
            literal: true,
            kernel_widths,
            ..self.conversion.result_options(machine, &machine.options)
        };
        Ok([
            self.conversion.read(&original)?,
            self.conversion.read_back(text, &as_systemd)?,
        ])
    }

    /// Whether it is only systemd's answer to the calls that an allow-list does not know.
    fn is_for_unknown(&self, change: &Change) -> bool {
        let (abi, default) = (
            change.witness.abi(),
            self.conversion.resolved.policy.default,
        );
        let is_denial = looseness(default) <= looseness(Action::Errno(1));
        is_denial
            && change.old == default
            && change.new == not_implemented(abi.unwrap_or(self.abi()))
    }

    fn is_safe(&self, change: &Change) -> bool {
        self.is_for_unknown(change) || change.direction != Direction::Looser
    }

    fn accepts(&self, change: &Change) -> bool {
        self.is_for_unknown(change) || self.conversion.stricter && self.is_safe(change)
    }

    fn prove(&self, text: &str, notes: &mut Vec<String>) -> Result<(), Failure> {
        let (conversion, mut changes) = (self.conversion, Vec::new());
        for machine in self.machines {
            let [old, new] = self.sides(text, machine, true)?;
            let at_widths = conversion.prove(&old, &new, |it| self.accepts(it))?;
            let [old, new] = self.sides(text, machine, false)?;
            if conversion.prove(&old, &new, |it| self.is_safe(it))?.len() > at_widths.len() {
                notes.push("the result is stricter about arguments that have bits set which the kernel ignores".into());
            }
            changes.extend(at_widths);
        }
        let (unknown, lost): (Vec<_>, Vec<_>) =
            changes.into_iter().partition(|it| self.is_for_unknown(it));
        if !unknown.is_empty() {
            notes.push("systemd answers ENOSYS, not the default, to calls that it does not know or that the native ABI lacks".into());
        }
        notes.extend(describe_losses(self.abi(), &lost));
        notes.dedup();
        Ok(())
    }

    fn text(&self, restrictions: &[Restriction]) -> Result<String, Failure> {
        let (conversion, abi) = (self.conversion, self.abi());
        let default = Target::Systemd.nearest_default(abi, conversion.resolved.policy.default);
        let (mut running, mut logged, mut unlogged, mut denied) = (vec![], vec![], vec![], vec![]);
        for (&name, all) in &self.actions {
            // A restriction narrows what the list lets through.
            let is_restricted = restrictions.iter().any(|it| it.calls.contains(name));
            let running_only = is_restricted && all.iter().any(|it| it.runs());
            let choices = all.iter().copied().filter(|it| !running_only || it.runs());
            let action = choices
                .min_by_key(|&it| looseness(it))
                .expect("it gets some action");
            match Target::Systemd.nearest(abi, action) {
                action if name == "write" && !action.runs() => {
                    let cause = "systemd always lets `write` through, and the policy does not";
                    return Err(
                        conversion.refusal(conversion.resolved, Inexpressible::general(cause))
                    );
                }
                action if action.runs() => {
                    running.push(name.to_owned());
                    if action == Action::Log {
                        &mut logged
                    } else {
                        &mut unlogged
                    }
                    .push(name.to_owned());
                }
                action if action == default => {}
                action => denied.push(format!("{name}:{}", answer(abi, action))),
            }
        }
        let mut text = format!(
            "[Service]\n{}",
            replacing("SystemCallArchitectures", &self.architectures()?)
        );
        text += "SystemCallErrorNumber=\nSystemCallFilter=\nSystemCallLog=\n";
        if !default.runs() {
            if default != Action::KillProcess {
                text += &format!("SystemCallErrorNumber={}\n", answer(abi, default));
            }
            text += "# An allow-list starts with @default, which differs between versions of systemd.\n";
            text += "SystemCallFilter=write\nSystemCallFilter=~@default\n";
            text += &wrap_list("SystemCallFilter=", &running);
        }
        text += &wrap_list("SystemCallFilter=~", &denied);
        text += &match default {
            Action::Log if unlogged.is_empty() => "SystemCallLog=@known\n".into(),
            Action::Log => wrap_list("SystemCallLog=~", &unlogged),
            _ => wrap_list("SystemCallLog=", &logged),
        };
        Ok(text + &String::from_iter(restrictions.iter().map(|it| it.text.as_str())))
    }

    fn architectures(&self) -> Result<String, Failure> {
        let mut names = vec!["native"];
        for machine in self.machines {
            for abi in machine.abis.iter().filter(|&&it| it != machine.native) {
                let name = ARCHITECTURES
                    .iter()
                    .find(|it| it.1 == *abi)
                    .ok_or_else(|| {
                        let obstacle = Inexpressible::new(
                            Reason::Foreign,
                            format!("systemd has no name for {abi}"),
                        );
                        self.conversion.refusal(&machine.resolved, obstacle)
                    })?;
                names.push(name.0);
            }
        }
        Ok(names.join(" "))
    }
}

/// Assignments that discard the unit's own value, which they would otherwise add to.
fn replacing(key: &str, value: &str) -> String {
    format!("{key}=\n{key}={value}\n")
}

/// A denial in systemd's words.
fn answer(abi: Abi, action: Action) -> String {
    match action {
        Action::Errno(number) => {
            tables::errno_name(abi, number).map_or(number.to_string(), String::from)
        }
        _ => "kill".into(),
    }
}
