/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * The compiler sends every return and indirect branch here. Objtool makes each
 * of those a call, so that a violation's source is on the stack.
 *
 * The target stays in r11 from its check to its use, out of other processors'
 * reach. That is why a return ends in a jump.
 */

#include <linux/export.h>
#include <linux/linkage.h>
#include <linux/stringify.h>
#include <linux/surety_cfi.h>

#include <asm/nospec-branch.h>
#include <asm/pgtable_types.h>
#include <asm/unwind_hints.h>

/* Drops \words from the stack, and goes to r11 if it is in \table. */
.macro BRANCH_WITHIN table:req, words:req, trap:req
	cmpq	surety_cfi_floor(%rip), %r11
	jb	2f
	btq	%r11, \table
	jnc	2f
1:
	.if \words
	addq	$8 * \words, %rsp
	UNWIND_HINT_UNDEFINED
	.endif
	ANNOTATE_RETPOLINE_SAFE
	jmp	*%r11
	int3
2:
	UNWIND_HINT_FUNC
	cmpq	$-1, surety_cfi_floor(%rip)
	je	1b
SYM_INNER_LABEL(\trap, SYM_L_GLOBAL)
	ud2
	/* The violation was only logged. */
	UNWIND_HINT_FUNC
	jmp	1b
.endm

	.section .noinstr.text, "ax"

SYM_CODE_START(__x86_return_thunk)
	UNWIND_HINT_FUNC
	movq	8(%rsp), %r11
	BRANCH_WITHIN __stringify(SURETY_CFI_RETURN_SITES), 2, __x86_indirect_refused_return
SYM_CODE_END(__x86_return_thunk)
EXPORT_SYMBOL(__x86_return_thunk)

SYM_CODE_START(__x86_indirect_thunk_r11)
	UNWIND_HINT_FUNC
	BRANCH_WITHIN __stringify(SURETY_CFI_ENTRIES), 0, __x86_indirect_refused_call
SYM_CODE_END(__x86_indirect_thunk_r11)
EXPORT_SYMBOL(__x86_indirect_thunk_r11)

/* Objtool reaches this by its distance from the one above. */
	.org __x86_indirect_thunk_r11 + 64, 0xcc
SYM_CODE_START_NOALIGN(__x86_indirect_jump_thunk_r11)
	UNWIND_HINT_FUNC
	BRANCH_WITHIN __stringify(SURETY_CFI_ENTRIES), 1, __x86_indirect_refused_jump
SYM_CODE_END(__x86_indirect_jump_thunk_r11)
