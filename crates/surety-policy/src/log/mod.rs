//! Reads the calls in a log: Linux's audit records, the output of `strace`, and Surety's own reports.
//! `docs/guide/denials.md` lists the forms.
//!
//! ```
//! use surety_core::Abi;
//! use surety_policy::log::Log;
//!
//! let text = "[1.0] audit: type=1326 comm=\"nc\" arch=c000003e syscall=41\nbooted\n";
//! let lines = Log::new(text.as_bytes(), Abi::X86_64).collect::<Result<Vec<_>, _>>()?;
//! assert_eq!(lines[0].as_ref().map(|call| call.number), Some(41));
//! assert_eq!(lines[1], None);
//! # Ok::<(), std::io::Error>(())
//! ```

mod arguments;
mod audit;
mod explained;
mod lines;
mod logged;
mod strace;

pub use audit::call_in_fields;
pub use lines::Log;
pub use logged::Logged;
