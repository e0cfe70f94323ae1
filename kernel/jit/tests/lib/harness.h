/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Runs tests, and controls the JIT and its helper. Nothing here gives up
 * waiting: a hang is for the lab's time limit to catch.
 */
#ifndef HARNESS_H
#define HARNESS_H

#include "check.h"

#include "../../src/include/uapi/linux/surety_jit.h"

#define DEVICE		"/dev/surety_jit"
#define BUILT_IN	"kernel/surety_jit/built_in"
#define KINDS		3

/* Runs each test in a process of its own, under "require" and with a helper. */
int run_tests(const struct test *tests, size_t count);
/* Ends a test without a verdict. The reason must be a literal. */
_Noreturn void skip(const char *reason);

/* Under the monitor of the feature cfi, Linux's JIT makes no code. */
bool has_monitor(void);

/* Moves to a network namespace that has only an idle loopback device. */
void enter_empty_network(void);

void set_mode(const char *mode);
void set_timeout(long milliseconds);

extern const char * const kind_names[KINDS];

long counter(const char *name);
long path_counter(int kind, const char *path);
void await_counter(const char *name, long value);
/* Waits for a state of /proc/PID/stat. An installer that is waiting has 'D'. */
void await_state(pid_t pid, char state);

/* Each returns when it has happened. The first starts the built-in one, if there is none. */
void start_helper(void);
/* Leaves the kernel without any. */
void kill_helper(void);
pid_t start_own_helper(void);
/* Waits for a helper other than that one. */
pid_t await_helper(pid_t earlier);

#endif
