// SPDX-License-Identifier: GPL-2.0-only
/*
 * The helpers for packets and sockets. One that takes the context sees what the program
 * has written to its packet, and the program then sees what the helper has.
 */

#include <net/sock.h>
#include <net/xdp.h>

#include "arguments.h"

WRAP(on_context, CONTEXT(r1), r2, r3, r4, r5)
WRAP(redirect, r1, r2, 0, 0, 0)
WRAP(redirect_neigh, r1, OPTIONAL_INPUT(r2, r3), LENGTH(r3), r4, 0)
WRAP(load_bytes, CONTEXT(r1), r2, OUTPUT(r3, r4), NONZERO_LENGTH(r4), r5)
WRAP(store_bytes, CONTEXT(r1), r2, INPUT(r3, r4), NONZERO_LENGTH(r4), r5)
WRAP(csum_diff, OPTIONAL_INPUT(r1, r2), LENGTH(r2), OPTIONAL_INPUT(r3, r4), LENGTH(r4), r5)
WRAP(fib_lookup, CONTEXT(r1), OUTPUT(r2, r3), NONZERO_LENGTH(r3), r4, 0)
WRAP(check_mtu, CONTEXT(r1), r2, OUTPUT(r3, sizeof(u32)), r4, r5)
WRAP(skb_under_cgroup, CONTEXT(r1), MAP(r2, CGROUP_ARRAY), r3, 0, 0)

static struct hive_result acquire(struct hive_run *run, enum hive_type type, hive_helper_t helper,
				  u64 r1, u64 r2, u64 r3, u64 r4, u64 r5)
{
	u32 slot = __builtin_ctz(~run->held);
	u64 context = CONTEXT(r1), tuple = INPUT(r2, r3);
	struct sock *socket;

	if (slot >= HIVE_HELD_SOCKETS)
		return SUCCESS(0);
	socket = (void *)helper(context, tuple, LENGTH(r3), r4, r5);
	if (!socket)
		return SUCCESS(0);
	run->sockets[slot] = (struct hive_socket){ hive_new_serial(run), socket, BIT(type) };
	hive_hold(run, HIVE_HOLDS_SOCKET(slot));
	return SUCCESS(run->sockets[slot].serial | HIVE_CODE(type, slot));
}

WRAPPER(sk_lookup)
{
	return acquire(run, HIVE_FULL_SOCKET, helper, r1, r2, r3, r4, r5);
}

WRAPPER(skc_lookup_tcp)
{
	return acquire(run, HIVE_COMMON_SOCKET, helper, r1, r2, r3, r4, r5);
}

/* Any but an AF_XDP one. */
#define SOCKET(handle) ({								\
	enum hive_type __type = hive_type_of(run, handle);				\
	REQUIRE(__type >= HIVE_COMMON_SOCKET && __type <= HIVE_TCP_SOCKET, FORGED, handle);	\
	&run->sockets[(handle) % HIVE_SOCKETS];						\
})

WRAPPER(sk_release)
{
	u32 slot = SOCKET(r1) - run->sockets;

	REQUIRE(slot < HIVE_HELD_SOCKETS, NOT_HELD, r1);
	hive_release_socket(run, slot);
	return SUCCESS(0);
}

/* The helper says whether the socket has that type too. The new handle expires with the old. */
static struct hive_result cast(struct hive_run *run, enum hive_type type, hive_helper_t helper,
			       u64 handle)
{
	struct hive_socket *socket = SOCKET(handle);

	if (!helper((u64)socket->address, 0, 0, 0, 0))
		return SUCCESS(0);
	socket->types |= BIT(type);
	return SUCCESS(socket->serial | HIVE_CODE(type, socket - run->sockets));
}

WRAPPER(sk_fullsock)
{
	return cast(run, HIVE_FULL_SOCKET, helper, r1);
}

WRAPPER(tcp_sock)
{
	return cast(run, HIVE_TCP_SOCKET, helper, r1);
}

WRAPPER(get_listener_sock)
{
	u64 listener = helper((u64)SOCKET(r1)->address, 0, 0, 0, 0);

	return SUCCESS(hive_lend_socket(run, (struct sock *)listener, HIVE_FULL_SOCKET));
}

static long metadata_size(const struct xdp_buff *xdp)
{
	return max(xdp->data - xdp->data_meta, 0L);
}

/* Linux clears what is added at the tail, and leaves old bytes in what is added at the head. */
WRAPPER(xdp_adjust)
{
	struct xdp_buff *xdp = (void *)CONTEXT(r1), old = *xdp;
	u64 result = helper((u64)xdp, r2, 0, 0, 0);

	if (xdp->data < old.data)
		memset(xdp->data, 0, old.data - xdp->data);
	if (metadata_size(xdp) > metadata_size(&old))
		memset(xdp->data_meta, 0, metadata_size(xdp) - metadata_size(&old));
	return SUCCESS(result);
}

WRAPPER(redirect_map)
{
	struct bpf_map *map = ANY_MAP(r1);

	REQUIRE(map->ops->map_redirect, WRONG_MAP, r1);
	return SUCCESS(helper((u64)map, r2, r3, 0, 0));
}

/* r3 bytes at r2. The value is negative if the packet has no such bytes. */
WRAPPER(load_packet)
{
	const struct sk_buff *skb = (void *)CONTEXT(r1);
	u32 size = r3 <= sizeof(u16) ? max(r3, 1) : sizeof(u32), copy;
	const u8 *bytes = (int)r2 < 0 ? bpf_internal_load_pointer_neg_helper(skb, r2, size) :
					skb_header_pointer(skb, r2, size, &copy);

	if (!bytes)
		return SUCCESS(-EFAULT);
	return SUCCESS(size == 1 ? *bytes : size == 2 ? get_unaligned_be16(bytes) :
							get_unaligned_be32(bytes));
}

const hive_wrapper_t hive_network_wrappers[HIVE_FUNCS] = {
	OWN(check_mtu),
	OWN(csum_diff),
	OWN(fib_lookup),
	OWN(get_listener_sock),
	OWN(redirect),
	OWN(redirect_map),
	OWN(redirect_neigh),
	OWN(sk_fullsock),
	OWN(sk_release),
	OWN(skb_under_cgroup),
	OWN(skc_lookup_tcp),
	OWN(tcp_sock),
	SHARED(clone_redirect, on_context),
	SHARED(csum_level, on_context),
	SHARED(csum_update, on_context),
	SHARED(get_hash_recalc, on_context),
	SHARED(get_socket_cookie, on_context),
	SHARED(get_socket_uid, on_context),
	SHARED(l3_csum_replace, on_context),
	SHARED(l4_csum_replace, on_context),
	SHARED(redirect_peer, redirect),
	SHARED(set_hash, on_context),
	SHARED(set_hash_invalid, on_context),
	SHARED(sk_lookup_tcp, sk_lookup),
	SHARED(sk_lookup_udp, sk_lookup),
	SHARED(skb_adjust_room, on_context),
	SHARED(skb_cgroup_id, on_context),
	SHARED(skb_change_head, on_context),
	SHARED(skb_change_proto, on_context),
	SHARED(skb_change_tail, on_context),
	SHARED(skb_change_type, on_context),
	SHARED(skb_load_bytes, load_bytes),
	SHARED(skb_load_bytes_relative, load_bytes),
	SHARED(skb_pull_data, on_context),
	SHARED(skb_store_bytes, store_bytes),
	SHARED(skb_vlan_pop, on_context),
	SHARED(skb_vlan_push, on_context),
	SHARED(xdp_adjust_head, xdp_adjust),
	SHARED(xdp_adjust_meta, xdp_adjust),
	SHARED(xdp_adjust_tail, xdp_adjust),
	SHARED(xdp_get_buff_len, on_context),
	SHARED(xdp_load_bytes, load_bytes),
	SHARED(xdp_store_bytes, store_bytes),
	[HIVE_FUNC_load_packet] = wrap_load_packet,
};
