// SPDX-License-Identifier: GPL-2.0-only
/*
 * Stands in for "surety helper" in a guest that cannot run it, by carrying
 * messages between /dev/surety_jit and a serial port. At the port's other end
 * is "surety helper --stdio". Frames are SLIP's (RFC 1055), with an END on both
 * sides, so that a predecessor's half-sent message does no harm.
 */
#include <err.h>
#include <errno.h>
#include <fcntl.h>
#include <stdbool.h>
#include <stddef.h>
#include <string.h>
#include <unistd.h>

#include "../src/include/uapi/linux/surety_jit.h"

#define DEVICE		"/dev/surety_jit"

#define END		0xc0
#define ESCAPE		0xdb
#define ESCAPED_END	0xdc
#define ESCAPED_ESCAPE	0xdd

static __u8 request[sizeof(struct surety_jit_request) + SURETY_JIT_MAX_PROGRAM];
/* With a byte to spare, so that the kernel sees an oversized reply as one. */
static __u8 reply[sizeof(struct surety_jit_reply) + SURETY_JIT_MAX_CODE + 1];

static void send_request(int port, size_t size)
{
	static __u8 frame[2 * sizeof(request) + 2];
	__u8 *end = frame;

	*end++ = END;
	for (size_t i = 0; i < size; i++) {
		if (request[i] == END || request[i] == ESCAPE) {
			*end++ = ESCAPE;
			*end++ = request[i] == END ? ESCAPED_END : ESCAPED_ESCAPE;
		} else {
			*end++ = request[i];
		}
	}
	*end++ = END;

	for (const __u8 *rest = frame; rest < end;) {
		ssize_t sent = write(port, rest, end - rest);

		if (sent < 0)
			err(2, "cannot write to the port");
		rest += sent;
	}
}

static __u8 receive_byte(int port)
{
	static __u8 buffer[4096];
	static ssize_t used, filled;

	if (used == filled) {
		used = 0;
		filled = read(port, buffer, sizeof(buffer));
		if (filled < 0)
			err(2, "cannot read the port");
		if (!filled)
			errx(2, "the helper has gone");
	}
	return buffer[used++];
}

static size_t receive_frame(int port)
{
	size_t size = 0;
	bool escaped = false;

	for (__u8 byte; (byte = receive_byte(port)) != END;) {
		if (!escaped && byte == ESCAPE) {
			escaped = true;
			continue;
		}
		if (escaped)
			byte = byte == ESCAPED_END ? END : ESCAPE;
		escaped = false;
		if (size < sizeof(reply))
			reply[size++] = byte;
	}
	return size;
}

/* Skips what was meant for a predecessor. */
static size_t receive_reply(int port)
{
	size_t size;

	do {
		size = receive_frame(port);
	} while (size < sizeof(struct surety_jit_reply) ||
		 memcmp(reply, request, sizeof(struct surety_jit_job)));
	return size;
}

int main(int argc, char **argv)
{
	int port, device;

	if (argc != 2)
		errx(2, "usage: %s PORT", argv[0]);

	port = open(argv[1], O_RDWR);
	if (port < 0)
		err(2, "cannot open %s", argv[1]);
	device = open(DEVICE, O_RDWR);
	if (device < 0)
		err(2, "cannot open " DEVICE);

	for (;;) {
		ssize_t size = read(device, request, sizeof(request));

		if (size < 0)
			err(2, "cannot read " DEVICE);
		send_request(port, size);
		/* ENOENT says that the installer timed out or was killed. */
		if (write(device, reply, receive_reply(port)) < 0 && errno != ENOENT)
			warn("the kernel refused a reply");
	}
}
