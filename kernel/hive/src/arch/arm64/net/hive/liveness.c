// SPDX-License-Identifier: GPL-2.0-only
/* Finds the registers that can be read, which are all that the code need compute or clear. */

#include "internal.h"

#define ALL		GENMASK(BPF_REG_FP, BPF_REG_0)
/* What a call changes. */
#define SCRATCH		GENMASK(BPF_REG_5, BPF_REG_0)
/* Each pass is safe, and the second finds most of what a jump back hid from the first. */
#define PASSES		2

static u16 source_of(const struct bpf_insn *insn)
{
	return BPF_SRC(insn->code) == BPF_X ? BIT(insn->src_reg) : 0;
}

static u16 arguments_of(const struct hive *hive, u32 id)
{
	const struct bpf_func_proto *helper = hive_find_helper(hive, id);
	u16 arguments = 0;

	/* trace_printk() takes three more than it declares. */
	for (int i = 0; i < MAX_BPF_FUNC_REG_ARGS; i++)
		if (!helper || helper->arg_type[i] != ARG_DONTCARE || id == BPF_FUNC_trace_printk)
			arguments |= BIT(BPF_REG_1 + i);
	return arguments;
}

static u16 before_arithmetic(const struct bpf_insn *insn, u16 after)
{
	u8 operation = BPF_OP(insn->code);

	if (!(after & BIT(insn->dst_reg)) || operation == BPF_END)
		return after;
	return (operation == BPF_MOV ? after & ~BIT(insn->dst_reg) : after) | source_of(insn);
}

static u16 before_access(const struct bpf_insn *insn, enum hive_way way, u16 after)
{
	u16 base = way == HIVE_CONSTANT || way == HIVE_IN_CONTEXT ? 0 : BIT(hive_base_of(insn));

	switch (BPF_CLASS(insn->code)) {
	case BPF_LDX:
		return (after & ~BIT(insn->dst_reg)) | base;
	case BPF_ST:
		return after | base;
	default:
		return after | base | BIT(insn->src_reg) |
		       (hive_loaded_by(insn) == BPF_REG_0 ? BIT(BPF_REG_0) : 0);
	}
}

static u16 before(const struct hive *hive, u32 index)
{
	const struct bpf_insn *insn = &hive->prog->insnsi[index];
	enum hive_way way = hive->facts[index].way;
	u16 after = index + 1 < hive->prog->len ? hive->facts[index + 1].live : 0, there;

	if (way == HIVE_UNREACHED)
		return 0;
	if (!insn->code || way == HIVE_NOT_TAKEN)
		return after;
	if (hive_is_arithmetic(insn))
		return before_arithmetic(insn, after);
	if (hive_is_access(insn))
		return before_access(insn, way, after);
	if (hive_is_wide(insn))
		return after & ~BIT(insn->dst_reg);
	if (hive_is_packet_load(insn))
		return (after & ~SCRATCH) | BIT(BPF_REG_CTX) |
		       (BPF_MODE(insn->code) == BPF_IND ? BIT(insn->src_reg) : 0);
	if (hive_is_call(insn, 0))
		return (after & ~SCRATCH) | (way == HIVE_IN_ARRAY ? 0 : arguments_of(hive, insn->imm));
	if (insn->code == (BPF_JMP | BPF_EXIT))
		return BIT(BPF_REG_0);
	there = hive->facts[hive_target_of(insn, index)].live;
	if (hive_is_call(insn, BPF_PSEUDO_CALL))
		return (after & ~SCRATCH) | there;
	return way == HIVE_TAKEN ? there : there | after | BIT(insn->dst_reg) | source_of(insn);
}

void hive_find_live_registers(struct hive *hive)
{
	for (u32 index = 0; index < hive->prog->len; index++)
		hive->facts[index].live = ALL;
	for (int pass = 0; pass < PASSES; pass++) {
		for (u32 index = hive->prog->len; index--; cond_resched())
			hive->facts[index].live = before(hive, index);
	}
}
