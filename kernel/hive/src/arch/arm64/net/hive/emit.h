/* SPDX-License-Identifier: GPL-2.0-only */
/* What the parts of the compiler share. Surety/Hive/Check.lean says what it may emit. */
#ifndef _HIVE_EMIT_H
#define _HIVE_EMIT_H

#include "../bpf_jit.h"
#include "internal.h"

/* The program can read none of these. */
#define HELPER_NUMBER	A64_R(5)
#define FUNCTION_NUMBER	A64_R(6)
#define SCRATCH		A64_R(10)
#define OPERAND		A64_R(11)
#define VALUE		A64_R(12)
#define KEY		A64_R(14)
#define RUN		HIVE_RUN_REGISTER
#define WINDOW		A64_R(24)
#define FRAME		A64_R(26)
#define EXIT		A64_R(27)
#define FUEL		HIVE_FUEL_REGISTER

extern const u8 hive_registers[];
#define REG(number)	hive_registers[number]

/* Instructions that Linux has no generators for. */
#define A64_UDF(number)			(number)
#define A64_ADD_UXTW(Rd, Rn, Wm)	(0x8b204000 | (Wm) << 16 | (Rn) << 5 | (Rd))
#define A64_CSEL(Rd, Rn, Rm, cond)	(0x9a800000 | (Rm) << 16 | (cond) << 12 | (Rn) << 5 | (Rd))
#define A64_TBZ_SIGN(Rt, words)		(0xb6f80000 | ((words) & 0x3fff) << 5 | (Rt))
#define A64_TBNZ_SIGN(Rt, words)	(A64_TBZ_SIGN(Rt, words) | BIT(24))
/* Loads and stores with nine bits of offset. */
#define A64_UNSCALED			0x38000000
#define A64_UNPRIVILEGED		0x38000800

/* It runs twice: to find where everything goes, and then with @code to write it. */
struct emitter {
	struct hive *hive;
	u32 *code;
	u32 size;
	bool has_failed;
	/* The instruction, and the entry for the next loop of callbacks. */
	u32 index, next_entry;
};

void hive_emit(struct emitter *e, u32 word);

static inline const struct hive_fact *fact_of(const struct emitter *e)
{
	return &e->hive->facts[e->index];
}

/* Whether anything reads the register after this instruction, which is no jump. */
static inline bool is_wanted(const struct emitter *e, int number)
{
	return fact_of(e)[1].live & BIT(number);
}

/* In words, from the next one emitted. */
static inline s32 distance_to(const struct emitter *e, u32 target)
{
	return e->code ? target - e->size : 0;
}

/* Emits a branch whose distance is zero, for land() to fill in. */
static inline u32 emit_forward(struct emitter *e, u32 branch)
{
	hive_emit(e, branch);
	return e->size - 1;
}

static inline void land(struct emitter *e, u32 branch)
{
	if (e->code)
		e->code[branch] |= (e->size - branch) << (aarch64_insn_is_b(e->code[branch]) ? 0 : 5);
}

/* @skip must branch two words on. */
static inline void emit_fault_unless(struct emitter *e, u32 skip, enum hive_fault fault)
{
	hive_emit(e, skip);
	hive_emit(e, A64_UDF(fault));
}

static inline void emit_service(struct emitter *e, enum hive_service service)
{
	hive_emit(e, A64_LDR64I(SCRATCH, RUN, RUN_FIELD(services) + service * sizeof(u64)));
	hive_emit(e, A64_BLR(SCRATCH));
}

/* compile.c */
void hive_emit_entry(struct emitter *e, u32 entry);
void hive_emit_exit(struct emitter *e);
/* Clears each register of the mask. */
void hive_emit_zeros(struct emitter *e, u16 registers);
void hive_emit_charge(struct emitter *e, u32 cost);
/* To a word that has been emitted. */
void hive_emit_jump_back(struct emitter *e, u32 target);

/* compile_alu.c */
void hive_emit_constant(struct emitter *e, u8 reg, u64 value);
/* For one that the program chose, which is blinded if bpf_jit_harden says so. */
void hive_emit_immediate(struct emitter *e, bool is64, u8 reg, u64 value);
void hive_emit_arithmetic(struct emitter *e, const struct bpf_insn *insn);
/* Emits a conditional jump's test, and returns the branch that takes it, or that does not. */
u32 hive_emit_test(struct emitter *e, const struct bpf_insn *insn, bool is_taken);

/* compile_atomic.c */
void hive_emit_atomic(struct emitter *e, const struct bpf_insn *insn);

/* compile_call.c */
void hive_emit_outside_call(struct emitter *e, u32 helper);
void hive_emit_call(struct emitter *e, const struct bpf_insn *insn);
void hive_emit_packet_load(struct emitter *e, const struct bpf_insn *insn);

/* compile_callback.c. Returns the entry of a function that does the helper's work. */
u32 hive_emit_callbacks(struct emitter *e, u32 helper);

/* compile_memory.c */
/* Returns a register with @base plus @offset. */
u8 hive_emit_sum(struct emitter *e, u8 base, int offset);
/* An access through r10 with @value in place of the instruction's own register. */
void hive_emit_on_frame(struct emitter *e, struct bpf_insn insn, u8 value);
void hive_emit_wide(struct emitter *e, const struct bpf_insn *insn);
void hive_emit_access(struct emitter *e, const struct bpf_insn *insn);

#endif
