// SPDX-License-Identifier: GPL-2.0-only
/*
 * Frames pass between the kernel and the monitor. A processor or a device may
 * go on using a translation that is gone, so a frame changes its use only when
 * it has settled.
 */

#include "monitor.h"

/* The entry at some level for one of the kernel's addresses, if there is a table for it. */
u64 *monitor_kernel_entry(unsigned long address, unsigned int level)
{
	u64 *table = surety_monitor.root;

	for (unsigned int at = SURETY_USE_ROOT;; at--) {
		u64 *entry = table + (address >> (PAGE_SHIFT + 9 * (at - 1))) % PTRS_PER_PTE;

		if (at == level)
			return entry;
		if ((*entry & (_PAGE_PRESENT | _PAGE_PSE)) != _PAGE_PRESENT)
			return NULL;
		table = surety_window(pfn_of(*entry));
	}
}

struct surety_frame *monitor_frame_at(const void *address)
{
	u64 *place = monitor_kernel_entry((unsigned long)address, 1);
	u64 entry = place ? READ_ONCE(*place) : 0;

	return entry & _PAGE_PRESENT ? frame_of(pfn_of(entry)) : NULL;
}

/* The address must be mapped. */
u8 *monitor_writable(const void *address)
{
	u64 entry = *monitor_kernel_entry((unsigned long)address, 1);

	return surety_window(pfn_of(entry)) + (unsigned long)address % PAGE_SIZE;
}

static u64 *direct_entry(unsigned long pfn)
{
	return monitor_kernel_entry(surety_monitor.direct_offset + (pfn << PAGE_SHIFT), 1);
}

static atomic_t *block_of(unsigned long pfn)
{
	return surety_monitor.blocks + pfn / PTRS_PER_PTE;
}

/* Loads are not masked, so the window shows nothing of the kernel's or a process's. */
void monitor_update_window(unsigned long pfn, enum surety_frame_type type)
{
	bool is_shown = type != SURETY_FRAME_ORDINARY && type != SURETY_FRAME_CONSTANT;

	WRITE_ONCE(surety_monitor.window_entries[pfn], is_shown ? pfn << PAGE_SHIFT | __PAGE_KERNEL : 0);
}

static void update_views(unsigned long pfn, enum surety_frame_type type)
{
	monitor_update_window(pfn, type);
	monitor_update_dma(pfn, type);
}

static void make_read_only(u64 *entry)
{
	arch_xchg(entry, (*entry & ~(_PAGE_RW | _PAGE_DIRTY | _PAGE_USER)) | _PAGE_NX);
}

/* Whatever could write it, or run it, must be gone by now: only a later flush counts. */
void monitor_make_spare(struct surety_frame *frame)
{
	frame->epoch = arch_atomic64_read(&monitor->epoch);
	/* Whoever sees the type also sees the epoch and the use. */
	smp_store_release(&frame->type, SURETY_FRAME_SPARE);
}

/*
 * Makes an ordinary frame spare, if only the direct map has it. A frame for code
 * has one alias as well, whose table the caller holds.
 */
bool monitor_take_frame(unsigned long pfn, u64 *alias)
{
	struct surety_frame *frame = frame_of(pfn);
	u64 *entry = frame ? direct_entry(pfn) : NULL;
	int mappings = alias ? 2 : 1;

	if (!entry)
		return false;
	hold_frame(table_of(entry));
	if (!(*entry & _PAGE_PRESENT) || pfn_of(*entry) != pfn ||
	    !add_within(block_of(pfn), -1, INT_MIN, 0))
		return false;
	if (arch_atomic_cmpxchg(&frame->references, mappings, mappings | PROTECTED) != mappings) {
		arch_atomic_inc(block_of(pfn));
		return false;
	}
	update_views(pfn, SURETY_FRAME_SPARE);
	make_read_only(entry);
	if (alias)
		make_read_only(alias);
	frame->use = alias ? SURETY_USE_CODE : SURETY_USE_NONE;
	frame->entries = 0;
	monitor_make_spare(frame);
	return true;
}

bool monitor_has_settled(const struct surety_frame *frame)
{
	for (unsigned int i = 0; i < surety_monitor.cpu_count; i++)
		if (READ_ONCE(surety_monitor.cpus[i]->epoch) <= frame->epoch)
			return false;
	return true;
}

/* The caller holds it. A stale translation does no harm while a frame stays in the same use. */
bool monitor_is_spare_for(const struct surety_frame *frame, unsigned long use)
{
	/* Pairs with monitor_make_spare(). */
	if (smp_load_acquire(&frame->type) != SURETY_FRAME_SPARE || !is_unused(frame))
		return false;
	return (use && frame->use == use) || monitor_has_settled(frame);
}

/* A frame that is mapped elsewhere is no violation: the allocator cannot know. */
struct result monitor_withdraw(unsigned long pfn)
{
	return done(monitor_take_frame(pfn, NULL) ? 0 : -EBUSY);
}

struct result monitor_flush(void)
{
	/* First, so that all that follows comes after each earlier epoch's changes. */
	u64 epoch = arch_atomic64_add_return(1, &monitor->epoch);
	unsigned long cr4;

	monitor_flush_dma();
	/* This drops global entries too, and those of every PCID. */
	asm volatile("mov %%cr4, %0" : "=r" (cr4));
	asm volatile("mov %0, %%cr4; mov %1, %%cr4" : : "r" (cr4 ^ X86_CR4_PGE), "r" (cr4) : "memory");
	WRITE_ONCE(this_cpu->epoch, epoch);
	return done(0);
}

struct result monitor_release(unsigned long pfn)
{
	struct surety_frame *frame = named_frame(pfn);
	u64 *entry;

	hold_frame(frame);
	if (!monitor_is_spare_for(frame, SURETY_USE_NONE))
		return refuse("to release a frame that may be in use");
	entry = direct_entry(pfn);
	hold_frame(table_of(entry));
	frame->type = SURETY_FRAME_ORDINARY;
	frame->use = SURETY_USE_NONE;
	arch_xchg(entry, *entry | _PAGE_RW | _PAGE_DIRTY);
	update_views(pfn, SURETY_FRAME_ORDINARY);
	arch_atomic_and(~PROTECTED, &frame->references);
	arch_atomic_inc(block_of(pfn));
	return done(0);
}

/* Makes a page table, bytecode or a thread spare. */
struct result monitor_remove(unsigned long pfn)
{
	struct surety_frame *frame = named_frame(pfn);

	hold_frame(frame);
	if (frame->type == SURETY_FRAME_USER_TABLE && is_unused(frame))
		monitor_empty_table(pfn);
	else if (!(frame->type == SURETY_FRAME_BYTECODE && is_unused(frame)) &&
		 arch_cmpxchg(&frame->type, SURETY_FRAME_SLEEPING,
			      SURETY_FRAME_SPARE) != SURETY_FRAME_SLEEPING)
		return refuse("to remove a frame that is in use");
	monitor_make_spare(frame);
	return done(0);
}

/* The rest is for booting, when the kernel is still trusted and no other processor is in here. */
void monitor_set_type(struct surety_frame *frame, enum surety_frame_type type)
{
	if (frame->type == SURETY_FRAME_ORDINARY) {
		arch_atomic_or(PROTECTED, &frame->references);
		arch_atomic_dec(block_of(frame - surety_monitor.frames));
	}
	frame->type = type;
}

void monitor_protect(unsigned long start, unsigned long end, enum surety_frame_type type)
{
	for (unsigned long at = start & PAGE_MASK; at < end; at += PAGE_SIZE) {
		struct surety_frame *frame = monitor_frame_at((void *)at);

		monitor_set_type(frame, type);
		update_views(frame - surety_monitor.frames, type);
	}
}

/* Makes every mapping under a table read-only, unless its frame is ordinary. */
void monitor_revoke_writes(const u64 *table, unsigned int level)
{
	for (u64 *entry = (u64 *)table; entry < table + PTRS_PER_PTE; entry++) {
		struct surety_frame *frame = *entry & _PAGE_PRESENT ? frame_of(pfn_of(*entry)) : NULL;

		if (frame && level == 1 && frame->type != SURETY_FRAME_ORDINARY)
			arch_xchg(entry, *entry & ~(_PAGE_RW | _PAGE_DIRTY));
		else if (frame && level > 1 && frame->type == SURETY_FRAME_KERNEL_TABLE)
			monitor_revoke_writes(surety_window(pfn_of(*entry)), level - 1);
	}
}
