// SPDX-License-Identifier: GPL-2.0-only
/*
 * /dev/surety_jit: carries requests from installers to the helper, and replies
 * back.
 *
 * An installer must get away when its time is up, whatever the helper is doing,
 * even if that is a page fault that never ends. So they share only a spinlock
 * and a counted reference to the request, and user memory is touched under
 * no lock.
 */
#include <linux/capability.h>
#include <linux/completion.h>
#include <linux/cred.h>
#include <linux/fs.h>
#include <linux/kref.h>
#include <linux/miscdevice.h>
#include <linux/module.h>
#include <linux/poll.h>
#include <linux/sched/signal.h>
#include <linux/security.h>
#include <linux/slab.h>
#include <linux/uaccess.h>

#include "internal.h"

/**
 * struct ticket - a request, and the installer that waits for it
 * @ref: the installer's, and the helper's during a read or write
 * @node: on helper.unread or helper.unanswered until the request is settled
 * @settled: completed then
 * @reply: the outcome, which passes to the installer
 * @uid: the installer's
 * @message: what the helper reads
 */
struct ticket {
	struct kref ref;
	struct list_head node;
	struct completion settled;
	struct surety_jit_reply *reply;
	kuid_t uid;
	struct surety_jit_request message;
};

static struct {
	/* Guards the rest, and each request's node and reply. */
	spinlock_t lock;
	/* The process that last opened or read the device; NULL if closed. */
	struct pid *tgid;
	struct list_head unread;
	struct list_head unanswered;
	wait_queue_head_t wait;
	u64 last_id;
	kuid_t last_served;
	unsigned long reads;
	/* It went a whole timeout without reading, and has not read since. */
	bool stalled;
} helper = {
	.lock = __SPIN_LOCK_UNLOCKED(helper.lock),
	.unread = LIST_HEAD_INIT(helper.unread),
	.unanswered = LIST_HEAD_INIT(helper.unanswered),
	.wait = __WAIT_QUEUE_HEAD_INITIALIZER(helper.wait),
};

static struct ticket *ticket_alloc(const struct surety_jit_job *job,
				   const void *program, u32 size)
{
	struct ticket *ticket;

	ticket = kvmalloc(struct_size(ticket, message.program, size),
			  GFP_KERNEL_ACCOUNT | __GFP_NOWARN);
	if (!ticket)
		return NULL;

	kref_init(&ticket->ref);
	init_completion(&ticket->settled);
	ticket->uid = current_uid();
	ticket->message = (struct surety_jit_request){ .job = *job, .size = size };
	memcpy(ticket->message.program, program, size);
	atomic_long_inc(&surety_jit_counters.live_requests);
	return ticket;
}

static void ticket_free(struct kref *ref)
{
	kvfree(container_of(ref, struct ticket, ref));
	atomic_long_dec(&surety_jit_counters.live_requests);
}

static void ticket_put(struct ticket *ticket)
{
	kref_put(&ticket->ref, ticket_free);
}

/* Gives the request its outcome. Returns false if it has one already. */
static bool settle_locked(struct ticket *ticket, struct surety_jit_reply *reply)
{
	lockdep_assert_held(&helper.lock);

	if (list_empty(&ticket->node))
		return false;

	list_del_init(&ticket->node);
	ticket->reply = reply;
	complete(&ticket->settled);
	return true;
}

static bool settle(struct ticket *ticket, struct surety_jit_reply *reply)
{
	guard(spinlock)(&helper.lock);
	return settle_locked(ticket, reply);
}

static int submit(struct ticket *ticket, unsigned long *reads)
{
	guard(spinlock)(&helper.lock);

	if (helper.tgid == task_tgid(current))
		return -EDEADLK;
	if (!helper.tgid || helper.stalled)
		return -EAGAIN;

	ticket->message.job.id = ++helper.last_id;
	list_add_tail(&ticket->node, &helper.unread);
	*reads = helper.reads;
	return 0;
}

/*
 * Installers may hold a socket's lock or the RTNL, so they must not all wait
 * their turn on a helper that has stopped.
 */
static void expire(struct ticket *ticket, unsigned long reads)
{
	guard(spinlock)(&helper.lock);

	if (!settle_locked(ticket, ERR_PTR(-EAGAIN)))
		return;

	atomic_long_inc(&surety_jit_counters.timeouts);
	if (helper.reads == reads) {
		WRITE_ONCE(helper.stalled, true);
		/* If it was only slow to wake, it will take that back. */
		wake_up_interruptible(&helper.wait);
	}
}

/**
 * surety_jit_ask - have the helper compile a program
 * @job: how; the ID is assigned here
 * @program: the program
 * @size: its length in bytes
 *
 * Only a fatal signal ends the wait early, so installing gains no EINTR.
 *
 * Return: a checked reply to free, or -EAGAIN if no helper answered, -EIO
 * if it sent no usable code, -EDEADLK if the caller is the helper, or -ENOMEM.
 */
struct surety_jit_reply *surety_jit_ask(const struct surety_jit_job *job,
					const void *program, u32 size)
{
	unsigned long timeout = msecs_to_jiffies(READ_ONCE(surety_jit_timeout_ms));
	struct surety_jit_reply *reply;
	unsigned long reads;
	struct ticket *ticket;
	long ret;

	ticket = ticket_alloc(job, program, size);
	if (!ticket)
		return ERR_PTR(-ENOMEM);

	ret = submit(ticket, &reads);
	if (ret) {
		ticket_put(ticket);
		return ERR_PTR(ret);
	}
	wake_up_interruptible_sync(&helper.wait);

	ret = wait_for_completion_killable_timeout(&ticket->settled, timeout);
	if (!ret)
		expire(ticket, reads);
	else if (ret < 0)
		settle(ticket, ERR_PTR(-EAGAIN));

	reply = ticket->reply;
	ticket_put(ticket);
	return reply;
}

pid_t surety_jit_helper_pid(void)
{
	guard(spinlock)(&helper.lock);
	return pid_vnr(helper.tgid);
}

/* Takes turns between users, so that a flood from one cannot starve another. */
static struct ticket *next_unread(void)
{
	struct ticket *ticket;

	list_for_each_entry(ticket, &helper.unread, node) {
		if (!uid_eq(ticket->uid, helper.last_served))
			return ticket;
	}
	return list_first_entry_or_null(&helper.unread, struct ticket, node);
}

static struct ticket *take_unread(void)
{
	struct ticket *ticket;

	guard(spinlock)(&helper.lock);

	/* The helper may have forked since it opened the device. */
	if (helper.tgid != task_tgid(current)) {
		put_pid(helper.tgid);
		helper.tgid = get_pid(task_tgid(current));
	}
	helper.reads++;
	WRITE_ONCE(helper.stalled, false);

	ticket = next_unread();
	if (ticket) {
		list_move_tail(&ticket->node, &helper.unanswered);
		helper.last_served = ticket->uid;
		kref_get(&ticket->ref);
	}
	return ticket;
}

static struct ticket *find_unanswered(u64 id)
{
	struct ticket *ticket;

	guard(spinlock)(&helper.lock);

	list_for_each_entry(ticket, &helper.unanswered, node) {
		if (ticket->message.job.id == id) {
			kref_get(&ticket->ref);
			return ticket;
		}
	}
	return NULL;
}

static bool should_read(void)
{
	return !list_empty(&helper.unread) || READ_ONCE(helper.stalled);
}

static ssize_t helper_read(struct file *file, char __user *buf, size_t count,
			   loff_t *pos)
{
	struct ticket *ticket;
	ssize_t ret;

	if (!capable(CAP_SYS_MODULE))
		return -EPERM;
	if (count < struct_size(&ticket->message, program, SURETY_JIT_MAX_PROGRAM))
		return -EINVAL;

	while (!(ticket = take_unread())) {
		if (file->f_flags & O_NONBLOCK)
			return -EAGAIN;
		if (wait_event_interruptible(helper.wait, should_read()))
			return -ERESTARTSYS;
	}

	ret = struct_size(&ticket->message, program, ticket->message.size);
	if (copy_to_user(buf, &ticket->message, ret)) {
		settle(ticket, ERR_PTR(-EIO));
		ret = -EFAULT;
	}
	ticket_put(ticket);
	return ret;
}

/* A bad reply fails its request at once, since no better one will come. */
static int answer(struct ticket *ticket, const char __user *buf, size_t count)
{
	struct surety_jit_reply *reply;

	reply = surety_jit_reply_copy(buf, count, &ticket->message.job);
	if (IS_ERR(reply)) {
		settle(ticket, ERR_PTR(PTR_ERR(reply) == -ENOMEM ? -ENOMEM : -EIO));
		return PTR_ERR(reply);
	}

	if (!reply->size) {
		surety_jit_reply_free(reply);
		return settle(ticket, ERR_PTR(-EIO)) ? 0 : -ENOENT;
	}

	if (!settle(ticket, reply)) {
		surety_jit_reply_free(reply);
		return -ENOENT;
	}
	return 0;
}

static int route_reply(const char __user *buf, size_t count)
{
	struct surety_jit_job job;
	struct ticket *ticket;
	int err;

	if (count < sizeof(job))
		return -EINVAL;
	if (copy_from_user(&job, buf, sizeof(job)))
		return -EFAULT;

	ticket = find_unanswered(job.id);
	if (!ticket)
		return -ENOENT;

	err = answer(ticket, buf, count);
	ticket_put(ticket);
	return err;
}

static ssize_t helper_write(struct file *file, const char __user *buf,
			    size_t count, loff_t *pos)
{
	int err;

	if (!capable(CAP_SYS_MODULE))
		return -EPERM;

	err = route_reply(buf, count);
	if (err) {
		atomic_long_inc(&surety_jit_counters.bad_replies);
		return err;
	}
	return count;
}

static __poll_t helper_poll(struct file *file, poll_table *table)
{
	poll_wait(file, &helper.wait, table);
	return EPOLLOUT | EPOLLWRNORM |
	       (should_read() ? EPOLLIN | EPOLLRDNORM : 0);
}

/* Being the helper is as good as loading unsigned modules. */
static int may_supply_code(void)
{
	if (!capable(CAP_SYS_MODULE) || is_module_sig_enforced())
		return -EPERM;
#ifdef CONFIG_MODULES
	if (modules_disabled)
		return -EPERM;
#endif
	return security_locked_down(LOCKDOWN_MODULE_SIGNATURE);
}

static int helper_open(struct inode *inode, struct file *file)
{
	int err = may_supply_code();

	if (err)
		return err;

	guard(spinlock)(&helper.lock);

	if (helper.tgid)
		return -EBUSY;

	helper.tgid = get_pid(task_tgid(current));
	WRITE_ONCE(helper.stalled, false);
	return stream_open(inode, file);
}

static int helper_release(struct inode *inode, struct file *file)
{
	struct ticket *ticket, *next;

	guard(spinlock)(&helper.lock);

	list_splice_init(&helper.unread, &helper.unanswered);
	list_for_each_entry_safe(ticket, next, &helper.unanswered, node)
		settle_locked(ticket, ERR_PTR(-EAGAIN));

	put_pid(helper.tgid);
	helper.tgid = NULL;
	return 0;
}

static const struct file_operations helper_fops = {
	.open		= helper_open,
	.release	= helper_release,
	.read		= helper_read,
	.write		= helper_write,
	.poll		= helper_poll,
};

static struct miscdevice helper_device = {
	.minor	= MISC_DYNAMIC_MINOR,
	.name	= "surety_jit",
	.fops	= &helper_fops,
	.mode	= 0600,
};

builtin_misc_device(helper_device);
