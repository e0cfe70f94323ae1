/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * What a program's code, the gates in assembly and the C code agree on. The
 * checker's side is Surety/Spec/Hive.lean.
 *
 * x23	the listed fields of the run		x26	the function's frame in the window
 * x24	the window				x27	where the function returns to
 * x25	r10					x28	the fuel
 */
#ifndef _HIVE_GATES_H
#define _HIVE_GATES_H

#define HIVE_FRAME_SIZE		512
#define HIVE_PLAIN_FIELDS	32

/* Offsets from x23. */
#define HIVE_RUN_WINDOW		-112
#define HIVE_RUN_FRAME		-96
#define HIVE_RUN_INNER		-80
#define HIVE_RUN_OUTER		-64
#define HIVE_RUN_FUNCTIONS	-48
#define HIVE_RUN_CONTEXT	-32
#define HIVE_RUN_LAST_FRAME	-16
#define HIVE_RUN_CHORES		-8

/* Operands of UDF, which enum hive_fault has too. */
#define HIVE_UDF_OVERFLOW	4
#define HIVE_UDF_TIMEOUT	5
#define HIVE_UDF_EXCEPTION	15
#define HIVE_UDF_HELPER		16

/* What is left to do when an invocation ends. */
#define HIVE_FAULTED		0x1
#define HIVE_BORROWED		0x2
#define HIVE_REACHED_FURTHER	0x4
#define HIVE_ACQUIRED		0x8
#define HIVE_TIMED		0x10
#define HIVE_HAS_TAIL		0x20
#define HIVE_UNUSUAL_PACKET	0x40

#ifndef __ASSEMBLY__
/* None of these follows the C convention. gates.S describes each. */
extern const char hive_gates_start[], hive_gates_end[];
extern const char hive_function_gate[], hive_replaceable_gate[], hive_access_gate[];
extern const char hive_field_gate[], hive_closed_gate[], hive_disabled_code[], hive_unwind[];
extern const char hive_kernel_gate_1[], hive_kernel_gate_2[];
extern const char hive_kernel_gate_4[], hive_kernel_gate_8[];
#endif

#endif
