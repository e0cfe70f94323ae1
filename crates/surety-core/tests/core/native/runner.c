/* Runs compiled filters. With an argument, prints the addresses of the code, the thunk and the
 * callback. Without, reads trials as runner.rs writes them, and prints each result. */

#include <endian.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

enum { PAGE = 1 << 16, MOST = 1 << 13, RANDOM = 14 };

static uint8_t code[16 * PAGE] __attribute__((aligned(PAGE)));
/* Inputs end where the second page starts, so that reading past them faults. */
static uint8_t guarded[2 * PAGE] __attribute__((aligned(PAGE)));

struct view {
    uint32_t size;
    uint8_t bytes[MOST];
};

static struct packet {
    const uint8_t *data;
    size_t linear;
    uint32_t length;
    struct view whole, network, mac;
    uint32_t present[16], ancillary[16];
    /* What each draw adds to `random`. */
    uint32_t stride;
} packet;

/* CLOBBER overwrites what a callback may. FRAME is its frame's address modulo 16, where the
 * convention fixes that. */
#if defined __x86_64__
#define CLOBBER ".irp r, rcx, rdx, rsi, rdi, r8\nmov $-1, %%\\r\n.endr" ::: "rcx", "rdx", "rsi", "rdi", "r8"
#define FRAME 0
#elif defined __aarch64__
#define CLOBBER ".irp r, x1, x2, x3, x4, x5\nmov \\r, -1\n.endr" ::: "x1", "x2", "x3", "x4", "x5"
#define FRAME 0
#elif defined __i386__
#define CLOBBER "mov $-1, %%ecx" ::: "ecx"
#define FRAME 8
#elif defined __arm__
#define CLOBBER ".irp r, r2, r3, r12\nmvn \\r, #0\n.endr" ::: "r2", "r3", "r12"
#define RETURN ".arm\nthunk: bx lr\n.thumb"
/* The jump to the callback cannot change to Thumb, which the caller is. */
#define CALLBACK __attribute__((target("arm")))
#else
#define CLOBBER ".irp r, 0, 5, 6, 7, 8\nli \\r, -1\n.endr" ::: "r0", "r5", "r6", "r7", "r8"
#define RETURN "thunk: blr"
#define FRAME 0
#endif

#ifndef RETURN
#define RETURN "thunk: ret"
#endif
#ifndef CALLBACK
#define CALLBACK
#endif
#ifdef REGPARM
#define CONVENTION __attribute__((regparm(3)))
#else
#define CONVENTION
#endif

void thunk(void);
__asm__(".text\n.balign 4\n.globl thunk\n" RETURN);

static uint64_t answer(uint32_t offset, uint8_t size, uint32_t a) {
    const uint64_t stop = 1ull << 63;
    if (size == 0) {
        uint32_t index = (offset - 0xfffff000) / 4;
        if (index == RANDOM)
            packet.ancillary[index] += packet.stride;
        return packet.present[index] ? packet.ancillary[index] : stop | a;
    }
    const struct view *view = &packet.whole;
    if (offset >= 0xfff00000)
        view = &packet.network, offset -= 0xfff00000;
    else if (offset >= 0xffe00000)
        view = &packet.mac, offset -= 0xffe00000;
    if ((uint64_t)offset + size > view->size)
        return stop;
    uint64_t value = 0;
    while (size--)
        value = value << 8 | view->bytes[offset++];
    return value;
}

CALLBACK CONVENTION static uint64_t callback(const void *context, uint32_t offset, uint32_t request,
                                             volatile uint32_t x, volatile uint32_t a) {
    if (context != &packet)
        abort();
#ifdef FRAME
    if ((uintptr_t)__builtin_frame_address(0) % 16 != FRAME)
        abort();
#endif
    uint64_t value = answer(offset, request, a);
    /* A callback owns its arguments, on the stack too. */
    x = a = ~x;
    __asm__ volatile(CLOBBER);
    return value;
}

static void take(void *bytes, size_t size) {
    if (fread(bytes, 1, size, stdin) != size)
        abort();
}

static uint32_t word(void) {
    uint32_t value;
    take(&value, sizeof value);
    return le32toh(value);
}

static void take_view(struct view *view) {
    take(view->bytes, view->size = word());
}

static const uint8_t *before_guard_page(const uint8_t *bytes, size_t size) {
    return memcpy(guarded + PAGE - size, bytes, size);
}

static const void *take_input(void) {
    int is_packet = word();
    take_view(&packet.whole);
    if (!is_packet)
        return before_guard_page(packet.whole.bytes, packet.whole.size);
    take_view(&packet.network);
    take_view(&packet.mac);
    packet.length = word();
    packet.linear = word();
    packet.stride = word();
    packet.data = before_guard_page(packet.whole.bytes, packet.linear);
    for (int index = 0; index < 16; index++) {
        packet.present[index] = word();
        packet.ancillary[index] = word();
    }
    return &packet;
}

static void protect(void *pages, size_t size, int access) {
    if (mprotect(pages, size, access))
        abort();
}

int main(int count, char **arguments) {
    (void)arguments;
    if (count > 1)
        return printf("%zu %zu %zu\n", (size_t)code, (size_t)thunk, (size_t)callback) < 0;
    protect(guarded + PAGE, PAGE, PROT_NONE);
    for (uint32_t size; (size = word());) {
        protect(code, size, PROT_READ | PROT_WRITE);
        take(code, size);
        protect(code, size, PROT_READ | PROT_EXEC);
        __builtin___clear_cache((char *)code, (char *)code + size);
        for (uint32_t inputs = word(); inputs--;)
            printf("%u ", ((uint32_t(CONVENTION *)(const void *))code)(take_input()));
        /* After a crash, the lines so far tell which trial it was. */
        puts("");
        fflush(stdout);
    }
    return 0;
}
