/* SPDX-License-Identifier: GPL-2.0-only */
/* Arrays, hashes and tries whose values have pages of their own. Nothing there is trusted. */
#ifndef _HIVE_MAP_H
#define _HIVE_MAP_H

#include <linux/hive.h>
#include <linux/rculist_nulls.h>
#include <linux/unaligned.h>

#include "../../../../kernel/bpf/percpu_freelist.h"
#include "key.h"

#define HIVE_VALUE_LOCKS	32
#define HIVE_NO_BUCKET		U32_MAX

struct hive_element {
	/* A reader may still follow node.next once the element is free. */
	struct hlist_nulls_node node;
	struct pcpu_freelist_node free;
	u32 index, bucket;
	/* In an LRU hash: no program has used it since the hand last passed. */
	bool is_cold;
	/* Padded with zeros to a whole word. */
	u64 key[];
};

struct hive_bucket {
	struct hlist_nulls_head head;
	raw_spinlock_t lock;
};

struct hive_writer {
	int depth;
	/* What an update fills before it swaps it for the old element. */
	struct hive_element *spare;
};

struct hive_map {
	struct bpf_map map;
	void *values;
	u32 size, stride, count;
	/* Zero unless each processor has its own values. */
	u32 cpu_stride;

	/* Only a hash has these. */
	struct hive_bucket *buckets;
	u64 seed;
	u32 shift;
	atomic_t hand;

	/* Only a trie has these. */
	struct bpf_map *trie;
	raw_spinlock_t trie_lock;

	/* Both have these. */
	u32 element_size;
	void *elements;
	struct pcpu_freelist free;
	struct hive_writer __percpu *writers;

	/* They stand in for the values' bpf_spin_locks, which a program could overwrite. */
	raw_spinlock_t locks[HIVE_VALUE_LOCKS];
};

static inline struct hive_map *to_hive_map(const struct bpf_map *map)
{
	return container_of(map, struct hive_map, map);
}

/* A program gets no pointer into one of these, so Linux's own will do. */
static inline bool hive_map_is_opaque(enum bpf_map_type type)
{
	switch (type) {
	case BPF_MAP_TYPE_RINGBUF:
	case BPF_MAP_TYPE_PERF_EVENT_ARRAY:
	case BPF_MAP_TYPE_STACK_TRACE:
	case BPF_MAP_TYPE_DEVMAP:
	case BPF_MAP_TYPE_DEVMAP_HASH:
	case BPF_MAP_TYPE_CPUMAP:
	case BPF_MAP_TYPE_XSKMAP:
	case BPF_MAP_TYPE_CGROUP_ARRAY:
	case BPF_MAP_TYPE_PROG_ARRAY:
		return true;
	default:
		return false;
	}
}

static inline bool hive_is_percpu(enum bpf_map_type type)
{
	return type == BPF_MAP_TYPE_PERCPU_ARRAY || type == BPF_MAP_TYPE_PERCPU_HASH ||
	       type == BPF_MAP_TYPE_LRU_PERCPU_HASH;
}

static inline bool hive_map_is_array(const struct hive_map *map)
{
	return !map->elements;
}

static inline u32 hive_bucket_count(const struct hive_map *map)
{
	return 1U << (64 - map->shift);
}

static inline struct hive_element *hive_element_at(const struct hive_map *map, u32 index)
{
	return map->elements + (u64)index * map->element_size;
}

/* Fails if this processor was interrupted while it wrote, since waiting would never end. */
static __always_inline bool hive_begin_writing(struct hive_map *map, raw_spinlock_t *lock,
					       unsigned long *flags)
{
	local_irq_save(*flags);
	if (__this_cpu_inc_return(map->writers->depth) == 1) {
		raw_spin_lock(lock);
		return true;
	}
	__this_cpu_dec(map->writers->depth);
	local_irq_restore(*flags);
	return false;
}

static __always_inline void hive_end_writing(struct hive_map *map, raw_spinlock_t *lock,
					     unsigned long flags)
{
	raw_spin_unlock(lock);
	__this_cpu_dec(map->writers->depth);
	local_irq_restore(flags);
}

static inline struct hive_element *hive_pool_take(struct hive_map *map)
{
	struct pcpu_freelist_node *node = pcpu_freelist_pop(&map->free);

	return node ? container_of(node, struct hive_element, free) : NULL;
}

/* Only while writing. */
static inline void hive_pool_give(struct hive_map *map, struct hive_element *element)
{
	__pcpu_freelist_push(&map->free, &element->free);
}

/* A key as it is compared: one of up to eight bytes is a word, which is read once. */
struct hive_key {
	const void *bytes;
	u64 word;
	u32 bucket;
};

static __always_inline struct hive_key hive_read_key(const struct hive_map *map, const void *bytes)
{
	struct hive_key key = { .bytes = bytes };
	u32 size = map->map.key_size;

	if (size == sizeof(u32))
		key.word = get_unaligned((u32 *)bytes);
	else if (size == sizeof(u64))
		key.word = get_unaligned((u64 *)bytes);
	else if (size < sizeof(u64))
		while (size--)
			key.word = key.word << BITS_PER_BYTE | ((u8 *)bytes)[size];
	else
		key.word = hive_digest_key(bytes, size, map->seed);
	/* With a random odd factor, this is a universal hash. */
	key.bucket = key.word * map->seed >> map->shift;
	return key;
}

static __always_inline struct hive_element *hive_hash_find(const struct hive_map *map,
							   struct hive_key key)
{
	struct hlist_nulls_node *node;
	struct hive_element *element;
	u32 size = map->map.key_size;

	/* An element that moved meanwhile leads to the end of another bucket. */
	do {
		hlist_nulls_for_each_entry_rcu(element, node, &map->buckets[key.bucket].head, node)
			if (size <= sizeof(u64) ? element->key[0] == key.word :
						  hive_are_keys_equal(element->key, key.bytes, size))
				return element;
	} while (get_nulls_value(node) != key.bucket);
	return NULL;
}

/* As hive_map_find(), for an array or a hash. */
static __always_inline long hive_map_find_inline(const struct hive_map *map, const void *key,
						 bool is_use)
{
	struct hive_element *element;
	u32 index;

	if (!map->buckets) {
		index = get_unaligned((u32 *)key);
		if (index >= map->map.max_entries)
			return -ENOENT;
		return array_index_nospec(index, map->map.max_entries);
	}
	element = hive_hash_find(map, hive_read_key(map, key));
	if (!element)
		return -ENOENT;
	if (is_use && unlikely(READ_ONCE(element->is_cold)))
		WRITE_ONCE(element->is_cold, false);
	return element->index;
}

static inline void *hive_value_at(const struct hive_map *map, u32 index, int cpu)
{
	return map->values + cpu * map->cpu_stride + index * map->stride;
}

static inline raw_spinlock_t *hive_lock_at(struct hive_map *map, u32 index)
{
	return &map->locks[index % HIVE_VALUE_LOCKS];
}

/* Among an update's flags: the value has a part for each processor. */
#define HIVE_EVERY_CPU BIT_ULL(63)

/* map.c */
/* The index of a key's value, or -ENOENT. Only a program's lookup keeps it in an LRU hash. */
long hive_map_find(const struct hive_map *map, const void *key, bool is_use);
long hive_map_delete(struct hive_map *map, void *key);
void hive_map_store_slowly(struct hive_map *map, u32 index, void *value, u64 flags);
void hive_map_load(struct hive_map *map, u32 index, void *value, u64 flags);
long hive_array_update(struct hive_map *map, void *key, void *value, u64 flags);

/* hash.c */
int hive_hash_init(struct hive_map *map);
long hive_hash_update(struct hive_map *map, void *key, void *value, u64 flags);
int hive_hash_take(struct bpf_map *map, void *key, void *value, u64 flags);
int hive_hash_next_key(struct bpf_map *map, void *key, void *next_key);
int hive_hash_read_batch(struct bpf_map *map, const union bpf_attr *attr,
			 union bpf_attr __user *uattr);
int hive_hash_take_batch(struct bpf_map *map, const union bpf_attr *attr,
			 union bpf_attr __user *uattr);

/* trie.c */
int hive_trie_init(struct hive_map *map, const union bpf_attr *attr);
long hive_trie_find(const struct hive_map *map, const void *key);
long hive_trie_update(struct hive_map *map, void *key, void *value, u64 flags);
long hive_trie_delete(struct hive_map *map, void *key);
int hive_trie_next_key(struct bpf_map *map, void *key, void *next_key);

/* pool.c */
int hive_pool_init(struct hive_map *map, u32 key_size);
void hive_pool_destroy(struct hive_map *map);

/* iterate.c */
/* From a cursor that starts at zero. Returns an index, -EAGAIN to step again, or -ENOENT. */
long hive_map_step(const struct hive_map *map, u64 *cursor, void *key);
long hive_map_for_each(struct bpf_map *map, bpf_callback_t callback, void *argument, u64 flags);
extern const struct bpf_iter_seq_info hive_map_iterator;

/* Linux leaves an error there if the values are no structures. */
static __always_inline bool hive_has_locks(const struct hive_map *map)
{
	return !IS_ERR_OR_NULL(map->map.record);
}

/* Whole words, and too few for memcpy() to be worth a call. */
static __always_inline bool hive_has_short_values(const struct hive_map *map)
{
	return !(map->map.value_size & ~(7 * sizeof(u64)));
}

static __always_inline void hive_store_words(struct hive_map *map, u32 index, const u64 *value)
{
	u64 *place = hive_value_at(map, index, raw_smp_processor_id());
	u32 left = map->map.value_size;

	do {
		WRITE_ONCE(*place, get_unaligned(value));
		place++;
		value++;
	} while (left -= sizeof(u64));
}

static inline void hive_map_store(struct hive_map *map, u32 index, void *value, u64 flags)
{
	if (hive_has_short_values(map) && !hive_has_locks(map) && !(flags & HIVE_EVERY_CPU))
		hive_store_words(map, index, value);
	else
		hive_map_store_slowly(map, index, value, flags);
}

/* The errors are those of Linux's maps. */
static __always_inline long hive_map_update(struct hive_map *map, void *key, void *value, u64 flags)
{
	if ((flags & ~(BPF_F_LOCK | HIVE_EVERY_CPU)) > BPF_EXIST ||
	    (flags & BPF_F_LOCK && !btf_record_has_field(map->map.record, BPF_SPIN_LOCK)))
		return -EINVAL;
	return map->buckets ? hive_hash_update(map, key, value, flags) :
	       map->trie ? hive_trie_update(map, key, value, flags) :
			   hive_array_update(map, key, value, flags);
}

#endif
