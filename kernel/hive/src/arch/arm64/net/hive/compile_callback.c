// SPDX-License-Identifier: GPL-2.0-only
/*
 * bpf_loop() and bpf_for_each_map_elem() each become a function of the program's own.
 * So their loops are checked with the rest, and the kernel's C never calls back.
 */

#include "emit.h"

/* Registers that calls preserve. The subject is the number of rounds, or the map. */
#define SUBJECT		REG(BPF_REG_6)
#define ROUNDS		REG(BPF_REG_7)
#define ARGUMENT	REG(BPF_REG_8)
#define CALLBACK	REG(BPF_REG_9)
/* In the frame. */
#define CURSOR		8
#define MAP_KEY		HIVE_FRAME_SIZE

static void emit_move(struct emitter *e, u8 to, u8 from)
{
	hive_emit(e, A64_MOV(1, to, from));
}

static void emit_error_unless(struct emitter *e, u32 branch, long error)
{
	u32 fine = emit_forward(e, branch);

	hive_emit_constant(e, REG(BPF_REG_0), error);
	hive_emit(e, A64_RET(EXIT));
	land(e, fine);
}

static void emit_arguments(struct emitter *e)
{
	u32 is_function;

	emit_error_unless(e, A64_CBZ(1, REG(BPF_REG_4), 0), -EINVAL);
	hive_emit_constant(e, OPERAND, HIVE_CODE(HIVE_FUNCTION, 0));
	hive_emit(e, A64_CMP(0, REG(BPF_REG_2), OPERAND));
	is_function = emit_forward(e, A64_B_(A64_COND_EQ, 0));
	emit_move(e, A64_R(0), REG(BPF_REG_2));
	hive_emit_constant(e, A64_R(1), HIVE_FORGED);
	hive_emit(e, A64_UDF(HIVE_TRAP_HELPER));
	land(e, is_function);
	hive_emit(e, A64_LSR(1, CALLBACK, REG(BPF_REG_2), HIVE_FUNCTION_SHIFT));
	emit_move(e, SUBJECT, REG(BPF_REG_1));
	emit_move(e, ARGUMENT, REG(BPF_REG_3));
	hive_emit_constant(e, ROUNDS, 0);
}

/* Calls back with @count arguments, and returns the branch for an answer that ends the loop. */
static u32 emit_round(struct emitter *e, int count)
{
	hive_emit_zeros(e, BIT(BPF_REG_0) | GENMASK(BPF_REG_5, BPF_REG_1 + count));
	hive_emit(e, A64_ADD_I(1, ROUNDS, ROUNDS, 1));
	emit_move(e, FUNCTION_NUMBER, CALLBACK);
	emit_service(e, HIVE_CALL_FUNCTION);
	return emit_forward(e, A64_CBNZ(1, REG(BPF_REG_0), 0));
}

static void emit_loop(struct emitter *e)
{
	u32 again, is_done, is_stopped;

	hive_emit(e, A64_CMP_I(0, SUBJECT, BPF_MAX_LOOPS));
	emit_error_unless(e, A64_B_(A64_COND_LS, 0), -E2BIG);
	again = e->size;
	hive_emit(e, A64_CMP(0, ROUNDS, SUBJECT));
	is_done = emit_forward(e, A64_B_(A64_COND_CS, 0));
	emit_move(e, REG(BPF_REG_1), ROUNDS);
	emit_move(e, REG(BPF_REG_2), ARGUMENT);
	is_stopped = emit_round(e, 2);
	hive_emit_jump_back(e, again);
	land(e, is_done);
	land(e, is_stopped);
}

static void emit_for_each(struct emitter *e)
{
	u32 again, is_done, is_empty, is_stopped;

	hive_emit_on_frame(e, BPF_STX_MEM(BPF_DW, BPF_REG_FP, 0, -CURSOR), A64_ZR);
	again = e->size;
	emit_move(e, REG(BPF_REG_1), SUBJECT);
	hive_emit(e, A64_SUB_I(1, REG(BPF_REG_2), REG(BPF_REG_FP), CURSOR));
	hive_emit(e, A64_SUB_I(1, REG(BPF_REG_3), REG(BPF_REG_FP), MAP_KEY));
	hive_emit_charge(e, HIVE_HELPER_FUEL);
	hive_emit_outside_call(e, HIVE_FUNC_next_element);
	is_done = emit_forward(e, A64_TBNZ_SIGN(A64_R(0), 0));
	is_empty = emit_forward(e, A64_CBZ(1, A64_R(0), 0));
	emit_move(e, REG(BPF_REG_3), A64_R(0));
	emit_move(e, REG(BPF_REG_1), SUBJECT);
	hive_emit(e, A64_SUB_I(1, REG(BPF_REG_2), REG(BPF_REG_FP), MAP_KEY));
	emit_move(e, REG(BPF_REG_4), ARGUMENT);
	is_stopped = emit_round(e, 4);
	land(e, is_empty);
	hive_emit_jump_back(e, again);
	land(e, is_done);
	land(e, is_stopped);
}

/* It lies in the call's own code, so that its faults are the call's. */
u32 hive_emit_callbacks(struct emitter *e, u32 helper)
{
	u32 past = emit_forward(e, A64_B(0));

	hive_emit_entry(e, e->next_entry);
	emit_arguments(e);
	if (helper == BPF_FUNC_loop)
		emit_loop(e);
	else
		emit_for_each(e);
	emit_move(e, REG(BPF_REG_0), ROUNDS);
	hive_emit(e, A64_RET(EXIT));
	land(e, past);
	return e->next_entry++;
}
