// SPDX-License-Identifier: GPL-2.0-only
/*
 * The edges that code has besides its branches: from a trap to its fixup, and
 * those that a patch may write. They are fixed before the code is admitted.
 */

#include <linux/hash.h>

#include <asm/nospec-branch.h>
#include <asm/text-patching.h>
#include <asm/trapnr.h>

#include "monitor.h"

#define EDGE_COUNT	(1 << SURETY_EDGE_BITS)
#define MAX_PROBES	256

/* As little-endian numbers. The last is a static call to a function that returns 0. */
#define NOP2		0x9066
#define NOP5		0x0000441f0f
#define ZERO_RAX	0xc0312e2e2e
#define TWO_BYTE_OPCODE	0x0f

extern const char __static_call_return[];

static struct surety_edge *slot(unsigned long from, unsigned int probe)
{
	u32 hash = (u32)from * GOLDEN_RATIO_32 >> (32 - SURETY_EDGE_BITS);

	return surety_monitor.edges + (hash + probe) % EDGE_COUNT;
}

static const struct surety_edge *find(unsigned long from, bool is_fixup)
{
	for (unsigned int probe = 0; probe < MAX_PROBES; probe++) {
		const struct surety_edge *edge = slot(from, probe);
		u8 kind = smp_load_acquire(&edge->kind);

		if (kind == SURETY_EDGE_UNUSED)
			break;
		if (kind != SURETY_EDGE_REMOVED && (unsigned long)edge->from == from &&
		    (kind == SURETY_EDGE_FIXUP) == is_fixup)
			return edge;
	}
	return NULL;
}

struct result monitor_add_edge(const void *from, const void *to, unsigned long kind,
			       unsigned long length)
{
	hold_code();
	if (kind < SURETY_EDGE_FIXUP || kind > SURETY_EDGE_TAIL_CALL || length > sizeof(u64) - 1 ||
	    !monitor_is_open(from) || !monitor_is_open(from + length - !!length))
		return refuse("a new edge in old code");

	for (unsigned int probe = 0; probe < MAX_PROBES; probe++) {
		struct surety_edge *edge = slot((unsigned long)from, probe);

		if (edge->kind <= SURETY_EDGE_REMOVED) {
			edge->from = (long)from;
			edge->to = (long)to;
			edge->length = length;
			smp_store_release(&edge->kind, kind);
			monitor_frame_at(from)->entries = 1;
			return done(0);
		}
	}
	return done(-ENOSPC);
}

void monitor_remove_edges(const void *start, size_t size)
{
	struct surety_edge *edges = surety_monitor.edges;

	for (struct surety_edge *edge = edges; edge < edges + EDGE_COUNT; edge++)
		if (edge->kind && (size_t)((void *)(long)edge->from - start) < size)
			WRITE_ONCE(edge->kind, SURETY_EDGE_REMOVED);
}

static bool may_branch(const struct surety_edge *edge, unsigned long target)
{
	if (edge->to && target == (unsigned long)edge->to)
		return true;
	if (edge->kind == SURETY_EDGE_JUMP)
		return false;
	return is_target(SURETY_CFI_ENTRIES, target) ||
	       (edge->kind == SURETY_EDGE_TAIL_CALL &&
		(target == (unsigned long)surety_checked_return ||
		 target == (unsigned long)__static_call_return));
}

static bool is_conditional(const struct surety_edge *edge)
{
	return edge->length == JMP32_INSN_SIZE + 1;
}

static bool may_fall_through(const struct surety_edge *edge)
{
	return edge->kind != SURETY_EDGE_TAIL_CALL || is_conditional(edge);
}

bool monitor_may_resume(unsigned long vector, unsigned long from, unsigned long to)
{
	const struct surety_edge *edge;

	/* While an instruction is being patched, Linux traps it and does what it would. */
	if (vector == X86_TRAP_BP) {
		edge = find(from - INT3_INSN_SIZE, false);
		return edge && (may_branch(edge, to) ||
				(may_fall_through(edge) && to == (unsigned long)edge->from + edge->length));
	}
	if (vector == X86_TRAP_UD && surety_cfi_only_logs)
		return to == from + LEN_UD2;
	edge = find(from, true);
	return edge && vector < NUM_EXCEPTION_VECTORS && to == (unsigned long)edge->to;
}

static bool may_write(const struct surety_edge *edge, u64 instruction)
{
	unsigned long next = (unsigned long)edge->from + edge->length;
	bool is_call = edge->kind == SURETY_EDGE_CALL;
	unsigned long target = next + (s32)(instruction >> 8);
	u8 opcode = instruction;

	if (edge->length == JMP8_INSN_SIZE)
		return instruction == NOP2 ||
		       (opcode == JMP8_INSN_OPCODE && may_branch(edge, next + (s8)(instruction >> 8)));
	/* The condition stays. */
	if (is_conditional(edge))
		return opcode == TWO_BYTE_OPCODE && (u8)(instruction >> 8) == ((u8 *)(long)edge->from)[1] &&
		       may_branch(edge, next + (s32)(instruction >> 16));
	if (instruction == NOP5 || (is_call && instruction == ZERO_RAX))
		return may_fall_through(edge);
	/* A return is a call to its check. */
	is_call |= target == (unsigned long)surety_checked_return;
	return opcode == (is_call ? CALL_INSN_OPCODE : JMP32_INSN_OPCODE) && may_branch(edge, target);
}

/* Whatever the order of the steps, the site holds a trap or a whole instruction that was vetted. */
struct result monitor_patch(const u8 *site, u64 instruction, unsigned long step)
{
	hold_code();
	const struct surety_edge *edge = find((unsigned long)site, false);

	if (surety_monitor.lock_level >= SURETY_NO_PATCHES)
		return refuse("a patch, since code is locked");
	if (!edge || !may_write(edge, instruction))
		return refuse("a patch that the code does not provide for");
	if (step == SURETY_PATCH_TRAP) {
		WRITE_ONCE(*monitor_writable(site), INT3_INSN_OPCODE);
		return done(0);
	}
	if (*site != INT3_INSN_OPCODE)
		return refuse("a patch of code that may be running");
	for (unsigned int i = 1; i < edge->length; i++)
		WRITE_ONCE(*monitor_writable(site + i), instruction >> 8 * i);
	if (step == SURETY_PATCH_HEAD)
		WRITE_ONCE(*monitor_writable(site), instruction);
	return done(0);
}
