//! Says whether a packet is to be kept.

use surety_core::{Filter, MAX_INSTRUCTIONS};

use crate::split::{KEEP, split};
use crate::{Frame, LoadError, PacketFilter};

/// A filter as native code, in pieces if it is longer than Linux's checker takes.
pub struct Matcher(Vec<PacketFilter>);

impl Matcher {
    /// Compiles and loads a filter. Each piece passes the checker and the proved JIT.
    pub fn load(filter: &Filter) -> Result<Self, LoadError> {
        let is_long = filter.records().len() > MAX_INSTRUCTIONS;
        // The checker says what is wrong with one that cannot be split.
        let pieces = is_long.then(|| split(filter)).flatten();
        let pieces = pieces.unwrap_or_else(|| vec![filter.clone()]);
        let loaded: Result<_, _> = pieces.iter().map(PacketFilter::load).collect();
        loaded.map(Matcher)
    }

    /// Whether the filter returns anything but 0.
    #[inline]
    pub fn matches(&self, frame: &Frame<'_>) -> bool {
        let mut result = self.0[0].run(frame);
        while self.0.len() > 1 && result != 0 && result != KEEP {
            result = self.0[result as usize].run(frame);
        }
        result != 0
    }
}
