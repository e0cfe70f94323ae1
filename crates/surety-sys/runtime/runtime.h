/* What the generated C and the runtime's files share: the running call, its heap and its stack. */
#pragma once

#include <setjmp.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

/* In so large a file, the compiler would stop inlining lean.h's smallest functions. */
#define inline inline __attribute__((always_inline))
#include <lean/lean.h>

/* Larger objects come from malloc. With 0 they all do, which lets a sanitizer watch each one. */
#ifndef LARGEST_SMALL_OBJECT
#define LARGEST_SMALL_OBJECT LEAN_MAX_SMALL_OBJECT_SIZE
#endif

/* src/lib.rs has the same. */
enum outcome { REPLIED, OUT_OF_MEMORY, OUT_OF_STACK };

struct free_object {
    struct free_object *next;
};

/* Memory from malloc. A call links all of its blocks, and frees those that are left at its end. */
struct block {
    struct block *previous, *next;
};

/* The core is pure, and no object outlives its call. So calls share nothing but constants. */
struct call {
    const char *stack_limit;
    char *unused, *unused_end;
    bool has_first_heap;
    struct block blocks;
    enum outcome outcome;
    jmp_buf exit;
    struct free_object *free_objects[LARGEST_SMALL_OBJECT / LEAN_OBJECT_SIZE_DELTA + 1];
};

/* Only glibc lets a library that dlopen loads use this model, which saves a call for each object. */
#ifdef __GLIBC__
#define PER_THREAD _Thread_local __attribute__((tls_model("initial-exec")))
#else
#define PER_THREAD _Thread_local
#endif

extern PER_THREAD struct call *surety_running;

typedef void receiver(void *context, const uint8_t *bytes, size_t length);

/* Answers a request, and lends the reply to `receive`. The stack may grow down to `stack_limit`
 * and a few frames more. Objects come from `heap` while it lasts. */
enum outcome surety_call(const char *stack_limit, char *heap, size_t heap_size,
                         const uint8_t *request, size_t length, receiver *receive, void *context);

/* Ends the running call. */
_Noreturn void surety_abandon(enum outcome outcome);

void *surety_take_block(size_t size);
void surety_free_block(void *memory);
void *surety_take_from_new_chunk(size_t size);

/* Every cycle of calls passes through this, so a deep recursion ends the call and harms nothing. */
static inline void check_stack(void) {
    if (LEAN_UNLIKELY((const char *)__builtin_frame_address(0) < surety_running->stack_limit)) {
        surety_abandon(OUT_OF_STACK);
    }
}

static inline void *mi_malloc_small(size_t size) {
    struct call *call = surety_running;
    if (size > LARGEST_SMALL_OBJECT) {
        return surety_take_block(size);
    }
    struct free_object **list = &call->free_objects[size / LEAN_OBJECT_SIZE_DELTA], *reused = *list;
    if (reused) {
        *list = reused->next;
        return reused;
    }
    if (LEAN_UNLIKELY((size_t)(call->unused_end - call->unused) < size)) {
        return surety_take_from_new_chunk(size);
    }
    call->unused += size;
    return call->unused - size;
}

/* lean.h has declared lean_free_object external, so only this form lets it be inlined. */
#define ONLY_INLINE extern inline __attribute__((gnu_inline))

ONLY_INLINE void give_back(struct call *call, void *object) {
    size_t size = ((lean_object *)object)->m_cs_sz;
    if (LEAN_UNLIKELY(size > LARGEST_SMALL_OBJECT)) {
        surety_free_block(object);
        return;
    }
    struct free_object **list = &call->free_objects[size / LEAN_OBJECT_SIZE_DELTA];
    ((struct free_object *)object)->next = *list;
    *list = object;
}

static inline void mi_free(void *object) {
    give_back(surety_running, object);
}

ONLY_INLINE void lean_free_object(lean_object *object) {
    give_back(surety_running, object);
}

/* Constants have a count of 0. No other object is shared between threads, as lean.h allows for. */
static inline void retain(lean_object *object) {
    if (LEAN_LIKELY(object->m_rc != 0)) {
        object->m_rc++;
    }
}

static inline void retain_unless_boxed(lean_object *object) {
    if (!lean_is_scalar(object)) {
        retain(object);
    }
}

lean_object *surety_copy_to_push(lean_object *array);
lean_object *surety_writable_bytes(lean_object *bytes, size_t needed, bool is_exact);

static inline lean_object *push_object(lean_object *array, lean_object *value) {
    size_t size = lean_array_size(array);
    if (LEAN_UNLIKELY(!lean_is_exclusive(array) || size == lean_array_capacity(array))) {
        array = surety_copy_to_push(array);
    }
    lean_array_cptr(array)[size] = value;
    lean_array_set_size(array, size + 1);
    return array;
}

static inline lean_object *push_byte(lean_object *bytes, uint8_t value) {
    size_t size = lean_sarray_size(bytes);
    if (LEAN_UNLIKELY(!lean_is_exclusive(bytes) || size == lean_sarray_capacity(bytes))) {
        bytes = surety_writable_bytes(bytes, size + 1, false);
    }
    lean_sarray_cptr(bytes)[size] = value;
    lean_sarray_set_size(bytes, size + 1);
    return bytes;
}

#define lean_array_push push_object
#define lean_byte_array_push push_byte
#define lean_inc_ref retain
#define lean_inc retain_unless_boxed

lean_object *surety_publish(lean_object *_Atomic *place, lean_object *value);

static inline lean_object *constant_at(lean_object *_Atomic *place, lean_object *(*compute)(void)) {
    lean_object *constant = atomic_load_explicit(place, memory_order_acquire);
    return LEAN_LIKELY(constant != NULL) ? constant : surety_publish(place, compute());
}

/* lean.h's version reads the place in a way that needs writers to take a lock. */
#define lean_obj_once(place, cell, compute) constant_at((lean_object *_Atomic *)(place), compute)

/* A number that does not fit in a pointer. */
struct big_number {
    lean_object header;
    bool is_negative;
    size_t length;
    /* The lowest comes first. */
    uint32_t limbs[];
};

#if UINTPTR_MAX == UINT32_MAX
/* Eight bytes of a constant's fields take two pointers here. lean.h knows that only of WebAssembly. */
#define FOUR_BYTES(a, b, c, d) (lean_object *)(a##u | b##u << 8 | c##u << 16 | d##u << 24)
#undef LEAN_SCALAR_PTR_LITERAL
#define LEAN_SCALAR_PTR_LITERAL(a, b, c, d, e, f, g, h) FOUR_BYTES(a, b, c, d), FOUR_BYTES(e, f, g, h)

/* Generated code counts no references to a literal of 32 bits, so a big one must be a constant. */
#define lean_unsigned_to_nat(literal)                                                          \
    ({                                                                                         \
        static const struct big_number big = {{.m_tag = LeanMPZ}, false, 1, {literal}};        \
        literal <= LEAN_MAX_SMALL_NAT ? lean_box(literal) : (lean_object *)&big;               \
    })
#endif

/* The objects that one points to. */
struct fields {
    lean_object **start, **end;
};

static inline struct fields fields_of(lean_object *object) {
    lean_object **start = ((lean_ctor_object *)object)->m_objs;
    size_t count = 0;
    if (LEAN_LIKELY(lean_is_ctor(object))) {
        count = lean_ctor_num_objs(object);
    } else if (lean_is_array(object)) {
        start = lean_array_cptr(object);
        count = lean_array_size(object);
    } else if (lean_is_closure(object)) {
        start = lean_closure_arg_cptr(object);
        count = lean_closure_num_fixed(object);
    }
    return (struct fields){start, start + count};
}
