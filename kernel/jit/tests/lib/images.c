// SPDX-License-Identifier: GPL-2.0-only
#include "images.h"

int start_logging_images(void)
{
	int log = open("/dev/kmsg", O_RDONLY | O_NONBLOCK);

	set_sysctl("net/core/bpf_jit_enable", 2);
	CHECK(lseek(log, 0, SEEK_END) >= 0);
	return log;
}

struct image read_logged_image(int log)
{
	struct image image = {};
	char line[1024];

	for (ssize_t size; (size = read(log, line, sizeof(line) - 1)) > 0;) {
		char *rest;
		int used;

		line[size] = 0;
		rest = strstr(line, "JIT code: ");
		if (!rest)
			continue;
		for (rest += strlen("JIT code: 00000000:");
		     sscanf(rest, "%hhx%n", &image.bytes[image.size], &used) == 1; rest += used)
			CHECK(++image.size < sizeof(image.bytes));
	}
	close(log);
	CHECK(image.size);
	return image;
}
