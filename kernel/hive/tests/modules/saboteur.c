// SPDX-License-Identifier: GPL-2.0-only
/* Plants a bug in the compiler: some of the words that it is about to emit are changed. */

#include <linux/kprobes.h>
#include <linux/module.h>

/* A word is hit if it has @pattern under @mask. Its bits in @cleared then become @set. */
static unsigned int mask, pattern = 1, cleared, set;

module_param(mask, uint, 0644);
module_param(pattern, uint, 0644);
module_param(cleared, uint, 0644);
module_param(set, uint, 0644);

static int before_emitting(struct kprobe *probe, struct pt_regs *regs)
{
	u32 word = regs->regs[1];

	if ((word & mask) == pattern)
		regs->regs[1] = (word & ~cleared) | set;
	return 0;
}

static struct kprobe probe = { .symbol_name = "hive_emit", .pre_handler = before_emitting };

static int __init start(void)
{
	return register_kprobe(&probe);
}
module_init(start);

MODULE_DESCRIPTION("Plants bugs in the compiler of isolated BPF programs");
MODULE_LICENSE("GPL");
