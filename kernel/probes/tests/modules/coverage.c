// SPDX-License-Identifier: GPL-2.0-only
/*
 * Counts how a probe on each instruction of the running kernel would work.
 *
 * Registering one takes time in proportion to its function's size, which is
 * too slow for millions. So one pass applies Linux's rule to all, and a random
 * sample is then really armed, and must get what the pass said.
 */

#include "probing.h"

#include <linux/extable.h>
#include <linux/static_call.h>

#include <asm/ibt.h>

MODULE_DESCRIPTION("Counts the instructions that get a trapless probe");

#define SAMPLES 2000
#define JUMP_SIZE 5

/* It is private to arch/x86/kernel/kprobes. */
bool can_boost(struct insn *insn, void *addr);

/* What is known of a byte of text. */
enum { STARTS = 1, PROBEABLE = 2, MOVABLE = 4, TARGET = 8, RESERVED = 16, PADDING = 32 };

/* The first two are mechanisms, and the rest are reasons to trap. */
enum outcome { FIXUPS = NOP + 1, UNMOVABLE, BLOCKED, NEAR_TARGET, NEAR_END, OUTCOMES };

static const char *const names[OUTCOMES] = {
	[JUMP] = "jump",
	[NOP] = "nop",
	[FIXUPS] = "trap: its function has exception fixups",
	[UNMOVABLE] = "trap: it depends on its address",
	[BLOCKED] = "trap: too short, before one that does",
	[NEAR_TARGET] = "trap: too near a branch target",
	[NEAR_END] = "trap: too near its function's end",
};

static u8 *text, *marks;
static size_t text_size;
static unsigned long counts[OUTCOMES], total, nops;

static struct sample {
	struct kprobe probe;
	enum mechanism expected;
} samples[SAMPLES];
static struct rnd_state random;

/* How far past a probe a branch target rules out a jump. */
static int target_reach;

static void mark(const void *code, u8 flag)
{
	size_t offset = (const u8 *)code - text;

	if (offset < text_size)
		marks[offset] |= flag;
}

#define marked(code, flag) (marks[(code) - text] & (flag))

#define for_each_entry(type, entry, table)					\
	for (type *entry = (type *)address_of("__start_" table),		\
		  *stop = (type *)address_of("__stop_" table); entry < stop; entry++)

static void mark_tables(void)
{
	u8 *record = address_of("__start___kprobe_nops");
	u8 *last_record = address_of("__stop___kprobe_nops");

	for_each_entry(struct jump_entry, entry, "__jump_table")
		mark((void *)jump_entry_code(entry), RESERVED);
	for_each_entry(struct static_call_site, site, "static_call_sites")
		mark((u8 *)&site->addr + site->addr, RESERVED);
	while (record < last_record) {
		u16 count = *(u16 *)(record + 4), *offsets = (u16 *)(record + 6);

		for (int i = 0; i < count; i++)
			mark(record + *(s32 *)record + offsets[i], PADDING);
		record = (u8 *)&offsets[count];
	}
}

static bool is_jump(const struct insn *insn)
{
	const u8 *opcode = insn->opcode.bytes;

	return opcode[0] == 0xe9 || opcode[0] == 0xeb || (opcode[0] & 0xfc) == 0xe0 ||
	       (opcode[0] & 0xf0) == 0x70 || (opcode[0] == 0x0f && (opcode[1] & 0xf0) == 0x80);
}

/* What register_kprobe() refuses by its bytes alone. */
static bool is_refused(const struct insn *insn, const u8 *at)
{
	const u8 *opcode = insn->opcode.bytes;
	u8 variant = X86_MODRM_REG(insn->modrm.value);
	bool in_register = X86_MODRM_MOD(insn->modrm.value) == 3;

	/* Its copy would leave no room for the trap that ends a step. */
	if (insn->length == MAX_INSN_SIZE)
		return true;
	switch (opcode[0]) {
	case 0x9a: case 0xcc ... 0xcf: case 0xea: case 0xf1:
		return true;
	case 0x0f:
		return opcode[1] == 0x0b || opcode[1] == 0xb9 || opcode[1] == 0xff ||
		       (opcode[1] == 0x01 && variant == 0 && in_register);
	case 0xff:
		return variant == 3 || variant == 5 || ((variant == 2 || variant == 4) && !in_register);
	case 0x8e:
		return variant == 2;
	case 0x03: case 0xba:
		/* The two instructions of a kCFI check, before its je and ud2. */
		at += opcode[0] == 0x03 ? 6 : 12;
		return IS_ENABLED(CONFIG_CFI_CLANG) && at[-2] == 0x74 && at[0] == 0x0f && at[1] == 0x0b;
	}
	return false;
}

static bool is_filler(const struct insn *insn)
{
	const u8 *opcode = insn->opcode.bytes;

	return opcode[0] == 0x90 || opcode[0] == 0xcc || (opcode[0] == 0x0f && opcode[1] == 0x1f);
}

/* Returns where its code ends and the alignment begins. */
static u8 *mark_function(u8 *function, bool *has_fixups)
{
	u8 *code_end = function;
	struct insn insn;

	for_each_instruction(at, &insn, function) {
		u8 *next = at + insn.length, *target = next + insn.immediate.value;

		mark(at, STARTS);
		*has_fixups |= !!unexported(search_exception_tables)((unsigned long)at);
		if (is_jump(&insn) && target >= function && target <= end)
			mark(target, TARGET);
		if (!is_filler(&insn))
			code_end = next;
		if (marked(at, RESERVED))
			continue;
		if (unexported(can_boost)(&insn, at))
			mark(at, MOVABLE);
		/* A probe on either of these is one on the next instruction. */
		if (!marked(at, PADDING) && !(at == function && is_endbr(*(u32 *)at)) &&
		    !is_refused(&insn, at))
			mark(at, PROBEABLE);
	}
	return code_end;
}

static noinline u8 *five_bytes_before_a_target(void)
{
	u8 *place;

	asm volatile("1: movl $1, %%ecx; 2: decl %%ecx; jnz 2b; leaq 1b(%%rip), %0"
		     : "=r" (place) : : "ecx", "cc");
	return place;
}

/* Only later releases of 6.12 allow a target just past the jump, so this asks. */
static int find_target_reach(void)
{
	struct kprobe probe = { .addr = five_bytes_before_a_target() };
	int error = register_kprobe(&probe);

	if (error)
		return error;
	target_reach = mechanism_of(&probe) == JUMP ? JUMP_SIZE - 1 : JUMP_SIZE;
	unregister_all(&probe, 1, sizeof(probe));
	return 0;
}

static int outcome_without_nop(u8 *at, u8 *end, bool has_fixups)
{
	if (has_fixups)
		return FIXUPS;
	if (!marked(at, MOVABLE))
		return UNMOVABLE;
	if (end - at < JUMP_SIZE)
		return NEAR_END;
	for (u8 *next = at + 1; next < at + JUMP_SIZE; next++)
		if (marked(next, STARTS) && !marked(next, MOVABLE))
			return BLOCKED;
	for (u8 *next = at + 1; next <= at + target_reach; next++)
		if (marked(next, TARGET))
			return NEAR_TARGET;
	return JUMP;
}

static void count_function(u8 *function)
{
	char name[KSYM_SYMBOL_LEN];
	bool has_fixups = false;
	u8 *code_end, *end = end_of(function);

	sprint_symbol_no_offset(name, (unsigned long)function);
	if (strstarts(name, "__pfx_") || strstarts(name, "__cfi_") ||
	    unexported(within_kprobe_blacklist)((unsigned long)function))
		return;
	code_end = mark_function(function, &has_fixups);
	for (u8 *at = function; at < code_end; at++) {
		int outcome;
		u32 slot;

		nops += !!marked(at, PADDING);
		if (!marked(at, PROBEABLE))
			continue;
		outcome = outcome_without_nop(at, end, has_fixups);
		if (outcome != JUMP && at - function >= JUMP_SIZE && marked(at - JUMP_SIZE, PADDING))
			outcome = NOP;
		counts[outcome]++;
		/* Reservoir sampling. */
		slot = total < SAMPLES ? total : prandom_u32_state(&random) % (total + 1);
		total++;
		if (slot < SAMPLES) {
			samples[slot].probe.addr = at;
			samples[slot].expected = min_t(int, outcome, TRAP);
		}
	}
}

/* Probes this near each other would take each other's room. */
static bool is_crowded(const struct sample *sample)
{
	for (const struct sample *other = samples; other < samples + SAMPLES; other++)
		if (other != sample && abs(other->probe.addr - sample->probe.addr) < 32)
			return true;
	return false;
}

static void check_sample(void)
{
	int armed = 0, wrong = 0;
	static struct sample apart[SAMPLES];

	for (struct sample *sample = samples; sample < samples + SAMPLES; sample++) {
		if (is_crowded(sample))
			continue;
		apart[armed] = *sample;
		if (register_kprobe(&apart[armed].probe) == 0) {
			armed++;
		} else {
			pr_info("# refused: %pS\n", sample->probe.addr);
			wrong++;
		}
	}
	for (struct sample *sample = apart; sample < apart + armed; sample++) {
		enum mechanism found = mechanism_of(&sample->probe);

		if (found != sample->expected) {
			pr_info("# %pS: %d, not %d\n", sample->probe.addr, found, sample->expected);
			wrong++;
		}
	}
	unregister_all(&apart[0].probe, armed, sizeof(*apart));
	report(!wrong && armed > SAMPLES / 2, "%d armed probes get the mechanism counted", armed);
}

static void print_share(const char *name, unsigned long count)
{
	unsigned long share = count * 10000 / total;

	pr_info("# %8lu %3lu.%02lu%% %s\n", count, share / 100, share % 100, name);
}

static int __init coverage_init(void)
{
	int error = find_target_reach();

	if (error)
		return error;
	text = address_of("_stext");
	text_size = address_of("_etext") - text;
	marks = vzalloc(text_size + PAGE_SIZE);
	if (!marks)
		return -ENOMEM;
	prandom_seed_state(&random, 1);
	mark_tables();
	for_each_function(function)
		count_function(function);
	vfree(marks);

	print_share("instructions can be probed", total);
	for (int outcome = 0; outcome < OUTCOMES; outcome++)
		print_share(names[outcome], counts[outcome]);
	print_share("trapless", counts[JUMP] + counts[NOP]);
	print_share("nops were added", nops);
	check_sample();
	if (IS_ENABLED(CONFIG_SURETY_PROBES))
		report((counts[JUMP] + counts[NOP]) * 100 >= total * 97, "97%% are trapless");
	pr_info("1..%d\n", cases);
	return 0;
}
module_init(coverage_init);
