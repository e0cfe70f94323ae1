/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef _HIVE_INTERNAL_H
#define _HIVE_INTERNAL_H

#include <linux/filter.h>
#include <linux/hive.h>
#include <linux/irq_work.h>
#include <linux/xarray.h>

#include "run.h"

/* Two for a tail call from a function, which returns there. */
#define HIVE_NESTED_TAIL_CALLS	2
/* With the result, and a second register for each struct. */
#define HIVE_MAX_ARGUMENTS	(2 * MAX_BPF_FUNC_ARGS + 1)

enum hive_packets { HIVE_NO_PACKET, HIVE_XDP_PACKET, HIVE_SKB_PACKET, HIVE_FLOW_PACKET };

/* What differs between the types of program. */
struct hive_kind {
	const struct bpf_verifier_ops *ops;
	bpf_func_t invoke;
	/* How many invocations can be under way on one processor. */
	int levels;
	/* What an invocation returns if it is stopped, or cannot begin. */
	u32 failure;
	/* The input, and what follows it out of the program's reach. */
	u32 input_size, tail_size;
	bool input_is_writable;
	/* Its context is a copy in its own memory, and no object. */
	bool context_is_input;
	bool has_sockets;
	enum hive_packets packets;
};

/* Helpers beyond Linux's own. */
enum { HIVE_FUNC_load_packet = __BPF_FUNC_MAX_ID, HIVE_FUNC_next_element, HIVE_FUNCS };
/* A power of two, so that any number can be masked. */
#define HIVE_CALLS 256
static_assert(HIVE_FUNCS <= HIVE_CALLS);

typedef u64 (*hive_helper_t)(u64, u64, u64, u64, u64);
typedef struct hive_result (*hive_wrapper_t)(u64, u64, u64, u64, u64, struct hive_run *run,
					     hive_helper_t helper);

/* A helper that a program may call, and what checks its arguments. */
struct hive_call {
	hive_wrapper_t wrapper;
	hive_helper_t helper;
	/* Of its first argument, if that is one of the kernel's. */
	u32 type;
	bool sees_packet, changes_packet;
};

struct hive_report {
	enum hive_fault reason;
	u32 insn;
	u64 subject;
};

/* How to compile an instruction. */
enum hive_way {
	HIVE_UNREACHED,
	HIVE_AS_WRITTEN,
	/* A load of a constant that is frozen. */
	HIVE_CONSTANT,
	HIVE_TAKEN,
	HIVE_NOT_TAKEN,
	/* Accesses through what is surely the context, what probably is, and a typed pointer. */
	HIVE_IN_CONTEXT,
	HIVE_MAYBE_IN_CONTEXT,
	HIVE_IN_KERNEL,
	/* One that is likely to miss the window. */
	HIVE_SLOWLY,
	/* A lookup in a known array, with the key in the function's frame. */
	HIVE_IN_ARRAY,
};

/* What is inferred about an instruction. Confinement rests on none of it. */
struct hive_fact {
	u8 way : 4;
	bool may_be_object : 1;
	u8 map;
	/* The registers that can be read from here on. */
	u16 live;
	/* The function that it is in. */
	u32 function;
	/* The constant, or the key's offset. */
	s64 number;
};

struct hive {
	struct hive_run __percpu *runs;
	/* Those of the first run, which is where its register points. */
	void __percpu *first_fields;
	struct bpf_prog *prog;
	/* An extension has the type of its target. */
	enum bpf_prog_type type;
	const struct hive_kind *kind;
	/* It runs this program alone, and follows no tail call. */
	bpf_func_t invoke;
	bool is_verified, is_checked;

	/* These three serve only the load. */
	unsigned long *function_starts, *jump_targets;
	struct hive_fact *facts;

	u32 function_count, callback_count, helper_count;
	bool can_run_long, acquires, locks, writes_packet, makes_tail_calls, nests_tail_calls;
	struct hive_call *calls;

	/* The kernel's types, if it is given pointers to any, and those of its arguments. */
	struct btf *types;
	u32 argument_count;
	bool iterates_map;
	u32 argument_types[HIVE_MAX_ARGUMENTS];

	/* Each struct hive_field that an instruction may access. */
	struct xarray fields;
	struct hive_plain_field plain_fields[HIVE_PLAIN_FIELDS];
	u32 plain_field_count;
	/* For each instruction, the first type of object that it accessed slowly, plus one. */
	u8 *ties;

	struct vm_struct *area;
	/* With no address space of its own, its window is its shadow. */
	struct mm_struct *mm;
	struct hive_tables tables;
	u64 window;
	struct hive_granule *granules;
	u32 map_offsets[MAX_USED_MAPS];

	struct bpf_binary_header *header;
	u32 *code;
	u32 code_size;
	/* In words: the code of each instruction, and each entry. */
	u32 *starts, *entries;
	u32 entry_count;
	struct hive_function *functions;
	struct bpf_ksym symbol;

	struct bpf_line_info *lines;
	u32 line_count;

	atomic_long_t faults;
	/* The latest. The sequence is odd while it changes. */
	struct hive_report report;
	u32 report_sequence;
	unsigned long next_log;
	bool disables_on_fault;
	/* Logging cannot be done where a program runs. */
	struct irq_work irq_work;
	struct work_struct work;
	struct rcu_head rcu;
};

/* Goes through each processor's levels. With no @run, it gives the first. */
static inline struct hive_run *hive_next_run(const struct hive *hive, struct hive_run *run,
					     int *cpu)
{
	if (run && run->nested)
		return run->nested;
	*cpu = cpumask_next(run ? *cpu : -1, cpu_possible_mask);
	return *cpu < nr_cpu_ids ? per_cpu_ptr(hive->runs, *cpu) : NULL;
}

#define hive_for_each_run(run, cpu, hive)					\
	for (struct hive_run *run = hive_next_run(hive, NULL, &(cpu)); run;	\
	     run = hive_next_run(hive, run, &(cpu)))

#define hive_refuse(log, error, format, ...) ({ bpf_log(log, format "\n", ##__VA_ARGS__); error; })
#define hive_refuse_at(log, index, format, ...) \
	hive_refuse(log, -EINVAL, "instruction %u: " format, index, ##__VA_ARGS__)

static __always_inline struct hive *hive_of(const struct bpf_insn *insns)
{
	return container_of(insns, struct bpf_prog, insnsi[0])->aux->hive;
}

static inline bool hive_has_lse(void)
{
	return cpus_have_final_cap(ARM64_HAS_LSE_ATOMICS);
}

static inline void *hive_alloc(size_t count, size_t size)
{
	return kvcalloc(count, size, GFP_KERNEL_ACCOUNT | __GFP_NOWARN);
}

static inline bool hive_may_call(const struct hive *hive, u32 helper)
{
	return hive->calls[helper].wrapper;
}

/* A tracing program could have interrupted whoever holds a lock. */
static inline bool hive_may_lock(const struct hive *hive)
{
	return hive->kind->packets == HIVE_XDP_PACKET || hive->kind->packets == HIVE_SKB_PACKET;
}

static inline bool hive_calls_back(u32 helper)
{
	return helper == BPF_FUNC_loop || helper == BPF_FUNC_for_each_map_elem;
}

static inline bool hive_is_arithmetic(const struct bpf_insn *insn)
{
	return BPF_CLASS(insn->code) == BPF_ALU || BPF_CLASS(insn->code) == BPF_ALU64;
}

static inline bool hive_is_packet_load(const struct bpf_insn *insn)
{
	return BPF_CLASS(insn->code) == BPF_LD && BPF_MODE(insn->code) != BPF_IMM;
}

static inline bool hive_is_call(const struct bpf_insn *insn, u8 source)
{
	return insn->code == (BPF_JMP | BPF_CALL) && insn->src_reg == source;
}

static inline bool hive_is_wide(const struct bpf_insn *insn)
{
	return insn->code == (BPF_LD | BPF_IMM | BPF_DW);
}

static inline bool hive_is_access(const struct bpf_insn *insn)
{
	u8 class = BPF_CLASS(insn->code);

	return class == BPF_LDX || class == BPF_ST || class == BPF_STX;
}

static inline bool hive_is_atomic(const struct bpf_insn *insn)
{
	return BPF_CLASS(insn->code) == BPF_STX && BPF_MODE(insn->code) == BPF_ATOMIC;
}

/* The instruction that a jump, a call or a function's address names. */
static inline s64 hive_target_of(const struct bpf_insn *insn, u32 index)
{
	bool is_long = insn->code == (BPF_JMP32 | BPF_JA) || insn->code == (BPF_JMP | BPF_CALL) ||
		       hive_is_wide(insn);

	return (s64)index + 1 + (is_long ? insn->imm : insn->off);
}

/* The register that an access goes through. */
static inline u8 hive_base_of(const struct bpf_insn *insn)
{
	return BPF_CLASS(insn->code) == BPF_LDX ? insn->src_reg : insn->dst_reg;
}

/* The register that an access writes, or -1. */
static inline int hive_loaded_by(const struct bpf_insn *insn)
{
	if (BPF_CLASS(insn->code) == BPF_LDX)
		return insn->dst_reg;
	if (!hive_is_atomic(insn) || !(insn->imm & BPF_FETCH))
		return -1;
	return insn->imm == BPF_CMPXCHG ? BPF_REG_0 : insn->src_reg;
}

/* The steps of a load, in their order. */

/* target.c */
int hive_read_declarations(struct hive *hive, const union bpf_attr *attr, bpfptr_t uattr,
			   struct bpf_verifier_log *log);
int hive_find_arguments(struct hive *hive, struct bpf_verifier_log *log);
/* check.c */
int hive_check(struct hive *hive, bpfptr_t fd_array, struct bpf_verifier_log *log);
/* infer.c */
int hive_infer(struct hive *hive, struct bpf_verifier_log *log);
/* helpers.c */
int hive_allow_helpers(struct hive *hive, struct bpf_verifier_log *log);
/* fields.c */
int hive_find_fields(struct hive *hive);
/* liveness.c */
void hive_find_live_registers(struct hive *hive);
/* space.c */
int hive_make_space(struct hive *hive);
void hive_free_space(struct hive *hive);
/* compile.c. The code cannot run yet. */
int hive_compile(struct hive *hive);
/* verdict.c */
int hive_get_verdict(struct hive *hive, struct bpf_verifier_log *log);
/* code.c */
int hive_publish_code(struct hive *hive);
void hive_free_code(struct hive *hive);
/* run.c */
const struct hive_kind *hive_kind_of(enum bpf_prog_type type, enum bpf_attach_type hook);
bpf_func_t hive_invoker_of(const struct hive *hive);
/* stub.c */
int hive_become_extension(struct hive *hive, struct bpf_verifier_log *log);
void hive_free_stubs(struct hive *hive);

/* tables.c */
/* Returns why no program can have an address space, if none can. */
const char *hive_init_tables(void);
int hive_make_tables(struct hive *hive);
int hive_map_unprivileged(struct hive *hive, u32 offset, struct page *page, bool is_writable);
void hive_free_tables(struct hive *hive);

/* evaluate.c. These two say whether they know the operation. */
bool hive_evaluate(const struct bpf_insn *insn, u64 *value, u64 operand);
bool hive_decide(const struct bpf_insn *insn, u64 value, u64 operand, bool *is_taken);
u64 hive_load_value(const struct bpf_insn *insn, const void *from);
void hive_store_value(const struct bpf_insn *insn, void *to, u64 value);

/* fields.c */

/* How to make one access to an object. */
struct hive_field {
	/* A scalar, a socket, or a pointer into the packet or to the flow's keys. */
	enum bpf_reg_type yields;
	/* Its place among the plain fields, or -1. */
	int plain;
	/* Where a narrow load finds its part. */
	u32 shift;
	u32 count;
	struct bpf_insn steps[] __counted_by(count);
};

/* Where the run has the pointer that such a field yields, or zero. */
u32 hive_pointer_in_run(enum bpf_reg_type yields);
/* What a load through the context gives, or NOT_INIT. */
enum bpf_reg_type hive_context_yields(struct hive *hive, const struct bpf_insn *insn);
const struct hive_field *hive_field_of(struct hive *hive, enum hive_type type,
				       const struct bpf_insn *insn);
bool hive_is_readable_field(struct hive *hive, enum hive_type type, const struct bpf_insn *insn);
/* Stores @value, or returns what it loads. */
u64 hive_access_field(const struct hive_field *field, const struct bpf_insn *insn, void *object,
		      u64 value);
void hive_free_fields(struct hive *hive);

/* handles.c */
/* The type of the object that @value is the handle of, or HIVE_TYPES. */
enum hive_type hive_type_of(const struct hive_run *run, u64 value);
/* Why @value is not the handle that was wanted. */
enum hive_fault hive_judge_handle(const struct hive_run *run, u64 value);
/* A handle that lasts for the invocation, or until twelve more are lent. */
u64 hive_lend_socket(struct hive_run *run, struct sock *socket, enum hive_type type);
void hive_release_socket(struct hive_run *run, int slot);
void hive_release_lock(struct hive_run *run);
void hive_release_all(struct hive_run *run);

/* access.c. Both return what instruction @index loads. */
/* For an access that the window cannot serve. */
struct hive_result hive_access_beyond(struct hive_run *run, u32 index, u64 base, u64 value);
/* For any. @expected is r0, and a probe reads zero where the kernel has nothing. */
struct hive_result hive_access(struct hive_run *run, u32 index, u64 address, u64 value,
			       u64 expected, bool is_probe);

/* helpers.c */
/* Linux's helper, if this program may call it. */
const struct bpf_func_proto *hive_find_helper(const struct hive *hive, u32 id);

/* services.c */
struct hive_shortcut {
	enum bpf_func_id helper;
	const void *function;
	bool can_fault;
};

extern const struct hive_shortcut hive_shortcuts[];
/* The service that does a helper's work for this program, or HIVE_CALL_OUTSIDE. */
enum hive_service hive_service_for(const struct hive *hive, u32 helper);
void hive_list_services(const struct hive *hive, struct hive_run *run);
struct hive_result hive_call_access(u64 link, u64 address, u64 value, u64 expected, bool is_probe);
struct hive_result hive_call_replacement(const struct hive_function *function);

/* input.c */
void hive_resize_input(struct hive_run *run, u32 size);
/* These fail if the packet is too long, or cannot be made writable. */
bool hive_import_packet(struct hive_run *run);
bool hive_export_packet(struct hive_run *run);
/* Finds bytes of the packet that the window lacks, or has only for reading. */
void *hive_packet_bytes(struct hive_run *run, u32 offset, u32 size, bool writes);

/* iterate.c. The size of the value that an iterator is given. */
u32 hive_iterated_size(const struct bpf_map *map);

/* tail.c */
unsigned int hive_invoke_chain(const void *context, const struct bpf_insn *insns);
struct hive_result hive_tail_call(struct hive_run *run, struct bpf_prog *next, bool returns);
void hive_cancel_tail_call(void);

/* stub.c. A result with a fault says that nothing replaces the function. */
struct hive_result hive_run_replacement(struct hive_run *run, const struct hive_function *function);

/* code.c */
/* Whether a program's code is at @address. */
bool hive_is_code(u64 address);
/* The instruction whose code is at @address. */
u32 hive_index_at(const struct hive *hive, u64 address);

/* fault.c */
bool hive_is_out_of_time(struct hive_run *run);

/* report.c */
void hive_init_reports(struct hive *hive);
void hive_finish_reports(struct hive *hive);
/* In any context. */
void hive_record_fault(struct hive *hive, struct hive_report report);

/* settings.c */
enum hive_check_mode { HIVE_CHECK_OFF, HIVE_CHECK_PREFER, HIVE_CHECK_REQUIRE };

enum hive_counter {
	HIVE_COUNT_ISOLATED,
	HIVE_COUNT_BOTH,
	HIVE_COUNT_FALLBACK,
	HIVE_COUNT_FAILED,
	HIVE_COUNT_CHECK_PASSED,
	HIVE_COUNT_CHECK_REFUSED,
	HIVE_COUNT_CHECK_FALLBACK,
	HIVE_COUNT_CHECK_FAILED,
	HIVE_COUNT_CHECK_OFF,
	HIVE_COUNTERS
};

/* The parts of a value of kernel.hive_default. */
#define HIVE_ISOLATES	BIT(0)
#define HIVE_VERIFIES	BIT(1)
#define HIVE_FALLS_BACK	BIT(2)

extern unsigned int hive_budget_us, hive_own_asid, hive_check_mode;
/* For the current task. */
u32 hive_default(void);
void hive_count(enum hive_counter counter);

#endif
