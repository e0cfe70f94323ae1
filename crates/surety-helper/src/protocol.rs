//! Requests and replies, as `kernel/jit/src/include/uapi/linux/surety_jit.h` lays them out.

use surety_core::inet_diag::Bytecode;
use surety_core::jit::{Code, Link, Options, Symbol, Target};
use surety_core::{Filter, Kind};

use crate::hive;

const VERSION: u32 = 1;
const JOB_SIZE: usize = 32;
const REQUEST_HEADER_SIZE: usize = JOB_SIZE + 8;
pub const MAX_REQUEST_SIZE: usize = REQUEST_HEADER_SIZE + 0x480_0000;

const EM_386: u32 = 3;
const EM_X86_64: u32 = 62;
const EM_AARCH64: u32 = 183;

const SECCOMP: u32 = 0;
const SOCKET: u32 = 1;
const INET_DIAG: u32 = 2;
const HIVE: u32 = 3;

const EXIT_LINK: u32 = 1 << 0;
const TRAP_AFTER_RETURN: u32 = 1 << 1;
const SIGN_RETURN: u32 = 1 << 2;
const BLIND: u32 = 1 << 3;
const KNOWN_FLAGS: u32 = EXIT_LINK | TRAP_AFTER_RETURN | SIGN_RETURN | BLIND;

const NO_LINK: u32 = u32::MAX;

/// A message that cannot even be declined.
#[derive(Debug, thiserror::Error)]
pub enum Unreadable {
    /// It is cut short, or too long.
    #[error("the request is not as long as it says")]
    Length,
    /// It has this version.
    #[error("the kernel speaks version {0} of the protocol, and this helper version {VERSION}")]
    Version(u32),
}

/// A `struct surety_jit_request`.
pub struct Request<'a> {
    header: &'a [u8; REQUEST_HEADER_SIZE],
    program: &'a [u8],
}

impl<'a> Request<'a> {
    /// Reads what one `read` of the device gives.
    pub fn parse(message: &'a [u8]) -> Result<Self, Unreadable> {
        let (header, program) = message.split_first_chunk().ok_or(Unreadable::Length)?;
        let request = Request { header, program };
        match (request.word(0), request.word(JOB_SIZE)) {
            (VERSION, size) if size as usize == program.len() => Ok(request),
            (VERSION, _) => Err(Unreadable::Length),
            (other, _) => Err(Unreadable::Version(other)),
        }
    }

    /// A `struct surety_jit_reply`. It declines the job if there is no answer to it.
    pub fn reply(&self, warn: impl Fn(String)) -> Vec<u8> {
        let answer = match self.word(24) {
            HIVE => self.check().map(|verdict| body(&verdict, 0, &[])),
            _ => (self.compile()).map(|code| body(code.bytes(), code.stack(), code.links())),
        };
        let answer = answer.unwrap_or_else(|reason| {
            warn(format!("declined job {}: {reason}", self.long(8)));
            body(&[], 0, &[])
        });
        [&self.header[..JOB_SIZE], &answer].concat()
    }

    fn check(&self) -> Result<Vec<u8>, String> {
        match (self.word(4), self.word(28)) {
            (EM_AARCH64, 0) => hive::verdict(self.program).ok_or("the lists are cut short".into()),
            (machine, flags) => Err(format!(
                "no checker for machine {machine}, flags {flags:#x}"
            )),
        }
    }

    fn compile(&self) -> Result<Code, String> {
        let options = self.options()?;
        let classic = |kind| {
            let filter = Filter::from_bytes(self.program).map_err(|error| error.to_string())?;
            (filter.jit(kind, &options)).map_err(|error| error.to_string())
        };
        match self.word(24) {
            SECCOMP => classic(Kind::Seccomp),
            SOCKET => classic(Kind::Socket),
            INET_DIAG => (Bytecode::from(self.program.to_vec()).jit(&options))
                .map_err(|error| error.to_string()),
            other => Err(format!("unknown kind {other}")),
        }
    }

    fn options(&self) -> Result<Options, String> {
        let target = match self.word(4) {
            EM_386 => Target::X86,
            EM_X86_64 => Target::X86_64,
            EM_AARCH64 => Target::Aarch64,
            other => return Err(format!("unknown machine {other}")),
        };
        // Ignoring a flag could drop a mitigation.
        let flags = self.word(28);
        if flags & !KNOWN_FLAGS != 0 {
            return Err(format!("unknown flags {:#x}", flags & !KNOWN_FLAGS));
        }
        Ok(Options {
            // The kernel emits it, since under FineIBT it belongs to the preamble.
            landing_pad: false,
            return_thunk: flags & EXIT_LINK != 0,
            trap_after_return: flags & TRAP_AFTER_RETURN != 0,
            sign_return_address: flags & SIGN_RETURN != 0,
            blinding: (flags & BLIND != 0).then(|| self.long(16)),
            regparm: true,
            ..Options::new(target)
        })
    }

    fn word(&self, offset: usize) -> u32 {
        u32::from_le_bytes(self.header.as_chunks().0[offset / 4])
    }

    fn long(&self, offset: usize) -> u64 {
        u64::from_le_bytes(self.header.as_chunks().0[offset / 8])
    }
}

/// What follows the job in a reply.
fn body(bytes: &[u8], stack: usize, links: &[Link]) -> Vec<u8> {
    let link = |symbol| {
        let link = links.iter().find(|link| link.symbol == symbol);
        link.map_or(NO_LINK, |link| link.offset as u32)
    };
    let words = [
        bytes.len() as u32,
        stack as u32,
        link(Symbol::ReturnThunk),
        link(Symbol::Callback),
    ];
    [words.map(u32::to_le_bytes).as_flattened(), bytes].concat()
}
