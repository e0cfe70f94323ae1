// SPDX-License-Identifier: GPL-2.0-only
/* The administrator's view: kernel.surety_jit.* and /proc/surety_jit. */
#include <linux/capability.h>
#include <linux/init.h>
#include <linux/proc_fs.h>
#include <linux/seq_file.h>
#include <linux/string.h>
#include <linux/sysctl.h>

#include "internal.h"

enum surety_jit_mode surety_jit_mode __read_mostly = SURETY_JIT_PREFER;
unsigned int surety_jit_timeout_ms __read_mostly = 5 * MSEC_PER_SEC;
struct surety_jit_counters surety_jit_counters;

const char * const surety_jit_kind_names[SURETY_JIT_KINDS] = {
	[SURETY_JIT_SECCOMP]	= "seccomp",
	[SURETY_JIT_SOCKET]	= "socket",
	[SURETY_JIT_INET_DIAG]	= "inet_diag",
};

static const char * const path_names[SURETY_JIT_PATHS] = {
	[SURETY_JIT_PATH_NATIVE]	= "native",
	[SURETY_JIT_PATH_FALLBACK]	= "fallback",
	[SURETY_JIT_PATH_FAILED]	= "failed",
	[SURETY_JIT_PATH_OFF]		= "off",
};

static const char * const mode_names[] = {
	[SURETY_JIT_OFF]	= "off",
	[SURETY_JIT_PREFER]	= "prefer",
	[SURETY_JIT_REQUIRE]	= "require",
};

static int mode_handler(const struct ctl_table *table, int write, void *buffer,
			size_t *lenp, loff_t *ppos)
{
	char name[16];
	const struct ctl_table text = { .data = name, .maxlen = sizeof(name) };
	int ret;

	if (write && !capable(CAP_SYS_ADMIN))
		return -EPERM;

	strscpy(name, mode_names[READ_ONCE(surety_jit_mode)]);
	ret = proc_dostring(&text, write, buffer, lenp, ppos);
	if (ret || !write)
		return ret;

	ret = sysfs_match_string(mode_names, name);
	if (ret < 0)
		return ret;

	WRITE_ONCE(surety_jit_mode, ret);
	return 0;
}

static int timeout_handler(const struct ctl_table *table, int write,
			   void *buffer, size_t *lenp, loff_t *ppos)
{
	if (write && !capable(CAP_SYS_ADMIN))
		return -EPERM;

	return proc_douintvec_minmax(table, write, buffer, lenp, ppos);
}

/* Half the time after which a waiter for the installer's locks counts as hung. */
static unsigned int max_timeout_ms = 60 * MSEC_PER_SEC;

static struct ctl_table sysctls[] = {
	{
		.procname	= "mode",
		.mode		= 0644,
		.proc_handler	= mode_handler,
	},
	{
		.procname	= "timeout_ms",
		.data		= &surety_jit_timeout_ms,
		.maxlen		= sizeof(surety_jit_timeout_ms),
		.mode		= 0644,
		.proc_handler	= timeout_handler,
		.extra1		= SYSCTL_ONE,
		.extra2		= &max_timeout_ms,
	},
};

static int counters_show(struct seq_file *seq, void *unused)
{
	const struct surety_jit_counters *all = &surety_jit_counters;
	int kind, path;
	bool built_in;

	for (kind = 0; kind < SURETY_JIT_KINDS; kind++) {
		for (path = 0; path < SURETY_JIT_PATHS; path++)
			seq_printf(seq, "%s_%s %ld\n",
				   surety_jit_kind_names[kind], path_names[path],
				   atomic_long_read(&all->paths[kind][path]));
	}
	seq_printf(seq, "timeouts %ld\n", atomic_long_read(&all->timeouts));
	seq_printf(seq, "bad_replies %ld\n", atomic_long_read(&all->bad_replies));
	seq_printf(seq, "live_requests %ld\n", atomic_long_read(&all->live_requests));
	seq_printf(seq, "live_images %ld\n", atomic_long_read(&all->live_images));
	seq_printf(seq, "live_bytes %ld\n", atomic_long_read(&all->live_bytes));
	seq_printf(seq, "helper_pid %d\n", surety_jit_helper_pid(&built_in));
	seq_printf(seq, "helper_built_in %d\n", built_in);
	return 0;
}

static int __init surety_jit_control_init(void)
{
	struct proc_dir_entry *dir = proc_mkdir("surety_jit", NULL);

	register_sysctl_init("kernel/surety_jit", sysctls);
	if (!dir ||
	    !proc_create_single("counters", 0444, dir, counters_show) ||
	    !proc_create_seq("images", 0400, dir, &surety_jit_images_seq_ops))
		return -ENOMEM;
	return 0;
}
device_initcall(surety_jit_control_init);
