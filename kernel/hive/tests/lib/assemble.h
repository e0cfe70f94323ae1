/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Assembles the text of the BPF conformance suite. Beyond that, ";" ends a line, "%" is
 * optional, helpers have names, and "lddw" takes "map:N", "value:N", "function:LABEL"
 * or a defined symbol.
 */
#ifndef ASSEMBLE_H
#define ASSEMBLE_H

#include <linux/bpf.h>

/* Newer than some systems' headers. */
#define SIGN_EXTENDING_LOAD 0x80

struct assembly {
	struct bpf_insn code[1024];
	int length;
	/* Where the label "fault" is, or -1. */
	int fault_at;
};

/* By number, without "bpf_". */
const char *helper_name(size_t number);
void define_symbol(const char *name, __u64 value);
/* The next call overwrites the result. */
struct assembly *assemble(const char *text);

#endif
