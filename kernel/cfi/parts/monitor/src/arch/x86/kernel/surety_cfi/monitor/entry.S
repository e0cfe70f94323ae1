/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Every interrupt, exception and system call starts and ends here. The state to
 * resume goes to monitor memory first. Linux's handler gets a copy, on the stack
 * that it expects.
 *
 * A user's general registers and arithmetic flags are only in that copy.
 */

#include <linux/errno.h>
#include <linux/linkage.h>

#include <asm/msr-index.h>
#include <asm/nospec-branch.h>
#include <asm/page_types.h>
#include <asm/segment.h>
#include <asm/smap.h>
#include <asm/surety_state.h>
#include <asm/trapnr.h>

#include "../../../entry/calling.h"
#include "entry.h"

/* In a struct surety_context. */
#define SAVED(field)	8 + field
/* Linux pushes there when it emulates a call. */
#define STACK_GAP	48
#define USER_FLAGS	(X86_EFLAGS_CF | X86_EFLAGS_PF | X86_EFLAGS_AF | X86_EFLAGS_ZF | \
			 X86_EFLAGS_SF | X86_EFLAGS_TF | X86_EFLAGS_DF | X86_EFLAGS_OF | \
			 X86_EFLAGS_NT | X86_EFLAGS_RF | X86_EFLAGS_AC | X86_EFLAGS_ID)

.macro CONFINE_FLAGS register:req
	andq	$USER_FLAGS, \register
	orq	$X86_EFLAGS_IF | X86_EFLAGS_FIXED, \register
.endm

/* Completes a context that has rdi and rsi, with the vector from rdi. */
.macro SAVE_THE_REST
	.irp register, rdx, rcx, rax, r8, r9, r10, r11, rbx, rbp, r12, r13, r14, r15, rdi
	pushq	%\register
	.endr
.endm

.macro RESTORE_REGISTERS
	addq	$8, %rsp
	POP_REGS
	addq	$8, %rsp
.endm

/* Branches if \address is not in the monitor's code. */
.macro UNLESS_IN_MONITOR address:req, label:req
	cmpq	$surety_monitor_text_start, \address
	jb	\label
	cmpq	$surety_monitor_text_end, \address
	jae	\label
.endm

/* For a frame that has rdi and rsi: branches unless the event came in the monitor or its thunks. */
.macro UNLESS_MONITOR_WAS_RUNNING label:req
	testb	$3, CS - RSI(%rsp)
	jnz	\label
	movq	RSP - RSI(%rsp), %rsi
	cmpq	surety_store_floor(%rip), %rsi
	jl	.Lwas_running_\@
	movq	RIP - RSI(%rsp), %rsi
	UNLESS_IN_MONITOR %rsi, \label
.Lwas_running_\@:
.endm

.macro WRITE_GS_BASE source:req
	movl	$MSR_GS_BASE, %ecx
	movl	\source, %eax
	movl	4 + \source, %edx
	wrmsr
.endm

/*
 * An interrupt may poison the prediction on which AMD's safe return relies, so
 * the context at rsp takes it again from the start. Its ret is 5 bytes in.
 */
.macro RESTART_SAFE_RETURN safe_return:req, thunk:req
	cmpq	$\safe_return + 5, SAVED(RIP)(%rsp)
	je	.Lrestart_\@
	cmpq	$\safe_return, SAVED(RIP)(%rsp)
	jne	.Lelsewhere_\@
	addq	$8, SAVED(RSP)(%rsp)
.Lrestart_\@:
	movq	$\thunk, SAVED(RIP)(%rsp)
.Lelsewhere_\@:
.endm

	.section .surety_monitor.text, "ax"

	.balign	32, 0xcc
SYM_CODE_START_NOALIGN(monitor_vectors)
	vector = 0
	.rept IDT_ENTRIES
	/* The stack was aligned, so this tells whether there is an error code. */
	testb	$8, %spl
	jz	1f
	pushq	$0
1:	pushq	%rdi
	movl	$vector, %edi
	.if vector == X86_TRAP_NMI
	jmp	nmi
	.elseif vector == X86_TRAP_DF
	jmp	double_fault
	.elseif vector == X86_TRAP_MC
	jmp	machine_check
	.elseif vector == X86_TRAP_DB
	jmp	debug
	.else
	jmp	enter
	.endif
	.balign	32, 0xcc
	vector = vector + 1
	.endr
SYM_CODE_END(monitor_vectors)

SYM_CODE_START_LOCAL(enter)
	pushq	%rsi
	cld
	ASM_CLAC
	testb	$3, CS - RSI(%rsp)
	jz	.Lfrom_kernel
	swapgs
	FENCE_SWAPGS_USER_ENTRY
	movq	CPU(THREAD), %rsi
	.irp field, RIP, CS, EFLAGS, RSP, SS
	pushq	\field - RSI(%rsp)
	popq	USER(\field)(%rsi)
	.endr
.Lfrom_user:
	pushq	%rdx
	movq	%rsp, %rdx
	movq	SURETY_THREAD_STACK(%rsi), %rsp
	.irp field, SS, RSP, EFLAGS, CS, RIP
	pushq	USER(\field)(%rsi)
	.endr
	pushq	$-1
	.irp field, RDI, RSI, RDX
	pushq	\field - RDX(%rdx)
	.endr
	movq	ORIG_RAX - RDX(%rdx), %rsi
	jmp	surety_handle_user_event

.Lfrom_kernel:
	FENCE_SWAPGS_KERNEL_ENTRY
	/* Wherever the monitor allows interrupts, GS and the stack are the kernel's. */
	cmpl	$NUM_EXCEPTION_VECTORS, %edi
	jae	.Lnest
	movq	RIP - RSI(%rsp), %rsi
	UNLESS_IN_MONITOR %rsi, .Lnest
	cmpq	$.Liret_to_user, %rsi
	je	.Lbad_user_state
	cmpq	$monitor_msr_write, %rsi
	je	.Lbad_msr
	cmpq	$monitor_msr_read, %rsi
	je	.Lbad_msr
	cmpq	$monitor_gs_load, %rsi
	jne	.Lsave_and_fail
	movq	$monitor_gs_fault, RIP - RSI(%rsp)
	jmp	.Lretry
.Lbad_msr:
	movq	$monitor_msr_fault, RIP - RSI(%rsp)
.Lretry:
	popq	%rsi
	popq	%rdi
	addq	$8, %rsp
	iretq

	/* The fault is the user's. */
.Lbad_user_state:
	swapgs
	FENCE_SWAPGS_USER_ENTRY
	movq	CPU(THREAD), %rsi
	jmp	.Lfrom_user

.Lnest:
	SAVE_THE_REST
	movl	%esp, %eax
	andl	$PAGE_SIZE - 1, %eax
	cmpl	$SURETY_CONTEXT_FLOOR, %eax
	jb	.Lfail
	movq	CPU(SELF), %rbx
	movq	%rsp, SURETY_CPU_CONTEXT(%rbx)
	movq	SAVED(RSP)(%rsp), %rdx
	subq	$STACK_GAP, %rdx

	/* Hands the context at rsp to Linux, on the stack at rdx. */
.Lhandle:
#ifdef CONFIG_MITIGATION_SRSO
	testb	$3, SAVED(CS)(%rsp)
	jnz	1f
	RESTART_SAFE_RETURN srso_safe_ret, srso_return_thunk
	RESTART_SAFE_RETURN srso_alias_safe_ret, srso_alias_return_thunk
1:
#endif
	andq	$-16, %rdx
	SURETY_MASK(%rdx)
	leaq	SAVED(0)(%rsp), %rcx
	movq	%rdx, %rsp
	offset = SS
	.rept SS / 8 + 1
	pushq	offset(%rcx)
	offset = offset - 8
	.endr
	movq	ORIG_RAX(%rcx), %rsi
	movq	$-1, ORIG_RAX(%rsp)
	jmp	surety_handle_nested_event

SYM_INNER_LABEL(double_fault, SYM_L_LOCAL)
	pushq	%rsi
	cld
	ASM_CLAC
.Lsave_and_fail:
	SAVE_THE_REST
	/* Linux takes it for a double fault, and panics. Nothing is known of GS. */
.Lfail:
	sgdt	-10(%rsp)
	movq	-8(%rsp), %rbx
	andq	$-PAGE_SIZE, %rbx
	WRITE_GS_BASE SURETY_CPU_GS_BASE(%rbx)
	leaq	PAGE_SIZE(%rbx), %rax
	movq	%rax, SURETY_CPU_CONTEXT(%rbx)
	/* It can neither switch threads nor resume. */
	movq	$1, SURETY_CPU_IN_NMI(%rbx)
	movq	SURETY_CPU_FAULT_STACK(%rbx), %rdx
	movl	$X86_TRAP_DF, %edi
	jmp	.Lhandle

	/*
	 * This can interrupt any of the above, so it has stacks of its own for all of it.
	 * Any iret lets the next NMI in, so it can interrupt its own handler too.
	 */
SYM_INNER_LABEL(nmi, SYM_L_LOCAL)
	pushq	%rsi
	cld
	ASM_CLAC
	movq	%rsp, %rsi
	andq	$-PAGE_SIZE, %rsi
	btsq	%rdi, SURETY_CPU_DUE_VECTORS(%rsi)
	testb	$3, CS - RSI(%rsp)
	jnz	1f
	/* The last one's way out destroys nothing, so it is abandoned. */
	cmpq	$.Lleave_nmi, RIP - RSI(%rsp)
	jb	1f
	cmpq	$.Lhas_left_nmi, RIP - RSI(%rsp)
	jb	.Lnmi_again
1:	btsq	$0, SURETY_CPU_IN_NMI(%rsi)
	jc	.Lretry

	movq	%rsp, %rdi
	leaq	PAGE_SIZE(%rsi), %rsp
	.irp field, SS, RSP, EFLAGS, CS, RIP, ORIG_RAX, RDI, RSI
	pushq	\field - RSI(%rdi)
	.endr
	movl	$X86_TRAP_NMI, %edi
	SAVE_THE_REST
	movl	$MSR_GS_BASE, %ecx
	rdmsr
	movl	%eax, SURETY_CPU_OUTER_GS(%rsi)
	movl	%edx, SURETY_CPU_OUTER_GS + 4(%rsi)
	WRITE_GS_BASE SURETY_CPU_GS_BASE(%rsi)
	IBRS_ENTER save_reg=%r15
	movq	%r15, SURETY_CPU_OUTER_SPEC_CTRL(%rsi)
	movq	SURETY_CPU_CONTEXT(%rsi), %rax
	movq	%rax, SURETY_CPU_OUTER_CONTEXT(%rsi)
	movq	SURETY_CPU_DEBUG_TOP(%rsi), %rax
	movq	%rax, SURETY_CPU_OUTER_DEBUG_TOP(%rsi)
.Lhandle_nmi:
	movq	%rsp, SURETY_CPU_CONTEXT(%rsi)
	movq	SURETY_CPU_OUTER_DEBUG_TOP(%rsi), %rax
	addq	$SURETY_DEBUG_STACK_SIZE, %rax
	movq	%rax, SURETY_CPU_DEBUG_TOP(%rsi)
	movq	SURETY_CPU_NMI_STACK(%rsi), %rdx
	movl	$X86_TRAP_NMI, %edi
	bsfl	SURETY_CPU_DUE_VECTORS(%rsi), %edi
	btrl	%edi, SURETY_CPU_DUE_VECTORS(%rsi)
	jmp	.Lhandle

	/* Runs the handler once more, with the first one's context. */
.Lnmi_again:
	movq	$1, SURETY_CPU_IN_NMI(%rsi)
	leaq	PAGE_SIZE - SURETY_CONTEXT_SIZE(%rsi), %rsp
	WRITE_GS_BASE SURETY_CPU_GS_BASE(%rsi)
	IBRS_ENTER
	jmp	.Lhandle_nmi

	/*
	 * Intel's processors all get a machine check at once, and wait for each other in
	 * its handler. So one that is in the monitor must get there too, as for an NMI.
	 */
SYM_INNER_LABEL(machine_check, SYM_L_LOCAL)
	pushq	%rsi
	UNLESS_MONITOR_WAS_RUNNING .Lenter_from_own_stack
	popq	%rsi
	jmp	nmi

	/*
	 * This can interrupt anything too. The monitor is not debugged, nor are the thunks
	 * through which it returns. Elsewhere it is like any other exception.
	 */
SYM_INNER_LABEL(debug, SYM_L_LOCAL)
	pushq	%rsi
	UNLESS_MONITOR_WAS_RUNNING .Lenter_from_own_stack
	orq	$X86_EFLAGS_RF, EFLAGS - RSI(%rsp)
	andq	$~X86_EFLAGS_TF, EFLAGS - RSI(%rsp)
	jmp	.Lretry

	/* Moves the frame to where any other exception would have put it. */
.Lenter_from_own_stack:
	movq	%rsp, %rsi
	andq	$-PAGE_SIZE, %rsp
	movq	SURETY_CPU_CONTEXT(%rsp), %rsp
	.irp field, SS, RSP, EFLAGS, CS, RIP, ORIG_RAX, RDI
	pushq	\field - RSI(%rsi)
	.endr
	movq	(%rsi), %rsi
	jmp	enter
SYM_CODE_END(enter)

/* Resumes the latest context. */
SYM_CODE_START(surety_monitor_resume)
	cli
	movq	CPU(SELF), %rsi
	movq	SURETY_CPU_CONTEXT(%rsi), %rax
	testl	$PAGE_SIZE - 1, %eax
	jz	.Lnothing_to_resume
	movq	%rax, %rsp
	cmpq	$X86_TRAP_NMI, (%rsp)
	je	.Lleave_nmi
	addq	$SURETY_CONTEXT_SIZE, SURETY_CPU_CONTEXT(%rsi)
	RESTORE_REGISTERS
	iretq

.Lleave_nmi:
	cmpq	$0, SURETY_CPU_DUE_VECTORS(%rsi)
	jne	.Lnmi_again
	movq	$0, SURETY_CPU_IN_NMI(%rsi)
	movq	SURETY_CPU_OUTER_DEBUG_TOP(%rsi), %rax
	movq	%rax, SURETY_CPU_DEBUG_TOP(%rsi)
	movq	SURETY_CPU_OUTER_CONTEXT(%rsi), %rax
	movq	%rax, SURETY_CPU_CONTEXT(%rsi)
	movq	SURETY_CPU_OUTER_SPEC_CTRL(%rsi), %r15
	IBRS_EXIT save_reg=%r15
	WRITE_GS_BASE SURETY_CPU_OUTER_GS(%rsi)
	RESTORE_REGISTERS
	CLEAR_CPU_BUFFERS
	iretq
.Lhas_left_nmi:
	int3

.Lnothing_to_resume:
	ud2
SYM_CODE_END(surety_monitor_resume)

/* Goes to the thread's user state, with the other registers from the pt_regs at rsp. */
SYM_CODE_START(surety_monitor_return_to_user)
	cli
	movq	CPU(THREAD), %rax
	testb	$3, USER(CS)(%rax)
	jz	.Lnothing_to_resume
	movq	EFLAGS(%rsp), %rcx
	CONFINE_FLAGS %rcx
	movq	%rcx, USER(EFLAGS)(%rax)
	IBRS_EXIT
	POP_REGS
	movq	CPU(THREAD), %rsp
	addq	$SURETY_THREAD_USER, %rsp
	swapgs
	CLEAR_CPU_BUFFERS
.Liret_to_user:
	iretq
SYM_CODE_END(surety_monitor_return_to_user)

SYM_CODE_START(monitor_system_call)
	swapgs
	movq	%r11, PER_CPU_VAR(cpu_tss_rw + TSS_sp2)
	movq	CPU(THREAD), %r11
	movq	%rcx, USER(RIP)(%r11)
	movq	$__USER_CS, USER(CS)(%r11)
	movq	%rsp, USER(RSP)(%r11)
	movq	$__USER_DS, USER(SS)(%r11)
	movq	SURETY_THREAD_STACK(%r11), %rsp
	pushq	$__USER_DS
	pushq	USER(RSP)(%r11)
	movq	PER_CPU_VAR(cpu_tss_rw + TSS_sp2), %r11
	pushq	%r11
	pushq	$__USER_CS
	pushq	%rcx
	jmp	surety_handle_system_call
SYM_CODE_END(monitor_system_call)

/* The quick way back, with the pt_regs at rsp. Its r11 has the flags. */
SYM_CODE_START(surety_monitor_end_system_call)
	cli
	IBRS_EXIT
	POP_REGS
	movq	CPU(THREAD), %rcx
	testb	$3, USER(CS)(%rcx)
	jz	.Lnothing_to_resume
	movq	USER(RSP)(%rcx), %rsp
	movq	USER(RIP)(%rcx), %rcx
	/* Intel's processors would fault in ring 0. */
	cmpq	first_noncanonical(%rip), %rcx
	jae	.Lnothing_to_resume
	CONFINE_FLAGS %r11
	swapgs
	CLEAR_CPU_BUFFERS
	sysretq
SYM_CODE_END(surety_monitor_end_system_call)

/* 32-bit programs are told to use int $0x80. */
SYM_CODE_START(monitor_no_system_call)
	movl	$-ENOSYS, %eax
	CLEAR_CPU_BUFFERS
	sysretl
SYM_CODE_END(monitor_no_system_call)

	.section .rodata, "a"
	.balign	8
SYM_DATA_LOCAL(first_noncanonical, .quad 1 << 47)
