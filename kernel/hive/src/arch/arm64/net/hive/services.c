// SPDX-License-Identifier: GPL-2.0-only
/*
 * The listed helpers that are written in C. They are called in the program's address
 * space. A tracepoint's handlers expect the process's, so they leave before they take
 * a lock or call anything that has a tracepoint or can be traced.
 */

#include <linux/uaccess.h>

#include "arguments.h"
#include "clock.h"

/* The compiler leaves that register alone in this file. */
static __always_inline struct hive_run *current_run(void)
{
	u64 x23;

	asm("mov %0, x23" : "=r"(x23));
	return hive_run_at(x23);
}

static __always_inline void leave(const struct hive_run *run)
{
	if (run->inner.ttbr0)
		hive_switch_to(*run->outer, run->empty_ttbr0);
}

static __always_inline struct hive_result come_back(const struct hive_run *run,
						    struct hive_result result)
{
	if (run->inner.ttbr0)
		hive_enter_space(run->inner, run->outer, run->empty_ttbr0);
	return result;
}

static noinline struct hive_result call_on_packet(u64 r1, u64 r2, u64 r3, u64 r4, u64 r5,
						  struct hive_run *run, const struct hive_call *call)
{
	struct hive_result result;

	if (!hive_export_packet(run))
		return FAULT(HIVE_BUFFER, 0);
	result = call->wrapper(r1, r2, r3, r4, r5, run, call->helper);
	if (call->changes_packet && !result.fault && !hive_import_packet(run))
		return FAULT(HIVE_BUFFER, r2);
	return result;
}

static noinline struct hive_result hive_call_outside(u64 r1, u64 r2, u64 r3, u64 r4, u64 r5, u64 id)
{
	struct hive_run *run = current_run();
	const struct hive_call *call = &run->calls[id % HIVE_CALLS];

	if (unlikely(!call->wrapper))
		return FAULT(HIVE_EXCEPTION, id);
	if (unlikely(run->lock) && id != BPF_FUNC_spin_unlock)
		return FAULT(HIVE_LOCKED, 0);
	leave(run);
	if (unlikely(call->sees_packet))
		return come_back(run, call_on_packet(r1, r2, r3, r4, r5, run, call));
	return come_back(run, call->wrapper(r1, r2, r3, r4, r5, run, call->helper));
}

struct hive_result hive_call_access(u64 link, u64 address, u64 value, u64 expected, bool is_probe)
{
	struct hive_run *run = current_run();

	leave(run);
	return come_back(run, hive_access(run, hive_index_at(run->hive, link - sizeof(u32)), address,
					  value, expected, is_probe));
}

struct hive_result hive_call_replacement(const struct hive_function *function)
{
	struct hive_run *run = current_run();

	leave(run);
	return come_back(run, hive_run_replacement(run, function));
}

/* Each shortcut takes the usual case, and leaves the rest to the helper's wrapper. */

static __always_inline struct hive_result find(const struct hive_run *run, struct hive_map *map,
					       u64 handle, u64 key)
{
	void *bytes = hive_shadow_of(run, key, map->map.key_size, false);
	long index;

	if (unlikely(!bytes || map->trie))
		return hive_call_outside(handle, key, 0, 0, 0, BPF_FUNC_map_lookup_elem);
	index = hive_map_find_inline(map, bytes, true);
	return SUCCESS(index < 0 ? 0 : run->map_values[handle % MAX_USED_MAPS] + index * map->stride);
}

static noinline struct hive_result find_long_key(u64 handle, u64 key, struct hive_map *map)
{
	return find(current_run(), map, handle, key);
}

/* The usual sizes of key each get a copy that calls nothing, and so needs no frame. */
static struct hive_result look_up(u64 handle, u64 key)
{
	const struct hive_run *run = current_run();
	u32 slot = handle % MAX_USED_MAPS;
	struct hive_map *map = to_hive_map(run->maps[slot]);

	if (unlikely(run->map_handles[slot] != handle || !run->map_values[slot]))
		return hive_call_outside(handle, key, 0, 0, 0, BPF_FUNC_map_lookup_elem);
	if (map->map.key_size == sizeof(u32))
		return find(run, map, handle, key);
	if (map->map.key_size == sizeof(u64))
		return find(run, map, handle, key);
	return find_long_key(handle, key, map);
}

/* The map for @handle, if the program may write its values. */
static __always_inline struct hive_map *plain_map(const struct hive_run *run, u64 handle)
{
	struct bpf_map *map = hive_map_of(run, handle);

	return map && run->map_values[handle % MAX_USED_MAPS] &&
	       !(map->map_flags & BPF_F_RDONLY_PROG) ? to_hive_map(map) : NULL;
}

static noinline struct hive_result update_hash(struct hive_map *map, void *key, void *value,
					       u64 flags)
{
	const struct hive_run *run = current_run();

	leave(run);
	return come_back(run, SUCCESS(hive_hash_update(map, key, value, flags)));
}

static struct hive_result update(u64 handle, u64 key, u64 value, u64 flags)
{
	const struct hive_run *run = current_run();
	struct hive_map *map = plain_map(run, handle);
	void *key_bytes, *value_bytes;
	long index;

	if (unlikely(!map || flags > BPF_EXIST))
		goto outside;
	key_bytes = hive_shadow_of(run, key, map->map.key_size, false);
	value_bytes = hive_shadow_of(run, value, map->map.value_size, false);
	if (unlikely(!key_bytes || !value_bytes))
		goto outside;
	if (map->buckets)
		return update_hash(map, key_bytes, value_bytes, flags);
	if (map->trie || flags == BPF_NOEXIST || !hive_has_short_values(map) || hive_has_locks(map))
		goto outside;
	index = hive_map_find_inline(map, key_bytes, false);
	if (index < 0)
		return SUCCESS(-E2BIG);
	hive_store_words(map, index, value_bytes);
	return SUCCESS(0);
outside:
	return hive_call_outside(handle, key, value, flags, 0, BPF_FUNC_map_update_elem);
}

static struct hive_result delete(u64 handle, u64 key)
{
	const struct hive_run *run = current_run();
	struct hive_map *map = plain_map(run, handle);
	void *bytes = map && map->buckets ? hive_shadow_of(run, key, map->map.key_size, false) : NULL;

	if (unlikely(!bytes))
		return hive_call_outside(handle, key, 0, 0, 0, BPF_FUNC_map_delete_elem);
	leave(run);
	return come_back(run, SUCCESS((long)hive_hash_take(&map->map, bytes, NULL, 0)));
}

static struct hive_result read_kernel(u64 buffer, u64 size, u64 address)
{
	const struct hive_run *run = current_run();
	void *to = hive_shadow_of(run, buffer, size, true), *from = (void *)address;
	u32 left = size;

	if (!hive_is_kernel_address(address))
		from = (void *)hive_traced(run, address);
	if (unlikely(!to || !hive_is_kernel_address((u64)from)))
		goto outside;
	for (; left >= sizeof(u64); left -= sizeof(u64), from += sizeof(u64), to += sizeof(u64))
		__get_kernel_nofault(to, from, u64, outside);
	if (left & sizeof(u32)) {
		__get_kernel_nofault(to, from, u32, outside);
		from += sizeof(u32);
		to += sizeof(u32);
	}
	for (left %= sizeof(u32); left; left--, from++, to++)
		__get_kernel_nofault(to, from, u8, outside);
	return SUCCESS(0);
outside:
	return hive_call_outside(buffer, size, address, 0, 0, BPF_FUNC_probe_read_kernel);
}

static u64 get_pid_tgid(void)
{
	return (u64)current->tgid << 32 | current->pid;
}

static u64 get_task(void)
{
	return (u64)current;
}

static noinline u64 get_time_outside(void)
{
	const struct hive_run *run = current_run();

	leave(run);
	return come_back(run, SUCCESS(ktime_get_mono_fast_ns())).value;
}

static u64 get_time(void)
{
	u64 now;

	return likely(hive_read_clock(&now)) ? now : get_time_outside();
}

const struct hive_shortcut hive_shortcuts[] = {
	{ BPF_FUNC_map_lookup_elem, look_up, true },
	{ BPF_FUNC_map_update_elem, update, true },
	{ BPF_FUNC_map_delete_elem, delete, true },
	{ BPF_FUNC_probe_read_kernel, read_kernel, true },
	{ BPF_FUNC_get_current_pid_tgid, get_pid_tgid },
	{ BPF_FUNC_get_current_task, get_task },
	{ BPF_FUNC_get_current_task_btf, get_task },
	{ BPF_FUNC_ktime_get_ns, get_time },
};

static_assert(HIVE_SHORTCUT + ARRAY_SIZE(hive_shortcuts) <= HIVE_SERVICES);

/* Only the way outside refuses a helper under a lock. */
enum hive_service hive_service_for(const struct hive *hive, u32 helper)
{
	for (int i = 0; i < ARRAY_SIZE(hive_shortcuts); i++)
		if (hive_shortcuts[i].helper == helper && hive_may_call(hive, helper) && !hive->locks)
			return HIVE_SHORTCUT + i;
	return HIVE_CALL_OUTSIDE;
}

void hive_list_services(const struct hive *hive, struct hive_run *run)
{
	static const void *const kernel_gates[] = {
		hive_kernel_gate_1, hive_kernel_gate_2, hive_kernel_gate_4, hive_kernel_gate_8,
	};

	for (int i = 0; i < HIVE_SERVICES; i++)
		run->services[i] = hive_closed_gate;
	run->services[HIVE_CALL_OUTSIDE] = hive_call_outside;
	run->services[HIVE_CALL_FUNCTION] = hive_function_gate;
	run->services[HIVE_ACCESS_SLOWLY] = hive_access_gate;
	if (hive->plain_field_count)
		run->services[HIVE_READ_FIELD] = hive_field_gate;
	if (hive->types)
		memcpy(&run->services[HIVE_READ_KERNEL], kernel_gates, sizeof(kernel_gates));
	for (int i = 0; i < ARRAY_SIZE(hive_shortcuts); i++)
		if (hive_service_for(hive, hive_shortcuts[i].helper) != HIVE_CALL_OUTSIDE)
			run->services[HIVE_SHORTCUT + i] = hive_shortcuts[i].function;
}
