//! Fits a policy's install flags to its filter.

use surety_core::{Action, Filter, Instruction};
use surety_policy::InstallFlags;

/// Whether the filter hands some call to a notification listener.
pub fn notifies(filter: &Filter) -> bool {
    filter.instructions().into_iter().any(|instruction| {
        matches!(instruction, Some(Instruction::Ret(code)) if Action::from_code(code) == Some(Action::Notify))
    })
}

/// The flags that ask for a listener, with those that Linux wants beside them.
pub fn with_listener(asked: InstallFlags) -> InstallFlags {
    let flags = asked | InstallFlags::NEW_LISTENER;
    if flags.contains(InstallFlags::TSYNC) {
        flags | InstallFlags::TSYNC_ESRCH
    } else {
        flags
    }
}

/// Leaves out the flags that concern a listener. Without notifications they change nothing, and
/// Linux rejects `WAIT_KILLABLE_RECV`.
pub fn without_listener(asked: InstallFlags) -> InstallFlags {
    only(
        asked,
        &[
            InstallFlags::TSYNC,
            InstallFlags::LOG,
            InstallFlags::SPEC_ALLOW,
        ],
    )
}

/// Leaves out the flags that concern other threads.
pub fn for_one_thread(asked: InstallFlags) -> InstallFlags {
    only(
        asked,
        &[
            InstallFlags::LOG,
            InstallFlags::SPEC_ALLOW,
            InstallFlags::NEW_LISTENER,
            InstallFlags::WAIT_KILLABLE_RECV,
        ],
    )
}

/// The flags of `asked` that are among `kept`.
pub fn only(asked: InstallFlags, kept: &[InstallFlags]) -> InstallFlags {
    let kept = kept.iter().filter(|&&flag| asked.contains(flag));
    kept.fold(InstallFlags::default(), |flags, &flag| flags | flag)
}
