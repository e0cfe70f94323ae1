//! The only door to Lean: bytes in, bytes out.

use std::ffi::c_void;
use std::slice;
use std::sync::Once;

/// The core's exported functions, in the order of the table in `native/shim.c`.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Service {
    Elaborate,
    Narrow,
    Runs,
    Compile,
    Decide,
    Decode,
    Check,
    Run,
    CacheAllows,
    Jit,
    Link,
    DiagAudit,
    DiagDecode,
    DiagRun,
    #[cfg_attr(not(feature = "solver"), expect(dead_code))]
    SatClauses,
    SatRefutes,
    SatConfirm,
    Diff,
    DiffOnCalls,
    Settle,
}

type Receiver = unsafe extern "C" fn(context: *mut c_void, bytes: *const u8, length: usize);

unsafe extern "C" {
    fn surety_shim_start() -> bool;
    fn surety_shim_call(
        service: u32,
        bytes: *const u8,
        length: usize,
        receive: Receiver,
        context: *mut c_void,
    );
}

/// The core recurses over rules, ranges and comparisons, and each of those takes at least eight
/// bytes of a request. The stack is only mapped, so what goes unused takes address space alone.
const STACK_PER_REQUEST_BYTE: usize = 64;
/// It recurses along a circuit too. The deepest for their size, chains of carries, take 4 bytes.
const STACK_PER_GATE: usize = 32;
const STACK_FLOOR: usize = 1 << 20;
const STACK_CEILING: usize = 256 << 20;

/// How much stack the core needs to recurse over so many bytes, and a circuit of so many gates.
pub(crate) fn stack_for(bytes: usize, gates: usize) -> usize {
    (STACK_FLOOR + STACK_PER_REQUEST_BYTE * bytes + STACK_PER_GATE * gates).min(STACK_CEILING)
}

/// Sends a request and returns the reply, on any thread and however small its own stack.
pub(crate) fn call(service: Service, request: &[u8], stack: usize) -> Vec<u8> {
    static START: Once = Once::new();

    let mut reply = Vec::new();
    stacker::maybe_grow(stack, stack, || {
        // SAFETY: `START` runs this once, before any other use of the runtime.
        START.call_once(|| assert!(unsafe { surety_shim_start() }, "Lean failed to start"));
        // SAFETY: the runtime has started, the service is in the shim's table, the request is
        // valid for its length, and the context is the vector that `receive` expects.
        unsafe {
            surety_shim_call(
                service as u32,
                request.as_ptr(),
                request.len(),
                receive,
                (&raw mut reply).cast(),
            );
        }
    });
    assert!(
        !reply.is_empty(),
        "the core could not read a {service:?} request"
    );
    reply
}

/// # Safety
///
/// `context` must point to a `Vec<u8>` that nothing else borrows, and `bytes` to `length` bytes.
unsafe extern "C" fn receive(context: *mut c_void, bytes: *const u8, length: usize) {
    // SAFETY: the caller promises both.
    unsafe { (*context.cast::<Vec<u8>>()).extend_from_slice(slice::from_raw_parts(bytes, length)) }
}
