/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Each lock is held until the end of its scope. They nest in this order:
 *
 *   code      staging, targets, edges, patches and the area of bytecode
 *   a frame   its type and use, and a table's entries; a table before what it links
 *   the table of the direct map that has a frame, as that stops or starts being ordinary
 *   IOMMUs    their queues and registers
 *
 * So two processes that map pages, or switch, share no lock.
 */
#ifndef _SURETY_MONITOR_LOCKS_H
#define _SURETY_MONITOR_LOCKS_H

#include <asm/surety_state.h>

static __always_inline struct surety_frame *lock_frame(struct surety_frame *frame)
{
	while (unlikely(arch_xchg(&frame->busy, 1)))
		while (READ_ONCE(frame->busy))
			asm volatile("pause");
	return frame;
}

static __always_inline void unlock_frame(struct surety_frame **frame)
{
	/* Pairs with the exchange that takes it. */
	smp_store_release(&(*frame)->busy, 0);
}

static __always_inline struct surety_turns *await_turn(struct surety_turns *turns)
{
	u32 ticket = xadd(&turns->next, 1);

	/* Pairs with end_turn(). */
	while (smp_load_acquire(&turns->now) != ticket)
		asm volatile("pause");
	return turns;
}

static __always_inline void end_turn(struct surety_turns **turns)
{
	/* Pairs with await_turn(). */
	smp_store_release(&(*turns)->now, (*turns)->now + 1);
}

#define hold_frame(frame) \
	struct surety_frame *__UNIQUE_ID(held) __cleanup(unlock_frame) = lock_frame(frame)
#define hold_turn(name) \
	struct surety_turns *name __cleanup(end_turn) = await_turn(&surety_monitor.self->name)
#define hold_code()	hold_turn(code_turns)
#define hold_iommus()	hold_turn(iommu_turns)

#endif
