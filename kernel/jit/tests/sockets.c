// SPDX-License-Identifier: GPL-2.0-only
/* Socket filters and INET_DIAG, beside Linux's own path. */
#include "lib/filters.h"

#include <linux/if.h>
#include <linux/if_arp.h>
#include <linux/if_ether.h>
#include <linux/if_packet.h>
#include <linux/if_tun.h>
#include <linux/inet_diag.h>
#include <linux/netlink.h>
#include <sys/ioctl.h>

#define VLAN_TCI	0x2123
/* Where the attributes are, from the network header. */
#define ATTRIBUTES	28

/* A multicast UDP packet with a VLAN tag. It holds attribute 1, then 3 in 2. */
static const __u8 frame[5000] = {
	0xff, 0xff, 0xff, 0xff, 0xff, 0xff, 2, 0, 0, 0, 0, 1,
	0x88, 0xa8, VLAN_TCI >> 8, VLAN_TCI & 0xff, 0x08, 0x00,
	0x45, 0, 0x13, 0x76, 0, 0, 0, 0, 64, IPPROTO_UDP, 0, 0, 127, 0, 0, 1, 127, 0, 0, 1,
	0, 9, 0, 9, 0x13, 0x62, 0, 0,
	4, 0, 1, 0, 8, 0, 2, 0, 4, 0, 3, 0,
	[4996] = 0xfe, 0xdc, 0xba, 0x98,
};

/* Loopback would make a tagged frame linear, so a paged one goes without. */
static int deliver_frame(const struct medium *medium)
{
	__u8 untagged[sizeof(frame) - 4];

	if (medium->type != LOOPBACK_PAGED)
		return deliver(medium, frame, sizeof(frame));

	memcpy(untagged, frame + 4, sizeof(untagged));
	memcpy(untagged, frame, 2 * ETH_ALEN);
	return deliver(medium, untagged, sizeof(untagged));
}

/* What a load gives, read a byte at a time; or -1 - n if it returns n. */
static long observe_once(const struct medium *medium, __u16 code, __u32 k, __u32 a, __u32 x)
{
	long value = 0;

	for (int shift = 0; shift < 32; shift += 8) {
		const struct sock_filter filter[] = {
			BPF_STMT(BPF_LD | BPF_IMM, a),
			BPF_STMT(BPF_LDX | BPF_IMM, x),
			BPF_STMT(code, k),
			BPF_STMT(BPF_ALU | BPF_RSH | BPF_K, shift),
			BPF_STMT(BPF_ALU | BPF_AND | BPF_K, 0xff),
			BPF_STMT(BPF_ALU | BPF_ADD | BPF_K, 1000),
			BPF_STMT(BPF_RET | BPF_A, 0),
		};
		long kept;

		CHECK_EQ(attach(medium->receiver, filter, COUNT(filter)), 0);
		kept = deliver_frame(medium);
		if (kept < 1000)
			return -1 - kept;
		value |= (kept - 1000) << shift;
	}
	return value;
}

/* The same, having checked that both paths agree. */
static long observe(const struct medium *medium, __u16 code, __u32 k, __u32 a, __u32 x)
{
	long value;

	snprintf(doing, sizeof(doing), "medium %d, opcode %#x, k %#x", medium->type, code, k);
	set_mode("off");
	value = observe_once(medium, code, k, a, x);
	set_mode("require");
	CHECK_EQ(observe_once(medium, code, k, a, x), value);
	return value;
}

static long ancillary(const struct medium *medium, int which, __u32 a, __u32 x)
{
	return observe(medium, BPF_LD | BPF_W | BPF_ABS, SKF_AD_OFF + which, a, x);
}

static void ancillaries_are_linuxs(void)
{
	struct medium wire, paged, local = open_medium(UNIX_SOCKET);

	enter_empty_network();
	wire = open_medium(LOOPBACK);
	paged = open_medium(LOOPBACK_PAGED);

	CHECK_EQ(ancillary(&wire, SKF_AD_PROTOCOL, 7, 0), ETH_P_IP);
	CHECK_EQ(ancillary(&wire, SKF_AD_PKTTYPE, 7, 0), PACKET_MULTICAST);
	CHECK_EQ(ancillary(&wire, SKF_AD_IFINDEX, 7, 0), 1);
	CHECK_EQ(ancillary(&wire, SKF_AD_NLATTR, ATTRIBUTES, 2), ATTRIBUTES + 4);
	CHECK_EQ(ancillary(&wire, SKF_AD_NLATTR_NEST, ATTRIBUTES + 4, 3), ATTRIBUTES + 8);
	CHECK_EQ(ancillary(&wire, SKF_AD_MARK, 7, 0), LOOPBACK_MARK);
	CHECK_EQ(ancillary(&wire, SKF_AD_QUEUE, 7, 0), 0);
	CHECK_EQ(ancillary(&wire, SKF_AD_HATYPE, 7, 0), ARPHRD_LOOPBACK);
	CHECK_EQ(ancillary(&wire, SKF_AD_RXHASH, 7, 0), 0);
	CHECK_EQ(ancillary(&wire, SKF_AD_CPU, 7, 0), sched_getcpu());
	CHECK_EQ(ancillary(&wire, SKF_AD_ALU_XOR_X, 7, 9), 14);
	CHECK_EQ(ancillary(&wire, SKF_AD_VLAN_TAG, 7, 0), VLAN_TCI);
	CHECK_EQ(ancillary(&wire, SKF_AD_VLAN_TAG_PRESENT, 7, 0), 1);
	CHECK_EQ(ancillary(&wire, SKF_AD_PAY_OFFSET, 7, 0), ATTRIBUTES);
	CHECK_EQ(ancillary(&wire, SKF_AD_VLAN_TPID, 7, 0), ETH_P_8021AD);
	CHECK(observe_once(&wire, BPF_LD | BPF_ABS, SKF_AD_OFF + SKF_AD_RANDOM, 7, 0) !=
	      observe_once(&wire, BPF_LD | BPF_ABS, SKF_AD_OFF + SKF_AD_RANDOM, 7, 0));

	/* This also shows that the packet is not linear. */
	CHECK_EQ(ancillary(&paged, SKF_AD_NLATTR, ATTRIBUTES, 2), 0);
	/* Without a device, the filter ends and returns A. */
	CHECK_EQ(ancillary(&local, SKF_AD_IFINDEX, 7, 0), -1 - 7);
	CHECK_EQ(ancillary(&local, SKF_AD_HATYPE, 7, 0), -1 - 7);
	CHECK_EQ(ancillary(&local, SKF_AD_VLAN_TAG_PRESENT, 7, 0), 0);
}

static void loads_reach_pages_and_headers(void)
{
	const __u32 end = sizeof(frame) - 18;
	struct medium paged;

	enter_empty_network();
	paged = open_medium(LOOPBACK_PAGED);
	CHECK_EQ(observe(&paged, BPF_LD | BPF_W | BPF_LEN, 0, 7, 0), end);
	CHECK_EQ(observe(&paged, BPF_LD | BPF_W | BPF_ABS, end - 4, 7, 0), 0xfedcba98);
	CHECK_EQ(observe(&paged, BPF_LD | BPF_H | BPF_IND, -2, 7, end), 0xba98);
	CHECK_EQ(observe(&paged, BPF_LD | BPF_H | BPF_IND, -1, 7, end), -1);
	CHECK_EQ(observe(&paged, BPF_LD | BPF_B | BPF_ABS, SKF_NET_OFF + end - 1, 7, 0), 0x98);
	CHECK_EQ(observe(&paged, BPF_LD | BPF_W | BPF_ABS, SKF_LL_OFF + 3, 7, 0), 0xffffff02);
	CHECK_EQ(observe(&paged, BPF_LD | BPF_B | BPF_ABS, SKF_LL_OFF - 1, 7, 0), -1);
}

static void a_filter_can_be_read_back_and_locked(void)
{
	static const struct sock_filter filter[] = { { BPF_RET | BPF_K, 1, 2, 3 } };
	int fd = open_medium(UNIX_SOCKET).receiver, one = 1;
	socklen_t length = COUNT(filter);
	struct sock_filter copy[COUNT(filter)];

	CHECK_EQ(attach(fd, filter, COUNT(filter)), 0);
	CHECK(!getsockopt(fd, SOL_SOCKET, SO_GET_FILTER, copy, &length));
	CHECK(!memcmp(copy, filter, sizeof(filter)));
	CHECK(!setsockopt(fd, SOL_SOCKET, SO_LOCK_FILTER, &one, sizeof(one)));
	CHECK_EQ(attach(fd, filter, COUNT(filter)), -EPERM);
}

/* The longest filter of packet loads that a socket takes. */
static long socket_capacity(const char *mode)
{
	static struct sock_filter filter[64];

	for (size_t n = 0; n < COUNT(filter); n++)
		filter[n] = (struct sock_filter)BPF_STMT(BPF_LD | BPF_H | BPF_ABS, n);
	filter[COUNT(filter) - 1].code = BPF_RET | BPF_A;

	set_mode(mode);
	for (size_t length = 1;; length++) {
		int fd = socket(AF_UNIX, SOCK_DGRAM, 0), result;

		CHECK(length <= COUNT(filter));
		result = attach(fd, filter + COUNT(filter) - length, length);
		close(fd);
		if (result) {
			CHECK_EQ(result, -ENOMEM);
			return length - 1;
		}
	}
}

static void optmem_max_is_linuxs(void)
{
	long plain, blinded;

	set_sysctl("net/core/optmem_max", 3000);
	plain = socket_capacity("off");
	CHECK_EQ(socket_capacity("require"), plain);
	set_sysctl("net/core/bpf_jit_harden", 2);
	blinded = socket_capacity("off");
	CHECK(has_monitor() ? blinded == plain : blinded > 0 && blinded < plain);
	CHECK_EQ(socket_capacity("require"), blinded);
	set_sysctl("net/core/optmem_max", 131072);
}

static struct sock_filter first_byte[] = {
	BPF_STMT(BPF_LD | BPF_B | BPF_ABS, 0),
	BPF_STMT(BPF_RET | BPF_A, 0),
};

static const struct sock_fprog by_first_byte = { COUNT(first_byte), first_byte };

/* One native filter must hand the byte N to the group's socket N. */
static void check_steering(const int *group, size_t size, const void *address, socklen_t length)
{
	CHECK_EQ(counter("live_images"), 1);
	for (__u8 n = 0, received; n < size; n++) {
		CHECK_EQ(sendto(group[0], &n, 1, 0, address, length), 1);
		CHECK_EQ(recv(group[n], &received, 1, 0), 1);
		CHECK_EQ(received, n);
	}
}

static void reuseport_steers_by_native_code(void)
{
	struct sockaddr_in address = { AF_INET, htons(7000), { htonl(INADDR_LOOPBACK) }, {} };
	int group[3], one = 1;

	enter_empty_network();
	for (size_t n = 0; n < COUNT(group); n++) {
		group[n] = socket(AF_INET, SOCK_DGRAM, 0);
		CHECK(!setsockopt(group[n], SOL_SOCKET, SO_REUSEPORT, &one, sizeof(one)));
		CHECK(!bind(group[n], (void *)&address, sizeof(address)));
	}
	CHECK(!setsockopt(group[0], SOL_SOCKET, SO_ATTACH_REUSEPORT_CBPF,
			  &by_first_byte, sizeof(by_first_byte)));
	check_steering(group, COUNT(group), &address, sizeof(address));
}

static void fanout_steers_by_native_code(void)
{
	struct sockaddr_ll address = {
		.sll_family = AF_PACKET,
		.sll_protocol = htons(ETH_P_802_EX1),
		.sll_ifindex = 1,
	};
	int group[3], fanout = PACKET_FANOUT_CBPF << 16;

	enter_empty_network();
	for (size_t n = 0; n < COUNT(group); n++) {
		group[n] = socket(AF_PACKET, SOCK_DGRAM, 0);
		CHECK(!bind(group[n], (void *)&address, sizeof(address)));
		CHECK(!setsockopt(group[n], SOL_PACKET, PACKET_FANOUT, &fanout, sizeof(fanout)));
	}
	CHECK(!setsockopt(group[0], SOL_PACKET, PACKET_FANOUT_DATA,
			  &by_first_byte, sizeof(by_first_byte)));
	check_steering(group, COUNT(group), &address, sizeof(address));
}

static void tun_installs_under_the_rtnl(void)
{
	struct ifreq tap = { .ifr_flags = IFF_TAP };
	int fd;

	enter_empty_network();
	fd = open("/dev/net/tun", O_RDWR);
	CHECK(!ioctl(fd, TUNSETIFF, &tap));
	CHECK(!ioctl(fd, TUNATTACHFILTER, &by_first_byte));
	CHECK_EQ(counter("live_images"), 1);
}

static void inet_diag_selects_tcp_sockets(void)
{
	struct sockaddr_in address = { AF_INET, 0, { htonl(INADDR_LOOPBACK) }, {} };
	struct inet_diag_bc_op from[2] = { { INET_DIAG_BC_S_EQ, 8, 12 } };
	struct inet_diag_bc_op to[2] = { { INET_DIAG_BC_D_EQ, 8, 12 } };
	__u16 server, client, ports[2];
	int listener, fd;

	enter_empty_network();
	listener = bind_loopback(SOCK_STREAM, &server);
	fd = bind_loopback(SOCK_STREAM, &client);
	address.sin_port = htons(server);
	CHECK(!listen(listener, 1));
	CHECK(!connect(fd, (void *)&address, sizeof(address)));
	CHECK(accept(listener, NULL, NULL) >= 0);

	from[1].no = server;
	to[1].no = server;
	CHECK_EQ(select_sockets(AF_INET, IPPROTO_TCP, from, sizeof(from), ports, 2), 2);
	CHECK(ports[0] == server && ports[1] == server);
	CHECK_EQ(select_sockets(AF_INET, IPPROTO_TCP, to, sizeof(to), ports, 2), 1);
	CHECK_EQ(ports[0], client);
}

static void inet_diag_gives_its_own_errors_first(void)
{
	static const struct inet_diag_bc_op mark[3] = { { INET_DIAG_BC_MARK_COND, 12, 16 } };
	static const struct inet_diag_bc_op loop[1] = { { INET_DIAG_BC_NOP, 0, 0 } };

	kill_helper();
	become_user(NOBODY);
	CHECK_EQ(select_sockets(AF_INET, IPPROTO_UDP, mark, sizeof(mark), NULL, 0), -EPERM);
	CHECK_EQ(select_sockets(AF_INET, IPPROTO_UDP, loop, sizeof(loop), NULL, 0), -EINVAL);
}

/* The most code that a filter can need: blinded IPv4 prefixes, end to end. */
static void the_longest_bytecode_compiles(void)
{
	static struct {
		struct inet_diag_bc_op op;
		__u8 family, bits;
		int port;
		__be32 address;
	} tests[0xfffb / 16];
	__u16 port, selected;

	set_sysctl("net/core/bpf_jit_harden", 2);
	enter_empty_network();
	bind_loopback(SOCK_DGRAM, &port);
	for (size_t n = 0; n < COUNT(tests); n++) {
		tests[n].op.code = INET_DIAG_BC_S_COND;
		tests[n].op.yes = sizeof(*tests);
		tests[n].op.no = (COUNT(tests) - n) * sizeof(*tests) + 4;
		tests[n].family = AF_INET;
		tests[n].bits = 21;
		tests[n].port = port;
		tests[n].address = htonl(INADDR_LOOPBACK);
	}
	CHECK_EQ(select_sockets(AF_INET, IPPROTO_UDP, tests, sizeof(tests), &selected, 1), 1);
}

int main(void)
{
	static const struct test tests[] = {
		TEST(ancillaries_are_linuxs),
		TEST(loads_reach_pages_and_headers),
		TEST(a_filter_can_be_read_back_and_locked),
		TEST(optmem_max_is_linuxs),
		TEST(reuseport_steers_by_native_code),
		TEST(fanout_steers_by_native_code),
		TEST(tun_installs_under_the_rtnl),
		TEST(inet_diag_selects_tcp_sockets),
		TEST(inet_diag_gives_its_own_errors_first),
		TEST(the_longest_bytecode_compiles),
	};

	return run_tests(tests, COUNT(tests));
}
