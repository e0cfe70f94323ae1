// SPDX-License-Identifier: GPL-2.0-only
/* Compiles every access to memory. */

#include "emit.h"

static bool is_near(int offset)
{
	return offset >= -HIVE_REACH && offset < HIVE_REACH;
}

static void emit_transfer(struct emitter *e, const struct bpf_insn *insn, u8 value, u8 base,
			  int offset)
{
	u32 operation = BPF_CLASS(insn->code) != BPF_LDX ? 0 :
			BPF_MODE(insn->code) == BPF_MEMSX ? 2 : 1;

	hive_emit(e, (e->hive->mm ? A64_UNPRIVILEGED : A64_UNSCALED) |
		     ilog2(BPF_LDST_BYTES(insn)) << 30 | operation << 22 | (offset & 0x1ff) << 12 |
		     base << 5 | value);
}

void hive_emit_on_frame(struct emitter *e, struct bpf_insn insn, u8 value)
{
	emit_transfer(e, &insn, value, FRAME, insn.off + HIVE_REACH);
}

u8 hive_emit_sum(struct emitter *e, u8 base, int offset)
{
	u32 parts[] = { abs(offset) & ~0xfff, abs(offset) & 0xfff };

	for (int i = 0; i < ARRAY_SIZE(parts); i++) {
		if (!parts[i])
			continue;
		hive_emit(e, offset < 0 ? A64_SUB_I(1, OPERAND, base, parts[i]) :
					  A64_ADD_I(1, OPERAND, base, parts[i]));
		base = OPERAND;
	}
	return base;
}

/* Returns the register that an access reads or writes. */
static u8 emit_value(struct emitter *e, const struct bpf_insn *insn)
{
	if (BPF_CLASS(insn->code) != BPF_ST)
		return REG(BPF_CLASS(insn->code) == BPF_LDX ? insn->dst_reg : insn->src_reg);
	if (!insn->imm)
		return A64_ZR;
	hive_emit_immediate(e, insn->imm < 0, VALUE, insn->imm);
	return VALUE;
}

static void emit_in_window(struct emitter *e, const struct bpf_insn *insn)
{
	u8 base = hive_base_of(insn), value = emit_value(e, insn), pointer;
	int near = is_near(insn->off) ? insn->off : 0;

	if (base == BPF_REG_FP && is_near(insn->off + HIVE_REACH)) {
		hive_emit_on_frame(e, *insn, value);
		return;
	}
	pointer = hive_emit_sum(e, REG(base), insn->off - near);
	hive_emit(e, A64_ADD_UXTW(SCRATCH, WINDOW, pointer));
	emit_transfer(e, insn, value, SCRATCH, near);
}

/* Takes what a gate has read, which has zeros above it or is extended already. */
static void emit_result(struct emitter *e, const struct bpf_insn *insn)
{
	int loaded = hive_loaded_by(insn);

	if (loaded < 0)
		return;
	hive_emit(e, BPF_MODE(insn->code) != BPF_MEMSX ? A64_MOV(1, REG(loaded), OPERAND) :
		     A64_SBFM(1, REG(loaded), OPERAND, 0, BPF_LDST_BYTES(insn) * BITS_PER_BYTE - 1));
}

static void emit_through_gate(struct emitter *e, const struct bpf_insn *insn,
			      enum hive_service gate)
{
	u8 address = hive_emit_sum(e, REG(hive_base_of(insn)), insn->off);

	if (address != OPERAND)
		hive_emit(e, A64_MOV(1, OPERAND, address));
	if (BPF_CLASS(insn->code) == BPF_ST)
		hive_emit_immediate(e, insn->imm < 0, VALUE, insn->imm);
	else if (BPF_CLASS(insn->code) == BPF_STX)
		hive_emit(e, A64_MOV(1, VALUE, REG(insn->src_reg)));
	emit_service(e, gate);
	emit_result(e, insn);
}

static void emit_in_context(struct emitter *e, const struct bpf_insn *insn)
{
	const struct hive_field *field = hive_field_of(e->hive, HIVE_CONTEXT, insn);

	if (field->plain < 0) {
		hive_emit(e, A64_LDR64I(REG(insn->dst_reg), RUN, hive_pointer_in_run(field->yields)));
		return;
	}
	hive_emit_constant(e, OPERAND, field->plain);
	emit_service(e, HIVE_READ_FIELD);
	emit_result(e, insn);
}

static void emit_maybe_in_context(struct emitter *e, const struct bpf_insn *insn)
{
	u32 is_context, done;

	hive_emit(e, A64_LDR64I(OPERAND, RUN, RUN_FIELD(context_handle)));
	hive_emit(e, A64_CMP(1, REG(insn->src_reg), OPERAND));
	is_context = emit_forward(e, A64_B_(A64_COND_EQ, 0));
	emit_through_gate(e, insn, HIVE_ACCESS_SLOWLY);
	done = emit_forward(e, A64_B(0));
	land(e, is_context);
	emit_in_context(e, insn);
	land(e, done);
}

void hive_emit_access(struct emitter *e, const struct bpf_insn *insn)
{
	switch (fact_of(e)->way) {
	case HIVE_CONSTANT:
		if (is_wanted(e, insn->dst_reg))
			hive_emit_immediate(e, true, REG(insn->dst_reg), fact_of(e)->number);
		break;
	case HIVE_IN_CONTEXT:
		emit_in_context(e, insn);
		break;
	case HIVE_MAYBE_IN_CONTEXT:
		emit_maybe_in_context(e, insn);
		break;
	case HIVE_IN_KERNEL:
		emit_through_gate(e, insn, HIVE_READ_KERNEL + ilog2(BPF_LDST_BYTES(insn)));
		break;
	case HIVE_SLOWLY:
		emit_through_gate(e, insn, HIVE_ACCESS_SLOWLY);
		break;
	default:
		if (!hive_is_atomic(insn))
			emit_in_window(e, insn);
		else if (hive_has_lse())
			hive_emit_atomic(e, insn);
		else
			emit_through_gate(e, insn, HIVE_ACCESS_SLOWLY);
	}
}

void hive_emit_wide(struct emitter *e, const struct bpf_insn *insn)
{
	u32 low = insn[0].imm, high = insn[1].imm;
	u8 dst = REG(insn->dst_reg);
	u64 function;

	switch (insn->src_reg) {
	case BPF_PSEUDO_MAP_FD:
		hive_emit(e, A64_LDR64I(dst, RUN, RUN_FIELD(map_handles) + low * sizeof(u64)));
		break;
	case BPF_PSEUDO_MAP_VALUE:
		hive_emit_immediate(e, true, dst, HIVE_TAG + e->hive->map_offsets[low] + high);
		break;
	case BPF_PSEUDO_FUNC:
		function = e->hive->facts[hive_target_of(insn, e->index)].function;
		hive_emit_constant(e, dst, function << HIVE_FUNCTION_SHIFT |
					   HIVE_CODE(HIVE_FUNCTION, 0));
		break;
	default:
		hive_emit_immediate(e, high, dst, (u64)high << 32 | low);
	}
}
