// SPDX-License-Identifier: GPL-2.0-only
/* Whatever the processor, a program gets an ASID, its atomics are atomic, and its clock is right. */

#include "lib/harness.h"

#include <time.h>

#define TURNS 200000
/* Without LSE each atomic changes address space, at which an emulator is slow. */
#define RUNS 20

static void a_program_has_its_own_asid(void)
{
	int program = load(XDP, "stdw [r10-8], 2; ldxdw r0, [r10-8]; exit");

	CHECK_EQ(run(program), XDP_PASS);
	CHECK_EQ(atoi(fdinfo(program, "hive_own_asid")), 1);
	set_sysctl("kernel/hive_own_asid", 0);
	program = load(XDP, "exit");
	set_sysctl("kernel/hive_own_asid", 1);
	CHECK(!strcmp(fdinfo(program, "hive_own_asid"), "0"));
}

static void two_processors_lose_no_addition(void)
{
	int program = load(XDP, "lddw r1, value:memory; ldxdw r3, [r1+16]; again: mov r2, 1;"
				"lock add [r1+0], r2; lock fetch add32 [r1+8], r2;"
				"sub r3, 1; jne r3, 0, again; mov r0, 2; exit");
	pid_t child;

	memory[2] = TURNS / RUNS;
	set_sysctl("kernel/hive_budget_us", 5000000);
	child = start_child();
	stay_on(!child);
	for (int i = 0; i < RUNS; i++)
		CHECK_EQ(run(program), XDP_PASS);
	if (!child)
		_exit(0);
	CHECK_EQ(finish_child(child), 0);
	CHECK_EQ(memory[0], 2 * TURNS);
	CHECK_EQ(memory[1], 2 * TURNS);
}

static __u64 now(void)
{
	struct timespec time;

	clock_gettime(CLOCK_MONOTONIC, &time);
	return time.tv_sec * 1000000000UL + time.tv_nsec;
}

/* For long enough to meet updates of the clock, and a whole second. */
static void the_clock_is_the_monotonic_one(void)
{
	int program = load(XDP, "call ktime_get_ns; lddw r1, value:memory; stxdw [r1+0], r0; mov r0, 2; exit");

	for (__u64 start = now(), before = start; before - start < 1100000000; before = now()) {
		CHECK_EQ(run(program), XDP_PASS);
		CHECK(before <= memory[0] && memory[0] <= now());
	}
}

int main(void)
{
	static const struct test tests[] = {
		TEST(a_program_has_its_own_asid),
		TEST(two_processors_lose_no_addition),
		TEST(the_clock_is_the_monotonic_one),
	};

	run_tests(tests, COUNT(tests));
	return finish_cases();
}
