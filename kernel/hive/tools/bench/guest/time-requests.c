// SPDX-License-Identifier: GPL-2.0-only
/* Asks a server on the loopback for 1 KB again and again, and prints the nanoseconds for each. */

#include <arpa/inet.h>
#include <err.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#define VALUE_SIZE 1024

static const struct protocol {
	/* The value takes the place of %s. */
	const char *name, *store, *request, *after_value;
	bool reconnects;
} protocols[] = {
	{ "http", NULL, "GET /value HTTP/1.0\r\n\r\n", "", true },
	{ "memcached", "set key 0 0 1024\r\n%s\r\n", "get key\r\n", "\r\nEND\r\n", false },
	{ "redis", "SET key %s\r\n", "GET key\r\n", "\r\n", false },
};

static char value[VALUE_SIZE + 1];

static int connect_to(int port)
{
	struct sockaddr_in address = { .sin_family = AF_INET, .sin_port = htons(port),
				       .sin_addr.s_addr = htonl(INADDR_LOOPBACK) };
	int server = socket(AF_INET, SOCK_STREAM, 0);

	if (connect(server, (struct sockaddr *)&address, sizeof(address)))
		err(1, "cannot connect to port %d", port);
	return server;
}

static void exchange(int server, const char *request, const char *ending)
{
	size_t size = 0, length = strlen(ending);
	char reply[4 * VALUE_SIZE];

	if (write(server, request, strlen(request)) < 0)
		err(1, "cannot send");
	while (size < length || memcmp(reply + size - length, ending, length)) {
		ssize_t more = read(server, reply + size, sizeof(reply) - size);

		if (more <= 0)
			errx(1, "the reply is wrong: %.*s", (int)size, reply);
		size += more;
	}
}

static void ask(const struct protocol *protocol, int port, int count)
{
	char text[2 * VALUE_SIZE];
	int server = connect_to(port);
	struct timespec start, end;

	if (protocol->store) {
		snprintf(text, sizeof(text), protocol->store, value);
		exchange(server, text, "\r\n");
	}
	snprintf(text, sizeof(text), "%s%s", value, protocol->after_value);
	clock_gettime(CLOCK_MONOTONIC, &start);
	for (int i = 0; i < count; i++) {
		if (i && protocol->reconnects) {
			close(server);
			server = connect_to(port);
		}
		exchange(server, protocol->request, text);
	}
	clock_gettime(CLOCK_MONOTONIC, &end);
	printf("%.0f\n", ((end.tv_sec - start.tv_sec) * 1e9 + end.tv_nsec - start.tv_nsec) / count);
}

int main(int argc, char **argv)
{
	memset(value, '0', VALUE_SIZE);
	for (size_t i = 0; argc == 4 && i < sizeof(protocols) / sizeof(*protocols); i++) {
		if (!strcmp(argv[1], protocols[i].name)) {
			ask(&protocols[i], atoi(argv[2]), atoi(argv[3]));
			return 0;
		}
	}
	errx(2, "usage: time-requests http|memcached|redis PORT COUNT");
}
