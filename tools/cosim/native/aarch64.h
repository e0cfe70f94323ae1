/*
 * Moves a trial in and out of a signal context. All around the instruction is undefined or
 * unmapped, so the next one traps.
 */

#define NZCV_AND_BTYPE 0xf0000c00

__asm__(".arch armv8.3-a");

static uint64_t sign(uint64_t address, uint64_t modifier)
{
	__asm__("pacia %0, %1" : "+r"(address) : "r"(modifier));
	return address;
}

static uint64_t strip(uint64_t address)
{
	__asm__("xpaci %0" : "+r"(address));
	return address;
}

/* Completes the start, and returns the protection of its code. */
static int prepare(struct start *start, void *page)
{
	uint64_t *link = &start->registers[30], sp = start->registers[31];

	(void)page;
	if (start->sign_first)
		*link = sign(*link, sp);
	start->link_signed = sign(*link, sp);
	start->link_stripped = strip(*link);
	start->link_resigned = sign(start->link_stripped, sp);
	return PROT_READ | PROT_EXEC | (start->guarded ? PROT_BTI : 0);
}

static void load_context(ucontext_t *whole, const struct start *start)
{
	mcontext_t *context = &whole->uc_mcontext;

	memcpy(context->regs, start->registers, sizeof(context->regs));
	context->sp = start->registers[31];
	context->pc = start->pc;
	context->pstate = start->flags & NZCV_AND_BTYPE;
}

static void save_context(const ucontext_t *whole, const siginfo_t *info,
			 const struct start *start, struct outcome *outcome)
{
	const mcontext_t *context = &whole->uc_mcontext;

	(void)info;
	outcome->pc = context->pc;
	outcome->faulted = outcome->pc == start->pc;
	outcome->flags = context->pstate;
	memcpy(outcome->registers, context->regs, sizeof(context->regs));
	outcome->registers[31] = context->sp;
}
