// SPDX-License-Identifier: GPL-2.0-only
/*
 * A process's large pages. Counting them in each frame would take 512 locked
 * instructions, so they are counted in blocks of 2 MiB. A block has either
 * large mappings or frames that are not ordinary, and never both.
 */

#include "monitor.h"

static unsigned long blocks_in(unsigned int level)
{
	return level == 2 ? 1 : PTRS_PER_PMD;
}

/* The low bits of the address have the memory's type. */
static unsigned long first_block(u64 entry, unsigned int level)
{
	return pfn_of(entry) / PTRS_PER_PTE & -blocks_in(level);
}

static bool is_memory(unsigned long block)
{
	return block * PTRS_PER_PTE < surety_monitor.frame_count;
}

static void drop_blocks(unsigned long first, unsigned long end)
{
	for (unsigned long block = first; block < end && is_memory(block); block++)
		arch_atomic_dec(surety_monitor.blocks + block);
}

/* Counts a large mapping, unless it would reach an IOMMU or a frame that is not ordinary. */
bool monitor_hold_large(u64 entry, unsigned int level)
{
	unsigned long first = first_block(entry, level), end = first + blocks_in(level);

	if (monitor_has_iommu(first * PTRS_PER_PTE, end * PTRS_PER_PTE))
		return false;
	for (unsigned long block = first; block < end && is_memory(block); block++) {
		if (!add_within(surety_monitor.blocks + block, 1, 0, INT_MAX - 1)) {
			drop_blocks(first, block);
			return false;
		}
	}
	return true;
}

void monitor_drop_large(u64 entry, unsigned int level)
{
	drop_blocks(first_block(entry, level), first_block(entry, level) + blocks_in(level));
}
