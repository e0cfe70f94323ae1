// SPDX-License-Identifier: GPL-2.0-only
/* The one virtio port that carries the command's streams and the verdict, in order. */
#include "init.h"

#include <fcntl.h>
#include <glob.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define HEADER offsetof(struct frame, bytes)

int channel = -1;

/* Does udev's job: links /dev/virtio-ports/NAME to each port that the host has named so far. */
static void link_ports(void)
{
	glob_t found;

	if (glob("/sys/class/virtio-ports/*/name", 0, NULL, &found))
		return;
	for (size_t i = 0; i < found.gl_pathc; i++) {
		char *name = read_text(found.gl_pathv[i], NULL), device[64] = "/dev/", link[256];

		sscanf(found.gl_pathv[i], "/sys/class/virtio-ports/%32[^/]", device + strlen(device));
		snprintf(link, sizeof(link), "/dev/virtio-ports/%.*s", (int)strcspn(name, "\n"), name);
		if (access(link, F_OK))
			MUST(symlink(device, link));
	}
	globfree(&found);
}

void channel_open(void)
{
	MUST(mkdir("/dev/virtio-ports", 0755));
	/* The driver learns of the ports one by one, after init has started. */
	for (char **port = job_list("ports"); *port; port++) {
		char link[256];

		snprintf(link, sizeof(link), "/dev/virtio-ports/%s", *port);
		for (link_ports(); access(link, F_OK); link_ports())
			usleep(1000);
	}
	channel = MUST(open("/dev/virtio-ports/lab", O_RDWR | O_CLOEXEC));
}

void channel_send(enum frame_kind kind, const void *bytes, size_t length)
{
	struct frame frame;

	frame.kind = kind;
	frame.length = length;
	memcpy(frame.bytes, bytes, length);
	/* The driver takes up to 32 KiB at once. The exit of init is a panic, which the host sees. */
	if (write(channel, &frame, HEADER + length) != (ssize_t)(HEADER + length))
		_exit(1);
}

static void receive(void *bytes, size_t length)
{
	for (size_t done = 0; done < length;)
		done += MUST(read(channel, (char *)bytes + done, length - done));
}

void channel_receive(struct frame *frame)
{
	receive(frame, HEADER);
	if (frame->length > FRAME_MAX)
		fail("the host sent a frame of %d bytes", frame->length);
	receive(frame->bytes, frame->length);
}

/* Tells the host, which then stops the guest. */
void fail(const char *format, ...)
{
	char text[FRAME_MAX];
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(text, sizeof(text), format, arguments);
	va_end(arguments);
	if (channel < 0)
		fprintf(stderr, "init: %s\n", text);
	channel_send(FRAME_TROUBLE, text, strlen(text));
	for (;;)
		pause();
}
