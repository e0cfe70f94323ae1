//! One side of a comparison, once it is read.

use std::fmt::Display;

use libc::pid_t;
use miette::Result;
use surety_core::diff::{self, Side};
use surety_core::{Abi, Call, Filter, Kind};
use surety_policy::{Resolved, tables};

use crate::input::{Content, Input};
use crate::process_filters;
use crate::verdict::Cause;

pub struct Subject {
    /// Its name, safe to print.
    pub name: String,
    pub policy: Option<Box<Resolved>>,
    /// If it is no policy: filters that Linux accepts, the newest first.
    filters: Vec<Filter>,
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
        })
    }

    pub fn of_process(pid: pid_t) -> Result<Self> {
        let mut filters = process_filters::read(pid)?;
        filters.reverse();
        Ok(Subject {
            name: format!("process {pid}"),
            policy: None,
            filters,
        })
    }

    pub fn side(&self) -> Side<'_> {
        match &self.policy {
            Some(resolved) => Side::Policy(&resolved.policy),
            None => Side::Stack(&self.filters),
        }
    }

    /// The ABIs that a policy covers, or on which a filter lets some call through. That is a guess,
    /// from calls whose arguments are zero.
    pub fn abis(&self) -> Vec<Abi> {
        if let Some(resolved) = &self.policy {
            return resolved.policy.sections.iter().map(|it| it.abi).collect();
        }
        let serves = |&abi: &Abi| {
            let calls = tables::calls(abi).iter();
            let calls = Vec::from_iter(calls.map(|call| Call::new(abi, call.number, [0; 6])));
            let verdicts = diff::verdicts(self.side(), Side::Stack(&[]), &calls);
            (verdicts.into_iter().flatten()).any(|it| it.old.runs())
        };
        Abi::ALL.into_iter().filter(serves).collect()
    }

    /// Its ABIs, unless this machine runs one of them. Following a filter's ABIs on this machine
    /// would hide just the change that opens one more.
    pub fn abis_of_another_machine(&self) -> Vec<Abi> {
        let abis = self.abis();
        let runs_here = |abi: &Abi| matches!(abi, Abi::X86_64 | Abi::X86 | Abi::X32);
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

/// A list with commas.
pub fn join(members: impl IntoIterator<Item = impl Display>) -> String {
    Vec::from_iter(members.into_iter().map(|it| it.to_string())).join(", ")
}
