// SPDX-License-Identifier: GPL-2.0-only
/* What surrounds a seccomp filter is still Linux's. */
#include "lib/filters.h"

#include <pthread.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>

/* Linux rewrites both loads in its own copy. */
static struct sock_filter deny_unused[] = {
	BPF_STMT(BPF_LD | BPF_W | BPF_LEN, 0),
	BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
	BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, UNUSED_CALL, 1, 0),
	BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
	BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | EDOM),
};

/* Installs native code that gives one call this action. */
static int decide(int call, __u32 action, int flags)
{
	long native = counter("seccomp_native");
	int result = add_rule(call, action, flags);

	CHECK(result >= 0);
	CHECK_EQ(counter("seccomp_native"), native + 1);
	return result;
}

static void prctl_installs_native_code(void)
{
	struct sock_fprog program = { COUNT(deny_unused), deny_unused };

	CHECK(!prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &program));
	CHECK_EQ(counter("live_images"), 1);
	CHECK_EQ(RESULT(syscall(UNUSED_CALL)), -EDOM);
}

static void the_strongest_and_newest_filter_wins(void)
{
	pid_t child;

	decide(UNUSED_CALL, SECCOMP_RET_ERRNO | EDOM, 0);
	decide(UNUSED_CALL, SECCOMP_RET_TRACE, 0);
	CHECK_EQ(RESULT(syscall(UNUSED_CALL)), -EDOM);
	decide(UNUSED_CALL, SECCOMP_RET_ERRNO | ERANGE, 0);
	CHECK_EQ(RESULT(syscall(UNUSED_CALL)), -ERANGE);

	decide(UNUSED_CALL, SECCOMP_RET_KILL_PROCESS, 0);
	child = start_child();
	if (!child)
		_exit(syscall(UNUSED_CALL));
	CHECK_EQ(finish_child(child), -SIGSYS);
}

static pthread_barrier_t filtered;

static void *call_once_filtered(void *unused)
{
	(void)unused;
	pthread_barrier_wait(&filtered);
	return (void *)RESULT(syscall(UNUSED_CALL));
}

static pthread_t start_caller(void)
{
	pthread_t thread;

	CHECK(!pthread_barrier_init(&filtered, NULL, 2));
	CHECK(!pthread_create(&thread, NULL, call_once_filtered, NULL));
	return thread;
}

static long finish_caller(pthread_t thread)
{
	void *result;

	CHECK(!pthread_join(thread, &result));
	return (long)result;
}

static void tsync_reaches_other_threads(void)
{
	pthread_t thread = start_caller();

	decide(UNUSED_CALL, SECCOMP_RET_ERRNO | EDOM, SECCOMP_FILTER_FLAG_TSYNC);
	pthread_barrier_wait(&filtered);
	CHECK_EQ(finish_caller(thread), -EDOM);
}

static void a_listener_is_notified(void)
{
	int listener = decide(UNUSED_CALL, SECCOMP_RET_USER_NOTIF,
			      SECCOMP_FILTER_FLAG_NEW_LISTENER);
	struct seccomp_notif_resp response = { .val = 42 };
	struct seccomp_notif notice = {};
	pthread_t thread = start_caller();

	pthread_barrier_wait(&filtered);
	CHECK(!ioctl(listener, SECCOMP_IOCTL_NOTIF_RECV, &notice));
	CHECK_EQ(notice.data.nr, UNUSED_CALL);
	response.id = notice.id;
	CHECK(!ioctl(listener, SECCOMP_IOCTL_NOTIF_SEND, &response));
	CHECK_EQ(finish_caller(thread), 42);
}

static bool cache_says(int call, const char *verdict)
{
	FILE *cache = fopen("/proc/self/seccomp_cache", "r");
	char line[64], wanted[32];

	CHECK(cache);
	/* The native architecture comes first. */
	for (int n = 0; n <= call; n++)
		CHECK(fgets(line, sizeof(line), cache));
	fclose(cache);
	snprintf(wanted, sizeof(wanted), " %d %s\n", call, verdict);
	return strstr(line, wanted);
}

static void constant_actions_are_cached(void)
{
	decide(SYS_getppid, SECCOMP_RET_ERRNO | EDOM, 0);
	CHECK(cache_says(SYS_getpid, "ALLOW"));
	CHECK(cache_says(SYS_getppid, "FILTER"));
	CHECK_EQ(RESULT(syscall(SYS_getppid)), -EDOM);
}

static void ptrace_reads_the_original(void)
{
	struct sock_filter copy[COUNT(deny_unused)];
	pid_t child = start_child();

	if (!child) {
		CHECK_EQ(add_seccomp(deny_unused, COUNT(deny_unused), 0), 0);
		CHECK(!ptrace(PTRACE_TRACEME, 0, 0, 0));
		raise(SIGSTOP);
		_exit(0);
	}
	CHECK_EQ(waitpid(child, NULL, 0), child);
	CHECK_EQ(ptrace(PTRACE_SECCOMP_GET_FILTER, child, 0, copy), COUNT(deny_unused));
	CHECK(!memcmp(copy, deny_unused, sizeof(deny_unused)));
	CHECK(!ptrace(PTRACE_CONT, child, 0, 0));
	CHECK_EQ(finish_child(child), 0);
}

static void linux_gives_its_own_errors_first(void)
{
	static struct sock_filter bad[][2] = {
		{ BPF_STMT(BPF_LD | BPF_W | BPF_ABS, 64), BPF_STMT(BPF_RET | BPF_A, 0) },
		{ BPF_STMT(BPF_LD | BPF_B | BPF_ABS, 0), BPF_STMT(BPF_RET | BPF_A, 0) },
		{ BPF_STMT(BPF_LD | BPF_MEM, 0), BPF_STMT(BPF_RET | BPF_A, 0) },
		{ BPF_STMT(BPF_JMP | BPF_JA, 1), BPF_STMT(BPF_RET | BPF_A, 0) },
	};
	struct sock_fprog only_return = { 1, &bad[0][1] };
	long failed = counter("seccomp_failed");

	/* Whatever got as far as the helper would now fail with EAGAIN. */
	kill_helper();
	become_user(NOBODY);
	CHECK_EQ(RESULT(prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &only_return)), -EACCES);
	for (size_t n = 0; n < COUNT(bad); n++)
		CHECK_EQ(add_seccomp(bad[n], 2, 0), -EINVAL);
	CHECK_EQ(add_seccomp(bad[0], 0, 0), -EINVAL);
	CHECK_EQ(add_seccomp((void *)1, 1, 0), -EFAULT);
	CHECK_EQ(counter("seccomp_failed"), failed);
}

/* How many instructions a process can install, in ever shorter filters. */
static long chain_capacity(const char *mode)
{
	static struct sock_filter filter[512];
	long *total = shared_memory(sizeof(*total));
	pid_t child;

	/* These grow in translation, and again when blinded. */
	for (size_t n = 0; n < COUNT(filter); n++)
		filter[n] = (struct sock_filter)BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, -n, 0, 0);
	filter[COUNT(filter) - 1] = (struct sock_filter)BPF_STMT(BPF_RET, SECCOMP_RET_ALLOW);

	set_mode(mode);
	child = start_child();
	if (!child) {
		for (size_t length = COUNT(filter); length;) {
			int result = add_seccomp(filter + COUNT(filter) - length, length, 0);

			CHECK(!result || result == -ENOMEM);
			if (result)
				length /= 2;
			else
				*total += length;
		}
		_exit(0);
	}
	CHECK_EQ(finish_child(child), 0);
	return *total;
}

static void the_chain_limit_is_linuxs(void)
{
	long plain = chain_capacity("off"), blinded;

	CHECK_EQ(chain_capacity("require"), plain);
	set_sysctl("net/core/bpf_jit_harden", 2);
	blinded = chain_capacity("off");
	CHECK(has_monitor() ? blinded == plain : blinded > 0 && blinded < plain);
	CHECK_EQ(chain_capacity("require"), blinded);
}

int main(void)
{
	static const struct test tests[] = {
		TEST(prctl_installs_native_code),
		TEST(the_strongest_and_newest_filter_wins),
		TEST(tsync_reaches_other_threads),
		TEST(a_listener_is_notified),
		TEST(constant_actions_are_cached),
		TEST(ptrace_reads_the_original),
		TEST(linux_gives_its_own_errors_first),
		TEST(the_chain_limit_is_linuxs),
	};

	return run_tests(tests, COUNT(tests));
}
