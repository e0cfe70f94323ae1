/* Runs the runtime under a sanitizer. Requests and replies are each a length, then the bytes.
 *
 *   driver serve      each request once
 *   driver starve     each with less memory and stack than it needs, and then with enough
 *   driver race       all of them on several threads at once, from a cold start
 */

#undef NDEBUG
#include <assert.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "runtime.h"

enum { STACK = 48 << 20, HEAP = 32 << 10, THREADS = 4, MOST_REQUESTS = 100000 };

struct bytes {
    uint32_t length;
    uint8_t *start;
};

static struct bytes requests[MOST_REQUESTS];
static size_t count;
static _Thread_local long allocations_left = -1;

void *__real_malloc(size_t size);

void *__wrap_malloc(size_t size) {
    return surety_running && !allocations_left-- ? NULL : __real_malloc(size);
}

struct exchange {
    struct bytes request, reply;
};

static void receive(void *context, const uint8_t *bytes, size_t length) {
    struct exchange *exchange = context;
    struct bytes request = exchange->request;
    /* With a block for each object, only the reply's may be left. The services that check the
     * solver's evidence share terms, which keeps the replaced ones. */
    bool shares = request.length > 8 && (!memcmp(request.start + 4, "sat-", 4) ||
                                         !memcmp(request.start + 4, "sett", 4) ||
                                         !memcmp(request.start, "\5\0\0\0claim", 9));
    struct block *blocks = &surety_running->blocks;
    assert(LARGEST_SMALL_OBJECT || shares || blocks->next->next == blocks);
    exchange->reply = (struct bytes){length, memcpy(__real_malloc(length + 1), bytes, length)};
}

static enum outcome attempt(struct exchange *exchange, size_t stack) {
    _Alignas(16) char heap[HEAP];
    return surety_call((char *)__builtin_frame_address(0) - HEAP - stack, heap, HEAP,
                       exchange->request.start, exchange->request.length, receive, exchange);
}

static struct bytes serve(struct bytes request) {
    struct exchange exchange = {.request = request};
    assert(attempt(&exchange, STACK) == REPLIED);
    return exchange.reply;
}

static struct bytes starve(struct bytes request) {
    struct exchange exchange = {.request = request};
    enum outcome outcome = OUT_OF_MEMORY;
    for (long allowed = 0; outcome != REPLIED; allowed += 1 + allowed / 2) {
        assert(outcome == OUT_OF_MEMORY && !exchange.reply.start);
        allocations_left = allowed;
        outcome = attempt(&exchange, STACK);
        assert(allowed || outcome == OUT_OF_MEMORY);
    }
    allocations_left = -1;
    outcome = OUT_OF_STACK;
    for (size_t stack = 0; outcome != REPLIED; stack += 1024 + stack) {
        assert(outcome == OUT_OF_STACK);
        free(exchange.reply.start);
        exchange.reply.start = NULL;
        outcome = attempt(&exchange, stack);
        assert(stack || outcome == OUT_OF_STACK);
    }
    return exchange.reply;
}

static struct bytes (*answer)(struct bytes) = serve;

static void *answer_all(void *unused) {
    struct bytes *replies = calloc(count, sizeof(*replies));
    (void)unused;
    for (size_t i = 0; i < count; i++) {
        replies[i] = answer(requests[i]);
    }
    return replies;
}

int main(int argument_count, char **arguments) {
    assert(argument_count == 2);
    for (struct bytes *next = requests; fread(&next->length, 4, 1, stdin); next++) {
        next->start = malloc(next->length + 1);
        assert(fread(next->start, 1, next->length, stdin) == next->length);
        assert(++count < MOST_REQUESTS);
    }
    answer = strcmp(arguments[1], "starve") ? serve : starve;
    int threads = strcmp(arguments[1], "race") ? 1 : THREADS;

    pthread_t ids[THREADS];
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, STACK + (16 << 20));
    for (int i = 0; i < threads; i++) {
        assert(!pthread_create(&ids[i], &attributes, answer_all, NULL));
    }
    for (int i = 0; i < threads; i++) {
        struct bytes *replies;
        pthread_join(ids[i], (void **)&replies);
        for (size_t j = 0; j < count; j++) {
            fwrite(&replies[j].length, 4, 1, stdout);
            fwrite(replies[j].start, 1, replies[j].length, stdout);
            free(replies[j].start);
        }
        free(replies);
    }
    return 0;
}
