/* Lean's small objects. A Lean that was built without its own allocator calls malloc for every list
 * cell, which would be half of the JIT's time.
 *
 * Each call of the core borrows an arena. It cuts blocks from the front, reuses freed ones by size,
 * and leaves none behind, so the next call starts from the front again and its blocks lie together.
 * Large blocks, and any that do not fit, come from malloc. build.rs redirects only the core's and
 * the runtime's calls here. */

#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>

/* Pages that are never touched cost nothing. Between calls, only the first few stay in memory. */
enum { STEP = 16, CLASSES = 16, SPACE = 256 << 20, KEPT = 4 << 20 };

void *__real_malloc(size_t size);
void __real_free(void *memory);
void *__real_lean_obj_once_cold(void *place, void *cell, void *make);

struct block {
    struct block *next;
};

struct arena {
    struct arena *next;
    size_t size;
    atomic_bool borrowed;
    /* The rest belongs to the borrower. */
    size_t live, used;
    struct block *spare[CLASSES];
    _Alignas(STEP) char space[];
};

/* As many as there have ever been calls at once. None is ever removed. */
static struct arena *_Atomic arenas;
static _Thread_local struct arena *current __attribute__((tls_model("initial-exec")));

static bool holds(const struct arena *arena, const void *memory) {
    return (uintptr_t)memory - (uintptr_t)arena->space < arena->size;
}

/* A class holds blocks of one more step than its number. Size 0 wraps round to no class. */
static size_t class_of(size_t size) {
    return (size - 1) / STEP;
}

/* Untouched pages do count against these limits, so under one most is left to malloc. */
static size_t within_limit(int resource, size_t length) {
    struct rlimit limit;
    if (getrlimit(resource, &limit) || limit.rlim_cur / 16 >= length) {
        return length;
    }
    return limit.rlim_cur / 16 > KEPT ? limit.rlim_cur / 16 : KEPT;
}

static struct arena *new_arena(void) {
    size_t length = within_limit(RLIMIT_AS, within_limit(RLIMIT_DATA, SPACE));
    struct arena *arena = mmap(NULL, length, PROT_READ | PROT_WRITE,
                               MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (arena == MAP_FAILED) {
        return NULL;
    }
    arena->size = length - sizeof(*arena);
    arena->borrowed = true;
    while (!atomic_compare_exchange_weak(&arenas, &arena->next, arena)) {
    }
    return arena;
}

/* Borrows an arena for the calling thread. */
void surety_heap_enter(void) {
    struct arena *arena = arenas;
    while (arena && atomic_exchange(&arena->borrowed, true)) {
        arena = arena->next;
    }
    current = arena ? arena : new_arena();
}

/* Gives it back. If a block did outlive the call, the arena stays borrowed for good. */
void surety_heap_leave(void) {
    struct arena *arena = current;
    current = NULL;
    if (arena && !arena->live) {
        if (arena->used > KEPT) {
            madvise((char *)arena + KEPT, sizeof(*arena) + arena->size - KEPT, MADV_DONTNEED);
        }
        arena->used = 0;
        memset(arena->spare, 0, sizeof(arena->spare));
        arena->borrowed = false;
    }
}

void *__wrap_malloc(size_t size) {
    struct arena *arena = current;
    size_t class = class_of(size);
    if (!arena || class >= CLASSES) {
        return __real_malloc(size);
    }
    struct block *block = arena->spare[class];
    if (block) {
        arena->spare[class] = block->next;
    } else if (arena->used <= arena->size - CLASSES * STEP) {
        block = (struct block *)(arena->space + arena->used);
        arena->used += (class + 1) * STEP;
    } else {
        return __real_malloc(size);
    }
    arena->live++;
    return block;
}

/* Without its size, or after its call, an arena's block cannot be reused. */
void __wrap_free(void *memory) {
    struct arena *arena = arenas;
    while (arena && !holds(arena, memory)) {
        arena = arena->next;
    }
    if (!arena) {
        __real_free(memory);
    } else if (arena == current) {
        arena->live--;
    }
}

/* Replaces the runtime's weak definition. */
void free_sized(void *memory, size_t size) {
    struct arena *arena = current;
    if (!arena || !holds(arena, memory)) {
        __wrap_free(memory);
        return;
    }
    struct block *block = memory, **spare = &arena->spare[class_of(size)];
    block->next = *spare;
    *spare = block;
    arena->live--;
}

/* Lean makes a constant on its first use and keeps it, so that must not be in the arena. */
void *__wrap_lean_obj_once_cold(void *place, void *cell, void *make) {
    struct arena *arena = current;
    current = NULL;
    void *constant = __real_lean_obj_once_cold(place, cell, make);
    current = arena;
    return constant;
}

/* Would count each allocation, for timeouts that only Lean's elaborator has. */
void __wrap_lean_inc_heartbeat(void) {}
