// SPDX-License-Identifier: GPL-2.0-only
/* Puts the kernel under the monitor, and ends the trust that booting has. */

#include <linux/cpu.h>
#include <linux/mm.h>
#include <linux/ptrace.h>
#include <linux/sched/task_stack.h>
#include <linux/stop_machine.h>

#include <asm/sections.h>
#include <asm/text-patching.h>

#include "../tables.h"
#include "client.h"

void surety_start_this_cpu(void)
{
	if (surety_has_started())
		surety_monitor_start_cpu(current->thread.monitor_frame);
}

void __init surety_start(void)
{
	struct fork_frame *stack = container_of(current_pt_regs(), struct fork_frame, regs);
	struct page *page;

	/* So that the vDSO uses int $0x80. */
	setup_clear_cpu_cap(X86_FEATURE_SYSENTER32);
	setup_clear_cpu_cap(X86_FEATURE_SYSCALL32);
	/* With these, the processor writes its samples wherever the kernel says. */
	setup_clear_cpu_cap(X86_FEATURE_DTES64);
	setup_clear_cpu_cap(X86_FEATURE_INTEL_PT);
	monitor_start();
	surety_add_kernel_edges();

	/* This thread is running already, so any function will do. */
	page = surety_take_frame(GFP_KERNEL, SURETY_USE_THREAD);
	if (!page || surety_monitor_create_thread(page_to_pfn(page), stack, (void *)cpu_idle_poll_ctrl, NULL, 0))
		panic("no memory for the monitor");
	current->thread.monitor_frame = page_to_pfn(page);
	surety_start_this_cpu();
}

/* That code is what could start a processor again. */
void __init surety_erase_boot_code(void)
{
	struct surety_list ranges = surety_kernel_list(__start_surety_boot_only, __stop_surety_boot_only);

	cpu_hotplug_disable();
	for (const s32 *range = ranges.start; (void *)range < ranges.end; range += 2) {
		void *start = offset_to_ptr(range), *end = offset_to_ptr(range + 1);

		if (end <= (void *)_etext)
			memset(start, INT3_INSN_OPCODE, end - start);
	}
}

static int finish_boot(void *unused)
{
	return surety_monitor_finish_boot(cpu_online_mask);
}

void surety_finish_boot(void)
{
	stop_machine(finish_boot, NULL, NULL);
	surety_settle();
}
