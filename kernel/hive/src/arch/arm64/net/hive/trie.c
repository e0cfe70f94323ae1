// SPDX-License-Identifier: GPL-2.0-only
/* Longest prefixes. A trie of Linux's leads from a key to an element, which has its length. */

#include "map.h"

/* The longest that Linux takes. Its trie reads a key more than once, so it gets a copy. */
struct prefix {
	u32 length;
	u8 bytes[256];
};

int hive_trie_init(struct hive_map *map, const union bpf_attr *attr)
{
	union bpf_attr inner = *attr;
	struct bpf_map *trie;

	inner.map_flags &= ~BPF_F_ISOLATED;
	inner.value_size = sizeof(struct hive_element *);
	trie = trie_map_ops.map_alloc(&inner);
	if (IS_ERR(trie))
		return PTR_ERR(trie);
	map->trie = trie;
	raw_spin_lock_init(&map->trie_lock);
	return attr->key_size <= sizeof(struct prefix) ? hive_pool_init(map, sizeof(u64)) : -EINVAL;
}

static struct hive_element *longest_match(const struct hive_map *map, struct prefix *key)
{
	struct hive_element **found = trie_map_ops.map_lookup_elem(map->trie, key);

	return found ? get_unaligned(found) : NULL;
}

static struct hive_element *exact_match(const struct hive_map *map, struct prefix *key)
{
	struct hive_element *element = longest_match(map, key);

	return element && element->key[0] == key->length ? element : NULL;
}

long hive_trie_find(const struct hive_map *map, const void *bytes)
{
	struct prefix key;
	struct hive_element *element = longest_match(map, memcpy(&key, bytes, map->map.key_size));

	return element ? (long)element->index : -ENOENT;
}

static long update(struct hive_map *map, struct prefix *key, void *value, u64 flags)
{
	struct hive_element *old = exact_match(map, key), *new;
	long error;

	if (key->length > (map->map.key_size - sizeof(key->length)) * BITS_PER_BYTE)
		return -EINVAL;
	if (flags & (old ? BPF_NOEXIST : BPF_EXIST))
		return old ? -EEXIST : -ENOENT;
	new = old ? __this_cpu_read(map->writers->spare) : hive_pool_take(map);
	if (!new)
		return -ENOSPC;
	new->key[0] = key->length;
	hive_map_store(map, new->index, value, flags);
	error = trie_map_ops.map_update_elem(map->trie, key, &new, BPF_ANY);
	if (error && !old)
		hive_pool_give(map, new);
	else if (!error && old)
		__this_cpu_write(map->writers->spare, old);
	return error;
}

long hive_trie_update(struct hive_map *map, void *bytes, void *value, u64 flags)
{
	unsigned long irq_flags;
	struct prefix key;
	long error;

	if (!hive_begin_writing(map, &map->trie_lock, &irq_flags))
		return -EBUSY;
	error = update(map, memcpy(&key, bytes, map->map.key_size), value, flags);
	hive_end_writing(map, &map->trie_lock, irq_flags);
	return error;
}

long hive_trie_delete(struct hive_map *map, void *bytes)
{
	struct hive_element *element;
	unsigned long irq_flags;
	struct prefix key;
	long error;

	if (!hive_begin_writing(map, &map->trie_lock, &irq_flags))
		return -EBUSY;
	element = exact_match(map, memcpy(&key, bytes, map->map.key_size));
	error = trie_map_ops.map_delete_elem(map->trie, &key);
	if (!error && element)
		hive_pool_give(map, element);
	hive_end_writing(map, &map->trie_lock, irq_flags);
	return error;
}

int hive_trie_next_key(struct bpf_map *base, void *key, void *next_key)
{
	return trie_map_ops.map_get_next_key(to_hive_map(base)->trie, key, next_key);
}
