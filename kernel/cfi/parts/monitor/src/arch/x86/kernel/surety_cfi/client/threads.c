// SPDX-License-Identifier: GPL-2.0-only
/* Keeps Linux's copy of each thread's saved state in step with the monitor's. */

#include <linux/mm.h>
#include <linux/sched/task.h>

#include "client.h"

static const struct surety_thread *thread_of(const struct task_struct *task)
{
	return surety_window(task->thread.monitor_frame);
}

int surety_copy_thread(struct task_struct *task, const struct kernel_clone_args *arguments)
{
	struct page *page = surety_take_frame(GFP_KERNEL_ACCOUNT, SURETY_USE_THREAD);
	struct fork_frame *stack = (void *)task->thread.sp;

	if (!page)
		return -ENOMEM;
	if (surety_monitor_create_thread(page_to_pfn(page), stack, arguments->fn, arguments->fn_arg,
					 arguments->stack))
		return -EPERM;
	task->thread.monitor_frame = page_to_pfn(page);
	stack->frame = thread_of(task)->registers;
	return 0;
}

void surety_release_thread(struct task_struct *task)
{
	if (task->thread.monitor_frame)
		__free_page(pfn_to_page(task->thread.monitor_frame));
}

void surety_check_user_state(struct task_struct *task)
{
	const struct surety_user_state *saved = &thread_of(task)->user;
	struct pt_regs *regs = task_pt_regs(task);

	if (likely(regs->ip == saved->ip && regs->sp == saved->sp && regs->cs == saved->cs &&
		   regs->ss == saved->ss))
		return;
	regs->ip = saved->ip;
	regs->sp = saved->sp;
	regs->csx = saved->cs;
	regs->ssx = saved->ss;
	surety_report_refusal(0, "to change where a task resumes in user space");
}

noinstr void surety_check_own_user_state(void)
{
	instrumentation_begin();
	surety_check_user_state(current);
	instrumentation_end();
}

void surety_commit_user_state(struct task_struct *task)
{
	struct pt_regs *regs = task_pt_regs(task);

	surety_monitor_set_user_state(task->thread.monitor_frame, regs->ip, regs->cs, regs->sp, regs->ss);
}

void surety_load_tls(const void *descriptors)
{
	const u64 *wanted = descriptors;
	const u64 *loaded = (u64 *)&this_cpu_ptr(&surety_cpu)->gdt[GDT_ENTRY_TLS_MIN];

	if (unlikely(wanted[0] != loaded[0] || wanted[1] != loaded[1] || wanted[2] != loaded[2]))
		surety_monitor_load_tls(wanted[0], wanted[1], wanted[2]);
}

static bool has_its_saved_state(const struct task_struct *task)
{
	const struct surety_thread *thread = thread_of(task);
	const unsigned long *saved = (void *)&thread->registers, *copy = (void *)thread->sp;
	unsigned long difference = task->thread.sp ^ thread->sp;

	for (size_t i = 0; i < sizeof(thread->registers) / sizeof(long); i++)
		difference |= saved[i] ^ copy[i];
	return !difference;
}

struct task_struct *surety_switch_to(struct task_struct *prev, struct task_struct *next)
{
	if (unlikely(!has_its_saved_state(next))) {
		/* The run queue is locked. */
		printk_deferred_enter();
		surety_report_refusal(0, "to change a sleeping thread's state");
		printk_deferred_exit();
	}
	return surety_switch_stacks(prev, next, next->thread.monitor_frame);
}
