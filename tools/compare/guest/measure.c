/*
 * Measures filters, in a guest whose clock counts instructions.
 *
 *   measure seccomp FILE CALL ARGUMENT    prints the size, the cost of a call and of an install
 *   measure socket FILE                   prints the size
 *   measure calls FILE CALL...            prints the size, and what the filter adds to each call
 */
#define _GNU_SOURCE
#include <err.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <stddef.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/klog.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#define CALLS 1000000
#define INSTALLS 21
#define BATCHES 5
#define BATCH 100

/* The sixth argument of a call that is to go through the filters, and no further. */
#define DRY_RUN 0x5a5a5a00

enum { LOG_READ_AND_CLEAR = 4, LOG_CLEAR, LOG_CONSOLE_OFF, LOG_CONSOLE_ON };

static struct sock_filter records[BPF_MAXINSNS];
static struct sock_fprog program = { .filter = records };
static long call, argument;

static long long now(void)
{
    struct timespec time;

    clock_gettime(CLOCK_MONOTONIC, &time);
    return time.tv_sec * 1000000000LL + time.tv_nsec;
}

/* A seccomp filter stays for life, so each measurement gets a process. */
static long in_child(long (*measure)(void))
{
    long *result = mmap(NULL, sizeof(long), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    int status;

    if (!fork()) {
        prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0);
        /* The first look at the clock takes page faults. */
        *result = now();
        *result = measure();
        _exit(0);
    }
    if (wait(&status) < 0 || status)
        errx(1, "a measurement ended with status %#x", status);
    return *result;
}

static long install(void)
{
    long long start = now();

    if (syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, 0, &program))
        err(1, "seccomp");
    return now() - start;
}

static void attach_to_socket(const struct sock_fprog *filter)
{
    int fd = socket(AF_INET, SOCK_DGRAM, 0);

    if (setsockopt(fd, SOL_SOCKET, SO_ATTACH_FILTER, filter, sizeof(*filter)))
        err(1, "SO_ATTACH_FILTER");
}

static long attach(void)
{
    attach_to_socket(&program);
    return 0;
}

static long make_calls(void)
{
    long long start;

    install();
    start = now();
    for (int i = 0; i < CALLS; i++)
        syscall(call, argument, 0, 0);
    return now() - start;
}

/* The least of several batches, since a tick of the timer adds to some. */
static long dry_run(long number)
{
    long least = LONG_MAX;

    for (int batch = 0; batch < BATCHES; batch++) {
        long long start = now();
        long cost;

        for (int i = 0; i < BATCH; i++)
            syscall(number, 0, 0, 0, 0, 0, DRY_RUN);
        cost = (now() - start + BATCH / 2) / BATCH;
        least = cost < least ? cost : least;
    }
    return least;
}

/* A second filter fails each dry run, and keeps Linux's cache from skipping the first. */
static void print_added_costs(int count, char **numbers)
{
    struct sock_filter stop[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, args[5])),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, DRY_RUN, 0, 1),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | EPERM),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
    };
    long *added = mmap(NULL, (count + 1) * sizeof(long), PROT_READ | PROT_WRITE,
                       MAP_SHARED | MAP_ANONYMOUS, -1, 0);

    if (!fork()) {
        prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0);
        if (syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, 0, &(struct sock_fprog){ 4, stop }))
            err(1, "seccomp");
        for (int i = 0; i < count; i++)
            added[i] = -dry_run(atol(numbers[i]));
        install();
        for (int i = 0; i < count; i++)
            added[i] += dry_run(atol(numbers[i]));
        added[count] = 1;
        _exit(0);
    }
    if (wait(NULL) < 0 || !added[count])
        errx(1, "the filter ended the dry runs");
    for (int i = 0; i < count; i++)
        printf(" %ld", added[i]);
    putchar('\n');
}

static void set_jit(const char *level)
{
    int file = open("/proc/sys/net/core/bpf_jit_enable", O_WRONLY);

    if (write(file, level, 1) != 1)
        err(1, "bpf_jit_enable");
    close(file);
}

/* At level 2 both JITs log the length of the whole image, from entry to exit. */
static long image_size(long (*load)(void))
{
    static char log[1 << 20];
    char *length;

    klogctl(LOG_CONSOLE_OFF, NULL, 0);
    klogctl(LOG_CLEAR, NULL, 0);
    set_jit("2");
    in_child(load);
    set_jit("1");
    klogctl(LOG_READ_AND_CLEAR, log, sizeof(log) - 1);
    klogctl(LOG_CONSOLE_ON, NULL, 0);
    length = strstr(log, "proglen=");
    if (!length)
        errx(1, "the kernel logged no image");
    return atol(length + strlen("proglen="));
}

static int ascending(const void *left, const void *right)
{
    return (*(long *)left > *(long *)right) - (*(long *)left < *(long *)right);
}

static long median_install(void)
{
    struct sock_filter accept = BPF_STMT(BPF_RET | BPF_K, 1);
    long costs[INSTALLS];

    /* With no other image alive, every install would also pay for a new pool of code memory. */
    attach_to_socket(&(struct sock_fprog){ 1, &accept });
    for (int i = 0; i < INSTALLS; i++) {
        /* Lets the kernel free the last filter, which it does late. */
        usleep(30000);
        costs[i] = in_child(install);
    }
    qsort(costs, INSTALLS, sizeof(*costs), ascending);
    return costs[INSTALLS / 2];
}

int main(int count, char **arguments)
{
    FILE *file = count > 2 ? fopen(arguments[2], "r") : NULL;

    if (!file)
        errx(2, "usage: measure seccomp FILE CALL ARGUMENT | socket FILE | calls FILE CALL...");
    program.len = fread(records, sizeof(*records), BPF_MAXINSNS, file);
    if (!strcmp(arguments[1], "calls")) {
        printf("%ld", image_size(install));
        print_added_costs(count - 3, arguments + 3);
    } else if (count == 5) {
        call = atol(arguments[3]);
        argument = atoll(arguments[4]);
        printf("%ld ", image_size(install));
        printf("%.1f ", (double)in_child(make_calls) / CALLS);
        printf("%ld\n", median_install());
    } else {
        printf("%ld\n", image_size(attach));
    }
}
