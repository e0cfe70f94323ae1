/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * A hash's keys of more than eight bytes, a word at a time and with no call.
 * The last word is the last eight bytes, so it may overlap the one before.
 */
#ifndef _HIVE_KEY_H
#define _HIVE_KEY_H

#include <linux/unaligned.h>

#define hive_for_each_word_but_last(at, size) \
	for (u64 at = 0; at < (size) - sizeof(u64); at += sizeof(u64))

static __always_inline u64 hive_word_at(const void *key, u64 at)
{
	return get_unaligned((const u64 *)(key + at));
}

/* Both halves of the product count, or a word's top bit could cancel the next one's. */
static __always_inline u64 hive_mix(u64 state, u64 word, u64 seed)
{
	unsigned __int128 product = (unsigned __int128)(state ^ word) * seed;

	return product ^ product >> 64;
}

static __always_inline u64 hive_digest_key(const void *key, u32 size, u64 seed)
{
	u64 state = seed;

	hive_for_each_word_but_last(at, size)
		state = hive_mix(state, hive_word_at(key, at), seed);
	return hive_mix(state, hive_word_at(key, size - sizeof(u64)), seed);
}

static __always_inline bool hive_are_keys_equal(const void *one, const void *other, u32 size)
{
	hive_for_each_word_but_last(at, size)
		if (hive_word_at(one, at) != hive_word_at(other, at))
			return false;
	return hive_word_at(one, size - sizeof(u64)) == hive_word_at(other, size - sizeof(u64));
}

#endif
