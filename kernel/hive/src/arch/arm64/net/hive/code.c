// SPDX-License-Identifier: GPL-2.0-only
/* Makes a program's code runnable, and finds it again by address. It never changes after that. */

#include <linux/cacheflush.h>

#include "internal.h"

/* By page number. A program's code shares no page. */
static DEFINE_XARRAY(code_pages);

bool hive_is_code(u64 address)
{
	return xa_load(&code_pages, address / PAGE_SIZE);
}

u32 hive_index_at(const struct hive *hive, u64 address)
{
	u32 word = (u32 *)address - hive->code, low = 0, high = hive->prog->len;

	while (high - low > 1) {
		u32 middle = (low + high) / 2;

		if (hive->starts[middle] <= word)
			low = middle;
		else
			high = middle;
	}
	return low;
}

/*
 * The gate masks a function's number. The main function and the padding lead to
 * the last entry, which only traps.
 */
static int list_functions(struct hive *hive)
{
	u32 last = hive->entry_count - 1, count = roundup_pow_of_two(last);
	int cpu;

	hive->functions = hive_alloc(count, sizeof(*hive->functions));
	if (!hive->functions)
		return -ENOMEM;
	for (u32 i = 0; i < count; i++) {
		struct hive_function *function = &hive->functions[i];
		u32 entry = i && i < last ? i : last;

		function->body = &hive->code[hive->entries[entry]];
		function->code = function->body;
		/* Its length pays for a run through it. A loop pays for itself. */
		function->fuel = HIVE_FRAMES;
		if (entry < hive->function_count)
			function->fuel += hive->entries[entry + 1 < hive->function_count ?
							entry + 1 : last] - hive->entries[entry];
	}
	hive_for_each_run(run, cpu, hive) {
		run->code = &hive->code[hive->entries[0]];
		run->functions = hive->functions;
		run->function_mask = count - 1;
	}
	return 0;
}

/* As Linux names a program, so that profiles and stack traces read the same. */
static void add_symbol(struct hive *hive)
{
	snprintf(hive->symbol.name, KSYM_NAME_LEN, "bpf_prog_%*phN_%s", BPF_TAG_SIZE,
		 hive->prog->tag, hive->prog->aux->name);
	INIT_LIST_HEAD_RCU(&hive->symbol.lnode);
	bpf_image_ksym_init(hive->code, hive->code_size * sizeof(u32), &hive->symbol);
	bpf_ksym_add(&hive->symbol);
}

int hive_publish_code(struct hive *hive)
{
	unsigned long first = (unsigned long)hive->header / PAGE_SIZE;
	int error = list_functions(hive);

	for (u32 page = 0; !error && page < hive->header->size / PAGE_SIZE; page++)
		error = xa_insert(&code_pages, first + page, hive, GFP_KERNEL);
	flush_icache_range((unsigned long)hive->code, (unsigned long)(hive->code + hive->code_size));
	error = error ?: bpf_jit_binary_lock_ro(hive->header);
	if (!error)
		add_symbol(hive);
	return error;
}

void hive_free_code(struct hive *hive)
{
	unsigned long first = (unsigned long)hive->header / PAGE_SIZE;

	if (hive->symbol.start)
		bpf_ksym_del(&hive->symbol);
	if (hive->header) {
		for (u32 page = 0; page < hive->header->size / PAGE_SIZE; page++)
			xa_erase(&code_pages, first + page);
		bpf_jit_binary_free(hive->header);
	}
	kvfree(hive->functions);
	kvfree(hive->entries);
	kvfree(hive->starts);
}
