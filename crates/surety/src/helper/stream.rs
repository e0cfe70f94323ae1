//! Serves `surety-relay` over a byte stream.
//!
//! Messages are framed as in SLIP (RFC 1055), with an `END` on both sides. A relay that is killed
//! halfway through one therefore leaves nothing behind that its successor could trip over.

use std::io::{self, BufRead, Read, Write};

use super::protocol::{MAX_REQUEST_SIZE, Request, Unreadable};

const END: u8 = 0xc0;
const ESCAPE: u8 = 0xdb;
const ESCAPED_END: u8 = 0xdc;
const ESCAPED_ESCAPE: u8 = 0xdd;

/// Room for a request with every byte escaped, and its `END`.
const MAX_FRAME_SIZE: u64 = 2 * MAX_REQUEST_SIZE as u64 + 1;

/// Returns when the input ends.
pub fn serve(mut input: impl BufRead, mut output: impl Write) -> io::Result<()> {
    let mut frame = Vec::new();
    loop {
        frame.clear();
        let mut bounded = input.by_ref().take(MAX_FRAME_SIZE);
        if bounded.read_until(END, &mut frame)? == 0 {
            return Ok(());
        }
        let Some(escaped) = frame.strip_suffix(&[END]) else {
            input.skip_until(END)?;
            continue;
        };
        match Request::parse(&unescape(escaped)) {
            Ok(request) => {
                output.write_all(&enframe(&request.reply()))?;
                output.flush()?;
            }
            Err(Unreadable::Length) => {}
            Err(error) => return Err(io::Error::other(error)),
        }
    }
}

fn unescape(escaped: &[u8]) -> Vec<u8> {
    let mut bytes = escaped.iter().copied();
    let next = || match bytes.next()? {
        ESCAPE if bytes.next()? == ESCAPED_END => Some(END),
        byte => Some(byte),
    };
    std::iter::from_fn(next).collect()
}

fn enframe(message: &[u8]) -> Vec<u8> {
    let mut frame = vec![END];
    for &byte in message {
        match byte {
            END => frame.extend([ESCAPE, ESCAPED_END]),
            ESCAPE => frame.extend([ESCAPE, ESCAPED_ESCAPE]),
            _ => frame.push(byte),
        }
    }
    frame.push(END);
    frame
}
