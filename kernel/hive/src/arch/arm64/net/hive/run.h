/* SPDX-License-Identifier: GPL-2.0-only */
/* One invocation of a program. */
#ifndef _HIVE_RUN_H
#define _HIVE_RUN_H

#include <linux/bpf_verifier.h>
#include <linux/sizes.h>

#include <asm/hive.h>

#include "gates.h"

/*
 * A program's pointer is this plus an offset into its window. It is no address
 * of the kernel's or of a process's, and tells nothing about either.
 */
#define HIVE_TAG		0x00b9000000000000UL
#define HIVE_WINDOW_SIZE	SZ_4G
/* Memory is placed in granules, with an empty one between any two regions. */
#define HIVE_GRANULE		SZ_64K
#define HIVE_FIRST_REGION	SZ_1M

#define HIVE_FRAMES		32
/* An access reaches this far to either side of its register. */
#define HIVE_REACH		256
/* The longest buffer that a helper takes, since it cannot be interrupted. */
#define HIVE_MAX_LENGTH		SZ_256K
/* The clock is read once in about this many instructions. */
#define HIVE_FUEL		SZ_64K
#define HIVE_HELPER_FUEL	SZ_1K

/* The first slots are for the sockets that a program holds, and the rest for those it borrows. */
#define HIVE_HELD_SOCKETS	4
#define HIVE_SOCKETS		16
#define HIVE_RECORDS		4

#define HIVE_HOLDS_SOCKET(slot)	BIT(slot)
#define HIVE_HOLDS_RECORD(slot)	BIT(HIVE_HELD_SOCKETS + (slot))
#define HIVE_HOLDS_LOCK		BIT(HIVE_HELD_SOCKETS + HIVE_RECORDS)

#define HIVE_UNUSUAL		S32_MAX

/* Why a program was stopped. Its code raises one as the operand of a UDF. */
enum hive_fault {
	HIVE_NO_FAULT,
	HIVE_OUTSIDE,
	HIVE_READ_ONLY,
	HIVE_MISALIGNED,
	HIVE_STACK_OVERFLOW = HIVE_UDF_OVERFLOW,
	HIVE_TIMEOUT = HIVE_UDF_TIMEOUT,
	HIVE_FORGED,
	HIVE_SUBSTITUTED,
	HIVE_FIELD,
	HIVE_FIELD_READ_ONLY,
	HIVE_BUFFER,
	HIVE_WRONG_MAP,
	HIVE_NOT_HELD,
	HIVE_STILL_HELD,
	HIVE_LOCKED,
	HIVE_EXCEPTION = HIVE_UDF_EXCEPTION,
	/* This one is only raised. It leaves the fault in x1, and its subject in x0. */
	HIVE_TRAP_HELPER = HIVE_UDF_HELPER,
	HIVE_UNTYPED,
	HIVE_FAULTS
};

struct hive_result {
	u64 value;
	u64 fault;
};

#define SUCCESS(value)		((struct hive_result){ (u64)(value), HIVE_NO_FAULT })
#define FAULT(reason, subject)	((struct hive_result){ subject, reason })

/*
 * A handle stands for a kernel object. Its upper half is a serial number, so
 * that it expires. Its lower half is one of these codes plus a slot, which as
 * an offset is in no region, so any access through it faults.
 */
enum hive_type {
	HIVE_CONTEXT,
	HIVE_COMMON_SOCKET,
	HIVE_FULL_SOCKET,
	HIVE_TCP_SOCKET,
	HIVE_XDP_SOCKET,
	/* From here on they have no fields. */
	HIVE_MAP,
	HIVE_FUNCTION,
	HIVE_TYPES
};

#define HIVE_CODE(type, slot)	(0x8000 + (type) * 0x100 + (slot))
/* A function's handle has its number in place of a serial number. */
#define HIVE_FUNCTION_SHIFT	33

/* The listed helpers. Those from HIVE_SHORTCUT on are in hive_shortcuts. */
enum hive_service {
	HIVE_CALL_OUTSIDE,
	HIVE_CALL_FUNCTION,
	HIVE_ACCESS_SLOWLY,
	HIVE_READ_FIELD,
	/* One for each size. */
	HIVE_READ_KERNEL,
	HIVE_SHORTCUT = HIVE_READ_KERNEL + 4,
	HIVE_SERVICES = HIVE_SHORTCUT + 12
};

struct hive_socket {
	u64 serial;
	struct sock *address;
	/* A bit for each enum hive_type that it is known to have. */
	u32 types;
};

/* Pages of a window, as the kernel and as the program know them. */
struct hive_region {
	void *memory;
	u32 offset, size;
};

/* Where the region that covers a granule ends, or zero. */
struct hive_granule {
	u32 readable_end, writable_end;
};

/* A ring buffer's record, which the program fills in its own memory. */
struct hive_record {
	u64 pointer;
	void *address;
	u32 size;
};

/* A part of one aligned word of the context. */
struct hive_plain_field {
	u32 offset, shift;
	u64 mask;
};

struct hive_function {
	/* The body, or hive_replaceable_gate. */
	const void *code;
	u64 fuel;
	const void *body;
	/* What Linux patches to replace it. */
	struct bpf_prog *stub;
};

/* Each processor has as many as can nest. The program's code can read the fields, and no more. */
struct hive_run {
	/* The last packet's, if the next may lie as it did. */
	s64 usual_metadata;
	/* What the program is given to look at: its size, and its start to the kernel and to it. */
	u64 input_size;
	void *input_start;
	u64 input_pointer;
	/* Not zero while it is in use. */
	unsigned long busy;

	/* These are loaded in pairs. */
	u64 window;
	u64 frame_pointer;	/* r10 */
	u64 frame;		/* the address of r10, less HIVE_REACH */
	const void *code;
	struct hive_tables inner;
	struct hive_tables *outer;
	u64 empty_ttbr0;
	const struct hive_function *functions;
	u64 function_mask;
	void *context;
	const struct hive_plain_field *plain_fields;
	u64 last_frame;
	u64 chores;

	struct_group(fields,
		u64 shadow;
		const void *services[HIVE_SERVICES];
		u64 context_handle;
		u64 data_end, data, data_meta, flow_keys;
		u32 cpu;
		u32 held;
		/* An unused one has a number that leads to another slot. */
		u64 map_handles[MAX_USED_MAPS];
		/* The program's pointer to this processor's first value, if it can have one. */
		u64 map_values[MAX_USED_MAPS];
	);

	/* When the fuel last ran out, if the chores say that it has. */
	u64 last_check;
	u64 spent;
	/* When the processor will have spent as long on other work as on timeouts. */
	u64 repaid_at;
	/* The upper half of the last handle, but the context's, which counts for itself. */
	u64 serial;
	const struct hive_granule *granules;
	u64 granule_mask;
	struct hive *hive;
	const struct hive_call *calls;
	struct hive_run *nested;

	/* The input ends where this does. */
	struct hive_region input;
	/* How much of a packet is copied, from the next invocation on and in this one. */
	u32 wanted_reach, reach;
	/* How much of the input is to be copied back. */
	u32 written;
	bool input_is_writable;

	struct hive_region stack, scratch, copies;
	u32 scratch_used, copies_made, sockets_borrowed;
	struct hive_record records[HIVE_RECORDS];
	raw_spinlock_t *lock;
	unsigned long lock_flags;
	struct hive_socket sockets[HIVE_SOCKETS];
	struct bpf_map *maps[MAX_USED_MAPS];
};

/* From x23. */
#define RUN_FIELD(name) \
	((long)offsetof(struct hive_run, name) - (long)offsetof(struct hive_run, fields))

static_assert(RUN_FIELD(window) == HIVE_RUN_WINDOW && RUN_FIELD(frame) == HIVE_RUN_FRAME);
static_assert(RUN_FIELD(inner) == HIVE_RUN_INNER && RUN_FIELD(outer) == HIVE_RUN_OUTER);
static_assert(RUN_FIELD(functions) == HIVE_RUN_FUNCTIONS && RUN_FIELD(context) == HIVE_RUN_CONTEXT);
static_assert(RUN_FIELD(last_frame) == HIVE_RUN_LAST_FRAME && RUN_FIELD(chores) == HIVE_RUN_CHORES);
static_assert(sizeof(struct hive_function) == 32 && sizeof(struct hive_plain_field) == 16);
static_assert(HIVE_FRAME_SIZE == MAX_BPF_STACK);

#define HIVE_RUN_REGISTER	23
#define HIVE_FUEL_REGISTER	28

static inline struct hive_run *hive_run_at(u64 x23)
{
	return container_of((void *)x23, struct hive_run, fields);
}

/* Serial numbers are odd, unlike the upper half of HIVE_TAG. */
#define HIVE_SERIAL_STEP BIT(33)

static inline u64 hive_new_serial(struct hive_run *run)
{
	return run->serial += HIVE_SERIAL_STEP;
}

static inline bool hive_is_own_pointer(u64 value)
{
	return (value ^ HIVE_TAG) < HIVE_WINDOW_SIZE;
}

static inline bool hive_is_kernel_address(u64 value)
{
	return (s64)value >> 55 == -1;
}

static inline void hive_hold(struct hive_run *run, u32 thing)
{
	run->held |= thing;
	run->chores |= HIVE_ACQUIRED;
}

/* Where a helper finds a buffer, if all of it lies in one of the program's regions. */
static __always_inline void *hive_shadow_of(const struct hive_run *run, u64 pointer, u32 size,
					    bool writes)
{
	u64 offset = pointer ^ HIVE_TAG, index = offset / HIVE_GRANULE & run->granule_mask;
	u64 end = writes ? run->granules[index].writable_end : run->granules[index].readable_end;

	if (offset > end || offset + size > end || size > HIVE_MAX_LENGTH)
		return NULL;
	return (void *)run->shadow + (u32)offset;
}

/* The map that @handle stands for, if any. */
static __always_inline struct bpf_map *hive_map_of(const struct hive_run *run, u64 handle)
{
	u32 slot = handle % MAX_USED_MAPS;

	return run->map_handles[slot] == handle ? run->maps[slot] : NULL;
}

#endif
