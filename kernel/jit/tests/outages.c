// SPDX-License-Identifier: GPL-2.0-only
/* Installers, when the helper stops, dies or comes back. */
#include "lib/filters.h"

#include <sys/syscall.h>

static pid_t stop_helper(void)
{
	pid_t pid = counter("helper_pid");

	CHECK(pid && !kill(pid, SIGSTOP));
	await_state(pid, 'T');
	return pid;
}

static pid_t start_waiting_probe(int kind)
{
	long requests = counter("live_requests");
	pid_t pid = start_probe(kind);

	await_counter("live_requests", requests + 1);
	await_state(pid, 'D');
	return pid;
}

static void a_stopped_helper_costs_one_timeout(void)
{
	for (int kind = 0; kind < KINDS; kind++) {
		long timeouts = counter("timeouts");
		pid_t helper = stop_helper();

		set_timeout(50);
		expect_path(kind, "failed", EAGAIN);
		set_timeout(60000);
		expect_path(kind, "failed", EAGAIN);
		set_mode("prefer");
		expect_path(kind, "fallback", 0);
		CHECK_EQ(counter("timeouts"), timeouts + 1);
		CHECK_EQ(counter("live_requests"), 0);

		set_mode("require");
		CHECK(!kill(helper, SIGCONT));
		while (finish_child(start_probe(kind)) == EAGAIN)
			pause_briefly();
		expect_path(kind, "native", 0);
		await_counter("live_requests", 0);
	}
}

static void a_timeout_falls_back(void)
{
	stop_helper();
	set_mode("prefer");
	set_timeout(50);
	expect_path(SURETY_JIT_SECCOMP, "fallback", 0);
	kill_helper();
}

static void kill_helper_under_installers(int error)
{
	long timeouts = counter("timeouts");
	pid_t installers[KINDS];

	stop_helper();
	for (int kind = 0; kind < KINDS; kind++)
		installers[kind] = start_waiting_probe(kind);
	kill_helper();
	for (int kind = 0; kind < KINDS; kind++)
		CHECK_EQ(finish_child(installers[kind]), error);
	CHECK_EQ(counter("timeouts"), timeouts);
	CHECK_EQ(counter("live_requests"), 0);
}

static void death_fails_those_waiting(void)
{
	kill_helper_under_installers(EAGAIN);
}

static void death_makes_those_waiting_fall_back(void)
{
	set_mode("prefer");
	kill_helper_under_installers(0);
}

static void filters_outlive_the_helper(void)
{
	static const struct sock_filter keep_two[] = { BPF_STMT(BPF_RET | BPF_K, 2) };
	static const struct sock_filter keep_one[] = { BPF_STMT(BPF_RET | BPF_K, 1) };
	struct medium medium = open_medium(UNIX_SOCKET);
	pid_t filtered = start_child();

	if (!filtered) {
		CHECK_EQ(probe(SURETY_JIT_SECCOMP), 0);
		raise(SIGSTOP);
		_exit(-RESULT(syscall(UNUSED_CALL)));
	}
	CHECK_EQ(attach(medium.receiver, keep_two, 1), 0);
	await_state(filtered, 'T');

	kill_helper();
	CHECK_EQ(attach(medium.receiver, keep_one, 1), -EAGAIN);
	CHECK_EQ(deliver(&medium, "four", 4), 2);

	start_helper();
	CHECK_EQ(deliver(&medium, "four", 4), 2);
	CHECK(!kill(filtered, SIGCONT));
	CHECK_EQ(finish_child(filtered), EDOM);
	CHECK_EQ(attach(medium.receiver, keep_one, 1), 0);
	CHECK_EQ(deliver(&medium, "four", 4), 1);
}

static void ignore_signal(int number)
{
	(void)number;
}

static void a_signal_does_not_interrupt_the_wait(void)
{
	/* Without SA_RESTART, an interruptible wait would end in EINTR. */
	struct sigaction action = { .sa_handler = ignore_signal };

	CHECK(!sigaction(SIGUSR1, &action, NULL));
	for (int kind = 0; kind < KINDS; kind++) {
		long native = path_counter(kind, "native");
		pid_t helper = stop_helper();
		pid_t installer = start_waiting_probe(kind);

		CHECK(!kill(installer, SIGUSR1));
		await_state(installer, 'D');
		CHECK(!kill(helper, SIGCONT));
		CHECK_EQ(finish_child(installer), 0);
		CHECK_EQ(path_counter(kind, "native"), native + 1);
		await_counter("live_requests", 0);
	}
}

static void a_waiting_installer_can_be_killed(void)
{
	long timeouts = counter("timeouts");
	pid_t helper = stop_helper();

	for (int kind = 0; kind < KINDS; kind++) {
		pid_t installer = start_waiting_probe(kind);

		CHECK(!kill(installer, SIGTERM));
		CHECK_EQ(finish_child(installer), -SIGTERM);
		CHECK_EQ(counter("live_requests"), 0);
	}
	CHECK_EQ(counter("timeouts"), timeouts);
	CHECK(!kill(helper, SIGCONT));
	expect_path(SURETY_JIT_SECCOMP, "native", 0);
}

static void the_helper_can_filter_itself(void)
{
	long timeouts = counter("timeouts");

	kill_helper();
	CHECK(open(DEVICE, O_RDWR) >= 0);
	for (int kind = 0; kind < KINDS; kind++) {
		long fallbacks = path_counter(kind, "fallback");

		CHECK_EQ(probe(kind), 0);
		CHECK_EQ(path_counter(kind, "fallback"), fallbacks + 1);
	}
	CHECK_EQ(counter("timeouts"), timeouts);
}

int main(void)
{
	static const struct test tests[] = {
		TEST(a_stopped_helper_costs_one_timeout),
		TEST(a_timeout_falls_back),
		TEST(death_fails_those_waiting),
		TEST(death_makes_those_waiting_fall_back),
		TEST(filters_outlive_the_helper),
		TEST(a_signal_does_not_interrupt_the_wait),
		TEST(a_waiting_installer_can_be_killed),
		TEST(the_helper_can_filter_itself),
	};

	return run_tests(tests, COUNT(tests));
}
