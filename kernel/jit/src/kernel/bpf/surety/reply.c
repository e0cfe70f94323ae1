// SPDX-License-Identifier: GPL-2.0-only
/*
 * Takes a reply in. The helper is trusted for what the code does, but for
 * nothing that the kernel uses to load it.
 */
#include <linux/slab.h>
#include <linux/string.h>
#include <linux/uaccess.h>

#include "internal.h"

static bool link_is_valid(const struct surety_jit_reply *reply, u32 link,
			  bool wanted)
{
	const struct surety_jit_arch *arch = &surety_jit_arch;

	if (!wanted)
		return link == SURETY_JIT_NO_LINK;

	return (u64)link + arch->link_size <= reply->size &&
	       IS_ALIGNED(link, arch->alignment) &&
	       !memcmp(reply->code + link, arch->unlinked, arch->link_size);
}

static bool reply_is_valid(const struct surety_jit_reply *reply, size_t count,
			   const struct surety_jit_job *job)
{
	if (memcmp(&reply->job, job, sizeof(*job)) ||
	    count != struct_size(reply, code, reply->size))
		return false;

	/* The helper declines. */
	if (!reply->size)
		return true;

	if (job->kind == SURETY_JIT_ISOLATED)
		return reply->size == sizeof(struct surety_jit_verdict);

	if (reply->exit_link != SURETY_JIT_NO_LINK &&
	    reply->exit_link == reply->callback_link)
		return false;

	return IS_ALIGNED(reply->size, surety_jit_arch.alignment) &&
	       reply->stack <= SURETY_JIT_MAX_STACK &&
	       link_is_valid(reply, reply->exit_link,
			     job->flags & SURETY_JIT_F_EXIT_LINK) &&
	       link_is_valid(reply, reply->callback_link,
			     job->kind == SURETY_JIT_SOCKET);
}

/* Copies a reply to @job from user space, and checks the copy. */
struct surety_jit_reply *surety_jit_reply_copy(const char __user *buf,
					       size_t count,
					       const struct surety_jit_job *job)
{
	struct surety_jit_reply *reply;

	if (count < sizeof(*reply))
		return ERR_PTR(-EINVAL);
	if (count > struct_size(reply, code, SURETY_JIT_MAX_CODE))
		return ERR_PTR(-EMSGSIZE);

	reply = surety_jit_reply_dup(buf, count);
	if (IS_ERR(reply) || reply_is_valid(reply, count, job))
		return reply;

	surety_jit_reply_free(reply);
	return ERR_PTR(-EINVAL);
}
