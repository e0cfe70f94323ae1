// SPDX-License-Identifier: GPL-2.0-only
/*
 * What a socket filter cannot read for itself: bytes outside the linear part of
 * the packet, and ancillary data. The contract is Answers in
 * Surety/Spec/Native.lean.
 */
#include <linux/bpf.h>
#include <linux/if_vlan.h>
#include <linux/netdevice.h>
#include <linux/skbuff.h>

#include "internal.h"

/* In an answer: end the filter, and have it return the low half. */
#define END_FILTER	BIT_ULL(63)

static u64 load_ancillary(const struct sk_buff *skb, u32 offset, u32 x, u32 a)
{
	switch (offset - SKF_AD_OFF) {
	case SKF_AD_PROTOCOL:
		return ntohs(skb->protocol);
	case SKF_AD_PKTTYPE:
		return skb->pkt_type;
	case SKF_AD_IFINDEX:
		return skb->dev ? (u32)skb->dev->ifindex : END_FILTER | a;
	case SKF_AD_NLATTR:
		return (u32)bpf_skb_get_nlattr((unsigned long)skb, a, x, 0, 0);
	case SKF_AD_NLATTR_NEST:
		return (u32)bpf_skb_get_nlattr_nest((unsigned long)skb, a, x, 0, 0);
	case SKF_AD_MARK:
		return skb->mark;
	case SKF_AD_QUEUE:
		return skb->queue_mapping;
	case SKF_AD_HATYPE:
		return skb->dev ? skb->dev->type : END_FILTER | a;
	case SKF_AD_RXHASH:
		return skb->hash;
	case SKF_AD_CPU:
		return raw_smp_processor_id();
	case SKF_AD_ALU_XOR_X:
		return a ^ x;
	case SKF_AD_VLAN_TAG:
		return skb->vlan_tci;
	case SKF_AD_VLAN_TAG_PRESENT:
		return skb_vlan_tag_present(skb);
	case SKF_AD_PAY_OFFSET:
		return skb_get_poff(skb);
	case SKF_AD_RANDOM:
		/* Translating the filter to eBPF has seeded the generator. */
		return (u32)bpf_user_rnd_u32(0, 0, 0, 0, 0);
	case SKF_AD_VLAN_TPID:
		return ntohs(skb->vlan_proto);
	default:
		/* bpf_check_classic() admits no others. */
		WARN_ON_ONCE(1);
		return END_FILTER;
	}
}

/* Only the low byte of @request counts: a size, or 0 for an ancillary. */
u64 surety_jit_callback(const struct surety_jit_packet *packet, u32 offset,
			u32 request, u32 x, u32 a)
{
	unsigned long skb = (unsigned long)packet->skb;
	s64 value;

	switch ((u8)request) {
	case 1:
		value = bpf_skb_load_helper_8_no_cache(skb, offset, 0, 0, 0);
		break;
	case 2:
		value = bpf_skb_load_helper_16_no_cache(skb, offset, 0, 0, 0);
		break;
	case 4:
		value = bpf_skb_load_helper_32_no_cache(skb, offset, 0, 0, 0);
		break;
	default:
		return load_ancillary(packet->skb, offset, x, a);
	}
	return value < 0 ? END_FILTER : value;
}
