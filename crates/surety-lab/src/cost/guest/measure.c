/*
 * Measures the nanoseconds for which the guest's one processor is busy with a workload. Where the
 * clock counts instructions, so does this.
 *
 *   measure SCALE NAME               one of the workloads below, SCALE times as long as usual
 *   measure SCALE NAME COMMAND...    a command, under the root $MEASURE_ROOT if that is set
 *
 * It prints "NAME ok COST", for one operation, or "NAME failed REASON", and then a zero byte.
 */
#include "lib/workloads.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

/* A shorter command is repeated, or one timer tick more or less would show. */
#define SHORTEST_NS 40000000
/* A command that mostly sleeps would take too long to add up to that. */
#define PATIENCE_NS 5000000000
/* Long enough for a few ticks, in which Linux does what it put off, such as RCU callbacks. */
#define SETTLING_US 20000

/*
 * The counts make each take 20 million instructions or more. Forks need more: on arm64, the mean
 * of 400 still varies by 0.7% from boot to boot.
 */
static const struct workload {
    const char *name;
    void (*run)(long count);
    long count;
} workloads[] = {
    { "null-call", null_call, 100000 },
    { "open-close", open_close, 4000 },
    { "mmap", map_unmap, 3000 },
    { "page-fault", page_fault, 15000 },
    { "signal", deliver_signal, 6500 },
    { "fork", fork_exit, 2000 },
    { "exec", fork_exec, 350 },
    { "select", select_files, 1200 },
    { "pipe", pipe_round_trip, 2500 },
    { "file-churn", file_churn, 1500 },
    { "web-1k", web_1k, 250 },
    { "web-64k", web_64k, 250 },
    { "web-2m", web_2m, 12 },
    { "ffmpeg", encode_frames, 50 },
};

static char **command;
static int proc;

static long now(void)
{
    struct timespec time;

    clock_gettime(CLOCK_MONOTONIC, &time);
    return time.tv_sec * 1000000000 + time.tv_nsec;
}

/*
 * An idle guest's clock follows the host's, so idle time must not count. This file alone gives it
 * to the nanosecond. The rest is every process, kernel thread and interrupt.
 */
static long idle_time(void)
{
    FILE *file = fdopen(MUST(openat(proc, "timer_list", O_RDONLY)), "r");
    char line[256];
    long idle = -1, waiting = -1;

    while (fgets(line, sizeof(line), file)) {
        sscanf(line, " .idle_sleeptime : %ld", &idle);
        sscanf(line, " .iowait_sleeptime : %ld", &waiting);
    }
    /* The guest has slept by now, so a zero means that this kernel keeps no count. */
    if (idle <= 0 || waiting < 0)
        errx(1, "/proc/timer_list gives no idle time, which needs CONFIG_NO_HZ_IDLE");
    fclose(file);
    return idle + waiting;
}

void await(pid_t child)
{
    int status;

    MUST(waitpid(child, &status, 0));
    if (WIFSIGNALED(status))
        errx(1, "ended by signal %d", WTERMSIG(status));
    if (status)
        errx(1, "exit status %d", WEXITSTATUS(status));
}

static void run_command(long count)
{
    while (count--) {
        pid_t child;

        /* Only the last run's complaints explain a failure. */
        MUST(ftruncate(2, 0));
        /* Unlike fork, this costs the same however this program lies in memory. */
        errno = posix_spawnp(&child, command[0], NULL, NULL, command, environ);
        if (errno)
            err(1, "cannot execute %s", command[0]);
        await(child);
    }
}

static long busy_time_of(void (*run)(long), long count)
{
    long idle = idle_time(), start = now(), end;

    run(count);
    usleep(SETTLING_US);
    end = now();
    return end - start - (idle_time() - idle);
}

/* Does `count` operations, and doubles that until they have taken `least` nanoseconds. */
static double cost_of(void (*run)(long), long count, long least)
{
    long busy, deadline;

    /* This fills the page cache, the slabs and the emulator's cache of translations. */
    run((count + 3) / 4);
    usleep(SETTLING_US);

    deadline = now() + PATIENCE_NS;
    for (busy = busy_time_of(run, count); busy < least && now() < deadline; count *= 2)
        busy += busy_time_of(run, count);
    return (double)busy / count;
}

static double measure(const char *name, long scale)
{
    const char *root = getenv("MEASURE_ROOT");

    proc = MUST(open("/proc", O_PATH | O_CLOEXEC));
    if (root)
        MUST(chroot(root));
    if (*command)
        return cost_of(run_command, 1, SHORTEST_NS);
    mkdir(SCRATCH, 0755);
    MUST(chdir(SCRATCH));
    for (size_t i = 0; i < sizeof(workloads) / sizeof(*workloads); i++)
        if (!strcmp(name, workloads[i].name))
            return cost_of(workloads[i].run, workloads[i].count * scale, 0);
    errx(1, "there is no such workload");
}

static void print_last_words(int file)
{
    char text[600];
    long start = MUST(lseek(file, 0, SEEK_END)) - (long)sizeof(text);
    long length = MUST(pread(file, text, sizeof(text), start < 0 ? 0 : start));

    for (long i = 0; i < length; i++)
        putchar(text[i] ?: ' ');
}

int main(int count, char **arguments)
{
    int complaints, status;
    double *cost;
    pid_t child;

    /* The workload `exec` wants a program that does nothing. */
    if (count < 3)
        return 0;
    command = arguments + 3;
    cost = MUST(mmap(NULL, sizeof(*cost), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0));
    complaints = MUST(memfd_create("complaints", MFD_CLOEXEC));
    MUST(fcntl(complaints, F_SETFL, O_APPEND));
    child = MUST(fork());
    if (!child) {
        program_invocation_short_name = arguments[2];
        setsid();
        dup2(MUST(open("/dev/null", O_WRONLY | O_CLOEXEC)), 1);
        dup2(complaints, 2);
        *cost = measure(arguments[2], atol(arguments[1]));
        exit(0);
    }
    MUST(waitpid(child, &status, 0));
    /* What it left running would count against the next workload. */
    kill(-child, SIGKILL);

    if (status) {
        printf("%s failed ", arguments[2]);
        print_last_words(complaints);
        if (WIFSIGNALED(status))
            printf("ended by signal %d", WTERMSIG(status));
    } else {
        printf("%s ok %.3f", arguments[2], *cost);
    }
    putchar('\0');
}
