// SPDX-License-Identifier: GPL-2.0-only
/* Puts objtool's lists of return sites and function entries into the tables of targets. */

#include <linux/mm.h>
#include <linux/module.h>

#include <asm/fixmap.h>
#include <asm/nops.h>
#include <asm/sections.h>
#include <asm/text-patching.h>

#include "tables.h"

unsigned long surety_cfi_floor __ro_after_init = ULONG_MAX;

/* The call of an alternative that was not chosen would have ended inside some nop. */
static bool follows_call(const u8 *place)
{
	/* What a static call may be for now. */
	static const u8 returns_zero[CALL_INSN_SIZE] = { 0x2e, 0x2e, 0x2e, 0x31, 0xc0 };
	const u8 *call = place - CALL_INSN_SIZE;

	return *call == CALL_INSN_OPCODE || !memcmp(call, returns_zero, CALL_INSN_SIZE) ||
	       !memcmp(call, x86_nops[CALL_INSN_SIZE], CALL_INSN_SIZE);
}

bool surety_cfi_is_site(unsigned long table, const void *code, size_t size, const void *place)
{
	size_t offset = place - code;

	return offset < size &&
	       (table == SURETY_CFI_ENTRIES || (offset >= CALL_INSN_SIZE && follows_call(place)));
}

static int add_code(const void *code, size_t size, struct surety_list returns,
		    struct surety_list entries)
{
	return surety_cfi_permit(SURETY_CFI_RETURN_SITES, code, PAGE_ALIGN(size), returns) ?:
	       surety_cfi_permit(SURETY_CFI_ENTRIES, code, PAGE_ALIGN(size), entries);
}

struct surety_list surety_module_list(const Elf_Ehdr *header, const Elf_Shdr *sections,
				      const char *name)
{
	const char *names = (void *)header + sections[header->e_shstrndx].sh_offset;

	for (const Elf_Shdr *it = sections; it < sections + header->e_shnum; it++) {
		void *start = (void *)it->sh_addr;

		if (!strcmp(names + it->sh_name, name))
			return (struct surety_list){ start, start + it->sh_size };
	}
	return (struct surety_list){};
}

int surety_cfi_add_module(const Elf_Ehdr *header, const Elf_Shdr *sections, struct module *module)
{
	struct surety_list returns = surety_module_list(header, sections, ".cfi_return_sites");
	struct surety_list entries = surety_module_list(header, sections, ".cfi_entry_sites");
	const struct module_memory *text = &module->mem[MOD_TEXT], *init = &module->mem[MOD_INIT_TEXT];

	if ((text->size || init->size) && !returns.start && !entries.start) {
		pr_err("%s was not built for CONFIG_SURETY_CFI\n", module->name);
		return -ENOEXEC;
	}
	return add_code(text->base, text->size, returns, entries) ?:
	       add_code(init->base, init->size, returns, entries);
}

/* This runs before the other processors start. */
static int __init start_checking(void)
{
	struct surety_list returns = surety_kernel_list(__start_cfi_return_sites, __stop_cfi_return_sites);
	struct surety_list entries = surety_kernel_list(__start_cfi_entry_sites, __stop_cfi_entry_sites);

	BUILD_BUG_ON(SURETY_CFI_ENTRIES > FIXADDR_TOT_START);
	if (surety_cfi_make_tables() || add_code(_text, _etext - _text, returns, entries) ||
	    add_code(__init_begin, __init_end - __init_begin, returns, entries))
		panic("no memory for the tables of branch targets");
	WRITE_ONCE(surety_cfi_floor, (unsigned long)_text);
	return 0;
}
early_initcall(start_checking);
