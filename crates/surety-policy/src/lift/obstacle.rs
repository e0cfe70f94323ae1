//! What stops a lifting.

/// Why a filter has no rules.
pub(super) enum Obstacle {
    /// The instruction at this position depends on something that no policy can say.
    Beyond(usize),
    TooIntricate,
}
