//! Converts a policy: writes it, proves the result, and says what the result does not keep.

use surety_core::{Action, Reason};

use super::calls::has_boundary;
use super::original::{Conversion, Failure, Refusal};
use super::scpl::{self, Preamble};
use super::target::Edits;
use super::{Inexpressible, Target, kubernetes};
use crate::normal::Test;
use crate::scpl::FLAGS;
use crate::settings::Machine;
use crate::{Frequencies, Options, format_action, host, printable};

/// A result that the core has compared with the original.
#[derive(Clone, Debug)]
pub struct Converted {
    /// The file.
    pub text: String,
    /// What was settled, lost or changed. Formats that have comments have them there too.
    pub notes: Vec<String>,
}

/// Notes as comments.
pub(crate) fn commented(notes: &[String]) -> String {
    notes.iter().map(|it| format!("# Note: {it}.\n")).collect()
}

impl Conversion<'_> {
    /// Writes the policy, and proves the result.
    pub fn run(&self) -> Result<Converted, Failure> {
        let foreign = self.new_foreign()?;
        let conversion = Conversion { foreign, ..*self };
        let mut notes = self.settled();
        let mut text = match self.stricter && self.target != Target::Systemd {
            true => conversion.tightened(&mut notes)?,
            false => conversion.write(&mut notes)?,
        };
        notes.extend(self.lost());
        if conversion.foreign() != self.resolved.policy.foreign {
            let [old, new] = [self.resolved.policy.foreign, conversion.foreign()]
                .map(|it| format_action(self.abi(), it));
            notes.push(format!(
                "calls from ABIs outside the policy now get {new}, not {old}"
            ));
        }
        notes.iter_mut().for_each(|it| *it = printable(it));
        if self.target != Target::Oci {
            text.insert_str(0, &commented(&notes));
        }
        Ok(Converted { text, notes })
    }

    /// Only SCPL has a choice for calls from outside the policy. An author who made none gets the
    /// format's.
    fn new_foreign(&self) -> Result<Option<Action>, Failure> {
        let is_stated = self.foreign.is_some() || self.resolved.foreign_origin.is_some();
        match self.foreign() {
            _ if self.target == Target::Scpl => Ok(self.foreign),
            Action::KillThread => Ok(self.foreign),
            action if !is_stated || self.stricter && action != Action::KillProcess => {
                Ok(Some(Action::KillThread))
            }
            action => {
                let cause = format!(
                    "a call from an ABI outside the policy gets {}, and there always kill_thread",
                    format_action(self.abi(), action)
                );
                let help = "pass `--foreign kill_thread` to accept that one change";
                let obstacle = Inexpressible::new(Reason::Foreign, cause).with_help(help);
                Err(self.refusal(self.resolved, obstacle))
            }
        }
    }

    fn write(&self, notes: &mut Vec<String>) -> Result<String, Failure> {
        let machines = self.machines()?;
        match self.target {
            Target::Scpl => self.scpl(&machines, notes),
            Target::Oci | Target::Kubernetes => self.profile(&machines, notes),
            Target::Systemd => self.drop_in(&machines, notes),
        }
    }

    /// Gives up on one call after another, until the format can hold the rest.
    fn tightened(&self, notes: &mut Vec<String>) -> Result<String, Failure> {
        let mut edits = Edits::new();
        loop {
            let editing = Conversion {
                edits: Some(&edits),
                ..*self
            };
            let resolved = &editing.read(self.options)?;
            let (tightened, mut own_notes) = (
                Conversion {
                    resolved,
                    ..editing
                },
                Vec::new(),
            );
            match tightened.write(&mut own_notes) {
                Err(Failure::Refused(Refusal {
                    call: Some(call), ..
                })) if !edits.contains_key(&call) => {
                    let action = tightened.edit_for(&call, &tightened.machines()?);
                    edits.insert(call, action);
                }
                written => {
                    let text = written?;
                    notes.extend(self.losses(&tightened)?.into_iter().chain(own_notes));
                    return Ok(text);
                }
            }
        }
    }

    fn scpl(&self, machines: &[Machine], notes: &mut Vec<String>) -> Result<String, Failure> {
        // SCPL has one set of rules for an ABI, whichever machine runs it.
        let (kept, rest): (Vec<_>, Vec<_>) = machines.iter().partition(|machine| {
            let mut others = machines.iter().filter(|it| it.native != machine.native);
            !others.any(|other| host::runs(other.native, machine.native))
        });
        // Reading SCPL adds the safeguards again, so the rules are written without them.
        let mut all = self.read_as_written(&kept[0].options)?;
        for machine in &kept[1..] {
            let other = self.read_as_written(&machine.options)?;
            all.policy.sections.extend(other.policy.sections);
            all.origins.extend(other.origins);
        }
        let machine_of = |abi| {
            let machine = kept.iter().find(|it| it.abis.contains(&abi));
            &machine.unwrap_or(&kept[0]).resolved.policy
        };
        let write = |test| {
            let text = scpl::write_by(&all.policy, &machine_of, test, &Preamble::of(self.resolved))
                .map_err(|it| self.refusal(&all, it))?;
            kept.iter().try_for_each(|it| self.prove_scpl(&text, it))?;
            Ok(text)
        };
        let text = match write(Test::new) {
            Err(Failure::Refused(_)) => write(Test::keeping_constants)?,
            other => other?,
        };
        let differing = rest.iter().filter(|it| self.prove_scpl(&text, it).is_err());
        if let Some(names) = listed(differing.map(|it| it.native.name())) {
            notes.push(format!(
                "the original has other rules for a machine whose native ABI is {names}; convert those with --machine"
            ));
        }
        Ok(text)
    }

    fn profile(&self, machines: &[Machine], notes: &mut Vec<String>) -> Result<String, Failure> {
        let draft = self.draft(machines)?;
        let is_too_wide = draft.tells_machines_apart || !machines.iter().all(kubernetes::knows);
        if self.target == Target::Kubernetes && is_too_wide && machines.len() > 1 {
            let native = machines[0].native;
            notes.push(format!("a SeccompProfile has one set of rules, so the result is only for {native} (--machine)"));
            let options = &Options {
                machine: Some(native),
                ..machines[0].options.clone()
            };
            let resolved = &self.read(options)?;
            return Conversion {
                options,
                resolved,
                ..*self
            }
            .write(notes);
        }
        let mut tests_in_vain = false;
        for machine in &draft.machines {
            tests_in_vain |= self.prove_profile(&draft, machine)?;
        }
        if tests_in_vain {
            notes.push("some ABIs' `mmap` or `select` has its arguments in memory, so under a runtime the result's conditions do not restrict them, and neither do the original's".into());
        }
        let is_proved =
            |machine: &Machine| draft.machines.iter().any(|it| it.native == machine.native);
        let unproved = machines.iter().filter(|it| !is_proved(it));
        let unproved = unproved.map(|it| it.native.name());
        if let Some(names) = listed(unproved) {
            notes.push(format!(
                "the entries for {names} are carried over without a proof"
            ));
        }
        if let Some(names) = listed(draft.stricter.iter().copied()) {
            notes.push(format!(
                "the result is stricter about {names} when an argument has bits set that the kernel ignores; it is proved no looser, and equivalent with --kernel-widths"
            ));
        }
        if !self.is_profile()
            && !draft.answers_newer
            && has_boundary(self.abi(), self.resolved.policy.default)
        {
            notes.push(format!(
                "runc answers ENOSYS, not {}, to calls above the highest that the result names",
                format_action(self.abi(), self.resolved.policy.default)
            ));
        }
        if draft.starts_naming_machines {
            notes.push("the rules differ between machines, so the result needs a tool that reads `includes`, such as Docker or Podman; for others, convert each machine apart with --machine".into());
        }
        Ok(draft.text)
    }

    /// What the original asks about, and the result does not.
    fn settled(&self) -> Vec<String> {
        let (declared, open, mut notes) = (&self.resolved.declared, self.kept_open(), Vec::new());
        if !open.capabilities && !declared.capabilities.is_empty() {
            let held = listed(self.options.host.capabilities.iter().map(|it| it.name()));
            let held = held.as_deref().unwrap_or("no capabilities");
            notes.push(format!("the result is for a process with {held} (--cap)"));
        }
        if !open.kernel && !declared.kernels.is_empty() {
            let kernel = self.options.host.kernel;
            notes.push(format!("the result is for Linux {kernel} (--kernel)"));
        }
        notes
    }

    /// What the policy holds besides its verdicts, and the result does not.
    fn lost(&self) -> Option<String> {
        let (resolved, keeps_none) = (self.resolved, self.target == Target::Systemd);
        let kept = Vec::from_iter(FLAGS.iter().flat_map(|it| it.1.names()));
        let flags = resolved.flags.names();
        let mut lost = Vec::from_iter(flags.filter(|it| keeps_none || !kept.contains(it)));
        for (is_lost, what) in [
            (
                keeps_none && resolved.listener_path.is_some(),
                "the listener",
            ),
            (
                resolved.frequencies != Frequencies::default(),
                "the calls' frequencies",
            ),
        ] {
            lost.extend(is_lost.then_some(what));
        }
        listed(lost.into_iter()).map(|names| format!("the result leaves out {names}"))
    }
}

fn listed<'a>(names: impl Iterator<Item = &'a str>) -> Option<String> {
    Some(Vec::from_iter(names).join(", ")).filter(|it| !it.is_empty())
}
