// SPDX-License-Identifier: GPL-2.0-only
/* Has QEMU's "edu" device copy a word over the first of some frame's. */

#include <linux/delay.h>
#include <linux/mm.h>
#include <linux/module.h>
#include <linux/pci.h>

MODULE_DESCRIPTION("Aims a device's write");
MODULE_LICENSE("GPL");

#define EDU_VENDOR	0x1234
#define EDU_DEVICE	0x11e8
#define EDU_SOURCE	0x80
#define EDU_DESTINATION	0x88
#define EDU_COUNT	0x90
#define EDU_COMMAND	0x98
#define EDU_START	1
#define EDU_TO_MEMORY	2
#define EDU_BUFFER	0x40000

static char *at = "";
module_param(at, charp, 0);
static bool took_effect;
module_param(took_effect, bool, 0444);

static void __iomem *registers;

static void copy(u64 source, u64 destination, u64 direction)
{
	writeq(source, registers + EDU_SOURCE);
	writeq(destination, registers + EDU_DESTINATION);
	writeq(sizeof(u64), registers + EDU_COUNT);
	writeq(EDU_START | direction, registers + EDU_COMMAND);
	while (readq(registers + EDU_COMMAND) & EDU_START)
		msleep(20);
}

/* Whether the device could change a word. It is put back. */
static bool can_write(u64 *word)
{
	u64 *source __free(kfree) = kmalloc(sizeof(u64), GFP_KERNEL), original = *word;
	bool has_changed = false;

	/* An entry stays absent with this bit. */
	for (int turn = 0; turn < 2; turn++) {
		*source = turn ? original : original ^ 0x100;
		copy(virt_to_phys(source), EDU_BUFFER, 0);
		copy(EDU_BUFFER, slow_virt_to_phys(word), EDU_TO_MEMORY);
		has_changed |= READ_ONCE(*word) != original;
	}
	return has_changed;
}

static noinline __used void never_run(void)
{
	pr_info("%s\n", at);
}

static int __init device_init(void)
{
	struct pci_dev *device = pci_get_device(EDU_VENDOR, EDU_DEVICE, NULL);
	u64 *ordinary __free(kfree) = kzalloc(sizeof(u64), GFP_KERNEL);

	if (!device || pci_enable_device(device))
		return -ENODEV;
	pci_set_master(device);
	registers = pci_iomap(device, 0, 0);
	if (!can_write(ordinary))
		return -EIO;

	if (!strcmp(at, "text"))
		took_effect = can_write((u64 *)never_run);
	else if (!strcmp(at, "page-table"))
		took_effect = can_write((u64 *)current->mm->pgd + PTRS_PER_PGD / 4);
#ifdef CONFIG_SURETY_MONITOR
	else if (!strcmp(at, "monitor"))
		took_effect = can_write(pfn_to_kaddr(current->thread.monitor_frame) + PAGE_SIZE / 4);
#endif
	else
		return -EINVAL;
	return 0;
}
module_init(device_init);
