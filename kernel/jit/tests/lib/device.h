/* SPDX-License-Identifier: GPL-2.0-only */
/* Puts the test in the helper's place, with installers to serve. */
#ifndef DEVICE_H
#define DEVICE_H

#include "filters.h"

/* Code that returns KEPT_BY_CODE, then an exit link and a callback link. */
#ifndef __aarch64__
static const __u8 code[] = { 0xb8, 5, 0, 0, 0, 0xe9, 0, 0, 0, 0, 0xe9, 0, 0, 0, 0 };
#else
static const __u32 code[] = { 0x528000a0, 0x14000001, 0x14000001 };
#endif
#define INSTRUCTION_SIZE	(sizeof(code) / 3)

/* They differ, so an installer can tell whose code ran. Neither is an error. */
#define KEPT_BY_CODE		5
#define KEPT_BY_FILTER		3
/* Added to an installer's error. */
#define FAILED			100

extern int device;
extern struct surety_jit_request *request;
extern struct surety_jit_reply *reply;

#define REQUEST_CAPACITY	(sizeof(*request) + SURETY_JIT_MAX_PROGRAM)
#define REPLY_SIZE		(sizeof(*reply) + sizeof(code))

void become_helper(void);

/* A child that attaches a filter. Its status is a KEPT_BY_*, or FAILED plus an error. */
pid_t start_installer(__u8 uid);
/* The same in the user namespace of this descriptor, or in the test's if it is -1. */
pid_t start_installer_in(int namespace, __u8 uid);
/* Returns once the installer's request is in the queue, with so many live in all. */
void await_queued(pid_t installer, long requests);

void await_readable(void);
/* Reads a request, unless it has expired, and prepares a valid reply. */
bool take_request(void);
/* The user ID that the request's installer was started with. */
int requester(void);
/* Returns 0 or a negated error. */
long send_reply(size_t size);

#endif
