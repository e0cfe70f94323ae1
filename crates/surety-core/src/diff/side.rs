//! The two things that are compared.

use std::slice;

use crate::wire::Request;
use crate::{Filter, InvalidPolicy, Kind, Policy, Rejection, encode};

/// One of the two things compared.
#[derive(Clone, Copy, Debug)]
pub enum Side<'a> {
    /// A policy, which need not fit in a filter.
    Policy(&'a Policy),
    /// A thread's filters, the newest first. Without any, every call is allowed.
    Stack(&'a [Filter]),
}

/// Why a side cannot be compared.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum InvalidSide {
    /// The core does not take the policy.
    #[error(transparent)]
    Policy(#[from] InvalidPolicy),
    /// Linux would not install a filter.
    #[error("Linux rejects this filter: {0}")]
    Filter(Rejection),
}

/// A side that cannot be compared.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum DiffError {
    /// The first.
    #[error("the old side: {0}")]
    Old(InvalidSide),
    /// The second.
    #[error("the new side: {0}")]
    New(InvalidSide),
}

impl<'a> From<&'a Policy> for Side<'a> {
    fn from(policy: &'a Policy) -> Self {
        Side::Policy(policy)
    }
}

impl<'a> From<&'a Filter> for Side<'a> {
    fn from(filter: &'a Filter) -> Self {
        Side::Stack(slice::from_ref(filter))
    }
}

impl Side<'_> {
    pub(super) fn write(self, request: &mut Request) -> Result<(), InvalidSide> {
        match self {
            Side::Policy(policy) => {
                request.word(0).append(&encode::policy(policy)?);
            }
            Side::Stack(filters) => {
                request.word(1).length(filters.len());
                for filter in filters {
                    filter.check(Kind::Seccomp).map_err(InvalidSide::Filter)?;
                    request.bytes(&filter.wire());
                }
            }
        }
        Ok(())
    }
}

pub(super) fn both(old: Side<'_>, new: Side<'_>) -> Result<Request, DiffError> {
    let mut request = Request::default();
    old.write(&mut request).map_err(DiffError::Old)?;
    new.write(&mut request).map_err(DiffError::New)?;
    Ok(request)
}
