//! The kinds of finding.

use std::fmt;

macro_rules! checks {
    ($($check:ident $name:literal $summary:literal)*) => {
        /// A kind of finding.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        #[non_exhaustive]
        pub enum Check {
            $(#[doc = $summary] $check,)*
        }

        impl Check {
            /// Every check.
            pub const ALL: &[Check] = &[$(Check::$check),*];

            /// The name in reports, which does not change.
            pub const fn name(self) -> &'static str {
                match self {
                    $(Check::$check => $name,)*
                }
            }

            /// What it reports, in a sentence.
            pub const fn summary(self) -> &'static str {
                match self {
                    $(Check::$check => $summary,)*
                }
            }
        }
    };
}

checks! {
    Unsatisfiable "unsatisfiable" "No arguments satisfy a rule's condition."
    Shadowed "shadowed" "Other rules always decide in a rule's place."
    NoEffect "no-effect" "The policy means the same without a rule."
    Overlap "overlap" "Two rules match one call, and only their order decides."
    AbsentCall "absent-call" "A rule denies a call that the ABI does not have."
    UpperHalf "upper-half" "Junk in bits that the kernel ignores gets around a denial."
    ExtraFlags "extra-flags" "One more flag gets around a denial."
    Multiplexer "multiplexer" "A multiplexer, such as x86's `socketcall`, gets around a denial."
    OtherAbi "other-abi" "The same call through another ABI gets around a denial."
    Sibling "sibling" "Another call with the same effect gets around a denial."
    IoUring "io-uring" "An io_uring gets around a denial."
    Escape "escape" "A rule allows a call that can undo the sandbox."
    Pointer "pointer" "A condition tests an address."
    UnreadArgument "unread-argument" "A condition tests a register that the call does not read."
    AmbiguousArgument "ambiguous-argument" "A condition may count arguments as the manual does."
    NoExit "no-exit" "A program cannot end, or cannot return from a signal handler."
    NoFallback "no-fallback" "A call that libc tries first gets another error than `ENOSYS`."
    MissingForm "missing-form" "A 32-bit ABI lacks the form of an allowed call that libc uses."
    Notify "notify" "Container runtimes refuse a `notify` rule, or hang on it."
    Unchecked "unchecked" "The core ran out of budget, so other findings may be missing."
}

impl fmt::Display for Check {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}
