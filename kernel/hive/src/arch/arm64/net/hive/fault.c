// SPDX-License-Identifier: GPL-2.0-only
/*
 * Every exception that a program's code or a gate raises comes here. The program
 * either goes on, since its access can be made for it or it has time left, or is stopped.
 */

#include <asm/esr.h>
#include <asm/insn.h>
#include <asm/sections.h>

#include "emit.h"

#define ALIGNMENT_FAULT	0x21
#define TRANSFER_MASK	0x3f200400

/* One long gap is more likely an interrupt's or a hypervisor's than the program's. */
bool hive_is_out_of_time(struct hive_run *run)
{
	u64 budget = (u64)READ_ONCE(hive_budget_us) * NSEC_PER_USEC, now = ktime_get_mono_fast_ns();

	run->spent = run->chores & HIVE_TIMED ? run->spent + min(now - run->last_check, budget / 4) : 0;
	run->chores |= HIVE_TIMED;
	run->last_check = now;
	if (run->spent >= budget) {
		run->repaid_at = max(run->repaid_at, now - run->spent) + 2 * run->spent;
		return true;
	}
	/* Or a program that always times out, on a frequent event, would keep the processor. */
	return run->repaid_at > now + 2 * budget;
}

static struct hive_result go_on(struct pt_regs *regs, s64 fuel)
{
	regs->regs[HIVE_FUEL_REGISTER] = max(fuel, 0);
	regs->pc += AARCH64_INSN_SIZE;
	return SUCCESS(0);
}

static struct hive_result judge_access(struct hive_run *run, struct pt_regs *regs, u32 index,
				       unsigned long esr)
{
	const struct bpf_insn *insn = &run->hive->prog->insnsi[index];
	u64 base = regs->regs[REG(hive_base_of(insn))];
	u64 value = BPF_CLASS(insn->code) == BPF_ST ? insn->imm : regs->regs[REG(insn->src_reg)];
	struct hive_result result;

	/* The checker expects the code to go on only past a plain load or store. */
	if (!hive_is_access(insn) ||
	    (!hive_is_atomic(insn) && (*(u32 *)regs->pc & TRANSFER_MASK) != A64_UNSCALED))
		return FAULT(HIVE_EXCEPTION, 0);
	if ((esr & ESR_ELx_FSC) == ALIGNMENT_FAULT && hive_type_of(run, base) == HIVE_TYPES)
		return FAULT(HIVE_MISALIGNED, base + insn->off);
	result = hive_access_beyond(run, index, base, value);
	if (result.fault)
		return result;
	if (BPF_CLASS(insn->code) == BPF_LDX)
		regs->regs[REG(insn->dst_reg)] = result.value;
	return go_on(regs, regs->regs[HIVE_FUEL_REGISTER] - HIVE_HELPER_FUEL);
}

/* The clock is read only when the fuel runs out, so it needs no interrupt. */
static struct hive_result judge_trap(struct hive_run *run, struct pt_regs *regs)
{
	u32 raised = *(u32 *)regs->pc;
	u64 subject = regs->regs[0];

	if (raised == HIVE_TIMEOUT && !hive_is_out_of_time(run))
		return go_on(regs, HIVE_FUEL);
	if (raised != HIVE_TRAP_HELPER)
		subject = 0;
	else if (regs->regs[1] == HIVE_FORGED)
		raised = hive_judge_handle(run, subject);
	else
		raised = regs->regs[1];
	if (!raised || raised == HIVE_TRAP_HELPER || raised >= HIVE_FAULTS)
		raised = HIVE_EXCEPTION;
	return FAULT(raised, subject);
}

static void stop(struct hive_run *run, struct pt_regs *regs, struct hive_report report)
{
	struct hive *hive = run->hive;
	int cpu;

	run->chores |= HIVE_FAULTED;
	run->written = 0;
	regs->pc = (u64)hive_unwind;
	if (hive->disables_on_fault) {
		hive_for_each_run(each, cpu, hive)
			WRITE_ONCE(each->code, hive_disabled_code);
	}
	hive_record_fault(hive, report);
}

static noinline void handle(struct pt_regs *regs, u64 place, bool is_trap, unsigned long esr)
{
	struct hive_run *run = hive_run_at(regs->regs[HIVE_RUN_REGISTER]);
	u32 index = hive_index_at(run->hive, place);
	struct hive_result result = is_trap ? judge_trap(run, regs) :
					      judge_access(run, regs, index, esr);

	if (result.fault)
		stop(run, regs, (struct hive_report){ result.fault, index, result.value });
}

/* An error of the memory or the bus is Linux's business, wherever it happens. */
static bool is_bad_access(unsigned long esr)
{
	return ESR_ELx_EC(esr) == ESR_ELx_EC_DABT_CUR &&
	       (esr_fsc_is_translation_fault(esr) || esr_fsc_is_permission_fault(esr) ||
		(esr & ESR_ELx_FSC) == ALIGNMENT_FAULT);
}

bool hive_handle_exception(struct pt_regs *regs, unsigned long esr)
{
	bool is_trap = ESR_ELx_EC(esr) == ESR_ELx_EC_UNKNOWN;
	u64 place = regs->pc;

	if (is_trap && place - (u64)hive_gates_start < hive_gates_end - hive_gates_start)
		place = regs->regs[AARCH64_INSN_REG_LR] - AARCH64_INSN_SIZE;
	if (place - (u64)_stext < _etext - _stext || !(is_trap || is_bad_access(esr)) ||
	    !hive_is_code(place))
		return false;
	handle(regs, place, is_trap, esr);
	return true;
}
