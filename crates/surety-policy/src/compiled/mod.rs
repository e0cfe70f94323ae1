//! Reads what is compiled already: raw, in base64, or as the numbers that tcpdump prints.

mod form;
mod numbers;

use surety_core::inet_diag::{self, Bytecode};
use surety_core::{ByteOrder, Filter, MAX_INSTRUCTIONS, Record, Rejection, Violation};

use crate::{Diagnostic, Format, Options, Source, format};

/// As many records as a `struct sock_fprog` can count.
const MAX_RECORDS: usize = u16::MAX as usize;

/// Whether a source is a compiled filter. Unless its name or the options say, its content does.
pub fn is_filter(source: &Source, options: &Options) -> bool {
    by_name_or(form::is_evident, source, options)
}

/// As [`is_filter`], but true as well of records that hold no instruction, for Linux to reject.
pub fn may_be_filter(source: &Source, options: &Options) -> bool {
    by_name_or(form::is_possible, source, options)
}

fn by_name_or(by_content: fn(&Source) -> bool, source: &Source, options: &Options) -> bool {
    if options.compiled || options.format.is_some() {
        return options.compiled;
    }
    match format::extension(&source.name).as_str() {
        "bpf" => true,
        _ if Format::is_policy_name(&source.name) => false,
        // A compiled filter can have one of these names too.
        "policy" | "kafel" | "cfg" | "service" | "socket" | "mount" | "swap" => {
            form::is_evident(source)
        }
        _ => by_content(source),
    }
}

/// Reads a classic BPF filter, which Linux may or may not accept. One that is too large to be worth
/// reading is an error with a [`Diagnostic::rejection`].
pub fn read_filter(source: &Source) -> Result<Filter, Diagnostic> {
    let bytes = form::bytes(source, false)?;
    if bytes.len() > MAX_RECORDS * Record::SIZE {
        let cause = format!("the filter has more than {MAX_RECORDS} instructions");
        return Err(source.error(cause).with_rejection(Rejection {
            position: MAX_INSTRUCTIONS,
            violation: Violation::TooLong,
        }));
    }
    Filter::from_bytes_in(byte_order(&bytes), &bytes).map_err(|error| source.error(error))
}

/// An opcode is below 256, so its zero byte shows the order. A filter has a return, whose opcode is
/// not 0.
fn byte_order(bytes: &[u8]) -> ByteOrder {
    let uses = |at: usize| {
        bytes
            .iter()
            .skip(at)
            .step_by(Record::SIZE)
            .any(|&it| it != 0)
    };
    match !uses(0) && uses(1) {
        true => ByteOrder::Big,
        false => ByteOrder::Little,
    }
}

/// Reads INET_DIAG bytecode, which Linux may or may not accept.
pub fn read_bytecode(source: &Source, options: &Options) -> Result<Bytecode, Diagnostic> {
    let is_no_policy = |it: &Source| form::is_evident(it) || Format::of_content(it).is_none();
    if !by_name_or(is_no_policy, source, options) {
        let cause = "a policy compiles to a seccomp filter, not to INET_DIAG bytecode";
        return Err(source.error(cause));
    }
    let bytes = form::bytes(source, true)?;
    match bytes.len() {
        size if size % 4 == 0 || size > inet_diag::MAX_SIZE => Ok(in_evident_order(bytes)),
        size => Err(source.error(format!(
            "the bytecode is truncated: its {size} bytes are not a multiple of 4"
        ))),
    }
}

/// Bytecode is big-endian if Linux accepts it only that way. With its bytes turned round, a short
/// `no` offset leads past the end.
fn in_evident_order(bytes: Vec<u8>) -> Bytecode {
    let [little, big] =
        [ByteOrder::Little, ByteOrder::Big].map(|it| Bytecode::from_bytes_in(it, bytes.clone()));
    match little.audit(true).is_err() && big.audit(true).is_ok() {
        true => big,
        false => little,
    }
}
