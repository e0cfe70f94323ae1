/* SPDX-License-Identifier: GPL-2.0-only */
/* Surety's JIT, as the code that installs and runs classic filters sees it. */
#ifndef _LINUX_SURETY_JIT_H
#define _LINUX_SURETY_JIT_H

#include <linux/types.h>
#include <uapi/linux/surety_jit.h>

struct bpf_prog;
struct sock_filter;
struct surety_jit_image;
struct task_struct;

/* In place of a kind, for filters that stay on Linux's own path. */
#define SURETY_JIT_NEVER	(-1)
/* Likewise, for a socket filter that tun installs. */
#define SURETY_JIT_TUN		(-2)

/* Blind the constants, whatever bpf_jit_harden says. */
#define SURETY_JIT_NEEDS_BLINDING	0x1U
/* The installer holds the RTNL while it waits. */
#define SURETY_JIT_HOLDS_RTNL		0x2U

/* What INET_DIAG code reads: Socket.words in Surety/Spec/InetDiag.lean. */
struct surety_jit_socket {
	__be32 saddr[4];
	__be32 daddr[4];
	u32 sport;
	u32 dport;
	u32 family;
	u32 userlocks;
	u32 ifindex;
	u32 mark;
	u64 cgroup_id;
};

/* Defined by BPF_CALL_n() in net/core/filter.c, and shared with Linux's path. */
u64 bpf_skb_load_helper_8_no_cache(u64 skb, u64 offset, u64 r3, u64 r4, u64 r5);
u64 bpf_skb_load_helper_16_no_cache(u64 skb, u64 offset, u64 r3, u64 r4, u64 r5);
u64 bpf_skb_load_helper_32_no_cache(u64 skb, u64 offset, u64 r3, u64 r4, u64 r5);
u64 bpf_skb_get_nlattr(u64 skb, u64 a, u64 x, u64 r4, u64 r5);
u64 bpf_skb_get_nlattr_nest(u64 skb, u64 a, u64 x, u64 r4, u64 r5);

#ifdef CONFIG_SURETY_JIT

void surety_jit_start_built_in(void);
bool surety_jit_is_built_in(const struct task_struct *task);

int surety_jit_check(const struct surety_jit_isolated *code, u32 size,
		     struct surety_jit_verdict *verdict);

struct surety_jit_image *surety_jit_compile(enum surety_jit_kind kind,
					    const void *program, u32 size, u32 needs);
void surety_jit_free(struct surety_jit_image *image);
bool surety_jit_selects(const struct surety_jit_image *image,
			const struct surety_jit_socket *socket);

int surety_jit_prog_compile(struct bpf_prog **progp, int kind,
			    const struct sock_filter *insns, u32 len);
void surety_jit_prog_free(struct bpf_prog *prog);

#else

static inline void surety_jit_start_built_in(void)
{
}

static inline bool surety_jit_is_built_in(const struct task_struct *task)
{
	return false;
}

static inline struct surety_jit_image *
surety_jit_compile(enum surety_jit_kind kind, const void *program, u32 size, u32 needs)
{
	return NULL;
}

static inline void surety_jit_free(struct surety_jit_image *image)
{
}

static inline bool surety_jit_selects(const struct surety_jit_image *image,
				      const struct surety_jit_socket *socket)
{
	return false;
}

static inline int surety_jit_prog_compile(struct bpf_prog **progp, int kind,
					  const struct sock_filter *insns,
					  u32 len)
{
	return 0;
}

static inline void surety_jit_prog_free(struct bpf_prog *prog)
{
}

#endif /* CONFIG_SURETY_JIT */
#endif /* _LINUX_SURETY_JIT_H */
