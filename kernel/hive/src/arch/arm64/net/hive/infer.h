/* SPDX-License-Identifier: GPL-2.0-only */
/* What a register or a slot of the stack may hold, over all the paths that lead to an instruction. */
#ifndef _HIVE_INFER_H
#define _HIVE_INFER_H

#include "internal.h"

#define SLOTS (HIVE_FRAME_SIZE / sizeof(u64))

/* With what describes each. */
enum {
	NUMBER = BIT(0),	/* its value */
	STACK = BIT(1),		/* a function, and an offset from its r10 */
	MEMORY = BIT(2),	/* a map, and an offset into its first value */
	PACKET = BIT(3),
	CONTEXT = BIT(4),	/* an offset */
	OBJECT = BIT(5),	/* a map, and an offset */
	KERNEL = BIT(6),	/* a type, and an offset */
	FUNCTION = BIT(7),	/* which one */
};

/*
 * A description is certain only for a value of one kind. Whatever may have been
 * overwritten unseen, such as all that lies on the stack, may also be a NUMBER.
 */
struct value {
	u8 kinds;
	bool is_described;
	u32 id;
	s64 number;
};

struct state {
	struct value registers[MAX_BPF_REG], slots[SLOTS];
};

/* How other functions see one. */
struct frame {
	/* Its slots when it makes a call, and what they store there. */
	struct value given[SLOTS], stored[SLOTS];
	struct value result;
};

struct inference {
	struct hive *hive;
	/* At each target of a jump or a call that is reached. */
	struct state **states;
	unsigned long *changed;
	struct frame *frames;
	u32 state_count;
	long budget;
	bool have_frames_changed;

	/* The instruction, and the state before it. */
	u32 index, function;
	struct state now, callee;
	/* Only the last pass, over the final states, has these. */
	struct hive_fact *fact;
	struct bpf_verifier_log *log;
	int error;
};

static inline struct value any(u8 kinds)
{
	return (struct value){ kinds };
}

static inline struct value described(u8 kind, u32 id, s64 number)
{
	return (struct value){ kind, true, id, number };
}

static inline bool is_surely(struct value value, u8 kind)
{
	return value.kinds == kind && value.is_described;
}

static inline bool is_probably(struct value value, u8 kind)
{
	return (value.kinds & ~NUMBER) == kind && value.is_described;
}

static inline struct value doubted(struct value value)
{
	if (!(value.kinds & ~NUMBER))
		return any(NUMBER);
	value.kinds |= NUMBER;
	return value;
}

/* Returns whether @old has changed, which it can only a few times. */
static inline bool join(struct value *old, struct value new)
{
	struct value was = *old;

	if (!new.kinds)
		return false;
	if (!was.kinds || (was.kinds == NUMBER && new.kinds != NUMBER))
		*old = new;
	else if (new.kinds != NUMBER || was.kinds == NUMBER)
		old->is_described &= new.is_described && (was.kinds | NUMBER) == (new.kinds | NUMBER) &&
				     was.id == new.id && was.number == new.number;
	old->kinds = was.kinds | new.kinds;
	return old->kinds != was.kinds || old->is_described != was.is_described;
}

/* infer_access.c */
void hive_infer_access(struct inference *c, const struct bpf_insn *insn);

#endif
