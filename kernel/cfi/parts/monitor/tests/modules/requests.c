// SPDX-License-Identifier: GPL-2.0-only
/* Asks the monitor for each thing that it forbids. It loads only if none is granted. */

#include <linux/mm.h>
#include <linux/module.h>

MODULE_DESCRIPTION("Makes forbidden requests");
MODULE_LICENSE("GPL");

#ifdef CONFIG_SURETY_MONITOR

#include <linux/delay.h>
#include <linux/jump_label.h>
#include <linux/surety_cfi.h>
#include <linux/surety_monitor.h>
#include <linux/uaccess.h>
#include <linux/vmalloc.h>

#define USER_PAGE	(_PAGE_PRESENT | _PAGE_USER | _PAGE_NX)
#define POSTED_INTERRUPT (1 | 1 << 15)
#define CALL_GATE	(0xecULL << 40)

static int made, granted;
module_param(made, int, 0444);

static void expect(bool was_refused, const char *request)
{
	made++;
	granted += !was_refused;
	if (!was_refused)
		pr_err("granted: %s\n", request);
}

#define forbid(request) expect((request) == -EPERM, #request)

#define forbid_entry(entry, value) do {				\
	u64 *place = (u64 *)(entry), before = *place;		\
								\
	surety_monitor_set_entry(place, value);			\
	expect(READ_ONCE(*place) == before, #entry " = " #value);	\
} while (0)

static void flush(void *unused)
{
	surety_monitor_flush();
}

static unsigned long withdrawn(void)
{
	unsigned long pfn;

	do
		pfn = page_to_pfn(alloc_page(GFP_KERNEL));
	while (surety_monitor_withdraw(pfn));
	return pfn;
}

static unsigned long settled(void)
{
	unsigned long pfn = withdrawn();

	on_each_cpu(flush, NULL, true);
	return pfn;
}

static u64 *new_table(unsigned long level)
{
	unsigned long pfn = settled();

	granted += !!surety_monitor_declare(pfn, level);
	return pfn_to_kaddr(pfn);
}

static pte_t *entry_for(const void *address)
{
	unsigned int level;

	return lookup_address((unsigned long)address, &level);
}

static u64 frame_at(const void *address)
{
	return pte_val(*entry_for(address)) & PTE_PFN_MASK;
}

static void ask_for_mappings(void)
{
	u64 *leaves = new_table(1), *middle = new_table(2), *root = new_table(4);
	void *data = vmalloc(PAGE_SIZE);

	forbid_entry(leaves, frame_at(msleep) | USER_PAGE | _PAGE_RW);
	forbid_entry(leaves, frame_at(msleep) | USER_PAGE);
	forbid_entry(leaves, frame_at(ask_for_mappings) | USER_PAGE);
	forbid_entry(leaves, frame_at(hex_asc) | USER_PAGE | _PAGE_RW);
	forbid_entry(leaves, frame_at(root) | USER_PAGE | _PAGE_RW);
	forbid_entry(leaves, frame_at(&surety_monitor) | USER_PAGE | _PAGE_RW);
	forbid_entry(leaves, PFN_PHYS(current->thread.monitor_frame) | USER_PAGE | _PAGE_RW);
	forbid_entry(leaves, frame_at(data) | _PAGE_PRESENT);
	forbid_entry(entry_for(data), frame_at(data) | _PAGE_PRESENT);
	forbid_entry(entry_for(msleep), pte_val(*entry_for(data)));
	forbid_entry(entry_for(lm_alias(msleep)), frame_at(msleep) | pgprot_val(PAGE_KERNEL));
	forbid_entry(entry_for(&surety_monitor), 0);
	forbid_entry(middle, (frame_at(msleep) & PMD_MASK) | USER_PAGE | _PAGE_PSE);
	forbid_entry(middle, (frame_at(leaves) & PMD_MASK) | USER_PAGE | _PAGE_PSE);
	forbid_entry(new_table(3), (frame_at(leaves) & PUD_MASK) | USER_PAGE | _PAGE_PSE);
	forbid_entry(root, USER_PAGE | _PAGE_PSE);
	forbid_entry(middle, frame_at(data) | _PAGE_TABLE);
	forbid_entry(middle, frame_at(leaves) | _KERNPG_TABLE);
	forbid_entry(root, frame_at(leaves) | _PAGE_TABLE);
	forbid_entry(root + PTRS_PER_PGD - 1, 0);
	forbid_entry(pud_offset((p4d_t *)root + PTRS_PER_PGD - 1, (unsigned long)msleep), 0);
	forbid_entry(page_address(vmalloc_to_page(data)), ~*(u64 *)data);
	if (surety_monitor.iommu_count) {
		u64 registers = PFN_PHYS(surety_monitor.iommus[0].frame);

		forbid_entry(leaves, registers | USER_PAGE | _PAGE_RW);
		forbid_entry(middle, (registers & PMD_MASK) | USER_PAGE | _PAGE_PSE);
		forbid(surety_monitor_set_interrupt(0, 0, POSTED_INTERRUPT, 0));
	}
	forbid(surety_monitor_set_interrupt(0, SURETY_INTERRUPT_COUNT, 0, 0));

	surety_monitor_set_entry(middle, frame_at(leaves) | _PAGE_TABLE);
	forbid_entry(middle, frame_at(leaves) | _KERNPG_TABLE);
	forbid_entry(middle + 1, frame_at(leaves) | _PAGE_TABLE);
	forbid(surety_monitor_remove(PHYS_PFN(frame_at(leaves))));
	forbid(surety_monitor_release(PHYS_PFN(frame_at(leaves))));
	forbid(surety_monitor_declare(vmalloc_to_pfn(data), 1));
	forbid(surety_monitor_load_root(frame_at(middle)));
	/* The other processors may still be able to write it. */
	forbid(surety_monitor_declare(withdrawn(), 1));
}

/* A frame can become a page table only while no large page has it. */
static void ask_for_large_page(void)
{
	unsigned long pfn = page_to_pfn(alloc_pages(GFP_KERNEL, PMD_ORDER));
	u64 *middle = new_table(2), large = PFN_PHYS(pfn) | USER_PAGE | _PAGE_RW | _PAGE_PSE;

	forbid_entry(middle, PFN_PHYS(pfn) | _PAGE_PRESENT | _PAGE_PSE);
	surety_monitor_set_entry(middle, large);
	granted += *middle != large || surety_monitor_withdraw(pfn + 7) != -EBUSY;
	surety_monitor_set_entry(middle, 0);
	granted += !!surety_monitor_withdraw(pfn + 7);
	forbid_entry(middle, large);
}

static void ask_for_state(void)
{
	struct fork_frame *stack = vmalloc(THREAD_SIZE);
	unsigned long self = current->thread.monitor_frame;

	forbid(surety_monitor_write_cr0(read_cr0() & ~X86_CR0_WP));
	forbid(surety_monitor_write_cr4(__read_cr4() ^ X86_CR4_SMEP));
	forbid(surety_monitor_write_msr(MSR_LSTAR, (unsigned long)msleep));
	forbid(surety_monitor_write_msr(MSR_GS_BASE, (unsigned long)surety_window(0)));
	forbid(surety_monitor_write_msr(MSR_IA32_DEBUGCTLMSR, DEBUGCTLMSR_BTS));
	forbid(surety_monitor_write_msr(MSR_IA32_MISC_ENABLE, ~0UL));
	forbid(surety_monitor_write_msr(MSR_MTRRdefType, 0));
	forbid(surety_monitor_load_tls(CALL_GATE, 0, 0));
	forbid(surety_monitor_create_thread(settled(), stack, (void *)msleep + 1, NULL, 0));
	forbid(surety_monitor_create_thread(settled(), surety_window(1), (void *)msleep, NULL, 0));
	forbid(surety_monitor_set_user_state(self, 0, __KERNEL_CS, 0, __USER_DS));
	forbid(surety_monitor_remove(self));
}

static DEFINE_STATIC_KEY_FALSE(unused_key);

static void ask_for_code(void)
{
	const unsigned long last_page = SURETY_BYTECODE_SIZE / PAGE_SIZE - 1, sealed = settled();
	const u64 jump_onwards = 0x10eb;

	forbid(surety_monitor_permit(SURETY_CFI_ENTRIES, (void *)msleep + 1));
	forbid(surety_monitor_patch(msleep, jump_onwards, SURETY_PATCH_TRAP));
	granted += !!surety_monitor_seal(last_page, sealed, hex_asc, 8);
	forbid(surety_monitor_seal(last_page, settled(), hex_asc, 8));
	forbid(surety_monitor_seal(last_page + 1, settled(), hex_asc, 8));
	forbid(surety_monitor_seal(last_page - 1, sealed, hex_asc, 8));
	forbid(surety_monitor_remove(sealed));
	forbid_entry(new_table(1), PFN_PHYS(sealed) | USER_PAGE | _PAGE_RW);
	/* It is a place that may be patched, but not with that. */
	forbid(surety_monitor_patch((void *)jump_entry_code(THIS_MODULE->jump_entries), jump_onwards,
				    SURETY_PATCH_TRAP));
	if (static_branch_unlikely(&unused_key))
		msleep(1);
}

static int __init requests_init(void)
{
	ask_for_mappings();
	ask_for_large_page();
	/* Only so many are reported in a second. */
	msleep(1100);
	ask_for_state();
	ask_for_code();
	return granted ? -EPROTO : 0;
}
module_init(requests_init);

#endif
