// SPDX-License-Identifier: GPL-2.0-only
/* Each type of program attaches to the real thing, and sees what a verified one sees. */

#include "lib/harness.h"

#include <arpa/inet.h>
#include <sys/syscall.h>

#include "programs/seen.h"

static struct bpf_object *object;

static struct bpf_program *find(const char *name)
{
	return bpf_object__find_program_by_name(object, name);
}

static struct seen read_results(void)
{
	struct bpf_program *program;
	struct seen seen;
	int key = 0;

	bpf_object__for_each_program(program, object)
		expect_fault(bpf_program__fd(program), "", 0);
	CHECK(!bpf_map_lookup_elem(bpf_object__find_map_fd_by_name(object, ".data"), &key, &seen));
	return seen;
}

static int check_event(void *context __attribute__((unused)), void *event, size_t size)
{
	CHECK(size == sizeof(__u64) && *(__u64 *)event == WHICH);
	return 0;
}

static void trace(const void *isolates)
{
	static const char *const names[] = { "on_entry", "on_return", "on_call", "on_signal", "on_any_call" };
	struct seen seen;

	object = load_object("everyday", isolates);
	for (size_t i = 0; i < COUNT(names); i++)
		CHECK(bpf_program__attach(find(names[i])));
	for (int i = 0; i < 20; i++) {
		syscall(SYS_getpriority, WHICH, WHO + i);
		pause_briefly();
	}
	raise(SIGWINCH);
	seen = read_results();
	CHECK_EQ(seen.kprobe_argument, WHO + 19);
	CHECK_EQ(seen.kretprobe_result, -EINVAL);
	CHECK_EQ(seen.tracepoint_argument, WHO + 19);
	CHECK_EQ(seen.raw_call, 20);
	CHECK_EQ(seen.signal, SIGWINCH);
	CHECK_EQ(seen.ids, (long)getpid() << 32 | gettid());
	CHECK_EQ(seen.stack_size, 32);
	CHECK(seen.time && !strcmp(seen.command, "attaching"));
	CHECK_EQ(ring_buffer__consume(ring_buffer__new(bpf_object__find_map_fd_by_name(object, "events"),
						       check_event, NULL, NULL)), 20);
}

/* A socket that receives what it sends. */
static int open_socket(int filter)
{
	struct sockaddr_in address = { AF_INET, htons(PORT), .sin_addr = { htonl(INADDR_LOOPBACK) } };
	int fd = socket(AF_INET, SOCK_DGRAM, 0);

	CHECK(!bind(fd, (void *)&address, sizeof(address)) && !connect(fd, (void *)&address, sizeof(address)));
	CHECK(!setsockopt(fd, SOL_SOCKET, SO_ATTACH_BPF, &filter, sizeof(filter)));
	return fd;
}

static void filter(const void *isolates)
{
	char text[16] = "";
	struct seen seen;
	int fd;

	object = load_object("everyday", isolates);
	fd = open_socket(bpf_program__fd(find("on_datagram")));
	CHECK(bpf_program__attach_xdp(find("on_frame"), 1));
	CHECK(write(fd, "xenon", 5) == 5 && write(fd, "argon", 5) == 5);
	CHECK_EQ(read(fd, text, sizeof(text)), 3);
	CHECK(!strcmp(text, "Arg"));
	seen = read_results();
	CHECK_EQ(seen.packet_length, 8 + 5);
	CHECK_EQ(seen.packet_byte, 'A');
	CHECK_EQ(seen.socket_port, PORT);
	CHECK_EQ(seen.metadata, 1);
}

/* It keeps as many bytes as its socket's family and the payload's second byte add up to. */
static void a_filter_reads_its_socket_and_its_packet(void)
{
	int fd = open_socket(load(SOCKET_FILTER, "mov r6, r1; ldxdw r1, [r1+168]; ldxw r7, [r1+4]; mov r1, 8;"
						 "ldindb r1, 1; add r0, r7; add r0, 8; exit"));
	char text[16];

	for (int i = 0; i < 5; i++) {
		CHECK_EQ(write(fd, "\0\3abcdefgh", 10), 10);
		CHECK_EQ(read(fd, text, sizeof(text)), AF_INET + 3);
		pause_briefly();
	}
	CHECK_EQ(run(load(SOCKET_FILTER, "mov r6, r1; ldabsw 1000; mov r0, 1; exit")), 0);
}

/* Each returns the length plus the first byte, and moves the start of some packets. */
#define ON_HEADER(body)                                                                        \
	"ldxw r2, [r1+0]; ldxw r3, [r1+4]; mov r0, 0; mov r4, r2; add r4, 14; jgt r4, r3, exit;" \
	"ldxb r6, [r2+0];" body "sub r3, r2; add r6, r3; mov r0, r6; jset r6, 7, exit;"        \
	"mov r2, -8; call xdp_adjust_head; mov r0, r6; exit"

/* Most take the short way, for a packet that lies as the last one did. */
static void each_of_many_packets_is_seen_afresh(const void *text)
{
	static const size_t sizes[] = { 14, 15, 16, 17, 64, 64, 64, 1500 };
	struct assembly *assembly = assemble(text);
	int verified = load_code(XDP, assembly->code, assembly->length, 0), isolated = load(XDP, text);

	CHECK(verified >= 0);
	stay_on(0);
	for (int i = 0; i < 400; i++) {
		size_t size = sizes[random() % COUNT(sizes)], copy_size = size;
		unsigned char packet[PAGE] = {}, copy[PAGE];

		for (size_t at = 0; at < size; at++)
			packet[at] = random();
		memcpy(copy, packet, sizeof(copy));
		CHECK_EQ(run_on(isolated, packet, &size), run_on(verified, copy, &copy_size));
		CHECK(size == copy_size && !memcmp(packet, copy, size));
	}
}

static void a_record_ends_where_its_region_does(void)
{
	int program = load(TRACEPOINT, "ldxdw r0, [r1+24]; fault: ldxb r0, [r1+32]; exit");

	attach_tracepoint(program, "syscalls/sys_enter_getpriority");
	syscall(SYS_getpriority, WHICH, WHO);
	expect_marked_fault(program, "outside");
}

static void a_record_is_read_only(void)
{
	int program = load(TRACEPOINT, "fault: stb [r1+8], 0; exit");

	attach_tracepoint(program, "syscalls/sys_enter_getppid");
	getppid();
	expect_marked_fault(program, "read-only");
}

/* The tracepoint's buffer holds the error of a test run. */
static void a_writable_tracepoint_takes_writes_to_its_buffer_alone(void)
{
	LIBBPF_OPTS(bpf_test_run_opts, options, .data_in = load_log, .data_size_in = 64);
	int subject = load(XDP, "exit"), writer, link;

	writer = load(BPF_PROG_TYPE_RAW_TRACEPOINT_WRITABLE, "ldxdw r1, [r1+0]; stw [r1+0], -33; exit");
	link = bpf_raw_tracepoint_open("bpf_test_finish", writer);
	CHECK_EQ(bpf_prog_test_run_opts(subject, &options), -33);
	close(link);

	writer = load(BPF_PROG_TYPE_RAW_TRACEPOINT_WRITABLE,
		      "ldxdw r1, [r1+0]; stw [r1+0], -33; fault: stb [r1+4], 0; exit");
	CHECK(bpf_raw_tracepoint_open("bpf_test_finish", writer) >= 0);
	CHECK_EQ(bpf_prog_test_run_opts(subject, &options), 0);
	expect_marked_fault(writer, "outside");
}

int main(void)
{
	static const struct test tests[] = {
		TEST(a_filter_reads_its_socket_and_its_packet),
		TEST(a_record_ends_where_its_region_does),
		TEST(a_record_is_read_only),
		TEST(a_writable_tracepoint_takes_writes_to_its_buffer_alone),
	};

	run_case("tracing, verified", trace, NULL);
	run_case("tracing, isolated", trace, "");
	run_case("filtering, verified", filter, NULL);
	run_case("filtering, isolated", filter, "");
	run_case("packets, read", each_of_many_packets_is_seen_afresh, ON_HEADER(""));
	run_case("packets, written", each_of_many_packets_is_seen_afresh, ON_HEADER("stxb [r2+13], r6;"));
	run_tests(tests, COUNT(tests));
	set_sysctl("net/core/bpf_jit_harden", 2);
	set_sysctl("kernel/hive_own_asid", 0);
	run_case("tracing, blinded and with no ASID", trace, "");
	run_case("filtering, blinded and with no ASID", filter, "");
	return finish_cases();
}
