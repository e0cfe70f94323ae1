// SPDX-License-Identifier: GPL-2.0-only
/*
 * Runs the helper whose program the image carries, and starts it again when it ends.
 *
 * Its code is trusted under lockdown, so root must have no way into it. It is
 * known by its parent, and so from before its first instruction. Its file is
 * on a ramfs that is mounted nowhere, which is all that it can see.
 */
#define pr_fmt(fmt) "surety_jit: " fmt

#include <linux/anon_inodes.h>
#include <linux/binfmts.h>
#include <linux/cred.h>
#include <linux/file.h>
#include <linux/fs.h>
#include <linux/fs_struct.h>
#include <linux/kthread.h>
#include <linux/mount.h>
#include <linux/oom.h>
#include <linux/sched/task.h>
#include <linux/securebits.h>
#include <linux/sysctl.h>

#include "queue.h"

#define NAME		"surety-helper"
/* After a helper that lasted less than this, the next one waits as long. */
#define PAUSE		HZ
#define NICE		(-5)

static struct task_struct *supervisor __ro_after_init;
static struct path home __ro_after_init;

static DEFINE_MUTEX(setting_lock);
static int enabled = 1;
static bool has_booted;

bool surety_jit_is_built_in(const struct task_struct *task)
{
	return rcu_access_pointer(task->real_parent) == supervisor;
}

static ssize_t log_write(struct file *file, const char __user *buf, size_t count, loff_t *pos)
{
	char line[160] = {};

	if (copy_from_user(line, buf, min(count, sizeof(line) - 1)))
		return -EFAULT;
	pr_warn_ratelimited("helper: %s\n", strim(line));
	return count;
}

static const struct file_operations log_fops = {
	.write = log_write,
};

static int open_standard_files(void)
{
	const struct file_operations *files[] = { &surety_jit_helper_fops, &log_fops, &log_fops };

	for (int n = 0; n < ARRAY_SIZE(files); n++) {
		int fd = anon_inode_getfd("[surety_jit]", files[n], NULL, O_RDWR);

		if (fd < 0)
			return fd;
	}
	return 0;
}

/* It stays user 0, so that no other can send it signals. */
static int drop_privilege(void)
{
	struct cred *cred = prepare_creds();

	if (!cred)
		return -ENOMEM;
	cred->cap_permitted = CAP_EMPTY_SET;
	cred->cap_effective = CAP_EMPTY_SET;
	cred->cap_bset = CAP_EMPTY_SET;
	cred->securebits = SECBIT_NOROOT | SECBIT_NOROOT_LOCKED;
	task_set_no_new_privs(current);
	return commit_creds(cred);
}

static int become_helper(void *unused)
{
	/* Systemd spares a process with an @ when it leaves the initramfs or shuts down. */
	static const char * const arguments[] = { "@" NAME, "--built-in", NULL };
	static const char * const environment[] = { NULL };
	int err;

	if (surety_jit_queue_open())
		do_exit(0);

	scoped_guard(spinlock_irq, &current->sighand->siglock)
		flush_signal_handlers(current, true);
	set_fs_root(current->fs, &home);
	set_fs_pwd(current->fs, &home);
	set_user_nice(current, NICE);
	current->signal->oom_score_adj = OOM_SCORE_ADJ_MIN;
	current->signal->rlim[RLIMIT_MEMLOCK] = (struct rlimit){ RLIM_INFINITY, RLIM_INFINITY };

	err = open_standard_files() ?: drop_privilege() ?:
	      kernel_execve("/" NAME, arguments, environment);
	if (!err)
		return 0;
	if (!fatal_signal_pending(current))
		pr_err_ratelimited("cannot start the helper: %pe\n", ERR_PTR(err));
	do_exit(1 << 8);
}

static int supervise(void *unused)
{
	/* Or the helper would be reaped unseen. */
	kernel_sigaction(SIGCHLD, SIG_DFL);
	for (;;) {
		unsigned long started;
		int status = 0;
		pid_t pid;

		wait_event_interruptible(surety_jit_vacancy, surety_jit_is_vacant());
		started = jiffies;
		pid = user_mode_thread(become_helper, NULL, SIGCHLD);
		if (pid > 0)
			kernel_wait(pid, &status);
		surety_jit_queue_close(true);

		/* It was dismissed or killed, and says nothing about the next. */
		if (pid > 0 && (!status || status == SIGKILL || status == SIGTERM))
			continue;
		pr_warn_ratelimited("the helper ended with status %#x\n", status);
		if (time_before(jiffies, started + PAUSE))
			schedule_timeout_idle(PAUSE);
	}
	return 0;
}

void surety_jit_start_built_in(void)
{
	guard(mutex)(&setting_lock);

	has_booted = true;
	if (supervisor)
		surety_jit_set_standby(enabled);
}

static int enabled_handler(const struct ctl_table *table, int write, void *buffer, size_t *lenp,
			   loff_t *ppos)
{
	int err;

	if (write && !capable(CAP_SYS_ADMIN))
		return -EPERM;

	guard(mutex)(&setting_lock);

	err = proc_dointvec_minmax(table, write, buffer, lenp, ppos);
	if (!err && write && has_booted)
		surety_jit_set_standby(enabled);
	return err;
}

static struct ctl_table sysctls[] = {
	{
		.procname	= "built_in",
		.data		= &enabled,
		.maxlen		= sizeof(enabled),
		.mode		= 0644,
		.proc_handler	= enabled_handler,
		.extra1		= SYSCTL_ZERO,
		.extra2		= SYSCTL_ONE,
	},
};

static int __init unpack(size_t size)
{
	struct file_system_type *ramfs = get_fs_type("ramfs");
	struct vfsmount *mount = kern_mount(ramfs);
	struct file *file;
	loff_t offset = 0;
	ssize_t written;

	if (IS_ERR(mount))
		return PTR_ERR(mount);
	home = (struct path){ .mnt = mount, .dentry = mount->mnt_root };

	file = file_open_root(&home, NAME, O_CREAT | O_WRONLY, 0500);
	if (IS_ERR(file))
		return PTR_ERR(file);
	written = kernel_write(file, surety_jit_program, size, &offset);
	/* No security module's policy knows of these files. */
	file_inode(file)->i_flags |= S_PRIVATE;
	d_inode(home.dentry)->i_flags |= S_PRIVATE;
	/* A file that is open for writing cannot be executed. */
	__fput_sync(file);
	return written == size ? 0 : -ENOMEM;
}

static int __init surety_jit_built_in_init(void)
{
	size_t size = surety_jit_program_end - surety_jit_program;
	struct task_struct *thread;
	int err;

	if (!size)
		return 0;

	err = unpack(size);
	thread = err ? ERR_PTR(err) : kthread_create(supervise, NULL, "surety_jit");
	if (IS_ERR(thread)) {
		pr_err("cannot prepare the helper: %pe\n", thread);
		return PTR_ERR(thread);
	}
	supervisor = thread;
	wake_up_process(thread);
	register_sysctl_init("kernel/surety_jit", sysctls);
	return 0;
}
late_initcall(surety_jit_built_in_init);
