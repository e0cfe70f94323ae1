//! `clone3` has its flags in memory, where no filter can see them. libc falls back to `clone`.

use surety_core::Call;
use surety_policy::tables;

use super::Tracee;

/// `posix_spawn` asks for this, and without `clone3` resets the handlers itself.
const CLEAR_SIGHAND: u64 = 1 << 32;
/// Where `clone` has the signal that a child's end sends.
const SIGNAL_BITS: u64 = 0xff;

fn known(call: &Call) -> Option<&'static tables::Call> {
    tables::call_by_number(call.abi()?, call.number).filter(|it| it.name == "clone3")
}

/// The flags of a stopped caller's call, if that is `clone3`.
pub fn flags(caller: Tracee, call: &Call) -> Option<u64> {
    let address = call.arguments[0] & known(call)?.parameters[0].mask();
    Some(u64::from_ne_bytes(caller.read(address, 8).try_into().ok()?))
}

/// What libc calls instead, if this is `clone3` with flags such as libc passes.
pub fn as_clone(call: &Call, flags: u64) -> Option<Call> {
    let abi = known(call).and(call.abi())?;
    let flags = u32::try_from(flags & !CLEAR_SIGHAND).ok().map(u64::from)?;
    let (clone, mut arguments) = (tables::call_by_name(abi, "clone")?, [0; 6]);
    arguments[clone.position("clone_flags")?] = flags;
    let is_libcs = flags & libc::CLONE_VM as u64 != 0 && flags & SIGNAL_BITS == 0;
    is_libcs.then(|| Call::new(abi, clone.number, arguments))
}
