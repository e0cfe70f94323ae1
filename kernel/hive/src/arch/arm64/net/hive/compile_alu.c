// SPDX-License-Identifier: GPL-2.0-only
/* Compiles arithmetic and comparisons. arm64's shifts and divisions already mean what BPF's do. */

#include <linux/random.h>

#include "emit.h"

static void emit_constant(struct emitter *e, bool is64, u8 reg, u64 value)
{
	int parts = is64 ? 4 : 2, ones = 0, zeros = 0;
	bool is_started = false;
	u16 filler;

	for (int i = 0; i < parts; i++) {
		ones += (u16)(value >> 16 * i) == U16_MAX;
		zeros += (u16)(value >> 16 * i) == 0;
	}
	filler = ones > zeros ? U16_MAX : 0;
	for (int i = 0; i < parts; i++) {
		u16 part = value >> 16 * i;

		if (part == filler && (is_started || i < parts - 1))
			continue;
		hive_emit(e, is_started ? A64_MOVK(is64, reg, part, 16 * i) :
			filler ? A64_MOVN(is64, reg, (u16)~part, 16 * i) :
				 A64_MOVZ(is64, reg, part, 16 * i));
		is_started = true;
	}
}

void hive_emit_constant(struct emitter *e, u8 reg, u64 value)
{
	emit_constant(e, value > U32_MAX, reg, value);
}

static bool is_blinded(const struct emitter *e)
{
	return e->hive->prog->blinding_requested;
}

/* Its length does not depend on @value, which differs between the two passes. */
static void emit_every_part(struct emitter *e, bool is64, u8 reg, u64 value)
{
	hive_emit(e, A64_MOVZ(is64, reg, (u16)value, 0));
	for (int shift = 16; shift < (is64 ? 64 : 32); shift += 16)
		hive_emit(e, A64_MOVK(is64, reg, (u16)(value >> shift), shift));
}

void hive_emit_immediate(struct emitter *e, bool is64, u8 reg, u64 value)
{
	u64 key;

	if (!is_blinded(e)) {
		emit_constant(e, is64, reg, value);
		return;
	}
	key = get_random_u64();
	emit_every_part(e, is64, reg, value ^ key);
	emit_every_part(e, is64, KEY, key);
	hive_emit(e, A64_EOR(is64, reg, reg, KEY));
}

static u8 emit_operand(struct emitter *e, bool is64, const struct bpf_insn *insn)
{
	if (BPF_SRC(insn->code) == BPF_X)
		return REG(insn->src_reg);
	hive_emit_immediate(e, is64, OPERAND, insn->imm);
	return OPERAND;
}

static bool is_short(s64 value)
{
	return value >= 0 && value < SZ_4K;
}

/* One instruction with the constant in it, or AARCH64_BREAK_FAULT. */
static u32 with_immediate(bool is64, u8 operation, u8 dst, s64 value)
{
	u32 shift = value & (is64 ? 63 : 31);

	switch (operation) {
	case BPF_SUB:
		value = -value;
		fallthrough;
	case BPF_ADD:
		return is_short(value) ? A64_ADD_I(is64, dst, dst, value) :
		       is_short(-value) ? A64_SUB_I(is64, dst, dst, -value) : AARCH64_BREAK_FAULT;
	/* The specification has masks of 32 bits only. */
	case BPF_AND:
		return is64 && value < 0 ? AARCH64_BREAK_FAULT : A64_AND_I(0, dst, dst, value);
	case BPF_OR:
		return is64 ? AARCH64_BREAK_FAULT : A64_ORR_I(0, dst, dst, value);
	case BPF_XOR:
		return is64 ? AARCH64_BREAK_FAULT : A64_EOR_I(0, dst, dst, value);
	case BPF_LSH:
		return A64_LSL(is64, dst, dst, shift);
	case BPF_RSH:
		return A64_LSR(is64, dst, dst, shift);
	case BPF_ARSH:
		return A64_ASR(is64, dst, dst, shift);
	default:
		return AARCH64_BREAK_FAULT;
	}
}

static u32 with_register(bool is64, const struct bpf_insn *insn, u8 dst, u8 src)
{
	switch (BPF_OP(insn->code)) {
	case BPF_MOV:
		return insn->off ? A64_SBFM(is64, dst, src, 0, insn->off - 1) : A64_MOV(is64, dst, src);
	case BPF_ADD:
		return A64_ADD(is64, dst, dst, src);
	case BPF_SUB:
		return A64_SUB(is64, dst, dst, src);
	case BPF_AND:
		return A64_AND(is64, dst, dst, src);
	case BPF_OR:
		return A64_ORR(is64, dst, dst, src);
	case BPF_XOR:
		return A64_EOR(is64, dst, dst, src);
	case BPF_MUL:
		return A64_MUL(is64, dst, dst, src);
	case BPF_LSH:
		return A64_LSLV(is64, dst, dst, src);
	case BPF_RSH:
		return A64_LSRV(is64, dst, dst, src);
	case BPF_ARSH:
		return A64_ASRV(is64, dst, dst, src);
	default:
		return AARCH64_BREAK_FAULT;
	}
}

static void emit_division(struct emitter *e, bool is64, const struct bpf_insn *insn)
{
	u8 dst = REG(insn->dst_reg), src = emit_operand(e, is64, insn);
	u8 quotient = BPF_OP(insn->code) == BPF_DIV ? dst : SCRATCH;

	hive_emit(e, insn->off ? A64_SDIV(is64, quotient, dst, src) : A64_UDIV(is64, quotient, dst, src));
	if (BPF_OP(insn->code) == BPF_MOD)
		hive_emit(e, A64_MSUB(is64, dst, dst, quotient, src));
}

static void emit_byte_order(struct emitter *e, const struct bpf_insn *insn)
{
	bool swaps = insn->code != (BPF_ALU | BPF_END | BPF_TO_LE);
	u8 dst = REG(insn->dst_reg);

	if (swaps)
		hive_emit(e, insn->imm == 16 ? A64_REV16(0, dst, dst) :
			insn->imm == 32 ? A64_REV32(0, dst, dst) : A64_REV64(dst, dst));
	if (insn->imm == 16)
		hive_emit(e, A64_UXTH(0, dst, dst));
	else if (insn->imm == 32 && !swaps)
		hive_emit(e, A64_MOV(0, dst, dst));
}

void hive_emit_arithmetic(struct emitter *e, const struct bpf_insn *insn)
{
	bool is64 = BPF_CLASS(insn->code) == BPF_ALU64, is_constant = BPF_SRC(insn->code) == BPF_K;
	u8 operation = BPF_OP(insn->code), dst = REG(insn->dst_reg);
	u32 word = is_constant && !is_blinded(e) ? with_immediate(is64, operation, dst, insn->imm) :
						   AARCH64_BREAK_FAULT;

	if (word != AARCH64_BREAK_FAULT)
		hive_emit(e, word);
	else if (operation == BPF_MOV && is_constant)
		hive_emit_immediate(e, is64, dst, insn->imm);
	else if (operation == BPF_NEG)
		hive_emit(e, A64_NEG(is64, dst, dst));
	else if (operation == BPF_END)
		emit_byte_order(e, insn);
	else if (operation == BPF_DIV || operation == BPF_MOD)
		emit_division(e, is64, insn);
	else
		hive_emit(e, with_register(is64, insn, dst, emit_operand(e, is64, insn)));
}

u32 hive_emit_test(struct emitter *e, const struct bpf_insn *insn, bool is_taken)
{
	static const u8 conditions[16] = {
		[BPF_JEQ >> 4] = A64_COND_EQ,  [BPF_JNE >> 4] = A64_COND_NE,
		[BPF_JGT >> 4] = A64_COND_HI,  [BPF_JGE >> 4] = A64_COND_CS,
		[BPF_JLT >> 4] = A64_COND_CC,  [BPF_JLE >> 4] = A64_COND_LS,
		[BPF_JSGT >> 4] = A64_COND_GT, [BPF_JSGE >> 4] = A64_COND_GE,
		[BPF_JSLT >> 4] = A64_COND_LT, [BPF_JSLE >> 4] = A64_COND_LE,
		[BPF_JSET >> 4] = A64_COND_NE,
	};
	bool is64 = BPF_CLASS(insn->code) == BPF_JMP;
	u8 operation = BPF_OP(insn->code), dst = REG(insn->dst_reg), src;

	if (is64 && BPF_SRC(insn->code) == BPF_K && !insn->imm &&
	    (operation == BPF_JEQ || operation == BPF_JNE))
		return (operation == BPF_JEQ) == is_taken ? A64_CBZ(1, dst, 0) : A64_CBNZ(1, dst, 0);
	if (operation != BPF_JSET && BPF_SRC(insn->code) == BPF_K && is_short(insn->imm) &&
	    !is_blinded(e)) {
		hive_emit(e, A64_CMP_I(is64, dst, insn->imm));
	} else {
		src = emit_operand(e, is64, insn);
		hive_emit(e, operation == BPF_JSET ? A64_TST(is64, dst, src) : A64_CMP(is64, dst, src));
	}
	return A64_B_(conditions[operation >> 4] ^ !is_taken, 0);
}
