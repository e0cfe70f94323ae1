// SPDX-License-Identifier: GPL-2.0-only
/* The way in: decides which path a filter takes, and counts it. */
#include <linux/bpf.h>
#include <linux/capability.h>
#include <linux/export.h>
#include <linux/random.h>
#include <linux/slab.h>

#include "internal.h"

/* bpf_jit_blinding_enabled(), for filters that may have no struct bpf_prog. */
static bool wants_blinding(void)
{
	int harden = READ_ONCE(bpf_jit_harden);

	return harden > 1 || (harden && !bpf_capable());
}

/*
 * Whoever turns Linux's JIT off wants no native code from users' filters, unless
 * they also require this one's. Even then bytecode, which Linux never compiles, gets none.
 */
static bool wants_native_code(enum surety_jit_kind kind, enum surety_jit_mode mode)
{
	if (ebpf_jit_enabled())
		return mode != SURETY_JIT_OFF;
	return mode == SURETY_JIT_REQUIRE && kind != SURETY_JIT_INET_DIAG;
}

static struct surety_jit_image *build(enum surety_jit_kind kind,
				      const void *program, u32 size, u32 needs)
{
	struct surety_jit_glue glue = {
		.on_packets = kind == SURETY_JIT_SOCKET,
	};
	struct surety_jit_job job = {
		.version = SURETY_JIT_VERSION,
		.machine = surety_jit_arch.machine,
		.kind = kind,
		.flags = surety_jit_arch_plan(&glue),
	};
	struct surety_jit_reply *reply;
	struct surety_jit_image *image;

	if (surety_jit_is_closed())
		return ERR_PTR(-EPERM);
	if ((needs & SURETY_JIT_NEEDS_BLINDING) || wants_blinding()) {
		job.flags |= SURETY_JIT_F_BLIND;
		job.seed = get_random_u64();
	}

	reply = surety_jit_ask(&job, program, size, needs & SURETY_JIT_HOLDS_RTNL);
	if (IS_ERR(reply))
		return ERR_CAST(reply);

	/* In the installer's context, so that its limits apply. */
	image = surety_jit_load(reply, &glue, size);
	if (IS_ERR(image))
		surety_jit_reply_free(reply);
	return image;
}

/**
 * surety_jit_compile - get native code for a filter
 * @kind: what the filter is for
 * @program: the filter, which the caller has checked
 * @size: its length in bytes
 * @needs: SURETY_JIT_NEEDS_BLINDING and SURETY_JIT_HOLDS_RTNL, as they apply
 *
 * Context: Sleeps, for at most kernel.surety_jit.timeout_ms on the helper.
 * Return: the image; NULL if the filter is to take Linux's own path; or an
 * error pointer if it must not be installed.
 */
struct surety_jit_image *surety_jit_compile(enum surety_jit_kind kind,
					    const void *program, u32 size, u32 needs)
{
	atomic_long_t *paths = surety_jit_counters.paths[kind];
	enum surety_jit_mode mode = READ_ONCE(surety_jit_mode);
	struct surety_jit_image *image;

	/* That is the filter with which it confines itself. */
	if (surety_jit_is_built_in(current))
		return NULL;

	if (!wants_native_code(kind, mode)) {
		atomic_long_inc(&paths[SURETY_JIT_PATH_OFF]);
		return NULL;
	}

	image = build(kind, program, size, needs);
	if (!IS_ERR(image)) {
		atomic_long_inc(&paths[SURETY_JIT_PATH_NATIVE]);
		return image;
	}

	/* The helper is trusted anyway, so its own filters need not fail. */
	if (mode == SURETY_JIT_PREFER || PTR_ERR(image) == -EDEADLK) {
		atomic_long_inc(&paths[SURETY_JIT_PATH_FALLBACK]);
		return NULL;
	}

	atomic_long_inc(&paths[SURETY_JIT_PATH_FAILED]);
	return image;
}
EXPORT_SYMBOL_GPL(surety_jit_compile);

/* Runs INET_DIAG code. The dispatcher knows how kCFI treats JIT images. */
bool surety_jit_selects(const struct surety_jit_image *image,
			const struct surety_jit_socket *socket)
{
	return bpf_dispatcher_nop_func(socket, NULL, image->entry);
}
EXPORT_SYMBOL_GPL(surety_jit_selects);

/*
 * Seccomp's chain limit and optmem_max count eBPF instructions after Linux's
 * JIT has blinded them. Do the same to the translation, though it never runs.
 */
static struct bpf_prog *grow_as_if_jited(struct bpf_prog *prog)
{
	struct bpf_prog *blinded;

	/* There, Linux's JIT gives up and drops what it has blinded. */
	if (IS_ENABLED(CONFIG_SURETY_CFI))
		return prog;

	blinded = bpf_jit_blind_constants(prog);
	if (IS_ERR(blinded) || blinded == prog)
		return prog;

	bpf_jit_prog_release_other(blinded, prog);
	return blinded;
}

/**
 * surety_jit_prog_compile - give a classic program native code
 * @progp: the program, translated to eBPF but without a runtime; it may move
 * @kind: an enum surety_jit_kind, SURETY_JIT_TUN or SURETY_JIT_NEVER
 * @insns: the classic instructions that were translated
 * @len: how many there are
 *
 * Return: 0, with bpf_func still NULL if the program is to take Linux's own
 * path, or an error if it must not be installed.
 */
int surety_jit_prog_compile(struct bpf_prog **progp, int kind,
			    const struct sock_filter *insns, u32 len)
{
	struct surety_jit_image *image;
	struct bpf_prog *prog = *progp;
	u32 needs = 0;

	if (kind == SURETY_JIT_NEVER)
		return 0;
	if (kind == SURETY_JIT_TUN) {
		kind = SURETY_JIT_SOCKET;
		needs = SURETY_JIT_HOLDS_RTNL;
	}

	/* seccomp_check_filter() has rewritten the loads in @insns. */
	if (prog->orig_prog)
		insns = prog->orig_prog->filter;

	image = surety_jit_compile(kind, insns, len * sizeof(*insns), needs);
	if (IS_ERR_OR_NULL(image))
		return PTR_ERR_OR_ZERO(image);

	prog = grow_as_if_jited(prog);
	prog->aux->jit_data = image;
	prog->bpf_func = image->entry;
	prog->jited = 1;
	prog->jited_len = image->size - cfi_get_offset();
	*progp = prog;
	return 0;
}

/* Frees the program's image if it has one, leaving none for bpf_jit_free(). */
void surety_jit_prog_free(struct bpf_prog *prog)
{
	/* Linux's JITs keep jit_data only for eBPF subprograms. */
	if (!bpf_prog_was_classic(prog) || !prog->aux->jit_data)
		return;

	surety_jit_free(prog->aux->jit_data);
	prog->aux->jit_data = NULL;
	prog->jited = 0;
}
