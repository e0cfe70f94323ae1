// SPDX-License-Identifier: GPL-2.0-only
/*
 * Native code in memory. It comes from the allocator that Linux's JITs use,
 * which keeps it read-only at a random offset among traps, charges it to
 * bpf_jit_limit, and flushes the branch predictors before reusing its space.
 */
#include <linux/cacheflush.h>
#include <linux/cfi.h>
#include <linux/export.h>
#include <linux/mutex.h>
#include <linux/seq_file.h>
#include <linux/slab.h>

#include "internal.h"

static DEFINE_MUTEX(images_lock);
static LIST_HEAD(images);

static u32 linked_size(const struct surety_jit_reply *reply,
		       const struct surety_jit_glue *glue)
{
	return glue->before.size + reply->size + glue->after.size;
}

static int write_text(u8 *rw, u8 *text, u32 size,
		      struct surety_jit_reply *reply,
		      struct surety_jit_glue *glue)
{
	int err = surety_jit_arch_link(glue, reply, text);

	if (err)
		return err;
	/* A security module may have changed its mind about the installer. */
	if (linked_size(reply, glue) != size)
		return -EAGAIN;

	memcpy(rw, glue->before.text, glue->before.size);
	rw += glue->before.size;
	memcpy(rw, reply->code, reply->size);
	memcpy(rw + reply->size, glue->after.text, glue->after.size);
	return 0;
}

static int place(struct surety_jit_image *image, struct surety_jit_reply *reply,
		 struct surety_jit_glue *glue)
{
	struct bpf_binary_header *header, *rw_header;
	u8 *text, *rw;
	int err;

	err = surety_jit_arch_link(glue, reply, NULL);
	if (err)
		return err;
	image->size = linked_size(reply, glue);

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

	image->header = header;
	image->entry = (void *)text + cfi_get_offset();
	return 0;
}

/* Makes a checked reply runnable. This overwrites the reply's links. */
struct surety_jit_image *surety_jit_load(struct surety_jit_reply *reply,
					 struct surety_jit_glue *glue,
					 u32 program_size)
{
	struct surety_jit_image *image;
	int err;

	image = kmalloc(sizeof(*image), GFP_KERNEL_ACCOUNT);
	if (!image)
		return ERR_PTR(-ENOMEM);

	*image = (struct surety_jit_image){
		.id = reply->job.id,
		.kind = reply->job.kind,
		.flags = reply->job.flags,
		.program_size = program_size,
		.code_size = reply->size,
		.installer = task_tgid_nr(current),
		.clears_history = glue->clears_history,
	};
	err = place(image, reply, glue);
	if (err) {
		kfree(image);
		return ERR_PTR(err);
	}

	if (bpf_jit_enable > 1)
		bpf_jit_dump(program_size / sizeof(struct sock_filter),
			     image->size, 1,
			     (void *)image->entry - cfi_get_offset());

	atomic_long_inc(&surety_jit_counters.live_images);
	atomic_long_add(image->size, &surety_jit_counters.live_bytes);
	scoped_guard(mutex, &images_lock)
		list_add_tail(&image->node, &images);
	return image;
}

/**
 * surety_jit_free - free an image that nothing runs any more
 * @image: the image, or NULL
 *
 * Context: Sleeps.
 */
void surety_jit_free(struct surety_jit_image *image)
{
	if (!image)
		return;

	scoped_guard(mutex, &images_lock)
		list_del(&image->node);
	bpf_jit_binary_pack_free(image->header, NULL);
	atomic_long_sub(image->size, &surety_jit_counters.live_bytes);
	atomic_long_dec(&surety_jit_counters.live_images);
	kfree(image);
}
EXPORT_SYMBOL_GPL(surety_jit_free);

static void *images_start(struct seq_file *seq, loff_t *pos)
{
	mutex_lock(&images_lock);
	return seq_list_start_head(&images, *pos);
}

static void *images_next(struct seq_file *seq, void *node, loff_t *pos)
{
	return seq_list_next(node, &images, pos);
}

static void images_stop(struct seq_file *seq, void *node)
{
	mutex_unlock(&images_lock);
}

static int images_show(struct seq_file *seq, void *node)
{
	const struct surety_jit_image *image;

	if (node == &images) {
		seq_puts(seq, "id kind pid program_bytes code_bytes image_bytes flags barrier entry\n");
		return 0;
	}

	image = list_entry(node, struct surety_jit_image, node);
	seq_printf(seq, "%llu %s %d %u %u %u %u %d %pK\n", image->id,
		   surety_jit_kind_names[image->kind], image->installer,
		   image->program_size, image->code_size, image->size,
		   image->flags, image->clears_history, image->entry);
	return 0;
}

const struct seq_operations surety_jit_images_seq_ops = {
	.start	= images_start,
	.next	= images_next,
	.stop	= images_stop,
	.show	= images_show,
};
