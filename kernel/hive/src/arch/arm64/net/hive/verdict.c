// SPDX-License-Identifier: GPL-2.0-only
/* Has the proved checker look at a program's code, before that can run. */

#include <linux/surety_jit.h>

#include "internal.h"

static int ask(const struct hive *hive, struct surety_jit_verdict *verdict)
{
	struct surety_jit_isolated *request __free(kvfree) = NULL;
	size_t size = struct_size(request, words, hive->entry_count + hive->code_size);

	request = hive_alloc(1, size);
	if (!request)
		return -ENOMEM;
	request->helpers = HIVE_SERVICES;
	request->fields = sizeof_field(struct hive_run, fields);
	request->entries = hive->entry_count;
	memcpy(request->words, hive->entries, hive->entry_count * sizeof(u32));
	memcpy(request->words + hive->entry_count, hive->code, hive->code_size * sizeof(u32));
	return surety_jit_check(request, size, verdict);
}

static int refuse(const struct hive *hive, const struct surety_jit_verdict *verdict,
		  struct bpf_verifier_log *log)
{
	u32 word = min(verdict->index, hive->code_size - 1);
	u32 index = hive_index_at(hive, (u64)&hive->code[word]);

	hive_count(HIVE_COUNT_CHECK_REFUSED);
	/* Whatever the program, this is a bug in the compiler. */
	pr_err_ratelimited("hive: the checker refused %#010x in the code of \"%s\": %s\n",
			   hive->code[word], hive->prog->aux->name, verdict->reason);
	return hive_refuse(log, -EIO, "instruction %u: the checker refused its code: %s", index,
			   verdict->reason);
}

int hive_get_verdict(struct hive *hive, struct bpf_verifier_log *log)
{
	enum hive_check_mode mode = READ_ONCE(hive_check_mode);
	struct surety_jit_verdict verdict;
	int error;

	if (mode == HIVE_CHECK_OFF) {
		hive_count(HIVE_COUNT_CHECK_OFF);
		return 0;
	}
	error = ask(hive, &verdict);
	if (!error && verdict.is_refused)
		return refuse(hive, &verdict, log);
	if (error && mode == HIVE_CHECK_REQUIRE) {
		hive_count(HIVE_COUNT_CHECK_FAILED);
		/* libbpf would try again after EAGAIN. */
		return hive_refuse(log, error == -ENOMEM ? error : -ENOLINK,
				   "kernel.hive_check requires a verdict, and no helper gave one");
	}
	hive->is_checked = !error;
	hive_count(error ? HIVE_COUNT_CHECK_FALLBACK : HIVE_COUNT_CHECK_PASSED);
	return 0;
}
