// SPDX-License-Identifier: GPL-2.0-only
/* What the host asks for: lists of strings, each ended by a zero byte, in the initramfs's /job. */
#include "init.h"

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

char *read_text(const char *path, size_t *length)
{
	int file = open(path, O_RDONLY);
	char *text, block[4096];
	size_t size;
	FILE *stream = open_memstream(&text, &size);
	long count;

	if (file < 0 || !stream)
		fail("cannot read %s: %m", path);
	while ((count = MUST(read(file, block, sizeof(block)))))
		fwrite(block, 1, count, stream);
	MUST(fclose(stream));
	close(file);
	if (length)
		*length = size;
	return text;
}

/* Ends with a null pointer, as execve wants. */
char **job_list(const char *name)
{
	char path[64], *text, **list;
	size_t length, count = 0;

	/* The initramfs is out of reach after the change of root, but for this descriptor. */
	static int job = -1;

	if (job < 0)
		job = MUST(open("/job", O_PATH | O_CLOEXEC));
	snprintf(path, sizeof(path), "/proc/self/fd/%d/%s", job, name);
	text = read_text(path, &length);
	list = calloc(length + 1, sizeof(*list));
	if (!list)
		fail("out of memory");
	for (char *item = text; item < text + length; item += strlen(item) + 1)
		list[count++] = item;
	return list;
}
