/*
 * Moves a trial in and out of a signal context. All around the instruction is undefined or
 * unmapped, so the next one traps.
 */

#define NZCV 0xf0000000
#define THUMB 0x20
/* The bits that let only some instructions run, in Thumb state. */
#define IF_THEN 0x0600fc00
#define UNDEFINED 0xe7f000f0

/* Completes the start and its page, and returns the protection of that. */
static int prepare(struct start *start, void *page)
{
	uint32_t *words = page;

	/* Zeros would be an instruction. */
	for (size_t n = 0; n < PAGE / 4; n++)
		if (n != start->pc % PAGE / 4)
			words[n] = UNDEFINED;
	return PROT_READ | PROT_EXEC;
}

static void load_context(ucontext_t *whole, const struct start *start)
{
	mcontext_t *context = &whole->uc_mcontext;
	uint32_t registers[15];

	for (int n = 0; n < 15; n++)
		registers[n] = start->registers[n];
	memcpy((char *)context + offsetof(mcontext_t, arm_r0), registers, sizeof(registers));
	context->arm_pc = start->pc;
	context->arm_cpsr &= ~(NZCV | THUMB | IF_THEN);
	context->arm_cpsr |= start->flags & NZCV;
}

static void save_context(const ucontext_t *whole, const siginfo_t *info,
			 const struct start *start, struct outcome *outcome)
{
	const mcontext_t *context = &whole->uc_mcontext;
	uint32_t registers[15];

	(void)info;
	outcome->pc = context->arm_pc | !!(context->arm_cpsr & THUMB);
	outcome->faulted = outcome->pc == start->pc;
	outcome->flags = context->arm_cpsr;
	memcpy(registers, (char *)context + offsetof(mcontext_t, arm_r0), sizeof(registers));
	for (int n = 0; n < 15; n++)
		outcome->registers[n] = registers[n];
}
