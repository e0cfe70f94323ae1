/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * What an architecture provides to load Surety's code. An image is
 *
 *	before:	CFI preamble, landing pad; for sockets, builds the context
 *	code:	the helper's, with its links redirected
 *	after:	the way out and the way to the callback, where a link cannot
 *		go there directly
 *
 * and "before" runs straight on into the code, in the state that Host.Calls in
 * Surety/Spec/Native.lean describes.
 */
#ifndef _LINUX_SURETY_JIT_ARCH_H
#define _LINUX_SURETY_JIT_ARCH_H

#include <linux/filter.h>
#include <linux/surety_jit.h>

/* A socket filter's context. The code reads all but @skb. */
struct surety_jit_packet {
	const u8 *data;
	size_t linear;
	u32 len;
	const struct sk_buff *skb;
};

/* The architectures build it by pushing four words. */
static_assert(offsetof(struct surety_jit_packet, linear) == sizeof(long));
static_assert(offsetof(struct surety_jit_packet, len) == 2 * sizeof(long));
static_assert(offsetof(struct surety_jit_packet, skb) == 3 * sizeof(long));

u64 surety_jit_callback(const struct surety_jit_packet *packet, u32 offset,
			u32 request, u32 x, u32 a);

struct surety_jit_stub {
	u8 text[96] __aligned(4);
	u32 size;
};

/**
 * struct surety_jit_glue - the kernel's instructions around the helper's
 * @on_packets: the image is called with an skb
 * @clears_history: it clears branch history on its way out
 * @before: what precedes the code
 * @after: what follows it
 */
struct surety_jit_glue {
	bool on_packets;
	bool clears_history;
	struct surety_jit_stub before;
	struct surety_jit_stub after;
};

/**
 * struct surety_jit_arch - the architecture's constants
 * @machine: its ELF number
 * @alignment: of instructions
 * @link_size: the length of a link
 * @unlinked: a link as the helper sends it
 * @fill_hole: fills memory with traps
 */
struct surety_jit_arch {
	u32 machine;
	u32 alignment;
	u32 link_size;
	u8 unlinked[8];
	bpf_jit_fill_hole_t fill_hole;
};

extern const struct surety_jit_arch surety_jit_arch;

/*
 * Decides @glue->clears_history for the current task, and returns the
 * SURETY_JIT_F_* flags that the code needs in order to fit the glue.
 */
u32 surety_jit_arch_plan(struct surety_jit_glue *glue);

/* A reply may be read-only. */
int surety_jit_reply_write(struct surety_jit_reply *reply, u32 at, const void *bytes, u32 size);

/*
 * Emits both stubs and redirects the links of @reply, for an image that starts
 * at @image. Sizes do not depend on @image, so NULL serves to measure them.
 */
int surety_jit_arch_link(struct surety_jit_glue *glue,
			 struct surety_jit_reply *reply, u8 *image);

#endif /* _LINUX_SURETY_JIT_ARCH_H */
