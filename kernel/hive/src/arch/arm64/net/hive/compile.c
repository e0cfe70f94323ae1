// SPDX-License-Identifier: GPL-2.0-only
/* Compiles a checked program: entries, exits and jumps. */

#include "emit.h"

/* What one instruction can subtract from the fuel, and less than half of what a branch can span. */
#define MAX_WORDS	(15 * SZ_1M)
/* No instruction takes 64 words, so a conditional branch spans this many. */
#define NEAR		4096
/* In words, for TBZ. */
#define TEST_REACH	8192

/* r1 to r5 are where a helper wants them, and it preserves r6 to r10. */
const u8 hive_registers[] = { 7, 0, 1, 2, 3, 4, 19, 20, 21, 22, 25 };

noinline void hive_emit(struct emitter *e, u32 word)
{
	e->has_failed |= word == AARCH64_BREAK_FAULT;
	if (e->code && e->size < e->hive->code_size)
		e->code[e->size] = word;
	e->size++;
}

void hive_emit_zeros(struct emitter *e, u16 registers)
{
	for (int number = 0; number < BPF_REG_FP; number++)
		if (registers & BIT(number))
			hive_emit(e, A64_MOVZ(1, REG(number), 0, 0));
}

void hive_emit_entry(struct emitter *e, u32 entry)
{
	e->hive->entries[entry] = e->size;
	hive_emit(e, A64_BTI_C);
}

void hive_emit_exit(struct emitter *e)
{
	if (!fact_of(e)->function && e->hive->acquires) {
		hive_emit(e, A64_LDR32I(SCRATCH, RUN, RUN_FIELD(held)));
		emit_fault_unless(e, A64_CBZ(1, SCRATCH, 2), HIVE_STILL_HELD);
	}
	hive_emit(e, A64_RET(EXIT));
}

static void emit_payment(struct emitter *e, u32 cost)
{
	hive_emit(e, A64_SUB_I(1, FUEL, FUEL, cost < SZ_4K ? cost : round_up(cost, SZ_4K)));
}

void hive_emit_charge(struct emitter *e, u32 cost)
{
	emit_payment(e, cost);
	emit_fault_unless(e, A64_TBZ_SIGN(FUEL, 2), HIVE_TIMEOUT);
}

/* It pays for each word from the target to its own end. */
void hive_emit_jump_back(struct emitter *e, u32 target)
{
	u32 cost = e->size + 4 - target;

	emit_payment(e, min(cost, MAX_WORDS));
	emit_fault_unless(e, A64_TBZ_SIGN(FUEL, cost < TEST_REACH ? distance_to(e, target) : 2),
			  HIVE_TIMEOUT);
	hive_emit(e, A64_B(distance_to(e, target)));
}

/* Whether code lies between this instruction and a later one. */
static bool skips_code(const struct emitter *e, u32 target)
{
	for (u32 index = e->index + 1; index < target; index++)
		if (e->hive->facts[index].way != HIVE_UNREACHED)
			return true;
	return false;
}

static void emit_jump(struct emitter *e, const struct bpf_insn *insn)
{
	u32 index = hive_target_of(insn, e->index), target = e->hive->starts[index], skip = 0;
	enum hive_way way = fact_of(e)->way;

	if (way == HIVE_NOT_TAKEN || (index > e->index && !skips_code(e, index)))
		return;
	if (way != HIVE_TAKEN && index > e->index && index - e->index < NEAR) {
		u32 branch = hive_emit_test(e, insn, true);

		hive_emit(e, branch | distance_to(e, target) << 5);
		return;
	}
	if (way != HIVE_TAKEN)
		skip = emit_forward(e, hive_emit_test(e, insn, false));
	if (index <= e->index)
		hive_emit_jump_back(e, target);
	else
		hive_emit(e, A64_B(distance_to(e, target)));
	if (way != HIVE_TAKEN)
		land(e, skip);
}

static void emit_instruction(struct emitter *e, const struct bpf_insn *insn)
{
	if (hive_is_arithmetic(insn)) {
		if (is_wanted(e, insn->dst_reg))
			hive_emit_arithmetic(e, insn);
	} else if (hive_is_wide(insn)) {
		if (is_wanted(e, insn->dst_reg))
			hive_emit_wide(e, insn);
	} else if (hive_is_access(insn)) {
		hive_emit_access(e, insn);
	} else if (hive_is_packet_load(insn)) {
		hive_emit_packet_load(e, insn);
	} else if (insn->code == (BPF_JMP | BPF_CALL)) {
		hive_emit_call(e, insn);
	} else if (insn->code == (BPF_JMP | BPF_EXIT)) {
		hive_emit_exit(e);
	} else if (insn->code) {
		emit_jump(e, insn);
	}
}

/* For a function that only a forged pointer leads to. */
static void emit_dead_end(struct emitter *e)
{
	hive_emit(e, A64_UDF(HIVE_FORGED));
	hive_emit(e, A64_RET(EXIT));
}

static void emit_program(struct emitter *e)
{
	struct hive *hive = e->hive;

	e->size = 0;
	e->next_entry = hive->function_count;
	hive_emit_entry(e, 0);
	hive_emit_zeros(e, hive->facts[0].live & ~BIT(BPF_REG_1));
	for (e->index = 0; e->index < hive->prog->len; e->index++, cond_resched()) {
		bool is_reached = fact_of(e)->way != HIVE_UNREACHED;

		if (test_bit(e->index, hive->function_starts)) {
			hive_emit_entry(e, fact_of(e)->function);
			if (!is_reached)
				emit_dead_end(e);
		}
		e->has_failed |= e->code && hive->starts[e->index] != e->size;
		hive->starts[e->index] = e->size;
		if (is_reached)
			emit_instruction(e, &hive->prog->insnsi[e->index]);
	}
	hive_emit_entry(e, e->next_entry);
	emit_dead_end(e);
}

static void fill_with_traps(void *area, unsigned int size)
{
	memset32(area, AARCH64_BREAK_FAULT, size / AARCH64_INSN_SIZE);
}

int hive_compile(struct hive *hive)
{
	struct emitter e = { .hive = hive };
	u8 *image;

	hive->entry_count = hive->function_count + hive->callback_count + 1;
	hive->entries = hive_alloc(hive->entry_count, sizeof(*hive->entries));
	hive->starts = hive_alloc(hive->prog->len, sizeof(*hive->starts));
	if (!hive->entries || !hive->starts)
		return -ENOMEM;
	emit_program(&e);
	if (e.size > MAX_WORDS)
		return -E2BIG;
	hive->header = bpf_jit_binary_alloc(e.size * AARCH64_INSN_SIZE, &image, AARCH64_INSN_SIZE,
					    fill_with_traps);
	if (!hive->header)
		return -ENOMEM;
	hive->code = (u32 *)image;
	hive->code_size = e.size;
	e.code = hive->code;
	emit_program(&e);
	return e.has_failed || e.size != hive->code_size ? -EINVAL : 0;
}
