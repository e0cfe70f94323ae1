/* SPDX-License-Identifier: GPL-2.0-only */
/* How a helper's wrapper checks its arguments. It trusts nothing that the code passes. */
#ifndef _HIVE_ARGUMENTS_H
#define _HIVE_ARGUMENTS_H

#include "internal.h"
#include "map.h"

/* By helper. A program gets those of them that Linux gives its type and its loader. */
extern const hive_wrapper_t hive_map_wrappers[HIVE_FUNCS];
extern const hive_wrapper_t hive_network_wrappers[HIVE_FUNCS];
extern const hive_wrapper_t hive_tracing_wrappers[HIVE_FUNCS];

#define WRAPPER(name)									\
	static struct hive_result wrap_##name(u64 r1, u64 r2, u64 r3, u64 r4, u64 r5,	\
					      struct hive_run *run, hive_helper_t helper)
#define WRAP_CALL(name, call)								\
	static struct hive_result wrap_##name(u64 r1, u64 r2, u64 r3, u64 r4, u64 r5,	\
					      struct hive_run *run, hive_helper_t helper)	\
	{ return SUCCESS(call); }
#define WRAP(name, a1, a2, a3, a4, a5) WRAP_CALL(name, helper(a1, a2, a3, a4, a5))

#define SHARED(name, wrapper)	\
	[BPF_FUNC_##name] = wrap_##wrapper
#define OWN(name)		SHARED(name, name)

static __always_inline void *hive_buffer_of(struct hive_run *run, u64 pointer, u32 size,
					    bool writes)
{
	void *bytes = hive_shadow_of(run, pointer, size, writes);

	if (unlikely(!bytes) && hive_is_own_pointer(pointer))
		return hive_packet_bytes(run, pointer, size, writes);
	return bytes;
}

/* A tracing read may be of anything, and that includes the program's memory and registers. */
static __always_inline u64 hive_traced(const struct hive_run *run, u64 pointer)
{
	if (hive_is_own_pointer(pointer))
		return run->shadow + (u32)pointer;
	if (pointer - run->context_handle < sizeof(struct pt_regs) &&
	    run->hive->type == BPF_PROG_TYPE_KPROBE)
		return (u64)run->context + (pointer - run->context_handle);
	return pointer;
}

/* Calls @helper as if from the function that has @frame. */
u64 hive_call_from(u64 r1, u64 r2, u64 r3, u64 r4, hive_helper_t helper, u64 frame);

/* These return from the wrapper if the argument is not what it must be. */

#define REQUIRE(holds, reason, subject) ({		\
	if (unlikely(!(holds)))				\
		return FAULT(HIVE_##reason, subject);	\
})

#define BUFFER(pointer, size, writes) ({				\
	void *__bytes = hive_buffer_of(run, pointer, size, writes);	\
	REQUIRE(__bytes, BUFFER, pointer);				\
	__bytes;							\
})
#define INPUT(pointer, size)	((u64)BUFFER(pointer, size, false))
#define OUTPUT(pointer, size)	((u64)BUFFER(pointer, size, true))
#define OPTIONAL_INPUT(pointer, size) ((u32)(size) ? INPUT(pointer, size) : 0)

/* A helper gets the length that was checked. Some cannot cope with zero. */
#define LENGTH(size)		((u32)(size))
#define NONZERO_LENGTH(size)	({ REQUIRE((u32)(size), BUFFER, size); (u32)(size); })

#define ANY_MAP(handle) ({					\
	struct bpf_map *__any = hive_map_of(run, handle);	\
	REQUIRE(__any, FORGED, handle);				\
	__any;							\
})

#define MAP(handle, type) ({							\
	struct bpf_map *__map = ANY_MAP(handle);				\
	REQUIRE(__map->map_type == BPF_MAP_TYPE_##type, WRONG_MAP, handle);	\
	(u64)__map;								\
})

#define CONTEXT(value) ({					\
	REQUIRE((value) == run->context_handle, FORGED, value);	\
	(u64)run->context;					\
})

#endif
