// SPDX-License-Identifier: GPL-2.0-only
/* What the monitor of the feature cfi adds. replies.c has code that fails its scan. */
#include "lib/filters.h"
#include "lib/images.h"

/* The filter allows every call, unless its first argument is the constant. */
static int install_from_child(__u32 constant)
{
	const struct sock_filter filter[] = {
		BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, args)),
		BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, constant, 0, 1),
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | EDOM),
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
	};
	pid_t child = start_child();

	if (!child) {
		int error = -add_seccomp(filter, COUNT(filter), 0);

		CHECK_EQ(RESULT(syscall(UNUSED_CALL, constant)), error ? -ENOSYS : -EDOM);
		_exit(error);
	}
	return finish_child(child);
}

static void expect_install(__u32 constant, const char *path, int error)
{
	long before = path_counter(SURETY_JIT_SECCOMP, path);

	CHECK_EQ(install_from_child(constant), error);
	CHECK_EQ(path_counter(SURETY_JIT_SECCOMP, path), before + 1);
}

/* An image starts with a move of its type to eax. */
static __u32 type_of_filters(void)
{
	int log = start_logging_images();
	struct image image;
	__u32 type;

	expect_install(1, "native", 0);
	image = read_logged_image(log);
	CHECK_EQ(image.bytes[0], 0xb8);
	memcpy(&type, image.bytes + 1, sizeof(type));
	return type;
}

static void a_constant_cannot_forge_a_label(void)
{
	__u32 label = type_of_filters();

	expect_install(label + 1, "native", 0);
	expect_install(label, "failed", EILSEQ);
	set_mode("prefer");
	expect_install(label, "fallback", 0);
	set_sysctl("net/core/bpf_jit_harden", 2);
	expect_install(label, "native", 0);
}

static void the_lock_ends_new_code_and_keeps_the_old(void)
{
	long native = path_counter(SURETY_JIT_SECCOMP, "native");

	CHECK_EQ(add_rule(UNUSED_CALL + 1, SECCOMP_RET_ERRNO | EDOM, 0), 0);
	CHECK_EQ(path_counter(SURETY_JIT_SECCOMP, "native"), native + 1);
	set_sysctl("kernel/surety_cfi_lock", 1);
	CHECK_EQ(RESULT(syscall(UNUSED_CALL + 1)), -EDOM);

	for (int kind = 0; kind < KINDS; kind++)
		expect_path(kind, "failed", EPERM);
	set_mode("prefer");
	for (int kind = 0; kind < KINDS; kind++)
		expect_path(kind, "fallback", 0);
}

int main(void)
{
	static const struct test tests[] = {
		TEST(a_constant_cannot_forge_a_label),
		/* It cannot be undone. */
		TEST(the_lock_ends_new_code_and_keeps_the_old),
	};

	if (!has_monitor()) {
		puts("it needs the feature cfi");
		return 4;
	}
	return run_tests(tests, COUNT(tests));
}
