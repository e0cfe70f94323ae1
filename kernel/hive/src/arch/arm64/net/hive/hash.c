// SPDX-License-Identifier: GPL-2.0-only
/* A preallocated hash from keys to the indices of values. Readers take no lock. */

#include <linux/hash.h>
#include <linux/random.h>

#include "map.h"

/* In one search for an element to evict, after which any will do. */
#define SECOND_CHANCES	64
#define EVICTIONS	4

int hive_hash_init(struct hive_map *map)
{
	map->seed = map->map.map_flags & BPF_F_ZERO_SEED ? GOLDEN_RATIO_64 : get_random_u64() | 1;
	map->shift = 64 - order_base_2(max(map->map.max_entries, 2U));
	map->buckets = bpf_map_area_alloc((u64)hive_bucket_count(map) * sizeof(*map->buckets),
					  map->map.numa_node);
	if (!map->buckets)
		return -ENOMEM;
	for (u32 i = 0; i < hive_bucket_count(map); i++) {
		INIT_HLIST_NULLS_HEAD(&map->buckets[i].head, i);
		raw_spin_lock_init(&map->buckets[i].lock);
		cond_resched();
	}
	return hive_pool_init(map, map->map.key_size);
}

static __always_inline bool begin_writing(struct hive_map *map, u32 bucket, unsigned long *flags)
{
	return hive_begin_writing(map, &map->buckets[bucket].lock, flags);
}

static __always_inline void end_writing(struct hive_map *map, u32 bucket, unsigned long flags)
{
	hive_end_writing(map, &map->buckets[bucket].lock, flags);
}

static void unlink(struct hive_element *element)
{
	hlist_nulls_del_rcu(&element->node);
	WRITE_ONCE(element->bucket, HIVE_NO_BUCKET);
}

static void drop(struct hive_map *map, struct hive_element *element)
{
	unlink(element);
	hive_pool_give(map, element);
}

/* A hand goes round the elements, and takes the first that has been unused for a whole round. */
static void evict(struct hive_map *map)
{
	for (u32 tries = 0; tries < SECOND_CHANCES + nr_cpu_ids + 1; tries++) {
		u32 index = (u32)atomic_inc_return_relaxed(&map->hand) % map->count;
		struct hive_element *element = hive_element_at(map, index);
		u32 bucket = READ_ONCE(element->bucket);
		unsigned long irq_flags;

		if (bucket == HIVE_NO_BUCKET)
			continue;
		if (!READ_ONCE(element->is_cold) && tries < SECOND_CHANCES) {
			WRITE_ONCE(element->is_cold, true);
			continue;
		}
		if (!begin_writing(map, bucket, &irq_flags))
			return;
		if (element->bucket == bucket)
			drop(map, element);
		end_writing(map, bucket, irq_flags);
		return;
	}
}

static bool is_lru(const struct hive_map *map)
{
	return map->map.map_type == BPF_MAP_TYPE_LRU_HASH ||
	       map->map.map_type == BPF_MAP_TYPE_LRU_PERCPU_HASH;
}

static void add(struct hive_map *map, struct hive_element *element, struct hive_key key,
		void *value, u64 flags)
{
	int cpu;

	if (map->map.key_size <= sizeof(u64))
		element->key[0] = key.word;
	else
		memcpy(element->key, key.bytes, map->map.key_size);
	if (map->cpu_stride)
		for_each_possible_cpu(cpu)
			memset(hive_value_at(map, element->index, cpu), 0, map->stride);
	hive_map_store(map, element->index, value, flags);
	WRITE_ONCE(element->bucket, key.bucket);
	hlist_nulls_add_head_rcu(&element->node, &map->buckets[key.bucket].head);
}

static long update(struct hive_map *map, struct hive_key key, void *value, u64 flags)
{
	struct hive_element *old = hive_hash_find(map, key), *new;

	if (flags & (old ? BPF_NOEXIST : BPF_EXIST))
		return old ? -EEXIST : -ENOENT;
	if (old && (map->cpu_stride || flags & BPF_F_LOCK)) {
		hive_map_store(map, old->index, value, flags);
		WRITE_ONCE(old->is_cold, false);
		return 0;
	}
	new = old ? __this_cpu_xchg(map->writers->spare, old) : hive_pool_take(map);
	if (!new)
		return -E2BIG;
	/* A new key must be used to outlast the next round, so a flood of them evicts only itself. */
	WRITE_ONCE(new->is_cold, !old && is_lru(map));
	/* A reader finds the old value or the new, whole. */
	add(map, new, key, value, flags);
	if (old)
		unlink(old);
	return 0;
}

long hive_hash_update(struct hive_map *map, void *bytes, void *value, u64 flags)
{
	struct hive_key key = hive_read_key(map, bytes);
	unsigned long irq_flags;
	long error;

	for (int evictions = 0; evictions < EVICTIONS; evictions++) {
		if (!begin_writing(map, key.bucket, &irq_flags))
			return -EBUSY;
		error = update(map, key, value, flags);
		end_writing(map, key.bucket, irq_flags);
		if (likely(error != -E2BIG) || !is_lru(map))
			return error;
		evict(map);
	}
	return -ENOMEM;
}

/* Deletes a key, and gives its value if @value is not NULL. */
int hive_hash_take(struct bpf_map *base, void *bytes, void *value, u64 flags)
{
	struct hive_map *map = to_hive_map(base);
	struct hive_key key = hive_read_key(map, bytes);
	struct hive_element *element;
	unsigned long irq_flags;

	if (!begin_writing(map, key.bucket, &irq_flags))
		return -EBUSY;
	element = hive_hash_find(map, key);
	if (element) {
		if (value)
			hive_map_load(map, element->index, value, flags);
		drop(map, element);
	}
	end_writing(map, key.bucket, irq_flags);
	return element ? 0 : -ENOENT;
}

/* A key that is gone leads back to the start, as in Linux's hash. */
int hive_hash_next_key(struct bpf_map *base, void *bytes, void *next_key)
{
	struct hive_map *map = to_hive_map(base);
	struct hlist_nulls_node *node = (void *)NULLS_MARKER(0);
	u32 bucket = 0;

	if (bytes) {
		struct hive_key key = hive_read_key(map, bytes);
		struct hive_element *element = hive_hash_find(map, key);

		if (element) {
			node = rcu_dereference_raw(hlist_nulls_next_rcu(&element->node));
			bucket = key.bucket + 1;
		}
	}
	while (is_a_nulls(node) && bucket < hive_bucket_count(map))
		node = rcu_dereference_raw(hlist_nulls_first_rcu(&map->buckets[bucket++].head));
	if (is_a_nulls(node))
		return -ENOENT;
	memcpy(next_key, container_of(node, struct hive_element, node)->key, base->key_size);
	return 0;
}

/* Copies out a whole bucket, or nothing if it has more than @room elements. Returns how many. */
static int copy_bucket(struct hive_map *map, u32 bucket, u32 room, void *keys, void *values,
		       u32 value_size, u64 flags, bool takes)
{
	struct hlist_nulls_head *head = &map->buckets[bucket].head;
	u32 key_size = map->map.key_size, count = 0;
	struct hlist_nulls_node *node;
	struct hive_element *element;
	unsigned long irq_flags;

	if (!begin_writing(map, bucket, &irq_flags))
		return -EBUSY;
	hlist_nulls_for_each_entry(element, node, head, node) {
		if (count < room) {
			memcpy(keys + (size_t)count * key_size, element->key, key_size);
			hive_map_load(map, element->index, values + (size_t)count * value_size, flags);
		}
		count++;
	}
	while (takes && count <= room && !hlist_nulls_empty(head)) {
		element = container_of(head->first, struct hive_element, node);
		drop(map, element);
	}
	end_writing(map, bucket, irq_flags);
	return count <= room ? count : -ENOSPC;
}

/* Between calls, the caller keeps the number of the next bucket. */
static int copy_batch(struct hive_map *map, const union bpf_attr *attr, union bpf_attr __user *uattr,
		      bool takes)
{
	u32 value_size = map->cpu_stride ? map->stride * num_possible_cpus() : map->map.value_size;
	u32 room = min(attr->batch.count, map->map.max_entries), bucket = 0;
	size_t key_size = map->map.key_size, count = 0;
	u32 __user *start = u64_to_user_ptr(attr->batch.in_batch);
	u64 flags = attr->batch.elem_flags;
	int copied = 0;

	void *keys __free(kvfree) = kvmalloc_array(room, key_size, GFP_USER | __GFP_NOWARN);
	void *values __free(kvfree) = kvmalloc_array(room, value_size, GFP_USER | __GFP_NOWARN);

	if (attr->batch.flags || flags & ~BPF_F_LOCK ||
	    (flags && !btf_record_has_field(map->map.record, BPF_SPIN_LOCK)))
		return -EINVAL;
	if (!room)
		return 0;
	if (!keys || !values)
		return -ENOMEM;
	if (start && get_user(bucket, start))
		return -EFAULT;
	for (; bucket < hive_bucket_count(map); bucket++, count += copied) {
		bpf_disable_instrumentation();
		copied = copy_bucket(map, array_index_nospec(bucket, hive_bucket_count(map)), room - count,
				     keys + count * key_size, values + count * value_size, value_size,
				     flags, takes);
		bpf_enable_instrumentation();
		if (copied < 0)
			break;
		cond_resched();
	}
	if (copy_to_user(u64_to_user_ptr(attr->batch.keys), keys, count * key_size) ||
	    copy_to_user(u64_to_user_ptr(attr->batch.values), values, count * value_size) ||
	    put_user(bucket, (u32 __user *)u64_to_user_ptr(attr->batch.out_batch)) ||
	    put_user(count, &uattr->batch.count))
		return -EFAULT;
	return copied >= 0 ? -ENOENT : count ? 0 : copied;
}

int hive_hash_read_batch(struct bpf_map *map, const union bpf_attr *attr,
			 union bpf_attr __user *uattr)
{
	return copy_batch(to_hive_map(map), attr, uattr, false);
}

int hive_hash_take_batch(struct bpf_map *map, const union bpf_attr *attr,
			 union bpf_attr __user *uattr)
{
	return copy_batch(to_hive_map(map), attr, uattr, true);
}
