// SPDX-License-Identifier: GPL-2.0-only
/* Decides which helpers a program may call: those that it can reach, and that have a wrapper. */

#include <linux/perf_event.h>

#include "../../../../kernel/bpf/disasm.h"
#include "arguments.h"

static hive_wrapper_t wrapper_of(u32 id)
{
	return hive_map_wrappers[id] ?: hive_network_wrappers[id] ?: hive_tracing_wrappers[id];
}

/* For a tracing program, some helpers take a typed pointer where their wrappers pass the context. */
static bool suits_wrapper(u32 id, const struct bpf_func_proto *helper)
{
	enum bpf_arg_type first = base_type(helper->arg1_type);

	switch (id) {
	case BPF_FUNC_get_socket_cookie:
	case BPF_FUNC_xdp_get_buff_len:
		return first == ARG_PTR_TO_CTX;
	default:
		return true;
	}
}

const struct bpf_func_proto *hive_find_helper(const struct hive *hive, u32 id)
{
	const struct bpf_func_proto *helper;

	if (id >= __BPF_FUNC_MAX_ID)
		return NULL;
	id = array_index_nospec(id, __BPF_FUNC_MAX_ID);
	if (!(wrapper_of(id) || hive_calls_back(id)) ||
	    (id == BPF_FUNC_spin_lock && !hive_may_lock(hive)))
		return NULL;
	helper = hive->kind->ops->get_func_proto(id, hive->prog);
	if (!helper || !helper->func || (helper->allowed && !helper->allowed(hive->prog)))
		return NULL;
	return suits_wrapper(id, helper) ? helper : NULL;
}

/* Does what the verifier does for some helpers, besides verifying. */
static int prepare(struct hive *hive, u32 id)
{
	struct bpf_prog *prog = hive->prog;
	bool is_tail_call = id == BPF_FUNC_tail_call;
	int error = 0;

	hive->acquires |= id == BPF_FUNC_spin_lock || id == BPF_FUNC_ringbuf_reserve ||
			  id == BPF_FUNC_sk_lookup_tcp || id == BPF_FUNC_sk_lookup_udp ||
			  id == BPF_FUNC_skc_lookup_tcp;
	hive->makes_tail_calls |= is_tail_call;
	prog->call_get_stack |= id == BPF_FUNC_get_stack || id == BPF_FUNC_get_stackid;
	prog->call_get_func_ip |= id == BPF_FUNC_get_func_ip || is_tail_call;
	prog->cb_access |= is_tail_call;
	if (id == BPF_FUNC_get_prandom_u32)
		bpf_user_rnd_init_once();
#ifdef CONFIG_PERF_EVENTS
	if (id == BPF_FUNC_get_stack && !prog->has_callchain_buf) {
		error = get_callchain_buffers(sysctl_perf_event_max_stack);
		prog->has_callchain_buf = !error;
	}
#endif
	return error;
}

static void allow(struct hive *hive, u32 id, const struct bpf_func_proto *helper)
{
	bool takes_context = helper ? helper->arg1_type == ARG_PTR_TO_CTX :
				      id == HIVE_FUNC_load_packet;

	hive->calls[id] = (struct hive_call){
		.wrapper = wrapper_of(id),
		.helper = helper ? helper->func : NULL,
		.type = helper && helper->arg1_type == ARG_PTR_TO_BTF_ID ? *helper->arg1_btf_id : 0,
		/* A tail call sees to its own. */
		.sees_packet = hive->kind->packets && takes_context && id != BPF_FUNC_tail_call,
		.changes_packet = bpf_helper_changes_pkt_data(id) || id == BPF_FUNC_xdp_store_bytes,
	};
}

/* libbpf and bpftool look for the verifier's words, which they turn into better ones. */
static int refuse(struct bpf_verifier_log *log, u32 index, int id)
{
	const char *name = func_id_name(id);

	bpf_log(log, "%u: (85) call %s#%d\n%s func %s#%d\n", index, name, id,
		(u32)id < __BPF_FUNC_MAX_ID ? "unknown" : "invalid", name, id);
	return hive_refuse_at(log, index, "this isolated program may not call %s (%d)", name, id);
}

static int allow_call(struct hive *hive, u32 index, u32 id, struct bpf_verifier_log *log)
{
	const struct bpf_func_proto *helper = hive_find_helper(hive, id);

	/* The verifier has shown that libbpf's poison is out of reach. */
	if (id >= __BPF_FUNC_MAX_ID && hive->is_verified)
		return 0;
	if (!helper)
		return refuse(log, index, id);
	if (helper->gpl_only && !hive->prog->gpl_compatible)
		return hive_refuse_at(log, index, "%s needs a licence compatible with the GPL",
				      func_id_name(id));
	if (id == BPF_FUNC_get_func_ip && hive->type != BPF_PROG_TYPE_KPROBE &&
	    !bpf_prog_has_trampoline(hive->prog))
		return refuse(log, index, id);
	hive->callback_count += hive_calls_back(id);
	hive->nests_tail_calls |= id == BPF_FUNC_tail_call && hive->facts[index].function;
	hive->can_run_long |= ++hive->helper_count > HIVE_FUEL / HIVE_HELPER_FUEL;
	if (id == BPF_FUNC_for_each_map_elem)
		allow(hive, HIVE_FUNC_next_element, NULL);
	allow(hive, id, helper);
	return prepare(hive, id);
}

int hive_allow_helpers(struct hive *hive, struct bpf_verifier_log *log)
{
	int error = 0;

	hive->calls = hive_alloc(HIVE_CALLS, sizeof(*hive->calls));
	if (!hive->calls)
		return -ENOMEM;
	for (u32 index = 0; !error && index < hive->prog->len; index++) {
		const struct bpf_insn *insn = &hive->prog->insnsi[index];

		if (hive->facts[index].way == HIVE_UNREACHED)
			continue;
		if (hive_is_call(insn, 0))
			error = allow_call(hive, index, insn->imm, log);
		else if (hive_is_packet_load(insn))
			allow(hive, HIVE_FUNC_load_packet, NULL);
		cond_resched();
	}
	return error;
}
