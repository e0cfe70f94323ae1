//! What the readers make of good and bad policies.

mod arguments;
mod corpus;
mod frequency;
mod groups;
mod kafel;
mod limits;
mod lint;
mod lint_long;
mod minijail;
mod minijail_files;
mod minijail_parsers;
mod nsjail;
mod oci;
mod oci_input;
mod oci_wrapped;
mod own_filters;
mod scpl;
mod scpl_input;
mod seccompiler;
mod settings;
mod support;
mod systemd;
mod systemd_files;
mod tables;
mod widths;
mod write;
