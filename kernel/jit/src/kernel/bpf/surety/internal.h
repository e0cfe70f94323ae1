/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef _SURETY_JIT_INTERNAL_H
#define _SURETY_JIT_INTERNAL_H

#include <linux/atomic.h>
#include <linux/list.h>
#include <linux/surety_jit_arch.h>

struct file_operations;
struct seq_file;

#define SURETY_JIT_KINDS	(SURETY_JIT_INET_DIAG + 1)

/* control.c */

enum surety_jit_mode {
	SURETY_JIT_OFF,
	SURETY_JIT_PREFER,
	SURETY_JIT_REQUIRE,
};

/* What became of a filter. */
enum surety_jit_path {
	SURETY_JIT_PATH_NATIVE,
	SURETY_JIT_PATH_FALLBACK,
	SURETY_JIT_PATH_FAILED,
	SURETY_JIT_PATH_OFF,
	SURETY_JIT_PATHS
};

struct surety_jit_counters {
	atomic_long_t paths[SURETY_JIT_KINDS][SURETY_JIT_PATHS];
	atomic_long_t timeouts;
	atomic_long_t bad_replies;
	atomic_long_t live_requests;
	atomic_long_t live_images;
	atomic_long_t live_bytes;
};

extern enum surety_jit_mode surety_jit_mode;
extern unsigned int surety_jit_timeout_ms;
extern struct surety_jit_counters surety_jit_counters;
extern const char * const surety_jit_kind_names[SURETY_JIT_KINDS];

/* helper.c */

extern const struct file_operations surety_jit_helper_fops;

/* policy.c */

int surety_jit_policy_allows(void);
int surety_jit_policy_admits(struct surety_jit_reply *reply);

/* program.S */

extern const u8 surety_jit_program[], surety_jit_program_end[];

/* queue.c */

struct surety_jit_reply *surety_jit_ask(const struct surety_jit_job *job,
					const void *program, u32 size, bool holds_rtnl);
pid_t surety_jit_helper_pid(bool *built_in);

/* reply.c */

struct surety_jit_reply *surety_jit_reply_copy(const char __user *buf,
					       size_t count,
					       const struct surety_jit_job *job);

/* image.c */

struct surety_jit_image {
	bpf_func_t entry;
	void *memory;
	/* From the CFI preamble to the end of the glue. */
	u32 size;

	/* The rest is for /proc/surety_jit/images. */
	struct list_head node;
	u64 id;
	enum surety_jit_kind kind;
	u32 flags;
	u32 program_size;
	u32 code_size;
	pid_t installer;
	bool clears_history;
};

struct surety_jit_image *surety_jit_load(struct surety_jit_reply *reply,
					 struct surety_jit_glue *glue,
					 u32 program_size);
extern const struct seq_operations surety_jit_images_seq_ops;

/* pack.c, or under the monitor, monitored.c */

bool surety_jit_is_closed(void);
struct surety_jit_reply *surety_jit_reply_dup(const char __user *buf, size_t count);
void surety_jit_reply_free(struct surety_jit_reply *reply);
/* Sets the image's entry, memory and size. If it succeeds, the reply is gone. */
int surety_jit_place(struct surety_jit_image *image, struct surety_jit_reply *reply,
		     struct surety_jit_glue *glue);
void surety_jit_unplace(struct surety_jit_image *image);

static inline u32 surety_jit_linked_size(const struct surety_jit_reply *reply,
					 const struct surety_jit_glue *glue)
{
	return glue->before.size + reply->size + glue->after.size;
}

#endif /* _SURETY_JIT_INTERNAL_H */
