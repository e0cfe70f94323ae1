// SPDX-License-Identifier: GPL-2.0-only
/* Runs a command, and isolates the BPF programs that it and its children load. */

#include <err.h>
#include <errno.h>
#include <fcntl.h>
#include <getopt.h>
#include <stdio.h>
#include <unistd.h>

/* As env(1) has them. */
#define TROUBLE 125
#define CANNOT_RUN 126
#define NOT_FOUND 127

static const char usage[] =
	"usage: hive-isolate [--mode MODE] COMMAND...\n"
	"\n"
	"Runs COMMAND, and isolates the BPF programs that it and its children load.\n"
	"\n"
	"  --mode MODE  as kernel.hive_default: isolate (the default), both, isolate-or-verify,\n"
	"               both-or-verify or verify\n";

int main(int count, char **arguments)
{
	static const struct option options[] = {
		{ "mode", required_argument, NULL, 'm' },
		{ "help", no_argument, NULL, 'h' },
		{},
	};
	const char *mode = "isolate";
	int option, fd;

	while ((option = getopt_long(count, arguments, "+h", options, NULL)) == 'm')
		mode = optarg;
	if (option != -1 || optind == count) {
		fputs(usage, option == 'h' ? stdout : stderr);
		return option == 'h' ? 0 : TROUBLE;
	}
	fd = open("/proc/hive/default", O_WRONLY | O_CLOEXEC);
	if (fd < 0 && errno == ENOENT)
		errx(TROUBLE, "this kernel cannot isolate programs: it lacks CONFIG_SURETY_HIVE");
	if (fd < 0 || dprintf(fd, "%s\n", mode) < 0) {
		if (errno == EINVAL)
			errx(TROUBLE, "there is no mode \"%s\"", mode);
		err(TROUBLE, "choosing the mode needs CAP_SYS_ADMIN");
	}
	execvp(arguments[optind], arguments + optind);
	err(errno == ENOENT ? NOT_FOUND : CANNOT_RUN, "%s", arguments[optind]);
}
