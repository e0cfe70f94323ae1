// SPDX-License-Identifier: GPL-2.0-only
/* The area from which eBPF is interpreted. A page of it never changes while it is mapped. */

#include "monitor.h"

static u64 *entry_of(unsigned long page)
{
	return page < BYTECODE_PAGES ? surety_monitor.window_entries - BYTECODE_PAGES + page : NULL;
}

struct result monitor_seal(unsigned long page, unsigned long pfn, const void *from, size_t size)
{
	hold_code();
	struct surety_frame *frame = named_frame(pfn);
	u64 *entry = entry_of(page);

	hold_frame(frame);
	if (!entry || *entry || size > PAGE_SIZE)
		return refuse("to change sealed bytecode");
	if (!monitor_is_spare_for(frame, SURETY_USE_BYTECODE))
		return refuse("bytecode in a frame that may be in use");
	/* Zeros are no instruction. */
	fill_words(surety_window(pfn), 0, PAGE_SIZE / sizeof(u64));
	copy_bytes(surety_window(pfn), from, size);
	frame->type = SURETY_FRAME_BYTECODE;
	frame->use = SURETY_USE_BYTECODE;
	arch_atomic_inc(&frame->references);
	WRITE_ONCE(*entry, pfn << PAGE_SHIFT | __PAGE_KERNEL_RO);
	return done(0);
}

struct result monitor_unmap_bytecode(unsigned long page)
{
	hold_code();
	u64 *entry = entry_of(page);
	unsigned long pfn;

	if (!entry || !*entry)
		return refuse("to unmap what is no bytecode");
	pfn = pfn_of(arch_xchg(entry, 0));
	arch_atomic_dec(&frame_of(pfn)->references);
	return done(pfn);
}
