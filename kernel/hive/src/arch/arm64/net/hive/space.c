// SPDX-License-Identifier: GPL-2.0-only
/*
 * A program's memory: a window of unprivileged pages, and a shadow with the same
 * pages privileged, for atomics and helpers. An access is to the start of either,
 * plus 32 bits, plus or minus 9, and the guards take the rest.
 */

#include <linux/io.h>
#include <linux/netdevice.h>
#include <linux/random.h>
#include <linux/vmalloc.h>

#include "input.h"
#include "map.h"

#define SHADOW_START	HIVE_GRANULE
/* The last guard also takes any length that a helper might use while speculating. */
#define AREA_SIZE	(SHADOW_START + 2 * HIVE_WINDOW_SIZE)

#define STACK_SIZE	(HIVE_FRAMES * HIVE_FRAME_SIZE)
#define MAX_SCRATCH	SZ_64K

/* With the guard after it. */
static u64 footprint(u64 size)
{
	return size ? round_up(size, HIVE_GRANULE) + HIVE_GRANULE : 0;
}

static u32 scratch_size(const struct hive *hive)
{
	const struct bpf_prog_aux *aux = hive->prog->aux;
	u32 size = 0;

	for (int i = 0; hive_may_call(hive, BPF_FUNC_ringbuf_reserve) && i < aux->used_map_cnt; i++)
		if (aux->used_maps[i]->map_type == BPF_MAP_TYPE_RINGBUF)
			size += min(aux->used_maps[i]->max_entries, MAX_SCRATCH);
	return min(size, MAX_SCRATCH);
}

/* For the entries of a map of devices, and for a flow's keys. */
static u32 copies_size(const struct hive *hive)
{
	const struct bpf_prog_aux *aux = hive->prog->aux;
	bool has_copies = hive->kind->packets == HIVE_FLOW_PACKET;

	for (int i = 0; i < aux->used_map_cnt; i++)
		has_copies |= aux->used_maps[i]->map_type == BPF_MAP_TYPE_DEVMAP ||
			      aux->used_maps[i]->map_type == BPF_MAP_TYPE_DEVMAP_HASH;
	return has_copies ? PAGE_SIZE : 0;
}

/* A program can also come to run inside its own tail call, or on its own packet's clone. */
static int levels_of(const struct hive *hive)
{
	return hive->kind->levels + (hive->nests_tail_calls ? HIVE_NESTED_TAIL_CALLS : 0) +
	       (hive_may_call(hive, BPF_FUNC_clone_redirect) ? XMIT_RECURSION_LIMIT : 0);
}

static u64 total_size(const struct hive *hive)
{
	const struct bpf_prog_aux *aux = hive->prog->aux;
	u64 size = footprint(STACK_SIZE) + footprint(hive->kind->input_size) +
		   footprint(scratch_size(hive)) + footprint(copies_size(hive));

	size *= num_possible_cpus() * levels_of(hive);
	for (int i = 0; i < aux->used_map_cnt; i++)
		if (hive_owns_map(aux->used_maps[i]))
			size += footprint(to_hive_map(aux->used_maps[i])->size);
	return HIVE_FIRST_REGION + size;
}

static u64 shadow_start(const struct hive *hive)
{
	return (u64)hive->area->addr + SHADOW_START;
}

static int map_page(struct hive *hive, u32 offset, struct page *page, bool is_writable)
{
	unsigned long address = shadow_start(hive) + offset;

	if (hive->mm && hive_map_unprivileged(hive, offset, page, is_writable))
		return -ENOMEM;
	return vmap_page_range(address, address + PAGE_SIZE, page_to_phys(page),
			       is_writable ? PAGE_KERNEL : PAGE_KERNEL_RO);
}

/* Puts @region at *@next, and moves that on. */
static int place(struct hive *hive, struct hive_region *region, bool is_writable, u32 *next)
{
	u32 end = *next + region->size;

	region->offset = *next;
	*next += footprint(region->size);
	for (u32 at = 0; at < region->size; at += PAGE_SIZE) {
		struct page *page = vmalloc_to_page(region->memory + at);

		if (map_page(hive, region->offset + at, page, is_writable))
			return -ENOMEM;
		hive->granules[(region->offset + at) / HIVE_GRANULE] =
			(struct hive_granule){ end, is_writable ? end : 0 };
		cond_resched();
	}
	return 0;
}

/* Only the kernel has the tail. */
static int add_region(struct hive *hive, struct hive_region *region, u32 size, u32 tail,
		      bool is_writable, u32 *next)
{
	if (!size)
		return 0;
	region->size = PAGE_ALIGN(size);
	region->memory = __vmalloc(region->size + tail, GFP_KERNEL_ACCOUNT | __GFP_ZERO | __GFP_NOWARN);
	return region->memory ? place(hive, region, is_writable, next) : -ENOMEM;
}

static int place_maps(struct hive *hive, u32 *next)
{
	const struct bpf_prog_aux *aux = hive->prog->aux;

	for (int i = 0; i < aux->used_map_cnt; i++) {
		struct bpf_map *map = aux->used_maps[i];
		struct hive_region region;

		if (!hive_owns_map(map))
			continue;
		region.memory = to_hive_map(map)->values;
		region.size = to_hive_map(map)->size;
		if (place(hive, &region, !(map->map_flags & BPF_F_RDONLY_PROG), next))
			return -ENOMEM;
		hive->map_offsets[i] = region.offset;
	}
	return 0;
}

static int add_regions(struct hive *hive, struct hive_run *run, u32 *next)
{
	const struct hive_kind *kind = hive->kind;

	/* A packet that the program is not seen to write need not be copied back. */
	run->input_is_writable = kind->input_is_writable && (!kind->packets || hive->writes_packet);
	return add_region(hive, &run->stack, STACK_SIZE, 0, true, next) ?:
	       add_region(hive, &run->input, kind->input_size, kind->tail_size,
			  run->input_is_writable, next) ?:
	       add_region(hive, &run->scratch, scratch_size(hive), 0, true, next) ?:
	       add_region(hive, &run->copies, copies_size(hive), 0,
			  kind->packets == HIVE_FLOW_PACKET, next);
}

static void bind_maps(const struct hive *hive, struct hive_run *run)
{
	const struct bpf_prog_aux *aux = hive->prog->aux;

	for (int i = aux->used_map_cnt; i < MAX_USED_MAPS; i++)
		run->map_handles[i] = i + 1;
	for (int i = 0; i < aux->used_map_cnt; i++) {
		struct bpf_map *map = aux->used_maps[i];

		run->map_handles[i] = hive_new_serial(run) | HIVE_CODE(HIVE_MAP, i);
		run->maps[i] = map;
		if (hive_owns_map(map))
			run->map_values[i] = HIVE_TAG + hive->map_offsets[i] +
					     run->cpu * to_hive_map(map)->cpu_stride;
	}
}

static void prepare_run(struct hive *hive, struct hive_run *run, int cpu)
{
	u32 top = run->stack.offset + run->stack.size;

	run->hive = hive;
	run->cpu = cpu;
	run->calls = hive->calls;
	run->plain_fields = hive->plain_fields;
	run->shadow = shadow_start(hive);
	run->window = hive->mm ? hive->window : run->shadow;
	run->inner = hive->tables;
	run->empty_ttbr0 = hive_empty_ttbr0;
	run->outer = per_cpu_ptr(&hive_outer_tables, cpu);
	run->frame_pointer = HIVE_TAG + top;
	run->frame = run->window + top - HIVE_REACH;
	run->last_frame = run->frame - STACK_SIZE + HIVE_FRAME_SIZE;
	run->granules = hive->granules;
	run->serial = (u64)(get_random_u32() | 1) << 32;
	run->context_handle = hive_new_serial(run) | HIVE_CODE(HIVE_CONTEXT, 0);
	run->flow_keys = HIVE_TAG + run->copies.offset + PAGE_SIZE - sizeof(struct bpf_flow_keys);
	run->reach = HIVE_HEAD_STEP;
	run->wanted_reach = HIVE_HEAD_STEP;
	run->usual_metadata = HIVE_UNUSUAL;
	hive_resize_input(run, hive->argument_count * sizeof(u64));
	hive_list_services(hive, run);
	bind_maps(hive, run);
}

int hive_make_space(struct hive *hive)
{
	u64 size = total_size(hive), granules = roundup_pow_of_two(size / HIVE_GRANULE);
	int levels = levels_of(hive), cpu;
	u32 next = HIVE_FIRST_REGION;

	if (size >= HIVE_WINDOW_SIZE)
		return -E2BIG;
	if (READ_ONCE(hive_own_asid) && hive_make_tables(hive))
		return -ENOMEM;
	hive->area = get_vm_area(AREA_SIZE, VM_SPARSE);
	hive->granules = hive_alloc(granules, sizeof(*hive->granules));
	hive->runs = __alloc_percpu_gfp(levels * sizeof(struct hive_run), SMP_CACHE_BYTES,
					GFP_KERNEL_ACCOUNT);
	if (!hive->area || !hive->granules || !hive->runs || place_maps(hive, &next))
		return -ENOMEM;
	hive->first_fields = &hive->runs->fields;
	hive_for_each_run(run, cpu, hive) {
		if (run + 1 < per_cpu_ptr(hive->runs, cpu) + levels)
			run->nested = run + 1;
		run->granule_mask = granules - 1;
		if (add_regions(hive, run, &next))
			return -ENOMEM;
		prepare_run(hive, run, cpu);
	}
	/* Linux leaves these out after it maps an unprivileged page. */
	dsb(ishst);
	isb();
	return 0;
}

void hive_free_space(struct hive *hive)
{
	int cpu;

	hive_free_tables(hive);
	if (hive->area) {
		vunmap_range((unsigned long)hive->area->addr,
			     (unsigned long)hive->area->addr + AREA_SIZE);
		free_vm_area(hive->area);
	}
	if (hive->runs) {
		hive_for_each_run(run, cpu, hive) {
			vfree(run->stack.memory);
			vfree(run->input.memory);
			vfree(run->scratch.memory);
			vfree(run->copies.memory);
		}
	}
	free_percpu(hive->runs);
	kvfree(hive->granules);
}
