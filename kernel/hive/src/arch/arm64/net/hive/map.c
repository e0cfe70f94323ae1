// SPDX-License-Identifier: GPL-2.0-only
/* Makes isolated maps, copies their values, and is all that an array needs. */

#include <linux/btf_ids.h>
#include <linux/vmalloc.h>

#include "internal.h"
#include "map.h"

static bool is_hash(enum bpf_map_type type)
{
	return type == BPF_MAP_TYPE_HASH || type == BPF_MAP_TYPE_PERCPU_HASH ||
	       type == BPF_MAP_TYPE_LRU_HASH || type == BPF_MAP_TYPE_LRU_PERCPU_HASH;
}

static bool is_array(enum bpf_map_type type)
{
	return type == BPF_MAP_TYPE_ARRAY || type == BPF_MAP_TYPE_PERCPU_ARRAY;
}

static void map_free(struct bpf_map *base)
{
	struct hive_map *map = to_hive_map(base);

	if (map->trie)
		trie_map_ops.map_free(map->trie);
	hive_pool_destroy(map);
	bpf_map_area_free(map->buckets);
	bpf_map_area_free(map->values);
	bpf_map_area_free(map);
}

static struct bpf_map *map_alloc(union bpf_attr *attr)
{
	bool is_percpu = hive_is_percpu(attr->map_type);
	u64 spares = is_percpu || is_array(attr->map_type) ? 0 : num_possible_cpus();
	u64 count = attr->max_entries + spares;
	u64 stride = round_up((u64)attr->value_size, sizeof(u64));
	u64 share = round_up(count * stride, SMP_CACHE_BYTES);
	u64 size = PAGE_ALIGN(share * (is_percpu ? nr_cpu_ids : 1));
	struct hive_map *map;
	int error = -ENOMEM;

	if (!attr->value_size)
		return ERR_PTR(-EINVAL);
	if (count > SZ_2G || stride > SZ_2G || share > SZ_2G || size > SZ_2G)
		return ERR_PTR(-E2BIG);
	map = bpf_map_area_alloc(sizeof(*map), NUMA_NO_NODE);
	if (!map)
		return ERR_PTR(-ENOMEM);
	bpf_map_init_from_attr(&map->map, attr);
	map->count = count;
	map->size = size;
	map->stride = stride;
	map->cpu_stride = is_percpu ? share : 0;
	for (int i = 0; i < HIVE_VALUE_LOCKS; i++)
		raw_spin_lock_init(&map->locks[i]);
	map->values = bpf_map_area_mmapable_alloc(size, map->map.numa_node);
	if (map->values)
		error = is_array(attr->map_type) ? 0 :
			is_hash(attr->map_type) ? hive_hash_init(map) : hive_trie_init(map, attr);
	if (error) {
		map_free(&map->map);
		return ERR_PTR(error);
	}
	return &map->map;
}

/* Timers, kernel pointers and lists would put the kernel's addresses in a program's hands. */
static int map_check_btf(const struct bpf_map *map, const struct btf *btf,
			 const struct btf_type *key_type, const struct btf_type *value_type)
{
	const struct bpf_map_ops *ops = is_array(map->map_type) ? &array_map_ops : &trie_map_ops;
	/* A lock is of no use to a program that goes to the verifier after all. */
	bool may_lock = map->map_flags & BPF_F_ISOLATED || !(hive_default() & HIVE_FALLS_BACK);

	if (!IS_ERR_OR_NULL(map->record) && (map->record->field_mask != BPF_SPIN_LOCK || !may_lock))
		return -EOPNOTSUPP;
	return is_hash(map->map_type) ? 0 : ops->map_check_btf(map, btf, key_type, value_type);
}

static u64 map_mem_usage(const struct bpf_map *base)
{
	const struct hive_map *map = to_hive_map(base);
	u64 size = sizeof(*map) + map->size + (u64)map->element_size * map->count;

	if (map->buckets)
		size += sizeof(struct hive_bucket) * hive_bucket_count(map);
	return size + (map->trie ? trie_map_ops.map_mem_usage(map->trie) : 0);
}

long hive_map_find(const struct hive_map *map, const void *key, bool is_use)
{
	return map->trie ? hive_trie_find(map, key) : hive_map_find_inline(map, key, is_use);
}

long hive_map_delete(struct hive_map *map, void *key)
{
	return map->buckets ? hive_hash_take(&map->map, key, NULL, 0) :
	       map->trie ? hive_trie_delete(map, key) : -EINVAL;
}

static void copy_value(struct hive_map *map, u32 index, void *to, void *from, u64 flags)
{
	if (flags & BPF_F_LOCK) {
		guard(raw_spinlock_irqsave)(hive_lock_at(map, index));
		copy_map_value(&map->map, to, from);
	} else {
		copy_map_value(&map->map, to, from);
	}
}

void hive_map_store_slowly(struct hive_map *map, u32 index, void *value, u64 flags)
{
	int cpu;

	if (!map->cpu_stride || !(flags & HIVE_EVERY_CPU)) {
		copy_value(map, index, hive_value_at(map, index, raw_smp_processor_id()), value, flags);
		return;
	}
	for_each_possible_cpu(cpu) {
		memcpy(hive_value_at(map, index, cpu), value, map->stride);
		value += map->stride;
	}
}

void hive_map_load(struct hive_map *map, u32 index, void *value, u64 flags)
{
	int cpu;

	if (!map->cpu_stride) {
		copy_value(map, index, value, hive_value_at(map, index, 0), flags);
		check_and_init_map_value(&map->map, value);
		return;
	}
	for_each_possible_cpu(cpu) {
		memcpy(value, hive_value_at(map, index, cpu), map->stride);
		value += map->stride;
	}
}

long hive_array_update(struct hive_map *map, void *key, void *value, u64 flags)
{
	long index = hive_map_find_inline(map, key, false);

	if (index < 0)
		return -E2BIG;
	if (flags & BPF_NOEXIST)
		return -EEXIST;
	hive_map_store(map, index, value, flags);
	return 0;
}

int hive_map_read(struct bpf_map *map, void *key, void *value, u64 flags)
{
	long index;

	guard(rcu)();
	index = hive_map_find(to_hive_map(map), key, false);
	if (index < 0)
		return index;
	hive_map_load(to_hive_map(map), index, value, flags);
	return 0;
}

int hive_map_write(struct bpf_map *map, void *key, void *value, u64 flags)
{
	guard(rcu)();
	return flags & HIVE_EVERY_CPU ? -EINVAL :
	       hive_map_update(to_hive_map(map), key, value, flags | HIVE_EVERY_CPU);
}

static int array_next_key(struct bpf_map *map, void *key, void *next_key)
{
	u32 next = key && *(u32 *)key < map->max_entries ? *(u32 *)key + 1 : 0;

	*(u32 *)next_key = next;
	return next < map->max_entries ? 0 : -ENOENT;
}

static int array_mmap(struct bpf_map *map, struct vm_area_struct *vma)
{
	if (!(map->map_flags & BPF_F_MMAPABLE))
		return -EINVAL;
	return remap_vmalloc_range(vma, to_hive_map(map)->values, vma->vm_pgoff);
}

/* For verified programs. */

static void *look_up_on(struct bpf_map *base, void *key, u32 cpu)
{
	long index = hive_map_find(to_hive_map(base), key, true);

	return index < 0 || cpu >= nr_cpu_ids ? NULL : hive_value_at(to_hive_map(base), index, cpu);
}

static void *look_up(struct bpf_map *map, void *key)
{
	return look_up_on(map, key, raw_smp_processor_id());
}

static long update(struct bpf_map *map, void *key, void *value, u64 flags)
{
	return flags & HIVE_EVERY_CPU ? -EINVAL : hive_map_update(to_hive_map(map), key, value, flags);
}

static long delete(struct bpf_map *map, void *key)
{
	return hive_map_delete(to_hive_map(map), key);
}

static int variable_address(const struct bpf_map *map, u64 *address, u32 offset)
{
	if (map->map_type != BPF_MAP_TYPE_ARRAY || map->max_entries != 1)
		return -EOPNOTSUPP;
	*address = (u64)to_hive_map(map)->values;
	return offset < map->value_size ? 0 : -EINVAL;
}

static int variable_offset(const struct bpf_map *map, u64 address, u32 *offset)
{
	*offset = address - (u64)to_hive_map(map)->values;
	return address - (u64)to_hive_map(map)->values < map->value_size ? 0 : -ENOENT;
}

/* Only verified programs can look into a map of maps, and they cannot use these locks. */
static bool is_like(const struct bpf_map *model, const struct bpf_map *map)
{
	return IS_ERR_OR_NULL(map->record) && bpf_map_meta_equal(model, map) &&
	       (!is_array(map->map_type) || map->map_flags & BPF_F_INNER_MAP ||
		model->max_entries == map->max_entries);
}

BTF_ID_LIST_SINGLE(map_btf_id, struct, hive_map)

#define SHARED_OPS					\
	.isolated = true,				\
	.map_alloc = map_alloc,				\
	.map_free = map_free,				\
	.map_check_btf = map_check_btf,			\
	.map_mem_usage = map_mem_usage,			\
	.map_meta_equal = is_like,			\
	.map_btf_id = map_btf_id,			\
	.map_lookup_elem = look_up,			\
	.map_update_elem = update,			\
	.map_delete_elem = delete,			\
	.map_update_batch = generic_map_update_batch

#define ITERABLE_OPS								\
	.map_lookup_percpu_elem = look_up_on,					\
	.map_set_for_each_callback_args = map_set_for_each_callback_args,	\
	.map_for_each_callback = hive_map_for_each,				\
	.iter_seq_info = &hive_map_iterator

static const struct bpf_map_ops array_ops = {
	SHARED_OPS,
	ITERABLE_OPS,
	.map_get_next_key = array_next_key,
	.map_direct_value_addr = variable_address,
	.map_direct_value_meta = variable_offset,
	.map_mmap = array_mmap,
	.map_lookup_batch = generic_map_lookup_batch,
};

static const struct bpf_map_ops hash_ops = {
	SHARED_OPS,
	ITERABLE_OPS,
	.map_get_next_key = hive_hash_next_key,
	.map_lookup_and_delete_elem = hive_hash_take,
	.map_lookup_batch = hive_hash_read_batch,
	.map_lookup_and_delete_batch = hive_hash_take_batch,
	.map_delete_batch = generic_map_delete_batch,
};

static const struct bpf_map_ops trie_ops = {
	SHARED_OPS,
	.map_get_next_key = hive_trie_next_key,
	.map_lookup_batch = generic_map_lookup_batch,
	.map_delete_batch = generic_map_delete_batch,
};

/* Loaders compare a pinned map's flags with their own, so it has the flag only if they gave it. */
const struct bpf_map_ops *hive_choose_map_ops(union bpf_attr *attr, const struct bpf_map_ops *ops)
{
	const struct bpf_map_ops *own = is_array(attr->map_type) ? &array_ops :
					is_hash(attr->map_type) ? &hash_ops :
					attr->map_type == BPF_MAP_TYPE_LPM_TRIE ? &trie_ops : NULL;
	u32 flags = attr->map_flags;
	int error;

	if (!bpf_capable())
		return ERR_PTR(-EPERM);
	attr->map_flags &= ~BPF_F_ISOLATED;
	if (hive_map_is_opaque(attr->map_type))
		return ops;
	/* No page can be written and not read. */
	if (!own || attr->map_ifindex || flags & BPF_F_WRONLY_PROG)
		return ERR_PTR(-EOPNOTSUPP);
	error = ops->map_alloc_check ? ops->map_alloc_check(attr) : 0;
	attr->map_flags = flags;
	return error ? ERR_PTR(error) : own;
}
