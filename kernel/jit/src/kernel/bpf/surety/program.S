/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * The built-in helper's ELF file, as data. It is a program of its own, under
 * its own licences: it shares no symbol with the kernel, and runs in user space.
 */
	.section .init.rodata, "a"
	.globl	surety_jit_program, surety_jit_program_end
surety_jit_program:
#ifdef PROGRAM
	.incbin	PROGRAM
#endif
surety_jit_program_end:
