// SPDX-License-Identifier: GPL-2.0-only
/* The protocol, with the test in the helper's place. */
#include "lib/device.h"

static void the_code_in_the_reply_is_what_runs(void)
{
	pid_t installer;

	become_helper();
	installer = start_installer(0);
	CHECK(take_request());
	CHECK_EQ(send_reply(REPLY_SIZE), 0);
	CHECK_EQ(finish_child(installer), KEPT_BY_CODE);
	CHECK_EQ(send_reply(REPLY_SIZE), -ENOENT);
}

static void the_longest_reply_is_taken(void)
{
	pid_t installer;

	become_helper();
	installer = start_installer(0);
	CHECK(take_request());
	reply->size = SURETY_JIT_MAX_CODE;
	/* On x86-64, zeros would be stores. */
	memset(reply->code + sizeof(code), 0xcc, reply->size - sizeof(code));
	CHECK_EQ(send_reply(sizeof(*reply) + reply->size), 0);
	CHECK_EQ(finish_child(installer), KEPT_BY_CODE);
}

static void the_monitor_takes_only_what_the_jit_emits(void)
{
	/* Each takes the place of the first instruction. */
	static const struct {
		const char *name;
		__u8 bytes[5];
	} strays[] = {
		{ "a store", { 0x89, 0x07, 0x90, 0x90, 0x90 } },
		{ "a return", { 0xc3, 0x90, 0x90, 0x90, 0x90 } },
		{ "an indirect jump", { 0xff, 0xe0, 0x90, 0x90, 0x90 } },
		{ "a load of CR3", { 0x0f, 0x22, 0xd8, 0x90, 0x90 } },
		{ "a load of the stack pointer", { 0x48, 0x89, 0xfc, 0x90, 0x90 } },
		{ "a jump into an instruction", { 0xeb, 0x04, 0x90, 0x90, 0x90 } },
		{ "a jump out of the code", { 0xe9, 0x00, 0x00, 0x01, 0x00 } },
	};

	if (!has_monitor())
		skip("it needs the feature cfi");
	become_helper();
	for (size_t n = 0; n < COUNT(strays); n++) {
		pid_t installer = start_installer(0);

		snprintf(doing, sizeof(doing), "%s", strays[n].name);
		CHECK(take_request());
		memcpy(reply->code, strays[n].bytes, sizeof(strays[n].bytes));
		CHECK_EQ(send_reply(REPLY_SIZE), 0);
		CHECK_EQ(finish_child(installer), FAILED + EILSEQ);
		CHECK_EQ(counter("live_images"), 0);
	}
}

#define AT(field)	offsetof(struct surety_jit_reply, field)

/* A word of the valid reply to replace, and how much to send. */
static const struct damage {
	const char *name;
	size_t offset;
	__u32 value;
	size_t size;
	int error;
} damages[] = {
	{ "another version", AT(job.version), 2, REPLY_SIZE, EINVAL },
	{ "another machine", AT(job.machine), 2, REPLY_SIZE, EINVAL },
	{ "another seed", AT(job.seed), 1, REPLY_SIZE, EINVAL },
	{ "another kind", AT(job.kind), SURETY_JIT_SECCOMP, REPLY_SIZE, EINVAL },
	{ "other flags", AT(job.flags), 0, REPLY_SIZE, EINVAL },
	{ "only the job", AT(stack), 0, sizeof(struct surety_jit_job), EINVAL },
	{ "missing code", AT(stack), 0, REPLY_SIZE - 4, EINVAL },
	{ "extra code", AT(stack), 0, REPLY_SIZE + 4, EINVAL },
	{ "a size that wraps", AT(size), -4U, REPLY_SIZE, EINVAL },
	{ "too much code", AT(size), SURETY_JIT_MAX_CODE + 4,
	  AT(code) + SURETY_JIT_MAX_CODE + 4, EMSGSIZE },
	{ "too much stack", AT(stack), SURETY_JIT_MAX_STACK + 1, REPLY_SIZE, EINVAL },
	{ "no exit link", AT(exit_link), SURETY_JIT_NO_LINK, REPLY_SIZE, EINVAL },
	{ "no callback link", AT(callback_link), SURETY_JIT_NO_LINK, REPLY_SIZE, EINVAL },
	{ "a link past the end", AT(exit_link), sizeof(code), REPLY_SIZE, EINVAL },
	{ "a link across the end", AT(size), sizeof(code) - 1, REPLY_SIZE - 1, EINVAL },
	{ "a link that wraps", AT(exit_link), -4U, REPLY_SIZE, EINVAL },
	{ "a link that is no jump", AT(exit_link), 0, REPLY_SIZE, EINVAL },
	{ "one link for both", AT(callback_link), INSTRUCTION_SIZE, REPLY_SIZE, EINVAL },
#ifdef __aarch64__
	{ "part of an instruction", AT(size), sizeof(code) + 1, REPLY_SIZE + 1, EINVAL },
#endif
	{ "declining", AT(size), 0, AT(code), 0 },
};

static void send_damaged_replies(int outcome)
{
	become_helper();
	for (size_t n = 0; n < COUNT(damages); n++) {
		const struct damage *damage = &damages[n];
		long refused = counter("bad_replies");
		pid_t installer = start_installer(0);

		snprintf(doing, sizeof(doing), "%s", damage->name);
		CHECK(take_request());
		memcpy((char *)reply + damage->offset, &damage->value, sizeof(__u32));
		CHECK_EQ(send_reply(damage->size), -damage->error);
		CHECK_EQ(finish_child(installer), outcome);
		CHECK_EQ(counter("bad_replies") - refused, !!damage->error);
		CHECK_EQ(counter("live_images"), 0);
		CHECK_EQ(counter("live_requests"), 0);
	}
}

static void damaged_replies_fail_the_install(void)
{
	send_damaged_replies(FAILED + EIO);
}

static void damaged_replies_fall_back(void)
{
	set_mode("prefer");
	send_damaged_replies(KEPT_BY_FILTER);
}

static void an_unwanted_link_is_refused(void)
{
	pid_t installer;

	become_helper();
	installer = start_probe(SURETY_JIT_SECCOMP);
	await_readable();
	CHECK(read(device, request, REQUEST_CAPACITY) > 0);
	reply->job = request->job;
	reply->size = sizeof(code);
	reply->exit_link = request->job.flags & SURETY_JIT_F_EXIT_LINK ?
			   INSTRUCTION_SIZE : SURETY_JIT_NO_LINK;
	reply->callback_link = 2 * INSTRUCTION_SIZE;
	memcpy(reply->code, code, sizeof(code));
	CHECK_EQ(send_reply(REPLY_SIZE), -EINVAL);
	CHECK_EQ(finish_child(installer), EIO);
}

static void stray_messages_leave_the_request_waiting(void)
{
	pid_t installer;

	become_helper();
	installer = start_installer(0);
	await_readable();
	CHECK_EQ(RESULT(read(device, request, REQUEST_CAPACITY - 1)), -EINVAL);
	CHECK(take_request());

	CHECK_EQ(send_reply(sizeof(reply->job) - 1), -EINVAL);
	reply->job.id++;
	CHECK_EQ(send_reply(REPLY_SIZE), -ENOENT);
	reply->job.id--;
	CHECK_EQ(send_reply(REPLY_SIZE), 0);
	CHECK_EQ(finish_child(installer), KEPT_BY_CODE);
}

static void a_fault_fails_the_request(void)
{
	pid_t installer;

	become_helper();
	installer = start_installer(0);
	await_readable();
	CHECK(!mprotect(request, REQUEST_CAPACITY, PROT_NONE));
	CHECK_EQ(RESULT(read(device, request, REQUEST_CAPACITY)), -EFAULT);
	CHECK_EQ(finish_child(installer), FAILED + EIO);
}

static void a_late_reply_is_refused(void)
{
	bool taken = false;

	become_helper();
	for (long timeout = 100; !taken; timeout *= 2) {
		pid_t installer;

		set_timeout(timeout);
		installer = start_installer(0);
		taken = take_request();
		CHECK_EQ(finish_child(installer), FAILED + EAGAIN);
	}
	CHECK_EQ(send_reply(REPLY_SIZE), -ENOENT);
	CHECK_EQ(counter("live_images"), 0);
}

static void a_reply_for_an_earlier_helper_is_refused(void)
{
	pid_t installer;

	become_helper();
	installer = start_installer(0);
	CHECK(take_request());
	close(device);
	CHECK_EQ(finish_child(installer), FAILED + EAGAIN);

	device = open(DEVICE, O_RDWR);
	installer = start_installer(0);
	CHECK(read(device, request, REQUEST_CAPACITY) > 0);
	CHECK_EQ(send_reply(REPLY_SIZE), -ENOENT);
	close(device);
	CHECK_EQ(finish_child(installer), FAILED + EAGAIN);
}

static void the_descriptor_gives_no_right_to_reply(void)
{
	pid_t installer;

	become_helper();
	installer = start_installer(0);
	CHECK(take_request());
	for (int in_namespace = 0; in_namespace < 2; in_namespace++) {
		pid_t heir = start_child();

		if (!heir) {
			if (in_namespace)
				CHECK(!unshare(CLONE_NEWUSER));
			else
				become_user(NOBODY);
			_exit(-send_reply(REPLY_SIZE));
		}
		CHECK_EQ(finish_child(heir), EPERM);
	}
	CHECK_EQ(send_reply(REPLY_SIZE), 0);
	CHECK_EQ(finish_child(installer), KEPT_BY_CODE);
}

int main(void)
{
	static const struct test tests[] = {
		TEST(the_code_in_the_reply_is_what_runs),
		TEST(the_longest_reply_is_taken),
		TEST(the_monitor_takes_only_what_the_jit_emits),
		TEST(damaged_replies_fail_the_install),
		TEST(damaged_replies_fall_back),
		TEST(an_unwanted_link_is_refused),
		TEST(stray_messages_leave_the_request_waiting),
		TEST(a_fault_fails_the_request),
		TEST(a_late_reply_is_refused),
		TEST(a_reply_for_an_earlier_helper_is_refused),
		TEST(the_descriptor_gives_no_right_to_reply),
	};

	return run_tests(tests, COUNT(tests));
}
