/* Moves a trial in and out of a signal context. The trap flag stops after one instruction. */

#define TRAP_FLAG 0x100
#define STATUS_FLAGS 0x8d5

#ifdef __x86_64__
#define REG_PC REG_RIP
static const int slots[] = {
	REG_RAX, REG_RCX, REG_RDX, REG_RBX, REG_RSP, REG_RBP, REG_RSI, REG_RDI,
	REG_R8,  REG_R9,  REG_R10, REG_R11, REG_R12, REG_R13, REG_R14, REG_R15,
};
#else
#define REG_PC REG_EIP
static const int slots[] = {
	REG_EAX, REG_ECX, REG_EDX, REG_EBX, REG_ESP, REG_EBP, REG_ESI, REG_EDI,
};
#endif

/* Completes the start, and returns the protection of its code. */
static int prepare(struct start *start, void *page)
{
	(void)start, (void)page;
	return PROT_READ | PROT_EXEC;
}

static void load_context(ucontext_t *context, const struct start *start)
{
	greg_t *registers = context->uc_mcontext.gregs;

	for (size_t n = 0; n < sizeof(slots) / sizeof(*slots); n++)
		registers[slots[n]] = start->registers[n];
	registers[REG_PC] = start->pc;
	registers[REG_EFL] &= ~STATUS_FLAGS;
	registers[REG_EFL] |= (start->flags & STATUS_FLAGS) | TRAP_FLAG;
}

static void save_context(const ucontext_t *context, const siginfo_t *info,
			 const struct start *start, struct outcome *outcome)
{
	const greg_t *registers = context->uc_mcontext.gregs;

	(void)start;
	outcome->pc = (uintptr_t)registers[REG_PC];
	outcome->faulted = info->si_signo != SIGTRAP || info->si_code != TRAP_TRACE;
	outcome->flags = registers[REG_EFL];
	for (size_t n = 0; n < sizeof(slots) / sizeof(*slots); n++)
		outcome->registers[n] = (uintptr_t)registers[slots[n]];
}
