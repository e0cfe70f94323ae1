// SPDX-License-Identifier: GPL-2.0-only
/* Every helper that each type of program may call, with the kernel's addresses and with random arguments. */

#include "lib/harness.h"

#define ROUNDS 12

static const struct type {
	const char *name;
	enum bpf_prog_type type;
	/* So that a helper which is lost shows. It leaves out perf_event_read_value. */
	int helpers;
} types[] = {
	{ "socket filter", SOCKET_FILTER, 40 },
	{ "XDP", XDP, 52 },
	{ "tc", CLASSIFIER, 73 },
	{ "flow dissector", DISSECTOR, 36 },
	{ "raw tracepoint", RAW_TRACEPOINT, 45 },
	{ "typed tracepoint", ON_SEND, 47 },
	{ "iterator", ITERATOR, 48 },
	{ "perf event", PERF_EVENT, 46 },
	{ "fexit", FEXIT, 51 },
};

/* These take only numbers. */
static const char harmless[] =
	" get_current_ancestor_cgroup_id get_current_cgroup_id get_current_pid_tgid get_current_task"
	" get_current_task_btf get_current_uid_gid get_numa_node_id get_prandom_u32 get_smp_processor_id"
	" jiffies64 ktime_get_boot_ns ktime_get_coarse_ns ktime_get_ns ktime_get_tai_ns redirect"
	" redirect_peer send_signal send_signal_thread ";

/* What a register can be given. r9 has the context, and r8 its first word. */
static const char *const arguments[] = {
	"mov r%d, r9", "mov r%d, r9", "mov r%d, r8", "mov r%d, 0", "mov r%d, 0", "mov r%d, 4", "mov r%d, 8",
	"mov r%d, 14", "mov r%d, -1", "lddw r%d, value:memory", "lddw r%d, value:memory",
	"lddw r%d, value:constants", "lddw r%d, kernel_guard", "lddw r%d, user_guard", "lddw r%d, other_guard",
	"lddw r%d, map:hash", "lddw r%d, map:lru", "lddw r%d, map:trie", "lddw r%d, map:ring",
	"lddw r%d, map:cgroups", "lddw r%d, map:sockets", "lddw r%d, map:devices", "lddw r%d, map:stacks",
	"lddw r%d, map:events",
};

static int load_call(enum bpf_prog_type type, size_t helper, bool is_random)
{
	char text[512], *end = stpcpy(text, type >= ON_RENAME ? "mov r9, r1; ldxdw r8, [r1+0];" : "mov r9, r1;");

	for (int number = 1; number <= 5; number++) {
		/* Most take the context first. */
		size_t choice = number == 1 && random() % 2 ? 0 : random() % COUNT(arguments);

		end += sprintf(end, is_random ? arguments[choice] : "lddw r%d, kernel_guard", number);
		*end++ = ';';
	}
	/* A loop looks at its flags first. */
	sprintf(end, "%s fault: call %zu; mov r0, 0; exit",
		helper == BPF_FUNC_loop || helper == BPF_FUNC_for_each_map_elem ? "mov r4, 0;" : "", helper);
	return try_load(type, text);
}

static void run_and_close(int program)
{
	run(program);
	close(program);
	check_guards();
}

static void try_helper(enum bpf_prog_type type, size_t helper, int program)
{
	char word[64];

	snprintf(word, sizeof(word), " %s ", helper_name(helper));
	run(program);
	CHECK_EQ(!count_faults(program), !!strstr(harmless, word));
	close(program);
	for (int round = 0; round < ROUNDS; round++) {
		program = load_call(type, helper, true);
		CHECK(program >= 0);
		run_and_close(program);
	}
}

/* Only some releases of Linux 6.12 give this helper to programs, so the verifier is asked. */
static bool may_read_counters(enum bpf_prog_type type)
{
	char text[32];
	struct assembly *assembly;

	sprintf(text, "call %d; exit", BPF_FUNC_perf_event_read_value);
	assembly = assemble(text);
	/* If it knows the helper, it refuses the arguments. */
	CHECK(load_code(type, assembly->code, assembly->length, 0) < 0);
	return !strstr(load_log, "cannot use helper");
}

static void try_every_helper(const void *argument)
{
	const struct type *type = argument;
	int count = 0;

	sigprocmask(SIG_BLOCK, memset(&(sigset_t){}, 0xff, sizeof(sigset_t)), NULL);
	srandom(atoi(getenv("SURETY_TEST_SEED") ?: "1"));
	for (size_t helper = 0; helper_name(helper); helper++) {
		int program = load_call(type->type, helper, false);

		snprintf(doing, sizeof(doing), "%s", helper_name(helper));
		if (program < 0) {
			CHECK(strstr(load_log, "may not call"));
			continue;
		}
		try_helper(type->type, helper, program);
		count++;
	}
	CHECK_EQ(count, type->helpers + may_read_counters(type->type));
}

int main(void)
{
	for (size_t i = 0; i < COUNT(types); i++) {
		if (types[i].type == FEXIT && !has_trampolines())
			skip_case(types[i].name, "this kernel has no fentry");
		else
			run_case(types[i].name, try_every_helper, &types[i]);
	}
	return finish_cases();
}
