// SPDX-License-Identifier: GPL-2.0-only
/* Every way in which Linux rightly changes saved state or page tables still works, under load. */
#include "lib/check.h"

#include <asm/ldt.h>
#include <pthread.h>
#include <setjmp.h>
#include <stddef.h>
#include <sys/ptrace.h>
#include <sys/rseq.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <sys/user.h>
#include <ucontext.h>

#define I386_GETPID		20
#define I386_SET_THREAD_AREA	243
#define NO_SUCH_SELECTOR	0xfffb
#define NEEDS_TWO_PROCESSORS	4

static volatile sig_atomic_t signals;
static sigjmp_buf escape;

static void on(int signal, void (*handler)(int, siginfo_t *, void *))
{
	struct sigaction action = { .sa_sigaction = handler, .sa_flags = SA_SIGINFO | SA_RESTART };

	CHECK(!sigaction(signal, &action, NULL));
}

static void count(int, siginfo_t *, void *)
{
	signals++;
}

static void leave(int signal, siginfo_t *, void *)
{
	siglongjmp(escape, signal);
}

static void interrupt_often(void)
{
	const struct itimerval often = { { 0, 2000 }, { 0, 2000 } };

	on(SIGALRM, count);
	CHECK(!setitimer(ITIMER_REAL, &often, NULL));
}

static void *fork_and_execute(void *unused)
{
	for (int turn = 0; turn < 10; turn++) {
		char *memory = mmap(NULL, 1 << 22, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
		pid_t child;

		memory[0] = memory[1 << 21] = turn;
		child = start_child();
		if (!child) {
			memory[0]++;
			execl("/proc/self/exe", "transfers", "exit", NULL);
			_exit(1);
		}
		CHECK_EQ(finish_child(child), 0);
		memory = mremap(memory, 1 << 22, 1 << 24, MREMAP_MAYMOVE);
		CHECK_EQ(memory[0] + memory[1 << 21], 2 * turn);
		CHECK(!munmap(memory, 1 << 24));
		/* The monitor's spare frames go back to Linux. */
		if (turn % 4 == 3)
			set_sysctl("vm/drop_caches", 2);
	}
	return unused;
}

static void threads_fork_and_execute_among_signals(void)
{
	pthread_t threads[4];

	interrupt_often();
	for (size_t i = 0; i < COUNT(threads); i++)
		CHECK(!pthread_create(&threads[i], NULL, fork_and_execute, NULL));
	for (size_t i = 0; i < COUNT(threads); i++)
		CHECK(!pthread_join(threads[i], NULL));
	CHECK(signals);
}

static void an_interrupted_call_restarts(void)
{
	int ends[2];
	char byte;

	CHECK(!pipe(ends));
	if (!start_child()) {
		usleep(100000);
		_exit(write(ends[1], "x", 1) != 1);
	}
	interrupt_often();
	CHECK_EQ(read(ends[0], &byte, 1), 1);
	CHECK(signals);
}

static void skip_trap(int, siginfo_t *, void *context)
{
	((ucontext_t *)context)->uc_mcontext.gregs[REG_RIP] += 2;
}

static void a_handler_chooses_where_to_resume(void)
{
	on(SIGILL, skip_trap);
	asm volatile("ud2");
}

static void spoil_segment(int, siginfo_t *, void *context)
{
	greg_t *segments = &((ucontext_t *)context)->uc_mcontext.gregs[REG_CSGSFS];

	*segments = (*segments & ~0xffffLL) | NO_SUCH_SELECTOR;
}

static void spoil_address(int, siginfo_t *, void *context)
{
	((ucontext_t *)context)->uc_mcontext.gregs[REG_RIP] = 1UL << 47;
}

static void a_bad_return_is_the_users_fault(void)
{
	on(SIGSEGV, leave);
	on(SIGUSR1, spoil_segment);
	on(SIGUSR2, spoil_address);
	if (!sigsetjmp(escape, 1))
		CHECK(raise(SIGUSR1) && false);
	if (!sigsetjmp(escape, 1))
		CHECK(raise(SIGUSR2) && false);
}

static void a_bad_pointer_is_fixed_up(void)
{
	CHECK_EQ(RESULT(syscall(SYS_pipe, 8)), -EFAULT);
	CHECK_EQ(RESULT(syscall(SYS_chdir, 8)), -EFAULT);
}

static long call_i386(long number, void *argument)
{
	asm volatile("int $0x80" : "+a" (number) : "b" (argument) : "memory");
	return number;
}

static void segments_survive_a_switch(void)
{
	struct user_desc *segment = mmap(NULL, 4096, PROT_READ | PROT_WRITE,
					 MAP_PRIVATE | MAP_ANONYMOUS | MAP_32BIT, -1, 0);
	unsigned int first_word;

	CHECK_EQ(call_i386(I386_GETPID, NULL), getpid());
	*segment = (struct user_desc){ .entry_number = -1, .base_addr = (long)segment, .limit = 4095,
				       .seg_32bit = 1 };
	CHECK_EQ(call_i386(I386_SET_THREAD_AREA, segment), 0);
	asm volatile("mov %0, %%gs" : : "r" (segment->entry_number * 8 + 3));
	pause_briefly();
	asm volatile("mov %%gs:0, %0" : "=r" (first_word));
	CHECK_EQ(first_word, segment->entry_number);
}

static volatile long watched;

static void write_and_exit(void)
{
	watched = 1;
	syscall(SYS_exit_group, 42);
}

static void await_stop(pid_t child, int signal)
{
	int status;

	CHECK_EQ(waitpid(child, &status, 0), child);
	CHECK_EQ(WIFSTOPPED(status) ? WSTOPSIG(status) : -1, signal);
}

static void a_debugger_redirects_steps_and_watches(void)
{
	const long watch_writes = 0x90001;
	struct user_regs_struct regs;
	pid_t child = start_child();

	if (!child) {
		CHECK(!ptrace(PTRACE_TRACEME, 0, 0, 0));
		_exit(raise(SIGSTOP));
	}
	await_stop(child, SIGSTOP);
	CHECK(!ptrace(PTRACE_GETREGS, child, 0, &regs));
	regs.rip = (long)write_and_exit;
	regs.rsp -= 4096;
	CHECK(!ptrace(PTRACE_SETREGS, child, 0, &regs));
	CHECK(!ptrace(PTRACE_POKEUSER, child, offsetof(struct user, u_debugreg[0]), &watched));
	CHECK(!ptrace(PTRACE_POKEUSER, child, offsetof(struct user, u_debugreg[7]), watch_writes));
	CHECK(!ptrace(PTRACE_CONT, child, 0, 0));
	await_stop(child, SIGTRAP);
	CHECK(!ptrace(PTRACE_SINGLESTEP, child, 0, 0));
	await_stop(child, SIGTRAP);
	CHECK(!ptrace(PTRACE_SETREGS, child, 0, &regs));
	CHECK(!ptrace(PTRACE_POKEUSER, child, offsetof(struct user, u_debugreg[7]), 0));
	/* The kernel cannot load this, and must load nothing instead. */
	CHECK(!ptrace(PTRACE_POKEUSER, child, offsetof(struct user, regs.gs), NO_SUCH_SELECTOR));
	CHECK(!ptrace(PTRACE_CONT, child, 0, 0));
	CHECK_EQ(finish_child(child), 42);
}

/* The sequence spins until the kernel aborts it. */
static void a_restartable_sequence_is_aborted(void)
{
	struct rseq *area = (void *)((char *)__builtin_thread_pointer() + __rseq_offset);

	CHECK(__rseq_size);
	interrupt_often();
	asm volatile(".pushsection .data; .balign 32; 1: .long 0, 0; .quad 2f, 3f - 2f, 4f; .popsection;"
		     "0: lea 1b(%%rip), %%rax; mov %%rax, %0; 2: jmp 2b; 3: .long %c1; 4:"
		     : "=m" (area->rseq_cs) : "i" (RSEQ_SIG) : "rax", "memory");
}

static void nmis_arrive_anywhere(void)
{
	int trigger = open("/proc/sysrq-trigger", O_WRONLY);
	char text[8192];
	pid_t busy;

	if (sysconf(_SC_NPROCESSORS_ONLN) < 2)
		_exit(NEEDS_TWO_PROCESSORS);
	busy = start_child();
	while (!busy)
		munmap(mmap(NULL, 1 << 16, PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE, -1, 0), 1 << 16);
	for (int turn = 0; turn < 20; turn++) {
		pause_briefly();
		CHECK_EQ(write(trigger, "l", 1), 1);
	}
	kill(busy, SIGKILL);
	CHECK_EQ(finish_child(busy), -SIGKILL);
	read_file("/proc/interrupts", text, sizeof(text));
	CHECK(strtol(strstr(text, "NMI:") + 4, NULL, 10) + strtol(strstr(text, "NMI:") + 16, NULL, 10));
}

int main(int argc, char **)
{
	static const struct test tests[] = {
		TEST(threads_fork_and_execute_among_signals),
		TEST(an_interrupted_call_restarts),
		TEST(a_handler_chooses_where_to_resume),
		TEST(a_bad_return_is_the_users_fault),
		TEST(a_bad_pointer_is_fixed_up),
		TEST(segments_survive_a_switch),
		TEST(a_debugger_redirects_steps_and_watches),
		TEST(a_restartable_sequence_is_aborted),
		TEST(nmis_arrive_anywhere),
	};

	if (argc > 1)
		return 0;
	setbuf(stdout, NULL);
	printf("1..%zu\n", COUNT(tests));
	for (size_t i = 0; i < COUNT(tests); i++) {
		pid_t child = start_child();
		int status;

		if (!child) {
			tests[i].run();
			_exit(0);
		}
		status = finish_child(child);
		if (status == NEEDS_TWO_PROCESSORS)
			printf("ok %zu %s # SKIP it needs two processors\n", i + 1, tests[i].name);
		else
			printf("%s %zu %s\n", status ? "not ok" : "ok", i + 1, tests[i].name);
	}
	return 0;
}
