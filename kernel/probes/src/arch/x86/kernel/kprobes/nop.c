// SPDX-License-Identifier: GPL-2.0-only
/*
 * Turns a probe's nop into a call and back, and runs its handlers.
 *
 * The call and the trap are at different addresses, and a task can stop
 * between them. If one simply replaced the other, that task would meet both or
 * neither. So an armed probe moves by way of an int3 on the nop, which counts
 * as the probe's own: the instruction is stepped out of line, and whatever is
 * at its address is never reached. Once every task that passed the nop earlier
 * has moved on, that address can change.
 */

#include <linux/irqflags.h>
#include <linux/kprobes_nop.h>
#include <linux/perf_event.h>

#include <asm/insn.h>
#include <asm/text-patching.h>

#include "common.h"

void kprobe_nop_trampoline(void);
bool kprobe_nop_handler(struct pt_regs *regs);

static bool trampoline_works(void)
{
	/*
	 * The return thunk that tracks call depth would change the flags, and a
	 * paravirtual guest of Xen's cannot clear the interrupt flag itself.
	 */
	return !cpu_feature_enabled(X86_FEATURE_CALL_DEPTH) &&
	       !cpu_feature_enabled(X86_FEATURE_XENPV);
}

void arch_prepare_kprobe_nop(struct kprobe *p)
{
	p->ainsn.padded = kprobe_nop_at(p->addr - KPROBE_NOP_SIZE);
	p->ainsn.needs_nop = p->ainsn.padded && trampoline_works() && !kprobe_jump_fits(p->addr);
}

/* Gives decoders the nop, whatever a probe has made of it. */
bool arch_recover_kprobe_nop(kprobe_opcode_t *buf, unsigned long addr)
{
	if (!get_kprobe_by_nop((void *)addr))
		return false;
	memcpy(buf, x86_nops[KPROBE_NOP_SIZE], KPROBE_NOP_SIZE);
	return true;
}

void arch_arm_kprobe_nop(struct kprobe *p)
{
	void *nop = kprobe_start(p);

	WRITE_ONCE(p->ainsn.nop_state, KPROBE_NOP_CALL);
	text_poke_bp(nop, text_gen_insn(CALL_INSN_OPCODE, nop, kprobe_nop_trampoline),
		     KPROBE_NOP_SIZE, NULL);
}

void arch_disarm_kprobe_nop(struct kprobe *p)
{
	text_poke_bp(kprobe_start(p), x86_nops[KPROBE_NOP_SIZE], KPROBE_NOP_SIZE, NULL);
	WRITE_ONCE(p->ainsn.nop_state, KPROBE_NOP_UNUSED);
}

void arch_begin_kprobe_move(struct kprobe *p)
{
	u8 *nop = kprobe_start(p), old = *nop, int3 = INT3_INSN_OPCODE;

	WRITE_ONCE(p->ainsn.nop_state, kprobe_on_nop(p) ? KPROBE_NOP_LEAVING : KPROBE_NOP_ARRIVING);
	text_poke(nop, &int3, INT3_INSN_SIZE);
	text_poke_sync();
	perf_event_text_poke(nop, &old, INT3_INSN_SIZE, &int3, INT3_INSN_SIZE);
}

void arch_finish_kprobe_move(struct kprobe *p)
{
	if (p->ainsn.nop_state == KPROBE_NOP_ARRIVING) {
		arch_disarm_kprobe(p);
		arch_arm_kprobe_nop(p);
	} else if (p->ainsn.nop_state == KPROBE_NOP_LEAVING) {
		arch_arm_kprobe(p);
		arch_disarm_kprobe_nop(p);
	}
}

/* Makes an int3 on a moving probe's nop look like one on its instruction. */
struct kprobe *arch_divert_kprobe_nop(struct pt_regs *regs)
{
	struct kprobe *p = get_kprobe((void *)regs->ip - INT3_INSN_SIZE + KPROBE_NOP_SIZE);

	if (!p || READ_ONCE(p->ainsn.nop_state) == KPROBE_NOP_UNUSED)
		return NULL;
	regs->ip += KPROBE_NOP_SIZE;
	return p;
}
NOKPROBE_SYMBOL(arch_divert_kprobe_nop);

static nokprobe_inline bool run_handler(struct kprobe *p, struct pt_regs *regs)
{
	bool were_enabled = regs->flags & X86_EFLAGS_IF;
	bool redirects;

	__this_cpu_write(current_kprobe, p);
	get_kprobe_ctlblk()->kprobe_status = KPROBE_HIT_ACTIVE;
	/* Only now, since the tracing of interrupts may be probed too. */
	if (were_enabled)
		trace_hardirqs_off();

	regs->ip += INT3_INSN_SIZE;
	redirects = p->pre_handler && p->pre_handler(p, regs);

	if (were_enabled)
		trace_hardirqs_on();
	__this_cpu_write(current_kprobe, NULL);
	return redirects;
}

/*
 * The trampoline has disabled interrupts, as a trap does, and regs->ip is the
 * instruction. Returns whether a handler chose to go on from elsewhere.
 */
__visible bool kprobe_nop_handler(struct pt_regs *regs)
{
	struct kprobe *p = get_kprobe((void *)regs->ip);

	/* The call may be an earlier probe's, and then this one's trap is still to come. */
	if (!p || READ_ONCE(p->ainsn.nop_state) < KPROBE_NOP_CALL)
		return false;
	if (kprobe_running()) {
		kprobes_inc_nmissed_count(p);
		return false;
	}
	return run_handler(p, regs);
}
NOKPROBE_SYMBOL(kprobe_nop_handler);
