// SPDX-License-Identifier: GPL-2.0-only
/* Programs with typed pointers, callbacks, tail calls and sockets, which the verifier accepts too. */

#include <asm/ptrace.h>
#include <linux/bpf.h>
#include <linux/bpf_perf_event.h>
#include <linux/pkt_cls.h>

#include <bpf/bpf_core_read.h>
#include <bpf/bpf_endian.h>
#include <bpf/bpf_helpers.h>
#include <bpf/bpf_tracing.h>

#include "observed.h"

#define MAP(name, kind, key_type, value_type, count) \
	struct {                                     \
		__uint(type, BPF_MAP_TYPE_##kind);   \
		__uint(max_entries, count);          \
		__type(key, key_type);               \
		__type(value, value_type);           \
	} name SEC(".maps")

MAP(numbers, HASH, __u32, __u64, 1000);
MAP(cgroups, CGROUP_ARRAY, __u32, __u32, 1);
MAP(next, PROG_ARRAY, __u32, __u32, 2);
MAP(sockets, XSKMAP, __u32, __u32, 4);
MAP(devices, DEVMAP, __u32, __u32, 4);

struct observed observed SEC(".data");
const volatile int walks_hash SEC(".rodata.walks") = 1;

#pragma clang attribute push(__attribute__((preserve_access_index)), apply_to = record)
struct task_struct {
	int pid, no_such_field;
	struct task_struct *real_parent;
	struct completion *vfork_done;
};

struct completion {
	unsigned int done;
};

struct bpf_iter_meta {
	struct seq_file *seq;
};

struct bpf_iter__bpf_map_elem {
	struct bpf_iter_meta *meta;
	__u32 *key;
	__u64 *value;
};
#pragma clang attribute pop

static __noinline int pid_of(struct task_struct *task)
{
	return task->pid;
}

struct search {
	struct task_struct *task;
	long pid;
};

static long read_pid(__u32 round, struct search *search)
{
	search->pid = search->task->pid;
	return 0;
}

SEC("tp_btf/task_rename") int BPF_PROG(on_rename, struct task_struct *task)
{
	struct search search = { task };

	observed.pid = task->pid;
	observed.parent_pid = task->real_parent->pid;
	observed.pid_in_function = pid_of(bpf_get_current_task_btf());
	bpf_loop(1, read_pid, &search, 0);
	observed.pid_in_callback = search.pid;
	observed.through_null = 1 + task->vfork_done->done;
	observed.missing_field = bpf_core_field_exists(task->no_such_field) ? task->no_such_field : -1;
	observed.under_cgroup = bpf_current_task_under_cgroup(&cgroups, 0);
	/* The first two are the program's own. */
	bpf_get_stack(ctx, observed.frames, sizeof(observed.frames), 2);
	return 0;
}

SEC("fentry/bpf_fentry_test2") int BPF_PROG(on_entry, int first, __u64 second)
{
	observed.fentry_argument = 10 * first + second;
	return 0;
}

SEC("fexit/bpf_fentry_test2") int BPF_PROG(on_exit, int first, __u64 second, int result)
{
	observed.fexit_result = result;
	observed.argument_count = bpf_get_func_arg_cnt(ctx);
	return 0;
}

SEC("uprobe") int BPF_KPROBE(on_call, long argument)
{
	observed.uprobe_argument = argument;
	return 0;
}

SEC("uretprobe") int BPF_KRETPROBE(on_return, long result)
{
	observed.uretprobe_result = result;
	return 0;
}

SEC("perf_event") int on_sample(struct bpf_perf_event_data *sample)
{
	observed.sample_period = sample->sample_period;
	observed.sampled_address = sample->regs.pc != 0;
	return 0;
}

SEC("iter/bpf_map_elem") int double_each(struct bpf_iter__bpf_map_elem *context)
{
	__u64 *value = context->value;
	__u32 *key = context->key;

	if (!key || !value)
		return 0;
	*value *= 2;
	if (*key == 7)
		BPF_SEQ_PRINTF(context->meta->seq, "%u is %llu", *key, *value);
	return 0;
}

static long add_round(__u32 round, long *sum)
{
	*sum += round;
	return round == 99;
}

/* It replaces the even ones, and deletes the rest. */
static long visit(void *map, __u32 *key, __u64 *value, long *sum)
{
	__u64 new = *value + 1;

	*sum += *key * *value;
	if (*key % 2)
		bpf_map_delete_elem(map, key);
	else
		bpf_map_update_elem(map, key, &new, BPF_EXIST);
	return 0;
}

static long go_on(void *map, __u32 *key, __u64 *value, void *unused)
{
	return 0;
}

SEC("xdp") int count_tail_calls(struct xdp_md *frame)
{
	observed.tail_calls++;
	bpf_tail_call(frame, &next, 0);
	return XDP_PASS;
}

SEC("xdp") int mark_packet(struct xdp_md *frame)
{
	__u8 *data = (void *)(long)frame->data;

	if (data + 2 > (__u8 *)(long)frame->data_end)
		return 0;
	data[1] = data[0];
	return 77;
}

static __noinline int call_nested(struct xdp_md *frame)
{
	volatile int missed = 1;

	bpf_tail_call(frame, &next, 1);
	return missed;
}

SEC("xdp") int on_frame(struct xdp_md *frame)
{
	__u8 *data = (void *)(long)frame->data;
	struct bpf_xdp_sock *socket;
	long sum = 0, keys = 0;
	__u32 key = 0, *device;

	if (data + 1000 > (__u8 *)(long)frame->data_end)
		return XDP_ABORTED;
	observed.last_byte = data[999];
	data[0] = data[998]++;
	observed.nested_result = call_nested(frame);
	observed.loop_rounds = bpf_loop(1000, add_round, &sum, 0);
	observed.loop_sum = sum;
	if (walks_hash) {
		observed.elements = bpf_for_each_map_elem(&numbers, visit, &keys, 0);
		observed.key_sum = keys;
		observed.left_in_hash = bpf_for_each_map_elem(&numbers, go_on, 0, 0);
	}
	socket = bpf_map_lookup_elem(&sockets, &key);
	observed.queue = socket ? 1 + socket->queue_id : 0;
	device = bpf_map_lookup_elem(&devices, &key);
	observed.device = device ? *device : 0;
	bpf_tail_call(frame, &next, 0);
	return XDP_DROP;
}

SEC("tc") int on_segment(struct __sk_buff *packet)
{
	struct bpf_sock_tuple tuple = { .ipv4.dport = bpf_htons(PORT) };
	struct bpf_sock *found, *other;
	struct bpf_tcp_sock *tcp;
	__u8 *data, stored = 5;

	packet->mark = 3;
	packet->cb[1] = packet->mark + packet->len;
	observed.mark = packet->cb[1];
	found = bpf_skc_lookup_tcp(packet, &tuple, sizeof(tuple.ipv4), BPF_F_CURRENT_NETNS, 0);
	if (!found)
		return TC_ACT_SHOT;
	other = bpf_sk_fullsock(found);
	observed.socket_protocol = other ? other->protocol : 0;
	tcp = bpf_tcp_sock(found);
	observed.window = tcp ? tcp->snd_cwnd : 0;
	other = bpf_get_listener_sock(found);
	observed.listener_port = other ? other->src_port : 0;
	bpf_sk_release(found);

	bpf_skb_change_tail(packet, 1100, 0);
	bpf_skb_store_bytes(packet, 1050, &stored, 1, 0);
	data = (void *)(long)packet->data;
	if (data + 1100 <= (__u8 *)(long)packet->data_end)
		data[20] = data[1099] = data[1050] + 1;
	return TC_ACT_OK;
}

SEC("flow_dissector") int on_flow(struct __sk_buff *packet)
{
	struct bpf_flow_keys *keys = packet->flow_keys;
	__u8 *data = (void *)(long)packet->data;

	if (data + 100 > (__u8 *)(long)packet->data_end)
		return BPF_DROP;
	observed.flow_protocol = keys->n_proto;
	keys->ip_proto = data[99];
	return BPF_OK;
}

char LICENSE[] SEC("license") = "GPL";
