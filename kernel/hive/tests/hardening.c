// SPDX-License-Identifier: GPL-2.0-only
/* The settings that govern Linux's JIT govern this compiler too. */

#include "lib/harness.h"

#define WORDS (PAGE / sizeof(__u32))

#define MOVZ 0x52800000
#define MOVK 0x72800000
#define ADD 0x91000000
#define SUBS 0xf1000000

/* Each way to put a constant in the code, with the one that shows if it is not blinded. */
static const struct use {
	const char *text;
	__u32 constant;
} uses[] = {
	{ "mov r2, 0x1badc0de", 0x1badc0de },
	{ "mul32 r2, 0x2badc0de", 0x2badc0de },
	{ "div r2, 0x3badc0de", 0x3badc0de },
	{ "jeq r2, 0x4badc0de, +1; mov r2, 1", 0x4badc0de },
	{ "jset32 r2, 0x5badc0de, +1; mov r2, 1", 0x5badc0de },
	{ "stw [r10-4], 0x6badc0de", 0x6badc0de },
	{ "stw [r6+48], 0x7badc0de", 0x7badc0de },
	{ "lddw r2, 0x0badc0de12345678", 0x0badc0de },
	{ "lddw r2, 0x123456780badc0de", 0x0badc0de },
	{ "jne r2, 0, +1; ldabsw 0x1badf00d", 0x1badf00d },
	{ "add r2, 0xabc", 0xabc },
	{ "jeq r2, 0xdef, +1; mov r2, 1", 0xdef },
};

static bool moves(__u32 word, __u32 half)
{
	return ((word & 0x7f800000) == MOVZ || (word & 0x7f800000) == MOVK) && (word >> 5 & 0xffff) == half;
}

static bool has_constant(const __u32 *code, __u32 constant)
{
	for (size_t i = 0; i + 1 < WORDS; i++) {
		__u32 operation = code[i] & 0xffc00000;

		if (moves(code[i], constant & 0xffff) && moves(code[i + 1], constant >> 16))
			return true;
		if ((operation == ADD || operation == SUBS) && (code[i] >> 10 & 0xfff) == constant)
			return true;
	}
	return false;
}

/* A short program lies within one page. */
static const __u32 *code_with(const char *use)
{
	char text[256];

	/* No code is made for what is known, or never read. */
	snprintf(text, sizeof(text), "mov r6, r1; ldxw r2, [r1+0]; %s; stxdw [r10-16], r2;" WATCHED("")
				     "mov r0, 0; exit", use);
	run_watched(load(SOCKET_FILTER, text));
	memory[0] = witness("pc") & -PAGE;
	CHECK_EQ(run(load(RAW_TRACEPOINT, "lddw r1, value:memory; mov r2, 4096; ldxdw r3, [r1+0];"
					  "call probe_read_kernel; exit")), 0);
	return (const __u32 *)memory;
}

/* At 1, Linux blinds only the programs of loaders who could not ask for isolation. */
static void blind(const void *argument)
{
	const struct use *use = argument;

	for (int level = 0; level <= 2; level++) {
		set_sysctl("net/core/bpf_jit_harden", level);
		CHECK_EQ(has_constant(code_with(use->text), use->constant), level < 2);
	}
}

static void no_code_is_made_with_the_jit_off(void)
{
	set_sysctl("net/core/bpf_jit_enable", 0);
	CHECK_EQ(try_load(XDP, "exit"), -EOPNOTSUPP);
	CHECK(strstr(load_log, "bpf_jit_enable"));
}

int main(void)
{
	for (size_t i = 0; i < COUNT(uses); i++)
		run_case(uses[i].text, blind, &uses[i]);
	run_tests(&(struct test)TEST(no_code_is_made_with_the_jit_off), 1);
	return finish_cases();
}
