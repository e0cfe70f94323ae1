// SPDX-License-Identifier: GPL-2.0-only
/* The administrator's view: the sysctls, and /proc/hive. */

#include <linux/proc_fs.h>
#include <linux/seq_file.h>
#include <linux/sysctl.h>

#include "internal.h"

unsigned int hive_budget_us = 10 * USEC_PER_MSEC;
unsigned int hive_own_asid;
unsigned int hive_check_mode = HIVE_CHECK_PREFER;

static const char *const default_names[] = {
	"verify", "isolate", "both", "isolate-or-verify", "both-or-verify", NULL
};

static const u8 default_meanings[] = {
	0,
	HIVE_ISOLATES,
	HIVE_ISOLATES | HIVE_VERIFIES,
	HIVE_ISOLATES | HIVE_FALLS_BACK,
	HIVE_ISOLATES | HIVE_VERIFIES | HIVE_FALLS_BACK,
};

static const char *const check_names[] = { "off", "prefer", "require", NULL };

static const char *const counter_names[HIVE_COUNTERS] = {
	"isolated", "both", "fallback", "failed",
	"check_passed", "check_refused", "check_fallback", "check_failed", "check_off",
};

static unsigned int machine_default;
static atomic_long_t counters[HIVE_COUNTERS];

static unsigned int current_default(void)
{
	return current->hive_default ? current->hive_default - 1 : READ_ONCE(machine_default);
}

u32 hive_default(void)
{
	return default_meanings[current_default()];
}

void hive_count(enum hive_counter counter)
{
	atomic_long_inc(&counters[counter]);
}

/* A sysctl whose value is one of the names in extra1. */
static int handle_name(const struct ctl_table *table, int write, void *buffer, size_t *length,
		       loff_t *position)
{
	const char *const *names = table->extra1;
	unsigned int *value = table->data;
	char name[32];
	const struct ctl_table text = { .data = name, .maxlen = sizeof(name) };
	int result;

	if (write && !capable(CAP_SYS_ADMIN))
		return -EPERM;
	strscpy(name, names[READ_ONCE(*value)]);
	result = proc_dostring(&text, write, buffer, length, position);
	if (result || !write)
		return result;
	result = __sysfs_match_string(names, -1, name);
	if (result < 0)
		return result;
	WRITE_ONCE(*value, result);
	return 0;
}

/* The most is well short of what Linux's watchdogs allow. */
static unsigned int least_budget = 100, most_budget = 5 * USEC_PER_SEC;
static unsigned int can_own_asid;

static struct ctl_table sysctls[] = {
	{
		.procname = "hive_default",
		.data = &machine_default,
		.mode = 0644,
		.proc_handler = handle_name,
		.extra1 = (void *)default_names,
	},
	{
		.procname = "hive_check",
		.data = &hive_check_mode,
		.mode = 0644,
		.proc_handler = handle_name,
		.extra1 = (void *)check_names,
	},
	{
		.procname = "hive_budget_us",
		.data = &hive_budget_us,
		.maxlen = sizeof(hive_budget_us),
		.mode = 0644,
		.proc_handler = proc_douintvec_minmax,
		.extra1 = &least_budget,
		.extra2 = &most_budget,
	},
	{
		.procname = "hive_own_asid",
		.data = &hive_own_asid,
		.maxlen = sizeof(hive_own_asid),
		.mode = 0644,
		.proc_handler = proc_douintvec_minmax,
		.extra2 = &can_own_asid,
	},
};

static int show_own_default(struct seq_file *file, void *unused)
{
	seq_printf(file, "%s\n", default_names[current_default()]);
	return 0;
}

static int open_own_default(struct inode *inode, struct file *file)
{
	return single_open(file, show_own_default, NULL);
}

/* It outlasts an exec, so only the administrator may choose it for a privileged loader. */
static ssize_t write_own_default(struct file *file, const char __user *buffer, size_t length,
				 loff_t *position)
{
	char name[32] = "";
	int index;

	if (!capable(CAP_SYS_ADMIN) || !file_ns_capable(file, &init_user_ns, CAP_SYS_ADMIN))
		return -EPERM;
	if (copy_from_user(name, buffer, min(length, sizeof(name) - 1)))
		return -EFAULT;
	index = __sysfs_match_string(default_names, -1, name);
	if (index < 0)
		return index;
	current->hive_default = index + 1;
	return length;
}

static const struct proc_ops own_default_ops = {
	.proc_open = open_own_default,
	.proc_read = seq_read,
	.proc_write = write_own_default,
	.proc_lseek = seq_lseek,
	.proc_release = single_release,
};

static int show_counters(struct seq_file *file, void *unused)
{
	for (int i = 0; i < HIVE_COUNTERS; i++)
		seq_printf(file, "%s %ld\n", counter_names[i], atomic_long_read(&counters[i]));
	return 0;
}

static int __init hive_init(void)
{
	struct proc_dir_entry *folder = proc_mkdir("hive", NULL);
	const char *obstacle = hive_init_tables();

	if (obstacle)
		pr_info("hive: windows are privileged, since %s\n", obstacle);
	can_own_asid = !obstacle;
	hive_own_asid = can_own_asid;
	register_sysctl_init("kernel", sysctls);
	if (!folder || !proc_create("default", 0644, folder, &own_default_ops) ||
	    !proc_create_single("counters", 0444, folder, show_counters))
		return -ENOMEM;
	return 0;
}
late_initcall(hive_init);
