/* SPDX-License-Identifier: GPL-2.0-only */
/* What ordinary kernel code needs in order to run under the monitor. Every file gets this. */
#ifndef _ASM_X86_SURETY_GATES_H
#define _ASM_X86_SURETY_GATES_H

/* The decompressor, real mode and the vDSO share the kernel's headers. */
#if defined(CONFIG_SURETY_MONITOR) && !defined(__DISABLE_EXPORTS) && !defined(BUILD_VDSO)
#define SURETY_MONITORED
#endif

#ifdef __ASSEMBLY__

#ifdef SURETY_MONITORED
/* Keeps stores through a register out of monitor memory. It overwrites the flags. */
#define SURETY_MASK(reg) \
	cmpq surety_store_floor(%rip), reg; cmovlq surety_store_floor(%rip), reg
/* The code between these is erased when booting ends. */
#define SURETY_BOOT_ONLY_START(name) .Lboot_only_##name:
#define SURETY_BOOT_ONLY_END(name) \
	8701: .pushsection .surety_boot_only, "a"; \
	.long .Lboot_only_##name - .; .long 8701b - .; .popsection
#else
#define SURETY_MASK(reg)
#define SURETY_BOOT_ONLY_START(name)
#define SURETY_BOOT_ONLY_END(name)
#endif

#elif defined(SURETY_MONITORED)

#define SURETY_MASK(reg) \
	"cmpq surety_store_floor(%%rip), " reg "; cmovlq surety_store_floor(%%rip), " reg "\n"
#define SURETY_BOOT_ONLY(code) \
	"8700: " code "\n8701: .pushsection .surety_boot_only, \"a\";" \
	".long 8700b - .; .long 8701b - .; .popsection"

struct page;
struct task_struct;

/* Each gives what the entry held. A refusal is reported, and gives 0. */
unsigned long surety_monitor_set_entry(void *entry, unsigned long value);
unsigned long surety_monitor_swap_entry(void *entry, unsigned long value, unsigned long expected);

long surety_monitor_load_root(unsigned long cr3);
long surety_monitor_write_cr0(unsigned long value);
long surety_monitor_write_cr4(unsigned long value);
int surety_monitor_write_msr(unsigned int msr, unsigned long value);
void surety_monitor_load_gs(unsigned int selector);

/* These are on the kernel's side of the gates. */
struct page *surety_alloc_table(unsigned int gfp, unsigned int level);
_Bool surety_keep_freed_page(struct page *page);
unsigned long surety_clear_entry_bits(void *entry, unsigned long bits);
void surety_load_tls(const void *descriptors);
struct task_struct *surety_switch_to(struct task_struct *prev, struct task_struct *next);
/* Undoes and reports any change to where a task resumes in user space. */
void surety_check_user_state(struct task_struct *task);
/* Has the monitor take such a change from the task's pt_regs. */
void surety_commit_user_state(struct task_struct *task);

#else

#define SURETY_MASK(reg)
#define SURETY_BOOT_ONLY(code) code
#define surety_keep_freed_page(page) 0
#define surety_check_user_state(task) do {} while (0)
#define surety_commit_user_state(task) do {} while (0)

#endif
#endif
