/*
 * Runs single instructions on the processor. For each `struct start` on standard input, it writes
 * the completed start and then a `struct outcome`.
 *
 * Returning from a signal handler sets every register at once, and the next signal shows them all.
 * The harness knows nothing of addressing modes: it lets the instruction fault, maps the page that
 * it asked for, and runs it again.
 */
#define _GNU_SOURCE
#include <endian.h>
#include <err.h>
#include <setjmp.h>
#include <signal.h>
#include <stddef.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <ucontext.h>

#include "trial.h"

#define PAGE 4096ul

#if defined __aarch64__
#include "aarch64.h"
#elif defined __arm__
#include "arm.h"
#elif defined __powerpc__
#include "ppc.h"
#else
#include "x86.h"
#endif

/* Where data may be mapped: around the pointers of src/values.rs, and far from this program. */
#define DATA_FROM (sizeof(long) == 8 ? 1ull << 39 : 0x70000000)
#define DATA_TO (sizeof(long) == 8 ? 1ull << 44 : 0x90000000)

static struct start start;
static struct outcome outcome;
static uint64_t fault_address;
static sigjmp_buf finished;

static void enter(int signal, siginfo_t *info, void *context)
{
	(void)signal, (void)info;
	load_context(context, &start);
}

static void leave(int signal, siginfo_t *info, void *context)
{
	save_context(context, info, &start, &outcome);
	fault_address = signal == SIGSEGV ? (uintptr_t)info->si_addr : 0;
	siglongjmp(finished, 1);
}

static void handle(int signal, void (*handler)(int, siginfo_t *, void *))
{
	struct sigaction action = {
		.sa_sigaction = handler,
		.sa_flags = SA_SIGINFO | SA_ONSTACK | SA_NODEFER,
	};

	if (sigaction(signal, &action, NULL))
		err(1, "sigaction");
}

static uint8_t *map(uintptr_t address)
{
	int flags = MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED_NOREPLACE;
	void *page = mmap((void *)address, PAGE, PROT_READ | PROT_WRITE, flags, -1, 0);

	if (page != (void *)address)
		err(1, "cannot map %#zx", address);
	return page;
}

static void protect(void *page, int rights)
{
	if (mprotect(page, PAGE, rights))
		err(1, "mprotect");
}

static void run(void)
{
	memset(&outcome, 0, sizeof(outcome));
	if (!sigsetjmp(finished, 0))
		raise(SIGUSR1);
}

static void run_with_data(void)
{
	uint8_t *data = map(start.page);

	for (uint64_t n = 0; n < PAGE; n++)
		data[n] = start.fill[n % sizeof(start.fill)];
	protect(data, start.rights);
	run();
	for (uint64_t n = 0; n < PAGE; n++) {
		if (data[n] == start.fill[n % sizeof(start.fill)])
			continue;
		outcome.changed_bytes++;
		outcome.digest_of_changes *= 0x100000001b3;
		outcome.digest_of_changes += 0x100 * n + data[n];
	}
	munmap(data, PAGE);
}

static void trial(void)
{
	uint64_t offset = start.pc % PAGE, room = PAGE - offset;
	uint8_t *code = map(start.pc - offset);

	memcpy(code + offset, start.code, room < sizeof(start.code) ? room : sizeof(start.code));
	int rights = prepare(&start, code);

	__builtin___clear_cache(code, code + PAGE);
	protect(code, rights);
	run();
	if (outcome.faulted && start.rights &&
	    DATA_FROM <= fault_address && fault_address < DATA_TO) {
		start.page = fault_address - fault_address % PAGE;
		run_with_data();
	} else {
		start.rights = 0;
	}
	munmap(code, PAGE);
	if (outcome.faulted)
		outcome = (struct outcome){ .faulted = 1 };
}

/* Turns the words from one address to another to or from the order of the records. */
static void reorder(void *from, void *to)
{
	for (uint64_t *word = from; word != to; word++)
		*word = htole64(*word);
}

static void reorder_records(void)
{
	reorder(&start.pc, start.fill);
	reorder(start.registers, &start + 1);
	reorder(&outcome, &outcome + 1);
}

int main(void)
{
	static char stack[1 << 17];
	const int traps[] = { SIGTRAP, SIGSEGV, SIGBUS, SIGILL, SIGFPE };

	if (sigaltstack(&(stack_t){ .ss_sp = stack, .ss_size = sizeof(stack) }, NULL))
		err(1, "sigaltstack");
	handle(SIGUSR1, enter);
	for (size_t n = 0; n < sizeof(traps) / sizeof(*traps); n++)
		handle(traps[n], leave);

	while (fread(&start, sizeof(start), 1, stdin) == 1) {
		reorder_records();
		trial();
		reorder_records();
		fwrite(&start, sizeof(start), 1, stdout);
		fwrite(&outcome, sizeof(outcome), 1, stdout);
	}
	return fflush(stdout) != 0;
}
