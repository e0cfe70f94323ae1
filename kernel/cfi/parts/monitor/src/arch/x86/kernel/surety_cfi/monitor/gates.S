/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * The ways into the monitor. None is in a table of targets, so only a direct
 * branch gets here, and the audit checks that each goes to one of these names.
 */

#include <linux/errno.h>
#include <linux/export.h>
#include <linux/linkage.h>

#include <asm/apicdef.h>
#include <asm/msr-index.h>
#include <asm/nospec-branch.h>
#include <asm/page_types.h>
#include <asm/segment.h>
#include <asm/surety_state.h>

#include "../../../entry/calling.h"
#include "entry.h"

/* Linux has these only in headers for C, or not at all. */
#define MSR_KVM_POLL_CONTROL	0x4b564d05
#define MSR_KVM_ASYNC_PF_ACK	0x4b564d07
#define MSR_AMD64_SMCA_MC0_CTL	0xc0002000
#define MSR_AMD64_MC_THRESHOLDS	0xc0000408
#define HWCR_WRITABLE_STATUS	(1 << 18)
#define HWCR_NO_BOOST		(1 << 25)

	.section .surety_monitor.text, "ax"

/* Runs an operation in C, below the latest context. */
.macro GATE name:req
SYM_CODE_START(surety_monitor_\name)
	pushfq
	cli
	cld
	movq	%rsp, %rax
	movq	CPU(CONTEXT), %rsp
	pushq	%rax
	call	monitor_\name
	popq	%rsp
	popfq
	testq	%rdx, %rdx
	jnz	refuse
	CHECKED_RETURN
SYM_CODE_END(surety_monitor_\name)
.endm

SYM_CODE_START_LOCAL(refuse)
	movq	%rax, %rdi
	movq	%rdx, %rsi
	jmp	surety_report_refusal
SYM_CODE_END(refuse)

.irp name, set_entry, swap_entry, declare, remove, load_root, withdraw, flush, release, \
	create_thread, set_user_state, amend, write_cr0, write_cr4, load_tls, \
	stage, write_staged, donate, permit, add_edge, admit, admit_filter, forget, patch, lock_code, \
	seal, unmap_bytecode, set_interrupt, take_dma_fault, start_cpu, finish_boot, reset
	GATE \name
.endr

/* An interrupt here saves the registers in monitor memory, so this needs no stack. */
SYM_CODE_START(surety_monitor_write_msr)
	movl	%edi, %ecx
	cmpb	$0, surety_monitor + SURETY_HAS_BOOTED(%rip)
	je	2f
	leaq	free_msrs(%rip), %r8
1:	movl	%ecx, %eax
	subl	(%r8), %eax
	cmpl	4(%r8), %eax
	jb	2f
	addq	$8, %r8
	cmpl	$0, 4(%r8)
	jne	1b
4:	addq	$16, %r8
	cmpl	$0, -8(%r8)
	je	3f
	cmpl	-8(%r8), %ecx
	jne	4b
SYM_INNER_LABEL(monitor_msr_read, SYM_L_GLOBAL)
	rdmsr
	shlq	$32, %rdx
	orq	%rdx, %rax
	xorq	%rsi, %rax
	testq	%rax, (%r8)
	jnz	3f
2:	movl	%esi, %eax
	movq	%rsi, %rdx
	shrq	$32, %rdx
SYM_INNER_LABEL(monitor_msr_write, SYM_L_GLOBAL)
	wrmsr
	xorl	%eax, %eax
	CHECKED_RETURN
SYM_INNER_LABEL(monitor_msr_fault, SYM_L_GLOBAL)
	movl	$-EIO, %eax
	CHECKED_RETURN
3:	movq	$-EPERM, %rax
	leaq	msr_refusal(%rip), %rdx
	jmp	refuse
SYM_CODE_END(surety_monitor_write_msr)

/* The next two run on the way into the kernel, so no return comes before their write. */
SYM_CODE_START(surety_monitor_restrict_branches)
	IBRS_ENTER
	CHECKED_RETURN
SYM_CODE_END(surety_monitor_restrict_branches)

/* The command is in edx and eax. */
SYM_CODE_START(surety_monitor_forget_branches)
	movl	$MSR_IA32_PRED_CMD, %ecx
	wrmsr
	CHECKED_RETURN
SYM_CODE_END(surety_monitor_forget_branches)

/* The kernel's own base never changes, since stores to per-processor data rest on it. */
SYM_CODE_START(surety_monitor_load_gs)
	pushfq
	cli
	swapgs
SYM_INNER_LABEL(monitor_gs_load, SYM_L_GLOBAL)
	movl	%edi, %gs
1:	mfence
	swapgs
	popfq
	CHECKED_RETURN
SYM_INNER_LABEL(monitor_gs_fault, SYM_L_GLOBAL)
	/* On some processors a null selector leaves the base as it was. */
	movl	$__USER_DS, %eax
	movl	%eax, %gs
	xorl	%eax, %eax
	movl	%eax, %gs
	jmp	1b
SYM_CODE_END(surety_monitor_load_gs)

.macro EACH_SAVED_REGISTER action:req
	offset = SURETY_THREAD_REGISTERS
	.irp register, r15, r14, r13, r12, rbx, rbp
	\action %\register, offset
	offset = offset + 8
	.endr
.endm

.macro SAVE register:req, offset:req
	movq	\register, \offset(%r9)
.endm

.macro LOAD register:req, offset:req
	movq	\offset(%rdx), \register
.endm

#define RETURN_ADDRESS (6 * 8)

/*
 * Switches to the thread in frame rdx, and keeps rdi and rsi. The stack has a
 * struct inactive_task_frame, of which only the return address is believed.
 */
SYM_CODE_START(surety_monitor_swap)
	cli
	movq	CPU(SELF), %r10
	cmpq	$0, SURETY_CPU_IN_NMI(%r10)
	jne	1f
	cmpq	surety_monitor + SURETY_FRAME_COUNT(%rip), %rdx
	jae	1f
	movq	%rdx, %r8
	shlq	$4, %r8
	addq	surety_monitor + SURETY_FRAMES(%rip), %r8
	movb	$SURETY_FRAME_SLEEPING, %al
	movb	$SURETY_FRAME_RUNNING, %cl
	lock cmpxchgb %cl, (%r8)
	jne	1f

	movq	SURETY_CPU_THREAD(%r10), %r9
	EACH_SAVED_REGISTER SAVE
	movq	RETURN_ADDRESS(%rsp), %rax
	movq	%rax, SURETY_THREAD_REGISTERS + RETURN_ADDRESS(%r9)
	movq	%rsp, SURETY_THREAD_SP(%r9)
	movq	SURETY_CPU_CONTEXT(%r10), %rax
	movq	%rax, SURETY_THREAD_CONTEXT(%r9)

	shlq	$PAGE_SHIFT, %rdx
	addq	surety_monitor + SURETY_WINDOW_BASE(%rip), %rdx
	movq	%rdx, SURETY_CPU_THREAD(%r10)
	movq	SURETY_THREAD_CONTEXT(%rdx), %rax
	movq	%rax, SURETY_CPU_CONTEXT(%r10)
	xchgq	%r8, SURETY_CPU_THREAD_FRAME(%r10)
	movb	$SURETY_FRAME_SLEEPING, (%r8)

	EACH_SAVED_REGISTER LOAD
	movq	SURETY_THREAD_SP(%rdx), %rsp
	addq	$RETURN_ADDRESS + 8, %rsp
	pushq	SURETY_THREAD_REGISTERS + RETURN_ADDRESS(%rdx)
	jmp	surety_switched

	/* The scheduler cannot go on from this. */
1:	ud2
SYM_CODE_END(surety_monitor_swap)

.irp name, set_entry, swap_entry, declare, remove, load_root, withdraw, flush, release, \
	create_thread, set_user_state, write_cr0, write_cr4, load_tls, permit, patch, write_msr, load_gs, \
	seal, set_interrupt
	EXPORT_SYMBOL_GPL(surety_monitor_\name)
.endr

	.section .rodata, "a"
	.balign	8

/* What a store's address is raised to. */
SYM_DATA(surety_store_floor, .quad SURETY_MONITOR_END)
EXPORT_SYMBOL(surety_store_floor)
/* And its offset from GS, which is in the direct map or above. */
SYM_DATA(surety_offset_floor, .quad -(1 << 40))
EXPORT_SYMBOL(surety_offset_floor)

/* The first of each range, and how many. None of them moves an entry point or writes to memory. */
SYM_DATA_START_LOCAL(free_msrs)
	.long	MSR_KERNEL_GS_BASE, 1
	.long	MSR_IA32_TSC_DEADLINE, 1
	.long	APIC_BASE_MSR, 0x100
	.long	MSR_IA32_SPEC_CTRL, 2
	.long	MSR_FS_BASE, 1
	.long	MSR_IA32_FLUSH_CMD, 1
	.long	MSR_IA32_XFD, 2
	.long	MSR_IA32_TSC_ADJUST, 1
	.long	MSR_MISC_FEATURES_ENABLES, 1
	.long	MSR_TEST_CTRL, 1
	.long	MSR_AMD64_VIRT_SPEC_CTRL, 1
	.long	MSR_AMD64_LS_CFG, 1
	.long	MSR_KVM_POLL_CONTROL, 1
	.long	MSR_KVM_ASYNC_PF_ACK, 1
	/* Counters, and records of branches */
	.long	MSR_IA32_PERFCTR0, 8
	.long	MSR_IA32_PMC0, 8
	.long	MSR_P6_EVNTSEL0, 8
	.long	MSR_CORE_PERF_FIXED_CTR0, 4
	.long	MSR_CORE_PERF_FIXED_CTR_CTRL, 4
	.long	MSR_PERF_METRICS, 1
	.long	MSR_OFFCORE_RSP_0, 2
	.long	MSR_LBR_SELECT, 2
	.long	MSR_LBR_NHM_FROM, 0x60
	.long	MSR_LBR_INFO_0, 32
	.long	MSR_ARCH_LBR_CTL, 2
	.long	MSR_K7_EVNTSEL0, 8
	.long	MSR_F15H_PERF_CTL, 12
	.long	MSR_F16H_L2I_PERF_CTL, 0x18
	.long	MSR_AMD64_PERF_CNTR_GLOBAL_STATUS, 3
	.long	MSR_AMD64_IBSFETCHCTL, MSR_AMD64_IBSCTL - MSR_AMD64_IBSFETCHCTL
	/* Frequencies, power and heat */
	.long	MSR_IA32_PERF_CTL, 4
	.long	MSR_IA32_ENERGY_PERF_BIAS, 3
	.long	MSR_PM_ENABLE, 8
	.long	MSR_AMD_PERF_CTL, 1
	.long	MSR_AMD_CPPC_CAP1, 5
	.long	MSR_PKG_CST_CONFIG_CONTROL, 1
	.long	MSR_IA32_POWER_CTL, 1
	.long	MSR_PKG_POWER_LIMIT, 1
	.long	MSR_DRAM_POWER_LIMIT, 1
	.long	MSR_PP0_POWER_LIMIT, 1
	.long	MSR_IA32_UMWAIT_CONTROL, 1
	/* Shares of the cache */
	.long	MSR_IA32_QM_EVTSEL, MSR_IA32_MBA_THRTL_BASE + 0x40 - MSR_IA32_QM_EVTSEL
	/* Machine checks */
	.long	MSR_IA32_MCG_STATUS, 2
	.long	MSR_IA32_MCG_EXT_CTL, 1
	.long	MSR_IA32_MC0_CTL, 4 * 32
	.long	MSR_IA32_MC0_CTL2, 32
	.long	MSR_AMD64_SMCA_MC0_CTL, 16 * 64
	.long	MSR_AMD64_MC_THRESHOLDS, 9
	.long	0, 0
	/* Each of these, and the bits of it that must stay. The branch trace store writes anywhere. */
	.quad	MSR_IA32_DEBUGCTLMSR, DEBUGCTLMSR_BTS
	.quad	MSR_IA32_MISC_ENABLE, ~(MSR_IA32_MISC_ENABLE_TURBO_DISABLE | MSR_IA32_MISC_ENABLE_TM1)
	.quad	MSR_K7_HWCR, ~(HWCR_NO_BOOST | HWCR_WRITABLE_STATUS)
	.quad	0, 0
SYM_DATA_END(free_msrs)

SYM_DATA_LOCAL(msr_refusal, .asciz "a write to an MSR")
