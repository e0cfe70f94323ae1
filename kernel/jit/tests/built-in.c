// SPDX-License-Identifier: GPL-2.0-only
/* The helper that the kernel starts: it comes back, gives way, and is closed to root. */
#include "lib/filters.h"

#include <limits.h>
#include <sys/mount.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/uio.h>

#define FORMATS "/proc/sys/fs/binfmt_misc"

static const char *file_of(pid_t pid, const char *name)
{
	static char path[64];

	snprintf(path, sizeof(path), "/proc/%d/%s", pid, name);
	return path;
}

static void expect_built_in_code(void)
{
	for (int kind = 0; kind < KINDS; kind++)
		expect_path(kind, "native", 0);
	CHECK_EQ(counter("helper_built_in"), 1);
}

static void it_comes_back_and_installs_wait_for_it(void)
{
	static const int signals[] = { SIGKILL, SIGTERM, SIGKILL };

	for (size_t n = 0; n < COUNT(signals); n++) {
		pid_t pid = await_helper(0);

		CHECK(!kill(pid, signals[n]));
		await_state(pid, 'Z');
		expect_built_in_code();
		CHECK(counter("helper_pid") != pid);
	}
}

static void it_gives_way_to_another_and_returns(void)
{
	pid_t built_in = counter("helper_pid"), own = start_own_helper();

	await_state(built_in, 'Z');
	expect_path(SURETY_JIT_SECCOMP, "native", 0);
	CHECK_EQ(counter("helper_built_in"), 0);
	CHECK(!kill(own, SIGKILL));
	CHECK_EQ(finish_child(own), -SIGKILL);
	expect_built_in_code();
}

static void it_is_confined_and_never_swapped(void)
{
	static const char * const lines[] = {
		"CapPrm:\t0000000000000000", "CapBnd:\t0000000000000000", "NoNewPrivs:\t1",
		"Seccomp:\t2",
	};
	char status[4096], mounts[256];

	expect_built_in_code();
	read_file(file_of(counter("helper_pid"), "status"), status, sizeof(status));
	for (size_t n = 0; n < COUNT(lines); n++)
		CHECK(strstr(status, lines[n]));
	CHECK(atol(strstr(status, "VmLck:") + 6) >= atol(strstr(status, "VmData:") + 7));
	CHECK_EQ(read_file(file_of(counter("helper_pid"), "mounts"), mounts, sizeof(mounts)), 0);
}

static void root_cannot_reach_into_it(void)
{
	static const char * const files[] = { "mem", "exe", "root", "cwd", "fd/0", "maps", "auxv" };
	pid_t pid = counter("helper_pid");
	struct iovec byte = { &pid, 1 };

	CHECK_EQ(RESULT(ptrace(PTRACE_SEIZE, pid, 0, 0)), -EPERM);
	CHECK_EQ(RESULT(process_vm_writev(pid, &byte, 1, &byte, 1, 0)), -EPERM);
	CHECK_EQ(RESULT(syscall(SYS_pidfd_getfd, syscall(SYS_pidfd_open, pid, 0), 0, 0)), -EPERM);
	for (size_t n = 0; n < COUNT(files); n++) {
		strcpy(doing, files[n]);
		CHECK_EQ(RESULT(open(file_of(pid, files[n]), O_RDONLY)), -EACCES);
	}
}

static void no_interpreter_takes_its_place(void)
{
	char rule[PATH_MAX + 32] = ":stand-in:M::\\x7fELF::";
	pid_t pid = counter("helper_pid");

	if (mount("binfmt_misc", FORMATS, "binfmt_misc", 0, NULL))
		skip("it needs a kernel with kernel/jit/policies.config");
	/* A script, since it must not match its own rule. */
	close(creat("/run/stand-in", 0755));
	CHECK_EQ(try_write("/run/stand-in", "#!/bin/sh\n"), 0);
	CHECK_EQ(try_write(FORMATS "/register", strcat(rule, "/run/stand-in:F")), 0);
	CHECK(!kill(pid, SIGKILL));
	await_state(pid, 'Z');
	set_timeout(500);
	expect_path(SURETY_JIT_SECCOMP, "failed", EAGAIN);
	CHECK_EQ(try_write(FORMATS "/stand-in", "-1"), 0);
	CHECK(!system("dmesg | grep -q 'cannot start the helper: -[1E]'"));
}

/* These cannot be undone, so they come last. */
static void it_serves_under_every_policy_on_modules(void)
{
	pid_t own = start_own_helper();

	set_sysctl("kernel/modules_disabled", 1);
	if (!mount("securityfs", "/sys/kernel/security", "securityfs", 0, NULL))
		try_write("/sys/kernel/security/lockdown", "integrity");
	expect_path(SURETY_JIT_SECCOMP, "failed", EPERM);
	CHECK_EQ(finish_child(own), 1);
	expect_built_in_code();

	own = counter("helper_pid");
	CHECK_EQ(RESULT(open(DEVICE, O_RDWR)), -EPERM);
	CHECK_EQ(counter("helper_pid"), own);
}

int main(void)
{
	static const struct test tests[] = {
		TEST(it_comes_back_and_installs_wait_for_it),
		TEST(it_gives_way_to_another_and_returns),
		TEST(it_is_confined_and_never_swapped),
		TEST(root_cannot_reach_into_it),
		TEST(no_interpreter_takes_its_place),
		TEST(it_serves_under_every_policy_on_modules),
	};

	return run_tests(tests, COUNT(tests));
}
