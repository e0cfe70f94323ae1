//! The policy that is being converted, on each of its machines and in each of its settings.

use surety_core::{Abi, Action, Reason};

use super::inexpressible::{Culprit, Inexpressible};
use super::target::{Edits, Target};
use crate::options::Open;
use crate::settings::{Dependence, MOST_SETTINGS, Machine, Reading};
use crate::{Diagnostic, Host, Options, Resolved, Source};

/// A policy to convert. `docs/guide/convert.md` says what is kept.
#[derive(Clone, Copy)]
pub struct Conversion<'a> {
    /// A new action for calls from ABIs outside the policy.
    pub foreign: Option<Action>,
    /// Whether to deny what the format cannot say, rather than refuse.
    pub stricter: bool,
    /// What to call the result, where the format asks.
    pub name: &'a str,
    pub(super) source: &'a Source,
    pub(super) options: &'a Options,
    pub(super) resolved: &'a Resolved,
    pub(super) target: Target,
    /// How the original is made stricter whenever it is read.
    pub(super) edits: Option<&'a Edits>,
}

/// Why a conversion gives nothing.
#[derive(Debug)]
pub enum Failure {
    /// The format cannot say the same.
    Refused(Refusal),
    /// No answer was reached.
    Trouble(Diagnostic),
}

/// What a format cannot say.
#[derive(Debug)]
pub struct Refusal {
    /// The words for it.
    pub error: Diagnostic,
    pub(super) call: Option<Culprit>,
}

impl Failure {
    pub(crate) fn refused(error: Diagnostic) -> Self {
        Failure::Refused(Refusal { error, call: None })
    }
}

impl From<Diagnostic> for Failure {
    fn from(error: Diagnostic) -> Self {
        Failure::Trouble(error)
    }
}

impl<'a> Conversion<'a> {
    /// Takes a policy that was read from `source` with `options`. What those leave open, the result
    /// does too.
    pub fn new(
        source: &'a Source,
        options: &'a Options,
        resolved: &'a Resolved,
        target: Target,
    ) -> Self {
        Conversion {
            foreign: None,
            stricter: false,
            name: "",
            source,
            options,
            resolved,
            target,
            edits: None,
        }
    }

    pub(super) fn is_profile(&self) -> bool {
        self.resolved.declared.outline.is_some()
    }

    /// What the result keeps open. Only OCI can ask about capabilities or the kernel.
    pub(super) fn kept_open(&self) -> Open {
        let can_ask = self.target == Target::Oci;
        Open {
            machine: false,
            capabilities: can_ask && self.options.open().capabilities,
            kernel: can_ask && self.options.open().kernel,
        }
    }

    /// The original under some options, with the change that was asked for.
    pub(super) fn read(&self, options: &Options) -> Result<Resolved, Failure> {
        let mut resolved = crate::read(self.source, options)
            .map_err(|error| Diagnostic::new(error.to_string()))?;
        resolved.policy.foreign = self.foreign.unwrap_or(resolved.policy.foreign);
        if let Some(edits) = self.edits {
            self.target.tighten(&mut resolved, edits);
        }
        Ok(resolved)
    }

    /// The ABI whose names for errors the policy's own messages use.
    pub(super) fn abi(&self) -> Abi {
        self.resolved.policy.sections[0].abi
    }

    pub(super) fn foreign(&self) -> Action {
        self.foreign.unwrap_or(self.resolved.policy.foreign)
    }

    /// The original without what reading a result adds again.
    pub(super) fn read_as_written(&self, options: &Options) -> Result<Resolved, Failure> {
        self.read(&Options {
            literal: true,
            enosys_newer: options.enosys_newer || self.is_profile() && !options.literal,
            ..options.clone()
        })
    }

    /// The machines that the options choose, or else all that the original declares.
    pub(super) fn machines(&self) -> Result<Vec<Machine>, Failure> {
        let (resolved, options) = (self.resolved, self.options);
        Reading { resolved, options }.machines(|it| self.read(it))
    }

    /// Options under which every call of a machine meets all that the original can do to it, and
    /// all that a `result` can.
    pub(super) fn settings(
        &self,
        machine: &Machine,
        result: Option<Reading>,
    ) -> Result<Vec<Options>, Failure> {
        let open = self.kept_open();
        let mut readings = vec![machine.reading()];
        readings.extend(result);
        let usual = Host::new(machine.native, self.options.host.kernel);
        let cover = Dependence::of_readings(&usual, &readings, open).cover();
        if !cover.is_complete {
            return Err(self.too_many_settings());
        }
        let settings = cover.settings.iter();
        Ok(settings.map(|it| open.fill(&machine.options, it)).collect())
    }

    pub(super) fn too_many_settings(&self) -> Failure {
        let cause = format!("it tells more than {MOST_SETTINGS} settings apart");
        let help = "choose one with --cap and --kernel";
        Failure::Trouble(self.error(cause).with_help(help))
    }

    pub(super) fn error(&self, cause: impl AsRef<str>) -> Diagnostic {
        Diagnostic::new(format!("{}: {}", self.source.name, cause.as_ref()))
    }

    /// The options that read a result for the same setting as `options` read the original.
    pub(super) fn result_options(&self, machine: &Machine, options: &Options) -> Options {
        Options {
            machine: Some(machine.native),
            literal: options.literal,
            format: Some(self.target.format()),
            ..Options::for_host(options.host.clone())
        }
    }

    /// Words a refusal, with the statement of `resolved` that is to blame.
    pub(super) fn refusal(&self, resolved: &Resolved, obstacle: Inexpressible) -> Failure {
        let is_stated = |it: &Reason| *it != Reason::Foreign || resolved.foreign_origin.is_some();
        let subject = match obstacle
            .culprit
            .filter(is_stated)
            .map(|it| resolved.origin(it))
        {
            Some(origin) => format!(
                "{}:{}: cannot convert `{}`",
                origin.location.file, origin.location.line, origin.text
            ),
            None => format!("{}: cannot convert", self.source.name),
        };
        let format = self.target.name();
        let error = Diagnostic::new(format!("{subject} to {format}: {}", obstacle.cause));
        let can_tighten = obstacle.call.is_some() && !self.stricter;
        let stricter = can_tighten.then(|| "--stricter denies what the format cannot say".into());
        let advice = Vec::from_iter(obstacle.help.into_iter().chain(stricter));
        Failure::Refused(Refusal {
            error: match advice[..] {
                [] => error,
                _ => error.with_help_lines(advice),
            },
            call: obstacle.call,
        })
    }
}
