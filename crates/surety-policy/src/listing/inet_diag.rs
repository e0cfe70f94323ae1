//! INET_DIAG bytecode as text. A label is an offset in bytes, and `accept` or `reject` at the end.

use std::cmp::Ordering;

use surety_core::inet_diag::{Bytecode, Network, Operation, Relation, Side, Test};

/// One operation of a listing.
pub struct Line {
    /// Where it starts, in bytes.
    pub offset: usize,
    /// The first field of its `struct inet_diag_bc_op`.
    pub code: u8,
    /// How many bytes it skips if its test holds.
    pub yes: u8,
    /// How many it skips otherwise.
    pub no: u16,
    /// The operation, with jumps to labels.
    pub assembly: String,
}

impl Line {
    /// The line as text, with its label.
    pub fn row(&self) -> String {
        format!("{:7} {}\n", format!("l{}:", self.offset), self.assembly)
    }
}

/// Lists the operations that the `yes` offsets lead through, even if Linux rejects them.
pub fn of(bytecode: &Bytecode) -> Vec<Line> {
    let bytes = bytecode.bytes();
    let line = |(offset, operation): (usize, Option<Operation>)| {
        let [code, yes, no @ ..] = *bytes[offset..].first_chunk::<4>()?;
        let no = u16::from_le_bytes(bytecode.byte_order().arrange(no));
        let assembly = match operation {
            Some(operation) => spell(operation, offset, bytes.len()),
            None => format!("{{ {code}, {yes}, {no} }}"),
        };
        Some(Line {
            offset,
            code,
            yes,
            no,
            assembly,
        })
    };
    bytecode.operations().into_iter().filter_map(line).collect()
}

fn spell(operation: Operation, offset: usize, end: usize) -> String {
    let [yes, no] = [operation.yes, operation.no].map(|skip| match (offset + skip).cmp(&end) {
        Ordering::Less => format!("l{}", offset + skip),
        Ordering::Equal => "accept".into(),
        Ordering::Greater => "reject".into(),
    });
    let condition = match operation.test {
        Test::Nop => return format!("nop {yes}"),
        Test::Jump => return format!("jmp {no}"),
        Test::Port(side, relation, port) => {
            let relation = match relation {
                Relation::Ge => ">=",
                Relation::Le => "<=",
                Relation::Eq => "==",
            };
            format!("{} {relation} {port}", by_side(side, "sport", "dport"))
        }
        Test::Auto => "autobound".into(),
        Test::Host(side, port, network) => {
            let network = match network {
                Network::Any => "*".into(),
                Network::Inet(address, bits) => format!("{address}/{bits}"),
                Network::Inet6(address, bits) => format!("[{address}]/{bits}"),
            };
            let port = if port == -1 {
                "*".into()
            } else {
                port.to_string()
            };
            format!("{} {network}:{port}", by_side(side, "src", "dst"))
        }
        Test::Device(ifindex) => format!("dev == {ifindex}"),
        Test::Mark { mark, mask } => format!("fwmark == {mark:#x}/{mask:#x}"),
        Test::Cgroup(id) => format!("cgroup == {id}"),
    };
    format!("{condition}, {yes}, {no}")
}

fn by_side<T>(side: Side, source: T, destination: T) -> T {
    match side {
        Side::Source => source,
        Side::Destination => destination,
    }
}
