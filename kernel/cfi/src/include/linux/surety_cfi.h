/* SPDX-License-Identifier: GPL-2.0-only */
/* Returns and indirect branches that reach only the targets in read-only tables. */
#ifndef _LINUX_SURETY_CFI_H
#define _LINUX_SURETY_CFI_H

/*
 * A table has a bit for each byte of the top 2 GiB. These are the tables' ends,
 * so that an address, read as a negative number, is the offset of its bit.
 */
#define SURETY_CFI_TABLE_SIZE	0x10000000
#define SURETY_CFI_RETURN_SITES	(MODULES_END + SURETY_CFI_TABLE_SIZE)
#define SURETY_CFI_ENTRIES	(MODULES_END + 2 * SURETY_CFI_TABLE_SIZE)

#ifndef __ASSEMBLY__

#include <linux/bug.h>
#include <linux/elf.h>

struct module;
struct pt_regs;

#ifdef CONFIG_SURETY_CFI

#include <asm/module.h>

extern bool surety_cfi_only_logs;
/* No target is lower. It is all ones until the tables are ready, and nothing is checked. */
extern unsigned long surety_cfi_floor;

/* The checks. They are no functions that C could call. */
void surety_checked_return(void);
void surety_checked_call(void);
void surety_checked_jump(void);

/* For an early initcall: the kernel stops, unless its command line accepts the loss by name. */
void surety_cfi_lacks(const char *name, const char *defence);

int surety_cfi_add_module(const Elf_Ehdr *header, const Elf_Shdr *sections, struct module *module);
void surety_cfi_forget(const void *code, size_t size);
void surety_cfi_forget_module_memory(const void *memory);
bool surety_cfi_is_trap(const struct pt_regs *regs);
enum bug_trap_type surety_cfi_report(struct pt_regs *regs);

#else

#define surety_cfi_only_logs false
#define surety_checked_return NULL
#define surety_cfi_add_module(header, sections, module) 0
static inline void surety_cfi_forget(const void *code, size_t size) {}
static inline void surety_cfi_forget_module_memory(const void *memory) {}
#define surety_cfi_is_trap(regs) false
#define surety_cfi_report(regs) BUG_TRAP_TYPE_NONE

#endif
#endif
#endif
