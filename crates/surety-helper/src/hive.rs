//! Checks the code of an isolated eBPF program.

use surety_core::hive::Program;

const VERDICT_SIZE: usize = 128;

/// A `struct surety_jit_verdict` on a `struct surety_jit_isolated`, if that is whole.
pub fn verdict(request: &[u8]) -> Option<Vec<u8>> {
    let (words, []) = request.as_chunks() else {
        return None;
    };
    let (lists, rest) = words.split_first_chunk()?;
    let [helpers, fields, entry_count] = lists.map(u32::from_le_bytes);
    let (entries, code) = rest.split_at_checked(entry_count as usize)?;
    let program = Program {
        code: code.as_flattened(),
        entries: &Vec::from_iter(entries.iter().copied().map(u32::from_le_bytes)),
        helpers,
        fields,
    };
    let mut verdict = Vec::new();
    if let Err(refusal) = program.check() {
        verdict.extend([1, refusal.index].map(u32::to_le_bytes).as_flattened());
        verdict.extend(refusal.flaw.to_string().bytes());
    }
    verdict.resize(VERDICT_SIZE, 0);
    Some(verdict)
}
