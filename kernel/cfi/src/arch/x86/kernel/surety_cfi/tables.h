/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef _SURETY_CFI_TABLES_H
#define _SURETY_CFI_TABLES_H

#include <linux/surety_cfi.h>

/* An array that the linker has gathered. */
struct surety_list {
	void *start, *end;
};

#define surety_kernel_list(first, last) ({		\
	extern char list_##first[] asm(#first);		\
	extern char list_##last[] asm(#last);		\
	(struct surety_list){ list_##first, list_##last };	\
})

struct surety_list surety_module_list(const Elf_Ehdr *header, const Elf_Shdr *sections,
				      const char *name);

/* Whether a listed place lies in some code, and is still a target now that Linux has patched it. */
bool surety_cfi_is_site(unsigned long table, const void *code, size_t size, const void *place);

int surety_cfi_make_tables(void);
/* Enters the sites of some whole pages of code. Each in the list is relative to itself. */
int surety_cfi_permit(unsigned long table, const void *code, size_t size, struct surety_list sites);

#endif
