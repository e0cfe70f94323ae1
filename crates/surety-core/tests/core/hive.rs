//! The checker of isolated code: what it accepts, and each way to be refused.

use surety_core::hive::{Flaw, Program, Refusal};
use surety_cosim::{AARCH64, assemble};

/// With two helpers, at 8 and 16, among 64 bytes of fields.
fn program<'a>(code: &'a [u8], entries: &'a [u32]) -> Program<'a> {
    Program {
        code,
        entries,
        helpers: 2,
        fields: 64,
    }
}

fn code(text: &str) -> Vec<u8> {
    assemble(&AARCH64, &text.replace(';', "\n")).concat()
}

/// An exit follows the text.
fn check(text: &str) -> Result<(), Refusal> {
    program(&code(&format!("{text}; ret x27")), &[0]).check()
}

fn assert_refused(flaw: Flaw, cases: &[(&str, u32)]) {
    for &(text, index) in cases {
        assert_eq!(check(text), Err(Refusal { index, flaw }), "{text}");
    }
}

#[test]
fn accepts_each_confined_form() {
    for text in [
        "bti c; mov x7, #1; sdiv x0, x0, x25; cmp x0, #3; b.gt #8; rev x19, x24",
        "ldtr x7, [x26, #-256]; sturb wzr, [x26, #255]",
        "add x10, x24, w1, uxtw; ldtrsh x7, [x10, #8]",
        "add x10, x24, w1, uxtw; mov x11, #5; sttr x11, [x10]",
        "ldr x10, [x23]; add x10, x10, w1, uxtw; casal x7, x2, [x10]",
        "ldr x0, [x23, #56]; ldr w1, [x23, #60]",
        "ldr x10, [x23, #16]; blr x10; cbz x1, #8; udf #1",
        "add x0, x0, #1; sub x28, x28, #5; tbz x28, #63, #-8; udf #5; b #-16",
        "add x0, x0, #1; sub x28, x28, #5; tbz x28, #63, #8; udf #5; b #-16",
    ] {
        assert_eq!(check(text), Ok(()), "{text}");
    }
}

#[test]
fn refuses_an_access_that_may_leave_the_window() {
    assert_refused(
        Flaw::UnconfinedAccess,
        &[
            ("ldtr x7, [x1]", 0),
            ("add x10, x24, x1; ldtr x7, [x10]", 1),
            ("add x10, x23, w1, uxtw; ldtr x7, [x10]", 1),
            ("add x10, x26, w1, uxtw; ldtr x7, [x10]", 1),
            (
                "ldr x10, [x23, #24]; add x10, x10, w1, uxtw; stadd x2, [x10]",
                2,
            ),
            ("ldr w10, [x23]; add x10, x10, w1, uxtw; stadd x2, [x10]", 2),
            (
                "add x10, x24, w1, uxtw; add x10, x10, #8; sttr x7, [x10]",
                2,
            ),
            (
                "add x10, x24, w1, uxtw; add x10, x10, w1, uxtw; sttr x7, [x10]",
                2,
            ),
            ("cbz x1, #8; add x10, x24, w1, uxtw; sttr x7, [x10]", 2),
            ("add x10, x24, w1, uxtw; udf #5; sttr x7, [x10]", 2),
            ("stur x7, [x23, #8]", 0),
            ("stur x7, [sp]", 0),
        ],
    );
    assert_refused(Flaw::UnlistedField, &[("ldr x0, [x23, #64]", 0)]);
}

#[test]
fn refuses_a_write_to_a_reserved_register() {
    for register in ["x18", "x23", "x24", "x26", "x27", "x28", "x29"] {
        let forms = [
            "mov R, #0",
            "ldtr R, [x26]",
            "ldr R, [x23]",
            "swp x0, R, [x26]",
        ];
        for text in forms.map(|form| form.replace('R', register)) {
            let text = text.replace("ldtr x26", "ldur x26");
            assert_refused(Flaw::ReservedRegister, &[(&text, 0)]);
        }
    }
    assert_refused(
        Flaw::ReservedRegister,
        &[
            ("add sp, sp, #16", 0),
            ("and wsp, w0, #1", 0),
            ("add sp, x0, w1, uxtw", 0),
            ("add x28, x28, #1", 0),
            ("sub w28, w28, #1", 0),
            ("casal x24, x0, [x26]", 0),
        ],
    );
}

#[test]
fn refuses_a_branch_to_anywhere_else() {
    assert_refused(Flaw::StrayBranch, &[("b #8", 0), ("cbz x0, #-4", 0)]);
    assert_refused(
        Flaw::UnlistedCall,
        &[
            ("blr x10", 0),
            ("ldr x10, [x23]; blr x10", 1),
            ("ldr x10, [x23, #24]; blr x10", 1),
            ("ldr x10, [x23, #8]; blr x10; blr x10", 2),
        ],
    );
    let others = [
        "ret",
        "blr x0",
        "br x27",
        "bl #4",
        "svc #0",
        "msr ttbr0_el1, x0",
        "str x0, [x23]",
    ];
    assert_refused(Flaw::Instruction, &others.map(|text| (text, 0)));
    let open_end = program(&code("mov x0, #0"), &[0]).check();
    assert_eq!(open_end.unwrap_err().flaw, Flaw::StrayBranch);
}

#[test]
fn refuses_a_cycle_that_spends_too_little() {
    assert_refused(
        Flaw::UnpaidJump,
        &[
            ("b #0", 0),
            ("mov x0, #0; cbz x0, #-4", 1),
            ("mov x0, #0; sub x28, x28, #2; tbz x28, #63, #-8; udf #5", 2),
            (
                "cbz x0, #16; sub x28, x28, #9; tbz x28, #63, #8; udf #5; b #-16",
                4,
            ),
        ],
    );
    assert_refused(
        Flaw::UntestedFuel,
        &[
            ("sub x28, x28, #9; b #-4", 1),
            ("sub x28, x28, #9; tbz x28, #63, #-4; b #-8", 2),
        ],
    );
    let intrudes =
        "add x10, x24, w1, uxtw; ldtr x0, [x10]; sub x28, x28, #9; tbz x28, #63, #-8; udf #5";
    assert_refused(Flaw::Intrusion, &[(intrudes, 3)]);
}

#[test]
fn nothing_is_known_at_an_entry() {
    let code = code("add x10, x24, w1, uxtw; ldtr x0, [x10]; ret x27");
    let flaw = |entries| program(&code, entries).check().err().map(|it| it.flaw);
    assert_eq!(flaw(&[0, 2]), None);
    assert_eq!(flaw(&[0, 1]), Some(Flaw::UnconfinedAccess));
    assert_eq!(flaw(&[0, 3]), Some(Flaw::Entry));
    let crowded = Program {
        helpers: 8,
        ..program(&code, &[0])
    };
    assert_eq!(crowded.check().unwrap_err().flaw, Flaw::Lists);
}

#[test]
fn checks_four_million_instructions() {
    let body = code("add x10, x24, w1, uxtw; ldtr x0, [x10]; cmp x0, #1; b.eq #4");
    let mut long = body.repeat(1 << 20);
    long.extend(code("ret x27"));
    assert_eq!(program(&long, &[0]).check(), Ok(()));
}
