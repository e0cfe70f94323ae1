// SPDX-License-Identifier: GPL-2.0-only
/* A program goes on as it would, whether Linux steps over its probes or emulates them. */
#include "lib/check.h"

#include <linux/perf_event.h>
#include <sys/syscall.h>

#define CALLS		100
#define ON_RETURN	1

/* Gives its argument and 2. Linux emulates the push, the call and the jump. */
long probed(long number);
extern const char at_sum[], at_call[], at_jump[], file_start[] asm("__executable_start");
asm(".text\n"
    "probed:	push %rbx\n"
    "at_sum:	lea 1(%rdi), %rax\n"
    "at_call:	call 2f\n"
    "at_jump:	jmp 1f\n"
    "		ud2\n"
    "1:		pop %rbx; ret\n"
    "2:		inc %rax; ret\n");

static int add_probe(const void *place, int kind)
{
	char type[16];
	struct perf_event_attr probe = {
		.size = sizeof(probe),
		.config = kind,
		.uprobe_path = (unsigned long)"/proc/self/exe",
		.probe_offset = (const char *)place - file_start,
	};
	int event;

	read_file("/sys/bus/event_source/devices/uprobe/type", type, sizeof(type));
	probe.type = atoi(type);
	event = syscall(SYS_perf_event_open, &probe, 0, -1, -1, 0);
	CHECK(event >= 0);
	return event;
}

int main(void)
{
	const int events[] = {
		add_probe(probed, 0), add_probe(at_sum, 0), add_probe(at_call, 0),
		add_probe(at_jump, 0), add_probe(probed, ON_RETURN),
	};

	for (long number = 0; number < CALLS; number++)
		CHECK_EQ(probed(number), number + 2);
	for (size_t n = 0; n < COUNT(events); n++) {
		long hits;

		CHECK_EQ(read(events[n], &hits, sizeof(hits)), sizeof(hits));
		CHECK_EQ(hits, CALLS);
	}
	return 0;
}
