// SPDX-License-Identifier: GPL-2.0-only
/*
 * Every device sees memory at its physical addresses, less the frames that are
 * not ordinary. It raises the interrupts that Linux has given it.
 */

#include "iommu.h"
#include "monitor.h"

/* An IOMMU's walks need not look in the processors' caches. */
static void write_back(u64 *word)
{
	asm volatile("clflush %0; mfence" : "+m" (*word) : : "memory");
}

void monitor_update_dma(unsigned long pfn, enum surety_frame_type type)
{
	u64 access = type == SURETY_FRAME_ORDINARY ? DMA_READ | DMA_WRITE :
		     type == SURETY_FRAME_CONSTANT ? DMA_READ : 0;

	if (!surety_monitor.dma_entries)
		return;
	WRITE_ONCE(surety_monitor.dma_entries[pfn], access ? pfn << PAGE_SHIFT | access : 0);
	write_back(surety_monitor.dma_entries + pfn);
	WRITE_ONCE(monitor->has_stale_iotlb, true);
	/* An emulated one may remember that a frame was absent. */
	if (type == SURETY_FRAME_ORDINARY)
		monitor_flush_dma();
}

/* Says whether the unit has confirmed a request. The caller holds the IOMMUs. */
bool monitor_invalidate(unsigned int unit, u64 request)
{
	unsigned int tail = iommu_register(u32, unit, IOMMU_QUEUE_TAIL) % PAGE_SIZE;
	/* They go in pairs, so none wraps. */
	u64 (*pair)[2] = surety_monitor.iommus[unit].queue + tail / IOMMU_REQUEST_SIZE;
	u32 *answer = &monitor->iommu_answer;

	pair[0][0] = request;
	pair[1][0] = IOMMU_ANSWER;
	pair[1][1] = (void *)answer - surety_monitor.window;
	/* It is also the barrier before the unit is told. */
	arch_xchg(answer, 0);
	iommu_register(u32, unit, IOMMU_QUEUE_TAIL) = (tail + 2 * IOMMU_REQUEST_SIZE) % PAGE_SIZE;
	for (unsigned int tries = 0; tries < IOMMU_PATIENCE && !READ_ONCE(*answer); tries++)
		(void)iommu_register(u32, unit, IOMMU_QUEUE_HEAD);
	return READ_ONCE(*answer);
}

/* All of it, and waits for the reads and writes that are under way. */
bool monitor_flush_iommu(unsigned int unit)
{
	u64 capabilities = iommu_register(u64, unit, IOMMU_CAPABILITIES);

	return monitor_invalidate(unit, IOMMU_FLUSH_IOTLB |
				  (capabilities & IOMMU_DRAINS_WRITES ? IOMMU_DRAIN_WRITES : 0) |
				  (capabilities & IOMMU_DRAINS_READS ? IOMMU_DRAIN_READS : 0));
}

void monitor_flush_dma(void)
{
	if (!surety_monitor.dma_entries)
		return;
	/* Even if nothing is stale: another processor's flush may still be under way. */
	hold_iommus();
	if (!arch_xchg(&monitor->has_stale_iotlb, false))
		return;
	/* No frame could settle safely after a failure, and a trap here is a panic. */
	for (unsigned int unit = 0; unit < surety_monitor.iommu_count; unit++)
		if (surety_monitor.iommus[unit].translates && !monitor_flush_iommu(unit))
			__builtin_trap();
}

/* Whether some frame from `first` up to `end` controls one. */
bool monitor_has_iommu(unsigned long first, unsigned long end)
{
	for (unsigned int unit = 0; unit < surety_monitor.iommu_count; unit++) {
		unsigned long registers = surety_monitor.iommus[unit].frame;

		if (first < registers + IOMMU_PAGES && registers < end)
			return true;
	}
	return false;
}

struct result monitor_set_interrupt(unsigned long unit, unsigned long index, u64 low, u64 high)
{
	u64 *entry;

	if (unit >= surety_monitor.iommu_count || !surety_monitor.iommus[unit].interrupts ||
	    index >= SURETY_INTERRUPT_COUNT)
		return refuse("an interrupt outside the IOMMUs' tables");
	if (low & INTERRUPT_IS_POSTED)
		return refuse("an interrupt that writes to memory");

	hold_iommus();
	entry = surety_monitor.iommus[unit].interrupts[index];
	WRITE_ONCE(entry[0], low);
	WRITE_ONCE(entry[1], high);
	write_back(entry);
	return done(monitor_invalidate(unit, IOMMU_FLUSH_INTERRUPT(index)) ? 0 : -EIO);
}

/*
 * Gives the address of a page that some device was kept from, -EINTR for an
 * interrupt that it may not raise, or -ENOENT.
 */
struct result monitor_take_dma_fault(void)
{
	hold_iommus();
	for (unsigned int unit = 0; unit < surety_monitor.iommu_count; unit++) {
		u64 capabilities = iommu_register(u64, unit, IOMMU_CAPABILITIES);
		unsigned long record = (capabilities >> 24 & 0x3ff) * 16;

		if (!surety_monitor.iommus[unit].answers)
			continue;
		for (unsigned int left = (capabilities >> 40 & 0xff) + 1; left--; record += 16) {
			u64 cause = iommu_register(u64, unit, record + 8);

			if (cause & IOMMU_HAS_FAULT) {
				u64 page = iommu_register(u64, unit, record) & PTE_PFN_MASK;

				iommu_register(u32, unit, record + 12) = IOMMU_HAS_FAULT >> 32;
				iommu_register(u32, unit, IOMMU_FAULT_STATUS) = 1;
				return done(IOMMU_IS_INTERRUPTS(cause) ? -EINTR : page);
			}
		}
	}
	return done(-ENOENT);
}
