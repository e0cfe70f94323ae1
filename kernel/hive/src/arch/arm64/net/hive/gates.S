/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * The helpers that keep r0 to r5, or that handle the reserved registers. Each
 * is safe whatever the code puts in the others. A trap in here counts as one of
 * the instruction that called it.
 */

#include <linux/linkage.h>
#include <asm/asm-extable.h>
#include <asm/assembler.h>

#include "gates.h"

#define GATE_FRAME	64
#define SAVED_EXIT	48

	.macro	push_frame
#ifdef CONFIG_ARM64_PTR_AUTH_KERNEL
	hint	#25	// paciasp
#endif
	stp	x29, x30, [sp, #-GATE_FRAME]!
	mov	x29, sp
	.endm

	.macro	pop_frame
	ldp	x29, x30, [sp], #GATE_FRAME
#ifdef CONFIG_ARM64_PTR_AUTH_KERNEL
	hint	#29	// autiasp
#endif
	.endm

	.section .kprobes.text, "ax"

/* No gate: C calls it. arguments.h describes it. */
SYM_FUNC_START(hive_call_from)
	push_frame
	mov	x29, x5
	blr	x4
	pop_frame
	ret
SYM_FUNC_END(hive_call_from)

SYM_INNER_LABEL(hive_gates_start, SYM_L_GLOBAL)

/* Calls function x6 with a frame of its own. What it saves is out of the program's reach. */
SYM_FUNC_START(hive_function_gate)
	ldp	x12, x13, [x23, #HIVE_RUN_FUNCTIONS]
	and	x6, x6, x13
	add	x6, x12, x6, lsl #5
	ldp	x10, x11, [x6]
	ldr	x13, [x23, #HIVE_RUN_LAST_FRAME]
	cmp	x26, x13
	b.ls	4f
	subs	x28, x28, x11
	b.mi	3f
1:	push_frame
	stp	x19, x20, [sp, #16]
	stp	x21, x22, [sp, #32]
	str	x27, [sp, #SAVED_EXIT]
	sub	x25, x25, #HIVE_FRAME_SIZE
	sub	x26, x26, #HIVE_FRAME_SIZE
	adr	x27, 2f
	blr	x10
2:	add	x25, x25, #HIVE_FRAME_SIZE
	add	x26, x26, #HIVE_FRAME_SIZE
	ldp	x19, x20, [sp, #16]
	ldp	x21, x22, [sp, #32]
	ldr	x27, [sp, #SAVED_EXIT]
	pop_frame
	ret
3:	udf	#HIVE_UDF_TIMEOUT
	b	1b
4:	udf	#HIVE_UDF_OVERFLOW
SYM_FUNC_END(hive_function_gate)

/* Leaves every function, and so ends the invocation. */
SYM_CODE_START(hive_unwind)
	ldr	x10, [x23, #HIVE_RUN_FRAME]
1:	cmp	x26, x10
	b.hs	2f
	ldr	x27, [sp, #SAVED_EXIT]
	ldr	x29, [sp], #GATE_FRAME
	add	x26, x26, #HIVE_FRAME_SIZE
	b	1b
2:	ret	x27
SYM_CODE_END(hive_unwind)

/* Takes the place of the function at x6 in the table, once another program may replace it. */
SYM_FUNC_START(hive_replaceable_gate)
	push_frame
	stp	x0, x6, [sp, #16]
	mov	x0, x6
	bl	hive_call_replacement
	mov	x7, x0
	mov	x10, x1
	ldp	x0, x6, [sp, #16]
	pop_frame
	.irp	n, 1, 2, 3, 4
	mov	x\n, #0
	.endr
	cbz	x10, 1f
	mov	x7, #0
	ldr	x16, [x6, #16]
	br	x16
1:	ret	x27
SYM_FUNC_END(hive_replaceable_gate)

/* Makes the calling instruction's access in C: at x11, with x12 to store. x11 gets what is read. */
SYM_FUNC_START(hive_access_gate)
	mov	x13, #0
.Laccess:
	mov	x14, x30
	push_frame
	stp	x0, x1, [sp, #16]
	stp	x2, x3, [sp, #32]
	stp	x4, x7, [sp, #48]
	mov	x0, x14
	mov	x1, x11
	mov	x2, x12
	mov	x3, x7
	mov	x4, x13
	bl	hive_call_access
	mov	x11, x0
	mov	x12, x1
	ldp	x0, x1, [sp, #16]
	ldp	x2, x3, [sp, #32]
	ldp	x4, x7, [sp, #48]
	pop_frame
	cbnz	x12, 1f
	ret
1:	mov	x0, x11
	mov	x1, x12
	udf	#HIVE_UDF_HELPER
SYM_FUNC_END(hive_access_gate)

/* x11 gets the context's plain field of that number. */
SYM_FUNC_START(hive_field_gate)
	ldp	x13, x12, [x23, #HIVE_RUN_CONTEXT]
	and	x11, x11, #HIVE_PLAIN_FIELDS - 1
	add	x12, x12, x11, lsl #4
	ldp	x11, x14, [x12]
	ldr	x13, [x13, w11, uxtw]
	lsr	x11, x11, #32
	lsr	x13, x13, x11
	and	x11, x13, x14
	ret
SYM_FUNC_END(hive_field_gate)

/* x11 gets the kernel's bytes at x11, or zero if there are none. */
	.macro	kernel_gate, size, load, to
SYM_FUNC_START(hive_kernel_gate_\size)
	asr	x12, x11, #55
	cmn	x12, #1
	b.ne	3f
1:	\load	\to, [x11]
2:	ret
3:	mov	x13, #1
	b	.Laccess
	__ASM_EXTABLE_RAW(1b, 2b, EX_TYPE_KACCESS_ERR_ZERO,
			  EX_DATA_REG(ERR, wzr) | EX_DATA_REG(ZERO, x11))
SYM_FUNC_END(hive_kernel_gate_\size)
	.endm

	kernel_gate 1, ldrb, w11
	kernel_gate 2, ldrh, w11
	kernel_gate 4, ldr, w11
	kernel_gate 8, ldr, x11

/* Stands for each helper that a program may not call. */
SYM_FUNC_START(hive_closed_gate)
	udf	#HIVE_UDF_EXCEPTION
SYM_FUNC_END(hive_closed_gate)

/* Stands for the code of a program that has been disabled. */
SYM_FUNC_START(hive_disabled_code)
	mov	x10, #HIVE_FAULTED
	stur	x10, [x23, #HIVE_RUN_CHORES]
	ret	x27
SYM_FUNC_END(hive_disabled_code)

SYM_INNER_LABEL(hive_gates_end, SYM_L_GLOBAL)
