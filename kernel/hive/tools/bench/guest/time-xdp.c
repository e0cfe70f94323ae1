// SPDX-License-Identifier: GPL-2.0-only
/*
 * Prints the nanoseconds for each UDP packet that an interface's XDP program gets: when it
 * runs by itself, and when a socket sends the packet through the interface's peer.
 */

#include <arpa/inet.h>
#include <err.h>
#include <linux/bpf.h>
#include <linux/if_packet.h>
#include <net/ethernet.h>
#include <net/if.h>
#include <netinet/ip.h>
#include <netinet/udp.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/param.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#define REPEATS 5000

static struct __attribute__((packed)) {
	struct ether_header ethernet;
	struct iphdr ip;
	struct udphdr udp;
	char rest[ETH_DATA_LEN];
} packet;

static int bpf(int command, union bpf_attr *attr)
{
	int result = syscall(SYS_bpf, command, attr, sizeof(*attr));

	if (result < 0)
		err(1, "command %d of bpf() failed", command);
	return result;
}

static unsigned int time_alone(int id, int size)
{
	static union bpf_attr found, run;
	unsigned int least = -1;

	found.prog_id = id;
	run.test.prog_fd = bpf(BPF_PROG_GET_FD_BY_ID, &found);
	run.test.data_in = (unsigned long)&packet;
	run.test.data_size_in = size;
	run.test.repeat = REPEATS;
	/* The least is of a run that no tick of the clock interrupted. */
	for (int i = 0; i < 3; i++) {
		bpf(BPF_PROG_TEST_RUN, &run);
		least = MIN(least, run.test.duration);
	}
	return least;
}

static double time_through(const char *peer, int size)
{
	struct sockaddr_ll to = { .sll_family = AF_PACKET, .sll_ifindex = if_nametoindex(peer) };
	int sender = socket(AF_PACKET, SOCK_RAW, 0);
	struct timespec start, end;

	clock_gettime(CLOCK_MONOTONIC, &start);
	for (int i = 0; i < REPEATS; i++)
		if (sendto(sender, &packet, size, 0, (struct sockaddr *)&to, sizeof(to)) != size)
			err(1, "cannot send through %s", peer);
	clock_gettime(CLOCK_MONOTONIC, &end);
	return ((end.tv_sec - start.tv_sec) * 1e9 + end.tv_nsec - start.tv_nsec) / REPEATS;
}

int main(int argc, char **argv)
{
	int size = argc == 4 ? atoi(argv[3]) : 0;

	if (size < ETH_ZLEN || size > ETH_FRAME_LEN)
		errx(2, "usage: time-xdp PROGRAM-ID PEER SIZE");
	packet.ethernet.ether_type = htons(ETHERTYPE_IP);
	packet.ip = (struct iphdr){ .version = 4, .ihl = 5, .protocol = IPPROTO_UDP,
				    .tot_len = htons(size - sizeof(packet.ethernet)) };
	packet.udp.dest = htons(9);
	packet.udp.len = htons(size - sizeof(packet.ethernet) - sizeof(packet.ip));
	printf("%u ", time_alone(atoi(argv[1]), size));
	printf("%.0f\n", time_through(argv[2], size));
	return 0;
}
