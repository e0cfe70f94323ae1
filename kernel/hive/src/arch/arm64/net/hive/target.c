// SPDX-License-Identifier: GPL-2.0-only
/* Reads what a loader says in BTF: the program's functions and lines, and what it attaches to. */

#include <linux/btf.h>

#include "internal.h"

static void *copy_records(u64 address, bpfptr_t uattr, u32 count, size_t size)
{
	void *records = kvmemdup_bpfptr(make_bpfptr(address, uattr.is_kernel), count * size);

	return IS_ERR(records) ? NULL : records;
}

/* A program whose own records are unusable still loads, if it needs none to attach. */
static void keep_lines(struct hive *hive, const union bpf_attr *attr, bpfptr_t uattr)
{
	if (attr->line_info_cnt > hive->prog->len || attr->line_info_rec_size != sizeof(*hive->lines))
		return;
	hive->lines = copy_records(attr->line_info, uattr, attr->line_info_cnt,
				   sizeof(*hive->lines));
	hive->line_count = hive->lines ? attr->line_info_cnt : 0;
}

static void keep_functions(struct bpf_prog *prog, const union bpf_attr *attr, bpfptr_t uattr)
{
	struct bpf_func_info *functions __free(kvfree) = NULL;
	struct bpf_func_info_aux *links __free(kfree) = NULL;
	u32 count = attr->func_info_cnt;

	if (!count || count > prog->len || attr->func_info_rec_size != sizeof(*functions))
		return;
	functions = copy_records(attr->func_info, uattr, count, sizeof(*functions));
	links = kcalloc(count, sizeof(*links), GFP_KERNEL_ACCOUNT | __GFP_NOWARN);
	if (!functions || !links)
		return;
	for (u32 i = 0; i < count; i++) {
		const struct btf_type *type = btf_type_by_id(prog->aux->btf, functions[i].type_id);

		if (!type || !btf_type_is_func(type))
			return;
		links[i].linkage = btf_func_linkage(type);
	}
	prog->aux->func_info = no_free_ptr(functions);
	prog->aux->func_info_aux = no_free_ptr(links);
	prog->aux->func_info_cnt = count;
}

static bool changes_packet(const struct bpf_prog *prog)
{
	for (u32 i = 0; i < prog->len; i++)
		if (hive_is_call(&prog->insnsi[i], 0) &&
		    bpf_helper_changes_pkt_data(prog->insnsi[i].imm))
			return true;
	return false;
}

static void keep_btf(struct bpf_prog *prog, const union bpf_attr *attr, bpfptr_t uattr)
{
	struct btf *btf = btf_get_by_fd(attr->prog_btf_fd);

	if (IS_ERR(btf))
		return;
	if (btf_is_kernel(btf)) {
		btf_put(btf);
		return;
	}
	prog->aux->btf = btf;
	keep_functions(prog, attr, uattr);
}

/* Does what the verifier would have done, besides verifying. */
static int stand_in_for_verifier(struct bpf_prog *prog, const union bpf_attr *attr, bpfptr_t uattr,
				 struct bpf_verifier_log *log)
{
	int error;

	if (attr->func_info_cnt || attr->line_info_cnt)
		keep_btf(prog, attr, uattr);
	if (attr->core_relo_cnt && !prog->aux->btf)
		return hive_refuse(log, -EINVAL, "it has relocations, and no BTF");
	if (attr->core_relo_cnt || prog->type == BPF_PROG_TYPE_TRACING ||
	    prog->type == BPF_PROG_TYPE_EXT) {
		if (IS_ERR_OR_NULL(bpf_get_btf_vmlinux()))
			return hive_refuse(log, -EOPNOTSUPP, "this kernel has no BTF");
		prog->aux->changes_pkt_data = changes_packet(prog);
		error = hive_check_target(prog, attr, uattr, log);
		if (error)
			return error;
	}
	return bpf_prog_calc_tag(prog);
}

int hive_read_declarations(struct hive *hive, const union bpf_attr *attr, bpfptr_t uattr,
			   struct bpf_verifier_log *log)
{
	int error = hive->is_verified ? 0 : stand_in_for_verifier(hive->prog, attr, uattr, log);

	if (!error && hive->prog->aux->btf && attr->line_info_cnt)
		keep_lines(hive, attr, uattr);
	return error;
}

/* In words, as the kernel passes them. */
static u32 count_arguments(const struct bpf_prog *prog)
{
	const struct btf_func_model *model;
	u32 count = prog->expected_attach_type == BPF_TRACE_FEXIT;

	/* A tracepoint's prototype starts with its private data. */
	if (!prog->aux->dst_trampoline)
		return btf_type_vlen(prog->aux->attach_func_proto) - prog->aux->attach_btf_trace;
	model = &prog->aux->dst_trampoline->func.model;
	for (int i = 0; i < model->nr_args; i++)
		count += DIV_ROUND_UP(model->arg_size[i], sizeof(u64));
	return count;
}

int hive_find_arguments(struct hive *hive, struct bpf_verifier_log *log)
{
	struct bpf_prog *prog = hive->prog;

	if (hive->type != BPF_PROG_TYPE_TRACING)
		return 0;
	hive->types = prog->aux->attach_btf ?: bpf_get_btf_vmlinux();
	hive->argument_count = count_arguments(prog);
	hive->iterates_map = prog->expected_attach_type == BPF_TRACE_ITER &&
			     !strcmp(prog->aux->attach_func_name, "bpf_iter_bpf_map_elem");
	if (hive->argument_count > HIVE_MAX_ARGUMENTS)
		return hive_refuse(log, -EOPNOTSUPP, "its target has too many arguments");
	for (u32 i = 0; i < hive->argument_count; i++) {
		struct bpf_insn_access_aux info = { .reg_type = SCALAR_VALUE };

		if (!hive->kind->ops->is_valid_access(i * sizeof(u64), sizeof(u64), BPF_READ, prog,
						      &info))
			continue;
		/* Only that iterator says how long its buffers are. */
		if (base_type(info.reg_type) == PTR_TO_BUF && !hive->iterates_map)
			return hive_refuse(log, -EOPNOTSUPP, "%s cannot be isolated",
					   prog->aux->attach_func_name);
		if (base_type(info.reg_type) == PTR_TO_BTF_ID &&
		    !(info.reg_type & (MEM_USER | MEM_PERCPU)))
			hive->argument_types[i] = info.btf_id;
	}
	return 0;
}
