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
    .macro return; call __x86_return_thunk; .endm
    .data; floor: .quad 0; .text
"#;

const CHECKS: &str = "
    __x86_return_thunk: mov 8(%rsp), %r11; check %r11, -4096, 2
    __x86_indirect_thunk_r11: check %r11, -8192, 0
    __x86_indirect_jump_thunk_r11: check %r11, -8192, 1
";

const SOUND: &str = "
    function first, 0x1234567; type_check 0x7654321; call __x86_indirect_thunk_r11; site; return
    function second, 0x7654321; call first; site; pop %rbx; return
    function third, 0x7654321; type_check 0x1234567; call __x86_indirect_jump_thunk_r11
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
fn each_flaw_is_found() {
    for (finding, code) in [
        ("unchecked-return", "ret"),
        ("unchecked-return", "lretq"),
        ("unchecked-return", "jmp __x86_return_thunk"),
        ("unchecked-return", "call __x86_return_thunk + 25"),
        ("unchecked-branch", "call *%rax"),
        ("unchecked-branch", "jmp *8(%rdi)"),
        ("unchecked-branch", "jmp __x86_indirect_jump_thunk_r11"),
        ("unchecked-branch", "type_check 0x1234567; call *%rax"),
        ("untyped-branch", "call __x86_indirect_thunk_r11"),
        (
            "untyped-branch",
            "jc 7f; type_check 0x1234567; 7: call __x86_indirect_thunk_r11",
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
    ] {
        let found = findings(&format!("{CHECKS}{SOUND} flawed: {code}"));
        assert_eq!(found, [format!("{finding} flawed")], "{code}");
    }
}

const MONITOR: &str = r#"
    .macro mask register, floor=surety_store_floor
        cmp \floor(%rip), \register; cmovl \floor(%rip), \register
    .endm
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
