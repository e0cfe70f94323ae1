// SPDX-License-Identifier: GPL-2.0-only
#include "harness.h"

#include <net/if.h>
#include <sys/ioctl.h>
#include <sys/socket.h>

const char * const kind_names[KINDS] = { "seccomp", "socket", "inet_diag" };

static const char **skip_reason;

void skip(const char *reason)
{
	*skip_reason = reason;
	_exit(0);
}

bool has_monitor(void)
{
	return !access("/proc/sys/kernel/surety_cfi_lock", F_OK);
}

void set_mode(const char *mode)
{
	CHECK_EQ(try_sysctl("kernel/surety_jit/mode", mode), 0);
}

void set_timeout(long milliseconds)
{
	set_sysctl("kernel/surety_jit/timeout_ms", milliseconds);
}

long counter(const char *name)
{
	char text[1024] = "\n", key[64];
	const char *line;

	read_file("/proc/surety_jit/counters", text + 1, sizeof(text) - 1);
	snprintf(key, sizeof(key), "\n%s ", name);
	line = strstr(text, key);
	CHECK(line);
	return strtol(line + strlen(key), NULL, 10);
}

long path_counter(int kind, const char *path)
{
	char name[48];

	snprintf(name, sizeof(name), "%s_%s", kind_names[kind], path);
	return counter(name);
}

void await_counter(const char *name, long value)
{
	while (counter(name) != value)
		pause_briefly();
}

/* One that has been reaped counts as a zombie. */
static char state_of(pid_t pid)
{
	char path[32], text[512] = {};
	ssize_t size;
	int fd;

	snprintf(path, sizeof(path), "/proc/%d/stat", pid);
	fd = open(path, O_RDONLY | O_CLOEXEC);
	size = read(fd, text, sizeof(text) - 1);
	close(fd);
	return size > 0 ? strrchr(text, ')')[2] : 'Z';
}

void await_state(pid_t pid, char state)
{
	while (state_of(pid) != state)
		pause_briefly();
}

pid_t await_helper(pid_t earlier)
{
	pid_t pid;

	while (!(pid = counter("helper_pid")) || pid == earlier)
		pause_briefly();
	return pid;
}

pid_t start_own_helper(void)
{
	pid_t pid = start_child();

	if (!pid) {
		execlp("surety-helper", "surety-helper", NULL);
		_exit(127);
	}
	while (counter("helper_pid") != pid) {
		CHECK_EQ(waitpid(pid, NULL, WNOHANG), 0);
		pause_briefly();
	}
	return pid;
}

void start_helper(void)
{
	set_sysctl(BUILT_IN, 1);
	await_helper(0);
}

void kill_helper(void)
{
	pid_t pid = counter("helper_pid");

	set_sysctl(BUILT_IN, 0);
	if (!pid)
		return;

	/* The built-in one has been ended already. */
	if (counter("helper_pid"))
		CHECK(!kill(pid, SIGKILL));
	await_state(pid, 'Z');
	waitpid(pid, NULL, WNOHANG);
}

void enter_empty_network(void)
{
	struct ifreq loopback = { .ifr_name = "lo", .ifr_flags = IFF_UP };
	int fd;

	CHECK(!unshare(CLONE_NEWNET));
	fd = socket(AF_INET, SOCK_DGRAM, 0);
	CHECK(!ioctl(fd, SIOCSIFFLAGS, &loopback));
	close(fd);
}

int run_tests(const struct test *tests, size_t count)
{
	long limit = get_sysctl("net/core/bpf_jit_limit");

	setvbuf(stdout, NULL, _IOLBF, 0);
	if (access("/proc/sys/" BUILT_IN, F_OK)) {
		puts("it needs a kernel that has the helper built in");
		return 4;
	}
	printf("1..%zu\n", count);
	skip_reason = shared_memory(sizeof(*skip_reason));
	for (size_t n = 0; n < count; n++) {
		pid_t pid;
		int status;

		set_mode("require");
		/* Emulation on a busy host can be arbitrarily slow. */
		set_timeout(60000);
		await_counter("live_images", 0);

		*skip_reason = NULL;
		pid = start_child();
		if (!pid) {
			tests[n].run();
			_exit(0);
		}
		status = finish_child(pid);
		if (!status && *skip_reason)
			skip_case(tests[n].name, *skip_reason);
		else
			report_case(!status, "%s", tests[n].name);

		set_sysctl("net/core/bpf_jit_enable", 1);
		set_sysctl("net/core/bpf_jit_harden", 0);
		set_sysctl("net/core/bpf_jit_limit", limit);
		if (status || !counter("helper_built_in"))
			kill_helper();
		start_helper();
	}
	set_mode("prefer");
	return !!failed_cases;
}
