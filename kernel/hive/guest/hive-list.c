// SPDX-License-Identifier: GPL-2.0-only
/* Lists the machine's BPF programs, and says how each is kept safe. */

#include <err.h>
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "lib/object.h"

static const char *safety_of(int program)
{
	if (!*fdinfo(program, "hive_verified"))
		return "verified";
	return atoi(fdinfo(program, "hive_verified")) ? "both" : "isolated";
}

static void show(int program)
{
	struct bpf_prog_info info = {};
	__u32 size = sizeof(info);

	if (bpf_obj_get_info_by_fd(program, &info, &size))
		err(2, "cannot ask about a program");
	printf("%5u %-16s %-8s", info.id, *info.name ? info.name : "-", safety_of(program));
	printf(" %-7s", atoi(fdinfo(program, "hive_checked")) ? "yes" : "no");
	printf(" %6ld %8llu", atol(fdinfo(program, "hive_faults")), info.run_cnt);
	printf(" %s %12llu\n", fdinfo(program, "prog_tag"), info.run_time_ns);
}

int main(int count, char **arguments)
{
	__u32 id = 0;

	if (count > 1)
		errx(2, "unexpected argument \"%s\"; it takes none", arguments[1]);
	printf("%5s %-16s %-8s %-7s %6s %8s %-16s %12s\n", "ID", "NAME", "SAFETY", "CHECKED", "FAULTS",
	       "RUNS", "TAG", "NANOSECONDS");
	while (!bpf_prog_get_next_id(id, &id)) {
		int program = bpf_prog_get_fd_by_id(id);

		/* It may have gone meanwhile. */
		if (program < 0)
			continue;
		show(program);
		close(program);
	}
	if (errno != ENOENT)
		err(2, "cannot list the programs");
	return 0;
}
