// SPDX-License-Identifier: GPL-2.0-only
/* Invokes each type of program: gives it its input, and takes back what it may change. */

#include <linux/pkt_cls.h>
#include <linux/trace_events.h>
#include <net/flow_dissector.h>
#include <net/xdp.h>

#include "input.h"

/* An interrupt between the test and the store finishes its own run before this one begins. */
static __always_inline struct hive_run *begin(struct hive *hive, const void *context)
{
	struct hive_run *run;
	void *fields;

	preempt_disable_notrace();
	fields = this_cpu_ptr(hive->first_fields);
	while (unlikely(READ_ONCE(hive_run_at((u64)fields)->busy))) {
		run = hive_run_at((u64)fields)->nested;
		if (!run) {
			bpf_prog_inc_misses_counter(hive->prog);
			preempt_enable_notrace();
			return NULL;
		}
		fields = &run->fields;
	}
	/* So that one register serves both this code and the program's. */
	OPTIMIZER_HIDE_VAR(fields);
	run = hive_run_at((u64)fields);
	/* This spares the caller its test. */
	if (!run)
		__builtin_unreachable();
	WRITE_ONCE(run->busy, (unsigned long)hive);
	barrier();
	run->context = (void *)context;
	return run;
}

static noinline u32 do_chores(struct hive_run *run, u32 result)
{
	hive_release_all(run);
	run->reach = round_up(run->wanted_reach, HIVE_HEAD_STEP);
	run->usual_metadata = HIVE_UNUSUAL;
	if (run->chores & HIVE_FAULTED) {
		result = run->hive->kind->failure;
		if (run->hive->makes_tail_calls)
			hive_cancel_tail_call();
	}
	run->chores = 0;
	return result;
}

static __always_inline u32 release(struct hive_run *run, u32 result)
{
	barrier();
	WRITE_ONCE(run->busy, 0);
	preempt_enable_notrace();
	return result;
}

static __always_inline u32 end(struct hive_run *run, u32 result)
{
	return release(run, unlikely(run->chores) ? do_chores(run, result) : result);
}

/*
 * The entry and the exit: World.Entered in Surety/Spec/Hive.lean. They switch as
 * hive_enter_space() and hive_switch_to() do. The run comes back through @run,
 * which spares the compiler from saving it.
 */
static __always_inline u32 enter(struct hive_run **run, u64 context)
{
	register void *fields asm("x23") = &(*run)->fields;
	register u64 argument asm("x0") = context;
	register u64 result asm("x7");

	(*run)->context_handle = context;
	asm volatile("	ldp	x24, x25, [x23, %[window]]\n"
		     "	ldp	x26, x10, [x23, %[frame]]\n"
		     "	ldp	x11, x12, [x23, %[inner]]\n"
		     "	mov	x28, %[fuel]\n"
		     "	cbnz	x11, 1f\n"
		     "	adr	x27, 3f\n"
		     "	blr	x10\n"
		     "1:	ldp	x13, x14, [x23, %[outer]]\n"
		     "	mrs	x15, ttbr0_el1\n"
		     "	mrs	x16, ttbr1_el1\n"
		     "	stp	x15, x16, [x13]\n"
		     "	msr	ttbr0_el1, x14\n"
		     "	msr	ttbr1_el1, x12\n"
		     "	msr	ttbr0_el1, x11\n"
		     "	isb\n"
		     "	adr	x27, 2f\n"
		     "	blr	x10\n"
		     "2:	ldp	x13, x14, [x23, %[outer]]\n"
		     "	ldp	x15, x16, [x13]\n"
		     "	msr	ttbr0_el1, x14\n"
		     "	msr	ttbr1_el1, x16\n"
		     "	msr	ttbr0_el1, x15\n"
		     "	isb\n"
		     "3:"
		     : "=r"(result), "+r"(argument), "+r"(fields)
		     : [window] "i"(HIVE_RUN_WINDOW), [frame] "i"(HIVE_RUN_FRAME),
		       [inner] "i"(HIVE_RUN_INNER), [outer] "i"(HIVE_RUN_OUTER), [fuel] "i"(HIVE_FUEL)
		     : "x1", "x2", "x3", "x4", "x5", "x6", "x8", "x9", "x10", "x11", "x12", "x13",
		       "x14", "x15", "x16", "x17", "x19", "x20", "x21", "x22", "x24", "x25", "x26",
		       "x27", "x28", "x30", "cc", "memory");
	*run = hive_run_at((u64)fields);
	return result;
}

static __always_inline u64 new_context_handle(struct hive_run *run)
{
	return run->context_handle + HIVE_SERIAL_STEP;
}

static __always_inline u32 finish(struct hive_run *run, u64 context)
{
	u32 result = enter(&run, context);

	return end(run, result);
}

static unsigned int invoke_without_context(const void *context, const struct bpf_insn *insns)
{
	struct hive_run *run = begin(hive_of(insns), context);

	return run ? finish(run, 0) : 0;
}

static unsigned int invoke_with_object(const void *context, const struct bpf_insn *insns)
{
	struct hive_run *run = begin(hive_of(insns), context);

	return run ? finish(run, new_context_handle(run)) : 0;
}

/* For copies that are too short for memcpy(), and not empty. */
static __always_inline void copy_pairs(void *to, const void *from, u64 size)
{
	u64 first, second;

	asm volatile("1:	ldp	%0, %1, [%2], #16\n"
		     "	stp	%0, %1, [%3], #16\n"
		     "	subs	%4, %4, #16\n"
		     "	b.hi	1b"
		     : "=&r"(first), "=&r"(second), "+r"(from), "+r"(to), "+r"(size)
		     : : "cc", "memory");
}

/* Fills whole words. perf's records end half-way through one. */
static __always_inline void copy_words(void *to, const void *from, u32 size)
{
	u32 pairs = round_down(size, 2 * sizeof(u64));
	u64 *rest = to + pairs;

	if (pairs)
		copy_pairs(to, from, pairs);
	from += pairs;
	if (size & sizeof(u64)) {
		*rest++ = *(u64 *)from;
		from += sizeof(u64);
	}
	if (size & sizeof(u32))
		*rest = *(u32 *)from;
}

#ifdef CONFIG_BPF_EVENTS
/* A record's first word is the address of some registers, which the program must not see. */
static unsigned int invoke_tracepoint(const void *record, const struct bpf_insn *insns)
{
	u32 size = (*(struct pt_regs **)record)->orig_x0;
	struct hive_run *run;
	u64 *copy;

	if (size - sizeof(u64) > PERF_MAX_TRACE_SIZE - sizeof(u64))
		return 0;
	run = begin(hive_of(insns), record);
	if (!run)
		return 0;
	copy = hive_make_room(run, round_up(size, sizeof(u64)));
	copy_words(copy + 1, record + sizeof(u64), size - sizeof(u64));
	copy[0] = 0;
	return finish(run, run->input_pointer);
}

/* A test run has none. */
static __always_inline const struct bpf_raw_event_map *current_tracepoint(void)
{
	return container_of(current->bpf_ctx, struct bpf_trace_run_ctx, run_ctx)->tracepoint;
}

static unsigned int invoke_raw_tracepoint(const void *context, const struct bpf_insn *insns)
{
	const struct bpf_raw_event_map *tracepoint = current_tracepoint();
	u32 size = tracepoint ? (u8)tracepoint->num_args * sizeof(u64) : 0;
	struct hive_run *run = begin(hive_of(insns), context);

	if (!run)
		return 0;
	copy_words(hive_make_room(run, size), context, size);
	return finish(run, run->input_pointer);
}

/* The first argument is its buffer. */
static unsigned int invoke_writable_tracepoint(const void *context, const struct bpf_insn *insns)
{
	const struct bpf_raw_event_map *tracepoint = current_tracepoint();
	u32 size, writable = tracepoint ? tracepoint->writable_size : 0, result;
	struct hive_run *run;
	u64 *arguments;

	if (!writable)
		return invoke_raw_tracepoint(context, insns);
	size = tracepoint->num_args * sizeof(u64);
	run = size + writable <= SZ_4K ? begin(hive_of(insns), context) : NULL;
	if (!run)
		return 0;
	arguments = memcpy(hive_make_room(run, size + writable), context, size);
	memcpy((void *)arguments + size, *(void **)context, writable);
	arguments[0] = run->input_pointer + size;
	result = enter(&run, run->input_pointer);
	if (!(run->chores & HIVE_FAULTED))
		memcpy(*(void **)context, (void *)arguments + size, writable);
	return end(run, result);
}

/* The input has had their size since the load. */
static unsigned int invoke_with_arguments(const void *context, const struct bpf_insn *insns)
{
	struct hive_run *run = begin(hive_of(insns), context);

	if (!run)
		return 0;
	copy_words(run->input_start, context, run->input_size & -sizeof(u64));
	return finish(run, run->input_pointer);
}

/* Other programs may be writing to the value, so only the bytes that this one changes go back. */
static unsigned int invoke_on_element(const void *context, const struct bpf_insn *insns)
{
	const struct bpf_iter__bpf_map_elem *element = context;
	u32 key_size = element->key ? element->map->key_size : 0, result;
	u32 value_size = element->value ? hive_iterated_size(element->map) : 0;
	u32 value_at = sizeof(*element) + round_up(key_size, sizeof(u64));
	struct hive_run *run = begin(hive_of(insns), context);
	struct bpf_iter__bpf_map_elem *copy;
	u8 *value, *original;

	if (!run)
		return 0;
	copy = hive_make_room(run, value_at + round_up(value_size, sizeof(u64)));
	original = (void *)copy + run->input_size;
	*copy = *element;
	copy->key = key_size ? (void *)run->input_pointer + sizeof(*copy) : NULL;
	copy->value = value_size ? (void *)run->input_pointer + value_at : NULL;
	memcpy(copy + 1, element->key, key_size);
	value = memcpy((void *)copy + value_at, memcpy(original, element->value, value_size),
		       value_size);
	result = enter(&run, run->input_pointer);
	for (u32 i = 0; i < value_size && !(run->chores & HIVE_FAULTED); i++)
		if (value[i] != original[i])
			((u8 *)element->value)[i] = value[i];
	return end(run, result);
}
#endif

static noinline u32 finish_with_packet(struct hive_run *run, u32 result)
{
	return end(run, hive_export_packet(run) ? result : run->hive->kind->failure);
}

static noinline u32 run_on_unusual_packet(void *fields)
{
	struct hive_run *run = hive_run_at((u64)fields);
	u32 result;

	if (!hive_import_packet(run))
		return end(run, XDP_ABORTED);
	result = enter(&run, new_context_handle(run));
	return finish_with_packet(run, result);
}

/* Most packets lie as the last one did, and then only the head and the end are new. */
static __always_inline u32 run_xdp(const struct xdp_buff *xdp, struct hive *hive, bool writes)
{
	struct hive_run *run = begin(hive, xdp);
	u64 size, head, metadata, data_end;
	void *data;
	u32 result;

	if (unlikely(!run))
		return XDP_ABORTED;
	data = xdp->data;
	size = xdp->data_end - data;
	metadata = run->usual_metadata;
	head = run->input_size;
	/* Neighbours are loaded in pairs only if no branch comes between. */
	asm volatile("" : : "r"(size), "r"(head));
	if (unlikely(data - xdp->data_meta != metadata || size - head > HIVE_PACKET_TAIL))
		return run_on_unusual_packet(&run->fields);
	data_end = run->input_pointer + size;
	copy_pairs(run->input_start, data, head);
	run->data_end = data_end;
	result = enter(&run, new_context_handle(run));
	if (unlikely(run->chores))
		return finish_with_packet(run, result);
	if (writes)
		copy_pairs(((struct xdp_buff *)run->context)->data, run->input_start, run->input_size);
	return release(run, result);
}

static unsigned int invoke_xdp(const void *context, const struct bpf_insn *insns)
{
	return run_xdp(context, hive_of(insns), true);
}

static unsigned int invoke_reading_xdp(const void *context, const struct bpf_insn *insns)
{
	return run_xdp(context, hive_of(insns), false);
}

static unsigned int invoke_classifier(const void *skb, const struct bpf_insn *insns)
{
	struct hive_run *run = begin(hive_of(insns), skb);
	u32 result;

	if (!run)
		return TC_ACT_SHOT;
	if (!hive_import_packet(run))
		return end(run, TC_ACT_SHOT);
	result = enter(&run, new_context_handle(run));
	return finish_with_packet(run, result);
}

static unsigned int invoke_dissector(const void *context, const struct bpf_insn *insns)
{
	struct bpf_flow_keys *keys = ((const struct bpf_flow_dissector *)context)->flow_keys;
	struct hive_run *run = begin(hive_of(insns), context);
	u32 result;

	if (!run)
		return BPF_DROP;
	if (!hive_import_packet(run))
		return end(run, BPF_DROP);
	memcpy((void *)run->shadow + (u32)run->flow_keys, keys, sizeof(*keys));
	result = enter(&run, new_context_handle(run));
	if (!(run->chores & HIVE_FAULTED))
		memcpy(keys, (void *)run->shadow + (u32)run->flow_keys, sizeof(*keys));
	return end(run, result);
}

bpf_func_t hive_invoker_of(const struct hive *hive)
{
	bool uses_context = hive->facts[0].live & BIT(BPF_REG_1);

#ifdef CONFIG_BPF_EVENTS
	if (hive->iterates_map)
		return invoke_on_element;
#endif
	if (hive->kind->packets == HIVE_XDP_PACKET && !hive->writes_packet)
		return invoke_reading_xdp;
	return hive->kind->context_is_input && !uses_context ? invoke_without_context :
							       hive->kind->invoke;
}

#define PACKETS(kind) .packets = kind, .input_size = HIVE_MAX_PACKET, .tail_size = HIVE_PACKET_TAIL

/* With more than one level, a type runs in interrupts too. Linux keeps the others from nesting. */
static const struct hive_kind kinds[] = {
	[BPF_PROG_TYPE_SOCKET_FILTER] = {
		&sk_filter_verifier_ops, invoke_with_object, .levels = 3, .has_sockets = true,
	},
	[BPF_PROG_TYPE_XDP] = {
		&xdp_verifier_ops, invoke_xdp, .levels = 1, .failure = XDP_ABORTED,
		PACKETS(HIVE_XDP_PACKET), .input_is_writable = true, .has_sockets = true,
	},
	[BPF_PROG_TYPE_SCHED_CLS] = {
		&tc_cls_act_verifier_ops, invoke_classifier, .levels = 2, .failure = TC_ACT_SHOT,
		PACKETS(HIVE_SKB_PACKET), .input_is_writable = true, .has_sockets = true,
	},
	[BPF_PROG_TYPE_FLOW_DISSECTOR] = {
		&flow_dissector_verifier_ops, invoke_dissector, .levels = 3, .failure = BPF_DROP,
		PACKETS(HIVE_FLOW_PACKET),
	},
#ifdef CONFIG_BPF_EVENTS
	/* It can be a uprobe's and a kprobe's at once. */
	[BPF_PROG_TYPE_KPROBE] = { &kprobe_verifier_ops, invoke_with_object, .levels = 2 },
	[BPF_PROG_TYPE_PERF_EVENT] = { &perf_event_verifier_ops, invoke_with_object, .levels = 1 },
	[BPF_PROG_TYPE_TRACEPOINT] = {
		&tracepoint_verifier_ops, invoke_tracepoint, .levels = 1,
		.input_size = PERF_MAX_TRACE_SIZE, .context_is_input = true,
	},
	[BPF_PROG_TYPE_RAW_TRACEPOINT] = {
		&raw_tracepoint_verifier_ops, invoke_raw_tracepoint, .levels = 1,
		.input_size = SZ_4K, .context_is_input = true,
	},
	[BPF_PROG_TYPE_RAW_TRACEPOINT_WRITABLE] = {
		&raw_tracepoint_writable_verifier_ops, invoke_writable_tracepoint, .levels = 1,
		.input_size = SZ_4K, .input_is_writable = true, .context_is_input = true,
	},
	[BPF_PROG_TYPE_TRACING] = {
		&tracing_verifier_ops, invoke_with_arguments, .levels = 1,
		.input_size = SZ_4K, .context_is_input = true,
	},
#endif
};

const struct hive_kind *hive_kind_of(enum bpf_prog_type type, enum bpf_attach_type hook)
{
#ifdef CONFIG_BPF_EVENTS
	static const struct hive_kind iterator = {
		&tracing_verifier_ops, invoke_with_arguments, .levels = 1,
		.input_size = HIVE_MAX_ELEMENT + SZ_4K, .tail_size = HIVE_MAX_ELEMENT,
		.input_is_writable = true, .context_is_input = true,
	};

	if (type == BPF_PROG_TYPE_TRACING && hook == BPF_TRACE_ITER)
		return &iterator;
#endif
	if (type == BPF_PROG_TYPE_TRACING && hook != BPF_TRACE_RAW_TP &&
	    hook != BPF_TRACE_FENTRY && hook != BPF_TRACE_FEXIT)
		return NULL;
	/* An action is a classifier that tc calls from elsewhere. */
	if (type == BPF_PROG_TYPE_SCHED_ACT)
		type = BPF_PROG_TYPE_SCHED_CLS;
	return type < ARRAY_SIZE(kinds) && kinds[type].ops ? &kinds[type] : NULL;
}
