/* SPDX-License-Identifier: GPL-2.0-only */
/* The queue of requests, as the helper's device sees it. */
#ifndef _SURETY_JIT_QUEUE_H
#define _SURETY_JIT_QUEUE_H

#include <linux/completion.h>
#include <linux/kref.h>
#include <linux/wait.h>

#include "internal.h"
#include "turns.h"

/**
 * struct surety_jit_ticket - a request, and the installer that waits for it
 * @ref: the installer's, and the helper's during a read or write
 * @turn: its place until it is read
 * @node: on the list of unanswered requests from then until it is settled
 * @settled: completed then
 * @reply: the outcome, which passes to the installer; NULL until there is one
 * @message: what the helper reads
 */
struct surety_jit_ticket {
	struct kref ref;
	struct surety_jit_turn turn;
	struct list_head node;
	struct completion settled;
	struct surety_jit_reply *reply;
	struct surety_jit_request message;
};

/* Woken when surety_jit_should_read() becomes true. */
extern wait_queue_head_t surety_jit_readers;
/* Woken when surety_jit_is_vacant() becomes true. */
extern wait_queue_head_t surety_jit_vacancy;

void surety_jit_set_standby(bool standby);
bool surety_jit_is_vacant(void);

int surety_jit_queue_open(void);
void surety_jit_queue_bar(void);
void surety_jit_queue_close(bool built_in);

bool surety_jit_should_read(void);
struct surety_jit_ticket *surety_jit_take_unread(void);
struct surety_jit_ticket *surety_jit_find_unanswered(u64 id);
bool surety_jit_settle(struct surety_jit_ticket *ticket, struct surety_jit_reply *reply);
void surety_jit_ticket_put(struct surety_jit_ticket *ticket);

#endif /* _SURETY_JIT_QUEUE_H */
