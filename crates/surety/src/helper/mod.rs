//! The JIT as a service to a patched kernel. `docs/kernel-jit.md` describes the protocol.

pub mod device;
mod protocol;
pub mod stream;
