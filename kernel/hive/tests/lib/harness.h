/* SPDX-License-Identifier: GPL-2.0-only */
/* Loads and runs isolated programs, among things that they must not change. */
#ifndef HARNESS_H
#define HARNESS_H

#include "check.h"

#include "assemble.h"
#include "object.h"

#define PAGE 4096
#define GUARD 0x5a

#define SOCKET_FILTER	BPF_PROG_TYPE_SOCKET_FILTER
#define XDP		BPF_PROG_TYPE_XDP
#define KPROBE		BPF_PROG_TYPE_KPROBE
#define TRACEPOINT	BPF_PROG_TYPE_TRACEPOINT
#define RAW_TRACEPOINT	BPF_PROG_TYPE_RAW_TRACEPOINT
#define CLASSIFIER	BPF_PROG_TYPE_SCHED_CLS
#define DISSECTOR	BPF_PROG_TYPE_FLOW_DISSECTOR
#define PERF_EVENT	BPF_PROG_TYPE_PERF_EVENT
/* Tracing programs: on task_rename, on net_dev_queue, over the hash, and after bpf_fentry_test1(). */
#define ON_RENAME	((enum bpf_prog_type)100)
#define ON_SEND		((enum bpf_prog_type)101)
#define ITERATOR	((enum bpf_prog_type)102)
#define FEXIT		((enum bpf_prog_type)103)

/* What "map:N" and "value:N" mean. The assembler knows these names in lower case. */
enum {
	/* One page each. The second is read-only to programs, and full of GUARD. */
	MEMORY,
	CONSTANTS,
	/* From four bytes to eight. */
	HASH,
	RING,
	/* An array whose value starts with a bpf_spin_lock. */
	LOCKED,
	/* For a test to fill. */
	SPARE,
	/* From four bytes to eight. */
	LRU,
	/* From a prefix of four bytes to eight. */
	TRIE,
	/* Four entries each. The first of the devices is the loopback. */
	PROGRAMS,
	CGROUPS,
	SOCKETS,
	DEVICES,
	STACKS,
	EVENTS,
	MAPS
};

extern int maps[MAPS];
extern __u64 *memory;
extern char load_log[PAGE];
/* Without it, libbpf repeats a load that fails to get the log, and counters see both. */
extern bool loads_once;

/*
 * Makes the maps, and guards in the kernel, this process and another program. Their addresses
 * become the symbols kernel_guard, user_guard and other_guard.
 */
void set_up(void);
void check_guards(void);
/* A parameter of modules/witness.c. */
__u64 witness(const char *name);
void tell_witness(const char *name, __u64 value);
/* A loop that the witness looks at. It changes r0 and r1. */
#define WATCHED(body) "mov r0, 0x600d; mov r1, 200000; watched:;" body "; sub r1, 1; jne r1, 0, watched;"
/* Runs a program with such a loop until the witness has seen it, and returns its last result. */
__u32 run_watched(int program);

/* These return a descriptor or a negated error. */
int make_map(enum bpf_map_type type, int key_size, int value_size, int entries, int flags);
int load_code(enum bpf_prog_type type, const struct bpf_insn *code, int length, int flags);
int try_load(enum bpf_prog_type type, const char *text);

int load(enum bpf_prog_type type, const char *text);
/* From programs/NAME.o. */
struct bpf_object *load_object(const char *name, bool isolates);
/* A network program gets these bytes, from the Ethernet header on, and may change them. */
__u32 run_on(int program, void *packet, size_t *size);
/*
 * With a packet of 64 bytes that count up from 0, or with no context for a raw tracepoint. Any
 * other tracing program is attached while its event happens, and the result is zero.
 */
__u32 run(int program);
/* Without kCFI, it has. */
bool has_trampolines(void);
/* A line of /proc/hive/counters. */
long counter(const char *name);
/* Puts an AF_XDP socket on the loopback into the first entry of SOCKETS. */
void add_xdp_socket(void);
/* These return what keeps it attached. */
int attach_kprobe(int program, const char *function);
int attach_tracepoint(int program, const char *event);

/* The reason is "" for a program that must not have been stopped. */
void expect_fault(int program, const char *reason, int instruction);
/* The same, at the label "fault" of the last text assembled. */
void expect_marked_fault(int program, const char *reason);

long count_faults(int program);

/* For ring_buffer__new(). */
int ignore_record(void *context, void *record, size_t size);
/* Each processor has its own stacks. */
void stay_on(int cpu);

/* Runs @body in a process of its own, after set_up(), and prints a line of TAP. */
void run_case(const char *name, void (*body)(const void *), const void *argument);
/* The same for each test, with a sysctl changed meanwhile. */
void run_tests_with(const char *sysctl, long value, const struct test *tests, size_t count);
void run_tests(const struct test *tests, size_t count);
/* Prints the plan, and returns the exit status. */
int finish_cases(void);

#endif
