//! The text of a kernel config or a list of modules, from a file that may be compressed by gzip or xz.

use std::io::Read;

use flate2::read::MultiGzDecoder;
use lzma_rust2::XzReader;
use miette::{Result, bail, miette};

pub const KERNEL_CONFIG: &str = "kernel config";

/// A distribution's config is about 0.3.
const LIMIT_MIB: usize = 4;

/// The `arm64 6.12.0` in `# Linux/arm64 6.12.0 Kernel Configuration`.
pub fn heading(line: &str) -> Option<&str> {
    (line.trim().strip_prefix("# Linux/")?).strip_suffix(" Kernel Configuration")
}

/// The same as [`decode`], for a file that must be UTF-8.
pub fn decode_text(name: &str, kind: &str, content: &[u8]) -> Result<String> {
    String::from_utf8(decode(name, kind, content)?)
        .map_err(|_| miette!("{name} is no {kind}: it is not UTF-8"))
}

/// Errors start with `name`, and say what `kind` of file it should have been.
pub fn decode(name: &str, kind: &str, content: &[u8]) -> Result<Vec<u8>> {
    let reader: Box<dyn Read> = match content {
        [0x1f, 0x8b, ..] => Box::new(MultiGzDecoder::new(content)),
        [0xfd, b'7', b'z', b'X', b'Z', ..] => Box::new(XzReader::new(content, true)),
        _ => Box::new(content),
    };
    let mut plain = Vec::new();
    (reader
        .take((LIMIT_MIB << 20) as u64 + 1)
        .read_to_end(&mut plain))
    .map_err(|error| miette!("{name} is damaged: {error}"))?;
    let cause = match plain[..] {
        [0xff, 0xfe, ..] | [0xfe, 0xff, ..] => "it is UTF-16; save it as UTF-8",
        _ if plain.len() > LIMIT_MIB << 20 => &format!("it is larger than {LIMIT_MIB} MiB"),
        _ if plain.contains(&0) => "it is a binary",
        _ => {
            return Ok(plain
                .strip_prefix("\u{feff}".as_bytes())
                .unwrap_or(&plain)
                .into());
        }
    };
    bail!("{name} is no {kind}: {cause}")
}
