// SPDX-License-Identifier: GPL-2.0-only
/* Instructions for an invocation, isolated and verified, and for loads of growing programs. */

#include "lib/harness.h"

#include <time.h>

#define KEY "stw [r10-4], 0; mov r2, r10; add r2, -4;"
#define END "mov r0, 0; exit"

static const struct {
	const char *name, *text;
} programs[] = {
	{ "nothing", END },
	{ "a field of the context", "ldxw r0, [r1+0]; exit" },
	{ "a variable", "lddw r1, value:0; ldxdw r0, [r1+0]; exit" },
	{ "a helper", "call get_prandom_u32; exit" },
	{ "an array lookup", "lddw r1, map:0;" KEY "call map_lookup_elem;" END },
	{ "a hash lookup", "lddw r1, map:2;" KEY "call map_lookup_elem;" END },
	{ "a loop of 100", "mov r1, 100; again: stxdw [r10-8], r1; sub r1, 1; jne r1, 0, again;" END },
};

static unsigned int invoke(const char *text, int flags)
{
	LIBBPF_OPTS(bpf_test_run_opts, options, .data_in = load_log, .data_size_in = 64, .repeat = 20000);
	struct assembly *assembly = assemble(text);
	int program;

	maps[MEMORY] = make_map(BPF_MAP_TYPE_ARRAY, 4, 8, 1, flags);
	maps[HASH] = make_map(BPF_MAP_TYPE_HASH, 4, 8, 16, flags);
	CHECK(!bpf_map_update_elem(maps[HASH], &(int){ 0 }, &(long){ 0 }, 0));
	program = load_code(SOCKET_FILTER, assembly->code, assembly->length, flags);
	CHECK(!bpf_prog_test_run_opts(program, &options));
	expect_fault(program, "", 0);
	return options.duration;
}

static double time_load(int length)
{
	struct assembly *part = assemble("ldxw r2, [r1+0]; stxw [r10-8], r2; add r0, r2; jeq r0, 7, -4; exit");
	struct bpf_insn *code = calloc(length, sizeof(*code));
	struct timespec start, end;
	int program;

	for (int i = 0; i < length; i++)
		code[i] = part->code[i + 1 < length ? i % 4 : 4];
	/* This clock counts the helper's instructions too. */
	clock_gettime(CLOCK_MONOTONIC, &start);
	program = load_code(SOCKET_FILTER, code, length, BPF_F_ISOLATED);
	clock_gettime(CLOCK_MONOTONIC, &end);
	CHECK(program >= 0 && atoi(fdinfo(program, "hive_checked")));
	return (end.tv_sec - start.tv_sec) * 1e9 + end.tv_nsec - start.tv_nsec;
}

int main(void)
{
	double last = 0;

	puts("| Program | Verified | Isolated | Without an ASID |");
	for (size_t i = 0; i < COUNT(programs); i++) {
		printf("| %s | %u |", programs[i].name, invoke(programs[i].text, 0));
		for (int own_asid = 1; own_asid >= 0; own_asid--) {
			set_sysctl("kernel/hive_own_asid", own_asid);
			printf(" %u |", invoke(programs[i].text, BPF_F_ISOLATED));
		}
		puts("");
	}
	set_sysctl("kernel/hive_own_asid", 1);
	puts("\n| BPF instructions | Load | For each |");
	for (int length = 100; length <= 1000000; length *= 10) {
		double cost = time_load(length);

		printf("| %d | %.0f | %.0f |\n", length, cost, cost / length);
		CHECK(!last || cost < 11 * last);
		last = cost;
	}
	return 0;
}
