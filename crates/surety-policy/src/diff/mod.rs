//! Compares two policies or filters in every setting that they tell apart, and names what changed.
//!
//! ```
//! use surety_policy::diff::{Answer, Report, Subject, Survey};
//! use surety_policy::{Options, Source};
//!
//! let side = |text| Subject::read(Source::new("p.scpl", text), Options::default());
//! let old = side("default kill_process\nallow read, write\n")?;
//! let new = side("default kill_process\nallow read\n")?;
//! let survey = Survey::new([old, new], 1.0)?;
//! assert_eq!(Report::new(&survey, true).answer, Answer::NothingLooser);
//! assert!(Report::new(&survey, false).to_string().contains("stricter  write"));
//! # Ok::<(), surety_policy::Diagnostic>(())
//! ```

mod entries;
mod json;
mod names;
mod outside;
mod report;
mod subject;
mod survey;
mod text;

pub(crate) use names::example;
pub use report::{Answer, Report};
pub use subject::Subject;
pub use survey::Survey;
