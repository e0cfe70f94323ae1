// SPDX-License-Identifier: GPL-2.0-only
/* The elements of a hash or a trie. All are made with the map, each with the index of a value. */

#include "map.h"

int hive_pool_init(struct hive_map *map, u32 key_size)
{
	struct hive_element *first;
	int cpu;

	map->element_size = sizeof(*first) + round_up(key_size, sizeof(u64));
	map->elements = bpf_map_area_alloc((u64)map->count * map->element_size, map->map.numa_node);
	map->writers = alloc_percpu_gfp(struct hive_writer, GFP_KERNEL_ACCOUNT);
	if (!map->elements || !map->writers || pcpu_freelist_init(&map->free))
		return -ENOMEM;
	for (u32 i = 0; i < map->count; i++) {
		hive_element_at(map, i)->index = i;
		hive_element_at(map, i)->bucket = HIVE_NO_BUCKET;
		cond_resched();
	}
	first = map->elements;
	pcpu_freelist_populate(&map->free, &first->free, map->element_size, map->count);
	if (!map->cpu_stride)
		for_each_possible_cpu(cpu)
			per_cpu_ptr(map->writers, cpu)->spare = hive_pool_take(map);
	return 0;
}

void hive_pool_destroy(struct hive_map *map)
{
	pcpu_freelist_destroy(&map->free);
	free_percpu(map->writers);
	bpf_map_area_free(map->elements);
}
