// SPDX-License-Identifier: GPL-2.0-only
/* The common operations of BPF, for constants at load and for Linux's ways to reach a field. */

#include <linux/unaligned.h>

#include "internal.h"

static u64 swap_bytes(const struct bpf_insn *insn, u64 value)
{
	if (insn->code == (BPF_ALU | BPF_END | BPF_TO_LE))
		return value & GENMASK(insn->imm - 1, 0);
	return swab64(value) >> (64 - insn->imm);
}

bool hive_evaluate(const struct bpf_insn *insn, u64 *value, u64 operand)
{
	bool is64 = BPF_CLASS(insn->code) == BPF_ALU64;
	u64 left = is64 ? *value : (u32)*value;
	u32 shift = operand % (is64 ? 64 : 32);

	switch (BPF_OP(insn->code)) {
	case BPF_END:
		*value = swap_bytes(insn, *value);
		return true;
	case BPF_MOV:
		left = insn->off ? sign_extend64(operand, insn->off - 1) : operand;
		break;
	case BPF_ADD:
		left += operand;
		break;
	case BPF_SUB:
		left -= operand;
		break;
	case BPF_AND:
		left &= operand;
		break;
	case BPF_OR:
		left |= operand;
		break;
	case BPF_XOR:
		left ^= operand;
		break;
	case BPF_LSH:
		left <<= shift;
		break;
	case BPF_RSH:
		left >>= shift;
		break;
	case BPF_ARSH:
		left = (is64 ? (s64)left : (s32)left) >> shift;
		break;
	default:
		return false;
	}
	*value = is64 ? left : (u32)left;
	return true;
}

bool hive_decide(const struct bpf_insn *insn, u64 value, u64 operand, bool *is_taken)
{
	/* In the upper half, 32 bits compare as 64 do. */
	int shift = BPF_CLASS(insn->code) == BPF_JMP32 ? 32 : 0;
	u64 left = value << shift, right = operand << shift;
	const s8 answers[16] = {
		[BPF_JA >> 4] = 2,
		[BPF_JEQ >> 4] = 1 + (left == right),
		[BPF_JNE >> 4] = 1 + (left != right),
		[BPF_JSET >> 4] = 1 + !!(left & right),
		[BPF_JGT >> 4] = 1 + (left > right),
		[BPF_JGE >> 4] = 1 + (left >= right),
		[BPF_JLT >> 4] = 1 + (left < right),
		[BPF_JLE >> 4] = 1 + (left <= right),
		[BPF_JSGT >> 4] = 1 + ((s64)left > (s64)right),
		[BPF_JSGE >> 4] = 1 + ((s64)left >= (s64)right),
		[BPF_JSLT >> 4] = 1 + ((s64)left < (s64)right),
		[BPF_JSLE >> 4] = 1 + ((s64)left <= (s64)right),
	};
	int answer = answers[BPF_OP(insn->code) >> 4];

	*is_taken = answer == 2;
	return answer;
}

u64 hive_load_value(const struct bpf_insn *insn, const void *from)
{
	u32 size = BPF_LDST_BYTES(insn);
	u64 value = size == 1 ? *(u8 *)from : size == 2 ? get_unaligned((u16 *)from) :
		    size == 4 ? get_unaligned((u32 *)from) : get_unaligned((u64 *)from);

	return BPF_MODE(insn->code) == BPF_MEMSX ? sign_extend64(value, size * BITS_PER_BYTE - 1) :
						   value;
}

void hive_store_value(const struct bpf_insn *insn, void *to, u64 value)
{
	switch (BPF_SIZE(insn->code)) {
	case BPF_B:
		*(u8 *)to = value;
		break;
	case BPF_H:
		put_unaligned(value, (u16 *)to);
		break;
	case BPF_W:
		put_unaligned(value, (u32 *)to);
		break;
	default:
		put_unaligned(value, (u64 *)to);
	}
}
