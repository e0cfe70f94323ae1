//! One side of a comparison, once it is read.

use std::mem::take;

use surety_core::diff::Side;
use surety_core::{Abi, Call, Filter};

use crate::host::runs;
use crate::input::abis_served;
use crate::{Cause, Content, Diagnostic, Input, Options, Resolved, Source, Verdict, printable};

/// A policy, a filter, or a process's stack of filters.
pub struct Subject {
    /// Its name, safe to print.
    pub(crate) name: String,
    pub(crate) policy: Option<Box<Resolved>>,
    /// If it is no policy: filters that Linux accepts, the newest first.
    pub(crate) filters: Vec<Filter>,
    pub(crate) options: Options,
    /// If it is a policy as the caller asks for it: what to read again for other settings.
    pub(crate) source: Option<Source>,
}

impl Subject {
    /// Reads a policy or a compiled filter.
    pub fn read(source: Source, options: Options) -> Result<Self, Diagnostic> {
        Subject::new(Input::read(&source, &options)?, source, options)
    }

    /// Takes an input that was read from `source` with `options`.
    pub fn new(input: Input, source: Source, options: Options) -> Result<Self, Diagnostic> {
        Ok(match input.content {
            Content::Filter(_) => {
                Subject::of_stack(&input.name, vec![input.seccomp_filter()?], options)
            }
            Content::Policy(resolved) => Subject {
                name: input.name,
                policy: Some(resolved),
                filters: Vec::new(),
                options,
                source: Some(source),
            },
        })
    }

    /// Takes filters that are installed one over the other, the oldest first.
    pub fn of_stack(name: &str, mut filters: Vec<Filter>, options: Options) -> Self {
        filters.reverse();
        Subject {
            name: printable(name),
            policy: None,
            filters,
            options,
            source: None,
        }
    }

    /// The same side under other options. For one machine, it keeps only the ABIs that run there.
    pub(super) fn under(&self, options: &Options) -> Result<Self, Diagnostic> {
        let read = |source| crate::read(source, options);
        let mut policy = self.source.as_ref().map(read).transpose()?.map(Box::new);
        if let (Some(resolved), Some(machine), []) =
            (&mut policy, options.machine, &options.abis[..])
        {
            let sections = take(&mut resolved.policy.sections).into_iter();
            (resolved.policy.sections, resolved.origins) = (sections
                .zip(take(&mut resolved.origins)))
            .filter(|(section, _)| runs(machine, section.abi))
            .unzip();
        }
        Ok(Subject {
            name: self.name.clone(),
            policy,
            filters: self.filters.clone(),
            options: options.clone(),
            source: None,
        })
    }

    pub(super) fn side(&self) -> Side<'_> {
        match &self.policy {
            Some(resolved) => Side::Policy(&resolved.policy),
            None => Side::Stack(&self.filters),
        }
    }

    pub(super) fn abis(&self) -> Vec<Abi> {
        (self.policy.as_ref()).map_or_else(|| abis_served(self.side()), |it| it.abis())
    }

    /// Its ABIs, unless the host runs one of them: those to read a policy for, to compare it with
    /// this filter. Following a filter's ABIs on the host would hide the change that opens one more.
    pub fn abis_of_another_machine(&self) -> Vec<Abi> {
        let abis = self.abis();
        let runs_here = |abi: &Abi| runs(self.options.host.abi, *abi);
        if abis.iter().any(runs_here) {
            Vec::new()
        } else {
            abis
        }
    }

    /// The line that decides each call, if it is a policy.
    pub(super) fn causes(&self, calls: &[Call]) -> Vec<Option<Cause<'_>>> {
        let Some(resolved) = &self.policy else {
            return calls.iter().map(|_| None).collect();
        };
        let decisions = (resolved.policy.decide_each(calls)).expect("it has been compared");
        let cause = |decision| Some(Verdict::of_decision(resolved, decision).cause);
        decisions.into_iter().map(cause).collect()
    }
}
