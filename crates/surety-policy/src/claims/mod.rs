//! Proves claims about a policy or a stack of filters, or shows calls that break them.
//! `docs/guide/claims.md` says what a claim means.
//!
//! ```
//! use surety_policy::claims::{Status, test};
//! use surety_policy::diff::Subject;
//! use surety_policy::{Options, Source};
//!
//! let policy = Source::new("p.scpl", "default errno(EPERM)\nallow read, socket\n");
//! let claims = Source::new("p.claims", "deny ptrace\ndeny socket if family != AF_UNIX\n");
//! let report = test(&Subject::read(policy, Options::default())?, &claims)?;
//! assert_eq!(report.results[0].status(), Status::Holds);
//! assert_eq!(report.results[1].status(), Status::Broken);
//! # Ok::<(), surety_policy::Diagnostic>(())
//! ```

mod report;
mod trial;

pub use report::{Breach, Outcome, Report, Status};
pub use trial::test;
