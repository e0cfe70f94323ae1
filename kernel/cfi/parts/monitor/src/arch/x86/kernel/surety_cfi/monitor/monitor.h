/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Inside the monitor. An operation runs with interrupts off, on the stack of
 * contexts, and calls nothing of the kernel's. Whatever it reads from kernel
 * memory may be changing.
 */
#ifndef _SURETY_MONITOR_INTERNAL_H
#define _SURETY_MONITOR_INTERNAL_H

#include <linux/errno.h>
#include <linux/pgtable.h>
#include <linux/surety_cfi.h>

#include <asm/sections.h>
#include <linux/surety_monitor.h>

#include "locks.h"

#pragma clang section text=".surety_monitor.text"

/* It comes back in two registers. */
struct result {
	long value;
	/* What was asked for, if that is forbidden. */
	const char *refusal;
};

#define done(value)	((struct result){ (value) })
#define refuse(what)	((struct result){ -EPERM, (what) })

#define BYTECODE_PAGES	(SURETY_BYTECODE_SIZE / PAGE_SIZE)

#define monitor		(surety_monitor.self)
#define this_cpu	raw_cpu_read(surety_cpu.self)

/* In a frame's references. */
#define PROTECTED	(1U << 31)
#define TOO_MANY	(1U << 30)

/* Adds to a count, if it is from `least` to `most`. */
static __always_inline bool add_within(atomic_t *count, int step, int least, int most)
{
	int seen = arch_atomic_read(count);

	while (seen >= least && seen <= most)
		if (arch_atomic_try_cmpxchg(count, &seen, seen + step))
			return true;
	return false;
}

static __always_inline void fill_words(void *start, u64 value, size_t count)
{
	asm volatile("rep stosq" : "+D" (start), "+c" (count) : "a" (value) : "memory");
}

static __always_inline void copy_bytes(void *to, const void *from, size_t count)
{
	asm volatile("rep movsb" : "+D" (to), "+S" (from), "+c" (count) : : "memory");
}

static __always_inline unsigned long pfn_of(u64 entry)
{
	return (entry & PTE_PFN_MASK) >> PAGE_SHIFT;
}

/* Memory of devices has none. */
static __always_inline struct surety_frame *frame_of(unsigned long pfn)
{
	return pfn < surety_monitor.frame_count ? surety_monitor.frames + pfn : NULL;
}

/* For a number that the kernel gives. No operation takes the one that stands for the others. */
static __always_inline struct surety_frame *named_frame(unsigned long pfn)
{
	return pfn < surety_monitor.frame_count ? surety_monitor.frames + pfn : &monitor->no_frame;
}

/* For an entry in the window. */
static __always_inline struct surety_frame *table_of(const u64 *entry)
{
	return surety_monitor.frames + ((void *)entry - surety_monitor.window) / PAGE_SIZE;
}

/* Whether a frame that is not ordinary has nothing but its place in the direct map. */
static __always_inline bool is_unused(const struct surety_frame *frame)
{
	return (u32)arch_atomic_read(&frame->references) == (PROTECTED | 1);
}

static __always_inline bool is_in_modules(const void *address)
{
	return (unsigned long)address >= MODULES_VADDR && (unsigned long)address < MODULES_END;
}

/* Whether a table of targets has an address. Until they are ready, all are taken. */
static __always_inline bool is_target(unsigned long table, unsigned long address)
{
	return surety_cfi_floor == ULONG_MAX ||
	       (address >= surety_cfi_floor &&
		*(u8 *)(table + ((long)address >> 3)) >> (address & 7) & 1);
}

/* frames.c */
u64 *monitor_kernel_entry(unsigned long address, unsigned int level);
struct surety_frame *monitor_frame_at(const void *address);
u8 *monitor_writable(const void *address);
void monitor_update_window(unsigned long pfn, enum surety_frame_type type);
bool monitor_take_frame(unsigned long pfn, u64 *alias);
void monitor_make_spare(struct surety_frame *frame);
bool monitor_has_settled(const struct surety_frame *frame);
bool monitor_is_spare_for(const struct surety_frame *frame, unsigned long use);
void monitor_set_type(struct surety_frame *frame, enum surety_frame_type type);
void monitor_protect(unsigned long start, unsigned long end, enum surety_frame_type type);
void monitor_revoke_writes(const u64 *table, unsigned int level);

/* tables.c */
void monitor_empty_table(unsigned long pfn);

/* large.c */
bool monitor_hold_large(u64 entry, unsigned int level);
void monitor_drop_large(u64 entry, unsigned int level);

/* code.c */
bool monitor_is_open(const void *address);
bool monitor_own_targets(const void *page);
void monitor_set_target(unsigned long table, const void *target);
void monitor_make_code(const void *page);

/* edges.c */
void monitor_remove_edges(const void *start, size_t size);
bool monitor_may_resume(unsigned long vector, unsigned long from, unsigned long to);

/* dma.c */
void monitor_update_dma(unsigned long pfn, enum surety_frame_type type);
bool monitor_invalidate(unsigned int unit, u64 request);
bool monitor_flush_iommu(unsigned int unit);
void monitor_flush_dma(void);
bool monitor_has_iommu(unsigned long first, unsigned long end);

extern const char surety_monitor_text_start[], surety_monitor_text_end[];

/* entry.S */
extern const char monitor_vectors[IDT_ENTRIES][32];
extern const char monitor_system_call[], monitor_no_system_call[];

#endif
