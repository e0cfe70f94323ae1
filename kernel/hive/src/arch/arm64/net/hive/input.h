/* SPDX-License-Identifier: GPL-2.0-only */
/* A program's input is a copy at the very end of a region, so that reading on faults. */
#ifndef _HIVE_INPUT_H
#define _HIVE_INPUT_H

#include "internal.h"

/* The longest linear packet, and its metadata. */
#define HIVE_MAX_PACKET		(SZ_64K + SZ_4K)
/* The most of a packet that is left uncopied. */
#define HIVE_PACKET_TAIL	SZ_16K
/* A packet's head is copied in such steps, without a call if it is short. */
#define HIVE_HEAD_STEP		16
#define HIVE_SHORT_HEAD		96
/* For an iterator: the longest key and value together. */
#define HIVE_MAX_ELEMENT	SZ_32K

static __always_inline void *hive_make_room(struct hive_run *run, u32 size)
{
	if (unlikely(run->input_size != size))
		hive_resize_input(run, size);
	return run->input_start;
}

#endif
