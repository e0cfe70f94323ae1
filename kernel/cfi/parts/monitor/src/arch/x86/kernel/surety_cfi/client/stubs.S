/* SPDX-License-Identifier: GPL-2.0-only */
/* Where the monitor hands control to Linux, and Linux hands it back. */

#include <linux/errno.h>
#include <linux/linkage.h>

#include <asm/nospec-branch.h>
#include <asm/surety_state.h>
#include <asm/trapnr.h>
#include <asm/unwind_hints.h>

#include "../../../entry/calling.h"
#include "../monitor/entry.h"

/* Branches if the pt_regs at rsp is not where the thread will resume. */
.macro IF_USER_STATE_DIFFERS label:req
	movq	CPU(THREAD), %rdx
	.irp field, RIP, CS, RSP, SS
	movq	\field(%rsp), %rcx
	cmpq	USER(\field)(%rdx), %rcx
	jne	\label
	.endr
.endm

/* What Linux does on each way in from ring 3, before any return. It keeps rdi and rsi. */
.macro STOP_SPECULATION
#ifdef CONFIG_MITIGATION_IBRS_ENTRY
	ALTERNATIVE "", "call surety_monitor_restrict_branches", X86_FEATURE_KERNEL_IBRS
#endif
	UNTRAIN_RET
.endm

	.section .entry.text, "ax"

/* The stack has the processor's five words. */
SYM_CODE_START(surety_handle_system_call)
	UNWIND_HINT_IRET_REGS
	pushq	%rax
	PUSH_AND_CLEAR_REGS rax=$-ENOSYS
	movq	%rsp, %rdi
	movslq	%eax, %rsi
	STOP_SPECULATION
	CLEAR_BRANCH_HISTORY
	call	do_syscall_64
	testb	%al, %al
	jz	surety_return_to_user
	IF_USER_STATE_DIFFERS surety_return_to_user
	jmp	surety_monitor_end_system_call
SYM_CODE_END(surety_handle_system_call)

/* The stack has a pt_regs down to rdx. The vector is in edi, and the error code in rsi. */
SYM_CODE_START(surety_handle_user_event)
	UNWIND_HINT_IRET_REGS offset=RIP-RDX
	.irp register, rcx, rax, r8, r9, r10, r11, rbx, rbp, r12, r13, r14, r15
	pushq	%\register
	.endr
	UNWIND_HINT_REGS
	movq	%rsi, %rax
	CLEAR_REGS
	movq	%rax, %rsi
	STOP_SPECULATION
	movq	%rsp, %rdx
	call	surety_dispatch
SYM_INNER_LABEL(surety_return_to_user, SYM_L_GLOBAL)
	UNWIND_HINT_REGS
	IF_USER_STATE_DIFFERS 1f
	jmp	surety_monitor_return_to_user
1:	call	surety_check_own_user_state
	jmp	surety_monitor_return_to_user
SYM_CODE_END(surety_handle_user_event)

/* The stack has a whole pt_regs, and rcx points to the monitor's. */
SYM_CODE_START(surety_handle_nested_event)
	UNWIND_HINT_REGS
	movq	%rsi, %rax
	movq	%rcx, %rbp
	CLEAR_REGS clear_bp=0
	movq	%rax, %rsi
	/* Only these can come here from ring 3, or on the way from it. The monitor has seen to IBRS. */
	cmpl	$X86_TRAP_MC, %edi
	je	2f
	cmpl	$X86_TRAP_NMI, %edi
	jne	1f
2:	UNTRAIN_RET
1:	movq	%rsp, %rdx
	movq	%rbp, %rcx
	call	surety_dispatch_nested
	jmp	surety_monitor_resume
SYM_CODE_END(surety_handle_nested_event)

	.text

/* What this saves on the stack is for the unwinder. */
SYM_CODE_START(surety_switch_stacks)
	UNWIND_HINT_FUNC
	.irp register, rbp, rbx, r12, r13, r14, r15
	pushq	%\register
	.endr
	SURETY_MASK(%rdi)
	movq	%rsp, TASK_threadsp(%rdi)
	jmp	surety_monitor_swap
SYM_CODE_END(surety_switch_stacks)

SYM_CODE_START(surety_switched)
	UNWIND_HINT_FUNC
#ifdef CONFIG_STACKPROTECTOR
	movq	TASK_stack_canary(%rsi), %rax
	movq	%rax, PER_CPU_VAR(fixed_percpu_data + FIXED_stack_canary)
#endif
	FILL_RETURN_BUFFER %rax, RSB_CLEAR_LOOPS, X86_FEATURE_RSB_CTXSW
	jmp	__switch_to
SYM_CODE_END(surety_switched)
