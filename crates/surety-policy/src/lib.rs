//! Reads system call policies and resolves their names for each ABI.
//!
//! ```
//! use surety_core::{Abi, Action};
//! use surety_policy::{Options, Source, read};
//!
//! let source = Source::new("tiny.scpl", "default kill_process\nallow read, write\n");
//! let options = Options { abis: vec![Abi::Aarch64], ..Options::default() };
//! let resolved = read(&source, &options)?;
//! assert_eq!(resolved.policy.default, Action::KillProcess);
//! assert_eq!(resolved.policy.sections[0].rules[0].calls, [63..=63, 64..=64]);
//! assert_eq!(resolved.origins[0][0].location.line, 2);
//! # Ok::<(), surety_policy::Diagnostic>(())
//! ```

mod builder;
mod declared;
mod diagnostic;
mod document;
mod elaborate;
mod facts;
mod format;
mod frequency;
mod guard;
mod host;
mod include;
mod kafel;
pub mod limits;
pub mod lint;
mod minijail;
mod multiplex;
mod normal;
mod nsjail;
mod oci;
mod one_abi;
mod opened;
mod options;
mod reading;
mod resolved;
mod scpl;
mod seccompiler;
mod settings;
mod source;
mod suggest;
mod systemd;
pub mod tables;
mod unknown_machines;
mod unsupported;
mod write;

pub use declared::{Declared, Outline};
pub use diagnostic::{Diagnostic, Location, is_unprintable, printable};
pub use facts::{Circumstance, Facts};
pub use format::Format;
pub use frequency::Frequencies;
pub use host::{HOST, KernelVersion, runs};
pub use oci::DOCKER_CAPABILITIES;
pub use opened::files_opened_by;
pub use options::{Capability, Lookup, Options, parse_abi};
pub use reading::{Open, Reading};
pub use resolved::{InstallFlags, Origin, Resolved};
pub use scpl::{format_action, parse_constant};
pub use settings::{Cover, Dependence, MOST_SETTINGS, Setting};
pub use source::Source;
pub use suggest::nearest;
pub use unknown_machines::{Likeness, unknown_machines};
pub use unsupported::refuse_unsupported;
pub use write::{Conversion, Converted, Failure, Inexpressible, Target, write_scpl};

/// Reads a policy in any supported format.
pub fn read(source: &Source, options: &Options) -> Result<Resolved, Diagnostic> {
    read_with(source, options, &Lookup::default())
}

/// Reads a policy as [`read`] does, and says where to find the files that it needs.
pub fn read_with(
    source: &Source,
    options: &Options,
    lookup: &Lookup,
) -> Result<Resolved, Diagnostic> {
    if options.format.is_none() {
        refuse_unsupported(source)?;
    }
    let text = source.decode()?;
    match options.format.unwrap_or_else(|| Format::detect(source)) {
        Format::Scpl => scpl::read(text, source.path.as_deref(), options),
        Format::Kafel => kafel::read(text, source.path.as_deref(), options, lookup),
        Format::Nsjail => nsjail::read(text, source.path.as_deref(), options, lookup),
        Format::Systemd => systemd::read(&text, source.path.as_deref(), options),
        Format::Oci => oci::read(&text, options, lookup),
        Format::Seccompiler => seccompiler::read(&text, options),
        Format::Minijail | Format::Libminijail | Format::MinijailCompiler => {
            minijail::read(text, source.path.as_deref(), options, lookup)
        }
    }
}
