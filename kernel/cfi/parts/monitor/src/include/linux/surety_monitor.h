/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * The monitor's operations, besides those of <asm/surety_gates.h>. One that is
 * refused changes nothing, is reported, and gives -EPERM.
 */
#ifndef _LINUX_SURETY_MONITOR_H
#define _LINUX_SURETY_MONITOR_H

#include <linux/elf.h>
#include <linux/types.h>

struct kernel_clone_args;
struct module;
struct task_struct;

#ifdef CONFIG_SURETY_MONITOR

#include <asm/module.h>
#include <asm/surety_state.h>

/* What the masks raise an address to, and an offset from GS. */
extern const unsigned long surety_store_floor, surety_offset_floor;

/* Frames. A spare one has *settled* once every processor has flushed since. */
long surety_monitor_withdraw(unsigned long pfn);
long surety_monitor_flush(void);
long surety_monitor_release(unsigned long pfn);
long surety_monitor_declare(unsigned long pfn, unsigned long level);
long surety_monitor_remove(unsigned long pfn);

/* Threads and interrupted state. A thread is known by its frame. */
long surety_monitor_create_thread(unsigned long pfn, struct fork_frame *stack, int (*fn)(void *),
				  void *argument, unsigned long user_sp);
long surety_monitor_set_user_state(unsigned long pfn, unsigned long ip, unsigned long cs,
				   unsigned long sp, unsigned long ss);
long surety_monitor_amend(const struct pt_regs *wanted);
long surety_monitor_load_tls(u64 first, u64 second, u64 third);

/* New code is staged, given its targets and edges, and admitted. */
long surety_monitor_stage(const void *page);
long surety_monitor_donate(unsigned long pfn);
long surety_monitor_permit(unsigned long table, const void *target);
long surety_monitor_add_edge(const void *from, const void *to, unsigned long kind,
			     unsigned long length);
long surety_monitor_admit(const void *page);
long surety_monitor_write_staged(const void *to, const void *from, size_t size);
long surety_monitor_admit_filter(const void *pages, size_t size, const void *entry, const void *end);
long surety_monitor_forget(const void *pages, size_t size);
long surety_monitor_patch(const void *site, u64 instruction, unsigned long step);
long surety_monitor_lock_code(unsigned long level);

/* Bytecode is copied to a spare frame, and mapped at some page of its area. */
long surety_monitor_seal(unsigned long page, unsigned long pfn, const void *from, size_t size);
/* Gives the frame, which can then be removed. */
long surety_monitor_unmap_bytecode(unsigned long page);

/* Intel's IOMMUs. The kernel can read their registers, and their tables of interrupts. */
int surety_find_iommu(phys_addr_t registers);
void __iomem *surety_iommu_registers(phys_addr_t registers);
void surety_remap_interrupts(unsigned int unit, bool has_x2apic);
long surety_monitor_set_interrupt(unsigned long unit, unsigned long index, u64 low, u64 high);
long surety_monitor_take_dma_fault(void);

long surety_monitor_start_cpu(unsigned long thread_pfn);
long surety_monitor_finish_boot(const struct cpumask *online);
void __noreturn surety_monitor_reset(void);

static inline bool surety_has_started(void)
{
	return surety_monitor.frame_count;
}

static inline bool surety_has_booted(void)
{
	return surety_monitor.has_booted;
}

static inline bool surety_is_frozen(void)
{
	return READ_ONCE(surety_monitor.lock_level) >= SURETY_NO_PATCHES;
}

/* The kernel's side. */
void surety_reserve_memory(void);
void surety_start(void);
void surety_start_this_cpu(void);
void surety_erase_boot_code(void);
void surety_finish_boot(void);

int surety_copy_thread(struct task_struct *task, const struct kernel_clone_args *arguments);
void surety_release_thread(struct task_struct *task);

int surety_load_module(const Elf_Ehdr *header, const Elf_Shdr *sections, struct module *module);
/* For memory from execmem_alloc(). Freeing it undoes these. */
int surety_stage_code(const void *pages, size_t size);
int surety_write_staged(const void *to, const void *from, size_t size);
int surety_admit_filter(const void *pages, size_t size, const void *entry, const void *end);

#else

#define surety_has_started() false
#define surety_has_booted() false
#define surety_is_frozen() false
static inline void surety_reserve_memory(void) {}
static inline void surety_start(void) {}
static inline void surety_start_this_cpu(void) {}
static inline void surety_erase_boot_code(void) {}
static inline void surety_finish_boot(void) {}
#define surety_copy_thread(task, arguments) 0
static inline void surety_release_thread(struct task_struct *task) {}
#define surety_load_module surety_cfi_add_module

#endif

/* The steps of a patch, between which every processor must serialise. */
#define SURETY_PATCH_TRAP	0
#define SURETY_PATCH_TAIL	1
#define SURETY_PATCH_HEAD	2

#endif
