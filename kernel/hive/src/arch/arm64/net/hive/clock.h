/* SPDX-License-Identifier: GPL-2.0-only */
/* The monotonic clock, read as the vDSO reads it: with no call that a tracer could hook. */
#ifndef _HIVE_CLOCK_H
#define _HIVE_CLOCK_H

#include <linux/timekeeping.h>
#include <vdso/datapage.h>

#include <asm/arch_timer.h>
#include <asm/vdso/vsyscall.h>
#include <asm/virt.h>

/* Fails if the clock is being updated, is suspended, or has another source or an erratum. */
static __always_inline bool hive_read_clock(u64 *nanoseconds)
{
	const struct vdso_data *clock = &vdso_data[CS_HRES_COARSE];
	const struct vdso_timestamp *base = &clock->basetime[CLOCK_MONOTONIC];
	u32 sequence = READ_ONCE(clock->seq);
	u64 cycles;

	/* Pairs with the barrier in vdso_write_end(). */
	smp_rmb();
	if (unlikely(sequence & 1 || clock->clock_mode == VDSO_CLOCKMODE_NONE ||
		     timekeeping_suspended))
		return false;
	/* In a host, the virtual counter can have a guest's offset. */
	cycles = is_hyp_mode_available() ? __arch_counter_get_cntpct() :
					   __arch_counter_get_cntvct();
	cycles = (cycles - clock->cycle_last) & clock->mask;
	/* Another processor's counter may be a little ahead. */
	if (unlikely(cycles > U32_MAX))
		return false;
	*nanoseconds = base->sec * NSEC_PER_SEC + ((base->nsec + cycles * clock->mult) >> clock->shift);
	/* Pairs with the barrier in vdso_write_begin(). */
	smp_rmb();
	return READ_ONCE(clock->seq) == sequence;
}

#endif
