// SPDX-License-Identifier: GPL-2.0-only
/* One object, loaded as it is in each mode, sees and does the same. */

#include "lib/harness.h"

#include <arpa/inet.h>
#include <linux/perf_event.h>
#include <linux/pkt_cls.h>
#include <sys/prctl.h>
#include <sys/syscall.h>

#include "programs/observed.h"

#define NUMBERS 300

static struct bpf_object *object;

/* What the verified run leaves for the others to match. */
static struct {
	__u64 frames[FRAMES];
	unsigned char packets[3][PAGE];
} *verified;

static struct bpf_program *find(const char *name)
{
	return bpf_object__find_program_by_name(object, name);
}

static int map_named(const char *name)
{
	return bpf_object__find_map_fd_by_name(object, name);
}

static void put(const char *map, int key, __u64 value)
{
	CHECK(!bpf_map_update_elem(map_named(map), &key, &value, 0));
}

/* On arm64, Linux 6.12 gives a verified program's callbacks no type, so kCFI stops at them. */
static bool has_kcfi;

static void load_in(const char *mode, int walks_hash)
{
	CHECK_EQ(try_write("/proc/hive/default", mode), 0);
	object = bpf_object__open("programs/modern.o");
	bpf_program__set_autoload(find("on_entry"), has_trampolines());
	bpf_program__set_autoload(find("on_exit"), has_trampolines());
	CHECK(!bpf_map__reuse_fd(bpf_object__find_map_by_name(object, "sockets"), maps[SOCKETS]));
	CHECK(!bpf_map__set_initial_value(bpf_object__find_map_by_name(object, ".rodata.walks"),
					  &walks_hash, sizeof(walks_hash)));
	CHECK(!bpf_object__load(object));
	add_xdp_socket();
	put("cgroups", 0, open("/sys/fs/cgroup", O_RDONLY));
	put("devices", 0, 1);
	put("next", 0, bpf_program__fd(find("count_tail_calls")));
	put("next", 1, bpf_program__fd(find("mark_packet")));
	for (int key = 0; key < NUMBERS; key++)
		put("numbers", key, 1);
}

static __attribute__((noipa)) long triple(long number)
{
	return 3 * number;
}

static void trace(void)
{
	extern char __executable_start[];
	size_t offset = (char *)triple - __executable_start;
	struct perf_event_attr event = {
		.type = PERF_TYPE_SOFTWARE, .size = sizeof(event), .config = PERF_COUNT_SW_PAGE_FAULTS,
		.sample_period = 1,
	};
	LIBBPF_OPTS(bpf_test_run_opts, options);

	CHECK(bpf_program__attach(find("on_rename")) && !prctl(PR_SET_NAME, "renamed"));
	CHECK(bpf_program__attach_uprobe(find("on_call"), false, getpid(), "/proc/self/exe", offset));
	CHECK(bpf_program__attach_uprobe(find("on_return"), true, getpid(), "/proc/self/exe", offset));
	triple(14);
	CHECK(bpf_program__attach_perf_event(find("on_sample"), syscall(SYS_perf_event_open, &event, 0, -1, -1, 0)));
	*(volatile char *)shared_memory(PAGE) = 1;
	if (!has_trampolines())
		return;
	CHECK(bpf_program__attach(find("on_entry")) && bpf_program__attach(find("on_exit")));
	CHECK_EQ(bpf_prog_test_run_opts(bpf_program__fd(find("on_entry")), &options), 0);
}

static void iterate(void)
{
	union bpf_iter_link_info subject = { .map.map_fd = map_named("numbers") };
	LIBBPF_OPTS(bpf_iter_attach_opts, options, .link_info = &subject, .link_info_len = sizeof(subject));
	int output = bpf_iter_create(bpf_link__fd(bpf_program__attach_iter(find("double_each"), &options)));
	char text[32] = "";

	CHECK_EQ(read(output, text, sizeof(text)), 6);
	CHECK(!strcmp(text, "7 is 2"));
}

static void send_packets(bool is_verified)
{
	static const struct { const char *program; __u32 result; } runs[] = {
		{ "on_frame", XDP_PASS }, { "on_segment", TC_ACT_OK }, { "on_flow", BPF_OK },
	};
	struct sockaddr_in address = { .sin_family = AF_INET, .sin_port = htons(PORT) };
	int listener = socket(AF_INET, SOCK_STREAM, 0);

	CHECK(!bind(listener, (struct sockaddr *)&address, sizeof(address)) && !listen(listener, 1));
	for (size_t i = 0; i < COUNT(runs); i++) {
		unsigned char packet[PAGE] = {};
		size_t size = 1000;

		for (size_t at = 0; at < size; at++)
			packet[at] = at;
		CHECK_EQ(run_on(bpf_program__fd(find(runs[i].program)), packet, &size), runs[i].result);
		if (is_verified)
			memcpy(verified->packets[i], packet, PAGE);
		CHECK(!memcmp(verified->packets[i], packet, PAGE));
	}
}

static void check_observations(bool is_verified)
{
	const bool traced = has_trampolines();
	struct observed observed, expected = {
		.pid = getpid(), .parent_pid = getppid(), .pid_in_function = getpid(),
		.pid_in_callback = getpid(), .through_null = 1, .missing_field = -1,
		.fentry_argument = 23 * traced, .fexit_result = 5 * traced, .argument_count = 2 * traced,
		.under_cgroup = 1, .uprobe_argument = 14, .uretprobe_result = 42, .sample_period = 1,
		.sampled_address = 1, .loop_rounds = 100, .loop_sum = 4950, .elements = NUMBERS,
		.key_sum = NUMBERS * (NUMBERS - 1), .left_in_hash = NUMBERS / 2, .tail_calls = 32,
		.nested_result = 77, .mark = 1003, .socket_protocol = IPPROTO_TCP, .window = 10,
		.listener_port = PORT, .queue = 1, .device = 1, .last_byte = 999 % 256, .flow_protocol = 0x0d0c,
	};

	if (is_verified && has_kcfi)
		expected.elements = expected.key_sum = expected.left_in_hash = 0;
	CHECK(!bpf_map_lookup_elem(map_named(".data"), &(int){ 0 }, &observed));
	if (is_verified)
		memcpy(verified->frames, observed.frames, sizeof(observed.frames));
	CHECK(verified->frames[1]);
	memcpy(expected.frames, verified->frames, sizeof(observed.frames));
	for (size_t i = 0; i < sizeof(observed) / sizeof(__s64); i++) {
		snprintf(doing, sizeof(doing), "observation %zu", i);
		CHECK_EQ(((__s64 *)&observed)[i], ((__s64 *)&expected)[i]);
	}
}

static void run_in(const void *mode)
{
	bool is_verified = !strcmp(mode, "verify");
	struct bpf_program *program;

	load_in(mode, !(is_verified && has_kcfi));
	trace();
	iterate();
	send_packets(is_verified);
	bpf_object__for_each_program(program, object) {
		if (!bpf_program__autoload(program))
			continue;
		CHECK_EQ(atoi(fdinfo(bpf_program__fd(program), "hive_checked")), !is_verified);
		expect_fault(bpf_program__fd(program), "", 0);
	}
	check_observations(is_verified);
}

int main(void)
{
	has_kcfi = !system("grep -q report_cfi_failure /proc/kallsyms");
	/* An emulator on a busy machine is slow. */
	set_sysctl("kernel/hive_budget_us", 1000000);
	verified = shared_memory(sizeof(*verified));
	run_case("verified", run_in, "verify");
	run_case("isolated", run_in, "isolate");
	run_case("verified and isolated", run_in, "both");
	set_sysctl("net/core/bpf_jit_harden", 2);
	set_sysctl("kernel/hive_own_asid", 0);
	run_case("blinded and with no ASID", run_in, "isolate");
	if (has_kcfi)
		skip_case("a verified walk over a hash", "this kernel has kCFI");
	if (!has_trampolines())
		skip_case("fentry and fexit", "this kernel has none");
	return finish_cases();
}
