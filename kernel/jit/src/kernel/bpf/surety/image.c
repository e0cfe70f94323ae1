// SPDX-License-Identifier: GPL-2.0-only
/* Native code, from its loading to its freeing. */
#include <linux/cfi.h>
#include <linux/export.h>
#include <linux/mutex.h>
#include <linux/seq_file.h>
#include <linux/slab.h>

#include "internal.h"

static DEFINE_MUTEX(images_lock);
static LIST_HEAD(images);

/* Makes a checked reply runnable. If that succeeds, the reply is gone. */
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
	err = surety_jit_place(image, reply, glue);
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
	surety_jit_unplace(image);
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
