// SPDX-License-Identifier: GPL-2.0-only
/*
 * Native code under the monitor. A reply goes from the helper's pages to staged
 * ones, which the kernel cannot write, and is linked and scanned where it lies.
 */
#include <linux/cfi.h>
#include <linux/execmem.h>
#include <linux/mm.h>
#include <linux/random.h>
#include <linux/surety_monitor.h>
#include <linux/vmalloc.h>

#include "internal.h"

/* On each side of the code, for a stub and for what the monitor's scan looks ahead. */
#define ROOM		(2 * sizeof(struct surety_jit_stub))
#define MAX_OFFSET	(PAGE_SIZE / 2)

bool surety_jit_is_closed(void)
{
	return READ_ONCE(surety_monitor.lock_level) >= SURETY_NO_NEW_CODE;
}

static void *pages_of(const void *start)
{
	return (void *)PTR_ALIGN_DOWN(start, PAGE_SIZE);
}

static size_t size_of(const void *pages)
{
	return get_vm_area_size(find_vm_area(pages));
}

static int receive(const void *to, const char __user *from, size_t count)
{
	int err = 0;

	for (size_t part; !err && count; to += part, from += part, count -= part) {
		struct page *page;

		part = min(count, PAGE_SIZE - offset_in_page(from));
		if (pin_user_pages_fast((unsigned long)from & PAGE_MASK, 1, 0, &page) != 1)
			return -EFAULT;
		err = surety_write_staged(to, page_address(page) + offset_in_page(from), part);
		unpin_user_page(page);
	}
	return err;
}

struct surety_jit_reply *surety_jit_reply_dup(const char __user *buf, size_t count)
{
	size_t offset = ROOM + round_down(get_random_u32_below(MAX_OFFSET), sizeof(u64));
	size_t size = PAGE_ALIGN(offset + count + ROOM);
	void *pages = execmem_alloc(EXECMEM_BPF, size);
	int err;

	if (!pages)
		return ERR_PTR(-ENOMEM);
	surety_jit_arch.fill_hole(pages, size);
	err = surety_stage_code(pages, size) ?: receive(pages + offset, buf, count);
	if (!err)
		return pages + offset;
	execmem_free(pages);
	return ERR_PTR(err);
}

void surety_jit_reply_free(struct surety_jit_reply *reply)
{
	execmem_free(pages_of(reply));
}

int surety_jit_reply_write(struct surety_jit_reply *reply, u32 at, const void *bytes, u32 size)
{
	return surety_write_staged(reply->code + at, bytes, size);
}

int surety_jit_place(struct surety_jit_image *image, struct surety_jit_reply *reply,
		     struct surety_jit_glue *glue)
{
	void *pages = pages_of(reply);
	u8 *text, *after = reply->code + reply->size;
	int err = surety_jit_arch_link(glue, reply, NULL);

	text = reply->code - glue->before.size;
	err = err ?: surety_jit_arch_link(glue, reply, text);
	if (err)
		return err;
	image->size = surety_jit_linked_size(reply, glue);
	image->entry = (void *)text + cfi_get_offset();
	image->memory = pages;
	if (bpf_jit_charge_modmem(size_of(pages)))
		return -ENOMEM;

	/* The first stub overwrites the reply's header. */
	err = surety_write_staged(text, glue->before.text, glue->before.size) ?:
	      surety_write_staged(after, glue->after.text, glue->after.size) ?:
	      surety_admit_filter(pages, size_of(pages), image->entry, text + image->size);
	if (err)
		bpf_jit_uncharge_modmem(size_of(pages));
	/* Other code may have had these addresses. */
	else if (static_branch_unlikely(&bpf_pred_flush_enabled))
		static_call_cond(bpf_arch_pred_flush)();
	return err;
}

void surety_jit_unplace(struct surety_jit_image *image)
{
	bpf_jit_uncharge_modmem(size_of(image->memory));
	execmem_free(image->memory);
}
