// SPDX-License-Identifier: GPL-2.0-only
/*
 * Spare frames. Settling interrupts every processor, so frames are withdrawn in
 * batches, and kept for the same use when they are freed.
 */

#include <linux/memcontrol.h>
#include <linux/mm.h>
#include <linux/shrinker.h>
#include <linux/smp.h>

#include "client.h"

#define BATCH 64

/* Each processor has its own, and takes from the others' when that is empty. */
struct pool {
	raw_spinlock_t lock;
	/* By their last use. Those that have had none are settled. */
	struct page *frames[SURETY_USE_THREAD + 1];
	unsigned long count;
};

static DEFINE_PER_CPU(struct pool, pools) = { .lock = __RAW_SPIN_LOCK_UNLOCKED(pools.lock) };

static void push(struct page **list, struct page *page)
{
	page->lru.next = (void *)*list;
	*list = page;
}

static struct page *pop(struct page **list)
{
	struct page *page = *list;

	if (page)
		*list = (void *)page->lru.next;
	return page;
}

/* Programs that watch MemAvailable must see what the shrinker can give back. */
static void count_in(struct pool *pool, struct page *page, long change)
{
	pool->count += change;
	__mod_node_page_state(page_pgdat(page), NR_KERNEL_MISC_RECLAIMABLE, change);
}

static void put(struct page *page, enum surety_frame_use use)
{
	struct pool *pool = raw_cpu_ptr(&pools);

	guard(raw_spinlock_irqsave)(&pool->lock);
	push(&pool->frames[use], page);
	count_in(pool, page, 1);
}

static struct page *get_from(struct pool *pool, enum surety_frame_use use)
{
	struct page *page;

	if (!data_race(pool->frames[use] || pool->frames[SURETY_USE_NONE]))
		return NULL;
	guard(raw_spinlock_irqsave)(&pool->lock);
	page = pop(&pool->frames[use]) ?: pop(&pool->frames[SURETY_USE_NONE]);
	if (page) {
		count_in(pool, page, -1);
		init_page_count(page);
	}
	return page;
}

static struct page *get(enum surety_frame_use use)
{
	struct page *page = get_from(raw_cpu_ptr(&pools), use);

	for (unsigned int cpu = 0; !page && cpu < nr_cpu_ids; cpu++)
		if (cpu_online(cpu))
			page = get_from(per_cpu_ptr(&pools, cpu), use);
	return page;
}

static void flush(void *unused)
{
	surety_monitor_flush();
}

void surety_settle(void)
{
	on_each_cpu(flush, NULL, true);
}

static struct page *withdraw_batch(gfp_t gfp)
{
	struct page *taken = NULL, *aliased = NULL, *page, *first;

	gfp &= ~(__GFP_ACCOUNT | __GFP_ZERO);
	for (int count = 0; count < BATCH;) {
		page = alloc_page(taken ? GFP_NOWAIT : gfp);
		if (!page)
			break;
		/* While booting, a frame that the image has just freed is still mapped there. */
		push(surety_monitor_withdraw(page_to_pfn(page)) ? &aliased : &taken, page);
		count += taken == page;
	}
	while ((page = pop(&aliased)))
		__free_page(page);
	surety_settle();
	first = pop(&taken);
	while ((page = pop(&taken)))
		put(page, SURETY_USE_NONE);
	return first;
}

struct page *surety_take_frame(gfp_t gfp, enum surety_frame_use use)
{
	struct page *page = get(use) ?: withdraw_batch(gfp);

	if (page && gfp & __GFP_ACCOUNT && memcg_kmem_charge_page(page, gfp, 0)) {
		put(page, surety_monitor.frames[page_to_pfn(page)].use);
		return NULL;
	}
	return page;
}

struct page *surety_alloc_table(unsigned int gfp, unsigned int level)
{
	struct page *page;

	if (unlikely(!surety_has_started()))
		return alloc_page((__force gfp_t)gfp);
	page = surety_take_frame((__force gfp_t)gfp, level);
	return page && !surety_monitor_declare(page_to_pfn(page), level) ? page : NULL;
}

/* The allocator must not have a frame that is not ordinary. One that is still in use is lost. */
bool surety_keep_freed_page(struct page *page)
{
	unsigned long pfn = page_to_pfn(page);

	if (pfn >= surety_monitor.frame_count || surety_monitor.frames[pfn].type == SURETY_FRAME_ORDINARY)
		return false;
	if (!surety_monitor_remove(pfn))
		put(page, surety_monitor.frames[pfn].use);
	return true;
}

unsigned long surety_clear_entry_bits(void *entry, unsigned long bits)
{
	unsigned long old;

	do
		old = READ_ONCE(*(unsigned long *)entry);
	while (old & bits && (surety_monitor_swap_entry(entry, old & ~bits, old) ?: old) != old);
	return old & bits;
}

static unsigned long count_spare(struct shrinker *shrinker, struct shrink_control *control)
{
	unsigned long count = 0;
	unsigned int cpu;

	for_each_online_cpu(cpu)
		count += READ_ONCE(per_cpu(pools, cpu).count);
	return count;
}

static unsigned long release_spare(struct shrinker *shrinker, struct shrink_control *control)
{
	struct page *taken = NULL, *page;
	unsigned long count = 0;

	for (int use = SURETY_USE_THREAD; use >= SURETY_USE_NONE; use--)
		for (; count < control->nr_to_scan && (page = get(use)); count++)
			push(&taken, page);
	surety_settle();
	while ((page = pop(&taken)))
		if (!surety_monitor_release(page_to_pfn(page)))
			__free_page(page);
	return count ?: SHRINK_STOP;
}

static int __init offer_spare_frames(void)
{
	struct shrinker *shrinker = shrinker_alloc(0, "surety-spare-frames");

	if (!shrinker)
		return -ENOMEM;
	shrinker->count_objects = count_spare;
	shrinker->scan_objects = release_spare;
	shrinker->seeks = 0;
	shrinker_register(shrinker);
	return 0;
}
subsys_initcall(offer_spare_frames);
