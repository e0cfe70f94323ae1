//! The places that checked branches may reach.

use std::collections::{BTreeSet, HashMap, HashSet};

use iced_x86::Code::Mov_r32_imm32;
use iced_x86::{Instruction, Mnemonic, Register};

use super::branches::{Branch, Reach, Type};
use super::code::{Code, decoder, is_padding, relative};

/// With `CONFIG_CALL_PADDING`, the nops come between a function's type and its entry.
const PADDING_AFTER_TYPE: u64 = 11;

pub struct Labels {
    pub checks_returns: bool,
    pub return_sites: BTreeSet<u64>,
    listed_entries: BTreeSet<u64>,
    /// For each type that some branch checks, what passes that check and any table's.
    passing: HashMap<Reach, Vec<u64>>,
}

impl Labels {
    pub fn find(code: &Code, branches: &[Branch]) -> Labels {
        let reaches = HashSet::<_>::from_iter(branches.iter().map(|it| it.reach));
        let checks_returns = reaches.contains(&Reach::ReturnSites);
        let listed = |name| BTreeSet::from_iter(code.table(name, 4).map(relative));
        let listed_entries = listed(".cfi_entry_sites");

        let mut wanted = HashMap::<u32, Vec<(Reach, Type)>>::new();
        for reach in reaches {
            if let Reach::Entries(Some(kind)) | Reach::Lookalikes(kind) = reach {
                wanted.entry(kind.hash).or_default().push((reach, kind));
            }
        }
        let mut passing = HashMap::<_, Vec<_>>::new();
        for &(start, bytes) in &code.sections {
            for (address, word) in (start..).zip(bytes.windows(4)) {
                let hash = u32::from_le_bytes([word[0], word[1], word[2], word[3]]);
                for &(reach, kind) in wanted.get(&hash).into_iter().flatten() {
                    let target = address.wrapping_add(kind.distance);
                    if reach == Reach::Lookalikes(kind) || listed_entries.contains(&target) {
                        passing.entry(reach).or_default().push(target);
                    }
                }
            }
        }
        Labels {
            checks_returns,
            return_sites: listed(".cfi_return_sites"),
            listed_entries,
            passing,
        }
    }

    /// How many targets in the code, unless nothing limits them.
    pub fn count(&self, reach: Reach) -> Option<usize> {
        match reach {
            Reach::Anywhere => None,
            Reach::ReturnSites => Some(self.return_sites.len()),
            Reach::Entries(None) => Some(self.listed_entries.len()),
            _ => Some(self.passing.get(&reach).map_or(0, Vec::len)),
        }
    }

    pub fn entries(&self) -> BTreeSet<u64> {
        let typed = self.passing.values().flatten();
        typed.chain(&self.listed_entries).copied().collect()
    }

    pub fn strays(&self, code: &Code) -> impl Iterator<Item = u64> {
        let alternatives = ends_of_alternative_calls(code);
        let follows_call = move |site: &u64| {
            let last = code.before(*site).last();
            last.is_some_and(|it| it.mnemonic() == Mnemonic::Call) || alternatives.contains(site)
        };
        let sites = self.return_sites.iter().copied();
        let entries = self.entries().into_iter();
        // A call that ends a section would return to what is not code.
        let strays = sites.filter(move |it| !follows_call(it) || !code.contains(*it));
        strays.chain(entries.filter(|it| !is_entry(code, *it)))
    }
}

/// A weak function that another replaced has no symbol, but still has nops and its type before it.
fn is_entry(code: &Code, address: u64) -> bool {
    let is_type =
        |it: &Instruction| it.code() == Mov_r32_imm32 && it.op0_register() == Register::EAX;
    let has_preamble = match code.before(address) {
        [.., nop, last] if is_type(last) => is_padding(nop),
        earlier => (earlier.iter().rfind(|it| !is_padding(it)))
            .is_some_and(|it| is_type(it) && it.next_ip() + PADDING_AFTER_TYPE == address),
    };
    has_preamble || code.symbols.contains_key(&address)
}

/// Where each call that Linux may patch in at boot would end.
fn ends_of_alternative_calls(code: &Code) -> HashSet<u64> {
    let mut ends = HashSet::new();
    for alternative in code.alternatives() {
        let bytes = code.bytes(&alternative.replacement).unwrap_or_default();
        let patched = decoder(bytes, alternative.original.start);
        let calls = patched.into_iter().filter(|it| it.is_call_near());
        ends.extend(calls.map(|it| it.next_ip()));
    }
    ends
}
