// SPDX-License-Identifier: GPL-2.0-only
/* The allow-list of objects' fields. It is Linux's own, as are the steps that reach each. */

#include "internal.h"

#define MAX_STEPS	32
/* The registers of those steps. */
#define OBJECT		BPF_REG_1
#define VALUE		BPF_REG_2

static const struct {
	bool (*allows)(int off, int size, enum bpf_access_type direction,
		       struct bpf_insn_access_aux *info);
	bpf_convert_ctx_access_t convert;
} sockets[HIVE_MAP] = {
	[HIVE_COMMON_SOCKET] = { bpf_sock_common_is_valid_access, bpf_sock_convert_ctx_access },
	[HIVE_FULL_SOCKET] = { bpf_sock_is_valid_access, bpf_sock_convert_ctx_access },
	[HIVE_TCP_SOCKET] = { bpf_tcp_sock_is_valid_access, bpf_tcp_sock_convert_ctx_access },
	[HIVE_XDP_SOCKET] = { bpf_xdp_sock_is_valid_access, bpf_xdp_sock_convert_ctx_access },
};

/* An access without its registers. A store of a constant is one of a register here. */
static struct bpf_insn form_of(const struct bpf_insn *insn, bool is_load)
{
	u8 mode = BPF_CLASS(insn->code) == BPF_LDX ? BPF_MODE(insn->code) : BPF_MEM;

	return is_load ? BPF_RAW_INSN(BPF_LDX | mode | BPF_SIZE(insn->code), VALUE, OBJECT, insn->off, 0) :
			 BPF_STX_MEM(BPF_SIZE(insn->code), OBJECT, VALUE, insn->off);
}

static unsigned long key_of(enum hive_type type, struct bpf_insn form)
{
	return type << 24 | form.code << 16 | (u16)form.off;
}

static bool is_allowed(struct hive *hive, enum hive_type type, struct bpf_insn form,
		       struct bpf_insn_access_aux *info)
{
	enum bpf_access_type direction = BPF_CLASS(form.code) == BPF_LDX ? BPF_READ : BPF_WRITE;
	const struct hive_kind *kind = hive->kind;
	int size = BPF_LDST_BYTES(&form);

	*info = (struct bpf_insn_access_aux){
		.reg_type = SCALAR_VALUE,
		.is_ldsx = BPF_MODE(form.code) == BPF_MEMSX,
	};
	if (type == HIVE_CONTEXT)
		return !kind->context_is_input &&
		       kind->ops->is_valid_access(form.off, size, direction, hive->prog, info);
	return kind->has_sockets && direction == BPF_READ &&
	       sockets[type].allows(form.off, size, direction, info);
}

u32 hive_pointer_in_run(enum bpf_reg_type yields)
{
	switch ((int)yields) {
	case PTR_TO_PACKET:
		return RUN_FIELD(data);
	case PTR_TO_PACKET_END:
		return RUN_FIELD(data_end);
	case PTR_TO_PACKET_META:
		return RUN_FIELD(data_meta);
	case PTR_TO_FLOW_KEYS:
		return RUN_FIELD(flow_keys);
	default:
		return 0;
	}
}

enum bpf_reg_type hive_context_yields(struct hive *hive, const struct bpf_insn *insn)
{
	struct bpf_insn_access_aux info;

	return is_allowed(hive, HIVE_CONTEXT, form_of(insn, true), &info) ? info.reg_type : NOT_INIT;
}

static bool is_known_step(const struct bpf_insn *step, int remaining)
{
	bool is_taken;
	u64 value = 0;

	switch (BPF_CLASS(step->code)) {
	case BPF_ALU:
	case BPF_ALU64:
		return hive_evaluate(step, &value, 0);
	case BPF_JMP:
	case BPF_JMP32:
		return hive_decide(step, 0, 0, &is_taken) && step->off >= 0 && step->off < remaining;
	default:
		return hive_is_access(step) && BPF_MODE(step->code) == BPF_MEM;
	}
}

/* Returns how many there are, or zero. */
static u32 find_steps(struct hive *hive, enum hive_type type, struct bpf_insn form,
		      struct bpf_insn *steps)
{
	bpf_convert_ctx_access_t convert = type == HIVE_CONTEXT ? hive->kind->ops->convert_ctx_access :
								  sockets[type].convert;
	u32 count = 1, width = 0;

	steps[0] = form;
	if (convert)
		count = convert(BPF_CLASS(form.code) == BPF_LDX ? BPF_READ : BPF_WRITE, &form, steps,
				hive->prog, &width);
	for (u32 i = 0; i < count; i++)
		if (!is_known_step(&steps[i], count - i))
			return 0;
	return count;
}

/* A field that is one load, inside one aligned word, needs no steps. */
static int add_plain(struct hive *hive, const struct hive_field *field, u32 size)
{
	const struct bpf_insn *step = field->steps;
	u32 start = step->off % sizeof(u64), width = BPF_LDST_BYTES(step);

	if (field->count != 1 || BPF_CLASS(step->code) != BPF_LDX || step->off < 0 ||
	    field->yields != SCALAR_VALUE || start + width > sizeof(u64) ||
	    hive->plain_field_count == HIVE_PLAIN_FIELDS)
		return -1;
	hive->plain_fields[hive->plain_field_count] = (struct hive_plain_field){
		.offset = step->off - start,
		.shift = start * BITS_PER_BYTE + field->shift,
		.mask = GENMASK(width * BITS_PER_BYTE - 1, 0) >> field->shift &
			GENMASK(size * BITS_PER_BYTE - 1, 0),
	};
	return hive->plain_field_count++;
}

static int add_field(struct hive *hive, enum hive_type type, struct bpf_insn form)
{
	unsigned long key = key_of(type, form);
	u32 size = BPF_LDST_BYTES(&form), shift = 0, count;
	struct bpf_insn steps[MAX_STEPS];
	struct bpf_insn_access_aux info;
	struct hive_field *field;

	if (!is_allowed(hive, type, form, &info) || xa_load(&hive->fields, key))
		return 0;
	/* A narrow load reads the whole field, and then takes its part. */
	if (info.reg_type == SCALAR_VALUE && size < info.ctx_field_size) {
		if (BPF_CLASS(form.code) != BPF_LDX)
			return 0;
		shift = form.off % info.ctx_field_size * BITS_PER_BYTE;
		form.off -= form.off % info.ctx_field_size;
		form.code = BPF_LDX | bytes_to_bpf_size(info.ctx_field_size);
	}
	form.code = BPF_CLASS(form.code) | BPF_SIZE(form.code) | BPF_MEM;
	count = find_steps(hive, type, form, steps);
	if (!count)
		return 0;
	field = kzalloc(struct_size(field, steps, count), GFP_KERNEL_ACCOUNT);
	if (!field)
		return -ENOMEM;
	field->count = count;
	field->yields = info.reg_type;
	field->shift = shift;
	memcpy(field->steps, steps, count * sizeof(*steps));
	field->plain = type == HIVE_CONTEXT ? add_plain(hive, field, size) : -1;
	if (!xa_insert(&hive->fields, key, field, GFP_KERNEL_ACCOUNT))
		return 0;
	kfree(field);
	return -ENOMEM;
}

/* The code can get a plain field or a pointer by itself. */
static bool is_at_hand(const struct hive_field *field)
{
	return field && (field->plain >= 0 || hive_pointer_in_run(field->yields));
}

int hive_find_fields(struct hive *hive)
{
	u32 types = hive->kind->context_is_input ? 0 : hive->kind->has_sockets ? HIVE_MAP : 1;
	int error = 0;

	hive->ties = hive_alloc(hive->prog->len, sizeof(*hive->ties));
	if (!hive->ties)
		return -ENOMEM;
	for (u32 index = 0; !error && index < hive->prog->len; index++) {
		const struct bpf_insn *insn = &hive->prog->insnsi[index];
		bool is_store = BPF_CLASS(insn->code) != BPF_LDX && !hive_is_atomic(insn);
		struct hive_fact *fact = &hive->facts[index];

		/* The load of a store's field tells a field that is read-only from none at all. */
		for (u32 type = 0; fact->may_be_object && !error && type < types; type++)
			error = add_field(hive, type, form_of(insn, true)) ?:
				(is_store ? add_field(hive, type, form_of(insn, false)) : 0);
		if ((fact->way == HIVE_IN_CONTEXT || fact->way == HIVE_MAYBE_IN_CONTEXT) &&
		    !is_at_hand(hive_field_of(hive, HIVE_CONTEXT, insn)))
			fact->way = HIVE_SLOWLY;
		cond_resched();
	}
	return error;
}

const struct hive_field *hive_field_of(struct hive *hive, enum hive_type type,
				       const struct bpf_insn *insn)
{
	if (hive_is_atomic(insn))
		return NULL;
	return xa_load(&hive->fields, key_of(type, form_of(insn, BPF_CLASS(insn->code) == BPF_LDX)));
}

bool hive_is_readable_field(struct hive *hive, enum hive_type type, const struct bpf_insn *insn)
{
	return xa_load(&hive->fields, key_of(type, form_of(insn, true)));
}

u64 hive_access_field(const struct hive_field *field, const struct bpf_insn *insn, void *object,
		      u64 value)
{
	u64 registers[16] = { [OBJECT] = (u64)object, [VALUE] = value };
	bool is_taken;

	for (u32 i = 0; i < field->count; i++) {
		const struct bpf_insn *step = &field->steps[i];
		u64 *target = &registers[step->dst_reg], source = registers[step->src_reg];
		u64 operand = BPF_SRC(step->code) == BPF_X ? source : step->imm;

		switch (BPF_CLASS(step->code)) {
		case BPF_LDX:
			*target = hive_load_value(step, (void *)source + step->off);
			break;
		case BPF_ST:
			source = step->imm;
			fallthrough;
		case BPF_STX:
			hive_store_value(step, (void *)*target + step->off, source);
			break;
		case BPF_ALU:
		case BPF_ALU64:
			hive_evaluate(step, target, operand);
			break;
		default:
			hive_decide(step, *target, operand, &is_taken);
			i += is_taken ? step->off : 0;
		}
	}
	value = registers[VALUE] >> field->shift;
	return hive_load_value(insn, &value);
}

void hive_free_fields(struct hive *hive)
{
	struct hive_field *field;
	unsigned long key;

	xa_for_each(&hive->fields, key, field)
		kfree(field);
	xa_destroy(&hive->fields);
	kvfree(hive->ties);
}
