//! Takes a log line by line, in constant memory.

use std::io::{self, BufRead, BufReader, Read};

use encoding_rs_io::DecodeReaderBytes;
use serde_json::Value;
use surety_core::Abi;

use super::strace::Trace;
use super::{Logged, audit, explained};

/// How much of a line is looked at.
const LINE_BYTES: u64 = 1 << 16;

/// The lines of a log, each as its call if it records one.
pub struct Log<R> {
    reader: BufReader<DecodeReaderBytes<R, Vec<u8>>>,
    line: Vec<u8>,
    abi: Abi,
    trace: Trace,
}

impl<R: Read> Log<R> {
    /// `abi` is that of the lines which name none.
    pub fn new(reader: R, abi: Abi) -> Self {
        Log {
            reader: BufReader::with_capacity(1 << 16, DecodeReaderBytes::new(reader)),
            line: Vec::new(),
            abi,
            trace: Trace::new(abi),
        }
    }

    fn read(&mut self) -> io::Result<Option<Option<Logged>>> {
        self.line.clear();
        let length = (self.reader.by_ref().take(LINE_BYTES)).read_until(b'\n', &mut self.line)?;
        let is_cut = length as u64 == LINE_BYTES && !self.line.ends_with(b"\n");
        if is_cut {
            self.reader.skip_until(b'\n')?;
        }
        let line = String::from_utf8_lossy(&self.line);
        let line = line.trim();
        Ok((length > 0).then(|| match line.starts_with('{') {
            true => {
                let object: Value = serde_json::from_str(line).ok()?;
                (object["MESSAGE"].as_str())
                    .map_or_else(|| explained::in_json(&object), audit::record)
            }
            // The others' strings may hold anything, an audit record included.
            false => (self.trace.line(line, is_cut))
                .or_else(|| explained::in_text(line, self.abi))
                .or_else(|| audit::record(line)),
        }))
    }
}

impl<R: Read> Iterator for Log<R> {
    type Item = io::Result<Option<Logged>>;

    fn next(&mut self) -> Option<Self::Item> {
        self.read().transpose()
    }
}
