// SPDX-License-Identifier: GPL-2.0-only
/* Sends each new program and map to isolation, to Linux, or to one and then the other. */

#include "internal.h"

int hive_route_prog(union bpf_attr *attr, bpfptr_t uattr, u32 uattr_size,
		    int (*load)(union bpf_attr *attr, bpfptr_t uattr, u32 uattr_size))
{
	bool is_asked = attr->prog_flags & BPF_F_ISOLATED;
	union bpf_attr isolated = *attr;
	u32 choice = hive_default();
	int fd;

	/* The other flags are only for a loader that knows of isolation. */
	if (!is_asked && (!choice || attr->prog_flags & hive_prog_flags(BPF_F_ISOLATED)))
		return load(attr, uattr, uattr_size);
	isolated.prog_flags |= BPF_F_ISOLATED | (choice & HIVE_VERIFIES ? BPF_F_ALSO_VERIFIED : 0);
	fd = load(&isolated, uattr, uattr_size);
	if (fd >= 0) {
		hive_count(isolated.prog_flags & BPF_F_ALSO_VERIFIED ? HIVE_COUNT_BOTH :
								       HIVE_COUNT_ISOLATED);
		return fd;
	}
	if (!is_asked && choice & HIVE_FALLS_BACK)
		fd = load(attr, uattr, uattr_size);
	hive_count(fd >= 0 ? HIVE_COUNT_FALLBACK : HIVE_COUNT_FAILED);
	return fd;
}

/* A map has no log. So one that cannot be isolated is made, and a program that uses it is told. */
int hive_route_map(union bpf_attr *attr, int (*create)(union bpf_attr *attr, bool isolates))
{
	union bpf_attr isolated = *attr;
	int fd;

	if (attr->map_flags & BPF_F_ISOLATED)
		return create(attr, true);
	if (!hive_default())
		return create(attr, false);
	fd = create(&isolated, true);
	return fd >= 0 ? fd : create(attr, false);
}
