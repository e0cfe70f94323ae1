// SPDX-License-Identifier: GPL-2.0-only
/*
 * The rows of the paper's Tables VI and VII that the cost suite lacks. Each is
 * repeated until starting the program is a small part of it.
 */
#include <err.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define INSTALLS	200000
#define FILES		5000

static void ignore(int signal)
{
	(void)signal;
}

static void install_handlers(void)
{
	const struct sigaction action = { .sa_handler = ignore };

	for (int i = 0; i < INSTALLS; i++)
		if (sigaction(SIGUSR1, &action, NULL))
			err(1, "sigaction");
}

/* The files stay, since deleting them is another operation. */
static void create_files(size_t size)
{
	char folder[] = "/dev/shm/files-XXXXXX", name[16], *content = calloc(1, size + 1);

	if (!content || !mkdtemp(folder) || chdir(folder))
		err(1, "%s", folder);
	for (int i = 0; i < FILES; i++) {
		int file;

		snprintf(name, sizeof(name), "%d", i);
		file = creat(name, 0600);
		if (file < 0 || (size && write(file, content, size) != (ssize_t)size) || close(file))
			err(1, "%s", name);
	}
}

int main(int count, char **arguments)
{
	if (count == 2 && !strcmp(arguments[1], "install"))
		install_handlers();
	else if (count == 3 && !strcmp(arguments[1], "create"))
		create_files(1024 * strtoul(arguments[2], NULL, 10));
	else
		errx(2, "usage: operations install | operations create KIB");
	return 0;
}
