// SPDX-License-Identifier: GPL-2.0-only
/* The kernel's objects that an invocation holds or borrows. Their addresses stay in the run. */

#include <net/sock.h>

#include "internal.h"

enum hive_type hive_type_of(const struct hive_run *run, u64 value)
{
	u32 slot = value % HIVE_SOCKETS, type = ((u32)value - HIVE_CODE(0, 0)) / 0x100;
	const struct hive_socket *socket = &run->sockets[slot];

	if (!run->hive->kind->context_is_input && value == run->context_handle)
		return HIVE_CONTEXT;
	if (type < HIVE_MAP && socket->types & BIT(type) &&
	    value == (socket->serial | HIVE_CODE(type, slot)))
		return type;
	if (hive_map_of(run, value))
		return HIVE_MAP;
	return (u32)value == HIVE_CODE(HIVE_FUNCTION, 0) ? HIVE_FUNCTION : HIVE_TYPES;
}

enum hive_fault hive_judge_handle(const struct hive_run *run, u64 value)
{
	return hive_is_own_pointer(value) || hive_type_of(run, value) != HIVE_TYPES ?
	       HIVE_SUBSTITUTED : HIVE_FORGED;
}

u64 hive_lend_socket(struct hive_run *run, struct sock *socket, enum hive_type type)
{
	u32 slot = HIVE_HELD_SOCKETS;

	if (!socket)
		return 0;
	while (slot < HIVE_SOCKETS && run->sockets[slot].address != socket)
		slot++;
	if (slot == HIVE_SOCKETS) {
		slot = HIVE_HELD_SOCKETS +
		       run->sockets_borrowed++ % (HIVE_SOCKETS - HIVE_HELD_SOCKETS);
		run->sockets[slot] = (struct hive_socket){ hive_new_serial(run), socket };
	}
	run->chores |= HIVE_BORROWED;
	run->sockets[slot].types |= BIT(type);
	return run->sockets[slot].serial | HIVE_CODE(type, slot);
}

void hive_release_socket(struct hive_run *run, int slot)
{
	if (sk_is_refcounted(run->sockets[slot].address))
		sock_gen_put(run->sockets[slot].address);
	run->sockets[slot] = (struct hive_socket){};
	run->held &= ~HIVE_HOLDS_SOCKET(slot);
}

void hive_release_lock(struct hive_run *run)
{
	raw_spin_unlock_irqrestore(run->lock, run->lock_flags);
	run->lock = NULL;
	run->held &= ~HIVE_HOLDS_LOCK;
}

void hive_release_all(struct hive_run *run)
{
	if (run->lock)
		hive_release_lock(run);
	for (int slot = 0; slot < HIVE_HELD_SOCKETS; slot++)
		if (run->held & HIVE_HOLDS_SOCKET(slot))
			hive_release_socket(run, slot);
	for (int slot = 0; slot < HIVE_RECORDS; slot++)
		if (run->held & HIVE_HOLDS_RECORD(slot))
			bpf_ringbuf_discard_proto.func((u64)run->records[slot].address, 0, 0, 0, 0);
	run->held = 0;
	if (run->chores & HIVE_BORROWED)
		memset(run->sockets, 0, sizeof(run->sockets));
}
