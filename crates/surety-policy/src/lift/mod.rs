//! Turns filters into SCPL. The search for the rules is not trusted: the text is read back, and the
//! core compares it with the filters.

mod execute;
mod graph;
mod obstacle;
mod proof;
mod rules;
mod value;

pub use proof::Lifted;
