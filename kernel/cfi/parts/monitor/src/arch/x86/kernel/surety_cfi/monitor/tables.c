// SPDX-License-Identifier: GPL-2.0-only
/*
 * Page tables. A table under the kernel's half of the root is never unlinked,
 * and there an entry for a frame that is not ordinary never changes. So code
 * and monitor memory keep their addresses.
 */

#include <linux/pfn.h>

#include <asm/fixmap.h>

#include "monitor.h"

#define USER_ENTRIES (PTRS_PER_PGD / 2)

static __always_inline bool maps_memory(u64 entry)
{
	return entry & _PAGE_PRESENT && pfn_of(entry) < surety_monitor.frame_count;
}

static __always_inline struct surety_frame *mapped_by(u64 entry)
{
	return maps_memory(entry) ? surety_monitor.frames + pfn_of(entry) : NULL;
}

static __always_inline bool is_large(const struct surety_frame *table, u64 entry)
{
	return table->use > 1 && entry & _PAGE_PSE;
}

/* Takes back the reference that an entry of a table had, or was to have. */
static __always_inline void drop(const struct surety_frame *table, u64 entry)
{
	if (unlikely(entry & _PAGE_PRESENT && is_large(table, entry)))
		monitor_drop_large(entry, table->use);
	else if (maps_memory(entry))
		arch_atomic_dec(&surety_monitor.frames[pfn_of(entry)].references);
}

static __always_inline u32 add_reference(struct surety_frame *frame)
{
	return arch_atomic_fetch_add(1, &frame->references);
}

static const char *why_unmappable(const struct surety_frame *frame)
{
	switch (frame->type) {
	case SURETY_FRAME_ORDINARY:
		return "too many mappings of a frame";
	case SURETY_FRAME_CODE:
	case SURETY_FRAME_BYTECODE:
		return "a mapping of code";
	case SURETY_FRAME_CONSTANT:
		return "a mapping of constants";
	case SURETY_FRAME_USER_TABLE:
	case SURETY_FRAME_KERNEL_TABLE:
		return "a mapping of a page table";
	default:
		return "a mapping of monitor memory";
	}
}

/* Each of these gives a refusal, or counts the reference that a new entry will have. */
static const char *hold_page(const struct surety_frame *table, u64 new)
{
	struct surety_frame *frame = mapped_by(new);
	u32 before;

	if (!frame)
		return new & _PAGE_PRESENT && monitor_has_iommu(pfn_of(new), pfn_of(new) + 1) ?
			"a mapping of the IOMMU" : NULL;
	before = add_reference(frame);
	/* The vDSO is among the constants. */
	if (frame->type == SURETY_FRAME_CONSTANT && table->type == SURETY_FRAME_USER_TABLE &&
	    !(new & _PAGE_RW))
		before &= ~PROTECTED;
	if (before < TOO_MANY)
		return NULL;
	arch_atomic_dec(&frame->references);
	return why_unmappable(frame);
}

static const char *hold_kernel_page(const struct surety_frame *table, u64 old, u64 new)
{
	struct surety_frame *frame = mapped_by(old);

	if (frame && frame->type != SURETY_FRAME_ORDINARY) {
		/* Linux sets the permissions of its whole image when it has booted. */
		if (mapped_by(new) != frame || new & _PAGE_RW || surety_monitor.has_booted)
			return "to remap a protected frame";
		add_reference(frame);
		return NULL;
	}
	if (new & _PAGE_PRESENT && !(new & _PAGE_NX) && surety_monitor.has_booted)
		return "an executable mapping for the kernel";
	return hold_page(table, new);
}

static bool is_user_table(const struct surety_frame *frame, unsigned int level)
{
	return READ_ONCE(frame->type) == SURETY_FRAME_USER_TABLE && READ_ONCE(frame->use) == level;
}

static const char *hold_child(const struct surety_frame *table, struct surety_frame *child)
{
	bool is_kernels = table->type == SURETY_FRAME_KERNEL_TABLE;

	/* Before its lock too, which must be lower than the table's. */
	if (!child || !is_user_table(child, table->use - 1))
		return "a link to what is no table of the next level";
	hold_frame(child);
	if (!is_user_table(child, table->use - 1) || !is_unused(child) || (is_kernels && child->entries))
		return "a link to a table that is in use";
	add_reference(child);
	child->type = table->type;
	return NULL;
}

static const char *hold_link(const struct surety_frame *table, const u64 *entry, u64 new)
{
	bool is_kernels = table->type == SURETY_FRAME_KERNEL_TABLE;
	struct surety_frame *child = mapped_by(new);
	u64 old = READ_ONCE(*entry);

	if (table->use == SURETY_USE_ROOT && (unsigned long)entry % PAGE_SIZE >= USER_ENTRIES * sizeof(u64))
		return "to change the kernel's half of a root";
	if (is_kernels && old & _PAGE_PRESENT)
		return "to unlink one of the kernel's tables";
	if (!(new & _PAGE_PRESENT))
		return NULL;
	/* The pages below would be the kernel's, whatever their own entries say. */
	if (!is_kernels && !(new & (_PAGE_USER | _PAGE_NX)))
		return "an executable mapping for the kernel";
	if (new & _PAGE_PSE && (is_kernels || table->use == SURETY_USE_ROOT))
		return "a large page that is not a process's";
	if (new & _PAGE_PSE)
		return monitor_hold_large(new, table->use) ? NULL : "a large page with protected frames";
	if (!child || child != mapped_by(old) || old & _PAGE_PSE)
		return hold_child(table, child);
	add_reference(child);
	return NULL;
}

static __always_inline bool has_user_pages(const struct surety_frame *table)
{
	return table->type == SURETY_FRAME_USER_TABLE && table->use == 1;
}

static const char *hold(const struct surety_frame *table, const u64 *entry, u64 new)
{
	if (has_user_pages(table) && (new & (_PAGE_PRESENT | _PAGE_USER | _PAGE_NX)) == _PAGE_PRESENT)
		return "an executable mapping for the kernel";
	if (has_user_pages(table))
		return hold_page(table, new);
	if (table->type != SURETY_FRAME_USER_TABLE && table->type != SURETY_FRAME_KERNEL_TABLE)
		return "an entry outside any page table";
	return table->use == 1 ? hold_kernel_page(table, READ_ONCE(*entry), new) :
				 hold_link(table, entry, new);
}

/* The processor sets an entry's accessed and dirty bits meanwhile, but changes nothing else. */
static __always_inline u64 exchange(u64 *entry, u64 new, const u64 *expected)
{
	return expected ? arch_cmpxchg(entry, *expected, new) : arch_xchg(entry, new);
}

/* The new entry has its reference already. */
static __always_inline u64 store(struct surety_frame *table, u64 *entry, u64 new, const u64 *expected)
{
	u64 old = exchange(entry, new, expected);

	if (expected && old != *expected) {
		drop(table, new);
		return old;
	}
	drop(table, old);
	table->entries += !old - !new;
	return old;
}

static __always_inline u64 *entry_at(unsigned long physical)
{
	return surety_monitor.window + (physical & -sizeof(u64));
}

static struct result update_held(unsigned long physical, u64 new, const u64 *expected)
{
	struct surety_frame *table = named_frame(PHYS_PFN(physical));
	const char *refusal = hold(table, entry_at(physical), new);

	return refusal ? (struct result){ 0, refusal } : done(store(table, entry_at(physical), new, expected));
}

static noinline struct result update_any(u64 *address, u64 new, bool compares, u64 expected)
{
	unsigned long physical = (unsigned long)address -
		((unsigned long)address < __START_KERNEL_map ? surety_monitor.direct_offset :
							       surety_monitor.image_offset);

	if (!surety_has_started())
		return done(exchange(address, new, compares ? &expected : NULL));
	/*
	 * An NMI maps the firmware's reports of errors there, so it must find no lock. None is
	 * needed: those tables stay, and no frame changes its type while they map it.
	 */
	if (PHYS_PFN(physical) - surety_monitor.fixmap_tables < FIXMAP_PMD_NUM)
		return update_held(physical, new, compares ? &expected : NULL);

	hold_frame(named_frame(PHYS_PFN(physical)));
	return update_held(physical, new, compares ? &expected : NULL);
}

static __always_inline bool hold_plain_user_page(u64 new)
{
	struct surety_frame *frame = surety_monitor.frames + pfn_of(new);

	if (!(new & _PAGE_PRESENT))
		return true;
	if (unlikely(!(new & _PAGE_USER) || !maps_memory(new)))
		return false;
	if (likely(add_reference(frame) < TOO_MANY))
		return true;
	arch_atomic_dec(&frame->references);
	return false;
}

/* Nearly every update maps or unmaps an ordinary page of a process. */
static __always_inline struct result update(u64 *address, u64 new, const u64 *expected)
{
	unsigned long physical = (unsigned long)address - surety_monitor.direct_offset;
	struct surety_frame *table = surety_monitor.frames + PHYS_PFN(physical);

	if (likely(PHYS_PFN(physical) < surety_monitor.frame_count &&
		   table->type == SURETY_FRAME_USER_TABLE)) {
		hold_frame(table);
		if (likely(has_user_pages(table) && hold_plain_user_page(new)))
			return done(store(table, entry_at(physical), new, expected));
	}
	return update_any(address, new, expected, expected ? *expected : 0);
}

struct result monitor_set_entry(u64 *address, u64 new)
{
	return update(address, new, NULL);
}

struct result monitor_swap_entry(u64 *address, u64 new, u64 expected)
{
	return update(address, new, &expected);
}

/* The caller holds it. Linux has nearly always done this already. */
void monitor_empty_table(unsigned long pfn)
{
	struct surety_frame *table = frame_of(pfn);

	for (u64 *entry = surety_window(pfn); table->entries; entry++)
		store(table, entry, 0, NULL);
}

struct result monitor_declare(unsigned long pfn, unsigned long level)
{
	struct surety_frame *frame = named_frame(pfn);
	u64 *table = surety_window(pfn);

	hold_frame(frame);
	if (level < 1 || level > SURETY_USE_ROOT || !monitor_is_spare_for(frame, level))
		return refuse("a page table in a frame that may be in use");
	/* One that was removed is as this would leave it. */
	if (frame->use != level) {
		fill_words(table, 0, PTRS_PER_PTE);
		for (int i = USER_ENTRIES; level == SURETY_USE_ROOT && i < PTRS_PER_PGD; i++)
			WRITE_ONCE(table[i], surety_monitor.root[i]);
	}
	frame->type = SURETY_FRAME_USER_TABLE;
	frame->use = level;
	frame->entries = 0;
	return done(0);
}

static bool hold_root(struct surety_frame *root)
{
	hold_frame(root);
	if (!is_user_table(root, SURETY_USE_ROOT))
		return false;
	add_reference(root);
	return true;
}

struct result monitor_load_root(unsigned long cr3)
{
	struct surety_frame *root = named_frame(pfn_of(cr3));

	if (unlikely(!surety_has_started())) {
		asm volatile("mov %0, %%cr3" : : "r" (cr3) : "memory");
		return done(0);
	}
	if (!hold_root(root))
		return refuse("to load what is no root");
	asm volatile("mov %0, %%cr3" : : "r" (cr3) : "memory");
	arch_atomic_dec(&this_cpu->root->references);
	this_cpu->root = root;
	return done(0);
}
