// SPDX-License-Identifier: GPL-2.0-only
/* Compiles atomic operations, for a processor with LSE. They are privileged, so they use the shadow. */

#include "emit.h"

static u32 operation_of(const struct bpf_insn *insn, u8 operand)
{
	bool is64 = BPF_SIZE(insn->code) == BPF_DW, fetches = insn->imm & BPF_FETCH;
	u8 src = REG(insn->src_reg);

	switch (BPF_OP(insn->imm)) {
	case BPF_ADD:
		return fetches ? A64_LDADDAL(is64, src, SCRATCH, operand) :
				 A64_STADD(is64, SCRATCH, operand);
	case BPF_OR:
		return fetches ? A64_LDSETAL(is64, src, SCRATCH, operand) :
				 A64_STSET(is64, SCRATCH, operand);
	case BPF_XOR:
		return fetches ? A64_LDEORAL(is64, src, SCRATCH, operand) :
				 A64_STEOR(is64, SCRATCH, operand);
	case BPF_AND:
		return fetches ? A64_LDCLRAL(is64, src, SCRATCH, operand) :
				 A64_STCLR(is64, SCRATCH, operand);
	case BPF_OP(BPF_XCHG):
		return A64_SWPAL(is64, src, SCRATCH, operand);
	default:
		return A64_CASAL(is64, operand, SCRATCH, REG(BPF_REG_0));
	}
}

void hive_emit_atomic(struct emitter *e, const struct bpf_insn *insn)
{
	u8 pointer = hive_emit_sum(e, REG(insn->dst_reg), insn->off), operand = REG(insn->src_reg);

	if (BPF_OP(insn->imm) == BPF_AND) {
		hive_emit(e, A64_MOVN(1, VALUE, 0, 0));
		hive_emit(e, A64_EOR(1, VALUE, VALUE, operand));
		operand = VALUE;
	}
	hive_emit(e, A64_LDR64I(SCRATCH, RUN, RUN_FIELD(shadow)));
	hive_emit(e, A64_ADD_UXTW(SCRATCH, SCRATCH, pointer));
	hive_emit(e, operation_of(insn, operand));
}
