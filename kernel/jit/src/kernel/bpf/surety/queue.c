// SPDX-License-Identifier: GPL-2.0-only
/*
 * Requests, from the installer's asking to their outcome.
 *
 * An installer must get away when its time is up, whatever the helper is doing,
 * even if that is a page fault that never ends. So they share only a spinlock
 * and a counted reference to the request, and user memory is touched under
 * no lock.
 */
#include <linux/sched/signal.h>
#include <linux/sizes.h>
#include <linux/slab.h>

#include "queue.h"

DECLARE_WAIT_QUEUE_HEAD(surety_jit_readers);
DECLARE_WAIT_QUEUE_HEAD(surety_jit_vacancy);

static struct {
	/* Guards the rest, the turns, and each request's node and reply. */
	spinlock_t lock;
	/* The process that last opened or read the device; NULL if closed. */
	struct pid *tgid;
	/* Whether that is the built-in helper. */
	bool built_in;
	/* The built-in helper comes whenever there is no other, so requests can wait for it. */
	bool standby;
	struct list_head unanswered;
	u64 last_id;
	unsigned long reads;
	/* It went a whole timeout without reading, and has not read since. */
	bool stalled;
	/* A policy on modules has refused it since it opened the device. */
	bool barred;
} helper = {
	.lock = __SPIN_LOCK_UNLOCKED(helper.lock),
	.unanswered = LIST_HEAD_INIT(helper.unanswered),
};

static struct surety_jit_ticket *ticket_alloc(const struct surety_jit_job *job,
					      const void *program, u32 size, bool holds_rtnl)
{
	struct surety_jit_ticket *ticket;

	ticket = kvmalloc(struct_size(ticket, message.program, size),
			  GFP_KERNEL_ACCOUNT | __GFP_NOWARN);
	if (!ticket)
		return NULL;

	if (surety_jit_turn_prepare(&ticket->turn, holds_rtnl)) {
		kvfree(ticket);
		return NULL;
	}

	kref_init(&ticket->ref);
	INIT_LIST_HEAD(&ticket->node);
	init_completion(&ticket->settled);
	ticket->reply = NULL;
	ticket->message = (struct surety_jit_request){ .job = *job, .size = size };
	memcpy(ticket->message.program, program, size);
	atomic_long_inc(&surety_jit_counters.live_requests);
	return ticket;
}

static void ticket_free(struct kref *ref)
{
	kvfree(container_of(ref, struct surety_jit_ticket, ref));
	atomic_long_dec(&surety_jit_counters.live_requests);
}

void surety_jit_ticket_put(struct surety_jit_ticket *ticket)
{
	kref_put(&ticket->ref, ticket_free);
}

/* Gives the request its outcome. Returns false if it has one already. */
static bool settle_locked(struct surety_jit_ticket *ticket, struct surety_jit_reply *reply)
{
	lockdep_assert_held(&helper.lock);

	if (ticket->reply)
		return false;

	surety_jit_turn_leave(&ticket->turn);
	list_del_init(&ticket->node);
	ticket->reply = reply;
	complete(&ticket->settled);
	return true;
}

bool surety_jit_settle(struct surety_jit_ticket *ticket, struct surety_jit_reply *reply)
{
	guard(spinlock)(&helper.lock);
	return settle_locked(ticket, reply);
}

static int submit(struct surety_jit_ticket *ticket, unsigned long *reads)
{
	guard(spinlock)(&helper.lock);

	if (helper.tgid == task_tgid(current))
		return -EDEADLK;
	if (helper.barred)
		return -EPERM;
	if (!(helper.tgid || helper.standby) || helper.stalled)
		return -EAGAIN;

	ticket->message.job.id = ++helper.last_id;
	surety_jit_turn_join(&ticket->turn);
	*reads = helper.reads;
	return 0;
}

/*
 * Installers may hold a socket's lock or the RTNL, so they must not all wait
 * their turn on a helper that has stopped.
 */
static void expire(struct surety_jit_ticket *ticket, unsigned long reads)
{
	guard(spinlock)(&helper.lock);

	if (!settle_locked(ticket, ERR_PTR(-EAGAIN)))
		return;

	atomic_long_inc(&surety_jit_counters.timeouts);
	if (helper.reads == reads) {
		helper.stalled = true;
		/* If it was only slow to wake, it will take that back. */
		wake_up_interruptible(&surety_jit_readers);
	}
}

/**
 * surety_jit_ask - have the helper compile a program
 * @job: how; the ID is assigned here
 * @program: the program
 * @size: its length in bytes
 * @holds_rtnl: whether the caller does
 *
 * Only a fatal signal ends the wait early, so installing gains no EINTR.
 *
 * Return: a checked reply to free, or -EAGAIN if no helper answered, -EIO
 * if it sent no usable code, -EPERM if a policy on modules refused it, -EDEADLK
 * if the caller is the helper, or -ENOMEM.
 */
struct surety_jit_reply *surety_jit_ask(const struct surety_jit_job *job,
					const void *program, u32 size, bool holds_rtnl)
{
	/* No filter is that long, and the time for a check grows with the code. */
	unsigned long timeout = msecs_to_jiffies(READ_ONCE(surety_jit_timeout_ms)) *
				(1 + size / SZ_1M);
	struct surety_jit_reply *reply;
	unsigned long reads;
	struct surety_jit_ticket *ticket;
	long ret;

	ticket = ticket_alloc(job, program, size, holds_rtnl);
	if (!ticket)
		return ERR_PTR(-ENOMEM);

	ret = submit(ticket, &reads);
	if (ret) {
		surety_jit_turn_leave(&ticket->turn);
		surety_jit_ticket_put(ticket);
		return ERR_PTR(ret);
	}
	wake_up_interruptible_sync(&surety_jit_readers);

	ret = wait_for_completion_killable_timeout(&ticket->settled, timeout);
	if (!ret)
		expire(ticket, reads);
	else if (ret < 0)
		surety_jit_settle(ticket, ERR_PTR(-EAGAIN));

	reply = ticket->reply;
	surety_jit_ticket_put(ticket);
	return reply;
}

pid_t surety_jit_helper_pid(bool *built_in)
{
	guard(spinlock)(&helper.lock);
	*built_in = helper.built_in;
	return pid_vnr(helper.tgid);
}

/* Moves the request whose turn it is, if any, to the unanswered ones. */
static struct surety_jit_ticket *advance(void)
{
	struct surety_jit_turn *turn = surety_jit_turn_next();
	struct surety_jit_ticket *ticket;

	if (!turn)
		return NULL;

	ticket = container_of(turn, struct surety_jit_ticket, turn);
	list_add_tail(&ticket->node, &helper.unanswered);
	return ticket;
}

/* Returns a request to put, NULL if there is none yet, or -EPERM if none will come. */
struct surety_jit_ticket *surety_jit_take_unread(void)
{
	struct surety_jit_ticket *ticket;

	guard(spinlock)(&helper.lock);

	if (helper.barred || helper.built_in != surety_jit_is_built_in(current))
		return ERR_PTR(-EPERM);

	/* The helper may have forked since it opened the device. */
	if (helper.tgid != task_tgid(current)) {
		put_pid(helper.tgid);
		helper.tgid = get_pid(task_tgid(current));
	}
	helper.reads++;
	helper.stalled = false;

	ticket = advance();
	if (ticket)
		kref_get(&ticket->ref);
	return ticket;
}

struct surety_jit_ticket *surety_jit_find_unanswered(u64 id)
{
	struct surety_jit_ticket *ticket;

	guard(spinlock)(&helper.lock);

	list_for_each_entry(ticket, &helper.unanswered, node) {
		if (ticket->message.job.id == id) {
			kref_get(&ticket->ref);
			return ticket;
		}
	}
	return NULL;
}

bool surety_jit_should_read(void)
{
	guard(spinlock)(&helper.lock);
	return surety_jit_turn_is_due() || helper.stalled || helper.barred;
}

static void fail_unanswered(int err)
{
	struct surety_jit_ticket *ticket, *next;

	list_for_each_entry_safe(ticket, next, &helper.unanswered, node)
		settle_locked(ticket, ERR_PTR(err));
}

static void fail_all(int err)
{
	while (advance())
		;
	fail_unanswered(err);
}

/* A request that the helper had read is not sent again, since it may be what ended it. */
static void vacate(void)
{
	if (helper.built_in)
		kill_pid(helper.tgid, SIGKILL, true);
	if (helper.standby)
		fail_unanswered(-EAGAIN);
	else
		fail_all(-EAGAIN);
	helper.barred = false;
	helper.built_in = false;
	put_pid(helper.tgid);
	helper.tgid = NULL;
	wake_up_interruptible(&surety_jit_vacancy);
}

void surety_jit_set_standby(bool standby)
{
	guard(spinlock)(&helper.lock);

	helper.standby = standby;
	if (!helper.tgid || (helper.built_in && !standby)) {
		helper.stalled = false;
		vacate();
	}
}

bool surety_jit_is_vacant(void)
{
	guard(spinlock)(&helper.lock);
	return helper.standby && !helper.tgid;
}

/* Makes the current process the helper. The built-in one gives way to any other. */
int surety_jit_queue_open(void)
{
	bool built_in = surety_jit_is_built_in(current);

	guard(spinlock)(&helper.lock);

	if (helper.built_in && !built_in)
		vacate();
	if (helper.tgid || (built_in && !helper.standby))
		return -EBUSY;

	helper.tgid = get_pid(task_tgid(current));
	helper.built_in = built_in;
	/* One that fails to start, again and again, must not keep installers waiting each time. */
	if (!built_in)
		helper.stalled = false;
	return 0;
}

/* Keeps installers from waiting for a helper whose replies would be refused. */
void surety_jit_queue_bar(void)
{
	guard(spinlock)(&helper.lock);

	helper.barred = true;
	fail_all(-EPERM);
	wake_up_interruptible(&surety_jit_readers);
}

/* Says that a helper has gone. The built-in one may have been dismissed already. */
void surety_jit_queue_close(bool built_in)
{
	guard(spinlock)(&helper.lock);

	if (helper.built_in == built_in)
		vacate();
}
