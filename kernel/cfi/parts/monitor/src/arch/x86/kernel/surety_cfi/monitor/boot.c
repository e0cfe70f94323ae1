// SPDX-License-Identifier: GPL-2.0-only
/*
 * Sets the monitor up, before there is a second thread or processor. This is
 * trusted as the rest of booting is, and is gone when that ends.
 */

#include <linux/acpi.h>
#include <linux/memblock.h>
#include <linux/set_memory.h>

#include <asm/cpu_entry_area.h>
#include <asm/desc.h>
#include <asm/e820/api.h>
#include <asm/ia32.h>
#include <asm/tlbflush.h>
#include <asm/trapnr.h>

#include "../client/client.h"
#include "iommu.h"
#include "monitor.h"

#define CHECK_OFFSET(type, field, offset) static_assert(offsetof(struct type, field) == SURETY_##offset)
CHECK_OFFSET(surety_monitor, frames, FRAMES);
CHECK_OFFSET(surety_monitor, frame_count, FRAME_COUNT);
CHECK_OFFSET(surety_monitor, has_booted, HAS_BOOTED);
CHECK_OFFSET(surety_cpu, thread, CPU_THREAD);
CHECK_OFFSET(surety_cpu, thread_frame, CPU_THREAD_FRAME);
CHECK_OFFSET(surety_cpu, gs_base, CPU_GS_BASE);
CHECK_OFFSET(surety_cpu, nmi_stack, CPU_NMI_STACK);
CHECK_OFFSET(surety_cpu, fault_stack, CPU_FAULT_STACK);
CHECK_OFFSET(surety_cpu, in_nmi, CPU_IN_NMI);
CHECK_OFFSET(surety_cpu, resume_at, CPU_RESUME_AT);
CHECK_OFFSET(surety_cpu, outer_gs_base, CPU_OUTER_GS);
CHECK_OFFSET(surety_cpu, outer_context, CPU_OUTER_CONTEXT);
CHECK_OFFSET(surety_cpu, tss.ist[SURETY_STACK_CONTEXT], CPU_CONTEXT);
CHECK_OFFSET(surety_cpu, tss.ist[SURETY_STACK_DEBUG], CPU_DEBUG_TOP);
CHECK_OFFSET(surety_thread, user, THREAD_USER);
CHECK_OFFSET(surety_thread, registers, THREAD_REGISTERS);
CHECK_OFFSET(surety_thread, sp, THREAD_SP);
CHECK_OFFSET(surety_thread, context, THREAD_CONTEXT);
static_assert(sizeof(struct surety_context) == SURETY_CONTEXT_SIZE);
static_assert(sizeof(struct surety_frame) == 16 && sizeof(struct surety_cpu) == PAGE_SIZE);
static_assert(SURETY_FRAME_MONITOR < SURETY_FRAME_SLEEPING);

#define EDGES_SIZE (sizeof(struct surety_edge) << SURETY_EDGE_BITS)
#define BOUNDARIES_SIZE (SURETY_MAX_FILTER / BITS_PER_BYTE)
/* For the IDT, the zeros, and the tops of the window's tables and the IOMMU's. */
#define SPARE_PAGES 64

/* It is read before the BSS is cleared. */
struct surety_monitor surety_monitor __page_aligned_data;
EXPORT_SYMBOL_GPL(surety_monitor);

/* The gates are used from the start, when they do as they are told. */
static u8 first_stack[1024] __initdata __aligned(16);
DEFINE_PER_CPU_PAGE_ALIGNED(struct surety_cpu, surety_cpu) = {
	.tss.ist[SURETY_STACK_CONTEXT] = (unsigned long)first_stack + sizeof(first_stack),
};

static phys_addr_t reserved_start __initdata, reserved_next __initdata, reserved_end __initdata;

void __init surety_reserve_memory(void)
{
	/* The window and the IOMMU's middle tables have an entry for every 512 frames. */
	size_t size = max_pfn * (sizeof(struct surety_frame) + sizeof(u64)) + max_pfn / 16 +
		      EDGES_SIZE + BOUNDARIES_SIZE + SPARE_PAGES * PAGE_SIZE;

	size = PAGE_ALIGN(size);
	reserved_start = reserved_next = memblock_phys_alloc(size, PAGE_SIZE);
	if (!reserved_start || PFN_PHYS(max_pfn) > SURETY_WINDOW_SIZE || !(__supported_pte_mask & _PAGE_NX))
		panic("the monitor needs NX, %zu bytes, and at most 4 TiB of memory", size);
	reserved_end = reserved_start + size;
	memset(__va(reserved_start), 0, size);
}

static phys_addr_t __init take(size_t size)
{
	reserved_next += PAGE_ALIGN(size);
	BUG_ON(reserved_next > reserved_end);
	return reserved_next - PAGE_ALIGN(size);
}

static void *__init in_window(phys_addr_t physical)
{
	return (void *)SURETY_WINDOW + physical;
}

/* The entry at some level for an address, in tables that are made as needed. */
static u64 *__init make_entry(u64 *table, unsigned long address, unsigned int level, u64 flags)
{
	for (unsigned int at = SURETY_USE_ROOT;; at--) {
		u64 *entry = table + (address >> (PAGE_SHIFT + 9 * (at - 1))) % PTRS_PER_PTE;

		if (at == level)
			return entry;
		if (!*entry)
			*entry = take(PAGE_SIZE) | flags;
		table = __va(*entry & PTE_PFN_MASK);
	}
}

static void __init map(unsigned long address, unsigned int level, u64 entry)
{
	*make_entry((u64 *)init_top_pgt, address, level, _KERNPG_TABLE) = entry;
}

static void __init map_window(void)
{
	for (phys_addr_t at = 0; at < PFN_PHYS(max_pfn); at += PMD_SIZE)
		if (e820__mapped_any(at, at + PMD_SIZE, E820_TYPE_RAM))
			map(SURETY_WINDOW + at, 2, at | pgprot_val(PAGE_KERNEL_LARGE));
}

static void __init map_empty_targets(struct surety_monitor *state)
{
	phys_addr_t page = take(PAGE_SIZE), table = take(PAGE_SIZE);

	fill_words(__va(table), page | pgprot_val(PAGE_KERNEL_RO), PTRS_PER_PTE);
	for (unsigned long at = MODULES_END; at < SURETY_CFI_ENTRIES; at += PMD_SIZE)
		map(at, 2, table | _KERNPG_TABLE);
	state->zero_page = PHYS_PFN(page);
	state->zero_table = PHYS_PFN(table);
}

static void __init make_idt(gate_desc *idt)
{
	for (unsigned int vector = 0; vector < IDT_ENTRIES; vector++) {
		enum surety_stack stack = vector == X86_TRAP_NMI ? SURETY_STACK_NMI :
					  vector == X86_TRAP_DB ? SURETY_STACK_DEBUG :
					  vector == X86_TRAP_DF ? SURETY_STACK_FAULT : SURETY_STACK_CONTEXT;
		bool is_for_user = vector == X86_TRAP_BP || vector == X86_TRAP_OF ||
				   (vector == IA32_SYSCALL_VECTOR && ia32_enabled());

		pack_gate(idt + vector, GATE_INTERRUPT, (unsigned long)monitor_vectors[vector],
			  is_for_user ? USER_RPL : 0, stack + 1, __KERNEL_CS);
	}
}

/* Gives the kernel's tables their types, and counts what they map. */
static void __init adopt(unsigned long pfn, unsigned int level)
{
	struct surety_frame *table = frame_of(pfn);
	const u64 *entries = surety_window(pfn);

	table->type = level == SURETY_USE_ROOT ? SURETY_FRAME_USER_TABLE : SURETY_FRAME_KERNEL_TABLE;
	table->use = level;
	for (const u64 *entry = entries; entry < entries + PTRS_PER_PTE; entry++) {
		bool is_leaf = level == 1 || *entry & _PAGE_PSE;
		unsigned long first = pfn_of(*entry), count = is_leaf ? 1UL << 9 * (level - 1) : 1;

		table->entries += !!*entry;
		if (!(*entry & _PAGE_PRESENT))
			continue;
		for (unsigned long at = first; at < first + count && frame_of(at); at++)
			frame_of(at)->references++;
		if (!is_leaf && frame_of(first)->type != SURETY_FRAME_MONITOR)
			adopt(first, level - 1);
	}
}

static void __init prepare_cpu(unsigned int number, struct surety_frame *root)
{
	void *address = per_cpu_ptr(&surety_cpu, number);
	struct surety_cpu *cpu = (void *)monitor_writable(address);
	struct cea_exception_stacks *stacks = &get_cpu_entry_area(number)->estacks;

	cpu->self = monitor->cpus[number] = cpu;
	cpu->gs_base = cpu_kernelmode_gs_base(number);
	cpu->nmi_stack = CEA_ESTACK_TOP(stacks, NMI);
	cpu->fault_stack = CEA_ESTACK_TOP(stacks, DF);
	cpu->root = root;
	root->references++;
	cpu->tss.io_bitmap_base = sizeof(cpu->tss);
	cpu->tss.ist[SURETY_STACK_CONTEXT] = cpu->tss.ist[SURETY_STACK_NMI] = (unsigned long)(cpu + 1);
	cpu->tss.ist[SURETY_STACK_DEBUG] = (unsigned long)cpu->debug_stacks[1];
	cpu->tss.ist[SURETY_STACK_FAULT] = (unsigned long)(&cpu->double_fault_stack + 1);
	monitor_frame_at(address)->type = SURETY_FRAME_MONITOR;
}

static void __init find_iommus(struct surety_monitor *state)
{
	struct acpi_table_header *table;
	struct acpi_dmar_hardware_unit *unit;

	if (!IS_ENABLED(CONFIG_ACPI) || acpi_disabled || acpi_get_table(ACPI_SIG_DMAR, 0, &table) != AE_OK)
		return;
	for (unit = (void *)table + sizeof(struct acpi_table_dmar);
	     (void *)(unit + 1) <= (void *)table + table->length && unit->header.length;
	     unit = (void *)unit + unit->header.length) {
		unsigned long window = SURETY_IOMMU_WINDOW + state->iommu_count * IOMMU_SIZE;

		if (unit->header.type != ACPI_DMAR_TYPE_HARDWARE_UNIT)
			continue;
		if (state->iommu_count == SURETY_MAX_IOMMUS)
			panic("the monitor takes at most %d IOMMUs", SURETY_MAX_IOMMUS);
		state->iommu_frames[state->iommu_count++] = PHYS_PFN(unit->address);
		for (unsigned long at = 0; at < IOMMU_SIZE; at += PAGE_SIZE)
			map(window + at, 1, (unit->address + at) | pgprot_val(PAGE_KERNEL_NOCACHE));
	}
	acpi_put_table(table);
}

/* Gives a root under which every device has the same tables. */
static phys_addr_t __init make_dma_root(phys_addr_t tables, unsigned int levels)
{
	phys_addr_t root = take(PAGE_SIZE), contexts = take(PAGE_SIZE);
	u64 *buses = __va(root), *devices = __va(contexts);
	const u64 present = 1, domain = 1 << 8;

	for (unsigned int i = 0; i < PAGE_SIZE / sizeof(u64); i += 2) {
		buses[i] = contexts | present;
		devices[i] = tables | present;
		devices[i + 1] = domain | (levels - 2);
	}
	return root;
}

static void __init command(unsigned int unit, u32 bit)
{
	iommu_register(u32, unit, IOMMU_COMMAND) = bit;
	while (!(iommu_register(u32, unit, IOMMU_STATUS) & bit))
		cpu_relax();
}

static void __init take_iommus(struct surety_monitor *state)
{
	phys_addr_t leaves = take(max_pfn * sizeof(u64)), top = take(PAGE_SIZE), three, four;
	const u64 access = DMA_READ | DMA_WRITE;

	for (unsigned long pfn = 0; pfn < max_pfn; pfn += PTRS_PER_PTE)
		*make_entry(__va(top), PFN_PHYS(pfn), 2, access) = (leaves + pfn * sizeof(u64)) | access;
	three = make_dma_root(*(u64 *)__va(top) & PTE_PFN_MASK, 3);
	four = make_dma_root(top, 4);
	state->dma_entries = in_window(leaves);
	for (unsigned long pfn = 0; pfn < max_pfn; pfn++)
		if (frame_of(pfn)->type == SURETY_FRAME_ORDINARY)
			state->dma_entries[pfn] = PFN_PHYS(pfn) | access;
	wbinvd();

	for (unsigned int unit = 0; unit < state->iommu_count; unit++) {
		bool has_four = iommu_register(u64, unit, IOMMU_CAPABILITIES) & IOMMU_HAS_FOUR_LEVELS;

		iommu_register(u64, unit, IOMMU_ROOT) = has_four ? four : three;
		command(unit, IOMMU_SET_ROOT);
		iommu_register(u64, unit, IOMMU_CONTEXT_COMMAND) = IOMMU_FLUSH_CONTEXTS;
		while (iommu_register(u64, unit, IOMMU_CONTEXT_COMMAND) & IOMMU_IS_BUSY)
			cpu_relax();
	}
	state->has_stale_iotlb = true;
	monitor_flush_dma();
	for (unsigned int unit = 0; unit < state->iommu_count; unit++)
		command(unit, IOMMU_TRANSLATE);
}

void __init monitor_start(void)
{
	struct surety_monitor *state = &surety_monitor;
	unsigned long root = PHYS_PFN(__pa_symbol(init_top_pgt));
	unsigned long end = PAGE_ALIGN(_brk_end), mapped_end = ALIGN(end, PMD_SIZE);
	unsigned int cpu;

	/* Frames of the image are about to differ in type. */
	set_memory_4k((unsigned long)_text, PHYS_PFN(mapped_end - (unsigned long)_text));
	/* Those after it are free, and could not be withdrawn with a second mapping. */
	set_memory_np_noalias(end, PHYS_PFN(mapped_end - end));
	map_window();
	map_empty_targets(state);
	find_iommus(state);
	state->self = in_window(__pa_symbol(state));
	state->direct_offset = PAGE_OFFSET;
	state->image_offset = __START_KERNEL_map - phys_base;
	state->root = surety_window(root);
	state->idt = in_window(take(PAGE_SIZE));
	state->edges = in_window(take(EDGES_SIZE));
	state->boundaries = in_window(take(BOUNDARIES_SIZE));
	state->frames = in_window(take(max_pfn * sizeof(struct surety_frame)));
	state->frame_count = max_pfn;
	make_idt(state->idt);

	monitor_protect((unsigned long)__va(reserved_start), (unsigned long)__va(reserved_end),
			SURETY_FRAME_MONITOR);
	monitor_protect((unsigned long)state, (unsigned long)(state + 1), SURETY_FRAME_MONITOR);
	for (unsigned int unit = 0; unit < state->iommu_count; unit++)
		if (frame_of(state->iommu_frames[unit]))
			frame_of(state->iommu_frames[unit])->type = SURETY_FRAME_MONITOR;
	adopt(root, SURETY_USE_ROOT);
	for_each_possible_cpu(cpu)
		prepare_cpu(cpu, frame_of(root));
	if (state->iommu_count)
		take_iommus(state);
	monitor_revoke_writes(state->root, SURETY_USE_ROOT);
	surety_monitor_flush();
}
