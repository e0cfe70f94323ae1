/* SPDX-License-Identifier: GPL-2.0-only */
/* What the rest of the kernel sees of hardware-isolated BPF. */
#ifndef _LINUX_HIVE_H
#define _LINUX_HIVE_H

#include <linux/bpf.h>
#include <linux/ptrace.h>
#include <uapi/linux/hive.h>

#define HIVE_FLAG (IS_ENABLED(CONFIG_SURETY_HIVE) ? BPF_F_ISOLATED : 0)

/* Those that a load with @flags may have, beyond Linux's own. */
static inline u32 hive_prog_flags(u32 flags)
{
	return flags & HIVE_FLAG ? BPF_F_ISOLATED | BPF_F_DISABLE_ON_FAULT | BPF_F_ALSO_VERIFIED : 0;
}

static inline bool hive_owns_map(const struct bpf_map *map)
{
	return IS_ENABLED(CONFIG_SURETY_HIVE) && map->ops->isolated;
}

static inline bool hive_owns_prog(const struct bpf_prog *prog)
{
	return IS_ENABLED(CONFIG_SURETY_HIVE) && prog->aux->hive;
}

/* These make a program or a map as its flags and kernel.hive_default say, in one or two tries. */
#ifdef CONFIG_SURETY_HIVE
int hive_route_prog(union bpf_attr *attr, bpfptr_t uattr, u32 uattr_size,
		    int (*load)(union bpf_attr *attr, bpfptr_t uattr, u32 uattr_size));
int hive_route_map(union bpf_attr *attr, int (*create)(union bpf_attr *attr, bool isolates));
#else
#define hive_route_prog(attr, uattr, uattr_size, load) load(attr, uattr, uattr_size)
#define hive_route_map(attr, create) create(attr, false)
#endif

/* Takes the place of the verifier and the JIT. */
int hive_load(struct bpf_prog *prog, union bpf_attr *attr, bpfptr_t uattr, u32 uattr_size);
void hive_free(struct bpf_prog *prog);
void hive_show_fdinfo(const struct bpf_prog *prog, struct seq_file *file);
/* What Linux patches to attach @prog to a function of an isolated program, or an error. */
long hive_attach_point(struct bpf_verifier_log *log, const struct bpf_prog *prog,
		       struct hive *target, u32 function);

/* Returns what to use in place of @ops. */
const struct bpf_map_ops *hive_choose_map_ops(union bpf_attr *attr, const struct bpf_map_ops *ops);
/* For bpf(2), which reads and writes every processor's value at once. */
int hive_map_read(struct bpf_map *map, void *key, void *value, u64 flags);
int hive_map_write(struct bpf_map *map, void *key, void *value, u64 flags);
/* Whether an isolated iterator can be given its keys and values. */
bool hive_can_iterate(const struct bpf_map *map);

/* This one is the verifier's. */
int hive_check_target(struct bpf_prog *prog, const union bpf_attr *attr, bpfptr_t uattr,
		      struct bpf_verifier_log *log);

/* A tracepoint's record does not say its size. Its scratch registers have a field to spare. */
static inline void hive_note_record_size(struct pt_regs *regs, size_t size)
{
#ifdef CONFIG_SURETY_HIVE
	regs->orig_x0 = size;
#endif
}

#endif
