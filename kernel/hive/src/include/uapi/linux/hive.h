/* SPDX-License-Identifier: GPL-2.0-only WITH Linux-syscall-note */
#ifndef _UAPI_LINUX_HIVE_H
#define _UAPI_LINUX_HIVE_H

/*
 * In prog_flags: isolate the program, and do not verify it.
 * In map_flags: make a map for such programs.
 */
#define BPF_F_ISOLATED (1U << 30)

/* In prog_flags, with BPF_F_ISOLATED: after a fault, never run the program again. */
#define BPF_F_DISABLE_ON_FAULT (1U << 29)

/* In prog_flags, with BPF_F_ISOLATED: verify the program first. */
#define BPF_F_ALSO_VERIFIED (1U << 28)

#endif
