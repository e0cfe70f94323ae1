// SPDX-License-Identifier: GPL-2.0-only
/* The helpers that look at the machine and report on it. */

#include <linux/perf_event.h>

#include "arguments.h"

#define TRACED(pointer) hive_traced(run, pointer)

/* Hides the frames of the wrapper and of hive_call_outside(), since programs skip by count. */
#define WRAP_TRACE(name, a1, a2, a3, a4) \
	WRAP_CALL(name, hive_call_from(a1, a2, a3, a4, helper, **(u64 **)__builtin_frame_address(0)))

/* Whether the kernel passed @pointer to this invocation, as a pointer to that type. */
static bool is_argument(const struct hive_run *run, u64 pointer, u32 type)
{
	for (u32 i = 0; i < run->hive->argument_count; i++)
		if (run->hive->argument_types[i] == type && ((u64 *)run->context)[i] == pointer)
			return pointer && !IS_ERR_VALUE(pointer);
	return false;
}

#define ARGUMENT(pointer, id) ({						\
	REQUIRE(is_argument(run, pointer, run->calls[id].type), FORGED, pointer);	\
	pointer;								\
})

/* Every iterator's context starts with its output. */
#define SEQUENCE(pointer) ({								\
	REQUIRE((pointer) == (u64)(*(struct bpf_iter_meta **)run->context)->seq, FORGED, pointer);	\
	pointer;									\
})

WRAP(plain, r1, 0, 0, 0, 0)
WRAP(on_context, CONTEXT(r1), 0, 0, 0, 0)
WRAP(current_task_under_cgroup, MAP(r1, CGROUP_ARRAY), r2, 0, 0, 0)
WRAP(get_current_comm, OUTPUT(r1, r2), NONZERO_LENGTH(r2), 0, 0, 0)
WRAP(get_func_arg, CONTEXT(r1), r2, OUTPUT(r3, sizeof(u64)), 0, 0)
WRAP(get_func_ret, CONTEXT(r1), OUTPUT(r2, sizeof(u64)), 0, 0, 0)
WRAP(get_ns_current_pid_tgid, r1, r2, OUTPUT(r3, r4), NONZERO_LENGTH(r4), 0)
WRAP_TRACE(get_stack, CONTEXT(r1), OUTPUT(r2, r3), LENGTH(r3), r4)
WRAP_TRACE(get_stackid, CONTEXT(r1), MAP(r2, STACK_TRACE), r3, 0)
WRAP(perf_event_output, CONTEXT(r1), MAP(r2, PERF_EVENT_ARRAY), r3, INPUT(r4, r5), LENGTH(r5))
WRAP(perf_event_read_value, MAP(r1, PERF_EVENT_ARRAY), r2, OUTPUT(r3, r4), NONZERO_LENGTH(r4), 0)
WRAP(perf_prog_read_value, CONTEXT(r1), OUTPUT(r2, r3), NONZERO_LENGTH(r3), 0, 0)
WRAP(probe_read, OUTPUT(r1, r2), LENGTH(r2), TRACED(r3), 0, 0)
WRAP(probe_read_user, OUTPUT(r1, r2), LENGTH(r2), r3, 0, 0)
WRAP(seq_write, SEQUENCE(r1), INPUT(r2, r3), LENGTH(r3), 0, 0)
WRAP(skb_output, ARGUMENT(r1, BPF_FUNC_skb_output), MAP(r2, PERF_EVENT_ARRAY), r3, INPUT(r4, r5),
	LENGTH(r5))
WRAP(strtol, INPUT(r1, r2), NONZERO_LENGTH(r2), r3, OUTPUT(r4, sizeof(long)), 0)
WRAP(trace_printk, INPUT(r1, r2), NONZERO_LENGTH(r2), TRACED(r3), TRACED(r4), TRACED(r5))
WRAP(xdp_output, ARGUMENT(r1, BPF_FUNC_xdp_output), MAP(r2, PERF_EVENT_ARRAY), r3, INPUT(r4, r5),
	LENGTH(r5))

/* Prints to @sequence, or to the trace. */
static struct hive_result print(struct hive_run *run, hive_helper_t helper, u64 sequence,
				u64 pointer, u32 length, u64 values, u32 size)
{
	u64 format = INPUT(pointer, NONZERO_LENGTH(length)), copy[MAX_BPRINTF_VARARGS];

	if (size > sizeof(copy))
		return SUCCESS(-EINVAL);
	if (size)
		memcpy(copy, BUFFER(values, size, false), size);
	for (int i = 0; i < size / sizeof(u64); i++)
		copy[i] = TRACED(copy[i]);
	return SUCCESS(sequence ? helper(sequence, format, length, (u64)copy, size) :
				  helper(format, length, (u64)copy, size, 0));
}

WRAPPER(trace_vprintk)
{
	return print(run, helper, 0, r1, r2, r3, r4);
}

WRAPPER(seq_printf)
{
	return print(run, helper, SEQUENCE(r1), r2, r3, r4, r5);
}

const hive_wrapper_t hive_tracing_wrappers[HIVE_FUNCS] = {
	OWN(current_task_under_cgroup),
	OWN(get_current_comm),
	OWN(get_func_arg),
	OWN(get_func_ret),
	OWN(get_ns_current_pid_tgid),
	OWN(get_stack),
	OWN(get_stackid),
	OWN(perf_event_output),
	OWN(perf_event_read_value),
	OWN(perf_prog_read_value),
	OWN(probe_read),
	OWN(probe_read_user),
	OWN(seq_printf),
	OWN(seq_write),
	OWN(skb_output),
	OWN(strtol),
	OWN(trace_printk),
	OWN(trace_vprintk),
	OWN(xdp_output),
	SHARED(get_attach_cookie, on_context),
	SHARED(get_current_ancestor_cgroup_id, plain),
	SHARED(get_current_cgroup_id, plain),
	SHARED(get_current_pid_tgid, plain),
	SHARED(get_current_task, plain),
	SHARED(get_current_task_btf, plain),
	SHARED(get_current_uid_gid, plain),
	SHARED(get_func_arg_cnt, on_context),
	SHARED(get_func_ip, on_context),
	SHARED(get_numa_node_id, plain),
	SHARED(get_prandom_u32, plain),
	SHARED(get_smp_processor_id, plain),
	SHARED(jiffies64, plain),
	SHARED(ktime_get_boot_ns, plain),
	SHARED(ktime_get_coarse_ns, plain),
	SHARED(ktime_get_ns, plain),
	SHARED(ktime_get_tai_ns, plain),
	SHARED(probe_read_kernel, probe_read),
	SHARED(probe_read_kernel_str, probe_read),
	SHARED(probe_read_str, probe_read),
	SHARED(probe_read_user_str, probe_read_user),
	SHARED(send_signal, plain),
	SHARED(send_signal_thread, plain),
	SHARED(strtoul, strtol),
};
