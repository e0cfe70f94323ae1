// SPDX-License-Identifier: GPL-2.0-only
/*
 * Native code in memory. It comes from the allocator that Linux's JITs use,
 * which keeps it read-only at a random offset among traps, charges it to
 * bpf_jit_limit, and flushes the branch predictors before reusing its space.
 */
#include <linux/cacheflush.h>
#include <linux/cfi.h>
#include <linux/slab.h>

#include "internal.h"

bool surety_jit_is_closed(void)
{
	return false;
}

struct surety_jit_reply *surety_jit_reply_dup(const char __user *buf, size_t count)
{
	return vmemdup_user(buf, count);
}

void surety_jit_reply_free(struct surety_jit_reply *reply)
{
	kvfree(reply);
}

int surety_jit_reply_write(struct surety_jit_reply *reply, u32 at, const void *bytes, u32 size)
{
	memcpy(reply->code + at, bytes, size);
	return 0;
}

static int write_text(u8 *rw, u8 *text, u32 size,
		      struct surety_jit_reply *reply,
		      struct surety_jit_glue *glue)
{
	int err = surety_jit_arch_link(glue, reply, text);

	if (err)
		return err;
	/* A security module may have changed its mind about the installer. */
	if (surety_jit_linked_size(reply, glue) != size)
		return -EAGAIN;

	memcpy(rw, glue->before.text, glue->before.size);
	rw += glue->before.size;
	memcpy(rw, reply->code, reply->size);
	memcpy(rw + reply->size, glue->after.text, glue->after.size);
	return 0;
}

int surety_jit_place(struct surety_jit_image *image, struct surety_jit_reply *reply,
		     struct surety_jit_glue *glue)
{
	struct bpf_binary_header *header, *rw_header;
	u8 *text, *rw;
	int err;

	err = surety_jit_arch_link(glue, reply, NULL);
	if (err)
		return err;
	image->size = surety_jit_linked_size(reply, glue);

	header = bpf_jit_binary_pack_alloc(image->size, &text, sizeof(u32),
					   &rw_header, &rw,
					   surety_jit_arch.fill_hole, true);
	if (!header)
		return -ENOMEM;

	/* Freeing reads the size from the header, so finalize even on error. */
	err = write_text(rw, text, image->size, reply, glue);
	if (WARN_ON(bpf_jit_binary_pack_finalize(header, rw_header)))
		return -EIO;
	if (err) {
		bpf_jit_binary_pack_free(header, NULL);
		return err;
	}
	flush_icache_range((unsigned long)header,
			   (unsigned long)text + image->size);

	image->memory = header;
	image->entry = (void *)text + cfi_get_offset();
	surety_jit_reply_free(reply);
	return 0;
}

void surety_jit_unplace(struct surety_jit_image *image)
{
	bpf_jit_binary_pack_free(image->memory, NULL);
}
