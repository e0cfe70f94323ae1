// SPDX-License-Identifier: GPL-2.0-only
/* The only ways to change what a thread or an interrupt resumes. */

#include <asm/trapnr.h>

#include "monitor.h"

struct result monitor_create_thread(unsigned long pfn, struct fork_frame *stack, unsigned long fn,
				    unsigned long argument, unsigned long user_sp)
{
	struct surety_frame *frame = named_frame(pfn);
	struct surety_thread *thread = surety_window(pfn);

	hold_frame(frame);
	if (!monitor_is_spare_for(frame, SURETY_USE_THREAD))
		return refuse("a thread in a frame that may be in use");
	if ((unsigned long)stack < SURETY_MONITOR_END)
		return refuse("a stack outside the kernel's memory");
	if (fn && !is_target(SURETY_CFI_ENTRIES, fn))
		return refuse("a thread that starts at no function's entry");

	fill_words(thread, 0, sizeof(*thread) / sizeof(u64));
	thread->stack_top = (unsigned long)(stack + 1);
	thread->sp = (unsigned long)stack;
	thread->context = (void *)thread + PAGE_SIZE;
	thread->registers.ret_addr = (unsigned long)ret_from_fork_asm;
	thread->registers.bx = fn;
	thread->registers.r12 = argument;
	/* A kernel thread has nothing to return to until it executes a program. */
	if (!fn) {
		thread->user = this_cpu->thread->user;
		thread->user.sp = user_sp ?: thread->user.sp;
	}
	frame->use = SURETY_USE_THREAD;
	smp_store_release(&frame->type, SURETY_FRAME_SLEEPING);
	return done(0);
}

static bool is_user_selector(unsigned long selector)
{
	return selector <= U16_MAX && (selector & SEGMENT_RPL_MASK) == USER_RPL;
}

struct result monitor_set_user_state(unsigned long pfn, unsigned long ip, unsigned long cs,
				     unsigned long sp, unsigned long ss)
{
	struct surety_frame *frame = named_frame(pfn);
	struct surety_user_state *user = &((struct surety_thread *)surety_window(pfn))->user;

	hold_frame(frame);
	if (READ_ONCE(frame->type) < SURETY_FRAME_SLEEPING)
		return refuse("user state for what is no thread");
	if (!is_user_selector(cs) || !is_user_selector(ss))
		return refuse("user state with the kernel's privilege");
	user->ip = ip;
	user->cs = cs;
	user->sp = sp;
	user->ss = ss;
	return done(0);
}

/* Takes what a handler has done to the latest context. It must work in an NMI, so takes no lock. */
struct result monitor_amend(const struct pt_regs *wanted)
{
	struct surety_context *context = (void *)this_cpu->tss.ist[SURETY_STACK_CONTEXT];
	unsigned long ip = READ_ONCE(wanted->ip), sp = READ_ONCE(wanted->sp);
	struct pt_regs *saved = &context->regs;

	if (!((unsigned long)context % PAGE_SIZE) || saved->cs != __KERNEL_CS)
		return refuse("to change a saved frame");

	if (context->vector == X86_TRAP_DB && ip == saved->ip) {
		saved->flags = (saved->flags & ~X86_EFLAGS_TF) | X86_EFLAGS_RF;
		return done(0);
	}
	if (surety_monitor.has_booted && !monitor_may_resume(context->vector, saved->ip, ip))
		return refuse("to change a saved frame");

	/* A breakpoint may stand for a call. The audit assumes nothing of the registers at a fixup. */
	if (context->vector != X86_TRAP_BP)
		copy_bytes(saved, wanted, offsetof(struct pt_regs, orig_ax));
	else if (sp == saved->sp - sizeof(long))
		saved->sp = sp;
	saved->ip = ip;
	return done(0);
}
