// SPDX-License-Identifier: GPL-2.0-only
/* Tail calls. Each program has its own window, so one ends before the next is invoked. */

#include "internal.h"

struct chain {
	struct bpf_prog *next;
	u32 calls, depth;
};

static DEFINE_PER_CPU(struct chain *, current_chain);

static u32 follow(struct chain *chain, struct bpf_prog *prog, const void *context)
{
	u32 result;

	do {
		result = prog->aux->hive->invoke(context, prog->insnsi);
		prog = chain->next;
		chain->next = NULL;
	} while (prog);
	return result;
}

unsigned int hive_invoke_chain(const void *context, const struct bpf_insn *insns)
{
	struct chain chain = {}, *interrupted;
	u32 result;

	preempt_disable_notrace();
	interrupted = this_cpu_xchg(current_chain, &chain);
	result = follow(&chain, hive_of(insns)->prog, context);
	this_cpu_write(current_chain, interrupted);
	preempt_enable_notrace();
	return result;
}

/*
 * The value is negative if the call is made. As in Linux, one from a function other
 * than the main one @returns to that function's caller, with the low half of the value.
 */
struct hive_result hive_tail_call(struct hive_run *run, struct bpf_prog *next, bool returns)
{
	struct chain *chain = this_cpu_read(current_chain);
	bool has_packet = run->hive->kind->packets;
	u32 result;

	if (!next || chain->calls >= MAX_TAIL_CALL_CNT)
		return SUCCESS(0);
	chain->calls++;
	if (!returns) {
		chain->next = next;
		return SUCCESS(BIT(63));
	}
	if (chain->depth == HIVE_NESTED_TAIL_CALLS)
		return FAULT(HIVE_STACK_OVERFLOW, 0);
	if (has_packet && !hive_export_packet(run))
		return FAULT(HIVE_BUFFER, 0);
	chain->depth++;
	result = follow(chain, next, run->context);
	chain->depth--;
	if (has_packet && !hive_import_packet(run))
		return FAULT(HIVE_BUFFER, 0);
	return SUCCESS(BIT(63) | result);
}

void hive_cancel_tail_call(void)
{
	this_cpu_read(current_chain)->next = NULL;
}
