// SPDX-License-Identifier: GPL-2.0-only
/* Compiles calls of helpers and of functions. */

#include "emit.h"
#include "map.h"

#define ARGUMENTS GENMASK(BPF_REG_5, BPF_REG_1)

static void emit_fault_test(struct emitter *e)
{
	emit_fault_unless(e, A64_CBZ(1, A64_R(1), 2), HIVE_TRAP_HELPER);
}

void hive_emit_outside_call(struct emitter *e, u32 helper)
{
	hive_emit_constant(e, HELPER_NUMBER, helper);
	emit_service(e, HIVE_CALL_OUTSIDE);
	emit_fault_test(e);
}

static void emit_function_call(struct emitter *e, u32 entry)
{
	hive_emit_constant(e, FUNCTION_NUMBER, entry);
	emit_service(e, HIVE_CALL_FUNCTION);
}

/* A wrong index would still lead into the window, so nothing need vouch for this. */
static void emit_array_lookup(struct emitter *e)
{
	const struct hive_fact *fact = fact_of(e);
	const struct hive_map *map = to_hive_map(e->hive->prog->aux->used_maps[fact->map]);
	u8 result = REG(BPF_REG_0);

	hive_emit_on_frame(e, BPF_LDX_MEM(BPF_W, 0, BPF_REG_FP, fact->number), OPERAND);
	hive_emit(e, A64_LDR64I(result, RUN, RUN_FIELD(map_values) + fact->map * sizeof(u64)));
	if (map->map.max_entries == 1) {
		hive_emit(e, A64_CMP_I(1, OPERAND, 1));
	} else {
		hive_emit_immediate(e, false, VALUE, map->stride);
		hive_emit(e, A64_MADD(1, result, result, OPERAND, VALUE));
		hive_emit_immediate(e, false, VALUE, map->map.max_entries);
		hive_emit(e, A64_CMP(1, OPERAND, VALUE));
	}
	hive_emit(e, A64_CSEL(result, result, A64_ZR, A64_COND_CC));
}

/* If x0 is negative, the function returns @result. */
static void emit_exit_if_negative(struct emitter *e, u32 result)
{
	u32 otherwise = emit_forward(e, A64_TBZ_SIGN(A64_R(0), 0));

	hive_emit(e, result);
	hive_emit_exit(e);
	land(e, otherwise);
}

static void emit_helper_call(struct emitter *e, u32 id)
{
	enum hive_service service = hive_service_for(e->hive, id);

	if (id == BPF_FUNC_get_smp_processor_id && !e->hive->locks) {
		hive_emit(e, A64_LDR32I(REG(BPF_REG_0), RUN, RUN_FIELD(cpu)));
		return;
	}
	if (id == BPF_FUNC_tail_call)
		hive_emit_constant(e, REG(BPF_REG_4), !!fact_of(e)->function);
	if (service == HIVE_CALL_OUTSIDE) {
		hive_emit_outside_call(e, id < __BPF_FUNC_MAX_ID ? id : BPF_FUNC_unspec);
	} else {
		emit_service(e, service);
		if (hive_shortcuts[service - HIVE_SHORTCUT].can_fault)
			emit_fault_test(e);
	}
	if (id == BPF_FUNC_tail_call)
		emit_exit_if_negative(e, A64_MOV(0, REG(BPF_REG_0), A64_R(0)));
	if (is_wanted(e, BPF_REG_0))
		hive_emit(e, A64_MOV(1, REG(BPF_REG_0), A64_R(0)));
}

void hive_emit_call(struct emitter *e, const struct bpf_insn *insn)
{
	if (insn->src_reg == BPF_PSEUDO_CALL) {
		emit_function_call(e, e->hive->facts[hive_target_of(insn, e->index)].function);
	} else if (hive_calls_back(insn->imm)) {
		emit_function_call(e, hive_emit_callbacks(e, insn->imm));
	} else if (fact_of(e)->way == HIVE_IN_ARRAY) {
		emit_array_lookup(e);
	} else {
		if (e->hive->can_run_long)
			hive_emit_charge(e, HIVE_HELPER_FUEL);
		emit_helper_call(e, insn->imm);
	}
	/* The kernel may have left its values in any argument. */
	hive_emit_zeros(e, fact_of(e)[1].live & ARGUMENTS);
}

/* As in Linux, a load from beyond the packet returns zero from the function. */
void hive_emit_packet_load(struct emitter *e, const struct bpf_insn *insn)
{
	hive_emit_immediate(e, false, OPERAND, insn->imm);
	if (BPF_MODE(insn->code) == BPF_IND)
		hive_emit(e, A64_ADD(0, OPERAND, OPERAND, REG(insn->src_reg)));
	hive_emit(e, A64_MOV(1, REG(BPF_REG_1), REG(BPF_REG_CTX)));
	hive_emit(e, A64_MOV(0, REG(BPF_REG_2), OPERAND));
	hive_emit_constant(e, REG(BPF_REG_3), BPF_LDST_BYTES(insn));
	hive_emit_outside_call(e, HIVE_FUNC_load_packet);
	emit_exit_if_negative(e, A64_MOVZ(1, REG(BPF_REG_0), 0, 0));
	hive_emit(e, A64_MOV(1, REG(BPF_REG_0), A64_R(0)));
	hive_emit_zeros(e, fact_of(e)[1].live & ARGUMENTS);
}
