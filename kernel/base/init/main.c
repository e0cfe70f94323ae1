// SPDX-License-Identifier: GPL-2.0-only
/* Sets the guest up, runs the start-up scripts and the command, and gives the verdict. */
#include "lib/init.h"

#include <fcntl.h>
#include <linux/membarrier.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#define START_LOG LAB "/start.log"

/* Its output goes to a file, since the daemons that it starts outlive it. */
static void run_script(const char *script)
{
	pid_t child = MUST(fork());
	int status;

	if (!child) {
		setsid();
		dup2(MUST(open("/dev/null", O_RDONLY | O_CLOEXEC)), 0);
		dup2(MUST(open(START_LOG, O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0644)), 1);
		dup2(1, 2);
		MUST(execl("/bin/sh", "sh", "-e", script, NULL));
	}
	MUST(waitpid(child, &status, 0));
	if (status)
		fail("%s failed\n%s", script, read_text(START_LOG, NULL));
}

/* The kernel can still go wrong while it frees what the command held, so that comes first. */
static void give_verdict(int status)
{
	char verdict[64];

	while (wait(NULL) > 0)
		;
	/* This waits for an RCU grace period. */
	syscall(SYS_membarrier, MEMBARRIER_CMD_GLOBAL, 0, 0);
	snprintf(verdict, sizeof(verdict), "%d %ld", status,
		 atol(read_text("/proc/sys/kernel/tainted", NULL)));
	channel_send(FRAME_VERDICT, verdict, strlen(verdict));
}

int main(void)
{
	char *directory;

	mount_devices();
	channel_open();
	set_up_system();
	environ = job_list("environment");
	for (char **script = job_list("scripts"); *script; script++)
		run_script(*script);

	directory = *job_list("directory");
	if (chdir(directory))
		fail("cannot enter %s: %m", directory);
	give_verdict(run_command(job_list("command")));
	for (;;)
		pause();
}
