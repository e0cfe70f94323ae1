// SPDX-License-Identifier: GPL-2.0-only
/* The proved checker refuses the code of a faulty compiler, and its modes work as the JIT's do. */

#include "lib/harness.h"

#include <sys/auxv.h>
#include <sys/syscall.h>

/* It has an access, an atomic, a helper and a loop. */
static const char subject[] = "lddw r6, value:memory; ldxdw r7, [r6+0]; again: lock add [r6+8], r7;"
			      "call get_prandom_u32; sub r7, 1; jsgt r7, 0, again; mov r0, 2; exit";

#define WHOLE		0xffffffff
#define BASE_FIELD	0x000003e0
#define MOVE_X9_TO_X9	0x91000129
/* add x10, x24, wN, uxtw */
#define POINT		0xffe0ffff, 0x8b20430a
/* sub x28, x28, #N */
#define PAY		0xff8003ff, 0xd100039c

static const struct bug {
	const char *name, *reason;
	__u32 mask, pattern, cleared, set;
} bugs[] = {
	{ "a missing mask", "may point anywhere", POINT, 0x0020fc00, 0 },
	{ "a wrong base", "may point anywhere", POINT, BASE_FIELD, 23 << 5 },
	{ "a wrong base for an atomic", "may point anywhere", WHOLE, 0xf94002ea, 0, 24 << 10 },
	{ "no payment of fuel", "without paying", PAY, WHOLE, MOVE_X9_TO_X9 },
	{ "too small a payment", "without paying", PAY, 0x007ffc00, 1 << 10 },
	{ "a missing test of the fuel", "has not been tested", 0xfff8001f, 0xb6f8001c, WHOLE, MOVE_X9_TO_X9 },
	{ "a call through the program's register", "no instruction", WHOLE, 0xd63f0140, BASE_FIELD, 0 },
	{ "a result in the window's register", "reserved register", WHOLE, 0xd2800047, 0x1f, 24 },
};

static void tell_saboteur(const char *name, __u32 value)
{
	char path[64], text[16];

	snprintf(path, sizeof(path), "/sys/module/saboteur/parameters/%s", name);
	snprintf(text, sizeof(text), "%u", value);
	CHECK_EQ(try_write(path, text), 0);
}

static int load_with_bug(const struct bug *bug, const char *mode)
{
	int program;

	CHECK_EQ(try_sysctl("kernel/hive_check", mode), 0);
	tell_saboteur("cleared", bug->cleared);
	tell_saboteur("set", bug->set);
	tell_saboteur("pattern", bug->pattern);
	tell_saboteur("mask", bug->mask);
	program = try_load(XDP, subject);
	tell_saboteur("mask", 0);
	return program;
}

static void refuse(const void *argument)
{
	const struct bug *bug = argument;
	long refused = counter("check_refused");

	CHECK_EQ(run(load(XDP, subject)), XDP_PASS);
	CHECK_EQ(load_with_bug(bug, "require"), -EIO);
	CHECK_EQ(load_with_bug(bug, "prefer"), -EIO);
	snprintf(doing, sizeof(doing), "%.120s", load_log);
	CHECK(strstr(load_log, bug->reason));
	CHECK_EQ(counter("check_refused"), refused + 2);
	/* Nothing else would have noticed. */
	CHECK(load_with_bug(bug, "off") >= 0);
}

/* Checks the counter that the load adds to, and returns its error or whether it was checked. */
static int load_under(const char *mode, const char *counted)
{
	long before = counter(counted);
	int program;

	CHECK_EQ(try_sysctl("kernel/hive_check", mode), 0);
	program = try_load(XDP, subject);
	CHECK_EQ(counter(counted), before + 1);
	return program < 0 ? program : atoi(fdinfo(program, "hive_checked"));
}

static void the_modes_differ_when_there_is_no_helper(void)
{
	CHECK_EQ(try_sysctl("kernel/hive_check", "always"), -EINVAL);
	CHECK_EQ(load_under("require", "check_passed"), true);
	CHECK_EQ(load_under("prefer", "check_passed"), true);
	CHECK_EQ(load_under("off", "check_off"), false);

	set_sysctl("kernel/surety_jit/built_in", 0);
	CHECK_EQ(load_under("prefer", "check_fallback"), false);
	CHECK_EQ(load_under("require", "check_failed"), -ENOLINK);
	CHECK(strstr(load_log, "no helper"));
}

int main(void)
{
	loads_once = true;
	CHECK(!syscall(SYS_finit_module, open("saboteur.ko", O_RDONLY), "", 0));
	for (size_t i = 0; i < COUNT(bugs); i++) {
		if (strstr(bugs[i].name, "atomic") && !(getauxval(AT_HWCAP) & HWCAP_ATOMICS))
			skip_case(bugs[i].name, "without LSE, the code calls the kernel for an atomic");
		else
			run_case(bugs[i].name, refuse, &bugs[i]);
	}
	run_tests(&(struct test)TEST(the_modes_differ_when_there_is_no_helper), 1);
	return finish_cases();
}
