/*
 * Takes the place of the JIT's helper, and prints each seccomp filter that any process installs, as
 * a line of hexadecimal. It declines every job, so the filters take Linux's own path.
 */
#include <err.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "linux/surety_jit.h"

int main(void)
{
    size_t capacity = sizeof(struct surety_jit_request) + SURETY_JIT_MAX_PROGRAM;
    struct surety_jit_request *request = malloc(capacity);
    int device = open("/dev/surety_jit", O_RDWR);

    while (read(device, request, capacity) > 0) {
        struct surety_jit_reply declined = { .job = request->job };

        if (request->job.kind == SURETY_JIT_SECCOMP) {
            for (unsigned at = 0; at < request->size; at++)
                printf("%02x", request->program[at]);
            putchar('\n');
            fflush(stdout);
        }
        if (write(device, &declined, sizeof(declined)) < 0)
            break;
    }
    err(1, "/dev/surety_jit");
}
