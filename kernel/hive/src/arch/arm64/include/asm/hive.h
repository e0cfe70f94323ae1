/* SPDX-License-Identifier: GPL-2.0-only */
/* What the entry code needs for an exception that interrupts an isolated BPF program. */
#ifndef __ASM_HIVE_H
#define __ASM_HIVE_H

#include <linux/bitfield.h>
#include <linux/cleanup.h>
#include <linux/percpu.h>

#include <asm/barrier.h>
#include <asm/mmu.h>
#include <asm/ptrace.h>
#include <asm/sysreg.h>

/* An address space: the tables of the lower half, and the kernel's with an ASID. */
struct hive_tables {
	u64 ttbr0, ttbr1;
};

/*
 * Processors take the ASID from TTBR1, and ignore that field of TTBR0. From the
 * first write of a switch to a program's space, to the last of the switch back,
 * that field has this ASID, which no process can get.
 */
extern u64 hive_mark;
/* The mark, with empty tables. */
extern u64 hive_empty_ttbr0;
/* What this processor had before it last switched to a program's space. */
DECLARE_PER_CPU(struct hive_tables, hive_outer_tables);

/* As cpu_do_switch_mm(), it never pairs one space's ASID with the other's tables. */
static __always_inline void hive_switch_to(struct hive_tables tables, u64 empty)
{
	write_sysreg(empty, ttbr0_el1);
	write_sysreg(tables.ttbr1, ttbr1_el1);
	write_sysreg(tables.ttbr0, ttbr0_el1);
	isb();
}

static __always_inline void hive_enter_space(struct hive_tables inner, struct hive_tables *outer,
					     u64 empty)
{
	*outer = (struct hive_tables){ read_sysreg(ttbr0_el1), read_sysreg(ttbr1_el1) };
	/* An exception from here on needs it. */
	barrier();
	hive_switch_to(inner, empty);
}

/* Returns the space that was left, or zeros. */
static __always_inline struct hive_tables hive_leave_space(void)
{
	struct hive_tables inner;

	if (!IS_ENABLED(CONFIG_SURETY_HIVE))
		return (struct hive_tables){};
	inner.ttbr0 = read_sysreg(ttbr0_el1);
	if (likely(FIELD_GET(TTBR_ASID_MASK, inner.ttbr0) != hive_mark))
		return (struct hive_tables){};
	inner.ttbr1 = read_sysreg(ttbr1_el1);
	hive_switch_to(*raw_cpu_ptr(&hive_outer_tables), hive_empty_ttbr0);
	return inner;
}

static __always_inline void hive_return_to_space(const struct hive_tables *inner)
{
	if (unlikely(inner->ttbr0))
		hive_enter_space(*inner, raw_cpu_ptr(&hive_outer_tables), hive_empty_ttbr0);
}

/* The rest of the block sees the process's memory, as any handler expects, and no window. */
#define hive_outside_space() \
	struct hive_tables __inner __cleanup(hive_return_to_space) = hive_leave_space()

#ifdef CONFIG_SURETY_HIVE
/* Returns false if no program's code raised it. */
bool hive_handle_exception(struct pt_regs *regs, unsigned long esr);
#else
static inline bool hive_handle_exception(struct pt_regs *regs, unsigned long esr)
{
	return false;
}
#endif

#endif
