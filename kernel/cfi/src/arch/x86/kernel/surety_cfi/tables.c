// SPDX-License-Identifier: GPL-2.0-only
/*
 * The tables of targets. Where there is no code, they are one page of zeros
 * mapped over and over. No mapping of them is writable: they change as code
 * does, through text_poke().
 */

#include <linux/memory.h>
#include <linux/set_memory.h>
#include <linux/slab.h>
#include <linux/surety_cfi.h>
#include <linux/vmalloc.h>

#include <asm/pgalloc.h>
#include <asm/text-patching.h>
#include <asm/tlbflush.h>

#include "tables.h"

static void *zeros __ro_after_init;
static pte_t *zero_ptes __ro_after_init;
static DEFINE_MUTEX(mapping_mutex);

static void *byte_of(unsigned long table, const void *code)
{
	return (void *)table + ((long)code >> 3);
}

static void *new_read_only_page(void)
{
	unsigned long page = get_zeroed_page(GFP_KERNEL);

	if (page && set_memory_ro(page, 1)) {
		free_page(page);
		return NULL;
	}
	return (void *)page;
}

static pte_t read_only_pte(void *page)
{
	return mk_pte(virt_to_page(page), PAGE_KERNEL_RO);
}

/* Gives an address in a table a page of its own, which is kept for the next module there. */
static int unshare_page(unsigned long address)
{
	pmd_t *pmd = pmd_off_k(address);
	void *page;
	pte_t *pte;

	guard(mutex)(&mapping_mutex);
	if (pmd_page_vaddr(*pmd) == (unsigned long)zero_ptes) {
		pte = pte_alloc_one_kernel(&init_mm);
		if (!pte)
			return -ENOMEM;
		copy_page(pte, zero_ptes);
		pmd_populate_kernel(&init_mm, pmd, pte);
	}
	pte = pte_offset_kernel(pmd, address);
	if (pte_page(*pte) != virt_to_page(zeros))
		return 0;
	page = new_read_only_page();
	if (!page)
		return -ENOMEM;
	set_pte(pte, read_only_pte(page));
	flush_tlb_kernel_range(address, address + PAGE_SIZE);
	return 0;
}

int surety_cfi_permit(unsigned long table, const void *code, size_t size, struct surety_list sites)
{
	unsigned long *bits __free(kvfree) = kvzalloc(size / BITS_PER_BYTE, GFP_KERNEL);
	void *start = byte_of(table, code), *end = byte_of(table, code + size);

	if (!size)
		return 0;
	if (!bits)
		return -ENOMEM;
	for (const s32 *site = sites.start; (void *)site < sites.end; site++)
		if (surety_cfi_is_site(table, code, size, offset_to_ptr(site)))
			__set_bit(offset_to_ptr(site) - code, bits);
	for (void *page = PTR_ALIGN_DOWN(start, PAGE_SIZE); page < end; page += PAGE_SIZE) {
		int error = unshare_page((unsigned long)page);

		if (error)
			return error;
	}
	text_poke_copy(start, bits, end - start);
	return 0;
}

void surety_cfi_forget(const void *code, size_t size)
{
	text_poke_set(byte_of(SURETY_CFI_RETURN_SITES, code), 0, size / BITS_PER_BYTE);
	text_poke_set(byte_of(SURETY_CFI_ENTRIES, code), 0, size / BITS_PER_BYTE);
}

void surety_cfi_forget_module_memory(const void *memory)
{
	struct vm_struct *area = memory ? find_vm_area(memory) : NULL;

	if (area)
		surety_cfi_forget(memory, get_vm_area_size(area));
}

int __init surety_cfi_make_tables(void)
{
	zeros = new_read_only_page();
	zero_ptes = pte_alloc_one_kernel(&init_mm);
	if (!zeros || !zero_ptes)
		return -ENOMEM;
	for (int i = 0; i < PTRS_PER_PTE; i++)
		set_pte(zero_ptes + i, read_only_pte(zeros));
	for (unsigned long at = MODULES_END; at < SURETY_CFI_ENTRIES; at += PMD_SIZE)
		pmd_populate_kernel(&init_mm, pmd_off_k(at), zero_ptes);
	return 0;
}
