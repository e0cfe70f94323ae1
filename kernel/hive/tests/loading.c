// SPDX-License-Identifier: GPL-2.0-only
/* What is refused at load, and that isolated and verified things stay apart. */

#include "lib/harness.h"

#include <linux/capability.h>
#include <sys/syscall.h>

static const struct refusal {
	const char *message, *text;
} refusals[] = {
	{ "opcode 0xff is unknown", "raw 0xff 0 0 0 0; exit" },
	{ "opcode 0xb7 is unknown", "raw 0xb7 11 0 0 0; exit" },
	{ "opcode 0xdb is unknown", "raw 0xdb 10 1 -8 0x20; exit" },
	{ "opcode 0x20 is unknown", "raw 0x20 0 0 1 0; exit" },
	{ "instruction 0: r10 is read-only", "add r10, 8; exit" },
	{ "instruction 1: r10 is read-only", "mov r0, 0; lock fetch add [r10-8], r10; exit" },
	{ "jumps to no instruction", "ja +1; exit" },
	{ "jumps to no instruction", "ja -2; exit" },
	{ "jumps to no instruction", "ja +1; lddw r0, 1; exit" },
	{ "jumps to no instruction", "call local other; ja other; other: exit" },
	{ "calls no function", "call local +5; exit" },
	{ "calls no function", "call local +1; lddw r0, 1; exit" },
	{ "must end with an exit", "mov r0, 0" },
	{ "must end with an exit", "call local other; other: exit" },
	{ "second half is missing", "exit; raw 0x18 0 0 0 0" },
	{ "may not call bpf_timer_init", "call timer_init; exit" },
	{ "invalid func unknown#195896080", "ldxw r0, [r1+0]; jeq r0, 0, +1; call 0xbad2310; exit" },
	{ "calls no function", "lddw r2, function:+5; exit" },
	{ "may not call bpf_probe_write_user", "call probe_write_user; exit" },
	{ "may not call bpf_skb_load_bytes", "call skb_load_bytes; exit" },
	{ "may not call unknown", "call -1; exit" },
	{ "cannot call a kernel function", "raw 0x85 0 2 0 1; exit" },
	{ "cannot refer to a kernel symbol", "raw 0x18 0 3 0 1; raw 0 0 0 0 0; exit" },
	{ "is no map's descriptor", "raw 0x18 0 1 0 999; raw 0 0 0 0 0; exit" },
	{ "has no such variable", "lddw r0, value:hash; exit" },
	{ "only a socket filter", "ldabsb 0; exit" },
};

static void refuse(const void *argument)
{
	const struct refusal *refusal = argument;

	CHECK_EQ(try_load(XDP, refusal->text), -EINVAL);
	snprintf(doing, sizeof(doing), "%.100s", load_log);
	CHECK(strstr(load_log, refusal->message));
}

static void isolation_needs_privilege(void)
{
	set_sysctl("kernel/unprivileged_bpf_disabled", 0);
	become_user(NOBODY);
	CHECK(load_code(SOCKET_FILTER, assemble("mov r0, 0; exit")->code, 2, 0) >= 0);
	CHECK_EQ(try_load(SOCKET_FILTER, "mov r0, 0; exit"), -EPERM);
	CHECK_EQ(make_map(BPF_MAP_TYPE_ARRAY, 4, 8, 1, BPF_F_ISOLATED), -EPERM);
}

static void keep_capabilities(__u64 kept)
{
	struct __user_cap_header_struct header = { .version = _LINUX_CAPABILITY_VERSION_3 };
	struct __user_cap_data_struct data[] = { { kept, kept, 0 }, { kept >> 32, kept >> 32, 0 } };

	CHECK(!syscall(SYS_capset, &header, data));
}

static void isolation_needs_the_privilege_that_ends_spectre_hardening(void)
{
	keep_capabilities(1ULL << CAP_BPF | 1ULL << CAP_PERFMON);
	CHECK(try_load(SOCKET_FILTER, "mov r0, 0; exit") >= 0);
	keep_capabilities(1ULL << CAP_BPF);
	CHECK(load_code(SOCKET_FILTER, assemble("mov r0, 0; exit")->code, 2, 0) >= 0);
	CHECK_EQ(try_load(SOCKET_FILTER, "mov r0, 0; exit"), -EPERM);
	CHECK(strstr(load_log, "CAP_PERFMON"));
}

static void only_an_isolated_program_can_ask_to_be_disabled(void)
{
	CHECK_EQ(load_code(XDP, assemble("mov r0, 0; exit")->code, 2, BPF_F_DISABLE_ON_FAULT), -EINVAL);
}

static void other_types_are_refused(void)
{
	CHECK_EQ(try_load(BPF_PROG_TYPE_CGROUP_SKB, "exit"), -EOPNOTSUPP);
	CHECK(strstr(load_log, "cannot be isolated"));
	CHECK_EQ(make_map(BPF_MAP_TYPE_QUEUE, 0, 8, 1, BPF_F_ISOLATED), -EOPNOTSUPP);
	CHECK_EQ(make_map(BPF_MAP_TYPE_ARRAY, 8, 8, 1, BPF_F_ISOLATED), -EINVAL);
	CHECK_EQ(make_map(BPF_MAP_TYPE_ARRAY, 4, 4096, 1 << 20, BPF_F_ISOLATED), -E2BIG);
}

static void maps_stay_with_their_kind_of_program(void)
{
	LIBBPF_OPTS(bpf_map_create_opts, outer, .inner_map_fd = maps[HASH]);
	int inner = outer.inner_map_fd, key = 0;

	CHECK_EQ(load_code(XDP, assemble("lddw r1, map:locked; mov r0, 0; exit")->code, 4, 0), -EINVAL);
	CHECK(strstr(load_log, "is for isolated programs"));
	maps[SPARE] = bpf_map_create(BPF_MAP_TYPE_ARRAY_OF_MAPS, NULL, 4, 4, 1, &outer);
	CHECK_EQ(bpf_map_update_elem(maps[SPARE], &key, &inner, 0), 0);
	CHECK_EQ(try_load(XDP, "lddw r1, map:spare; exit"), -EINVAL);

	outer.inner_map_fd = maps[SPARE] = make_map(BPF_MAP_TYPE_HASH, 4, 8, 16, 0);
	CHECK_EQ(try_load(XDP, "lddw r1, map:spare; exit"), -EINVAL);
	CHECK(strstr(load_log, "was made without BPF_F_ISOLATED"));
	/* Linux would look into the inner map as into one of its own. */
	CHECK_EQ(try_write("/proc/hive/default", "isolate"), 0);
	inner = make_map(BPF_MAP_TYPE_HASH, 4, 8, 16, 0);
	CHECK_EQ(bpf_map_update_elem(bpf_map_create(BPF_MAP_TYPE_ARRAY_OF_MAPS, NULL, 4, 4, 1, &outer),
				     &key, &inner, 0), -EINVAL);
}

static int load_verified(const char *text)
{
	struct assembly *assembly = assemble(text);

	return load_code(XDP, assembly->code, assembly->length, 0);
}

static void no_tail_call_leads_from_one_kind_of_program_to_the_other(void)
{
	const char *caller = "lddw r2, map:programs; mov r3, 0; call tail_call; mov r0, 0; exit";
	int isolated = load(XDP, "exit"), verified = load_verified("mov r0, 0; exit"), key = 0;

	CHECK(load_verified(caller) >= 0);
	CHECK_EQ(bpf_map_update_elem(maps[PROGRAMS], &key, &isolated, 0), -EINVAL);
	CHECK_EQ(try_load(XDP, caller), -EINVAL);

	maps[PROGRAMS] = make_map(BPF_MAP_TYPE_PROG_ARRAY, 4, 4, 1, 0);
	CHECK_EQ(bpf_map_update_elem(maps[PROGRAMS], &key, &isolated, 0), 0);
	CHECK_EQ(bpf_map_update_elem(maps[PROGRAMS], &key, &verified, 0), -EINVAL);
	CHECK_EQ(load_verified(caller), -EINVAL);
}

static void poison_is_harmless_where_a_frozen_constant_hides_it(void)
{
	const char *text = "lddw r1, value:spare; ldxb r0, [r1+0]; jeq r0, 7, +1; call 0xbad2310; exit";

	maps[SPARE] = make_map(BPF_MAP_TYPE_ARRAY, 4, 8, 1, BPF_F_ISOLATED | BPF_F_RDONLY_PROG);
	CHECK(!bpf_map_update_elem(maps[SPARE], &(int){ 0 }, &(long){ 7 }, 0));
	CHECK_EQ(try_load(XDP, text), -EINVAL);
	CHECK(!bpf_map_freeze(maps[SPARE]));
	CHECK_EQ(run(load(XDP, text)), 7);
}

static void a_read_of_the_kernel_must_agree_with_btf(void)
{
	static const struct refusal reads[] = {
		{ "beyond struct task_struct", "ldxdw r0, [r1+32000]" },
		{ "reads no field", "ldxdw r0, [r1-8]" },
		{ "writes to the kernel", "stw [r1+0], 1" },
		{ "writes to the kernel", "lock add [r1+0], r2" },
		{ "no one type", "ldxdw r2, [r1+0]; add r1, r2; ldxb r0, [r1+0]" },
		{ "no one type", "ldxdw r2, [r1+0]; jeq r2, 0, +1; add r1, 8; ldxb r0, [r1+0]" },
	};
	char text[128];

	for (size_t i = 0; i < COUNT(reads); i++) {
		snprintf(text, sizeof(text), "ldxdw r1, [r1+0]; %s; exit", reads[i].text);
		CHECK_EQ(try_load(ON_RENAME, text), -EINVAL);
		snprintf(doing, sizeof(doing), "%.100s", load_log);
		CHECK(strstr(load_log, reads[i].message));
	}
}

/* Its branches span more than one conditional branch of arm64's can. */
static void the_longest_program_runs(void)
{
	enum { LENGTH = 1000000, SPAN = 30000 };
	struct bpf_insn *code = calloc(LENGTH, sizeof(*code));
	__u32 expected = 0;

	for (int i = 0; i < LENGTH; i++)
		code[i] = (struct bpf_insn){ BPF_ALU | BPF_ADD | BPF_K, 0, 0, 0, 0x12345 };
	code[0] = (struct bpf_insn){ BPF_JMP | BPF_JEQ | BPF_K, 0, 0, SPAN, 0 };
	code[LENGTH - 1] = (struct bpf_insn){ .code = BPF_JMP | BPF_EXIT };
	expected = 0x12345U * (LENGTH - SPAN - 2);
	CHECK_EQ(run(load_code(XDP, code, LENGTH, BPF_F_ISOLATED)), expected);
}

int main(void)
{
	static const struct test tests[] = {
		TEST(isolation_needs_privilege),
		TEST(isolation_needs_the_privilege_that_ends_spectre_hardening),
		TEST(only_an_isolated_program_can_ask_to_be_disabled),
		TEST(other_types_are_refused),
		TEST(maps_stay_with_their_kind_of_program),
		TEST(no_tail_call_leads_from_one_kind_of_program_to_the_other),
		TEST(poison_is_harmless_where_a_frozen_constant_hides_it),
		TEST(a_read_of_the_kernel_must_agree_with_btf),
		TEST(the_longest_program_runs),
	};

	for (size_t i = 0; i < COUNT(refusals); i++)
		run_case(refusals[i].text, refuse, &refusals[i]);
	run_tests(tests, COUNT(tests));
	return finish_cases();
}
