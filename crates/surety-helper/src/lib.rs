//! The JIT, and the checker of isolated eBPF, as a service to a patched kernel.
//! `docs/kernel/jit.md` describes the protocol.
//!
//! What it answers runs in the kernel, so it links nothing but the core. `surety-helper` and
//! `surety helper` are both [`serve_device`], with their own way to print. The copy of
//! `surety-helper` in a kernel's image is [`serve_built_in`].

mod confine;
mod device;
mod error;
mod hive;
mod protocol;

pub use device::{serve_built_in, serve_device};
pub use error::Error;
pub use protocol::{Request, Unreadable};
