// SPDX-License-Identifier: GPL-2.0-only
/* Code comes and goes, and the tables of targets follow it. */

#include "monitor.h"

/* A page of code may need a page and a page table in each table of targets. */
#define FRAMES_FOR_TARGETS 4

static unsigned long byte_of(unsigned long table, const void *code)
{
	return table + ((long)code >> 3);
}

/*
 * The staged or admitted frame at an address, where it stays while the caller holds the
 * code. Any other can be unmapped and put to a new use at any moment, but not to this one.
 */
static struct surety_frame *for_code(const void *address)
{
	struct surety_frame *frame = is_in_modules(address) ? monitor_frame_at(address) : NULL;

	return frame && READ_ONCE(frame->use) == SURETY_USE_CODE ? frame : NULL;
}

static bool is_staged(const void *address)
{
	struct surety_frame *frame = for_code(address);

	return frame && frame->type == SURETY_FRAME_SPARE;
}

/* Whether code there can still be given targets and edges. */
bool monitor_is_open(const void *address)
{
	if (surety_monitor.lock_level >= SURETY_NO_NEW_CODE)
		return false;
	if (address >= (void *)_text && address < (void *)__init_end)
		return !surety_monitor.has_booted;
	return is_staged(address);
}

struct result monitor_stage(const void *page)
{
	hold_code();
	u64 *entry = is_in_modules(page) ? monitor_kernel_entry((unsigned long)page, 1) : NULL;

	if (surety_monitor.lock_level >= SURETY_NO_NEW_CODE)
		return done(-EPERM);
	if (entry) {
		hold_frame(table_of(entry));
		if (*entry & _PAGE_PRESENT && monitor_take_frame(pfn_of(*entry), entry))
			return done(0);
	}
	return refuse("code in a frame that has another use");
}

struct result monitor_write_staged(const void *to, const void *from, size_t size)
{
	hold_code();
	if (!is_staged(to) || size > PAGE_SIZE - (unsigned long)to % PAGE_SIZE)
		return refuse("a write to what is not staged");
	copy_bytes(monitor_writable(to), from, size);
	return done(0);
}

struct result monitor_donate(unsigned long pfn)
{
	hold_code();
	struct surety_frame *frame = named_frame(pfn);

	hold_frame(frame);
	if (!monitor_is_spare_for(frame, SURETY_USE_NONE))
		return refuse("a frame that may be in use");
	frame->type = SURETY_FRAME_MONITOR;
	*(void **)surety_window(pfn) = monitor->stock;
	monitor->stock = surety_window(pfn);
	monitor->stock_count++;
	return done(0);
}

/* Points an entry at a copy of the frame that it shares with others. */
static void unshare(u64 *entry, unsigned long shared)
{
	void *copy = monitor->stock;

	if (pfn_of(*entry) != shared)
		return;
	monitor->stock = *(void **)copy;
	monitor->stock_count--;
	copy_bytes(copy, surety_window(shared), PAGE_SIZE);
	arch_xchg(entry, (*entry & ~PTE_PFN_MASK) | (copy - surety_monitor.window));
}

static void own_byte(unsigned long address)
{
	unshare(monitor_kernel_entry(address, 2), surety_monitor.zero_table);
	unshare(monitor_kernel_entry(address, 1), surety_monitor.zero_page);
}

/* Makes room for a page's targets, unless frames must be donated first. */
bool monitor_own_targets(const void *page)
{
	if (monitor->stock_count < FRAMES_FOR_TARGETS)
		return false;
	own_byte(byte_of(SURETY_CFI_RETURN_SITES, page));
	own_byte(byte_of(SURETY_CFI_ENTRIES, page));
	return true;
}

void monitor_set_target(unsigned long table, const void *target)
{
	*monitor_writable((void *)byte_of(table, target)) |= 1 << (unsigned long)target % 8;
}

struct result monitor_permit(unsigned long table, const void *target)
{
	hold_code();
	bool is_inside = target >= (void *)surety_monitor_text_start &&
			 target < (void *)surety_monitor_text_end;

	if ((table != SURETY_CFI_RETURN_SITES && table != SURETY_CFI_ENTRIES) || is_inside ||
	    !monitor_is_open(target))
		return refuse("a new target in old code");
	if (!monitor_own_targets(target))
		return done(-ENOMEM);
	monitor_set_target(table, target);
	return done(0);
}

void monitor_make_code(const void *page)
{
	u64 *entry = monitor_kernel_entry((unsigned long)page, 1);

	monitor_frame_at(page)->type = SURETY_FRAME_CODE;
	arch_xchg(entry, *entry & ~_PAGE_NX);
}

struct result monitor_admit(const void *page)
{
	hold_code();
	if (!is_staged(page) || !monitor_is_open(page) || !monitor_has_settled(for_code(page)))
		return refuse("new code");
	monitor_make_code(page);
	return done(0);
}

/* Takes back targets and edges. A module's or a filter's frames are unmapped, and become spare. */
struct result monitor_forget(const void *pages, size_t size)
{
	hold_code();
	bool has_edges = !is_in_modules(pages);

	if (((unsigned long)pages | size) % PAGE_SIZE || pages < (void *)_text ||
	    pages >= (void *)MODULES_END || size > (void *)MODULES_END - pages)
		return refuse("to forget what is no code");
	for (const void *page = pages; page < pages + size; page += PAGE_SIZE) {
		struct surety_frame *frame = for_code(page);

		fill_words(monitor_writable((void *)byte_of(SURETY_CFI_RETURN_SITES, page)), 0,
			   PAGE_SIZE / BITS_PER_LONG);
		fill_words(monitor_writable((void *)byte_of(SURETY_CFI_ENTRIES, page)), 0,
			   PAGE_SIZE / BITS_PER_LONG);
		if (frame) {
			hold_frame(frame);
			arch_xchg(monitor_kernel_entry((unsigned long)page, 1), 0);
			has_edges |= frame->entries;
			monitor_make_spare(frame);
			arch_atomic_dec(&frame->references);
		}
	}
	if (has_edges)
		monitor_remove_edges(pages, size);
	return done(0);
}

struct result monitor_lock_code(unsigned long level)
{
	hold_code();
	if (level < surety_monitor.lock_level || level > SURETY_NO_PATCHES)
		return done(-EINVAL);
	monitor->lock_level = level;
	return done(0);
}
