// SPDX-License-Identifier: GPL-2.0-only
/*
 * The arm64 instructions around Surety's code.
 *
 * bpf_jit_comp.c includes this file, so that the landing pad and the branch
 * history mitigation come from the emitters of Linux's own JIT.
 */
#include <linux/elf-em.h>
#include <linux/surety_jit_arch.h>

const struct surety_jit_arch surety_jit_arch = {
	.machine	= EM_AARCH64,
	.alignment	= AARCH64_INSN_SIZE,
	.link_size	= AARCH64_INSN_SIZE,
	.unlinked	= { 0x01, 0x00, 0x00, 0x14 },
	.fill_hole	= jit_fill_hole,
};

static bool surety_has_exit_stub(const struct surety_jit_glue *glue)
{
	return glue->on_packets || glue->clears_history;
}

u32 surety_jit_arch_plan(struct surety_jit_glue *glue)
{
	struct jit_ctx dry_run = {};
	u32 flags = 0;

	/* This emits nothing for a privileged task or an unaffected CPU. */
	build_bhb_mitigation(&dry_run);
	glue->clears_history = dry_run.idx;

	if (surety_has_exit_stub(glue))
		flags |= SURETY_JIT_F_EXIT_LINK;
	if (IS_ENABLED(CONFIG_ARM64_PTR_AUTH_KERNEL))
		flags |= SURETY_JIT_F_SIGN_RETURN;
	return flags;
}

/*
 * Turns the skb in x0 into a struct surety_jit_packet. The code leaves by its
 * exit link with sp and fp unchanged, so it needs no call.
 */
static void surety_emit_packet(struct jit_ctx *ctx)
{
	const u8 skb = A64_R(0), len = A64_R(1);
	const u8 linear = A64_R(2), data = A64_R(3);

	if (IS_ENABLED(CONFIG_ARM64_PTR_AUTH_KERNEL))
		emit(A64_PACIASP, ctx);
	emit(A64_PUSH(A64_FP, A64_LR, A64_SP), ctx);
	emit(A64_MOV(1, A64_FP, A64_SP), ctx);
	/* The code signs lr around its calls, and cannot sign it twice. */
	if (IS_ENABLED(CONFIG_ARM64_PTR_AUTH_KERNEL))
		emit(A64_ADR(A64_LR, 0), ctx);

	emit(A64_LDR32I(len, skb, offsetof(struct sk_buff, len)), ctx);
	emit(A64_LDR32I(linear, skb, offsetof(struct sk_buff, data_len)), ctx);
	emit(A64_LDR64I(data, skb, offsetof(struct sk_buff, data)), ctx);
	emit(A64_SUB(0, linear, len, linear), ctx);
	emit(A64_PUSH(len, skb, A64_SP), ctx);
	emit(A64_PUSH(data, linear, A64_SP), ctx);
	emit(A64_MOV(1, A64_R(0), A64_SP), ctx);
}

static void surety_emit_exit(struct jit_ctx *ctx,
			     const struct surety_jit_glue *glue)
{
	/* The mitigation spares the register that holds eBPF's result. */
	const u8 result = bpf2a64[BPF_REG_0];

	if (glue->clears_history) {
		emit(A64_MOV(0, result, A64_R(0)), ctx);
		build_bhb_mitigation(ctx);
		emit(A64_MOV(0, A64_R(0), result), ctx);
	}
	if (glue->on_packets) {
		emit(A64_ADD_I(1, A64_SP, A64_SP,
			       sizeof(struct surety_jit_packet)), ctx);
		emit(A64_POP(A64_FP, A64_LR, A64_SP), ctx);
		if (IS_ENABLED(CONFIG_ARM64_PTR_AUTH_KERNEL))
			emit(A64_AUTIASP, ctx);
	}
	emit(A64_RET(A64_LR), ctx);
}

/*
 * Images lie anywhere in vmalloc space, out of a direct branch's reach. A
 * function's landing pad accepts a branch through x16.
 */
static void surety_emit_veneer(struct jit_ctx *ctx)
{
	emit_addr_mov_i64(A64_R(16), (u64)surety_jit_callback, ctx);
	emit(A64_BR(A64_R(16)), ctx);
}

/* Points a link at the instruction that @after gets next. */
static void surety_redirect(struct surety_jit_reply *reply, u32 link,
			    const struct jit_ctx *after)
{
	int distance = (reply->size - link) / AARCH64_INSN_SIZE + after->idx;

	*(__le32 *)(reply->code + link) = cpu_to_le32(A64_B(distance));
}

int surety_jit_arch_link(struct surety_jit_glue *glue,
			 struct surety_jit_reply *reply, u8 *image)
{
	struct jit_ctx before = {
		.image = (__le32 *)glue->before.text,
		.write = true,
	};
	struct jit_ctx after = {
		.image = (__le32 *)glue->after.text,
		.write = true,
	};

	emit_bti(A64_BTI_C, &before);
	if (surety_has_exit_stub(glue)) {
		surety_redirect(reply, reply->exit_link, &after);
		surety_emit_exit(&after, glue);
	}
	if (glue->on_packets) {
		surety_emit_packet(&before);
		surety_redirect(reply, reply->callback_link, &after);
		surety_emit_veneer(&after);
	}
	glue->before.size = before.idx * AARCH64_INSN_SIZE;
	glue->after.size = after.idx * AARCH64_INSN_SIZE;

	/* An instruction that could not be encoded comes out as a fault. */
	return validate_code(&before) || validate_code(&after) ? -ERANGE : 0;
}
