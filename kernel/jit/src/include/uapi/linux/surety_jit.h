/* SPDX-License-Identifier: GPL-2.0-only WITH Linux-syscall-note */
/*
 * The protocol of /dev/surety_jit, over which a privileged helper compiles
 * classic filters for the kernel, and checks the code of isolated eBPF. Each
 * read() returns one request, and each write() takes one reply.
 */
#ifndef _UAPI_LINUX_SURETY_JIT_H
#define _UAPI_LINUX_SURETY_JIT_H

#include <linux/types.h>

#define SURETY_JIT_VERSION		1

/* A netlink attribute bounds INET_DIAG bytecode. Classic BPF is shorter. */
#define SURETY_JIT_MAX_PROGRAM		0x10000
/* A request that is longer than the reader's buffer fails. */
#define SURETY_JIT_MAX_ISOLATED		0x4800000
/* Below the size of a program pack, since only packs get predictor flushes. */
#define SURETY_JIT_MAX_CODE		0x180000
#define SURETY_JIT_MAX_STACK		256

enum surety_jit_kind {
	SURETY_JIT_SECCOMP,
	SURETY_JIT_SOCKET,
	SURETY_JIT_INET_DIAG,
	SURETY_JIT_ISOLATED,
};

/* End by jumping through the exit link, in place of returning. */
#define SURETY_JIT_F_EXIT_LINK		0x1U
/* Follow each return with a trap, against straight-line speculation. */
#define SURETY_JIT_F_TRAP_AFTER_RETURN	0x2U
/* arm64: sign the return address while it is on the stack. */
#define SURETY_JIT_F_SIGN_RETURN	0x4U
/* Blind constants, with keys drawn from the seed. */
#define SURETY_JIT_F_BLIND		0x8U

/**
 * struct surety_jit_job - what the kernel asks for; a reply repeats it exactly
 * @version: SURETY_JIT_VERSION
 * @machine: EM_X86_64, EM_AARCH64 or EM_386
 * @id: never reused
 * @seed: random with SURETY_JIT_F_BLIND, else 0
 * @kind: an enum surety_jit_kind
 * @flags: SURETY_JIT_F_*
 */
struct surety_jit_job {
	__u32 version;
	__u32 machine;
	__u64 id;
	__u64 seed;
	__u32 kind;
	__u32 flags;
};

/**
 * struct surety_jit_request - a filter that the kernel's own checks accepted
 * @job: how to compile it
 * @size: the length of @program in bytes
 * @reserved: 0
 * @program: struct sock_filter records, INET_DIAG bytecode, or a struct surety_jit_isolated
 */
struct surety_jit_request {
	struct surety_jit_job job;
	__u32 size;
	__u32 reserved;
	__u8 program[];
};

#define SURETY_JIT_NO_LINK		0xffffffffU

/**
 * struct surety_jit_reply - position-independent code, entered at byte 0
 * @job: the request's
 * @size: the length of @code in bytes; 0 if the helper declines the job
 * @stack: how many bytes of stack the code uses
 * @exit_link: where the exit link is, with SURETY_JIT_F_EXIT_LINK
 * @callback_link: where the callback link is, for SURETY_JIT_SOCKET
 * @code: the code
 *
 * A link is a direct jump to the next instruction, which the kernel redirects.
 * One that the job does not call for is given as SURETY_JIT_NO_LINK.
 */
struct surety_jit_reply {
	struct surety_jit_job job;
	__u32 size;
	__u32 stack;
	__u32 exit_link;
	__u32 callback_link;
	__u8 code[];
};

/**
 * struct surety_jit_isolated - code to check; Program in Surety/Spec/Hive.lean
 * @helpers: how many helpers' addresses follow the shadow's in the run record
 * @fields: how many bytes of that record the code may read
 * @entries: how many entries it has
 * @words: the index of each entry, and then the instructions
 */
struct surety_jit_isolated {
	__u32 helpers;
	__u32 fields;
	__u32 entries;
	__u32 words[];
};

/**
 * struct surety_jit_verdict - the reply's code, for SURETY_JIT_ISOLATED
 * @is_refused: 0 if the code is confined
 * @index: the instruction that is at fault
 * @reason: what is wrong with it, padded with zeros
 */
struct surety_jit_verdict {
	__u32 is_refused;
	__u32 index;
	char reason[120];
};

#endif /* _UAPI_LINUX_SURETY_JIT_H */
