// SPDX-License-Identifier: GPL-2.0-only
/* Stops one processor in the middle of writing a page table, while a process on another takes faults. */

#include <linux/module.h>

MODULE_DESCRIPTION("Stalls a processor inside the monitor");
MODULE_LICENSE("GPL");

#ifdef CONFIG_SURETY_MONITOR

#include <linux/delay.h>
#include <linux/kthread.h>
#include <linux/mman.h>
#include <linux/pagemap.h>
#include <linux/surety_monitor.h>

#include <asm/apic.h>
#include <asm/nmi.h>

#define SIZE		(2 * PMD_SIZE)
/* Linux may need that processor for something else meanwhile, so a stall ends, and there are more. */
#define STALL_MS	1000
#define STALLS		20

static unsigned long table;
static bool is_stalled, has_worked;

static void flush(void *unused)
{
	surety_monitor_flush();
}

static int write_entries(void *unused)
{
	while (!kthread_should_stop()) {
		for (int turn = 0; turn < 1000; turn++)
			surety_monitor_set_entry(pfn_to_kaddr(table), 0);
		cond_resched();
	}
	return 0;
}

static int stall(unsigned int type, struct pt_regs *regs)
{
	if (READ_ONCE(surety_monitor.frames[table].busy)) {
		WRITE_ONCE(is_stalled, true);
		for (int waited = 0; waited < STALL_MS && !READ_ONCE(has_worked); waited++)
			mdelay(1);
		WRITE_ONCE(is_stalled, false);
	}
	return NMI_HANDLED;
}

/* It takes and frees page tables too. */
static bool take_faults(void)
{
	unsigned long start = vm_mmap(NULL, 0, SIZE, PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, 0);

	return !fault_in_writeable((char __user *)start, SIZE) && !vm_munmap(start, SIZE);
}

/* It is loaded on the second processor. */
static int __init stalled_init(void)
{
	struct task_struct *writer;

	do
		table = page_to_pfn(alloc_page(GFP_KERNEL));
	while (surety_monitor_withdraw(table));
	on_each_cpu(flush, NULL, true);
	/* This leaves spare frames, so that none has to settle later. */
	if (surety_monitor_declare(table, 1) || !take_faults() ||
	    register_nmi_handler(NMI_LOCAL, stall, 0, "stall"))
		return -EPROTO;

	writer = kthread_run_on_cpu(write_entries, NULL, 0, "writer/%u");
	for (int stalls = 0; stalls < STALLS && !has_worked;) {
		msleep(20);
		apic->send_IPI_mask(cpumask_of(0), NMI_VECTOR);
		mdelay(5);
		if (READ_ONCE(is_stalled)) {
			stalls++;
			WRITE_ONCE(has_worked, take_faults() && READ_ONCE(is_stalled));
		}
	}
	kthread_stop(writer);
	unregister_nmi_handler(NMI_LOCAL, "stall");
	return has_worked ? 0 : -EPROTO;
}
module_init(stalled_init);

#endif
