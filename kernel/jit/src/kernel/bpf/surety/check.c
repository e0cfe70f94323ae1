// SPDX-License-Identifier: GPL-2.0-only
/* Has the helper check the code of an isolated eBPF program. */
#include <linux/err.h>
#include <linux/string.h>

#include "internal.h"

/**
 * surety_jit_check - get the proved checker's verdict
 * @code: the code and its lists
 * @size: their length in bytes, at most SURETY_JIT_MAX_ISOLATED
 * @verdict: where to put the answer
 *
 * Context: Sleeps.
 * Return: 0 if there is a verdict, or an error of surety_jit_ask().
 */
int surety_jit_check(const struct surety_jit_isolated *code, u32 size,
		     struct surety_jit_verdict *verdict)
{
	struct surety_jit_job job = {
		.version = SURETY_JIT_VERSION,
		.machine = surety_jit_arch.machine,
		.kind = SURETY_JIT_ISOLATED,
	};
	struct surety_jit_reply *reply = surety_jit_ask(&job, code, size, false);

	if (IS_ERR(reply))
		return PTR_ERR(reply);
	memcpy(verdict, reply->code, sizeof(*verdict));
	verdict->reason[sizeof(verdict->reason) - 1] = 0;
	surety_jit_reply_free(reply);
	return 0;
}
