// SPDX-License-Identifier: GPL-2.0-only
/*
 * Linux attaches one program to another by patching the other's first instruction.
 * An isolated program's code never changes, so it gets a stub from Linux's JIT instead.
 */

#include <linux/btf.h>

#include "internal.h"

/* No program returns it, since a result has 32 bits. */
#define NOT_REPLACED BIT(32)

static DEFINE_MUTEX(stubs_lock);

static struct bpf_prog *make_stub(const struct hive *hive, const struct bpf_insn *insns, u32 count)
{
	struct bpf_prog *stub = bpf_prog_alloc(bpf_prog_size(count), GFP_USER);
	int error = 0;

	if (!stub)
		return ERR_PTR(-ENOMEM);
	stub->len = count;
	stub->type = hive->type;
	memcpy(stub->insnsi, insns, count * sizeof(*insns));
	memcpy(stub->tag, hive->prog->tag, sizeof(stub->tag));
	strscpy(stub->aux->name, hive->prog->aux->name);
	stub = bpf_prog_select_runtime(stub, &error);
	if (error || !stub->jited) {
		bpf_prog_free(stub);
		return ERR_PTR(error ?: -EOPNOTSUPP);
	}
	/* Linux patches only what has a symbol. */
	bpf_prog_kallsyms_add(stub);
	return stub;
}

/* From now on the program is invoked through a stub, which needs only the context. */
static int add_main_stub(struct hive *hive)
{
	struct bpf_prog *prog = hive->prog, *stub;
	const struct bpf_insn insns[] = {
		BPF_LD_IMM64(BPF_REG_2, (u64)prog->insnsi),
		BPF_EMIT_CALL(prog->bpf_func),
		BPF_MOV32_REG(BPF_REG_0, BPF_REG_0),
		BPF_EXIT_INSN(),
	};

	stub = make_stub(hive, insns, ARRAY_SIZE(insns));
	if (IS_ERR(stub))
		return PTR_ERR(stub);
	hive->functions[0].stub = stub;
	WRITE_ONCE(prog->bpf_func, stub->bpf_func);
	return 0;
}

/* From now on the function runs only if its stub says that nothing replaces it. */
static int add_function_stub(struct hive *hive, struct hive_function *function)
{
	static const struct bpf_insn insns[] = {
		BPF_LD_IMM64(BPF_REG_0, NOT_REPLACED),
		BPF_EXIT_INSN(),
	};
	struct bpf_prog *stub = make_stub(hive, insns, ARRAY_SIZE(insns));

	if (IS_ERR(stub))
		return PTR_ERR(stub);
	WRITE_ONCE(function->stub, stub);
	/* A processor that sees this first finds no stub, and runs the body. */
	WRITE_ONCE(function->code, hive_replaceable_gate);
	return 0;
}

/* Any other argument would be a pointer into one window, or a number that a stub drops. */
static bool takes_only_context(const struct hive *hive, u32 function)
{
	const struct bpf_prog_aux *aux = hive->prog->aux;
	const struct btf_type *type = btf_type_by_id(aux->btf, aux->func_info[function].type_id);

	type = btf_type_by_id(aux->btf, type->type);
	if (btf_type_vlen(type) != 1)
		return false;
	type = btf_type_skip_modifiers(aux->btf, btf_params(type)->type, NULL);
	return btf_type_is_ptr(type) && btf_is_prog_ctx_type(NULL, aux->btf, type, hive->type, 0);
}

long hive_attach_point(struct bpf_verifier_log *log, const struct bpf_prog *prog,
		       struct hive *target, u32 index)
{
	struct hive_function *function;
	int error = 0;

	if (target->prog->aux->func_info_cnt != target->function_count ||
	    target->type == BPF_PROG_TYPE_TRACING || !takes_only_context(target, index))
		return hive_refuse(log, -EOPNOTSUPP,
				   "the isolated function must take the context and no more");
	if (index && prog->type != BPF_PROG_TYPE_EXT)
		return hive_refuse(log, -EOPNOTSUPP,
				   "only the main function of an isolated program can be traced");
	function = &target->functions[index];
	guard(mutex)(&stubs_lock);
	if (!function->stub)
		error = index ? add_function_stub(target, function) : add_main_stub(target);
	return error ?: (long)function->stub->bpf_func;
}

int hive_become_extension(struct hive *hive, struct bpf_verifier_log *log)
{
	if (!takes_only_context(hive, 0))
		return hive_refuse(log, -EOPNOTSUPP,
				   "an isolated extension must take the context and no more");
	return add_main_stub(hive);
}

static __nocfi u64 call_stub(const struct bpf_prog *stub, void *context)
{
	return ((u64 (*)(void *))(void *)stub->bpf_func)(context);
}

struct hive_result hive_run_replacement(struct hive_run *run, const struct hive_function *function)
{
	const struct bpf_prog *stub = READ_ONCE(function->stub);
	bool has_packet = run->hive->kind->packets;
	u64 result;

	if (!stub || run->lock)
		return FAULT(HIVE_EXCEPTION, 0);
	if (has_packet && !hive_export_packet(run))
		return SUCCESS(run->hive->kind->failure);
	result = call_stub(stub, run->context);
	if (result == NOT_REPLACED)
		return FAULT(HIVE_EXCEPTION, 0);
	if (has_packet && !hive_import_packet(run))
		return SUCCESS(run->hive->kind->failure);
	return SUCCESS((u32)result);
}

void hive_free_stubs(struct hive *hive)
{
	for (u32 i = 0; hive->functions && i < hive->function_count; i++)
		if (hive->functions[i].stub)
			bpf_prog_free(hive->functions[i].stub);
}
