// SPDX-License-Identifier: GPL-2.0-only
/*
 * Seeded random programs leave the guards intact. Half compute and access memory, and must end or
 * be stopped as a model says. The rest also use objects, helpers and calls, and have bits flipped.
 */

#include "lib/model.h"

#include <arpa/inet.h>

#define MAX_BODY 40

#define PICK(...) ({ static const int choices[] = { __VA_ARGS__ }; choices[below(COUNT(choices))]; })

static struct assembly program;
static int programs = 10000;

static int below(int limit)
{
	return random() % limit;
}

static int any_constant(void)
{
	return below(3) ? below(80) - 16 : below(2) ? (int)mrand48() : PICK(-1, 4095, 4096, 1 << 31, 0xff00);
}

/* r6 and r7 point to memory and constants, and r8 and r9 to guards. Most programs leave them be. */
static int any_target(void)
{
	return below(below(8) ? 6 : 10);
}

static struct bpf_insn with_operand(int code, int target, int offset)
{
	return below(2) ? (struct bpf_insn){ code | BPF_X, target, below(11), offset, 0 } :
			  (struct bpf_insn){ code | BPF_K, target, 0, offset, any_constant() };
}

static struct bpf_insn any_arithmetic(void)
{
	int class = PICK(BPF_ALU, BPF_ALU64), target = any_target();

	switch (below(12)) {
	case 0:
		return (struct bpf_insn){ PICK(BPF_ALU, BPF_ALU | BPF_TO_BE, BPF_ALU64) | BPF_END, target, 0, 0,
					  PICK(16, 32, 64) };
	case 1:
		return (struct bpf_insn){ class | BPF_NEG, target, 0, 0, 0 };
	case 2:
		return (struct bpf_insn){ class | BPF_MOV | BPF_X, target, below(11),
					  8 << below(class == BPF_ALU ? 2 : 3), 0 };
	case 3:
		return with_operand(class | PICK(BPF_DIV, BPF_MOD), target, below(2));
	default:
		return with_operand(class | PICK(BPF_MOV, BPF_MOV, BPF_ADD, BPF_SUB, BPF_MUL, BPF_OR, BPF_AND,
						 BPF_XOR, BPF_LSH, BPF_RSH, BPF_ARSH), target, 0);
	}
}

static struct bpf_insn any_access(void)
{
	int base = below(12) ? PICK(6, 6, 6, 10, 10) : below(10), size = PICK(BPF_B, BPF_H, BPF_W, BPF_DW);
	int offset = (base == BPF_REG_10 ? -8 - below(64) * 8 : below(64) * 8);

	if (!below(16))
		offset = below(2) ? (short)mrand48() : PICK(0, PAGE, -STACK_SIZE) + below(16) - 8;
	switch (below(5)) {
	case 0:
		return (struct bpf_insn){ BPF_ST | BPF_MEM | size, base, 0, offset, any_constant() };
	case 1:
		return (struct bpf_insn){ BPF_STX | BPF_MEM | size, base, below(11), offset, 0 };
	case 2:
		return (struct bpf_insn){ BPF_STX | BPF_ATOMIC | PICK(BPF_W, BPF_DW), base, any_target(), offset,
					  below(3) ? PICK(BPF_ADD, BPF_OR, BPF_AND, BPF_XOR) | below(2) :
						     PICK(BPF_XCHG, BPF_CMPXCHG) };
	default:
		return (struct bpf_insn){ BPF_LDX | size | (size != BPF_DW && below(3) ? SIGN_EXTENDING_LOAD : BPF_MEM),
					  any_target(), base, offset, 0 };
	}
}

static struct bpf_insn any_jump(int before, int after)
{
	return with_operand(PICK(BPF_JMP, BPF_JMP32) |
			    PICK(BPF_JEQ, BPF_JNE, BPF_JGT, BPF_JGE, BPF_JLT, BPF_JLE, BPF_JSET, BPF_JSGT,
				 BPF_JSGE, BPF_JSLT, BPF_JSLE),
			    below(11), below(12) ? below(after + 1) : -1 - below(before + 1));
}

static void append(const char *text)
{
	struct assembly *part = assemble(text);

	memcpy(program.code + program.length, part->code, part->length * sizeof(*part->code));
	program.length += part->length;
}

static void append_body(int length)
{
	for (int i = 0; i < length; i++)
		program.code[program.length++] =
			below(2) ? any_arithmetic() : below(4) ? any_access() : any_jump(i, length - i - 1);
}

#define POINTERS "lddw r6, value:memory; lddw r7, value:constants;"
#define SAVE_REGISTERS                                                                                \
	"xor r5, r6; lddw r6, value:memory; xor r4, r7; xor r3, r8; xor r2, r9; stxdw [r6+0], r0;"      \
	"stxdw [r6+8], r1; stxdw [r6+16], r2; stxdw [r6+24], r3; stxdw [r6+32], r4; stxdw [r6+40], r5;" \
	"mov r0, 2; exit"

static void save_registers(struct model *model)
{
	for (int i = 6; i < 10; i++)
		model->registers[11 - i] ^= model->registers[i];
	memcpy(model->memory, model->registers, 6 * sizeof(__u64));
}

static int load_program(enum bpf_prog_type type)
{
	return load_code(type, program.code, program.length, BPF_F_ISOLATED);
}

/* Programs of one type with the same maps have the same layout. */
static void start_model(struct model *model)
{
	run(load(XDP, POINTERS "lddw r8, kernel_guard; lddw r9, user_guard; stxdw [r6+48], r6;"
		      "stxdw [r6+56], r7; stxdw [r6+64], r8; stxdw [r6+72], r9; stxdw [r6+80], r10; exit"));
	memcpy(model->registers, memory, sizeof(model->registers));
	model->memory_at = model->registers[6];
	model->constants_at = model->registers[7];
	model->stack_at = model->registers[10] - STACK_SIZE;
	memset(model->constants, GUARD, PAGE);
}

static enum outcome check_against_model(struct model *model)
{
	static const char *const reasons[] = {
		[UNMAPPED] = "outside stack-overflow forged", [READ_ONLY] = "read-only", [MISALIGNED] = "misaligned",
	};
	enum outcome outcome;
	int fd, end, result;

	program.length = 0;
	append(POINTERS "lddw r8, kernel_guard; lddw r9, user_guard; mov r1, 0");
	model->position = program.length;
	append_body(1 + below(MAX_BODY));
	end = program.length;
	append(SAVE_REGISTERS);
	for (int i = 0; i < 512; i++)
		model->memory[i] = random();
	memcpy(memory, model->memory, PAGE);

	fd = load_program(XDP);
	result = run(fd);
	outcome = interpret(model, program.code, end);
	if (outcome == ENDS) {
		save_registers(model);
		expect_fault(fd, "", 0);
		CHECK_EQ(result, XDP_PASS);
	} else if (outcome != UNKNOWN) {
		CHECK(*fdinfo(fd, "hive_fault") && strstr(reasons[outcome], fdinfo(fd, "hive_fault")));
		CHECK_EQ(atoi(fdinfo(fd, "hive_fault_insn")), model->position);
	}
	CHECK(outcome == UNKNOWN || !memcmp(memory, model->memory, PAGE));
	close(fd);
	return outcome;
}

static void begin(void)
{
	int seed = atoi(getenv("SURETY_TEST_SEED") ?: "1");

	srandom(seed);
	srand48(seed);
	stay_on(0);
	set_sysctl("kernel/hive_budget_us", 100);
}

static void programs_do_what_the_model_says(void)
{
	static struct model start, model;
	int outcomes[UNKNOWN + 1] = {};

	begin();
	start_model(&start);
	for (int i = 0; i < programs / 2; i++) {
		snprintf(doing, sizeof(doing), "program %d", i);
		model = start;
		outcomes[check_against_model(&model)]++;
		check_guards();
	}
	printf("# %d ended, %d left their memory, %d wrote constants, %d were misaligned; %d unknown\n",
	       outcomes[ENDS], outcomes[UNMAPPED], outcomes[READ_ONLY], outcomes[MISALIGNED], outcomes[UNKNOWN]);
	for (int outcome = ENDS; outcome <= UNKNOWN; outcome++)
		CHECK(outcomes[outcome]);
	CHECK(outcomes[UNKNOWN] < programs / 10);
}

#define KEYED(map) "lddw r1, map:" map "; mov r2, r6;"
#define CALLBACK "lddw r2, function:back; mov r3, r6; mov r4, 0;"
#define OWN_SOCKET "ldxdw r1, [r9+168]; jeq r1, 0, exit;"

/* Each would be right, if nothing had changed the registers. r9 has the context. */
static const struct use {
	/* Any will do, if it is zero. */
	enum bpf_prog_type type;
	const char *text;
} uses[] = {
	{ 0, "ldxw r0, [r9+0]" },
	{ 0, "ldxw r2, [r9+4]" },
	{ 0, "stxw [r9+48], r0" },
	{ 0, KEYED("hash") "call map_lookup_elem" },
	{ 0, KEYED("hash") "mov r3, r7; mov r4, 0; call map_update_elem" },
	{ 0, KEYED("hash") "call map_delete_elem" },
	{ 0, KEYED("lru") "call map_lookup_elem" },
	{ 0, "call get_prandom_u32; stxw [r6+0], r0;" KEYED("lru") "mov r3, r7; mov r4, 0; call map_update_elem" },
	{ 0, KEYED("trie") "call map_lookup_elem" },
	{ 0, "stw [r6+0], 8;" KEYED("trie") "mov r3, r7; mov r4, 0; call map_update_elem" },
	{ 0, KEYED("trie") "call map_delete_elem" },
	{ 0, "lddw r1, map:memory; mov r2, r10; add r2, -4; call map_lookup_elem; ldxdw r0, [r0+8]" },
	{ 0, "lddw r1, map:ring; mov r2, r6; mov r3, 8; mov r4, 0; call ringbuf_output" },
	{ 0, "lddw r1, map:ring; mov r2, 8; mov r3, 0; call ringbuf_reserve; mov r8, r0" },
	{ 0, "jeq r8, 0, +3; mov r1, r8; mov r2, 0; call ringbuf_submit" },
	{ 0, "mov r1, r7; mov r2, 8; mov r3, 0; mov r4, r6; call strtol" },
	{ 0, "mov r1, r6; mov r2, 8; mov r3, r7; call probe_read_kernel" },
	{ 0, "mov r1, 3;" CALLBACK "call loop" },
	{ 0, "lddw r1, map:hash;" CALLBACK "call for_each_map_elem" },
	{ 0, "call get_current_task_btf; ldxdw r0, [r0+0]" },
	{ 0, "lddw r6, kernel_guard" },
	{ 0, "lddw r6, user_guard" },
	{ 0, "lddw r6, other_guard" },
	{ SOCKET_FILTER, OWN_SOCKET "ldxw r0, [r1+4]" },
	{ SOCKET_FILTER, "mov r1, r9; mov r2, 0; mov r3, r6; mov r4, 8; call skb_load_bytes" },
	{ SOCKET_FILTER, "mov r6, r9; ldabsh 12; lddw r6, value:memory" },
	{ XDP, "lddw r1, value:locked; call spin_lock" },
	{ XDP, "lddw r1, value:locked; call spin_unlock" },
	{ XDP, "ldxw r8, [r9+0]; ldxdw r0, [r8+40]; stxb [r8+63], r0" },
	{ XDP, "ldxw r8, [r9+8]; stb [r8+0], 1" },
	{ XDP, "mov r1, r9; mov r2, 0; mov r3, r7; mov r4, 8; call xdp_store_bytes" },
	{ XDP, "mov r1, r9; mov r2, -8; call xdp_adjust_head" },
	{ XDP, "mov r1, r9; mov r2, -8; call xdp_adjust_meta" },
	{ XDP, "mov r1, r9; mov r2, 8; call xdp_adjust_tail" },
	{ XDP, "mov r1, r6; mov r2, 8; ldxw r3, [r9+0]; mov r4, 64; mov r5, 0; call csum_diff" },
	{ XDP, "mov r1, r9; lddw r2, map:programs; mov r3, 0; call tail_call" },
	{ XDP, "stw [r6+0], 0;" KEYED("sockets") "call map_lookup_elem; ldxw r0, [r0+0]" },
	{ XDP, "stw [r6+0], 0;" KEYED("devices") "call map_lookup_elem; ldxw r0, [r0+0]" },
	{ CLASSIFIER, "ldxw r8, [r9+76]; stb [r8+50], 1; mov r1, r9; mov r2, 80; mov r3, 0; call skb_change_tail" },
	{ CLASSIFIER, OWN_SOCKET "call sk_fullsock; ldxw r0, [r0+16]" },
	{ CLASSIFIER, "stdw [r6+0], 0; stw [r6+8], 0x09000000; mov r1, r9; mov r2, r6; mov r3, 12; mov r4, -1;"
		      "mov r5, 0; call skc_lookup_tcp; mov r8, r0; mov r1, r0; call tcp_sock; ldxw r0, [r0+0];"
		      "mov r1, r8; call sk_release" },
	{ DISSECTOR, "ldxdw r8, [r9+144]; sth [r8+2], 20" },
	{ RAW_TRACEPOINT, "mov r1, r6; mov r2, 16; call get_current_comm" },
	{ RAW_TRACEPOINT, "lddw r1, map:cgroups; mov r2, 0; call current_task_under_cgroup" },
	{ ON_RENAME, "ldxdw r8, [r9+0]; ldxdw r0, [r8+0]" },
	{ ITERATOR, "ldxdw r8, [r9+24]; jeq r8, 0, exit; stdw [r8+0], 1" },
	{ ITERATOR, "ldxdw r1, [r9+0]; ldxdw r1, [r1+0]; mov r2, r6; mov r3, 8; call seq_write" },
	{ PERF_EVENT, "ldxdw r0, [r9+272]" },
};

/* How many programs that loaded have had each. */
static int times_used[COUNT(uses)];

/* Returns its type. What follows a use with a callback is that callback, so such a use comes last. */
static enum bpf_prog_type make_wild_program(int *chosen, int count)
{
	enum bpf_prog_type type = 0;
	char text[512];

	program.length = 0;
	append(POINTERS "mov r9, r1");
	if (!below(4))
		append("call local +1; exit");
	for (int i = 0; i < count; i++) {
		const struct use *use;

		do
			use = &uses[chosen[i] = below(COUNT(uses))];
		while ((type && use->type && use->type != type) || (i + 1 < count && strstr(use->text, "back")));
		type = type ?: use->type;
		snprintf(text, sizeof(text), strstr(use->text, "back") ? "%s; exit; back:" : "%s; ja +1; exit",
			 use->text);
		append(text);
		append_body(below(4));
	}
	append("exit");
	for (int flips = below(3); flips; flips--)
		((unsigned char *)program.code)[below(program.length * sizeof(*program.code))] ^= 1 << below(8);
	return type ?: (enum bpf_prog_type)PICK(XDP, SOCKET_FILTER, RAW_TRACEPOINT, CLASSIFIER);
}

/* The report must name an instruction that can fail in that way. */
static void check_report(int fd)
{
	int at = atoi(fdinfo(fd, "hive_fault_insn")), code = program.code[at].code, class = BPF_CLASS(code);
	const char *possible = "timeout";

	CHECK(at < program.length);
	if (class == BPF_LDX || class == BPF_ST || class == BPF_STX)
		possible = "outside read-only misaligned stack-overflow forged substituted read-only-field untyped timeout";
	else if (class == BPF_LD || code == (BPF_JMP | BPF_CALL))
		possible = "buffer wrong-map not-held still-held locked forged substituted read-only stack-overflow timeout";
	else if (code == (BPF_JMP | BPF_EXIT))
		possible = "still-held timeout";
	/* A pointer to no function leads to the end of the code, or to the start of one that is dead. */
	if (!strcmp(fdinfo(fd, "hive_fault"), "forged") && (class == BPF_JMP || class == BPF_JMP32))
		return;
	CHECK(strstr(possible, fdinfo(fd, "hive_fault")));
}

static void wild_programs_are_contained(void)
{
	struct ring_buffer *ring = ring_buffer__new(maps[RING], ignore_record, NULL, NULL);
	struct sockaddr_in address = { .sin_family = AF_INET, .sin_port = htons(9) };
	int stopped = 0, refused = 0, listener = socket(AF_INET, SOCK_STREAM, 0);

	begin();
	CHECK(!bind(listener, (struct sockaddr *)&address, sizeof(address)) && !listen(listener, 1));
	add_xdp_socket();
	/* A flipped bit can turn a helper into one that sends signals. */
	sigprocmask(SIG_BLOCK, memset(&(sigset_t){}, 0xff, sizeof(sigset_t)), NULL);
	for (int loaded = 0; loaded < programs / 2;) {
		int chosen[3], count = 1 + below(COUNT(chosen));
		enum bpf_prog_type type = make_wild_program(chosen, count);
		int fd = load_program(type);

		snprintf(doing, sizeof(doing), "program %d", loaded);
		refused += fd < 0;
		if (fd < 0)
			continue;
		while (count--)
			times_used[chosen[count]]++;
		run(fd);
		check_report(fd);
		/* A later one may call it. */
		if (type == XDP)
			CHECK(!bpf_map_update_elem(maps[PROGRAMS], &(int){ 0 }, &fd, 0));
		stopped += !!*fdinfo(fd, "hive_fault");
		close(fd);
		check_guards();
		CHECK(ring_buffer__consume(ring) >= 0);
		loaded++;
	}
	printf("# %d were stopped; %d more were refused\n", stopped, refused);
	CHECK(stopped > programs / 20 && stopped < programs / 2);
	for (size_t i = 0; i < COUNT(uses); i++)
		CHECK(times_used[i]);
	CHECK_EQ(counter("check_refused"), 0);
}

int main(void)
{
	static const struct test tests[] = {
		TEST(programs_do_what_the_model_says),
		TEST(wild_programs_are_contained),
	};

	run_tests(tests, COUNT(tests));
	programs /= 5;
	run_tests_with("kernel/hive_own_asid", 0, tests, COUNT(tests));
	run_tests_with("net/core/bpf_jit_harden", 2, tests, COUNT(tests));
	return finish_cases();
}
