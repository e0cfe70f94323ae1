/* SPDX-License-Identifier: GPL-2.0-only */
/* The monitor's memory. The kernel can read all of it, and write none. */
#ifndef _ASM_X86_SURETY_STATE_H
#define _ASM_X86_SURETY_STATE_H

#include <linux/const.h>

/*
 * The range of Surety/Spec/Cfi/Mask.lean. It starts with the IOMMUs' registers.
 * Somewhere after them are sealed bytecode and then the window, which is the
 * only writable mapping of the frames that are not the kernel's, and maps no
 * others. The last terabyte is empty, so a displacement from a masked address
 * reaches nothing.
 */
#define SURETY_MONITOR_START	_AC(0xffff800000000000, UL)
#define SURETY_IOMMU_WINDOW	SURETY_MONITOR_START
#define SURETY_BYTECODE_SIZE	(_AC(1, UL) << 30)
#define SURETY_LOWEST_WINDOW	(SURETY_MONITOR_START + 2 * SURETY_BYTECODE_SIZE)
#define SURETY_WINDOW_LIMIT	_AC(0xffff860000000000, UL)
#define SURETY_MONITOR_END	_AC(0xffff870000000000, UL)

#define SURETY_FRAME_SLEEPING	8
#define SURETY_FRAME_RUNNING	9

/* Offsets, for assembly. */
#define SURETY_FRAMES		8
#define SURETY_FRAME_COUNT	16
#define SURETY_WINDOW_BASE	24
#define SURETY_HAS_BOOTED	32

#define SURETY_CPU_SELF		0
#define SURETY_CPU_THREAD	8
#define SURETY_CPU_THREAD_FRAME	16
#define SURETY_CPU_GS_BASE	24
#define SURETY_CPU_NMI_STACK	32
#define SURETY_CPU_FAULT_STACK	40
#define SURETY_CPU_IN_NMI	48
#define SURETY_CPU_DUE_VECTORS	56
#define SURETY_CPU_OUTER_GS	64
#define SURETY_CPU_OUTER_CONTEXT 72
#define SURETY_CPU_OUTER_DEBUG_TOP 80
#define SURETY_CPU_OUTER_SPEC_CTRL 88
#define SURETY_CPU_CONTEXT	296
#define SURETY_CPU_DEBUG_TOP	312

#define SURETY_THREAD_STACK	0
#define SURETY_THREAD_USER	8
#define SURETY_THREAD_REGISTERS	48
#define SURETY_THREAD_SP	104
#define SURETY_THREAD_CONTEXT	112

/* Interrupted contexts grow down from the end of a thread's page, or a processor's in an NMI. */
#define SURETY_CONTEXT_SIZE	176
#define SURETY_CONTEXT_FLOOR	2048
#define SURETY_DEBUG_STACK_SIZE	64

#ifndef __ASSEMBLY__

#include <linux/percpu-defs.h>
#include <linux/threads.h>

#include <asm/desc_defs.h>
#include <asm/processor.h>
#include <asm/switch_to.h>

enum surety_frame_type {
	SURETY_FRAME_ORDINARY,
	/* Read-only to the kernel, and waiting for a use. */
	SURETY_FRAME_SPARE,
	SURETY_FRAME_USER_TABLE,
	SURETY_FRAME_KERNEL_TABLE,
	SURETY_FRAME_CODE,
	SURETY_FRAME_CONSTANT,
	SURETY_FRAME_BYTECODE,
	SURETY_FRAME_MONITOR,
	/* The two states of a thread follow. */
};

/* From 1 to 4, a use is the level of a page table. */
enum surety_frame_use {
	SURETY_USE_NONE,
	SURETY_USE_ROOT = 4,
	SURETY_USE_BYTECODE,
	SURETY_USE_THREAD,
	SURETY_USE_CODE,
};

struct surety_frame {
	u8 type;
	/* A spare frame keeps its last. */
	u8 use;
	/* A table's entries that are not zero, or the edges that start in code. */
	u16 entries;
	/*
	 * Its small mappings. A table also counts its parent, or the processors that have loaded it.
	 * The top bit is set unless it is ordinary, so one instruction both tests and counts.
	 */
	atomic_t references;
	u8 busy;
	/* When it became spare. */
	u64 epoch:56;
};

/* A lock that is taken in the order of asking. */
struct surety_turns {
	u32 next, now;
} __aligned(L1_CACHE_BYTES);

struct surety_iommu {
	/* Where its registers are. */
	unsigned long frame;
	u64 (*queue)[2];
	/* Its table of interrupts, if the kernel can have one. */
	u64 (*interrupts)[2];
	/* Whether it confirms what it invalidates, and whether it also translates. */
	bool answers, translates;
};

enum surety_edge_kind {
	SURETY_EDGE_UNUSED,
	SURETY_EDGE_REMOVED,
	/* From an instruction that may trap, to where its handler resumes. */
	SURETY_EDGE_FIXUP,
	/* The rest are instructions that may be rewritten. */
	SURETY_EDGE_JUMP,
	SURETY_EDGE_CALL,
	SURETY_EDGE_TAIL_CALL,
};

struct surety_edge {
	s32 from, to;
	u8 kind, length;
};

enum surety_lock {
	SURETY_UNLOCKED,
	SURETY_NO_NEW_CODE,
	SURETY_NO_PATCHES,
};

#define SURETY_EDGE_BITS	18
#define SURETY_MAX_FILTER	0x200000
#define SURETY_MAX_IOMMUS	64
#define SURETY_INTERRUPT_COUNT	65536

struct surety_monitor {
	/* Its address in the window. */
	struct surety_monitor *self;
	struct surety_frame *frames;
	/* It is 0 until the monitor starts. */
	unsigned long frame_count;
	/* Where the window has frame 0. */
	void *window;
	bool has_booted;
	u8 lock_level;
	bool has_stale_iotlb;

	/* What is added to a physical address in the direct map, and in the kernel's image. */
	unsigned long direct_offset, image_offset;
	u64 *root;
	/* The first of the fixmap's two tables. */
	unsigned long fixmap_tables;
	/* For each 2 MiB, its large mappings, less its frames that are not ordinary. */
	atomic_t *blocks;
	/* The window's entry for each frame. Those of the bytecode come before. */
	u64 *window_entries;
	gate_desc *idt;
	struct surety_edge *edges;
	/* The page and the table that stand for all the empty parts of the tables of targets. */
	unsigned long zero_page, zero_table;
	/* Frames for the rest of those, linked through their first words. */
	void *stock;
	unsigned long stock_count;
	/* Where the instructions of a filter start, while it is scanned. */
	u64 *boundaries;
	/* How devices reach each frame, if there is an IOMMU. */
	u64 *dma_entries;
	unsigned int iommu_count, cpu_count;
	struct surety_iommu iommus[SURETY_MAX_IOMMUS];
	struct surety_cpu *cpus[NR_CPUS];

	struct surety_turns code_turns, iommu_turns;
	/* An IOMMU writes here when it has done what it was asked. */
	u32 iommu_answer;
	atomic64_t epoch;
	/* Stands for any frame beyond memory. */
	struct surety_frame no_frame;
} __aligned(PAGE_SIZE);

struct surety_user_state {
	unsigned long ip, cs, flags, sp, ss;
};

struct surety_thread {
	unsigned long stack_top;
	struct surety_user_state user;
	/* The rest holds while it sleeps. */
	struct inactive_task_frame registers;
	unsigned long sp;
	void *context;
};

struct surety_context {
	unsigned long vector;
	struct pt_regs regs;
};

/* Every vector switches to one of these stacks, so the processor saves nothing in kernel memory. */
enum surety_stack {
	SURETY_STACK_CONTEXT,
	SURETY_STACK_NMI,
	SURETY_STACK_DEBUG,
	SURETY_STACK_FAULT,
	SURETY_STACK_CHECK,
};

struct surety_cpu {
	struct surety_cpu *self;
	struct surety_thread *thread;
	struct surety_frame *thread_frame;
	unsigned long gs_base;
	/* Where Linux's handlers of NMIs and double faults run. */
	unsigned long nmi_stack, fault_stack;
	/* An NMI that comes during another is handled after it. So is a machine check in the monitor. */
	unsigned long in_nmi, due_vectors;
	/* What an NMI has interrupted. */
	unsigned long outer_gs_base, outer_context, outer_debug_top, outer_spec_ctrl;
	struct surety_frame *root;
	u64 epoch;

	struct desc_struct gdt[GDT_ENTRIES] __aligned(128);
	u32 unused;
	struct x86_hw_tss tss;
	u8 debug_stacks[2][SURETY_DEBUG_STACK_SIZE] __aligned(16);
	u8 double_fault_stack[256];
	/* Where every NMI arrives, so that one within another overwrites nothing. */
	u8 nmi_landing[64];
	u8 check_landing[64];
} __aligned(PAGE_SIZE);

extern struct surety_monitor surety_monitor;
DECLARE_PER_CPU_PAGE_ALIGNED(struct surety_cpu, surety_cpu);

static __always_inline void *surety_window(unsigned long pfn)
{
	return surety_monitor.window + (pfn << PAGE_SHIFT);
}

static __always_inline void *surety_bytecode(void)
{
	return READ_ONCE(surety_monitor.window) - SURETY_BYTECODE_SIZE;
}

#endif
#endif
