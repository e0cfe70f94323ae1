// SPDX-License-Identifier: GPL-2.0-only
/* The modes, the counters, and who may be the helper. */
#include "lib/filters.h"

#include <linux/capability.h>
#include <sys/syscall.h>
#include <sys/un.h>

static void modes_with_a_helper(void)
{
	for (int kind = 0; kind < KINDS; kind++) {
		set_mode("require");
		expect_path(kind, "native", 0);
		set_mode("prefer");
		expect_path(kind, "native", 0);
		set_mode("off");
		expect_path(kind, "off", 0);
	}
}

static void modes_without_a_helper(void)
{
	long timeouts = counter("timeouts");

	kill_helper();
	for (int kind = 0; kind < KINDS; kind++) {
		set_mode("require");
		expect_path(kind, "failed", EAGAIN);
		set_mode("prefer");
		expect_path(kind, "fallback", 0);
		set_mode("off");
		expect_path(kind, "off", 0);
	}
	CHECK_EQ(counter("timeouts"), timeouts);
}

static void bpf_jit_enable_turns_it_off(void)
{
	for (int kind = 0; kind < KINDS; kind++) {
		set_sysctl("net/core/bpf_jit_enable", 0);
		set_mode("prefer");
		expect_path(kind, "off", 0);
		set_mode("require");
		expect_path(kind, kind == SURETY_JIT_INET_DIAG ? "off" : "native", 0);
		set_sysctl("net/core/bpf_jit_enable", 1);
		expect_path(kind, "native", 0);
	}
}

static void sysctls_refuse_bad_values(void)
{
	static const char * const modes[] = { "1", "requir", "required", "off and off and off" };

	for (size_t n = 0; n < COUNT(modes); n++)
		CHECK_EQ(try_sysctl("kernel/surety_jit/mode", modes[n]), -EINVAL);
	CHECK_EQ(try_sysctl("kernel/surety_jit/timeout_ms", "0"), -EINVAL);
	CHECK_EQ(try_sysctl("kernel/surety_jit/timeout_ms", "60001"), -EINVAL);

	kill_helper();
	expect_path(SURETY_JIT_SECCOMP, "failed", EAGAIN);
}

static void drop_capability(int capability)
{
	struct __user_cap_header_struct header = { _LINUX_CAPABILITY_VERSION_3, 0 };
	struct __user_cap_data_struct sets[2];

	CHECK(!syscall(SYS_capget, &header, sets));
	sets[CAP_TO_INDEX(capability)].effective &= ~CAP_TO_MASK(capability);
	CHECK(!syscall(SYS_capset, &header, sets));
}

static void sysctls_need_privilege(void)
{
	drop_capability(CAP_SYS_ADMIN);
	CHECK_EQ(try_sysctl("kernel/surety_jit/mode", "off"), -EPERM);
	CHECK_EQ(try_sysctl("kernel/surety_jit/timeout_ms", "1"), -EPERM);
	CHECK_EQ(try_sysctl(BUILT_IN, "0"), -EPERM);
}

static void there_is_one_helper(void)
{
	start_own_helper();
	CHECK_EQ(RESULT(open(DEVICE, O_RDWR)), -EBUSY);
	expect_path(SURETY_JIT_SECCOMP, "native", 0);
}

static void a_user_cannot_be_the_helper(void)
{
	kill_helper();
	become_user(NOBODY);
	CHECK_EQ(RESULT(open(DEVICE, O_RDWR)), -EACCES);
}

static void root_in_a_user_namespace_cannot(void)
{
	kill_helper();
	CHECK(!unshare(CLONE_NEWUSER));
	CHECK_EQ(RESULT(open(DEVICE, O_RDWR)), -EPERM);
}

static void root_without_cap_sys_module_cannot(void)
{
	char message[64] = {};
	int device;

	kill_helper();
	device = open(DEVICE, O_RDWR);
	CHECK(device >= 0);
	drop_capability(CAP_SYS_MODULE);
	CHECK_EQ(RESULT(read(device, message, sizeof(message))), -EPERM);
	CHECK_EQ(RESULT(write(device, message, sizeof(message))), -EPERM);
	close(device);
	CHECK_EQ(RESULT(open(DEVICE, O_RDWR)), -EPERM);
}

static void the_helper_tells_systemd_when_it_is_ready(void)
{
	struct sockaddr_un address = { AF_UNIX, "/run/notify" };
	int fd = socket(AF_UNIX, SOCK_DGRAM, 0);
	char message[16] = {};

	CHECK(!bind(fd, (void *)&address, sizeof(address)));
	CHECK(!setenv("NOTIFY_SOCKET", address.sun_path, 1));
	start_own_helper();
	CHECK(recv(fd, message, sizeof(message) - 1, 0) > 0);
	CHECK(!strcmp(message, "READY=1"));
}

int main(void)
{
	static const struct test tests[] = {
		TEST(modes_with_a_helper),
		TEST(modes_without_a_helper),
		TEST(bpf_jit_enable_turns_it_off),
		TEST(sysctls_refuse_bad_values),
		TEST(sysctls_need_privilege),
		TEST(there_is_one_helper),
		TEST(a_user_cannot_be_the_helper),
		TEST(root_in_a_user_namespace_cannot),
		TEST(root_without_cap_sys_module_cannot),
		TEST(the_helper_tells_systemd_when_it_is_ready),
	};

	return run_tests(tests, COUNT(tests));
}
