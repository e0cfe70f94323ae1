// SPDX-License-Identifier: GPL-2.0-only
/* Makes the accesses that a program's code cannot: to objects, and to the tail of a packet. */

#include <linux/uaccess.h>

#include "internal.h"

/* Of an atomic operation, between two readings of the clock. */
#define ATTEMPTS 1024

static struct hive_result access_object(struct hive_run *run, u32 index, enum hive_type type,
					u64 handle, u64 value)
{
	struct hive *hive = run->hive;
	const struct bpf_insn *insn = &hive->prog->insnsi[index];
	const struct hive_field *field = hive_field_of(hive, type, insn);
	void *object = type == HIVE_CONTEXT ? run->context :
					      run->sockets[handle % HIVE_SOCKETS].address;
	/* Every socket has the fields of a common one. */
	u8 tie = 1 + (type == HIVE_FULL_SOCKET ? HIVE_COMMON_SOCKET : type);

	if (!field)
		return FAULT(hive_is_readable_field(hive, type, insn) ? HIVE_FIELD_READ_ONLY :
									HIVE_FIELD,
			     handle + insn->off);
	if (!READ_ONCE(hive->ties[index]))
		WRITE_ONCE(hive->ties[index], tie);
	if (READ_ONCE(hive->ties[index]) != tie)
		return FAULT(HIVE_SUBSTITUTED, handle);
	if (hive_pointer_in_run(field->yields))
		return SUCCESS(*(u64 *)((void *)&run->fields + hive_pointer_in_run(field->yields)));
	value = hive_access_field(field, insn, object, value);
	if (field->yields == PTR_TO_SOCK_COMMON_OR_NULL)
		value = hive_lend_socket(run, (struct sock *)value, HIVE_COMMON_SOCKET);
	return SUCCESS(value);
}

static struct hive_result transfer(const struct bpf_insn *insn, void *bytes, u64 value)
{
	if (BPF_CLASS(insn->code) == BPF_LDX)
		return SUCCESS(hive_load_value(insn, bytes));
	hive_store_value(insn, bytes, value);
	return SUCCESS(0);
}

static enum hive_fault judge_miss(struct hive_run *run, const struct bpf_insn *insn, u64 base)
{
	u32 offset = base + insn->off, size = BPF_LDST_BYTES(insn);

	if (run->hive->types && hive_is_kernel_address(base))
		return HIVE_UNTYPED;
	if (hive_is_own_pointer(base) && run->stack.offset - offset - 1 < HIVE_GRANULE / 2)
		return HIVE_STACK_OVERFLOW;
	if (BPF_CLASS(insn->code) != BPF_LDX && hive_shadow_of(run, HIVE_TAG + offset, size, false) &&
	    !hive_shadow_of(run, HIVE_TAG + offset, size, true))
		return HIVE_READ_ONLY;
	return abs((int)base - HIVE_CODE(0, 0)) < SZ_4K ? HIVE_FORGED : HIVE_OUTSIDE;
}

struct hive_result hive_access_beyond(struct hive_run *run, u32 index, u64 base, u64 value)
{
	const struct bpf_insn *insn = &run->hive->prog->insnsi[index];
	enum hive_type type = hive_type_of(run, base);
	void *bytes = NULL;

	if (type != HIVE_TYPES)
		return access_object(run, index, type, base, value);
	if (!hive_is_atomic(insn))
		bytes = hive_packet_bytes(run, base + insn->off, BPF_LDST_BYTES(insn),
					  BPF_CLASS(insn->code) != BPF_LDX);
	return bytes ? transfer(insn, bytes, value) :
		       FAULT(judge_miss(run, insn, base), base + insn->off);
}

/* Linux's own atomics try for ever, and other processors could make them. */
static bool try_to_replace(void *place, bool is64, u64 old, u64 new)
{
	u64 failed;

	if (is64)
		asm volatile("ldxr %0, %1; eor %0, %0, %2; cbnz %0, 1f; stlxr %w0, %3, %1; 1:"
			     : "=&r"(failed), "+Q"(*(u64 *)place) : "r"(old), "r"(new) : "memory");
	else
		asm volatile("ldxr %w0, %1; eor %w0, %w0, %w2; cbnz %0, 1f; stlxr %w0, %w3, %1; 1:"
			     : "=&r"(failed), "+Q"(*(u32 *)place) : "r"(old), "r"(new) : "memory");
	/* With the release above, the operation is fully ordered. */
	smp_mb();
	return !failed;
}

static struct hive_result operate(struct hive_run *run, const struct bpf_insn *insn, void *place,
				  u64 operand, u64 expected)
{
	bool is64 = BPF_SIZE(insn->code) == BPF_DW;
	u8 operation = insn->imm == BPF_XCHG || insn->imm == BPF_CMPXCHG ? BPF_MOV :
									   BPF_OP(insn->imm);

	for (u32 attempt = 1; attempt % ATTEMPTS || !hive_is_out_of_time(run); attempt++) {
		u64 old = is64 ? READ_ONCE(*(u64 *)place) : READ_ONCE(*(u32 *)place), new = old;

		if (insn->imm != BPF_CMPXCHG || old == (is64 ? expected : (u32)expected))
			hive_evaluate(&BPF_ALU64_REG(operation, 0, 0), &new, operand);
		if (try_to_replace(place, is64, old, new))
			return SUCCESS(old);
	}
	return FAULT(HIVE_TIMEOUT, 0);
}

struct hive_result hive_access(struct hive_run *run, u32 index, u64 address, u64 value,
			       u64 expected, bool is_probe)
{
	const struct bpf_insn *insn = &run->hive->prog->insnsi[index];
	bool is_load = BPF_CLASS(insn->code) == BPF_LDX;
	u32 size = BPF_LDST_BYTES(insn);
	u64 base = address - insn->off, copy = 0;
	void *bytes;

	if (!hive_is_access(insn))
		return FAULT(HIVE_EXCEPTION, 0);
	if (hive_type_of(run, base) != HIVE_TYPES)
		return hive_access_beyond(run, index, base, value);
	if (is_probe && !hive_is_own_pointer(base))
		return SUCCESS(0);
	if (run->hive->types && hive_is_kernel_address(base)) {
		/* Only the verifier can vouch for a read whose type was not inferred. */
		if (!run->hive->is_verified || !is_load)
			return FAULT(HIVE_UNTYPED, address);
		copy_from_kernel_nofault(&copy, (void *)address, size);
		return transfer(insn, &copy, 0);
	}
	if (hive_is_atomic(insn) && address % size)
		return FAULT(HIVE_MISALIGNED, address);
	bytes = hive_shadow_of(run, HIVE_TAG + (u32)address, size, !is_load);
	if (!bytes)
		return hive_access_beyond(run, index, base, value);
	return hive_is_atomic(insn) ? operate(run, insn, bytes, value, expected) :
				      transfer(insn, bytes, value);
}
