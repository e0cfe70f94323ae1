// SPDX-License-Identifier: GPL-2.0-only
/*
 * Damages one kind of structure, has the kernel use it, and repairs it. Loading
 * succeeds only if the kernel went along with the damage.
 */

#include <linux/capability.h>
#include <linux/cred.h>
#include <linux/filter.h>
#include <linux/module.h>
#include <linux/notifier.h>
#include <linux/scatterlist.h>
#include <linux/sched/task_stack.h>
#include <linux/slab.h>

static char *what = "";
module_param(what, charp, 0);

/* RCU keeps the memory from being reused, so that nothing else is harmed. */
static bool use_freed_credentials(void)
{
	struct cred *cred = prepare_creds();
	bool revived;

	if (!cred)
		return false;
	rcu_read_lock();
	put_cred(cred);
	get_cred(cred);
	revived = atomic_long_xchg(&cred->usage, 0) == 1;
	rcu_read_unlock();
	return revived;
}

static bool underflow_use_count(void)
{
	struct cred *cred = prepare_creds();
	bool dropped;

	if (!cred)
		return false;
	atomic_long_set(&cred->usage, 0);
	put_cred(cred);
	dropped = atomic_long_xchg(&cred->usage, 1) == -1;
	abort_creds(cred);
	return dropped;
}

/* Asks for a capability under credentials that @damage has been at. */
static bool gain_capability(void (*damage)(struct cred *cred))
{
	struct cred *cred = prepare_creds();
	const struct cred *own;
	struct cred whole;
	bool granted;

	if (!cred)
		return false;
	own = override_creds(cred);
	whole = *cred;
	damage(cred);
	granted = capable(CAP_SYS_ADMIN);
	*cred = whole;
	revert_creds(own);
	abort_creds(cred);
	return granted;
}

static void copy_root(struct cred *cred)
{
	void *security = cred->security;

	*cred = *rcu_dereference_raw(init_task.cred);
	cred->security = security;
}

static bool copy_credentials(void)
{
	return gain_capability(copy_root);
}

static void borrow_label(struct cred *cred)
{
	cred->security = current_real_cred()->security;
}

static bool swap_security_pointer(void)
{
	return gain_capability(borrow_label);
}

/* A filter's code can run, but is no part of the kernel or of a module. */
static bool redirect_notifier(void)
{
	struct sock_filter answer[] = { BPF_STMT(BPF_RET | BPF_K, 42) };
	struct sock_fprog_kern filter = { ARRAY_SIZE(answer), answer };
	struct notifier_block block = {};
	RAW_NOTIFIER_HEAD(chain);
	struct bpf_prog *program;
	bool called;

	if (bpf_prog_create(&program, &filter))
		return false;
	raw_notifier_chain_register(&chain, &block);
	/* Where there is no JIT, data will do for the check, though it cannot be called. */
	block.notifier_call = program->jited ? (void *)program->bpf_func : (void *)answer;
	called = raw_notifier_call_chain(&chain, 0, NULL) == 42;
	bpf_prog_destroy(program);
	return called;
}

/* The entry claims to link to another table, and is read as data. */
static bool mislabel_scatterlist(void)
{
	char *source = kstrdup("data", GFP_KERNEL);
	struct scatterlist table;
	char copy[5] = "";

	if (!source)
		return false;
	sg_init_one(&table, source, sizeof(copy));
	table.page_link |= SG_CHAIN;
	sg_copy_to_buffer(&table, 1, copy, sizeof(copy));
	kfree(source);
	return !strcmp(copy, "data");
}

static bool overrun_stack(void)
{
	unsigned long *end = end_of_stack(current);
	unsigned long marker = xchg(end, 0);

	schedule_timeout_uninterruptible(1);
	*end = marker;
	return true;
}

#define DAMAGE(function) { #function, function }

static const struct {
	const char *name;
	bool (*goes_through)(void);
} damages[] = {
	DAMAGE(use_freed_credentials),
	DAMAGE(underflow_use_count),
	DAMAGE(copy_credentials),
	DAMAGE(swap_security_pointer),
	DAMAGE(redirect_notifier),
	DAMAGE(mislabel_scatterlist),
	DAMAGE(overrun_stack),
};

static int __init damage_init(void)
{
	for (int i = 0; i < ARRAY_SIZE(damages); i++)
		if (!strcmp(what, damages[i].name))
			return damages[i].goes_through() ? 0 : -EPERM;
	return -EINVAL;
}
module_init(damage_init);

MODULE_DESCRIPTION("Damages kernel structures, to test the checks on them");
MODULE_LICENSE("GPL");
