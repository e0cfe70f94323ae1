// SPDX-License-Identifier: GPL-2.0-only
/* Checks the form of a program: each instruction by itself, in two passes. */

#include <linux/file.h>

#include "internal.h"
#include "map.h"

struct checker {
	struct hive *hive;
	struct bpf_prog *prog;
	struct bpf_verifier_log *log;
	bpfptr_t fd_array;
	/* The instruction, and the bounds of its function. */
	u32 at, start, end;
};

#define refuse(checker, ...) hive_refuse_at((checker)->log, (checker)->at, __VA_ARGS__)

/* The second half of a wide instruction has no opcode. */
static bool is_instruction(struct checker *c, s64 index, u32 start, u32 end)
{
	return index >= start && index < end && c->prog->insnsi[index].code;
}

static int find_functions(struct checker *c)
{
	struct hive *hive = c->hive;

	for (c->at = 0; c->at < c->prog->len; c->at++) {
		const struct bpf_insn *insn = &c->prog->insnsi[c->at];
		s64 target = hive_target_of(insn, c->at);

		if (!hive_is_call(insn, BPF_PSEUDO_CALL) && !bpf_pseudo_func(insn))
			continue;
		if (!is_instruction(c, target, 1, c->prog->len))
			return refuse(c, "it calls no function");
		__set_bit(target, hive->function_starts);
		hive->can_run_long = true;
	}
	hive->function_count = 1;
	for (u32 index = 0; index < c->prog->len; index++) {
		hive->function_count += test_bit(index, hive->function_starts);
		hive->facts[index].function = hive->function_count - 1;
	}
	return 0;
}

static bool is_known_arithmetic(const struct bpf_insn *insn)
{
	bool is64 = BPF_CLASS(insn->code) == BPF_ALU64, has_source = BPF_SRC(insn->code) == BPF_X;

	if (BPF_OP(insn->code) == BPF_END)
		return !insn->src_reg && !insn->off &&
		       (insn->imm == 16 || insn->imm == 32 || insn->imm == 64);
	if (has_source ? insn->imm : insn->src_reg)
		return false;
	switch (BPF_OP(insn->code)) {
	case BPF_MOV:
		return !insn->off ||
		       (has_source && (insn->off == 8 || insn->off == 16 || (is64 && insn->off == 32)));
	case BPF_DIV:
	case BPF_MOD:
		return insn->off == 0 || insn->off == 1;
	default:
		return !insn->off;
	}
}

static bool is_known_atomic(s32 operation)
{
	switch (operation & ~BPF_FETCH) {
	case BPF_ADD:
	case BPF_AND:
	case BPF_OR:
	case BPF_XOR:
		return true;
	default:
		return operation == BPF_XCHG || operation == BPF_CMPXCHG;
	}
}

static bool is_known(const struct bpf_insn *insn)
{
	if (!bpf_opcode_in_insntable(insn->code) || insn->dst_reg > BPF_REG_FP ||
	    insn->src_reg > BPF_REG_FP)
		return false;
	switch (BPF_CLASS(insn->code)) {
	case BPF_ALU:
	case BPF_ALU64:
		return is_known_arithmetic(insn);
	case BPF_STX:
		return BPF_MODE(insn->code) == BPF_ATOMIC ? is_known_atomic(insn->imm) : !insn->imm;
	case BPF_LDX:
		return !insn->imm;
	case BPF_ST:
		return !insn->src_reg;
	case BPF_LD:
		return !insn->off;
	default:
		return true;
	}
}

static bool writes_frame_pointer(const struct bpf_insn *insn)
{
	switch (BPF_CLASS(insn->code)) {
	case BPF_ALU:
	case BPF_ALU64:
	case BPF_LD:
	case BPF_LDX:
		return insn->dst_reg == BPF_REG_FP;
	case BPF_STX:
		return insn->imm & BPF_FETCH && insn->imm != BPF_CMPXCHG && insn->src_reg == BPF_REG_FP;
	default:
		return false;
	}
}

static int check_map(struct checker *c, const struct bpf_map *map)
{
	if (hive_owns_map(map) || hive_map_is_opaque(map->map_type))
		return 0;
	return refuse(c, "the map \"%s\" was made without BPF_F_ISOLATED, or cannot be isolated",
		      map->name);
}

/* Returns the index among the program's of the map that @insn names. */
static int use_map(struct checker *c, const struct bpf_insn *insn)
{
	struct bpf_prog_aux *aux = c->prog->aux;
	struct bpf_map *map;
	int fd = insn->imm;

	/* The verifier has left the index. */
	if (c->hive->is_verified)
		return check_map(c, aux->used_maps[insn->imm]) ?: insn->imm;
	if (insn->src_reg >= BPF_PSEUDO_MAP_IDX &&
	    copy_from_bpfptr_offset(&fd, c->fd_array, insn->imm * sizeof(fd), sizeof(fd)))
		return -EFAULT;

	CLASS(fd, file)(fd);
	map = __bpf_map_get(file);
	if (IS_ERR(map))
		return refuse(c, "%d is no map's descriptor", fd);
	for (int i = 0; i < aux->used_map_cnt; i++)
		if (aux->used_maps[i] == map)
			return i;
	if (check_map(c, map))
		return -EINVAL;
	if (aux->used_map_cnt == MAX_USED_MAPS)
		return refuse(c, "a program can use %d maps", MAX_USED_MAPS);
	bpf_map_inc(map);
	aux->used_maps[aux->used_map_cnt] = map;
	return aux->used_map_cnt++;
}

/* Leaves a map's index in place of its descriptor. */
static int check_wide(struct checker *c, struct bpf_insn *insn)
{
	bool is_value = insn->src_reg == BPF_PSEUDO_MAP_VALUE ||
			insn->src_reg == BPF_PSEUDO_MAP_IDX_VALUE;
	const struct bpf_map *map;
	int index;

	if (c->at + 1 == c->end || insn[1].code || insn[1].dst_reg || insn[1].src_reg || insn[1].off)
		return refuse(c, "its second half is missing");
	if (!insn->src_reg || insn->src_reg == BPF_PSEUDO_FUNC)
		return 0;
	if (!is_value && insn->src_reg != BPF_PSEUDO_MAP_FD && insn->src_reg != BPF_PSEUDO_MAP_IDX)
		return refuse(c, "an isolated program cannot refer to a kernel symbol");
	index = use_map(c, insn);
	if (index < 0)
		return index;
	insn->imm = index;
	insn->src_reg = is_value ? BPF_PSEUDO_MAP_VALUE : BPF_PSEUDO_MAP_FD;
	map = c->prog->aux->used_maps[index];
	if (is_value && (map->map_type != BPF_MAP_TYPE_ARRAY || (u32)insn[1].imm >= map->value_size))
		return refuse(c, "the map \"%s\" has no such variable", map->name);
	return 0;
}

/* Whether a helper is allowed matters only if the call can be reached, which is found later. */
static int check_call(struct checker *c, const struct bpf_insn *insn)
{
	struct hive *hive = c->hive;

	if (insn->src_reg == BPF_PSEUDO_CALL)
		return 0;
	if (insn->src_reg)
		return refuse(c, "an isolated program cannot call a kernel function");
	hive->locks |= insn->imm == BPF_FUNC_spin_lock;
	if (insn->imm != BPF_FUNC_get_current_task_btf || hive->types)
		return 0;
	if (IS_ERR_OR_NULL(bpf_get_btf_vmlinux()))
		return refuse(c, "this kernel has no BTF");
	hive->types = bpf_get_btf_vmlinux();
	return 0;
}

static int check_jump(struct checker *c, const struct bpf_insn *insn)
{
	s64 target = hive_target_of(insn, c->at);

	if (BPF_OP(insn->code) == BPF_EXIT)
		return 0;
	if (BPF_OP(insn->code) == BPF_CALL)
		return check_call(c, insn);
	if (!is_instruction(c, target, c->start, c->end))
		return refuse(c, "it jumps to no instruction of its function");
	__set_bit(target, c->hive->jump_targets);
	c->hive->can_run_long |= target <= c->at;
	return 0;
}

static int check_instruction(struct checker *c, struct bpf_insn *insn)
{
	u8 class = BPF_CLASS(insn->code);

	if (!is_known(insn))
		return refuse(c, "opcode %#04x is unknown with these operands", insn->code);
	if (writes_frame_pointer(insn))
		return refuse(c, "r10 is read-only");
	if (class == BPF_JMP || class == BPF_JMP32)
		return check_jump(c, insn);
	if (hive_is_wide(insn))
		return check_wide(c, insn);
	if (class == BPF_LD && !c->hive->kind->ops->gen_ld_abs)
		return refuse(c, "only a socket filter or tc can load from the packet in this way");
	return 0;
}

static int check_function(struct checker *c)
{
	u8 last = c->prog->insnsi[c->end - 1].code;

	for (c->at = c->start; c->at < c->end; c->at++) {
		struct bpf_insn *insn = &c->prog->insnsi[c->at];
		int error = check_instruction(c, insn);

		if (error)
			return error;
		c->at += hive_is_wide(insn);
		cond_resched();
	}
	c->at = c->end - 1;
	if (last != (BPF_JMP | BPF_EXIT) && last != (BPF_JMP | BPF_JA) && last != (BPF_JMP32 | BPF_JA))
		return refuse(c, "a function must end with an exit or a jump");
	return 0;
}

int hive_check(struct hive *hive, bpfptr_t fd_array, struct bpf_verifier_log *log)
{
	struct bpf_prog *prog = hive->prog;
	struct checker c = { .hive = hive, .prog = prog, .log = log, .fd_array = fd_array };
	int error;

	hive->function_starts = hive_alloc(BITS_TO_LONGS(prog->len), sizeof(long));
	hive->jump_targets = hive_alloc(BITS_TO_LONGS(prog->len), sizeof(long));
	hive->facts = hive_alloc(prog->len, sizeof(*hive->facts));
	if (!hive->is_verified)
		prog->aux->used_maps = kcalloc(MAX_USED_MAPS, sizeof(void *), GFP_KERNEL_ACCOUNT);
	if (!hive->function_starts || !hive->jump_targets || !hive->facts ||
	    (!hive->is_verified && !prog->aux->used_maps))
		return -ENOMEM;
	error = find_functions(&c);
	for (; !error && c.end < prog->len; c.start = c.end) {
		c.end = find_next_bit(hive->function_starts, prog->len, c.start + 1);
		error = check_function(&c);
	}
	return error;
}
