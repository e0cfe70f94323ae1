// SPDX-License-Identifier: GPL-2.0-only
/* Infers where an access goes and what it loads. A read of the kernel is checked against BTF. */

#include <linux/btf.h>

#include "infer.h"
#include "map.h"

static int slot_of(struct value base, const struct bpf_insn *insn)
{
	s64 offset = base.number + insn->off;

	return is_probably(base, STACK) && offset < 0 && offset >= -HIVE_FRAME_SIZE ?
	       (offset + HIVE_FRAME_SIZE) / sizeof(u64) : -1;
}

static bool is_whole_word(struct value base, const struct bpf_insn *insn)
{
	return BPF_SIZE(insn->code) == BPF_DW && BPF_MODE(insn->code) == BPF_MEM &&
	       (base.number + insn->off) % sizeof(u64) == 0;
}

static void store_on_stack(struct inference *c, struct value base, const struct bpf_insn *insn)
{
	bool is_spill = BPF_CLASS(insn->code) == BPF_STX && is_whole_word(base, insn);
	struct value value = is_spill ? doubted(c->now.registers[insn->src_reg]) : any(NUMBER);
	int slot = slot_of(base, insn);

	if (slot < 0)
		return;
	if (base.id == c->function)
		c->now.slots[slot] = value;
	else if (value.kinds != NUMBER)
		c->have_frames_changed |= join(&c->frames[base.id].stored[slot], value);
}

static struct value load_from_stack(struct inference *c, struct value base,
				    const struct bpf_insn *insn)
{
	int slot = slot_of(base, insn);
	struct value value;

	if (slot < 0 || !is_whole_word(base, insn))
		return any(NUMBER);
	if (base.id == c->function)
		return c->now.slots[slot];
	value = c->frames[base.id].given[slot];
	join(&value, c->frames[base.id].stored[slot]);
	return doubted(value);
}

/* As for the verifier, only a map that nothing can write has constants. */
static const void *find_constant(const struct hive *hive, struct value base,
				 const struct bpf_insn *insn)
{
	const struct bpf_map *map;
	u64 offset = base.number + insn->off;

	if (!is_surely(base, MEMORY))
		return NULL;
	map = hive->prog->aux->used_maps[base.id];
	if (!(map->map_flags & BPF_F_RDONLY_PROG) || !READ_ONCE(map->frozen) ||
	    bpf_map_write_active(map) || offset >= map->value_size ||
	    offset + BPF_LDST_BYTES(insn) > map->value_size)
		return NULL;
	return to_hive_map(map)->values + offset;
}

static struct value load_argument(const struct hive *hive, struct value base,
				  const struct bpf_insn *insn)
{
	u64 index = (u64)(base.number + insn->off) / sizeof(u64);

	if (!is_whole_word(base, insn) || index >= hive->argument_count)
		return any(NUMBER);
	if (hive->argument_types[index])
		return described(KERNEL, hive->argument_types[index], 0);
	return any(hive->iterates_map ? MEMORY : NUMBER);
}

static struct value load_field(struct hive *hive, const struct bpf_insn *insn)
{
	switch ((int)hive_context_yields(hive, insn)) {
	case PTR_TO_PACKET:
	case PTR_TO_PACKET_END:
	case PTR_TO_PACKET_META:
		return any(PACKET);
	case PTR_TO_FLOW_KEYS:
		return any(MEMORY);
	case PTR_TO_SOCK_COMMON_OR_NULL:
		return any(OBJECT);
	default:
		return any(NUMBER);
	}
}

/* Returns what is wrong, if anything. BTF logs the details of a field that it lacks. */
static const char *walk(struct inference *c, struct value base, const struct bpf_insn *insn,
			struct value *result)
{
	struct bpf_reg_state pointer = { .type = PTR_TO_BTF_ID };
	s64 offset = base.number + insn->off;
	enum bpf_type_flag flags = 0;
	u32 id = 0;
	int found;

	if (BPF_CLASS(insn->code) != BPF_LDX)
		return "it writes to the kernel's memory";
	if (!is_probably(base, KERNEL))
		return "its kernel pointer has no one type and offset";
	if (!c->hive->prog->gpl_compatible)
		return "reading the kernel's structures needs a licence compatible with the GPL";
	pointer.btf = c->hive->types;
	pointer.btf_id = base.id;
	found = offset < 0 || offset > S32_MAX / 2 ? -EACCES :
		btf_struct_access(c->hive->is_verified ? NULL : c->log, &pointer, offset,
				  BPF_LDST_BYTES(insn), BPF_READ, &id, &flags, NULL);
	if (found < 0)
		return "it reads no field of its kernel pointer's type";
	if (found == PTR_TO_BTF_ID)
		*result = flags & (MEM_USER | MEM_PERCPU) ? any(KERNEL) : described(KERNEL, id, 0);
	return NULL;
}

static enum hive_way access_kernel(struct inference *c, struct value base,
				   const struct bpf_insn *insn, struct value *result)
{
	const char *flaw = walk(c, base, insn, result);

	if (flaw && c->log && !c->hive->is_verified)
		c->error = hive_refuse_at(c->log, c->index, "%s", flaw);
	return flaw ? HIVE_SLOWLY : HIVE_IN_KERNEL;
}

static enum hive_way find_way(struct inference *c, struct value base, const struct bpf_insn *insn,
			      struct value *result)
{
	bool is_load = BPF_CLASS(insn->code) == BPF_LDX;
	struct hive *hive = c->hive;
	const void *constant = is_load ? find_constant(hive, base, insn) : NULL;

	if (constant) {
		*result = described(NUMBER, 0, hive_load_value(insn, constant));
		return HIVE_CONSTANT;
	}
	if (base.kinds & KERNEL)
		return access_kernel(c, base, insn, result);
	if (base.kinds & CONTEXT && !hive->kind->context_is_input) {
		if (!is_load)
			return HIVE_SLOWLY;
		*result = load_field(hive, insn);
		if (base.kinds & OBJECT)
			return HIVE_SLOWLY;
		return is_surely(base, CONTEXT) && !base.number ? HIVE_IN_CONTEXT :
								  HIVE_MAYBE_IN_CONTEXT;
	}
	/* What may be a kernel address must not be taken for an offset in the window. */
	if (base.kinds & OBJECT || (hive->types && base.kinds == NUMBER))
		return HIVE_SLOWLY;
	if (!is_load)
		store_on_stack(c, base, insn);
	else if (is_probably(base, CONTEXT))
		*result = load_argument(hive, base, insn);
	else
		*result = load_from_stack(c, base, insn);
	return HIVE_AS_WRITTEN;
}

void hive_infer_access(struct inference *c, const struct bpf_insn *insn)
{
	struct value base = c->now.registers[hive_base_of(insn)], result = any(NUMBER);
	enum hive_way way = find_way(c, base, insn, &result);
	int loaded = hive_loaded_by(insn);

	if (loaded >= 0)
		c->now.registers[loaded] = result;
	if (!c->fact)
		return;
	c->fact->way = way;
	c->fact->number = result.number;
	c->fact->may_be_object = base.kinds & (NUMBER | CONTEXT | OBJECT);
	c->hive->writes_packet |= BPF_CLASS(insn->code) != BPF_LDX &&
				  (base.kinds & PACKET || base.kinds == NUMBER);
}
