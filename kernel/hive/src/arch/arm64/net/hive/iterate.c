// SPDX-License-Identifier: GPL-2.0-only
/* Walks over an array or a hash: for a program's callback, and for an iterator. */

#include <linux/seq_file.h>

#include "input.h"
#include "map.h"

/* In one step, which cannot be interrupted. */
#define MAX_EMPTY_BUCKETS 128

/*
 * The cursor has a bucket, and in its lower half the next element's index plus one, or
 * zero for that bucket's first. So a callback may replace or delete the one that it has.
 */
static long step_in_hash(const struct hive_map *map, u64 *cursor, void *key)
{
	u32 buckets = hive_bucket_count(map), bucket = *cursor >> 32, index = *cursor - 1;
	struct hlist_nulls_node *node = (void *)NULLS_MARKER(0), *next;
	struct hive_element *element;

	if (index < map->count)
		node = &hive_element_at(map, array_index_nospec(index, map->count))->node;
	for (int tries = 0; is_a_nulls(node); tries++) {
		if (bucket >= buckets)
			return -ENOENT;
		*cursor = (u64)bucket << 32;
		if (tries == MAX_EMPTY_BUCKETS)
			return -EAGAIN;
		node = READ_ONCE(map->buckets[array_index_nospec(bucket, buckets)].head.first);
		bucket += is_a_nulls(node);
	}
	element = container_of(node, struct hive_element, node);
	next = READ_ONCE(node->next);
	if (!next || is_a_nulls(next))
		*cursor = (bucket + 1ULL) << 32;
	else
		*cursor = (u64)bucket << 32 | (container_of(next, struct hive_element, node)->index + 1);
	memcpy(key, element->key, map->map.key_size);
	return READ_ONCE(element->bucket) == bucket ? (long)element->index : -EAGAIN;
}

long hive_map_step(const struct hive_map *map, u64 *cursor, void *key)
{
	if (map->buckets)
		return step_in_hash(map, cursor, key);
	if (*cursor >= map->map.max_entries)
		return -ENOENT;
	put_unaligned(*cursor, (u32 *)key);
	return array_index_nospec((*cursor)++, map->map.max_entries);
}

/* For a verified program. */
long hive_map_for_each(struct bpf_map *base, bpf_callback_t callback, void *argument, u64 flags)
{
	struct hive_map *map = to_hive_map(base);
	u64 key[MAX_BPF_STACK / sizeof(u64)], cursor = 0;
	long count = 0, index;

	if (flags || base->key_size > sizeof(key))
		return -EINVAL;
	while ((index = hive_map_step(map, &cursor, key)) != -ENOENT) {
		if (index < 0)
			continue;
		count++;
		if (callback((u64)base, (u64)key,
			     (u64)hive_value_at(map, index, raw_smp_processor_id()), (u64)argument, 0))
			break;
	}
	return count;
}

u32 hive_iterated_size(const struct bpf_map *map)
{
	bool is_percpu = hive_is_percpu(map->map_type);

	return is_percpu ? round_up(map->value_size, sizeof(u64)) * num_possible_cpus() :
			   map->value_size;
}

/* What a program changes is copied back, which a lock or a timer would not survive. */
bool hive_can_iterate(const struct bpf_map *map)
{
	return IS_ERR_OR_NULL(map->record) && map->value_size <= HIVE_MAX_ELEMENT &&
	       (u64)map->key_size + hive_iterated_size(map) <= HIVE_MAX_ELEMENT;
}

struct iterator {
	struct hive_map *map;
	u64 cursor;
	/* Of the element to show, or -EAGAIN before the first. */
	long index;
	/* The value is a copy only if each processor has its own. */
	void *key, *value;
};

static void *advance(struct iterator *iterator)
{
	while (iterator->index == -EAGAIN) {
		iterator->index = hive_map_step(iterator->map, &iterator->cursor, iterator->key);
		cond_resched();
	}
	return iterator->index < 0 ? NULL : iterator;
}

static void *iterator_start(struct seq_file *file, loff_t *position)
{
	void *element = advance(file->private);

	*position += element && !*position;
	return element;
}

static void *iterator_next(struct seq_file *file, void *element, loff_t *position)
{
	struct iterator *iterator = file->private;

	++*position;
	iterator->index = -EAGAIN;
	return advance(iterator);
}

/* The program runs once more at the end, without an element. */
static int iterator_show(struct seq_file *file, void *element)
{
	struct iterator *iterator = file->private;
	struct bpf_iter_meta meta = { .seq = file };
	struct bpf_prog *prog = bpf_iter_get_info(&meta, !element);
	struct bpf_iter__bpf_map_elem context = { .meta = &meta, .map = &iterator->map->map };

	if (!prog)
		return 0;
	if (element) {
		context.key = iterator->key;
		context.value = iterator->value ?: hive_value_at(iterator->map, iterator->index, 0);
		if (iterator->value)
			hive_map_load(iterator->map, iterator->index, iterator->value, 0);
	}
	return bpf_iter_run_prog(prog, &context);
}

static void iterator_stop(struct seq_file *file, void *element)
{
	if (!element)
		iterator_show(file, NULL);
}

static int iterator_init(void *private, struct bpf_iter_aux_info *link)
{
	struct iterator *iterator = private;
	struct hive_map *map = to_hive_map(link->map);
	u32 key_size = round_up(map->map.key_size, sizeof(u64));

	iterator->key = kvmalloc(key_size + (map->cpu_stride ? hive_iterated_size(&map->map) : 0),
				 GFP_USER | __GFP_NOWARN);
	if (!iterator->key)
		return -ENOMEM;
	iterator->value = map->cpu_stride ? iterator->key + key_size : NULL;
	iterator->index = -EAGAIN;
	iterator->map = map;
	bpf_map_inc_with_uref(&map->map);
	return 0;
}

static void iterator_free(void *private)
{
	struct iterator *iterator = private;

	bpf_map_put_with_uref(&iterator->map->map);
	kvfree(iterator->key);
}

static const struct seq_operations iterator_operations = {
	.start = iterator_start,
	.next = iterator_next,
	.stop = iterator_stop,
	.show = iterator_show,
};

const struct bpf_iter_seq_info hive_map_iterator = {
	.seq_ops = &iterator_operations,
	.init_seq_private = iterator_init,
	.fini_seq_private = iterator_free,
	.seq_priv_size = sizeof(struct iterator),
};
