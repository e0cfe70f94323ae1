// SPDX-License-Identifier: GPL-2.0-only
/* Loads and frees isolated programs. */

#include <linux/btf.h>

#include "internal.h"

static int admit(const struct bpf_prog *prog, const union bpf_attr *attr,
		 struct bpf_verifier_log *log)
{
	const struct bpf_prog *target = prog->aux->dst_prog;
	const struct bpf_prog *model = prog->type == BPF_PROG_TYPE_EXT && target ? target : prog;

	/* For any other loader, Linux's verifier adds defences against Spectre. */
	if (!bpf_capable() || !perfmon_capable())
		return hive_refuse(log, -EPERM, "isolation needs CAP_BPF and CAP_PERFMON");
	if (!prog->jit_requested)
		return hive_refuse(log, -EOPNOTSUPP, "isolation compiles, and bpf_jit_enable is 0");
	if (!hive_kind_of(model->type, model->expected_attach_type))
		return hive_refuse(log, -EOPNOTSUPP,
				   "programs of type %u and attach type %u cannot be isolated",
				   model->type, model->expected_attach_type);
	if (prog->sleepable)
		return hive_refuse(log, -EOPNOTSUPP, "an isolated program cannot sleep");
	if (attr->prog_ifindex || bpf_prog_is_dev_bound(prog->aux))
		return hive_refuse(log, -EOPNOTSUPP,
				   "an isolated program cannot be bound to a device");
	return 0;
}

/* The maps that hold programs take only those that are like their users. */
static int join_program_maps(struct hive *hive, struct bpf_verifier_log *log)
{
	const struct bpf_prog_aux *aux = hive->prog->aux;

	for (int i = 0; i < aux->used_map_cnt; i++) {
		struct bpf_map *map = aux->used_maps[i];

		if (map_type_contains_progs(map) && !bpf_prog_map_compatible(map, hive->prog))
			return hive_refuse(log, -EINVAL,
					   "the map \"%s\" is for another kind of program",
					   map->name);
	}
	return 0;
}

static int build(struct hive *hive, bpfptr_t fd_array, struct bpf_verifier_log *log)
{
	int error = hive_find_arguments(hive, log) ?: hive_check(hive, fd_array, log) ?:
		    hive_infer(hive, log) ?: hive_allow_helpers(hive, log) ?: hive_find_fields(hive);

	if (error)
		return error;
	hive_find_live_registers(hive);
	error = hive_make_space(hive) ?: hive_compile(hive);
	if (error == -E2BIG)
		return hive_refuse(log, error, "its maps or its code are too large");
	error = error ?: hive_get_verdict(hive, log) ?: hive_publish_code(hive);
	if (error)
		return error;
	hive->invoke = hive_invoker_of(hive);
	hive->prog->bpf_func = hive->makes_tail_calls ? hive_invoke_chain : hive->invoke;
	return 0;
}

static int isolate(struct hive *hive, const union bpf_attr *attr, bpfptr_t uattr,
		   struct bpf_verifier_log *log)
{
	struct bpf_prog *prog = hive->prog;
	bool is_extension = prog->type == BPF_PROG_TYPE_EXT;
	int error = hive_read_declarations(hive, attr, uattr, log);

	if (error)
		return error;
	/* As in the verifier, an extension has its target's attach type while it is loaded. */
	if (is_extension)
		prog->expected_attach_type = prog->aux->saved_dst_attach_type;
	hive->type = resolve_prog_type(prog);
	hive->kind = hive_kind_of(hive->type, prog->expected_attach_type);
	error = build(hive, make_bpfptr(attr->fd_array, uattr.is_kernel), log);
	kvfree(hive->facts);
	kvfree(hive->jump_targets);
	kvfree(hive->function_starts);
	if (is_extension) {
		prog->expected_attach_type = 0;
		error = error ?: hive_become_extension(hive, log);
	} else {
		/* The packet is copied afresh after any extension. */
		prog->aux->changes_pkt_data = true;
	}
	return error ?: join_program_maps(hive, log);
}

static int finish_log(struct bpf_verifier_log *log, bpfptr_t uattr, u32 uattr_size)
{
	u32 size;
	int error = bpf_vlog_finalize(log, &size);

	if (uattr_size >= offsetofend(union bpf_attr, log_true_size) &&
	    copy_to_bpfptr_offset(uattr, offsetof(union bpf_attr, log_true_size), &size,
				  sizeof(size)))
		return -EFAULT;
	return error;
}

int hive_load(struct bpf_prog *prog, union bpf_attr *attr, bpfptr_t uattr, u32 uattr_size)
{
	struct bpf_verifier_log *log __free(kfree) = kzalloc(sizeof(*log), GFP_KERNEL);
	struct hive *hive = kzalloc(sizeof(*hive), GFP_KERNEL_ACCOUNT);
	int error;

	if (!log || !hive) {
		kfree(hive);
		return -ENOMEM;
	}
	prog->aux->hive = hive;
	hive->prog = prog;
	hive->disables_on_fault = attr->prog_flags & BPF_F_DISABLE_ON_FAULT;
	xa_init(&hive->fields);
	hive_init_reports(hive);
	error = bpf_vlog_init(log, attr->log_level, u64_to_user_ptr(attr->log_buf), attr->log_size);
	if (error)
		return error;

	error = admit(prog, attr, log);
	if (!error && attr->prog_flags & BPF_F_ALSO_VERIFIED) {
		/* It rewrites nothing of an isolated program, which therefore stays in place. */
		error = bpf_check(&prog, attr, uattr, uattr_size);
		if (error)
			return error;
		hive->is_verified = true;
	}
	error = error ?: isolate(hive, attr, uattr, log);
	/* The verifier's log stands, unless there is a refusal to tell. */
	if (hive->is_verified && !error)
		return 0;
	return finish_log(log, uattr, uattr_size) ?: error;
}

void hive_free(struct bpf_prog *prog)
{
	struct hive *hive = prog->aux->hive;

	hive_finish_reports(hive);
	hive_free_stubs(hive);
	hive_free_space(hive);
	hive_free_code(hive);
	hive_free_fields(hive);
	kvfree(hive->lines);
	kvfree(hive->calls);
	/* Its symbol may still be looked at. */
	kfree_rcu(hive, rcu);
}
