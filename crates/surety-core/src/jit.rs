//! Machine code from the proved JIT. [`Filter::jit`](crate::Filter::jit) and
//! [`Bytecode::jit`](crate::inet_diag::Bytecode::jit) make it, and
//! `core/Surety/Spec/Native.lean` says how to call it.
//!
//! ```
//! use surety_core::jit::{Options, Symbol, Target};
//! use surety_core::{Filter, Kind, Record};
//!
//! let accept = Filter::from(vec![Record { code: 0x06, jt: 0, jf: 0, k: 0xffff }]);
//! let code = accept.jit(Kind::Socket, &Options::new(Target::X86_64))?;
//! assert_eq!(code.links()[0].symbol, Symbol::Callback);
//!
//! let image = code.link(0x10000, |_| 0x20000)?;
//! assert_eq!(image.len(), code.bytes().len());
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

use std::fmt;

use crate::wire::{Reply, Request};
use crate::{Abi, Kind};

/// The architectures that have a back end.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Target {
    /// x86-64.
    X86_64,
    /// arm64.
    Aarch64,
    /// i386.
    X86,
    /// Little-endian ARMv7, in its A32 instruction set.
    Arm,
    /// 32-bit, big-endian PowerPC.
    Ppc,
}

impl Target {
    /// Every target.
    pub const ALL: [Target; 5] = [
        Target::X86_64,
        Target::Aarch64,
        Target::X86,
        Target::Arm,
        Target::Ppc,
    ];

    /// The one that this program runs on.
    #[cfg(target_arch = "x86_64")]
    pub const HOST: Target = Target::X86_64;
    /// The one that this program runs on.
    #[cfg(target_arch = "aarch64")]
    pub const HOST: Target = Target::Aarch64;
    /// The one that this program runs on.
    #[cfg(target_arch = "x86")]
    pub const HOST: Target = Target::X86;

    /// The ABI of its own programs.
    pub const fn abi(self) -> Abi {
        match self {
            Target::X86_64 => Abi::X86_64,
            Target::Aarch64 => Abi::Aarch64,
            Target::X86 => Abi::X86,
            Target::Arm => Abi::Arm,
            Target::Ppc => Abi::Ppc,
        }
    }
}

impl fmt::Display for Target {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.abi().fmt(formatter)
    }
}

/// What to compile for. The theorems cover every combination.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Options {
    /// The architecture.
    pub target: Target,
    /// Start with `endbr64`, `endbr32` or `bti c`. ARMv7 and PowerPC have none, and ignore this.
    pub landing_pad: bool,
    /// Jump to [`Symbol::ReturnThunk`] in place of returning.
    pub return_thunk: bool,
    /// Follow each return with a trap or a barrier, against straight-line speculation.
    pub trap_after_return: bool,
    /// Sign the return address while it is on the stack. Only arm64 can, and others ignore this.
    pub sign_return_address: bool,
    /// On i386, take and pass three arguments in registers, as Linux's kernel does. On the other
    /// targets the kernel's convention is that of user space.
    pub regparm: bool,
    /// On ARMv7, use `udiv`, which not every processor has.
    pub hardware_divide: bool,
    /// Blind the filter's constants, with keys from this seed.
    pub blinding: Option<u64>,
}

impl Options {
    /// A plain C function.
    pub const fn new(target: Target) -> Self {
        Options {
            target,
            landing_pad: false,
            return_thunk: false,
            trap_after_return: false,
            sign_return_address: false,
            regparm: false,
            hardware_divide: false,
            blinding: None,
        }
    }

    fn architecture_word(&self) -> u32 {
        match self.target {
            Target::X86_64 => 0,
            Target::Aarch64 => 1 + u32::from(self.sign_return_address),
            Target::X86 => 3 + u32::from(self.regparm),
            Target::Arm => 5 + u32::from(self.hardware_divide),
            Target::Ppc => 7,
        }
    }
}

/// What code can refer to outside itself.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Symbol {
    /// Where it jumps in place of returning.
    ReturnThunk,
    /// What a socket filter calls for the parts of a packet that it cannot read itself.
    Callback,
}

/// A direct jump that the loader must aim: `jmp rel32` on x86, and `b` on the others.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Link {
    /// Where it must go.
    pub symbol: Symbol,
    /// Where the instruction starts.
    pub offset: usize,
    /// How many bytes it takes.
    pub size: usize,
}

/// Where the code for one step of a filter starts. Either part runs up to the next block's, so it
/// can be empty.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Block {
    /// The usual path.
    pub start: usize,
    /// The path that calls the callback. These all come after the links.
    pub slow_start: usize,
}

/// Which part of the code came from where.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Outline {
    /// For classic BPF, a block that clears registers, then one for each instruction. For
    /// INET_DIAG, one for every four bytes, then one that accepts and one that rejects.
    pub blocks: Vec<Block>,
    /// Where the shared exit starts, after the last block.
    pub exit: usize,
}

/// Addresses that the code cannot be linked with.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error("an address is unaligned or too large, or a symbol is out of a direct jump's reach")]
pub struct OutOfReach;

/// A compiled filter, entered at its first byte.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Code {
    options: Options,
    bytes: Vec<u8>,
    head_size: usize,
    links: Vec<Link>,
    stack: usize,
    request: Request,
}

impl Code {
    /// What it was compiled for.
    pub fn options(&self) -> &Options {
        &self.options
    }

    /// The bytes, in which each link goes to the instruction after itself. Code without links runs
    /// as it is, at any aligned address.
    pub fn bytes(&self) -> &[u8] {
        &self.bytes
    }

    /// The jumps that depend on where it is loaded.
    pub fn links(&self) -> &[Link] {
        &self.links
    }

    /// The most stack that it uses in bytes, apart from the callback's own.
    pub fn stack(&self) -> usize {
        self.stack
    }

    /// Its outline, for a listing. This compiles the filter again.
    pub fn outline(&self) -> Outline {
        let mut reply = self.request.send("outline");
        let exit = reply.index();
        let (mut start, mut slow_end) = (exit, self.tail_start());
        // The last block comes first.
        let mut blocks = reply.list(|reply| {
            let slow_start = slow_end;
            start -= reply.index();
            slow_end += reply.index();
            Block { start, slow_start }
        });
        blocks.reverse();
        Outline { blocks, exit }
    }

    fn tail_start(&self) -> usize {
        (self.links.last()).map_or(self.head_size, |link| link.offset + link.size)
    }

    /// The bytes to load at `base`. `address` is asked only for the symbols among the links.
    pub fn link(&self, base: u64, address: impl Fn(Symbol) -> u64) -> Result<Vec<u8>, OutOfReach> {
        let (head, tail) = (
            &self.bytes[..self.head_size],
            &self.bytes[self.tail_start()..],
        );
        let mut request = Request::default();
        request.word(self.options.architecture_word());
        request.bytes(head).length(self.links.len());
        let mut addresses = [0; 2];
        for link in &self.links {
            request.word(link.symbol as u32);
            addresses[link.symbol as usize] = address(link.symbol);
        }
        request.bytes(tail).long(base);
        request.long(addresses[0]).long(addresses[1]);
        let mut reply = request.send("link");
        reply.flag().then(|| reply.bytes()).ok_or(OutOfReach)
    }

    fn read(options: Options, request: Request, reply: &mut Reply) -> Self {
        let bytes = reply.bytes();
        let [head_size, size, stack] = [(); 3].map(|()| reply.index());
        let symbols = reply.list(|reply| reply.one_of(&[Symbol::ReturnThunk, Symbol::Callback]));
        let link = |(symbol, offset)| Link {
            symbol,
            offset,
            size,
        };
        let offsets = (head_size..).step_by(size);
        Code {
            options,
            bytes,
            head_size,
            links: symbols.into_iter().zip(offsets).map(link).collect(),
            stack,
            request,
        }
    }
}

/// What a filter is written in, in the order of the wire.
pub(crate) enum Language {
    Seccomp,
    Socket,
    InetDiag,
}

impl From<Kind> for Language {
    fn from(kind: Kind) -> Self {
        match kind {
            Kind::Seccomp => Language::Seccomp,
            Kind::Socket => Language::Socket,
        }
    }
}

/// Compiles a filter. A refusal reads as the reply of the language's checker does.
pub(crate) fn compile<Refusal>(
    language: Language,
    options: &Options,
    filter: &[u8],
    read_refusal: fn(&mut Reply) -> Option<Refusal>,
) -> Result<Code, Refusal> {
    let mut request = Request::default();
    request
        .word(language as u32)
        .word(options.architecture_word())
        .word(options.landing_pad.into())
        .word(options.return_thunk.into())
        .word(options.trap_after_return.into());
    match options.blinding {
        Some(seed) => request.word(1).long(seed),
        None => request.word(0),
    };
    let mut reply = request.bytes(filter).send("jit");
    match read_refusal(&mut reply) {
        Some(refusal) => Err(refusal),
        None => Ok(Code::read(*options, request, &mut reply)),
    }
}
