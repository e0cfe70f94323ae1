// SPDX-License-Identifier: GPL-2.0-only
/*
 * Random filters do what the Lean specification says. prepare.sh writes the
 * vectors, and tools/random-filters/src/vectors.rs gives their layout.
 */
#include "lib/filters.h"

#include <sys/stat.h>
#include <sys/syscall.h>

#define MAX_INPUTS	32
/* Linux takes quadratic time to blind a filter, which emulation makes long. */
#define MAX_BLINDED	(600 * sizeof(struct sock_filter))

struct blob {
	const __u8 *bytes;
	size_t size;
};

/* struct surety_jit_socket, as the kernel has it. */
struct endpoint {
	struct in6_addr source, destination;
	__u32 source_port, destination_port, family, user_locks, ifindex, mark;
	__u64 cgroup;
};

static struct blob inputs[MAX_INPUTS];
static size_t input_count;
static struct medium media[MEDIA];
static struct blob sections[KINDS];

static __u32 take_word(struct blob *from)
{
	__u32 word;

	CHECK(from->size >= sizeof(word));
	memcpy(&word, from->bytes, sizeof(word));
	from->bytes += sizeof(word);
	from->size -= sizeof(word);
	return word;
}

static struct blob take_blob(struct blob *from)
{
	struct blob blob = { .size = take_word(from) };

	CHECK(blob.size <= from->size);
	blob.bytes = from->bytes;
	from->bytes += blob.size;
	from->size -= blob.size;
	return blob;
}

static long make_call(const struct blob *input)
{
	__u64 given[6];
	long a[6];

	memcpy(given, input->bytes, sizeof(given));
	for (size_t n = 0; n < COUNT(a); n++)
		a[n] = given[n];
	return RESULT(syscall(UNUSED_CALL, a[0], a[1], a[2], a[3], a[4], a[5]));
}

static void try_seccomp(struct blob program, const __u32 *expected)
{
	pid_t child = start_child();

	if (child) {
		CHECK_EQ(finish_child(child), 0);
		return;
	}

	CHECK_EQ(add_seccomp((void *)program.bytes, program.size / 8, 0), 0);
	for (size_t n = 0; n < input_count; n++) {
		if (expected[n] != SECCOMP_RET_KILL_THREAD) {
			CHECK_EQ(SECCOMP_RET_ERRNO | -make_call(&inputs[n]), expected[n]);
			continue;
		}
		child = start_child();
		if (!child)
			_exit(make_call(&inputs[n]));
		CHECK_EQ(finish_child(child), -SIGSYS);
	}
	_exit(0);
}

static void try_socket(struct blob program, const __u32 *expected)
{
	for (int type = 0; type < MEDIA; type++)
		CHECK_EQ(attach(media[type].receiver, (void *)program.bytes, program.size / 8), 0);
	for (size_t n = 0; n < input_count; n++) {
		struct blob packet = inputs[n];
		const struct medium *medium = &media[take_word(&packet)];

		CHECK_EQ(deliver(medium, packet.bytes, packet.size), expected[n]);
	}
}

static void try_inet_diag(struct blob program, const __u32 *expected)
{
	__u16 ports[MAX_INPUTS];
	int v4, v6, wanted = 0;

	v4 = select_sockets(AF_INET, IPPROTO_UDP, program.bytes, program.size, ports, MAX_INPUTS);
	CHECK(v4 >= 0);
	v6 = select_sockets(AF_INET6, IPPROTO_UDP, program.bytes, program.size, ports + v4,
			    MAX_INPUTS - v4);
	CHECK(v6 >= 0);
	for (size_t n = 0; n < input_count; n++) {
		const struct endpoint *endpoint = (void *)inputs[n].bytes;
		int found = 0;

		for (int i = 0; i < v4 + v6; i++)
			found += ports[i] == endpoint->source_port;
		CHECK_EQ(found, expected[n]);
		wanted += found;
	}
	CHECK_EQ(v4 + v6, wanted);
}

static int with_address(int (*call)(int, const struct sockaddr *, socklen_t), int fd,
			int family, const struct in6_addr *address, __u16 port)
{
	struct sockaddr_in6 v6 = { AF_INET6, htons(port), 0, *address, 0 };
	struct sockaddr_in v4 = { AF_INET, htons(port), { address->s6_addr32[0] }, {} };

	if (family == AF_INET)
		return call(fd, (void *)&v4, sizeof(v4));
	return call(fd, (void *)&v6, sizeof(v6));
}

static void open_endpoint(const struct endpoint *it)
{
	int fd = socket(it->family, SOCK_DGRAM, 0);
	char only_port[32];

	set_option(fd, IPPROTO_IP, IP_FREEBIND, 1);
	set_option(fd, SOL_SOCKET, SO_MARK, it->mark);
	set_option(fd, SOL_SOCKET, SO_BINDTOIFINDEX, it->ifindex);

	/* A port that the kernel chooses is not locked. */
	snprintf(only_port, sizeof(only_port), "%u %u", it->source_port, it->source_port);
	CHECK_EQ(try_sysctl("net/ipv4/ip_local_port_range", only_port), 0);
	CHECK(!with_address((void *)bind, fd, it->family, &it->source,
			    it->user_locks ? it->source_port : 0));
	if (it->destination_port)
		CHECK(!with_address((void *)connect, fd, it->family, &it->destination,
				    it->destination_port));
}

static void try_section(int kind, size_t longest)
{
	static void (* const try[KINDS])(struct blob, const __u32 *) = {
		try_seccomp, try_socket, try_inet_diag,
	};
	struct blob section = sections[kind];
	int number;

	input_count = take_word(&section);
	CHECK(input_count && input_count <= MAX_INPUTS);
	for (size_t n = 0; n < input_count; n++) {
		inputs[n] = take_blob(&section);
		if (kind == SURETY_JIT_INET_DIAG)
			open_endpoint((void *)inputs[n].bytes);
	}

	for (number = 0; section.size; number++) {
		struct blob program = take_blob(&section), expected = take_blob(&section);

		snprintf(doing, sizeof(doing), "%s filter %d", kind_names[kind], number);
		CHECK_EQ(expected.size, input_count * sizeof(__u32));
		if (program.size <= longest)
			try[kind](program, (void *)expected.bytes);
	}
	CHECK(number);
}

static void try_all(const char *path, size_t longest)
{
	enter_empty_network();
	set_sysctl("net/core/optmem_max", 1 << 22);
	for (int type = 0; type < MEDIA; type++)
		media[type] = open_medium(type);
	for (int kind = 0; kind < KINDS; kind++) {
		long before = path_counter(kind, path);

		try_section(kind, longest);
		printf("# %s: %ld installs, %zu inputs\n", kind_names[kind],
		       path_counter(kind, path) - before, input_count);
		CHECK(path_counter(kind, path) > before);
	}
}

static void native_code_agrees(void)
{
	try_all("native", -1);
}

static void blinded_code_agrees(void)
{
	set_sysctl("net/core/bpf_jit_harden", 2);
	try_all("native", MAX_BLINDED);
}

/* If this fails too, the fault is in the specification or in the vectors. */
static void linuxs_interpreter_agrees(void)
{
	set_mode("off");
	set_sysctl("net/core/bpf_jit_enable", 0);
	try_all("off", -1);
}

int main(void)
{
	static const struct test tests[] = {
		TEST(native_code_agrees),
		TEST(blinded_code_agrees),
		TEST(linuxs_interpreter_agrees),
	};
	int fd = open("random.vectors", O_RDONLY);
	struct stat status;
	struct blob file;

	if (fd < 0 && errno == ENOENT) {
		puts("surety-random-filters is neither beside surety nor on PATH: run make lab");
		return 4;
	}
	CHECK(!fstat(fd, &status));
	file.size = status.st_size;
	file.bytes = shared_memory(file.size);
	CHECK_EQ(read(fd, (void *)file.bytes, file.size), file.size);
	for (int kind = 0; kind < KINDS; kind++)
		sections[kind] = take_blob(&file);
	return run_tests(tests, COUNT(tests));
}
