// SPDX-License-Identifier: GPL-2.0-only
/* The administrator can have programs isolated whose loaders know nothing of it. */

#include "lib/harness.h"

#include <linux/capability.h>
#include <sys/syscall.h>

#define SOUND "lddw r1, value:spare; stdw [r1+0], 7; mov r0, 2; exit"
/* The verifier refuses the first, and isolation the second. */
#define UNBOUNDED "lddw r1, value:spare; ldxdw r2, [r1+0]; add r1, r2; stdw [r1+0], 7; mov r0, 2; exit"
#define UNSUPPORTED "lddw r1, map:ring; lddw r2, value:spare; call map_pop_elem;" SOUND

static const struct outcome {
	const char *mode;
	/* The counter for each of those three, or none. */
	const char *sound, *unbounded, *unsupported;
} outcomes[] = {
	{ "verify", NULL, NULL, NULL },
	{ "isolate", "isolated", "isolated", "failed" },
	{ "both", "both", "failed", "failed" },
	{ "isolate-or-verify", "isolated", "isolated", "fallback" },
	{ "both-or-verify", "both", "failed", "fallback" },
};

/* As a loader would that sets no flag. */
static int load_plainly(const char *text)
{
	struct assembly *assembly = assemble(text);

	maps[SPARE] = make_map(BPF_MAP_TYPE_ARRAY, 4, 8, 1, 0);
	return load_code(XDP, assembly->code, assembly->length, 0);
}

static const char *safety_of(int program)
{
	const char *verified = fdinfo(program, "hive_verified");

	return !*verified ? "fallback" : atoi(verified) ? "both" : "isolated";
}

static void expect(const char *text, const char *counted)
{
	long before = counter(counted), value = 0;
	int program = load_plainly(text);

	snprintf(doing, sizeof(doing), "%s: %.60s", counted, load_log);
	CHECK_EQ(counter(counted), before + 1);
	if (!strcmp(counted, "failed")) {
		CHECK(program < 0 && *load_log);
		return;
	}
	CHECK(!strcmp(safety_of(program), counted));
	CHECK_EQ(run(program), XDP_PASS);
	CHECK(!bpf_map_lookup_elem(maps[SPARE], &(int){ 0 }, &value));
	CHECK_EQ(value, 7);
}

static void expect_all(const struct outcome *outcome)
{
	/* In its place, a type that cannot be isolated. */
	maps[RING] = make_map(BPF_MAP_TYPE_QUEUE, 0, 8, 1, 0);
	if (!outcome->sound) {
		CHECK(!*fdinfo(load_plainly(SOUND), "hive_verified"));
		CHECK_EQ(load_plainly(UNBOUNDED) < 0, true);
		return;
	}
	expect(SOUND, outcome->sound);
	expect(UNBOUNDED, outcome->unbounded);
	expect(UNSUPPORTED, outcome->unsupported);
}

static void for_the_machine(const void *argument)
{
	const struct outcome *outcome = argument;

	CHECK_EQ(try_sysctl("kernel/hive_default", outcome->mode), 0);
	expect_all(outcome);
	CHECK_EQ(try_sysctl("kernel/hive_default", "verify"), 0);
}

static void a_commands_choice_is_its_own_and_its_childrens(void)
{
	pid_t child = start_child(), grandchild;

	if (!child) {
		CHECK_EQ(try_write("/proc/hive/default", "isolate\n"), 0);
		grandchild = start_child();
		if (!grandchild) {
			expect_all(&outcomes[1]);
			execlp("grep", "grep", "-qx", "isolate", "/proc/hive/default", NULL);
		}
		_exit(finish_child(grandchild));
	}
	CHECK_EQ(finish_child(child), 0);
	expect_all(&outcomes[0]);
}

static void a_loader_cannot_shed_the_verifier_that_the_administrator_chose(void)
{
	CHECK_EQ(try_write("/proc/hive/default", "both"), 0);
	maps[SPARE] = maps[MEMORY];
	CHECK_EQ(try_load(XDP, UNBOUNDED) < 0, true);
	CHECK(!strcmp(safety_of(load(XDP, SOUND)), "both"));
}

static void only_the_administrator_chooses(void)
{
	struct __user_cap_header_struct header = { .version = _LINUX_CAPABILITY_VERSION_3 };
	struct __user_cap_data_struct data[2];

	CHECK_EQ(try_write("/proc/hive/default", "isolated"), -EINVAL);
	CHECK_EQ(try_sysctl("kernel/hive_default", "1"), -EINVAL);
	CHECK(!syscall(SYS_capget, &header, data));
	data[0].effective &= ~(1 << CAP_SYS_ADMIN);
	CHECK(!syscall(SYS_capset, &header, data));
	CHECK_EQ(try_write("/proc/hive/default", "isolate"), -EPERM);
	CHECK_EQ(try_sysctl("kernel/hive_default", "isolate"), -EPERM);
}

/* libbpf would refuse to reuse a pinned map whose flags are not the object's. */
static void a_map_shows_only_the_flags_that_it_was_given(void)
{
	CHECK_EQ(try_write("/proc/hive/default", "isolate"), 0);
	CHECK(!strcmp(fdinfo(make_map(BPF_MAP_TYPE_HASH, 4, 8, 1, 0), "map_flags"), "0x0"));
}

int main(void)
{
	static const struct test tests[] = {
		TEST(a_commands_choice_is_its_own_and_its_childrens),
		TEST(a_loader_cannot_shed_the_verifier_that_the_administrator_chose),
		TEST(only_the_administrator_chooses),
		TEST(a_map_shows_only_the_flags_that_it_was_given),
	};

	loads_once = true;
	for (size_t i = 0; i < COUNT(outcomes); i++)
		run_case(outcomes[i].mode, for_the_machine, &outcomes[i]);
	run_tests(tests, COUNT(tests));
	return finish_cases();
}
