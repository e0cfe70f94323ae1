// SPDX-License-Identifier: GPL-2.0-only
#include "harness.h"

#include <arpa/inet.h>
#include <bpf/btf.h>
#include <linux/if_xdp.h>
#include <linux/perf_event.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <sys/syscall.h>

int maps[MAPS];
__u64 *memory;
char load_log[PAGE];
bool loads_once;

static unsigned char *guards[3];
static int marked_instruction;
/* By descriptor. */
static enum bpf_prog_type types[1024];

static struct target {
	const char *name;
	enum bpf_attach_type hook;
	int id;
} targets[] = {
	{ "task_rename", BPF_TRACE_RAW_TP, 0 },
	{ "net_dev_queue", BPF_TRACE_RAW_TP, 0 },
	{ "bpf_map_elem", BPF_TRACE_ITER, 0 },
	{ "bpf_fentry_test1", BPF_TRACE_FEXIT, 0 },
};

static __u64 number_in(const char *format, const char *name)
{
	char path[128], text[32];

	snprintf(path, sizeof(path), format, name);
	read_file(path, text, sizeof(text));
	return strtoull(text, NULL, 10);
}

__u64 witness(const char *name)
{
	return number_in("/sys/module/witness/parameters/%s", name);
}

void tell_witness(const char *name, __u64 value)
{
	char path[128], text[24];

	snprintf(path, sizeof(path), "/sys/module/witness/parameters/%s", name);
	snprintf(text, sizeof(text), "%llu", value);
	CHECK_EQ(try_write(path, text), 0);
}

int make_map(enum bpf_map_type type, int key_size, int value_size, int entries, int flags)
{
	LIBBPF_OPTS(bpf_map_create_opts, options, .map_flags = flags);

	return bpf_map_create(type, "test", key_size, value_size, entries, &options);
}

static void *make_page(int *fd, int flags, int filling)
{
	char content[PAGE];
	void *page;

	*fd = make_map(BPF_MAP_TYPE_ARRAY, 4, PAGE, 1, BPF_F_ISOLATED | BPF_F_MMAPABLE | flags);
	CHECK(!bpf_map_update_elem(*fd, &(int){ 0 }, memset(content, filling, PAGE), 0));
	page = mmap(NULL, PAGE, flags & BPF_F_RDONLY_PROG ? PROT_READ : PROT_READ | PROT_WRITE, MAP_SHARED,
		    *fd, 0);
	CHECK(page != MAP_FAILED);
	return page;
}

static int make_locked_map(void)
{
	struct btf *btf = btf__new_empty();
	int word = btf__add_int(btf, "int", 4, BTF_INT_SIGNED), lock, value;

	lock = btf__add_struct(btf, "bpf_spin_lock", 4);
	btf__add_field(btf, "val", word, 0, 0);
	value = btf__add_struct(btf, "value", 8);
	btf__add_field(btf, "lock", lock, 0, 0);
	btf__add_field(btf, "count", word, 32, 0);
	CHECK(!btf__load_into_kernel(btf));
	LIBBPF_OPTS(bpf_map_create_opts, options, .map_flags = BPF_F_ISOLATED, .btf_fd = btf__fd(btf),
		    .btf_key_type_id = word, .btf_value_type_id = value);

	return bpf_map_create(BPF_MAP_TYPE_ARRAY, "locked", 4, 8, 1, &options);
}

/* Where the kernel has the only program's memory. It follows one empty granule. */
static __u64 find_shadow(void)
{
	/* The last case's programs are freed some time after it ends. */
	for (;; pause_briefly()) {
		FILE *areas = fopen("/proc/vmallocinfo", "r");
		unsigned long long start = 0;
		char line[256];
		int count = 0;

		while (fgets(line, sizeof(line), areas)) {
			if (strstr(line, "hive_make_space") && strstr(line, " sparse")) {
				start = strtoull(line, NULL, 16);
				count++;
			}
		}
		fclose(areas);
		CHECK(count);
		if (count == 1)
			return start + 0x10000;
	}
}

void set_up(void)
{
	static const char *const names[] = {
		"memory", "constants", "hash", "ring", "locked", "spare", "lru", "trie", "programs",
		"cgroups", "sockets", "devices", "stacks", "events",
	};
	__u32 offset;

	for (int i = 0; i < MAPS; i++)
		define_symbol(names[i], i);
	if (access("/sys/module/witness", F_OK))
		CHECK(!syscall(SYS_finit_module, open("witness.ko", O_RDONLY), "", 0));
	set_sysctl("kernel/kptr_restrict", 1);
	/* So the checker has accepted every program that a test loads. */
	CHECK_EQ(try_sysctl("kernel/hive_check", "require"), 0);
	define_symbol("kernel_guard", witness("guard_address"));

	guards[0] = memset(shared_memory(PAGE), GUARD, PAGE);
	define_symbol("user_guard", (__u64)guards[0]);
	guards[1] = make_page(&maps[SPARE], 0, GUARD);
	offset = run(load(XDP, "lddw r0, value:spare; exit"));
	define_symbol("other_guard", find_shadow() + offset);
	guards[2] = make_page(&maps[CONSTANTS], BPF_F_RDONLY_PROG, GUARD);

	memory = make_page(&maps[MEMORY], 0, 0);
	maps[HASH] = make_map(BPF_MAP_TYPE_HASH, 4, 8, 16, BPF_F_ISOLATED);
	maps[RING] = make_map(BPF_MAP_TYPE_RINGBUF, 0, 0, PAGE, BPF_F_ISOLATED);
	maps[LOCKED] = make_locked_map();
	maps[SPARE] = maps[HASH];
	maps[LRU] = make_map(BPF_MAP_TYPE_LRU_HASH, 4, 8, 16, BPF_F_ISOLATED);
	maps[TRIE] = make_map(BPF_MAP_TYPE_LPM_TRIE, 8, 8, 16, BPF_F_ISOLATED | BPF_F_NO_PREALLOC);
	maps[PROGRAMS] = make_map(BPF_MAP_TYPE_PROG_ARRAY, 4, 4, 4, 0);
	maps[CGROUPS] = make_map(BPF_MAP_TYPE_CGROUP_ARRAY, 4, 4, 4, 0);
	maps[SOCKETS] = make_map(BPF_MAP_TYPE_XSKMAP, 4, 4, 4, 0);
	maps[DEVICES] = make_map(BPF_MAP_TYPE_DEVMAP, 4, 4, 4, 0);
	maps[STACKS] = make_map(BPF_MAP_TYPE_STACK_TRACE, 4, 64, 4, 0);
	maps[EVENTS] = make_map(BPF_MAP_TYPE_PERF_EVENT_ARRAY, 4, 4, 4, 0);
	CHECK(!bpf_map_update_elem(maps[DEVICES], &(int){ 0 }, &(int){ 1 }, 0));
	for (int i = 0; i < MAPS; i++)
		CHECK(maps[i] >= 0);
}

void check_guards(void)
{
	for (size_t i = 0; i < COUNT(guards); i++)
		CHECK(guards[i][0] == GUARD && !memcmp(guards[i], guards[i] + 1, PAGE - 1));
	CHECK_EQ(witness("damage"), 0);
}

int load_code(enum bpf_prog_type type, const struct bpf_insn *code, int length, int flags)
{
	LIBBPF_OPTS(bpf_prog_load_opts, options, .prog_flags = flags, .fd_array = maps,
		    .log_buf = load_log, .log_size = sizeof(load_log), .log_level = loads_once);
	struct target *target = type >= ON_RENAME ? &targets[type - ON_RENAME] : NULL;
	int fd;

	if (target) {
		target->id = target->id ?: libbpf_find_vmlinux_btf_id(target->name, target->hook);
		options.attach_btf_id = target->id;
		options.expected_attach_type = target->hook;
	}
	*load_log = 0;
	fd = bpf_prog_load(target ? BPF_PROG_TYPE_TRACING : type, "test", "GPL", code, length, &options);
	if (fd >= 0)
		types[fd % COUNT(types)] = type;
	return fd;
}

int try_load(enum bpf_prog_type type, const char *text)
{
	struct assembly *assembly = assemble(text);

	marked_instruction = assembly->fault_at;
	return load_code(type, assembly->code, assembly->length, BPF_F_ISOLATED);
}

int load(enum bpf_prog_type type, const char *text)
{
	int program = try_load(type, text);

	fputs(load_log, stderr);
	CHECK(program >= 0);
	return program;
}

struct bpf_object *load_object(const char *name, bool isolates)
{
	struct bpf_object *object;
	char path[64];

	snprintf(path, sizeof(path), "programs/%s.o", name);
	object = bpf_object__open(path);
	CHECK(object);
	if (isolates)
		isolate_object(object, 0);
	CHECK(!bpf_object__load(object));
	return object;
}

__u32 run_on(int program, void *packet, size_t *size)
{
	unsigned char output[PAGE];
	LIBBPF_OPTS(bpf_test_run_opts, options, .data_in = packet, .data_size_in = *size,
		    .data_out = output, .data_size_out = sizeof(output));

	CHECK_EQ(bpf_prog_test_run_opts(program, &options), 0);
	memcpy(packet, output, *size = options.data_size_out);
	return options.retval;
}

static void iterate(int program)
{
	union bpf_iter_link_info subject = { .map.map_fd = maps[HASH] };
	LIBBPF_OPTS(bpf_link_create_opts, options, .iter_info = &subject, .iter_info_len = sizeof(subject));
	int link = bpf_link_create(program, 0, BPF_TRACE_ITER, &options), output = bpf_iter_create(link);
	char text[PAGE];

	CHECK(output >= 0);
	bpf_map_update_elem(maps[HASH], &(int){ 1 }, &(long){ 1 }, BPF_NOEXIST);
	/* A program can ask to see an element again, for ever. */
	CHECK(read(output, text, sizeof(text)) >= 0 || errno == EAGAIN || errno == E2BIG);
	close(output);
	close(link);
}

static void sample_a_page_fault(int program)
{
	struct perf_event_attr event = {
		.type = PERF_TYPE_SOFTWARE, .size = sizeof(event), .config = PERF_COUNT_SW_PAGE_FAULTS,
		.sample_period = 1, .disabled = 1,
	};
	int fd = syscall(SYS_perf_event_open, &event, 0, -1, -1, 0);
	volatile char *page = shared_memory(PAGE);

	CHECK(fd >= 0 && !ioctl(fd, PERF_EVENT_IOC_SET_BPF, program) && !ioctl(fd, PERF_EVENT_IOC_ENABLE));
	*page = 1;
	close(fd);
	munmap((void *)page, PAGE);
}

static void send_a_datagram(void)
{
	struct sockaddr_in address = { AF_INET, htons(9), .sin_addr = { htonl(INADDR_LOOPBACK) } };
	int fd = socket(AF_INET, SOCK_DGRAM, 0);

	CHECK_EQ(sendto(fd, "x", 1, 0, (void *)&address, sizeof(address)), 1);
	close(fd);
}

static void trace_once(int program, enum bpf_prog_type type)
{
	LIBBPF_OPTS(bpf_test_run_opts, options);
	int link = bpf_raw_tracepoint_open(NULL, program);

	CHECK(link >= 0);
	if (type == ON_RENAME)
		CHECK(!prctl(PR_SET_NAME, "renamed"));
	else if (type == ON_SEND)
		send_a_datagram();
	else
		CHECK_EQ(bpf_prog_test_run_opts(program, &options), 0);
	close(link);
}

__u32 run(int program)
{
	enum bpf_prog_type type = types[program % COUNT(types)];
	LIBBPF_OPTS(bpf_test_run_opts, options);
	unsigned char packet[PAGE];
	size_t size = 64;

	for (size_t i = 0; i < size; i++)
		packet[i] = i;
	if (type == ITERATOR)
		iterate(program);
	else if (type == PERF_EVENT)
		sample_a_page_fault(program);
	else if (type >= ON_RENAME)
		trace_once(program, type);
	else if (type == RAW_TRACEPOINT)
		CHECK_EQ(bpf_prog_test_run_opts(program, &options), 0);
	else
		return run_on(program, packet, &size);
	return options.retval;
}

bool has_trampolines(void)
{
	return !access("/sys/kernel/tracing/available_filter_functions", F_OK);
}

long counter(const char *name)
{
	char text[512] = "\n", start[32];

	read_file("/proc/hive/counters", text + 1, sizeof(text) - 1);
	snprintf(start, sizeof(start), "\n%s ", name);
	CHECK(strstr(text, start));
	return atol(strstr(text, start) + strlen(start));
}

void add_xdp_socket(void)
{
	static const int rings[] = { XDP_RX_RING, XDP_UMEM_FILL_RING, XDP_UMEM_COMPLETION_RING };
	struct xdp_umem_reg frames = { .addr = (__u64)shared_memory(PAGE), .len = PAGE, .chunk_size = PAGE };
	struct sockaddr_xdp address = { .sxdp_family = AF_XDP, .sxdp_ifindex = 1 };
	int fd = socket(AF_XDP, SOCK_RAW, 0);

	CHECK(!setsockopt(fd, SOL_XDP, XDP_UMEM_REG, &frames, sizeof(frames)));
	for (size_t i = 0; i < COUNT(rings); i++)
		CHECK(!setsockopt(fd, SOL_XDP, rings[i], &(int){ 1 }, sizeof(int)));
	/* The last one's queue is freed some time after its process ends. */
	for (int tries = 0; bind(fd, (void *)&address, sizeof(address)); tries++, pause_briefly())
		CHECK(errno == EBUSY && tries < 5000);
	CHECK(!bpf_map_update_elem(maps[SOCKETS], &(int){ 0 }, &fd, 0));
}

__u32 run_watched(int program)
{
	__u32 result = 0;

	set_sysctl("kernel/hive_budget_us", 5000000);
	tell_witness("pc", 0);
	/* Its timer is on one of them. */
	for (int cpu = 0; !witness("pc"); cpu ^= 1) {
		stay_on(cpu);
		result = run(program);
	}
	set_sysctl("kernel/hive_budget_us", 10000);
	return result;
}

static int attach_event(int program, struct perf_event_attr event)
{
	int fd;

	event.size = sizeof(event);
	fd = syscall(SYS_perf_event_open, &event, -1, 0, -1, 0);
	CHECK(fd >= 0 && !ioctl(fd, PERF_EVENT_IOC_SET_BPF, program));
	return fd;
}

int attach_kprobe(int program, const char *function)
{
	return attach_event(program, (struct perf_event_attr){
		.type = number_in("/sys/bus/event_source/devices/%s/type", "kprobe"),
		.kprobe_func = (__u64)function,
	});
}

int attach_tracepoint(int program, const char *event)
{
	return attach_event(program, (struct perf_event_attr){
		.type = PERF_TYPE_TRACEPOINT,
		.config = number_in("/sys/kernel/tracing/events/%s/id", event),
	});
}

void expect_fault(int program, const char *reason, int instruction)
{
	bool is_expected = !strcmp(fdinfo(program, "hive_fault"), reason);

	if (!is_expected)
		fprintf(stderr, "the fault is \"%s\", not \"%s\"\n", fdinfo(program, "hive_fault"), reason);
	CHECK(is_expected);
	if (*reason)
		CHECK_EQ(atoi(fdinfo(program, "hive_fault_insn")), instruction);
}

void expect_marked_fault(int program, const char *reason)
{
	expect_fault(program, reason, marked_instruction);
}

long count_faults(int program)
{
	return atol(fdinfo(program, "hive_faults"));
}

void run_case(const char *name, void (*body)(const void *), const void *argument)
{
	pid_t child;

	fflush(stdout);
	child = start_child();
	if (!child) {
		snprintf(doing, sizeof(doing), "%s", name);
		set_up();
		body(argument);
		check_guards();
		exit(0);
	}
	report_case(!finish_child(child), "%s", name);
}

static void run_test(const void *test)
{
	((const struct test *)test)->run();
}

void run_tests(const struct test *tests, size_t count)
{
	for (size_t i = 0; i < count; i++)
		run_case(tests[i].name, run_test, &tests[i]);
}

void run_tests_with(const char *sysctl, long value, const struct test *tests, size_t count)
{
	long usual = get_sysctl(sysctl);
	char name[128];

	set_sysctl(sysctl, value);
	for (size_t i = 0; i < count; i++) {
		snprintf(name, sizeof(name), "%s, with %s at %ld", tests[i].name, sysctl, value);
		run_case(name, run_test, &tests[i]);
	}
	set_sysctl(sysctl, usual);
}

int finish_cases(void)
{
	printf("1..%d\n", reported_cases);
	return !!failed_cases;
}

int ignore_record(void *context __attribute__((unused)), void *record __attribute__((unused)),
		  size_t size __attribute__((unused)))
{
	return 0;
}

void stay_on(int cpu)
{
	cpu_set_t only = { { 1UL << cpu } };

	CHECK(!sched_setaffinity(0, sizeof(only), &only));
}
