/*
 * Moves a trial in and out of a signal context. All around the instruction is undefined or
 * unmapped, so the next one traps. The link register is number 32, and the flags are xer and cr.
 */
#include <asm/ptrace.h>

/* The C library needs its own r2 and r13 back. */
static unsigned long thread, small_data;

/* Completes the start, and returns the protection of its code. */
static int prepare(struct start *start, void *page)
{
	(void)start, (void)page;
	return PROT_READ | PROT_EXEC;
}

static void load_context(ucontext_t *context, const struct start *start)
{
	unsigned long *registers = context->uc_mcontext.uc_regs->gregs;

	thread = registers[2];
	small_data = registers[13];
	for (int n = 0; n < 32; n++)
		registers[n] = start->registers[n];
	registers[PT_LNK] = start->registers[32];
	registers[PT_NIP] = start->pc;
	registers[PT_CCR] = start->flags;
	registers[PT_XER] = start->flags >> 32;
}

static void save_context(const ucontext_t *context, const siginfo_t *info,
			 const struct start *start, struct outcome *outcome)
{
	const unsigned long *registers = context->uc_mcontext.uc_regs->gregs;

	(void)info;
	__asm__ volatile("mr 2, %0\nmr 13, %1" : : "r"(thread), "r"(small_data));
	outcome->pc = registers[PT_NIP];
	outcome->faulted = outcome->pc == start->pc;
	outcome->flags = (uint64_t)registers[PT_XER] << 32 | registers[PT_CCR];
	for (int n = 0; n < 32; n++)
		outcome->registers[n] = registers[n];
	outcome->registers[32] = registers[PT_LNK];
}
