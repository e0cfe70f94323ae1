// SPDX-License-Identifier: GPL-2.0-only
/*
 * Sets the monitor up, before there is a second thread or processor. This is
 * trusted as the rest of booting is, and is gone when that ends.
 */

#include <linux/memblock.h>
#include <linux/set_memory.h>

#include <asm/cpu_entry_area.h>
#include <asm/desc.h>
#include <asm/ia32.h>
#include <asm/kaslr.h>
#include <asm/setup.h>
#include <asm/tlbflush.h>
#include <asm/trapnr.h>

#include "../client/client.h"
#include "boot.h"

#define CHECK_OFFSET(type, field, offset) static_assert(offsetof(struct type, field) == SURETY_##offset)
CHECK_OFFSET(surety_monitor, frames, FRAMES);
CHECK_OFFSET(surety_monitor, frame_count, FRAME_COUNT);
CHECK_OFFSET(surety_monitor, window, WINDOW_BASE);
CHECK_OFFSET(surety_monitor, has_booted, HAS_BOOTED);
CHECK_OFFSET(surety_cpu, thread, CPU_THREAD);
CHECK_OFFSET(surety_cpu, thread_frame, CPU_THREAD_FRAME);
CHECK_OFFSET(surety_cpu, gs_base, CPU_GS_BASE);
CHECK_OFFSET(surety_cpu, nmi_stack, CPU_NMI_STACK);
CHECK_OFFSET(surety_cpu, fault_stack, CPU_FAULT_STACK);
CHECK_OFFSET(surety_cpu, in_nmi, CPU_IN_NMI);
CHECK_OFFSET(surety_cpu, due_vectors, CPU_DUE_VECTORS);
CHECK_OFFSET(surety_cpu, outer_gs_base, CPU_OUTER_GS);
CHECK_OFFSET(surety_cpu, outer_context, CPU_OUTER_CONTEXT);
CHECK_OFFSET(surety_cpu, outer_debug_top, CPU_OUTER_DEBUG_TOP);
CHECK_OFFSET(surety_cpu, outer_spec_ctrl, CPU_OUTER_SPEC_CTRL);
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
#define BLOCKS_SIZE (DIV_ROUND_UP(max_pfn, PTRS_PER_PTE) * sizeof(atomic_t))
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
	/* The window and the IOMMU have an entry for each frame, and another for every 512. */
	size_t size = max_pfn * (sizeof(struct surety_frame) + 2 * sizeof(u64)) + max_pfn / 16 +
		      BLOCKS_SIZE + BYTECODE_PAGES * sizeof(u64) + EDGES_SIZE + BOUNDARIES_SIZE +
		      SPARE_PAGES * PAGE_SIZE;

	monitor_find_iommus(&surety_monitor);
	size = PAGE_ALIGN(size + monitor_size_of_iommus(&surety_monitor));
	reserved_start = reserved_next = memblock_phys_alloc(size, PAGE_SIZE);
	if (!reserved_start || PFN_PHYS(max_pfn) > SZ_4T || !(__supported_pte_mask & _PAGE_NX))
		panic("the monitor needs NX, %zu bytes, and at most 4 TiB of memory", size);
	reserved_end = reserved_start + size;
	memset(__va(reserved_start), 0, size);
}

phys_addr_t __init monitor_reserve(size_t size)
{
	reserved_next += PAGE_ALIGN(size);
	BUG_ON(reserved_next > reserved_end);
	return reserved_next - PAGE_ALIGN(size);
}

static void *__init in_window(phys_addr_t physical)
{
	return surety_monitor.window + physical;
}

/* The entry at some level for an address, in tables that are made as needed. */
u64 *__init monitor_make_entry(u64 *table, unsigned long address, unsigned int level, u64 flags)
{
	for (unsigned int at = SURETY_USE_ROOT;; at--) {
		u64 *entry = table + (address >> (PAGE_SHIFT + 9 * (at - 1))) % PTRS_PER_PTE;

		if (at == level)
			return entry;
		if (!*entry)
			*entry = monitor_reserve(PAGE_SIZE) | flags;
		table = __va(*entry & PTE_PFN_MASK);
	}
}

void __init monitor_map(unsigned long address, unsigned int level, u64 entry)
{
	*monitor_make_entry((u64 *)init_top_pgt, address, level, _KERNPG_TABLE) = entry;
}

static unsigned long __init choose_window(void)
{
	unsigned long places = (SURETY_WINDOW_LIMIT - SURETY_LOWEST_WINDOW - PFN_PHYS(max_pfn)) / PMD_SIZE;

	if (!kaslr_enabled())
		return SURETY_LOWEST_WINDOW;
	return SURETY_LOWEST_WINDOW + kaslr_get_random_long("Monitor") % places * PMD_SIZE;
}

/* One array has the lowest tables of the bytecode and the window. */
static void __init map_window(struct surety_monitor *state)
{
	unsigned long count = BYTECODE_PAGES + max_pfn, first, end;
	phys_addr_t tables = monitor_reserve(count * sizeof(u64));
	u64 *entries = (u64 *)__va(tables) + BYTECODE_PAGES;
	int range;

	state->window = (void *)choose_window();
	state->window_entries = in_window(__pa(entries));
	for (unsigned long page = 0; page < count; page += PTRS_PER_PTE)
		monitor_map((unsigned long)surety_bytecode() + page * PAGE_SIZE, 2,
			    (tables + page * sizeof(u64)) | _KERNPG_TABLE);
	for_each_mem_pfn_range(range, MAX_NUMNODES, &first, &end, NULL)
		for (unsigned long pfn = first; pfn < min(end, max_pfn); pfn++)
			entries[pfn] = PFN_PHYS(pfn) | __PAGE_KERNEL;
}

static void __init map_empty_targets(struct surety_monitor *state)
{
	phys_addr_t page = monitor_reserve(PAGE_SIZE), table = monitor_reserve(PAGE_SIZE);

	fill_words(__va(table), page | pgprot_val(PAGE_KERNEL_RO), PTRS_PER_PTE);
	for (unsigned long at = MODULES_END; at < SURETY_CFI_ENTRIES; at += PMD_SIZE)
		monitor_map(at, 2, table | _KERNPG_TABLE);
	state->zero_page = PHYS_PFN(page);
	state->zero_table = PHYS_PFN(table);
}

static void __init make_idt(gate_desc *idt)
{
	for (unsigned int vector = 0; vector < IDT_ENTRIES; vector++) {
		enum surety_stack stack = vector == X86_TRAP_NMI ? SURETY_STACK_NMI :
					  vector == X86_TRAP_DB ? SURETY_STACK_DEBUG :
					  vector == X86_TRAP_MC ? SURETY_STACK_CHECK :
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

	monitor_set_type(table, level == SURETY_USE_ROOT ? SURETY_FRAME_USER_TABLE : SURETY_FRAME_KERNEL_TABLE);
	table->use = level;
	for (const u64 *entry = entries; entry < entries + PTRS_PER_PTE; entry++) {
		bool is_leaf = level == 1 || *entry & _PAGE_PSE;
		unsigned long first = pfn_of(*entry), count = is_leaf ? 1UL << 9 * (level - 1) : 1;

		table->entries += !!*entry;
		if (!(*entry & _PAGE_PRESENT))
			continue;
		for (unsigned long at = first; at < first + count && frame_of(at); at++)
			arch_atomic_inc(&frame_of(at)->references);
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
	arch_atomic_inc(&root->references);
	cpu->tss.io_bitmap_base = sizeof(cpu->tss);
	cpu->tss.ist[SURETY_STACK_CONTEXT] = (unsigned long)(cpu + 1);
	cpu->tss.ist[SURETY_STACK_NMI] = (unsigned long)(&cpu->nmi_landing + 1);
	cpu->tss.ist[SURETY_STACK_DEBUG] = (unsigned long)cpu->debug_stacks[1];
	cpu->tss.ist[SURETY_STACK_FAULT] = (unsigned long)(&cpu->double_fault_stack + 1);
	cpu->tss.ist[SURETY_STACK_CHECK] = (unsigned long)(&cpu->check_landing + 1);
	monitor_set_type(monitor_frame_at(address), SURETY_FRAME_MONITOR);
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
	map_window(state);
	map_empty_targets(state);
	monitor_map_iommus(state);
	state->self = in_window(__pa_symbol(state));
	state->direct_offset = PAGE_OFFSET;
	state->image_offset = __START_KERNEL_map - phys_base;
	state->root = surety_window(root);
	state->fixmap_tables = PHYS_PFN(__pa_symbol(level1_fixmap_pgt));
	state->blocks = in_window(monitor_reserve(BLOCKS_SIZE));
	state->idt = in_window(monitor_reserve(PAGE_SIZE));
	state->edges = in_window(monitor_reserve(EDGES_SIZE));
	state->boundaries = in_window(monitor_reserve(BOUNDARIES_SIZE));
	state->frames = in_window(monitor_reserve(max_pfn * sizeof(struct surety_frame)));
	state->frame_count = max_pfn;
	make_idt(state->idt);

	monitor_protect((unsigned long)__va(reserved_start), (unsigned long)__va(reserved_end),
			SURETY_FRAME_MONITOR);
	monitor_protect((unsigned long)state, (unsigned long)(state + 1), SURETY_FRAME_MONITOR);
	for (unsigned int unit = 0; unit < state->iommu_count; unit++)
		if (frame_of(state->iommus[unit].frame))
			monitor_set_type(frame_of(state->iommus[unit].frame), SURETY_FRAME_MONITOR);
	adopt(root, SURETY_USE_ROOT);
	for_each_possible_cpu(cpu)
		prepare_cpu(cpu, frame_of(root));
	if (state->iommu_count)
		monitor_take_iommus(state);
	monitor_revoke_writes(state->root, SURETY_USE_ROOT);
	surety_monitor_flush();
}
