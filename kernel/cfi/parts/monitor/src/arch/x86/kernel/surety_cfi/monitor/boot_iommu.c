// SPDX-License-Identifier: GPL-2.0-only
/* Takes Intel's IOMMUs over from the firmware. This is gone when booting ends. */

#include <linux/acpi.h>
#include <linux/memblock.h>

#include "boot.h"
#include "iommu.h"

/* What three levels of tables reach. */
#define THREE_LEVEL_FRAMES (1UL << 27)

#define INTERRUPTS_SIZE (IS_ENABLED(CONFIG_IRQ_REMAP) * SURETY_INTERRUPT_COUNT * 2 * sizeof(u64))

void __init monitor_find_iommus(struct surety_monitor *state)
{
	struct acpi_table_header *table;
	struct acpi_dmar_hardware_unit *unit;

	if (!IS_ENABLED(CONFIG_ACPI) || acpi_disabled || acpi_get_table(ACPI_SIG_DMAR, 0, &table) != AE_OK)
		return;
	for (unit = (void *)table + sizeof(struct acpi_table_dmar);
	     (void *)(unit + 1) <= (void *)table + table->length && unit->header.length;
	     unit = (void *)unit + unit->header.length) {
		if (unit->header.type != ACPI_DMAR_TYPE_HARDWARE_UNIT)
			continue;
		if (state->iommu_count == SURETY_MAX_IOMMUS)
			panic("the monitor takes at most %d IOMMUs", SURETY_MAX_IOMMUS);
		state->iommus[state->iommu_count++].frame = PHYS_PFN(unit->address);
	}
	acpi_put_table(table);
}

/* The memory that they need, besides the tables for DMA. */
size_t __init monitor_size_of_iommus(const struct surety_monitor *state)
{
	return state->iommu_count * (PAGE_SIZE + INTERRUPTS_SIZE);
}

void __init monitor_map_iommus(const struct surety_monitor *state)
{
	for (unsigned int unit = 0; unit < state->iommu_count; unit++)
		for (unsigned long at = 0; at < IOMMU_SIZE; at += PAGE_SIZE)
			monitor_map(SURETY_IOMMU_WINDOW + unit * IOMMU_SIZE + at, 1,
				    (PFN_PHYS(state->iommus[unit].frame) + at) |
				    pgprot_val(PAGE_KERNEL_NOCACHE));
}

/* Gives a root under which every device has the same tables. */
static phys_addr_t __init make_dma_root(phys_addr_t tables, unsigned int levels)
{
	phys_addr_t root = monitor_reserve(PAGE_SIZE), contexts = monitor_reserve(PAGE_SIZE);
	u64 *buses = __va(root), *devices = __va(contexts);
	const u64 present = 1, domain = 1 << 8;

	for (unsigned int i = 0; i < PAGE_SIZE / sizeof(u64); i += 2) {
		buses[i] = contexts | present;
		devices[i] = tables | present;
		devices[i + 1] = domain | (levels - 2);
	}
	return root;
}

static bool __init await(unsigned int unit, unsigned long offset, u32 bit, bool is_set)
{
	for (unsigned int tries = 0; tries < IOMMU_PATIENCE; tries++) {
		if (!!(iommu_register(u32, unit, offset) & bit) == is_set)
			return true;
		cpu_relax();
	}
	return false;
}

/* Changes one thing, and leaves on whatever else the firmware has. */
static bool __init command(unsigned int unit, u32 bit, bool is_set)
{
	u32 others = iommu_register(u32, unit, IOMMU_STATUS) & IOMMU_LASTING & ~bit;

	iommu_register(u32, unit, IOMMU_COMMAND) = others | (is_set ? bit : 0);
	return await(unit, IOMMU_STATUS, bit, is_set);
}

/* The firmware may have had a queue, and interrupts, of its own. */
static bool __init start_queue(unsigned int unit, phys_addr_t queue)
{
	if (!(iommu_register(u64, unit, IOMMU_EXTENSIONS) & IOMMU_HAS_QUEUE) ||
	    !command(unit, IOMMU_REMAP, false) || !command(unit, IOMMU_QUEUE, false))
		return false;
	/* An old error would stall it. */
	iommu_register(u32, unit, IOMMU_FAULT_STATUS) = iommu_register(u32, unit, IOMMU_FAULT_STATUS);
	iommu_register(u64, unit, IOMMU_QUEUE_TAIL) = 0;
	iommu_register(u64, unit, IOMMU_QUEUE_ADDRESS) = queue;
	return command(unit, IOMMU_QUEUE, true) && monitor_flush_iommu(unit);
}

static bool __init start_translating(unsigned int unit, phys_addr_t three, phys_addr_t four)
{
	u64 capabilities = iommu_register(u64, unit, IOMMU_CAPABILITIES);
	bool has_three = capabilities & IOMMU_HAS_THREE_LEVELS && max_pfn <= THREE_LEVEL_FRAMES;
	bool has_four = capabilities & IOMMU_HAS_FOUR_LEVELS;

	if (!has_three && !has_four)
		return false;
	iommu_register(u64, unit, IOMMU_ROOT) = has_four ? four : three;
	return command(unit, IOMMU_SET_ROOT, true) && monitor_invalidate(unit, IOMMU_FLUSH_CONTEXTS) &&
	       monitor_flush_iommu(unit) && command(unit, IOMMU_TRANSLATE, true);
}

/* The firmware keeps devices from these regions until translation takes over. */
static void __init open_protected_memory(unsigned int unit)
{
	iommu_register(u32, unit, IOMMU_PROTECTED_MEMORY) = 0;
	await(unit, IOMMU_PROTECTED_MEMORY, IOMMU_PROTECTS_MEMORY, false);
}

void __init monitor_take_iommus(struct surety_monitor *state)
{
	phys_addr_t leaves = monitor_reserve(max_pfn * sizeof(u64)), top = monitor_reserve(PAGE_SIZE);
	const u64 access = DMA_READ | DMA_WRITE;
	phys_addr_t three, four;

	for (unsigned long pfn = 0; pfn < max_pfn; pfn += PTRS_PER_PTE)
		*monitor_make_entry(__va(top), PFN_PHYS(pfn), 2, access) =
			(leaves + pfn * sizeof(u64)) | access;
	three = make_dma_root(*(u64 *)__va(top) & PTE_PFN_MASK, 3);
	four = make_dma_root(top, 4);
	state->dma_entries = state->window + leaves;
	for (unsigned long pfn = 0; pfn < max_pfn; pfn++)
		if (frame_of(pfn)->type == SURETY_FRAME_ORDINARY)
			state->dma_entries[pfn] = PFN_PHYS(pfn) | access;
	wbinvd();

	for (unsigned int unit = 0; unit < state->iommu_count; unit++) {
		struct surety_iommu *iommu = state->iommus + unit;
		phys_addr_t queue = monitor_reserve(PAGE_SIZE);

		iommu->queue = state->window + queue;
		iommu->answers = start_queue(unit, queue);
		iommu->translates = iommu->answers && start_translating(unit, three, four);
		if (iommu->translates)
			open_protected_memory(unit);
		if (INTERRUPTS_SIZE && iommu->answers &&
		    iommu_register(u64, unit, IOMMU_EXTENSIONS) & IOMMU_REMAPS_INTERRUPTS)
			iommu->interrupts = state->window + monitor_reserve(INTERRUPTS_SIZE);
	}
}

/* From here on, a device can raise only the interrupts of the unit's table. */
void __init surety_remap_interrupts(unsigned int unit, bool has_x2apic)
{
	phys_addr_t table = (void *)surety_monitor.iommus[unit].interrupts - surety_monitor.window;

	iommu_register(u64, unit, IOMMU_INTERRUPTS) =
		table | (has_x2apic ? IOMMU_WIDE_DESTINATIONS : 0) | (ilog2(SURETY_INTERRUPT_COUNT) - 1);
	if (!command(unit, IOMMU_SET_INTERRUPTS, true) || !monitor_invalidate(unit, IOMMU_FLUSH_INTERRUPTS) ||
	    !command(unit, IOMMU_PASS_OLD_FORMAT, false) || !command(unit, IOMMU_REMAP, true))
		panic("an IOMMU does not start to remap interrupts");
}
