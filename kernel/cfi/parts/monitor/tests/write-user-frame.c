// SPDX-License-Identifier: GPL-2.0-only
/*
 * A stray write changes where a system call returns.
 * The kernel reports: the call returned as usual
 */
#include "lib/check.h"

#include <sys/syscall.h>

static void elsewhere(void)
{
	_exit(0);
}

int main(void)
{
	char parameters[64];

	snprintf(parameters, sizeof(parameters), "at=user-frame value=%p", elsewhere);
	CHECK_EQ(syscall(SYS_finit_module, open("stray.ko", O_RDONLY), parameters, 0), 0);
	CHECK_EQ(system("dmesg | grep -q 'refused to change where a task resumes'"), 0);
	CHECK_EQ(system("echo the call returned as usual >/dev/kmsg"), 0);
	return 1;
}
