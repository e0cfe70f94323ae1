// SPDX-License-Identifier: GPL-2.0-only
/*
 * An image is protected as one from Linux's JIT is. Most tests read both from
 * the kernel's log and compare, so they hold on any processor and configuration.
 */
#include "lib/filters.h"
#include "lib/images.h"

#include <linux/inet_diag.h>

/* A constant to look for in the code. */
#define SECRET		0x5a3c7e19

/* A line of /proc/surety_jit/images. */
struct listing {
	char kind[16];
	int pid, barrier;
	unsigned int program_bytes, code_bytes, image_bytes, flags;
	unsigned long entry;
};

static const struct sock_filter filter[] = {
	BPF_STMT(BPF_LD | BPF_W | BPF_ABS, 16),
	BPF_STMT(BPF_ALU | BPF_XOR | BPF_K, SECRET),
	BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, 1, 0, 1),
	BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_LOG),
	BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
};

static const __u32 bytecode[] = { INET_DIAG_BC_DEV_COND | 8 << 8 | 12 << 16, SECRET };

/* A socket stays open, so its filter lasts as long as the process. */
static void install(int kind)
{
	if (kind == SURETY_JIT_SECCOMP)
		CHECK_EQ(add_seccomp(filter, COUNT(filter), 0), 0);
	else if (kind == SURETY_JIT_SOCKET)
		CHECK_EQ(attach(socket(AF_UNIX, SOCK_DGRAM, 0), filter, COUNT(filter)), 0);
	else
		CHECK_EQ(select_sockets(AF_INET, IPPROTO_UDP, bytecode, 8, NULL, 0), 0);
}

/* A user's bytecode is blinded, and random keys could pass for mitigations. */
static void install_without_keys(int kind)
{
	static const struct inet_diag_bc_op no_constant = { INET_DIAG_BC_AUTO, 4, 8 };

	if (kind == SURETY_JIT_INET_DIAG)
		CHECK_EQ(select_sockets(AF_INET, IPPROTO_UDP, &no_constant, 4, NULL, 0), 0);
	else
		install(kind);
}

static struct image logged_image(void (*installer)(int), const char *mode, int kind, uid_t uid)
{
	int log = start_logging_images();
	pid_t child;

	snprintf(doing, sizeof(doing), "%s, user %d", kind_names[kind], uid);
	set_mode(mode);
	child = start_child();
	if (!child) {
		become_user(uid);
		installer(kind);
		_exit(0);
	}
	CHECK_EQ(finish_child(child), 0);
	return read_logged_image(log);
}

static struct listing only_listing(void)
{
	struct listing it;
	FILE *images;

	set_sysctl("kernel/kptr_restrict", 1);
	images = fopen("/proc/surety_jit/images", "r");
	CHECK_EQ(fscanf(images, "%*[^\n] %*u %15s %d %u %u %u %u %d %lx ", it.kind, &it.pid,
			&it.program_bytes, &it.code_bytes, &it.image_bytes, &it.flags,
			&it.barrier, &it.entry), 8);
	CHECK(feof(images));
	fclose(images);
	return it;
}

enum protection {
	LANDING_PAD = 1,
	HISTORY_LOOP = 2,
	HISTORY_FENCE = 4,
	RETURN_THUNK = 8,
	TRAP_AFTER_RETURN = 16,
	SIGNED_RETURN = 32,
};

#ifndef __aarch64__

static bool has_bytes(const struct image *image, const char *bytes)
{
	return memmem(image->bytes, image->size, bytes, strlen(bytes));
}

/* The length of the kCFI or FineIBT preamble, with the landing pad. */
static size_t preamble_size(const struct image *linuxs)
{
	/* After it, Linux's JIT leaves five bytes for tracing and makes a frame. */
	const __u8 *frame = memmem(linuxs->bytes, linuxs->size, "\x55\x48\x89\xe5", 4);

	/* i386 has none of those. */
	if (sizeof(long) == 4)
		return 0;
	CHECK(frame);
	return frame - 5 - linuxs->bytes;
}

/* Whether some jump goes far from the image, as none does but to a thunk. */
static bool leaves_by_jump(const struct image *image)
{
	for (size_t at = 0; at + 5 <= image->size; at++) {
		if (image->bytes[at] == 0xe9 && (__s8)image->bytes[at + 4] < -1)
			return true;
	}
	return false;
}

static int protections(const struct image *image, int kind)
{
	/* A socket filter also jumps to the callback, so look only after "leave". */
	bool thunk = has_bytes(image, "\xc9\xe9") ||
		     (kind != SURETY_JIT_SOCKET && leaves_by_jump(image));

	return has_bytes(image, "\xf3\x0f\x1e\xfa") * LANDING_PAD |
	       (has_bytes(image, "\x50\x51") && has_bytes(image, "\x59\x58")) * HISTORY_LOOP |
	       has_bytes(image, "\xf3\x48\x0f\x1e\xf8") * HISTORY_FENCE |
	       thunk * RETURN_THUNK |
	       has_bytes(image, "\xc3\xcc") * TRAP_AFTER_RETURN;
}

static bool shows_secret(const struct image *image)
{
	return has_bytes(image, "\x19\x7e\x3c\x5a");
}

#else

static size_t preamble_size(const struct image *linuxs)
{
	(void)linuxs;
	return 0;
}

static bool has_instruction(const struct image *image, __u32 mask, __u32 value)
{
	for (size_t at = 0; at < image->size; at += 4) {
		__u32 instruction;

		memcpy(&instruction, image->bytes + at, 4);
		if ((instruction & mask) == value)
			return true;
	}
	return false;
}

static int protections(const struct image *image, int kind)
{
	bool pad = !memcmp(image->bytes, "\x5f\x24\x03\xd5", 4) ||	/* bti c */
		   !memcmp(image->bytes, "\xdf\x24\x03\xd5", 4);	/* bti jc */
	bool signs = has_instruction(image, ~0U, 0xd503233f) &&		/* paciasp */
		     has_instruction(image, ~0U, 0xd50323bf);		/* autiasp */

	/* Only socket filters of Surety's put the return address on the stack. */
	return pad * LANDING_PAD |
	       has_instruction(image, ~0xf00U, 0xd50330df) * HISTORY_LOOP |	/* isb */
	       has_instruction(image, ~0U, 0xd50322df) * HISTORY_FENCE |	/* clearbhb */
	       (signs && kind == SURETY_JIT_SOCKET) * SIGNED_RETURN;
}

/* Whether movz, movn or movk loads each half. */
static bool shows_secret(const struct image *image)
{
	return has_instruction(image, 0x1f9fffe0, 0x12800000 | (SECRET & 0xffff) << 5) &&
	       has_instruction(image, 0x1f9fffe0, 0x12800000 | (SECRET >> 16) << 5);
}

#endif

static void compare_mitigations(uid_t uid)
{
	if (has_monitor())
		skip("Linux's JIT makes no code to compare with");
	for (int kind = 0; kind < KINDS; kind++) {
		/* Linux interprets INET_DIAG, so seccomp sets the standard. */
		int model = kind == SURETY_JIT_SOCKET ? kind : SURETY_JIT_SECCOMP;
		struct image linuxs = logged_image(install, "off", model, uid);
		struct image ours = logged_image(install_without_keys, "require", kind, uid);

		printf("# %s: preamble %zu, protections %#x\n", doing,
		       preamble_size(&linuxs), protections(&ours, kind));
		CHECK(!memcmp(ours.bytes, linuxs.bytes, preamble_size(&linuxs)));
		CHECK_EQ(protections(&ours, kind), protections(&linuxs, kind));
		/* A run that is there for this mitigation must not pass without it. */
		if (uid && getenv("SURETY_TEST_CLEARS_HISTORY"))
			CHECK(protections(&ours, kind) & (HISTORY_LOOP | HISTORY_FENCE));
	}
}

static void roots_filters_have_linuxs_mitigations(void)
{
	compare_mitigations(0);
}

static void a_users_filters_have_linuxs_mitigations(void)
{
	compare_mitigations(NOBODY);
	become_user(NOBODY);
	for (int kind = 0; kind < KINDS; kind++)
		CHECK_EQ(probe(kind), 0);
}

static bool is_blinded(int kind, uid_t uid)
{
	struct image image = logged_image(install, "require", kind, uid);

	return !shows_secret(&image);
}

static void bpf_jit_harden_blinds_constants(void)
{
	for (int level = 0; level <= 2; level++) {
		set_sysctl("net/core/bpf_jit_harden", level);
		for (int kind = 0; kind < KINDS; kind++) {
			CHECK_EQ(is_blinded(kind, NOBODY), level >= 1 || kind == SURETY_JIT_INET_DIAG);
			CHECK_EQ(is_blinded(kind, 0), level >= 2);
		}
	}
}

static bool blinds_bytecode_sent_on(int fd, int log)
{
	struct image image;

	CHECK_EQ(select_sockets_on(fd, AF_INET, IPPROTO_UDP, bytecode, 8, NULL, 0), 0);
	image = read_logged_image(log);
	return !shows_secret(&image);
}

/* As when a set-user-ID program writes what its caller chose. */
static void bytecode_on_a_users_socket_is_blinded(void)
{
	int fd;

	CHECK(!seteuid(NOBODY));
	fd = open_diag();
	CHECK(!seteuid(0));
	CHECK(blinds_bytecode_sent_on(fd, start_logging_images()));
	CHECK(!blinds_bytecode_sent_on(open_diag(), start_logging_images()));
}

static void bytecode_from_root_of_a_namespace_is_blinded(void)
{
	int log = start_logging_images();

	CHECK(!unshare(CLONE_NEWUSER | CLONE_NEWNET));
	CHECK(blinds_bytecode_sent_on(open_diag(), log));
}

/* Blinding must not take a user's bytecode past the limit on code. */
static void the_longest_blinded_bytecode_fits(void)
{
	static struct {
		struct inet_diag_bc_op op;
		__u8 family, prefix_length;
		int port;
		__u32 address;
	} hosts[(0xffff - 8) / 16];

	for (size_t n = 0; n < COUNT(hosts); n++) {
		hosts[n].op = (struct inet_diag_bc_op){
			INET_DIAG_BC_S_COND, sizeof(*hosts), sizeof(hosts) - n * sizeof(*hosts) + 4
		};
		hosts[n].family = AF_INET;
		hosts[n].prefix_length = 31;
		hosts[n].port = 1;
	}
	become_user(NOBODY);
	CHECK_EQ(select_sockets(AF_INET, IPPROTO_UDP, hosts, sizeof(hosts), NULL, 0), 0);
}

static void each_image_gets_new_keys(void)
{
	struct image first, second;

	set_sysctl("net/core/bpf_jit_harden", 2);
	first = logged_image(install, "require", SURETY_JIT_SECCOMP, 0);
	second = logged_image(install, "require", SURETY_JIT_SECCOMP, 0);
	/* The end may hold a jump that depends on the address. */
	CHECK(memcmp(first.bytes, second.bytes, first.size - 5));
}

static void an_image_is_listed_until_its_filter_goes(void)
{
	int fd = socket(AF_UNIX, SOCK_DGRAM, 0);
	struct listing listing;

	CHECK_EQ(attach(fd, filter, COUNT(filter)), 0);
	listing = only_listing();
	CHECK(!strcmp(listing.kind, "socket"));
	CHECK_EQ(listing.pid, getpid());
	CHECK_EQ(listing.program_bytes, sizeof(filter));
	CHECK(listing.code_bytes && listing.code_bytes < listing.image_bytes);
	CHECK_EQ(counter("live_bytes"), listing.image_bytes);

	set_option(fd, SOL_SOCKET, SO_DETACH_FILTER, 0);
	await_counter("live_images", 0);
	CHECK_EQ(counter("live_bytes"), 0);
}

static void code_is_read_only(void)
{
	unsigned long entry, start, end;
	char line[256];
	FILE *tables;

	install(SURETY_JIT_SOCKET);
	entry = only_listing().entry;
	tables = fopen("/sys/kernel/debug/page_tables/kernel", "r") ?:
		 fopen("/sys/kernel/debug/kernel_page_tables", "r");
	CHECK(tables);
	do {
		CHECK(fgets(line, sizeof(line), tables));
	} while (sscanf(line, "%lx-%lx", &start, &end) != 2 || entry < start || entry >= end);

	snprintf(doing, sizeof(doing), "%.120s", line);
	CHECK(strstr(line, " ro ") && strstr(line, " x "));
}

static void code_counts_towards_bpf_jit_limit(void)
{
	long before = jit_memory_threshold();
	int fd = socket(AF_UNIX, SOCK_DGRAM, 0);

	CHECK_EQ(attach(fd, filter, COUNT(filter)), 0);
	CHECK(jit_memory_threshold() >= before + counter("live_bytes"));
	close(fd);
	await_counter("live_images", 0);
	CHECK_EQ(jit_memory_threshold(), before);
}

static void the_limit_binds_only_users(void)
{
	set_sysctl("net/core/bpf_jit_limit", 1);
	for (int kind = 0; kind < KINDS; kind++)
		expect_path(kind, "native", 0);

	for (int prefer = 0; prefer < 2; prefer++) {
		set_mode(prefer ? "prefer" : "require");
		CHECK(!setresuid(NOBODY, NOBODY, 0));
		for (int kind = 0; kind < KINDS; kind++)
			expect_path(kind, prefer ? "fallback" : "failed", prefer ? 0 : ENOMEM);
		become_user(0);
	}
}

int main(void)
{
	static const struct test tests[] = {
		TEST(roots_filters_have_linuxs_mitigations),
		TEST(a_users_filters_have_linuxs_mitigations),
		TEST(bpf_jit_harden_blinds_constants),
		TEST(bytecode_on_a_users_socket_is_blinded),
		TEST(bytecode_from_root_of_a_namespace_is_blinded),
		TEST(the_longest_blinded_bytecode_fits),
		TEST(each_image_gets_new_keys),
		TEST(an_image_is_listed_until_its_filter_goes),
		TEST(code_is_read_only),
		TEST(code_counts_towards_bpf_jit_limit),
		TEST(the_limit_binds_only_users),
	};

	return run_tests(tests, COUNT(tests));
}
