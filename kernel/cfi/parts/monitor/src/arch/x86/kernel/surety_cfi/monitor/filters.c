// SPDX-License-Identifier: GPL-2.0-only
/*
 * Scans the JIT's code. It may use only the forms that the JIT emits, store
 * only to its stack, and branch only to its own instructions or to a function.
 * Its targets come from decoding it, so a constant that looks like a call makes
 * none.
 */

#include <asm/cfi.h>
#include <asm/nospec-branch.h>
#include <asm/text-patching.h>

#include "monitor.h"

#define RSP		4
#define REX_W		8
#define REX_R		4
#define REX_X		2
#define REX_B		1
#define SIB_OF_RSP	0x24
#define ADD		0
#define NEG		3
#define SUB		5
#define DIV		6
#define PUSH		6
#define CMP		7
/* More than any instruction that is read. */
#define MARGIN		16

struct instruction {
	/* It is 0 for one that is refused. */
	unsigned int length;
	/* Of a branch's offset, which comes last. */
	u8 offset_size;
	bool is_call;
};

#define plain(length)	((struct instruction){ (length) })

static unsigned int operand_length(const u8 *modrm)
{
	unsigned int mode = *modrm >> 6, has_sib = mode != 3 && *modrm % 8 == RSP;
	bool has_no_base = !mode && modrm[has_sib] % 8 == 5;

	return 1 + has_sib + (mode == 1 ? 1 : mode == 2 || has_no_base ? 4 : 0);
}

static bool may_write_operand(const u8 *modrm, u8 rex)
{
	bool has_rsp = *modrm % 8 == RSP && !(rex & REX_B);

	return *modrm >> 6 == 3 ? !has_rsp : has_rsp && modrm[1] == SIB_OF_RSP && !(rex & REX_X);
}

/* The length from the ModRM byte on, or 0. Two-byte opcodes are 0x0f__. */
static unsigned int with_modrm(unsigned int opcode, const u8 *modrm, u8 rex)
{
	unsigned int field = *modrm >> 3 & 7, length = operand_length(modrm);
	bool may_write_register = field != RSP || rex & REX_R;
	bool may_write = may_write_operand(modrm, rex);
	bool moves_stack = rex == (0x40 | REX_W) && (*modrm & 0xc7) == (0xc0 | RSP) &&
			   (field == ADD || field == SUB);

	switch (opcode) {
	case 0x81:
		return may_write || field == CMP ? length + 4 : 0;
	case 0x83:
		return may_write || field == CMP || moves_stack ? length + 1 : 0;
	case 0x39: case 0x85:
		return length;
	case 0x01: case 0x09: case 0x21: case 0x29: case 0x31: case 0x89: case 0xd3:
		return may_write ? length : 0;
	case 0xc1:
		return may_write ? length + 1 : 0;
	case 0xf7:
		return may_write && (field == NEG || field == DIV) ? length : 0;
	case 0xff:
		return field == PUSH ? length : 0;
	case 0x2b: case 0x8b: case 0x8d: case 0x0faf: case 0x0fb6: case 0x0fb7:
		return may_write_register ? length : 0;
	case 0x69: case 0x6b:
		return may_write_register ? length + (opcode == 0x69 ? 4 : 1) : 0;
	default:
		return 0;
	}
}

static struct instruction after_opcode(unsigned int before, unsigned int rest)
{
	return plain(rest ? before + rest : 0);
}

static struct instruction decode(const u8 *at)
{
	u32 word = *(const u32 *)at;

	switch (at[0]) {
	case 0x0f:
		if (at[1] >> 4 == 8)
			return (struct instruction){ 6, 4 };
		return at[1] == 0xc8 ? plain(2) : after_opcode(2, with_modrm(0x0f00 | at[1], at + 2, 0));
	case 0x40 ... 0x4f:
		return after_opcode(2, with_modrm(at[1], at + 2, at[0]));
	case 0x50 ... 0x5f:
		return plain(at[0] != (0x58 | RSP));
	/* rol $8, %ax */
	case 0x66:
		return plain(word == 0x08c0c166 ? 4 : 0);
	case 0x70 ... 0x7f: case JMP8_INSN_OPCODE:
		return (struct instruction){ 2, 1 };
	case 0x90: case INT3_INSN_OPCODE:
		return plain(1);
	case 0xa8: case 0xb0: case 0xb2:
		return plain(2);
	case 0x05: case 0x0d: case 0x25: case 0x2d: case 0x35: case 0x3d: case 0xa9: case 0xb8 ... 0xbf:
		return plain(at[0] != (0xb8 | RSP) ? 5 : 0);
	case CALL_INSN_OPCODE: case JMP32_INSN_OPCODE:
		return (struct instruction){ 5, 4, at[0] == CALL_INSN_OPCODE };
	/* The fence against branch history injection */
	case 0xf3:
		return plain(word == 0x1e0f48f3 && at[4] == 0xf8 ? 5 : 0);
	default:
		return after_opcode(1, with_modrm(at[0], at + 1, 0));
	}
}

static const u8 *target_of(const u8 *at, struct instruction instruction)
{
	const u8 *next = at + instruction.length;

	return next + (instruction.offset_size == 1 ? (s8)next[-1] : ((const s32 *)next)[-1]);
}

static bool may_leave_for(const void *target)
{
	return target == surety_checked_return || target == clear_bhb_loop ||
	       (!is_in_modules(target) && is_target(SURETY_CFI_ENTRIES, (unsigned long)target));
}

static bool is_confined(const u8 *entry, const u8 *end)
{
	u64 *starts = surety_monitor.boundaries;
	const u8 *at;

	fill_words(starts, 0, (end - entry) / BITS_PER_LONG + 1);
	for (at = entry; at < end && decode(at).length; at += decode(at).length)
		starts[(at - entry) / BITS_PER_LONG] |= 1UL << (at - entry) % BITS_PER_LONG;
	if (at != end)
		return false;

	for (at = entry; at < end; at += decode(at).length) {
		const u8 *target = decode(at).offset_size ? target_of(at, decode(at)) : entry;
		size_t offset = target - entry;

		if (offset < end - entry ? !(starts[offset / BITS_PER_LONG] >> offset % BITS_PER_LONG & 1) :
					   !may_leave_for(target))
			return false;
	}
	return true;
}

/* Whether some constant would pass kCFI's check as the start of another filter. */
static bool has_forged_label(const u8 *entry, const u8 *end)
{
	for (const u8 *at = entry; at + sizeof(u32) <= end; at++)
		if (*(const u32 *)at == cfi_bpf_hash)
			return true;
	return false;
}

/* The code is somewhere in some staged pages, after its type. Code that fails the scan is no violation. */
struct result monitor_admit_filter(const u8 *pages, size_t size, const u8 *entry, const u8 *end)
{
	hold_code();
	const u8 *at;

	if (surety_monitor.lock_level >= SURETY_NO_NEW_CODE)
		return done(-EPERM);
	if (((unsigned long)pages | size) % PAGE_SIZE || size > SURETY_MAX_FILTER || !is_in_modules(pages) ||
	    entry < pages || entry >= end || end > pages + size - MARGIN)
		return refuse("a filter outside its pages");
	for (at = pages; at < pages + size; at += PAGE_SIZE) {
		if (!monitor_is_open(at) || !monitor_has_settled(monitor_frame_at(at)))
			return refuse("new code");
		if (!monitor_own_targets(at))
			return done(-ENOMEM);
	}
	if (!is_confined(entry, end) || has_forged_label(entry, end))
		return done(-EILSEQ);

	*monitor_writable(end) = INT3_INSN_OPCODE;
	for (at = entry; at < end; at += decode(at).length)
		if (decode(at).is_call && target_of(at, decode(at)) != (void *)surety_checked_return)
			monitor_set_target(SURETY_CFI_RETURN_SITES, at + CALL_INSN_SIZE);
	monitor_set_target(SURETY_CFI_ENTRIES, entry);
	for (at = pages; at < pages + size; at += PAGE_SIZE)
		monitor_make_code(at);
	return done(0);
}
