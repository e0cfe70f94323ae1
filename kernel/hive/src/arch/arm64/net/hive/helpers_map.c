// SPDX-License-Identifier: GPL-2.0-only
/* The helpers for maps: values, locks, ring buffers and tail calls. */

#include "arguments.h"

#define VALUES(handle) ({							\
	struct bpf_map *__valued = ANY_MAP(handle);				\
	REQUIRE(run->map_values[(handle) % MAX_USED_MAPS], WRONG_MAP, handle);	\
	to_hive_map(__valued);							\
})

#define WRITABLE_VALUES(handle) ({							\
	REQUIRE(!(ANY_MAP(handle)->map_flags & BPF_F_RDONLY_PROG), READ_ONLY, handle);	\
	VALUES(handle);									\
})

static u64 pointer_to(const struct hive_run *run, u64 handle, long index)
{
	u32 slot = handle % MAX_USED_MAPS;

	return index < 0 ? 0 : run->map_values[slot] + index * to_hive_map(run->maps[slot])->stride;
}

/* A device's entry lies in the kernel, so the program gets a copy. Later ones reuse its room. */
static u64 copy_device(struct hive_run *run, const struct bpf_devmap_val *entry)
{
	u32 at = run->copies_made++ * sizeof(*entry) % (PAGE_SIZE / 2);

	if (!entry)
		return 0;
	memcpy(run->copies.memory + at, entry, sizeof(*entry));
	return HIVE_TAG + run->copies.offset + at;
}

WRAPPER(map_lookup_elem)
{
	struct bpf_map *map = ANY_MAP(r1);
	void *key = BUFFER(r2, map->key_size, false);

	switch (map->map_type) {
	case BPF_MAP_TYPE_XSKMAP:
		return SUCCESS(hive_lend_socket(run, map->ops->map_lookup_elem(map, key),
						HIVE_XDP_SOCKET));
	case BPF_MAP_TYPE_DEVMAP:
	case BPF_MAP_TYPE_DEVMAP_HASH:
		return SUCCESS(copy_device(run, map->ops->map_lookup_elem(map, key)));
	default:
		return SUCCESS(pointer_to(run, r1, hive_map_find(VALUES(r1), key, true)));
	}
}

WRAPPER(map_lookup_percpu_elem)
{
	struct hive_map *map = VALUES(r1);
	long index = hive_map_find(map, BUFFER(r2, map->map.key_size, false), true);
	u32 cpu = r3;

	REQUIRE(map->cpu_stride, WRONG_MAP, r1);
	if (index < 0 || cpu >= nr_cpu_ids)
		return SUCCESS(0);
	return SUCCESS(HIVE_TAG + run->hive->map_offsets[r1 % MAX_USED_MAPS] +
		       (hive_value_at(map, index, cpu) - map->values));
}

WRAPPER(map_update_elem)
{
	struct hive_map *map = WRITABLE_VALUES(r1);

	if (r4 > BPF_EXIST && (r4 & HIVE_EVERY_CPU || !hive_may_lock(run->hive)))
		return SUCCESS(-EINVAL);
	return SUCCESS(hive_map_update(map, BUFFER(r2, map->map.key_size, false),
				       BUFFER(r3, map->map.value_size, false), r4));
}

WRAPPER(map_delete_elem)
{
	struct hive_map *map = WRITABLE_VALUES(r1);

	return SUCCESS(hive_map_delete(map, BUFFER(r2, map->map.key_size, false)));
}

/* Moves the cursor at r2, and leaves the key at r3. Gives the value, zero to try again, or -1. */
WRAPPER(next_element)
{
	struct hive_map *map = VALUES(r1);
	u64 *place = BUFFER(r2, sizeof(u64), true), cursor = get_unaligned(place);
	long index;

	REQUIRE(!map->trie, WRONG_MAP, r1);
	REQUIRE(map->map.key_size <= HIVE_FRAME_SIZE - sizeof(cursor), BUFFER, r3);
	index = hive_map_step(map, &cursor, BUFFER(r3, map->map.key_size, true));
	put_unaligned(cursor, place);
	return SUCCESS(index == -ENOENT ? -1 : pointer_to(run, r1, index));
}

/* r4 says whether the call returns. */
WRAPPER(tail_call)
{
	struct bpf_array *array = container_of((struct bpf_map *)MAP(r2, PROG_ARRAY),
					       struct bpf_array, map);
	u32 index = r3, count = array->map.max_entries;

	CONTEXT(r1);
	if (index >= count)
		return SUCCESS(0);
	return hive_tail_call(run, READ_ONCE(array->ptrs[array_index_nospec(index, count)]), r4);
}

/* What stands in for the bpf_spin_lock at @pointer, if a map's value has one there. */
static raw_spinlock_t *lock_at(const struct hive_run *run, u64 pointer)
{
	for (int i = 0; i < MAX_USED_MAPS && run->maps[i]; i++) {
		struct hive_map *map = to_hive_map(run->maps[i]);
		u64 offset = pointer - run->map_values[i];

		if (run->map_values[i] && offset < map->size &&
		    btf_record_has_field(map->map.record, BPF_SPIN_LOCK) &&
		    offset % map->stride == map->map.record->spin_lock_off)
			return hive_lock_at(map, offset / map->stride);
	}
	return NULL;
}

/* It holds none, or it could have called no helper. */
WRAPPER(spin_lock)
{
	raw_spinlock_t *lock = lock_at(run, r1);

	REQUIRE(lock, BUFFER, r1);
	raw_spin_lock_irqsave(lock, run->lock_flags);
	run->lock = lock;
	hive_hold(run, HIVE_HOLDS_LOCK);
	return SUCCESS(0);
}

WRAPPER(spin_unlock)
{
	REQUIRE(run->lock && run->lock == lock_at(run, r1), NOT_HELD, r1);
	hive_release_lock(run);
	return SUCCESS(0);
}

/* Ring buffers. A record's header and its neighbours stay out of the window. */

#define HOLDS_RECORDS (HIVE_HOLDS_RECORD(HIVE_RECORDS) - HIVE_HOLDS_RECORD(0))

WRAPPER(ringbuf_reserve)
{
	u64 map = MAP(r1, RINGBUF);
	u32 slot = __builtin_ctz(~(run->held / HIVE_HOLDS_RECORD(0)));
	struct hive_record *record = &run->records[slot];

	if (!(run->held & HOLDS_RECORDS))
		run->scratch_used = 0;
	if (slot >= HIVE_RECORDS || r2 >= run->scratch.size - run->scratch_used)
		return SUCCESS(0);
	record->address = (void *)helper(map, r2, r3, 0, 0);
	if (!record->address)
		return SUCCESS(0);
	record->pointer = HIVE_TAG + run->scratch.offset + run->scratch_used;
	record->size = r2;
	/* Even an empty one has an address of its own. */
	run->scratch_used += round_up(r2 + 1, sizeof(u64));
	hive_hold(run, HIVE_HOLDS_RECORD(slot));
	return SUCCESS(record->pointer);
}

/* Submits or discards. */
WRAPPER(ringbuf_commit)
{
	for (int slot = 0; slot < HIVE_RECORDS; slot++) {
		struct hive_record *record = &run->records[slot];

		if (!(run->held & HIVE_HOLDS_RECORD(slot)) || record->pointer != r1)
			continue;
		memcpy(record->address, (void *)run->shadow + (u32)record->pointer, record->size);
		run->held &= ~HIVE_HOLDS_RECORD(slot);
		helper((u64)record->address, r2, 0, 0, 0);
		return SUCCESS(0);
	}
	return FAULT(HIVE_NOT_HELD, r1);
}

WRAP(ringbuf_output, MAP(r1, RINGBUF), INPUT(r2, r3), LENGTH(r3), r4, 0)
WRAP(ringbuf_query, MAP(r1, RINGBUF), r2, 0, 0, 0)

const hive_wrapper_t hive_map_wrappers[HIVE_FUNCS] = {
	OWN(map_delete_elem),
	OWN(map_lookup_elem),
	OWN(map_lookup_percpu_elem),
	OWN(map_update_elem),
	OWN(ringbuf_output),
	OWN(ringbuf_query),
	OWN(ringbuf_reserve),
	OWN(spin_lock),
	OWN(spin_unlock),
	OWN(tail_call),
	SHARED(ringbuf_discard, ringbuf_commit),
	SHARED(ringbuf_submit, ringbuf_commit),
	[HIVE_FUNC_next_element] = wrap_next_element,
};
