// SPDX-License-Identifier: GPL-2.0-only
/* Is called back and returned to in each way that a module can be. */

#include <linux/module.h>
#include <linux/smp.h>
#include <linux/static_call.h>

MODULE_DESCRIPTION("Makes ordinary branches");
MODULE_LICENSE("GPL");

static atomic_t visits;

static void visit(void *unused)
{
	atomic_inc(&visits);
}

DEFINE_STATIC_CALL_NULL(maybe_visit, visit);

/* Its one instruction is patched from a return to a jump, and back. */
static noinline void tail_call(void)
{
	static_call_cond(maybe_visit)(NULL);
}

static int __init visitor_init(void)
{
	on_each_cpu(visit, NULL, true);
	tail_call();
	static_call_update(maybe_visit, visit);
	tail_call();
	static_call_update(maybe_visit, NULL);
	tail_call();
	return atomic_read(&visits) == num_online_cpus() + 1 ? 0 : -EPROTO;
}
module_init(visitor_init);

static void __exit visitor_exit(void)
{
	on_each_cpu(visit, NULL, true);
}
module_exit(visitor_exit);
