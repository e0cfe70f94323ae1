//! One side of a comparison, once it is read.

use std::mem::take;

use libc::pid_t;
use miette::Result;
use surety_core::diff::Side;
use surety_core::{Abi, Call, Filter, Kind};
use surety_policy::{HOST, Options, Resolved, Source, runs};

use crate::input::{Content, Input, ReadOptions};
use crate::process_filters;
use crate::setting::abis_served;
use crate::verdict::Cause;

pub struct Subject {
    /// Its name, safe to print.
    pub name: String,
    pub policy: Option<Box<Resolved>>,
    /// If it is no policy: filters that Linux accepts, the newest first.
    filters: Vec<Filter>,
    /// If it is a policy as the command line asks for it: how to read it again.
    pub text: Option<Box<Text>>,
}

/// A policy's file, and the options for reading it.
pub struct Text {
    pub reading: ReadOptions,
    pub source: Source,
}

impl Subject {
    pub fn of_input(input: Input) -> Result<Self> {
        if let Content::Filter(filter) = &input.content {
            (filter.check(Kind::Seccomp)).map_err(|rejection| input.rejected(rejection))?;
        }
        let (policy, filters) = match input.content {
            Content::Policy(resolved) => (Some(resolved), Vec::new()),
            Content::Filter(filter) => (None, vec![filter]),
        };
        Ok(Subject {
            name: input.name,
            policy,
            filters,
            text: None,
        })
    }

    pub fn of_policy(reading: ReadOptions, source: Source) -> Result<Self> {
        let mut subject = Subject::of_input(reading.read_source(&source)?)?;
        subject.text = Some(Box::new(Text { reading, source }));
        Ok(subject)
    }

    /// The same side under other options. For one machine, it keeps only the ABIs that run there.
    pub fn under(&self, options: &Options) -> Result<Self> {
        let read = |it: &Text| it.reading.resolve_for(&it.source, options);
        let mut policy = self.text.as_deref().map(read).transpose()?.map(Box::new);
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
            text: None,
        })
    }

    pub fn of_process(pid: pid_t) -> Result<Self> {
        let mut filters = process_filters::read(pid)?;
        filters.reverse();
        Ok(Subject {
            name: format!("process {pid}"),
            policy: None,
            filters,
            text: None,
        })
    }

    pub fn side(&self) -> Side<'_> {
        match &self.policy {
            Some(resolved) => Side::Policy(&resolved.policy),
            None => Side::Stack(&self.filters),
        }
    }

    pub fn abis(&self) -> Vec<Abi> {
        abis_served(self.side())
    }

    /// Its ABIs, unless this machine runs one of them. Following a filter's ABIs on this machine
    /// would hide just the change that opens one more.
    pub fn abis_of_another_machine(&self) -> Vec<Abi> {
        let abis = self.abis();
        let runs_here = |abi: &Abi| runs(HOST, *abi);
        if abis.iter().any(runs_here) {
            Vec::new()
        } else {
            abis
        }
    }

    /// The line that decides each call, if it is a policy.
    pub fn causes(&self, calls: &[Call]) -> Vec<Option<Cause<'_>>> {
        let Some(resolved) = &self.policy else {
            return calls.iter().map(|_| None).collect();
        };
        let decisions = (resolved.policy.decide_each(calls)).expect("it has been compared");
        let cause = |decision| Some(Input::explain(resolved, decision).cause);
        decisions.into_iter().map(cause).collect()
    }
}
