// SPDX-License-Identifier: GPL-2.0-only
/* Says what the monitor has stopped. */

#include <linux/kdebug.h>
#include <linux/mm.h>
#include <linux/notifier.h>

#include <asm/trap_pf.h>

#include "client.h"

/* A masked store is this near to the end of monitor memory. */
#define REACH SZ_4G

long surety_report_refusal(long result, const char *what)
{
	static DEFINE_RATELIMIT_STATE(limit, HZ, 50);

	if (__ratelimit(&limit))
		pr_err("BUG: the monitor refused %s, at %pS\n", what, __builtin_return_address(0));
	DO_ONCE_LITE(dump_stack);
	add_taint(TAINT_WARN, LOCKDEP_STILL_OK);
	check_panic_on_warn("monitor");
	return result;
}

static const char *victim_at(unsigned long address, bool is_write)
{
	unsigned int level;
	pte_t *entry;

	/* An instruction that reads and then writes may fault on its read. */
	if (address - (SURETY_MONITOR_END - REACH) < 2 * REACH)
		return "monitor memory";
	entry = is_write && address >= PAGE_OFFSET ? lookup_address(address, &level) : NULL;
	if (!entry || !pte_present(*entry) || pte_pfn(*entry) >= surety_monitor.frame_count)
		return NULL;
	switch (surety_monitor.frames[pte_pfn(*entry)].type) {
	case SURETY_FRAME_ORDINARY:
		return NULL;
	case SURETY_FRAME_USER_TABLE:
	case SURETY_FRAME_KERNEL_TABLE:
		return "a page table";
	case SURETY_FRAME_CODE:
		return "code";
	case SURETY_FRAME_BYTECODE:
		return "bytecode";
	case SURETY_FRAME_CONSTANT:
		return "a constant";
	default:
		return "monitor memory";
	}
}

static int explain_oops(struct notifier_block *block, unsigned long event, void *data)
{
	const struct die_args *oops = data;
	const char *victim;

	/* Only a page fault has this title, and sets CR2. */
	if (event != DIE_OOPS || strcmp(oops->str, "Oops"))
		return NOTIFY_DONE;
	victim = victim_at(read_cr2(), oops->err & X86_PF_WRITE);
	if (victim)
		pr_err("BUG: the monitor stopped a write to %s, at %pS\n", victim, (void *)oops->regs->ip);
	return NOTIFY_DONE;
}

static int __init start_reporting(void)
{
	static struct notifier_block block = { .notifier_call = explain_oops };

	return register_die_notifier(&block);
}
early_initcall(start_reporting);
