// SPDX-License-Identifier: GPL-2.0-only
/*
 * A packet's page holds other packets too, so the program gets a copy. That has
 * only the head: as much as the program has reached so far. An access to the
 * tail faults, is made for the program, and lengthens the head of later packets.
 */

#include <net/flow_dissector.h>
#include <net/xdp.h>

#include "input.h"

struct packet {
	void *data;
	u32 size;
	/* Where there can be none, it is -1. */
	int metadata;
};

static struct packet packet_of(const struct hive_run *run)
{
	const struct bpf_flow_dissector *flow = run->context;
	const struct xdp_buff *xdp = run->context;
	const struct sk_buff *skb = run->context;

	switch (run->hive->kind->packets) {
	case HIVE_XDP_PACKET:
		return (struct packet){ xdp->data, xdp->data_end - xdp->data,
					xdp->data - xdp->data_meta };
	case HIVE_SKB_PACKET:
		return (struct packet){ skb->data, skb_headlen(skb), skb_metadata_len(skb) };
	default:
		return (struct packet){ (void *)flow->data, flow->data_end - flow->data };
	}
}

/* Only zeros come before the input. */
noinline void hive_resize_input(struct hive_run *run, u32 size)
{
	void *end = run->input.memory + run->input.size;

	if (run->input_size > size)
		memset(end - run->input_size, 0, run->input_size - size);
	run->input_size = size;
	run->input_start = end - size;
	run->input_pointer = HIVE_TAG + run->input.offset + run->input.size - size;
}

bool hive_import_packet(struct hive_run *run)
{
	struct packet packet = packet_of(run);
	u32 head = packet.size - run->reach <= HIVE_PACKET_TAIL ? run->reach : packet.size;
	u32 metadata = max(packet.metadata, 0);
	bool is_usual = head == run->reach && head <= HIVE_SHORT_HEAD && !metadata;

	run->chores &= ~HIVE_HAS_TAIL;
	if (!is_usual && run->hive->kind->packets == HIVE_XDP_PACKET)
		run->chores |= HIVE_UNUSUAL_PACKET;
	run->usual_metadata = is_usual ? packet.metadata : HIVE_UNUSUAL;
	if (metadata + head > run->input.size) {
		run->data_end = run->data;
		run->written = 0;
		return false;
	}
	memcpy(hive_make_room(run, metadata + head), packet.data - metadata, metadata + head);
	run->data = run->input_pointer + metadata;
	run->data_meta = run->data - packet.metadata;
	run->data_end = run->data + packet.size;
	run->written = run->input_is_writable ? run->input_size : 0;
	return true;
}

bool hive_export_packet(struct hive_run *run)
{
	u32 copied_metadata = run->data - run->input_pointer, metadata;
	struct sk_buff *skb = run->context;
	struct packet packet;

	if (!run->written)
		return true;
	if (run->hive->kind->packets == HIVE_SKB_PACKET && skb_cloned(skb)) {
		if (skb_ensure_writable(skb, skb_headlen(skb)))
			return false;
		bpf_compute_data_pointers(skb);
	}
	/* Making it writable can lose the metadata. */
	packet = packet_of(run);
	metadata = clamp_t(int, packet.metadata, 0, copied_metadata);
	memcpy(packet.data - metadata, run->input_start + copied_metadata - metadata,
	       metadata + min(run->written - copied_metadata, packet.size));
	return true;
}

static void fetch_tail(struct hive_run *run)
{
	u32 head = run->input_pointer + run->input_size - run->data;
	struct packet packet = packet_of(run);

	if (!(run->chores & HIVE_HAS_TAIL) && packet.size - head <= HIVE_PACKET_TAIL)
		memcpy(run->input_start + run->input_size, packet.data + head, packet.size - head);
	run->chores |= HIVE_HAS_TAIL;
}

void *hive_packet_bytes(struct hive_run *run, u32 offset, u32 size, bool writes)
{
	const struct hive_kind *kind = run->hive->kind;
	u64 start = offset - (u32)run->input_pointer, end = start + size;

	if (!kind->packets || (writes && !kind->input_is_writable) ||
	    end > run->data_end - run->input_pointer)
		return NULL;
	run->chores |= HIVE_REACHED_FURTHER;
	if (end > run->input_size) {
		fetch_tail(run);
		run->wanted_reach = max_t(u32, run->wanted_reach, run->input_pointer + end - run->data);
	}
	if (writes)
		run->written = max3(run->written, (u32)run->input_size, (u32)end);
	return run->input_start + start;
}
