/* Keeps each thread's small freed blocks for reuse. A Lean that was built without its own
 * allocator calls malloc for every list cell, which would be half of the JIT's time.
 *
 * build.rs redirects only the core's and the runtime's calls here. Every block still comes from
 * malloc, so it may as well end in a plain free. */

#include <pthread.h>
#include <stdbool.h>
#include <stdlib.h>

/* Many more blocks than this would be scattered beyond the caches, which costs more time than
 * malloc does. */
enum { STEP = sizeof(void *), CLASSES = 16, MOST_KEPT = 1 << 12 };

void *__real_malloc(size_t size);

struct block {
    struct block *next;
};

static _Thread_local struct {
    struct block *spare[CLASSES];
    /* How many more blocks may be kept: none until the thread's exit is sure to release them. */
    size_t room;
    bool registered;
} heap;

static pthread_key_t exit_key;
static bool has_exit_key;

static void release(void *unused) {
    (void)unused;
    for (size_t class = 0; class < CLASSES; class++) {
        for (struct block *block; (block = heap.spare[class]); free(block)) {
            heap.spare[class] = block->next;
        }
    }
    heap.room = 0;
}

static void create_exit_key(void) {
    has_exit_key = !pthread_key_create(&exit_key, release);
}

/* Lets the calling thread keep blocks. */
void surety_heap_enter(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    if (!heap.registered) {
        heap.registered = true;
        pthread_once(&once, create_exit_key);
        if (has_exit_key && !pthread_setspecific(exit_key, &heap)) {
            heap.room = MOST_KEPT;
        }
    }
}

/* A class holds blocks of one more step than its number. Size 0 wraps round to no class. */
static size_t class_of(size_t size) {
    return (size - 1) / STEP;
}

void *__wrap_malloc(size_t size) {
    size_t class = class_of(size);
    if (class >= CLASSES) {
        return __real_malloc(size);
    }
    struct block *block = heap.spare[class];
    if (!block) {
        return __real_malloc((class + 1) * STEP);
    }
    heap.spare[class] = block->next;
    heap.room++;
    return block;
}

/* Replaces the runtime's weak definition. Lean gives it only blocks from the function above. */
void free_sized(void *memory, size_t size) {
    size_t class = class_of(size);
    if (!memory || class >= CLASSES || !heap.room) {
        free(memory);
        return;
    }
    struct block *block = memory;
    block->next = heap.spare[class];
    heap.spare[class] = block;
    heap.room--;
}
