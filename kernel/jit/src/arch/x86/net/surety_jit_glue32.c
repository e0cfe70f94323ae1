// SPDX-License-Identifier: GPL-2.0-only
/*
 * The i386 instructions around Surety's code, which takes three arguments in
 * registers as the kernel does. bpf_jit_comp32.c includes this file.
 */
#include <linux/elf-em.h>
#include <linux/surety_jit_arch.h>
#include <asm/text-patching.h>

const struct surety_jit_arch surety_jit_arch = {
	.machine	= EM_386,
	.alignment	= 1,
	.link_size	= JMP32_INSN_SIZE,
	.unlinked	= { JMP32_INSN_OPCODE, 0, 0, 0, 0 },
	.fill_hole	= jit_fill_hole,
};

/* Program packs need these two. Linux's own JIT for i386 uses no packs. */
void *bpf_arch_text_copy(void *dst, void *src, size_t len)
{
	return text_poke_copy(dst, src, len) ?: ERR_PTR(-EINVAL);
}

int bpf_arch_text_invalidate(void *dst, size_t len)
{
	return !text_poke_set(dst, INT3_INSN_OPCODE, len);
}

/* Like Linux's JIT for i386, this clears no branch history and uses no return thunk. */
u32 surety_jit_arch_plan(struct surety_jit_glue *glue)
{
	return glue->on_packets ? SURETY_JIT_F_EXIT_LINK : 0;
}

/*
 * Turns the skb in eax into a struct surety_jit_packet. The code leaves by its
 * exit link with esp and ebp unchanged, so it needs no call.
 */
static u32 surety_emit_packet(u8 *prog)
{
	int cnt = 0;

	EMIT1(0x55);				/* push ebp */
	EMIT2(0x89, 0xE5);			/* mov ebp, esp */
	EMIT1(0x50);				/* push eax */
	/* mov edx, [eax + len] */
	EMIT2_off32(0x8B, 0x90, offsetof(struct sk_buff, len));
	EMIT1(0x52);				/* push edx */
	/* sub edx, [eax + data_len] */
	EMIT2_off32(0x2B, 0x90, offsetof(struct sk_buff, data_len));
	EMIT1(0x52);				/* push edx */
	/* push [eax + data] */
	EMIT2_off32(0xFF, 0xB0, offsetof(struct sk_buff, data));
	EMIT2(0x89, 0xE0);			/* mov eax, esp */

	return cnt;
}

/* Drops that packet, and returns. */
static u32 surety_emit_exit(u8 *prog)
{
	int cnt = 0;

	EMIT2(0xC9, 0xC3);			/* leave; ret */

	return cnt;
}

static int surety_redirect(struct surety_jit_reply *reply, u8 *code, u32 link,
			   void *target)
{
	union text_poke_insn jump;

	__text_gen_insn(&jump, JMP32_INSN_OPCODE, code + link, target, JMP32_INSN_SIZE);
	return surety_jit_reply_write(reply, link, &jump, JMP32_INSN_SIZE);
}

int surety_jit_arch_link(struct surety_jit_glue *glue,
			 struct surety_jit_reply *reply, u8 *image)
{
	u8 *code;

	if (!glue->on_packets)
		return 0;

	glue->before.size = surety_emit_packet(glue->before.text);
	glue->after.size = surety_emit_exit(glue->after.text);
	code = image + glue->before.size;

	return surety_redirect(reply, code, reply->exit_link, code + reply->size) ?:
	       surety_redirect(reply, code, reply->callback_link, surety_jit_callback);
}
