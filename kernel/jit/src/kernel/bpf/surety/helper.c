// SPDX-License-Identifier: GPL-2.0-only
/* /dev/surety_jit: carries requests to the helper, and replies back. */
#include <linux/capability.h>
#include <linux/fs.h>
#include <linux/miscdevice.h>
#include <linux/poll.h>
#include <linux/uaccess.h>

#include "queue.h"

/* Its program is part of the kernel's image, so no policy on modules applies to it. */
static bool is_built_in(void)
{
	return surety_jit_is_built_in(current);
}

static ssize_t helper_read(struct file *file, char __user *buf, size_t count,
			   loff_t *pos)
{
	struct surety_jit_ticket *ticket;
	ssize_t ret;

	if (!is_built_in() && !capable(CAP_SYS_MODULE))
		return -EPERM;
	if (count < struct_size(&ticket->message, program, SURETY_JIT_MAX_PROGRAM))
		return -EINVAL;

next:
	while (!(ticket = surety_jit_take_unread())) {
		if (file->f_flags & O_NONBLOCK)
			return -EAGAIN;
		if (wait_event_interruptible(surety_jit_readers, surety_jit_should_read()))
			return -ERESTARTSYS;
	}
	if (IS_ERR(ticket))
		return PTR_ERR(ticket);

	ret = struct_size(&ticket->message, program, ticket->message.size);
	if (ret > count) {
		surety_jit_settle(ticket, ERR_PTR(-EIO));
		surety_jit_ticket_put(ticket);
		goto next;
	}
	if (copy_to_user(buf, &ticket->message, ret)) {
		surety_jit_settle(ticket, ERR_PTR(-EIO));
		ret = -EFAULT;
	}
	surety_jit_ticket_put(ticket);
	return ret;
}

/* A bad reply fails its request at once, since no better one will come. */
static int answer(struct surety_jit_ticket *ticket, const char __user *buf, size_t count)
{
	struct surety_jit_reply *reply;
	int err = 0;

	reply = surety_jit_reply_copy(buf, count, &ticket->message.job);
	if (IS_ERR(reply)) {
		surety_jit_settle(ticket, ERR_PTR(PTR_ERR(reply) == -ENOMEM ? -ENOMEM : -EIO));
		return PTR_ERR(reply);
	}

	if (!reply->size) {
		surety_jit_reply_free(reply);
		return surety_jit_settle(ticket, ERR_PTR(-EIO)) ? 0 : -ENOENT;
	}

	/* A verdict is no code. */
	if (!is_built_in() && reply->job.kind != SURETY_JIT_ISOLATED)
		err = surety_jit_policy_admits(reply);
	if (err) {
		surety_jit_reply_free(reply);
		surety_jit_settle(ticket, ERR_PTR(-EPERM));
		return err;
	}

	if (!surety_jit_settle(ticket, reply)) {
		surety_jit_reply_free(reply);
		return -ENOENT;
	}
	return 0;
}

static int route_reply(const char __user *buf, size_t count)
{
	struct surety_jit_job job;
	struct surety_jit_ticket *ticket;
	int err;

	if (count < sizeof(job))
		return -EINVAL;
	if (copy_from_user(&job, buf, sizeof(job)))
		return -EFAULT;

	ticket = surety_jit_find_unanswered(job.id);
	if (!ticket)
		return -ENOENT;

	err = answer(ticket, buf, count);
	surety_jit_ticket_put(ticket);
	return err;
}

static ssize_t helper_write(struct file *file, const char __user *buf,
			    size_t count, loff_t *pos)
{
	int err = 0;

	if (!is_built_in()) {
		if (!capable(CAP_SYS_MODULE))
			return -EPERM;
		/* The policy may have changed, or the descriptor changed hands. */
		err = surety_jit_policy_allows();
	}
	if (err)
		surety_jit_queue_bar();
	else
		err = route_reply(buf, count);
	if (err) {
		atomic_long_inc(&surety_jit_counters.bad_replies);
		return err;
	}
	return count;
}

static __poll_t helper_poll(struct file *file, poll_table *table)
{
	poll_wait(file, &surety_jit_readers, table);
	return EPOLLOUT | EPOLLWRNORM |
	       (surety_jit_should_read() ? EPOLLIN | EPOLLRDNORM : 0);
}

static int helper_open(struct inode *inode, struct file *file)
{
	if (!capable(CAP_SYS_MODULE))
		return -EPERM;

	return surety_jit_policy_allows() ?: surety_jit_queue_open() ?: stream_open(inode, file);
}

static int helper_release(struct inode *inode, struct file *file)
{
	surety_jit_queue_close(false);
	return 0;
}

/* The file that the built-in helper starts with. */
const struct file_operations surety_jit_helper_fops = {
	.read		= helper_read,
	.write		= helper_write,
};

static const struct file_operations device_fops = {
	.open		= helper_open,
	.release	= helper_release,
	.read		= helper_read,
	.write		= helper_write,
	.poll		= helper_poll,
};

static struct miscdevice helper_device = {
	.minor	= MISC_DYNAMIC_MINOR,
	.name	= "surety_jit",
	.fops	= &device_fops,
	.mode	= 0600,
};

builtin_misc_device(helper_device);
