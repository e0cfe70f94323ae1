//! What `surety diff` reads, and how it words the core's answer.

mod entries;
mod names;
mod operands;
mod outside;
mod report;
mod subject;
mod survey;

pub use operands::Operands;
pub use report::{Answer, Report};
pub use survey::Survey;
