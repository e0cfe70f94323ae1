//! Each machine specification against LLVM and against a processor.

macro_rules! machine {
    ($name:ident, $machine:ident $(, $needs:meta)?) => {
        mod $name {
            use std::path::Path;
            use std::sync::LazyLock;

            use surety_cosim::{Encoding, check_decoder, check_step, explore, $machine};

            static ENCODINGS: LazyLock<Vec<Encoding>> = LazyLock::new(|| explore(&$machine));

            #[test]
            fn decodes_as_llvm_does() {
                check_decoder(&$machine, &ENCODINGS);
            }

            #[test]
            $(#[cfg_attr(not($needs), ignore = "needs an x86-64 processor")])?
            fn steps_as_the_processor_does() {
                check_step(&$machine, &ENCODINGS, Path::new(env!("CARGO_TARGET_TMPDIR")));
            }
        }
    };
}

machine!(x86_64, X86_64, target_arch = "x86_64");
machine!(i386, I386, target_arch = "x86_64");
machine!(aarch64, AARCH64);
machine!(arm, ARM);
machine!(ppc, PPC);
