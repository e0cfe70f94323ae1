// SPDX-License-Identifier: GPL-2.0-only
/* What a hit costs by each mechanism, in nanoseconds of the guest's clock. */

#include "probing.h"

#include <asm/text-patching.h>

MODULE_DESCRIPTION("Measures a hit");

#define CALLS 20000
#define REPEATS 50

static long sink;

static noinline void callee(void)
{
	WRITE_ONCE(sink, 0);
}

/* A jump fits over its store. Its call needs the nop. */
static noinline void target(void)
{
	WRITE_ONCE(sink, 1);
	callee();
	WRITE_ONCE(sink, 2);
}

static int do_nothing(struct kprobe *probe, struct pt_regs *regs)
{
	return 0;
}

static u64 best_time(void)
{
	u64 best = U64_MAX;

	for (int repeat = 0; repeat < REPEATS; repeat++) {
		u64 start = ktime_get_ns();

		for (int i = 0; i < CALLS; i++)
			target();
		best = min(best, ktime_get_ns() - start);
		cond_resched();
	}
	return best;
}

static int measure(const char *name, u8 *at, enum mechanism expected, u64 unprobed)
{
	struct kprobe probe = { .addr = at, .pre_handler = do_nothing };
	int error = allow_optimization(expected != TRAP) ?: register_kprobe(&probe);

	if (error)
		return error;
	if (mechanism_of(&probe) == expected)
		pr_info("%s %llu\n", name, (best_time() - unprobed) / CALLS);
	else
		error = -EPROTO;
	unregister_kprobe(&probe);
	unexported(wait_for_kprobe_optimizer)();
	return error;
}

static int __init hit_init(void)
{
	u64 unprobed = best_time();
	struct insn insn;
	u8 *call = NULL;

	for_each_instruction(at, &insn, target)
		if (insn.opcode.bytes[0] == CALL_INSN_OPCODE)
			call = at;
	return measure("trap", call, TRAP, unprobed) ?: measure("nop", call, NOP, unprobed) ?:
	       measure("jump", (u8 *)target, JUMP, unprobed);
}
module_init(hit_init);
