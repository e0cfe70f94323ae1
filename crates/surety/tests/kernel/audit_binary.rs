//! `surety kernel audit VMLINUX`, on small programs that are laid out as kernels are.

use serde_json::{Value, json};

use crate::{Finished, Folder};

const MACROS: &str = r#"
    .macro check target, table, words
        cmp floor(%rip), \target; jb 1f; btq \target, \table; jnc 1f
        .if \words; add $8 * \words, %rsp; .endif
        jmp *\target
    1:  ud2
    .endm
    .macro list table, place=.
    9:  .pushsection \table, "a"; .long 9b - .; .popsection
    .endm
    .macro function name, type
        .balign 16, 0x90; .skip 11, 0x90; mov $\type, %eax
    \name: list .cfi_entry_sites
    .endm
    .macro type_check type
        mov $-\type, %r10d; add -4(%r11), %r10d; je 8f; ud2
    8:
    .endm
    .macro site; list .cfi_return_sites; .endm
    .macro return; call surety_checked_return; .endm
    .macro pair table, from, to, rest
        .pushsection \table, "a"; .long \from - .; .long \to - .; .skip \rest; .popsection
    .endm
    .macro alternative original, replacement
    3:  \original
    4:  .pushsection .altinstr_replacement, "ax"
    5:  \replacement
    2:  .popsection
        pair .altinstructions, 3b, 5b, 4
        .pushsection .altinstructions; .byte 4b - 3b, 2b - 5b; .popsection
    .endm
    .data; floor: .quad 0; .text
"#;

const CHECKS: &str = "
    surety_checked_return: mov 8(%rsp), %r11; check %r11, -4096, 2
    surety_checked_call: check %r11, -8192, 0
    surety_checked_jump: check %r11, -8192, 1
";

const SOUND: &str = "
    function first, 0x1234567; type_check 0x7654321; call surety_checked_call; site; return
    function second, 0x7654321; call first; site; pop %rbx; return
    function third, 0x7654321; type_check 0x1234567; call surety_checked_jump
";

fn audit(code: &str, exceptions: &str, options: &str) -> Finished {
    let source = format!("{MACROS}{code}\n");
    Folder::with(&[("kernel.s", &source), ("allowed", exceptions)]).sh(&format!(
        "cc -nostdlib -static -no-pie -Wl,-e0 kernel.s -o vmlinux && lab audit vmlinux {options}"
    ))
}

fn report(code: &str) -> Value {
    let finished = audit(code, "", "--json");
    serde_json::from_str(&finished.stdout).unwrap_or_else(|_| panic!("{finished:?}"))
}

fn findings(code: &str) -> Vec<String> {
    let report = report(code);
    let all = report["findings"].as_array().unwrap().iter();
    Vec::from_iter(all.map(|it| format!("{} {}", it["finding"], it["symbol"]).replace('"', "")))
}

#[test]
fn the_report_is_not_written_over_the_kernel() {
    let finished = audit(&format!("{CHECKS}{SOUND}"), "", "-o vmlinux");
    assert_eq!(finished.status, 2);
    assert!(finished.stderr.contains("is also an input"), "{finished:?}");
}

#[test]
fn a_sound_kernel_has_its_figures_and_no_finding() {
    let code = format!("{CHECKS}{SOUND}");
    let report = report(&code);
    assert_eq!(report["findings"], json!([]));
    assert_eq!(report["returns"], json!({"total": 2, "checked": 2}));
    assert_eq!(report["branches"], json!({"total": 2, "checked": 2}));
    // The checks have 34, 25 and 29 bytes, and the functions 29, 16 and 24.
    assert_eq!(report["code_bytes"], 157);
    let reached = (2 + 2 + 2 + 1) as f64 / 4.0;
    assert!((report["air"].as_f64().unwrap() - (1.0 - reached / 157.0)).abs() < 1e-9);
    assert_eq!(report["gadgets"]["permitted"], 2);
    assert_eq!(audit(&code, "", "").status, 0);
}

#[test]
fn a_call_to_null_needs_no_type() {
    let code = "xor %r11d, %r11d; mov %rbx, %rdi; call surety_checked_call; site; return";
    assert_eq!(findings(&format!("{CHECKS}{SOUND}null: {code}")), [""; 0]);
}

#[test]
fn each_flaw_is_found() {
    for (finding, code) in [
        ("unchecked-return", "ret"),
        ("unchecked-return", "lretq"),
        ("unchecked-return", "jmp surety_checked_return"),
        ("unchecked-return", "call surety_checked_return + 25"),
        (
            "unchecked-return",
            "jmp 7f; 7: jmp srso_return_thunk; srso_return_thunk: ret",
        ),
        (
            "unchecked-branch",
            "call __x86_indirect_thunk_rax; __x86_indirect_thunk_rax: ud2",
        ),
        ("unchecked-branch", "call *%rax"),
        ("unchecked-branch", "jmp *8(%rdi)"),
        ("unchecked-branch", "jmp surety_checked_jump"),
        ("unchecked-branch", "type_check 0x1234567; call *%rax"),
        ("untyped-branch", "call surety_checked_call"),
        (
            "untyped-branch",
            "jc 7f; type_check 0x1234567; 7: call surety_checked_call",
        ),
        (
            "untyped-branch",
            "jc 7f; xor %r11d, %r11d; 7: call surety_checked_call",
        ),
        (
            "untyped-branch",
            "xor %r11d, %r11d; mov %rax, %r11; call surety_checked_call",
        ),
        (
            "untyped-branch",
            "xor %eax, %r11d; call surety_checked_call",
        ),
        ("stray-label", "pop %rdi; site; return"),
        ("stray-label", "pop %rdi; list .cfi_entry_sites; return"),
        (
            "lost-register",
            "call first; site; jmp 7f; ud2; 7: mov %r11, %rax; return",
        ),
        (
            "lost-register",
            "call first; site; mov $1, %eax; sete %al; return",
        ),
        (
            "lost-register",
            "call first; site; call 7f; ud2; 7: inc %r11; return",
        ),
        ("lost-register", "call first; site; bsr %r11, %r11; return"),
        (
            "lost-register",
            "call first; site; bsr (%r11), %r11; return",
        ),
        ("lost-register", "call first; site; sbb %r11, %r11; return"),
    ] {
        let found = findings(&format!("{CHECKS}{SOUND} flawed: {code}"));
        assert_eq!(found, [format!("{finding} flawed")], "{code}");
    }
}

#[test]
fn a_compilers_idioms_lose_no_register() {
    for idiom in [
        "bsr %esi, %r11d",
        "bsf %rsi, %r11",
        "cmp $1, %eax; sbb %r11d, %r11d",
    ] {
        let code = format!("{CHECKS}{SOUND} fine: call first; site; {idiom}; inc %r11; return");
        assert_eq!(findings(&code), [""; 0], "{idiom}");
    }
}

const MONITOR: &str = r#"
    .macro mask register, floor=surety_store_floor
        cmp \floor(%rip), \register; cmovl \floor(%rip), \register
    .endm
    .data; surety_store_floor: .quad 0; surety_offset_floor: .quad 0; .text
    surety_monitor_text_start: int3
    surety_monitor_gate: call operation; return
    operation: mov %rax, (%rdi); mov %rax, %cr3; ret
    surety_monitor_text_end: int3
"#;

fn monitored_findings(code: &str) -> Vec<String> {
    findings(&format!("{CHECKS}{SOUND}{MONITOR} flawed: {code}; return"))
}

#[test]
fn under_a_monitor_these_stores_are_safe() {
    for code in [
        "push %rax; mov %rax, 8(%rsp); mov %rax, floor(%rip); mov %rax, %gs:16",
        "mask %rdi; mov %rax, -8(%rdi); mov %rdi, %rsi; lock incl 4096(%rsi)",
        "mask %rdi; 7: movb $0, (%rdi); inc %rdi; dec %ecx; jnz 7b; rep stosb",
        "mask %rdi, surety_offset_floor; incl %gs:(%rdi)",
        "mask %rdi; btsl %eax, (%rdi)",
        "mask %rbp; lea -8(%rbp), %rsp; pop %rsp; mask %rsp",
        "call surety_monitor_gate; site",
        "6: lidt (%rax); mov %rax, (%rdi); 7: pair .surety_boot_only, 6b, 7b, 0",
        "6: mov %rax, %rsp; jmp first; 7: pair .surety_boot_only, 6b, 7b, 0",
        "6: alternative ud2, wrmsr; 7: pair .surety_boot_only, 6b, 7b, 0",
        "mask %rdi; alternative \".nops 5\", return; mov %rax, (%rdi)",
    ] {
        assert_eq!(monitored_findings(code), [""; 0], "{code}");
    }
}

#[test]
fn under_a_monitor_each_flaw_is_found() {
    let unmasked = [
        "mov %rax, (%rdi)",
        "rep movsb",
        "mask %rsi; mov %rax, (%rdi)",
        "mask %rdi; mov %rax, (%rdi,%rsi)",
        "mask %rdi; add %rsi, %rdi; mov %rax, (%rdi)",
        "mask %rdi; sub $8, %rdi; mov %rax, (%rdi)",
        "mask %rdi; mov %esi, %edi; add %rdi, %rdi; mov %rax, (%rdi)",
        "mask %rdi; btsq %rax, (%rdi)",
        "mask %rdi; mov %rax, %gs:(%rdi)",
        "mask %rdi, floor; mov %rax, (%rdi)",
        "mask %rbx; call first; site; mov %rax, (%rbx)",
        "jc 7f; mask %rdi; 7: mov %rax, (%rdi)",
        "mask %rdi; 6: mov (%rsi), %al; 7: mov %al, (%rdi); pair __ex_table, 6b, 7b, 4",
        "movabs %rax, 0xffff800000000000",
        "mov %rax, %rsp",
        "mask %rdi; alternative \".nops 5\", \"call first\"; mov %rax, (%rdi)",
    ];
    let privileged = ["mov %rax, %cr3", "wrmsr", "swapgs", "lidt (%rax)", "iretq"];
    let breaches = ["call operation; site", "jc surety_monitor_gate + 5"];
    for (finding, cases) in [
        ("unmasked-store", &unmasked[..]),
        ("privileged-instruction", &privileged),
        ("monitor-breach", &breaches),
    ] {
        for code in cases {
            let expected = [format!("{finding} flawed")];
            assert_eq!(monitored_findings(code), expected, "{code}");
        }
    }
    for (sound, flawed) in [
        ("call operation;", "call operation; site;"),
        ("call operation", "call first"),
    ] {
        let found = findings(&format!(
            "{CHECKS}{SOUND}{}",
            MONITOR.replace(sound, flawed)
        ));
        assert_eq!(found, ["monitor-breach surety_monitor_gate"], "{flawed}");
    }
}

#[test]
fn a_thunk_is_believed_for_its_code_and_not_its_name() {
    for (sound, broken) in [
        ("btq \\target", "btq %rax"),
        ("jnc 1f", "jc 1f"),
        ("jb 1f", "jb 2f; 2:"),
        ("jmp *\\target", "push \\target; ret"),
    ] {
        let macros = MACROS.replace(sound, broken);
        let check = &macros[..macros.find(".endm").unwrap()];
        let report =
            report(&format!(".purgem check {check}.endm {CHECKS}{SOUND}").replace(" \n", "\n"));
        assert_eq!(report["returns"]["checked"], 0, "{broken}");
    }
}

#[test]
fn a_check_may_end_in_a_retpoline_to_its_own_target() {
    let checks = r#"
        .macro look_up; cmp floor(%rip), %r11; jb 1f; btq %r11, -4096; jnc 1f; .endm
        .macro poline; call 6f; int3; 6: mov %r11, (%rsp); .endm
        .macro plain; jmp *%r11; .skip 7, 0xcc; .endm
        surety_checked_return: mov 8(%rsp), %r11; look_up; add $16, %rsp
            alternative plain, poline; jmp __x86_return_thunk; 1: ud2
        surety_checked_call: look_up; jmp __x86_indirect_thunk_r11; 1: ud2
        surety_checked_jump: look_up; add $8, %rsp; jmp __x86_indirect_thunk_r11; 1: ud2
        __x86_indirect_thunk_r10: jmp *%r10
        __x86_indirect_thunk_r11: poline; jmp __x86_return_thunk
        __x86_return_thunk: ret
    "#;
    let checked = |checks: &str| {
        let report = report(&format!("{checks}{SOUND}"));
        ["returns", "branches"].map(|it| report[it]["checked"].as_u64().unwrap())
    };
    assert_eq!(findings(&format!("{checks}{SOUND}")), [""; 0]);
    assert_eq!(checked(checks), [2, 2]);
    for (sound, broken) in [
        ("mov %r11, (%rsp)", "mov %r10, (%rsp)"),
        ("mov %r11, (%rsp)", "mov %r11, 8(%rsp)"),
        ("mov %r11, (%rsp)", "mov %r11, (%rsp); pop %rax"),
        ("poline; jmp __x86_return_thunk; 1", "poline; jmp first; 1"),
    ] {
        assert_eq!(checked(&checks.replace(sound, broken))[0], 0, "{broken}");
    }
    let other = checks.replace(
        "jmp __x86_indirect_thunk_r11",
        "jmp __x86_indirect_thunk_r10",
    );
    let found = findings(&format!("{other}{SOUND}"));
    assert_eq!(found, ["unchecked-branch first", "unchecked-branch third"]);
}

#[test]
fn a_module_is_held_to_what_its_kernel_is() {
    let findings = |magic: &str, code: &str| {
        let source = format!(
            r#"{MACROS} .section .modinfo, "a"; .asciz "vermagic=6.12 SMP {magic} "; .text
            .macro mask register
                cmp surety_store_floor(%rip), \register; cmovl surety_store_floor(%rip), \register
            .endm
            {SOUND} .section .init.text, "ax"; flawed: {code}; return
            "#
        );
        let finished = Folder::with(&[("module.s", &source)])
            .sh("cc -c module.s -o module.ko && lab audit module.ko --json");
        let report: Value = serde_json::from_str(&finished.stdout).expect(&finished.stderr);
        let all = report["findings"].as_array().unwrap().iter();
        Vec::from_iter(all.map(|it| it["finding"].as_str().unwrap().to_owned()))
    };
    let sound = "call printk; site; mask %rax; mov %rdi, (%rax); incl %gs:counter(%rip)";
    assert_eq!(findings("surety-monitor", sound), [""; 0]);
    assert_eq!(findings("surety-cfi", "mov %rax, (%rdi)"), [""; 0]);
    for (finding, code) in [
        ("unchecked-return", "ret"),
        ("unchecked-return", "ud2; own_safe_ret: ret; after: nop"),
        ("unchecked-return", "jmp __x86_return_thunk"),
        ("unchecked-branch", "call __x86_indirect_thunk_rdi"),
        ("lost-register", "call first; site; mov (%r11), %rax"),
        ("unmasked-store", "mov %rax, (%rdi)"),
        ("monitor-breach", "call surety_monitor_flush + 5; site"),
        (
            "privileged-instruction",
            "6: lidt (%rax); 7: pair .surety_boot_only, 6b, 7b, 0",
        ),
    ] {
        assert_eq!(findings("surety-monitor", code), [finding], "{code}");
    }
}

#[test]
fn without_a_table_a_constant_can_pass_for_a_type() {
    let constant = "constant: pop %rdi; mov $0x1234567, %ecx; ud2";
    assert!(findings(&format!("{CHECKS}{SOUND}{constant}")).is_empty());
    let kcfi =
        format!("function first, 0x1234567; type_check 0x1234567; call *%r11; ud2; {constant}");
    assert_eq!(findings(&kcfi), ["stray-label constant"]);
}

#[test]
fn gadgets_start_inside_instructions_too() {
    // From the first byte, and from the constant's `pop %rdi`, `pop %rax` and `ret`.
    let report = report("only: mov $0x06c3585f, %eax; ret");
    assert_eq!(
        report["gadgets"],
        json!({"total": 5, "plain_returns": 5, "permitted": 5})
    );
    assert_eq!(report["air"], 0.0);
}

#[test]
fn an_exception_allows_one_finding_in_one_symbol() {
    let code = format!("{CHECKS}{SOUND} early: ret");
    let run = |list| audit(&code, list, "--exceptions allowed");
    let allowed = run("\u{feff}# Why.\r\n\r\nunchecked-return  early: it is first\r\n");
    assert_eq!(allowed.status, 0, "{allowed:?}");
    assert!((allowed.stdout).contains(" unchecked-return early+0x0, allowed: it is first\n"));
    assert_eq!(run("unchecked-branch early: no").status, 1);
    assert_eq!(run("unchecked-return late: no").status, 1);
    let refused = run("\nunchecked-return early:");
    assert_eq!(refused.status, 2);
    assert!((refused.stderr).contains("allowed:2: expected FINDING SYMBOL: REASON"));
}

#[test]
fn what_is_no_kernel_is_refused() {
    for (making, message) in [
        ("cc -c kernel.s -o vmlinux", "no vmlinux for x86-64"),
        (
            "cc -nostdlib -static -no-pie -s -Wl,-e0 kernel.s -o vmlinux",
            "stripped",
        ),
        ("head -c 100 /bin/sh >vmlinux", "vmlinux: "),
    ] {
        let folder = Folder::with(&[("kernel.s", "start: ret\n")]);
        let finished = folder.sh(&format!("{making} && lab audit vmlinux"));
        assert_eq!(finished.status, 2, "{finished:?}");
        assert!(finished.stderr.contains(message), "{finished:?}");
    }
}
