// SPDX-License-Identifier: GPL-2.0-only
/*
 * Infers constants and the kinds of pointers, to choose the code for each instruction.
 * Paths are joined where they meet, so the work is in proportion to the program's length.
 * A mistake here can give a program a wrong result, but no way out of its window.
 */

#include "infer.h"
#include "map.h"

#define MAX_STATES	32768
#define MAX_FUNCTIONS	4096
/* In instructions, for each of the program's. Joining two states counts as several. */
#define BUDGET		128
#define JOIN_COST	8

static void flow_to(struct inference *c, u32 index, const struct state *state)
{
	struct state *known = c->states[index];
	bool has_changed = !known;

	c->budget -= JOIN_COST;
	if (known) {
		for (int i = 0; i < MAX_BPF_REG; i++)
			has_changed |= join(&known->registers[i], state->registers[i]);
		for (int i = 0; i < SLOTS; i++)
			has_changed |= join(&known->slots[i], state->slots[i]);
	} else if (c->state_count++ < MAX_STATES) {
		c->states[index] = kmemdup(state, sizeof(*state), GFP_KERNEL_ACCOUNT);
	}
	if (!c->states[index])
		c->budget = -1;
	else if (has_changed)
		__set_bit(index, c->changed);
}

static struct value operand_of(const struct inference *c, const struct bpf_insn *insn)
{
	return BPF_SRC(insn->code) == BPF_X ? c->now.registers[insn->src_reg] :
					      described(NUMBER, 0, insn->imm);
}

static struct value add(struct value left, struct value right, bool subtracts)
{
	if (left.kinds == NUMBER && !subtracts)
		swap(left, right);
	if (left.kinds == NUMBER || (subtracts && !(right.kinds & NUMBER)))
		return any(NUMBER);
	if (is_surely(right, NUMBER)) {
		left.number += subtracts ? -(u64)right.number : right.number;
		return left;
	}
	/* Of two that may be pointers, one is an index. */
	if (right.kinds != NUMBER)
		left.kinds |= right.kinds;
	if (right.kinds != NUMBER && left.kinds & (STACK | MEMORY | PACKET))
		left.kinds &= ~KERNEL;
	return any(left.kinds);
}

static struct value compute(const struct inference *c, const struct bpf_insn *insn)
{
	struct value left = c->now.registers[insn->dst_reg], right = operand_of(c, insn);
	bool is64 = BPF_CLASS(insn->code) == BPF_ALU64;
	u8 operation = BPF_OP(insn->code);
	u64 result = left.number;

	if (operation == BPF_MOV && is64 && !insn->off)
		return right;
	if ((operation == BPF_MOV || is_surely(left, NUMBER)) &&
	    (operation == BPF_END || is_surely(right, NUMBER)) &&
	    hive_evaluate(insn, &result, right.number))
		return described(NUMBER, 0, result);
	if (is64 && (operation == BPF_ADD || operation == BPF_SUB))
		return add(left, right, operation == BPF_SUB);
	return any(NUMBER);
}

/* Its registers are in c->callee. */
static void enter_function(struct inference *c, u32 index)
{
	struct frame *frame = &c->frames[c->function];
	bool shares_stack = false;

	for (int i = 0; i < BPF_REG_FP; i++) {
		if (!(c->callee.registers[i].kinds & STACK))
			continue;
		/* In a recursive call, it points into another frame of the same function. */
		c->callee.registers[i] = doubted(c->callee.registers[i]);
		shares_stack |= i >= BPF_REG_1 && i <= BPF_REG_5;
	}
	c->callee.registers[BPF_REG_FP] = described(STACK, c->hive->facts[index].function, 0);
	flow_to(c, index, &c->callee);
	for (int i = 0; shares_stack && i < SLOTS; i++) {
		if (c->now.slots[i].kinds != NUMBER)
			c->have_frames_changed |= join(&frame->given[i], c->now.slots[i]);
		join(&c->now.slots[i], frame->stored[i]);
	}
}

static void enter_callback(struct inference *c, u32 index, const struct value *arguments, int count)
{
	for (int i = 0; i < BPF_REG_FP; i++)
		c->callee.registers[i] = i && i <= count ? arguments[i - 1] : any(NUMBER);
	enter_function(c, index);
}

static void return_value(struct inference *c, struct value value)
{
	if (value.kinds != NUMBER)
		c->have_frames_changed |= join(&c->frames[c->function].result, value);
}

static void finish_call(struct inference *c, struct value result)
{
	c->now.registers[BPF_REG_0] = result;
	for (int i = BPF_REG_1; i <= BPF_REG_5; i++)
		c->now.registers[i] = described(NUMBER, 0, 0);
}

static void call_function(struct inference *c, u32 index)
{
	memcpy(c->callee.registers, c->now.registers, sizeof(c->now.registers));
	enter_function(c, index);
	finish_call(c, doubted(c->frames[c->hive->facts[index].function].result));
}

static void call_back(struct inference *c, u32 helper)
{
	const struct value *r = c->now.registers;
	const struct value of_loop[] = { any(NUMBER), r[3] };
	const struct value of_map[] = { r[1], any(MEMORY), any(MEMORY), r[3] };

	if (is_probably(r[2], FUNCTION) && helper == BPF_FUNC_loop)
		enter_callback(c, r[2].id, of_loop, ARRAY_SIZE(of_loop));
	else if (is_probably(r[2], FUNCTION))
		enter_callback(c, r[2].id, of_map, ARRAY_SIZE(of_map));
}

static struct value look_up(struct inference *c)
{
	struct value handle = c->now.registers[BPF_REG_1], key = c->now.registers[BPF_REG_2];
	const struct bpf_map *map;

	if (!is_surely(handle, OBJECT) || handle.number)
		return any(MEMORY | NUMBER);
	map = c->hive->prog->aux->used_maps[handle.id];
	if (c->fact && hive_owns_map(map) && hive_map_is_array(to_hive_map(map)) &&
	    !c->hive->locks && is_surely(key, STACK) && key.number >= -HIVE_FRAME_SIZE &&
	    key.number <= -(s64)sizeof(u32)) {
		c->fact->way = HIVE_IN_ARRAY;
		c->fact->map = handle.id;
		c->fact->number = key.number;
	}
	return any(map->map_type == BPF_MAP_TYPE_XSKMAP ? OBJECT : MEMORY);
}

static struct value call_helper(struct inference *c, u32 id)
{
	const struct bpf_func_proto *helper = hive_find_helper(c->hive, id);

	if (id == BPF_FUNC_map_lookup_elem)
		return look_up(c);
	if (hive_calls_back(id))
		call_back(c, id);
	switch (helper ? base_type(helper->ret_type) : RET_INTEGER) {
	case RET_PTR_TO_MAP_VALUE:
	case RET_PTR_TO_MEM:
		return any(MEMORY);
	case RET_PTR_TO_SOCKET:
	case RET_PTR_TO_TCP_SOCK:
	case RET_PTR_TO_SOCK_COMMON:
		return any(OBJECT);
	case RET_PTR_TO_BTF_ID:
		return described(KERNEL, *helper->ret_btf_id, 0);
	default:
		return any(NUMBER);
	}
}

static struct value load_wide(struct inference *c, const struct bpf_insn *insn)
{
	u32 low = insn[0].imm, high = insn[1].imm;

	switch (insn->src_reg) {
	case BPF_PSEUDO_MAP_FD:
		return described(OBJECT, low, 0);
	case BPF_PSEUDO_MAP_VALUE:
		return described(MEMORY, low, high);
	case BPF_PSEUDO_FUNC:
		/* It may be called from where nothing is known of the pointer. */
		enter_callback(c, hive_target_of(insn, c->index), NULL, 0);
		return described(FUNCTION, hive_target_of(insn, c->index), 0);
	default:
		return described(NUMBER, 0, (u64)high << 32 | low);
	}
}

/* These two return whether the next instruction can follow. */

static bool jump(struct inference *c, const struct bpf_insn *insn)
{
	struct value left = c->now.registers[insn->dst_reg], right = operand_of(c, insn);
	u8 operation = BPF_OP(insn->code);
	/* may_goto is there to show the verifier that a loop ends. */
	bool is_known = operation == BPF_JA || operation == BPF_JCOND;
	bool is_taken = operation == BPF_JA;

	if (!is_known && is_surely(left, NUMBER) && is_surely(right, NUMBER))
		is_known = hive_decide(insn, left.number, right.number, &is_taken);
	if (c->fact && is_known)
		c->fact->way = is_taken ? HIVE_TAKEN : HIVE_NOT_TAKEN;
	if (is_taken || !is_known)
		flow_to(c, hive_target_of(insn, c->index), &c->now);
	return !is_taken;
}

static bool step(struct inference *c, const struct bpf_insn *insn)
{
	struct value *registers = c->now.registers;

	if (hive_is_arithmetic(insn))
		registers[insn->dst_reg] = compute(c, insn);
	else if (hive_is_access(insn))
		hive_infer_access(c, insn);
	else if (hive_is_wide(insn))
		registers[insn->dst_reg] = load_wide(c, insn);
	else if (hive_is_packet_load(insn))
		finish_call(c, any(NUMBER));
	else if (hive_is_call(insn, BPF_PSEUDO_CALL))
		call_function(c, hive_target_of(insn, c->index));
	else if (hive_is_call(insn, 0))
		finish_call(c, call_helper(c, insn->imm));
	else if (insn->code == (BPF_JMP | BPF_EXIT))
		return_value(c, registers[BPF_REG_0]);
	else if (insn->code)
		return jump(c, insn);
	return insn->code != (BPF_JMP | BPF_EXIT);
}

/* Follows the instructions from one target to the next. */
static void follow(struct inference *c, u32 start)
{
	struct hive *hive = c->hive;

	c->now = *c->states[start];
	c->function = hive->facts[start].function;
	c->budget -= JOIN_COST;
	for (c->index = start; !c->error; c->index++, c->budget--) {
		if (c->index != start && test_bit(c->index, hive->jump_targets)) {
			flow_to(c, c->index, &c->now);
			break;
		}
		c->fact = c->log ? &hive->facts[c->index] : NULL;
		if (c->fact)
			c->fact->way = HIVE_AS_WRITTEN;
		if (!step(c, &hive->prog->insnsi[c->index]))
			break;
		cond_resched();
	}
}

/* Returns false if the states have not settled within the budget. */
static bool settle(struct inference *c)
{
	u32 length = c->hive->prog->len;
	unsigned long start;

	while (c->budget >= 0 && !bitmap_empty(c->changed, length)) {
		c->budget -= BITS_TO_LONGS(length);
		for_each_set_bit(start, c->changed, length) {
			__clear_bit(start, c->changed);
			if (c->budget >= 0)
				follow(c, start);
		}
		if (!c->have_frames_changed || !bitmap_empty(c->changed, length))
			continue;
		c->have_frames_changed = false;
		for (start = 0; start < length; start++)
			__assign_bit(start, c->changed, c->states[start]);
	}
	return c->budget >= 0;
}

static bool find_states(struct inference *c)
{
	struct hive *hive = c->hive;

	c->states = hive_alloc(hive->prog->len, sizeof(*c->states));
	c->changed = hive_alloc(BITS_TO_LONGS(hive->prog->len), sizeof(long));
	if (hive->function_count <= MAX_FUNCTIONS)
		c->frames = hive_alloc(hive->function_count, sizeof(*c->frames));
	if (!c->states || !c->changed || !c->frames)
		return false;
	c->budget = BUDGET * (hive->prog->len + 64L);
	for (int i = 0; i < SLOTS; i++)
		c->callee.slots[i] = any(NUMBER);
	for (int i = 0; i < BPF_REG_FP; i++)
		c->callee.registers[i] = described(i == BPF_REG_1 ? CONTEXT : NUMBER, 0, 0);
	enter_function(c, 0);
	return settle(c);
}

/* With nothing known, each access tries the window, and is made in C if it misses. */
static int do_without(struct hive *hive, struct bpf_verifier_log *log)
{
	if (hive->types)
		return hive_refuse(log, -E2BIG, "it is too intricate to follow its kernel pointers");
	for (u32 index = 0; index < hive->prog->len; index++) {
		const struct bpf_insn *insn = &hive->prog->insnsi[index];
		u8 class = BPF_CLASS(insn->code), operation = BPF_OP(insn->code);
		bool is_jump = class == BPF_JMP || class == BPF_JMP32;

		hive->facts[index].way = is_jump && operation == BPF_JA ? HIVE_TAKEN :
					 is_jump && operation == BPF_JCOND ? HIVE_NOT_TAKEN :
									     HIVE_AS_WRITTEN;
		hive->facts[index].may_be_object = hive_is_access(insn) &&
						   hive_base_of(insn) != BPF_REG_FP;
	}
	hive->writes_packet = true;
	return 0;
}

int hive_infer(struct hive *hive, struct bpf_verifier_log *log)
{
	struct inference *c __free(kfree) = kzalloc(sizeof(*c), GFP_KERNEL_ACCOUNT);
	u32 length = hive->prog->len;

	if (!c)
		return -ENOMEM;
	c->hive = hive;
	if (find_states(c)) {
		c->log = log;
		for (u32 start = 0; start < length; start++)
			if (c->states[start])
				follow(c, start);
	} else {
		c->error = do_without(hive, log);
	}
	for (u32 index = 0; c->states && index < length; index++)
		kfree(c->states[index]);
	kvfree(c->frames);
	kvfree(c->changed);
	kvfree(c->states);
	return c->error;
}
